"""Outputs that explain each other: an easy one's prediction as a further input of a hard one.

Outputs of one simulation share its fronts. Given the density of a gas, its heat capacity is simple.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from ..expansions.base import Expansion
from ..expansions.composite.chained import Chained
from .assessment.error_bars import Assessment
from .candidates.kernel.candidates import kernel_model, search_kernels, tame_kernel
from .candidates.sampled.candidates import HERDING_PROBES, drawn_kernels
from .model import FromParts, Model
from .task import Task

_MOST_SOURCES = 4
_FEWEST_RUNS = 16
_OUT_OF_REACH = 1e-6  # an error at which a source's own would only get in the way
_WORTHWHILE = 0.7  # the share of a tame kernel's held-out error that a source may leave


def with_source(outer: Assessment, source: Expansion, amplitude: float) -> Model:
    """The model of a task with an extra input, which is the source's prediction, as a model of the
    task without it. The source's error is the amplitude times the root of its variance.
    """
    gain = amplitude / (float(outer.calibration.amplitude[0]) + 1e-150 * amplitude + 1e-300)
    model = outer.model.inside(partial(Chained, source=source, gain=gain))
    return replace(model, words=f"{model.words}, with {outer.task.inputs[-1]} as a further input")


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
        yield _chained(Assessment(extended, kernel_model(extended, trial, rows)), source)
        for model in drawn_kernels(probed := _extended(task, source, HERDING_PROBES), ranking):
            yield _chained(Assessment(probed, model), source)


def _extended(task: Task, source: Assessment, probes: int = 0) -> Task:
    """With the source's true values as the last input, so that its error does not blur the fit."""
    task = replace(task, sites=replace(task.sites, probes=task.sites.probes[:probes]))
    name, expansion = f"the predicted {source.task.outputs[0]}", source.model.solution.expansion
    return task.followed_by(name, expansion, source.model.in_order(source.z))


def _chained(outer: Assessment, source: Assessment) -> Model:
    """A run is held out of both: the source's held-out prediction then stands in for its value."""
    x, ours, theirs = outer.task.x, outer.model.solution, source.model.solution
    model = with_source(outer, theirs.expansion, float(source.calibration.amplitude[0]))
    chained = cast(Chained, model.solution.expansion)
    passed_on = (chained.gain * ours.expansion.gradient(x)[:, 0, -1]) ** 2
    inherited = passed_on * source.model.in_order(theirs.held_out_variance)

    def through(errors: np.ndarray) -> np.ndarray:
        guessed = np.hstack([x[:, :-1], x[:, -1:] - source.model.in_order(errors)])
        return ours.expansion.values(x) - ours.expansion.values(guessed)

    solution = replace(
        model.solution,
        residuals=outer.z - chained.values(x[:, :-1]),
        held_out=ours.held_out + through(theirs.held_out),
        held_out_variance=ours.held_out_variance + inherited,
        freedom=min(ours.freedom, theirs.freedom),
    )
    both = outer.model.without, source.model.without
    return replace(
        model,
        solution=solution.with_misses(ours.misses + through(theirs.misses)),
        relearn=FromParts(partial(Chained, gain=chained.gain), both),
        noise=model.noise + float(passed_on.mean()) * source.model.noise,
        ridge=max(model.ridge, source.model.ridge),
    )
