"""Outputs that explain each other: an easy one's prediction as a further input of a hard one.

Outputs of one simulation share its fronts. Given the density of a gas, its heat capacity is simple.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..expansions.base import Expansion
from ..expansions.composite.chained import Chained
from .assessment.error_bars import Assessment
from .candidates.kernel.candidates import kernel_model, search_kernels, tame_kernel
from .locations import Fold
from .model import Model
from .task import Task

_MOST_SOURCES = 4
_FEWEST_RUNS = 30
_OUT_OF_REACH = 1e-6  # an error at which a source's own would only get in the way
_WORTHWHILE = 0.7  # the share of a tame kernel's held-out error that a source may leave


def explained_by(
    sources: list[Assessment], task: Task, ranking: list[Assessment]
) -> Iterator[Model]:
    """A tame kernel is tried with each of the easier outputs, and the best gets a search."""
    best, n = ranking[0], len(task.y)
    if not _FEWEST_RUNS <= n <= task.size() <= task.effort.searched or best.loss < _OUT_OF_REACH:
        return
    easier = [each for each in sources if each.error < best.error and len(each.model.rows) == n]
    easier = sorted(easier, key=lambda each: each.error[0])[:_MOST_SOURCES]
    if not easier:
        return
    rows, transform = np.arange(n), task.scale_of(best.model.transform)
    alone = tame_kernel(task, transform).held_out_error()
    errors = [tame_kernel(_extended(task, each), transform).held_out_error() for each in easier]
    if min(errors) < _WORTHWHILE * alone:
        source = easier[int(np.argmin(errors))]
        extended = _extended(task, source)
        trial = search_kernels(extended, rows, [transform], share=0.3)[0]
        yield _chained(extended, kernel_model(extended, trial, rows), source)


def _extended(task: Task, source: Assessment) -> Task:
    """With the source's true values as the last input, so that its error does not blur the fit."""
    unprobed = replace(task, sites=replace(task.sites, probes=task.x[:0]))
    name, expansion = source.task.outputs[0], source.model.solution.expansion
    return unprobed.followed_by(name, expansion, source.model.in_order(source.z))


def _chained(extended: Task, outer: Model, source: Assessment) -> Model:
    """A run is held out of both: the source's held-out prediction then stands in for its value."""
    solution, theirs, x = outer.solution, source.model.solution, extended.x
    function, z = solution.expansion, outer.transform.forward(extended.y)
    own = Assessment(extended, outer).amplitude[0] * outer.widening + 1e-300
    chained = Chained(
        function, theirs.expansion, float(source.amplitude[0] * source.model.widening / own)
    )
    passed_on = chained.gain * function.gradient(x)[:, 0, -1]
    inherited = passed_on**2 * source.model.in_order(theirs.held_out_variance)

    def relearn(fold: Fold) -> Expansion | None:
        first, second = source.model.without(fold), outer.without(fold)
        return first and second and replace(chained, outer=second, source=first)

    def through(errors: np.ndarray) -> np.ndarray:
        guessed = np.hstack([x[:, :-1], x[:, -1:] - source.model.in_order(errors)])
        return function.values(x) - function.values(guessed)

    solution = replace(
        solution,
        expansion=chained,
        residuals=z - chained.values(x[:, :-1]),
        held_out=solution.held_out + through(theirs.held_out),
        held_out_variance=solution.held_out_variance + inherited,
        amplitude=np.array([own]),
        freedom=min(solution.freedom, theirs.freedom),
    ).with_misses(solution.misses + through(theirs.misses))
    return replace(
        outer,
        solution=solution,
        words=f"{outer.words}, with the predicted {extended.inputs[-1]} as a further input",
        relearn=relearn,
        noise=outer.noise + float(np.mean(passed_on**2)) * source.model.noise,
        ridge=max(outer.ridge, source.model.ridge),
        widening=1.0,
        trial=None,
    )
