"""A cheaper model of the same thing, whose prediction becomes a further input.

The kernel search gives such an input a linear term. So the classical model, a multiple of the cheap
one plus a smooth difference, is among those tried, and so is any curved relation.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from ..data.coding import decode, encode
from ..data.runs import Runs
from ..data.sites import Fold
from ..errors import InputError
from ..expansions.base import Expansion
from ..expansions.chained import Chained
from ..model.fitted import Fitted
from ..model.predicted import Predicted
from ..wording import listed
from .assessment import ROUNDING_LEVEL, Assessment
from .choosing import choose
from .models import Model
from .weighing import weighed

_NAME = "the cheap model's prediction"
_FEWEST_RUNS = 3


def cheap_runs(given: Any, dear: Runs) -> Runs:
    """With each input of the kind, and in the codes, that it has in the dear runs."""
    if not isinstance(given, tuple | list) or len(given) not in (2, 3):
        raise InputError(
            "cheap: give the cheaper model's runs as (x, y) or (x, y, gradients), or a surrogate"
        )
    runs = Runs.of(given[0], given[1], gradients=given[2] if given[2:] else None)
    kinds = tuple(dear.kinds[k] for k in _inputs(runs, dear))
    x = encode(decode(runs.x, runs.kinds), kinds, runs.inputs, "x")
    return replace(runs, x=x, kinds=kinds).with_gradients(runs.gradients)


def _inputs(cheap: Runs, dear: Runs) -> list[int]:
    """Where the dear runs have each input of the cheap ones."""
    places = _places(cheap.inputs, dear.inputs, cheap.named and dear.named, "input")
    if None in places:
        raise InputError(
            f"cheap: it has the input {cheap.inputs[places.index(None)]}, which is none of "
            f"{listed(dear.inputs)}. Name the columns alike, or leave it out."
        )
    return [place for place in places if place is not None]


def counterparts(
    cheap: Fitted, runs: Runs, x: np.ndarray, active: np.ndarray
) -> dict[str, Predicted]:
    """For each output that the cheap model has too, its prediction from the active inputs of x."""
    theirs, inputs = cheap.runs, _inputs(cheap.runs, runs)
    for k, place in enumerate(inputs):
        if theirs.kinds[k].levels != runs.kinds[place].levels:
            raise InputError(
                f"cheap: the levels of {runs.inputs[place]} differ from those of the dear runs. "
                f"Give both fits a domain with the same Category, or pass the cheap runs as (x, y)."
            )
    seen = np.array(inputs)[cheap.response.active]
    matrix = np.equal.outer(active, seen).astype(float)
    offset = np.where(matrix.any(axis=0), 0, x[0, seen])
    by_name = len(theirs.outputs) + len(runs.outputs) > 2 and bool(
        {*theirs.outputs} & {*runs.outputs}
    )
    outputs = _places(theirs.outputs, runs.outputs, by_name, "output")
    parts = [
        (posterior, np.array([k]))
        for posterior, account in zip(cheap.response.parts, cheap.report.accounts, strict=True)
        for k in range(len(account.outputs))
    ]
    return {
        runs.outputs[place]: Predicted(*part, matrix, offset, float(unit))
        for place, part, unit in zip(outputs, parts, cheap.deviations, strict=True)
        if place is not None
    }


def _places(
    theirs: tuple[str, ...], ours: tuple[str, ...], by_name: bool, noun: str
) -> list[int | None]:
    if by_name:
        place = {name.casefold(): k for k, name in enumerate(ours)} | {
            n: k for k, n in enumerate(ours)
        }
        return [place.get(name, place.get(name.casefold())) for name in theirs]
    if len(theirs) != len(ours):
        raise InputError(
            f"cheap: its {noun}s are {listed(theirs)}, and those of the dear runs {listed(ours)}. "
            f"Give both the same columns, or name them alike."
        )
    return list(range(len(ours)))


def guided(alone: Assessment, cheap: Predicted) -> tuple[Assessment, list[str]]:
    """The better of the model of the dear runs alone and one that sees the cheap model, or their
    mean; and a note on what was gained.
    """
    task, best = alone.task, alone
    values = cheap.values(task.x)
    if len(task.y) >= _FEWEST_RUNS and np.ptp(values) and alone.error > ROUNDING_LEVEL:
        outer = choose([task.followed_by(_NAME, cheap, values)])[0]
        rivals = [alone, Assessment(replace(task, is_guided=True), _through(outer, cheap))]
        best = weighed(sorted(rivals, key=lambda each: each.loss))
    if best.error > 0.9 * alone.error:
        return best, ["The cheap model gained nothing: the dear runs alone do as well."]
    return best, [
        f"The cheap model brings the estimated error down from {alone.error[0]:.1e} to "
        f"{best.error[0]:.1e}, its own error included."
    ]


def _through(outer: Assessment, cheap: Predicted) -> Model:
    """The cheap runs stay when a dear one is held out, so the held-out residuals stand."""
    model = outer.model
    gain = cheap.unit / (float(outer.calibration.amplitude[0]) + 1e-150 * cheap.unit)
    chained = Chained(model.solution.expansion, cheap, gain)

    def relearn(fold: Fold) -> Expansion | None:
        again = model.without(fold)
        return again and replace(chained, outer=again)

    return replace(
        model,
        solution=replace(model.solution, expansion=chained),
        words=f"{model.words}, with {_NAME} as a further input",
        relearn=relearn,
        trial=None,
    )
