"""Matching a cheaper model's inputs and outputs with those of the expensive runs."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..arguments import finder
from ..data.coding import decode, encode, turns_in
from ..errors import InputError
from ..model.fitted import Fitted
from ..model.predicted import Predicted
from ..runs.runs import Runs
from ..wording import listed


def cheap_runs(given: Any, expensive: Runs) -> Runs:
    """With each input of the kind, and in the codes, that it has in the expensive runs."""
    if not isinstance(given, tuple | list) or len(given) not in (2, 3):
        raise InputError(
            "cheap: give the cheaper model's runs as (x, y) or (x, y, gradients), or a surrogate"
        )
    runs = Runs.of(given[0], given[1], gradients=given[2] if given[2:] else None)
    kinds = tuple(expensive.kinds[k] for k in _inputs(runs, expensive))
    cells = decode(runs.x_as_given, runs.kinds)
    x = encode(cells, kinds, runs.inputs, "x")
    recoded = replace(runs, x=x, kinds=kinds, turns=turns_in(cells, x, kinds))
    return recoded.with_blanks_read().with_gradients(runs.gradients)


def _inputs(cheap: Runs, expensive: Runs) -> list[int]:
    """Where the expensive runs have each input of the cheap ones."""
    places = _places(cheap.inputs, expensive.inputs, cheap.named and expensive.named, "input")
    if None in places:
        raise InputError(
            f"cheap: it has the input {cheap.inputs[places.index(None)]}, which is none of "
            f"{listed(expensive.inputs)}. Name the columns alike, or leave it out."
        )
    return [place for place in places if place is not None]


def match_columns(
    cheap: Fitted, runs: Runs, x: np.ndarray, active: np.ndarray
) -> dict[str, Predicted]:
    """For each output that the cheap model has too, its prediction from the active inputs of x."""
    theirs, inputs = cheap.runs, _inputs(cheap.runs, runs)
    for k, place in enumerate(inputs):
        if theirs.kinds[k].levels != runs.kinds[place].levels:
            raise InputError(
                f"cheap: the levels of {runs.inputs[place]} differ in the two sets of runs. "
                f"Give both fits a domain with the same Category, or pass the cheap runs as (x, y)."
            )
    seen = np.array(inputs)[cheap.response.active]
    matrix = np.equal.outer(active, seen).astype(float)
    offset = np.where(matrix.any(axis=0), 0, x[0, seen])
    several = len(theirs.outputs) + len(runs.outputs) > 2
    by_name = several and not {*theirs.outputs}.isdisjoint(runs.outputs)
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
        return list(map(finder(ours), theirs))
    if len(theirs) != len(ours):
        raise InputError(
            f"cheap: its {noun}s are {listed(theirs)}, and the expensive runs' {listed(ours)}. "
            f"Give both the same columns, or name them alike."
        )
    return list(range(len(ours)))


def named_as(cheap: Fitted, outputs: tuple[str, ...]) -> Fitted:
    """With these outputs' names, if its own go by position, so that any few can be matched."""
    if len(outputs) != len(cheap.runs.outputs) or not {*outputs}.isdisjoint(cheap.runs.outputs):
        return cheap
    return replace(cheap, runs=replace(cheap.runs, outputs=outputs))


def jointly(parts: list[Predicted | None]) -> Predicted | None:
    """One prediction of all the outputs of a field, if the cheap model has them as one too."""
    known = [each for each in parts if each and parts[0] and each.posterior is parts[0].posterior]
    if len(known) < len(parts):
        return None
    return replace(known[0], outputs=np.concatenate([each.outputs for each in known]))
