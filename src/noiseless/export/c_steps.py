"""Each step of the lowered form in C.

A step called `name`, with r functions of n numbers, becomes constant tables and

    static void name_values(const double *x, double out[r][1]);
    static void name_slopes(const double *x, double out[r][1 + n]);

where a row of `out` holds a function's value, and then its derivatives. `Wiring` joins these up.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..compute.derivative import gradient
from ..compute.doubledouble import Array, Precision, limbs
from ..compute.expression import Expression, Op
from ..errors import InputError
from ..expansions.lowered import (
    Affine,
    Blend,
    CentreSum,
    Columnwise,
    Join,
    Segments,
    Step,
    steps_to,
)
from ..region.exclusions import LoweredRegion
from .c_syntax import Code, code, stored_features
from .folding import Folded, fold, fold_constants

_FAR = 1e150  # stands for the infinite faces of the outer cells, which some compiler flags mistreat
_MOST_SUMS = 2**14  # alive at once, on the stack, at up to 32 bytes each
_MOST_KEPT = 2**12  # numbers of a step that could instead be computed a column at a time


@dataclass(frozen=True)
class Section:
    """A stretch of the file: its tables, and then any template, filled in with the other fields."""

    template: str | None
    name: str
    tables: dict[str, Array]
    functions: dict[str, Code] = field(default_factory=dict)  # "values" and "slopes"
    details: dict[str, Any] = field(default_factory=dict)
    wide: bool = False  # whether it computes in double-double

    @property
    def numbers(self) -> int:
        return sum(limb.size for array in self.tables.values() for limb in limbs(array))


class Wiring:
    """How steps read each other. In C a column is a row: its value, and then its gradient.

    Rows are kept on the stack. A field may have too many for that, so each is computed when read.
    """

    def __init__(self, output: Step) -> None:
        self.output = output
        self.inputs, *self.steps = (s for s in steps_to(output) if not isinstance(s, Join))
        self.names = {step: f"step{k}" for k, step in enumerate([self.inputs, *self.steps])}

    def by_column(self, step: Step) -> bool:
        return isinstance(step, Columnwise | Affine)

    def kept(self, step: Step) -> bool:
        return not self.by_column(step) or step.width * (1 + self.inputs.width) <= _MOST_KEPT

    def arguments(self, step: Step) -> list[Step]:
        """What the step's function takes as x[0], x[1], and so on. A linear map has no function."""
        if isinstance(step, Affine):
            return []
        return [*step.sources] if isinstance(step, Columnwise) else [*step.sources[0]]

    def row(self, step: Step, index: str, function: str, size: int) -> str:
        """A pointer to the row with this index, or to the only one. A row has `size` numbers."""
        choices, first = [], 0
        for source, columns in step.spans:
            name, shift = self.names[source], columns.start - first
            at = f"{index} + {shift}".replace("+ -", "- ").removesuffix(" + 0")
            at = at if len(columns) > 1 else str(columns.start)
            computed = f"{name}_{function}_rows(s, {at}, (double[{size}]){{0}})"
            pointer = f"&s->{name}[{size} * ({at})]" if self.kept(source) else computed
            first += len(columns)
            choices.append(f"{index} < {first} ? {pointer} :" if first < step.width else pointer)
        return "\n            ".join(choices)


def sections(step: Step, name: str) -> list[Section]:
    match step:
        case Columnwise(formula=formula):
            folded = fold_constants([formula, *gradient(formula, Op.X, len(step.sources))])
            return [Section("formula", name, {}, _functions(folded))]
        case Affine():
            return [Section(None, name, {"matrix": step.matrix.T, "offset": step.offset})]
        case CentreSum():
            _check_stack(step)
            tables = {"weights": step.weights.T, "offsets": step.offset}
            return [_centre_sum(name, step.formula, step.centres, **tables)]
        case Segments():
            _check_stack(step)
            tables = {"knots": step.knots, "heights": step.heights, "rises": step.slopes}
            return [Section("segments", name, tables)]
        case Blend():
            return _blend(step, name)
    raise NotImplementedError(step)


def region_sections(region: LoweredRegion) -> list[Section]:
    """The coordinates, and then each exclusion. These have values and no slopes."""

    def section(name: str, formulas: list[Expression], **tables: Array) -> Section:
        folded = fold_constants(formulas)
        return Section(
            "formula", f"region_{name}", tables, {"values": code(folded.formulas, folded)}
        )

    exclusions = (
        section(each.name, [each.formula], columns=each.columns, parameters=each.parameters)
        for each in region.exclusions
    )
    return [section("coordinates", region.coordinates), *exclusions]


def _check_stack(step: CentreSum | Segments) -> None:
    dim = step.source.width
    if step.width * (1 + dim) > _MOST_SUMS:
        raise InputError(
            f"surrogate: {step.width:,} functions of {dim} inputs are too many for the stack of a "
            f"C function. Fit at most {_MOST_SUMS // (1 + dim):,} outputs at a time."
        )


def _functions(folded: Folded) -> dict[str, Code]:
    return {"values": code(folded.formulas[:1], folded), "slopes": code(folded.formulas, folded)}


def _centre_sum(name: str, formula: Expression, centres: np.ndarray, **tables: Array) -> Section:
    """`weights` are (n, r) and `offsets` (r,). With `members`, they gain an axis of patches."""
    precision = Precision.of(tables["weights"])
    folded = fold([formula, *gradient(formula, Op.X, centres.shape[1])], centres, precision)
    features = stored_features(folded)
    if features.shape[1]:
        tables["centres"] = features
    else:
        tables.pop("members", None)
    details = {"wide_centres": Precision.of(features) is Precision.DOUBLE_DOUBLE}
    wide = precision is Precision.DOUBLE_DOUBLE
    return Section("centre_sum", name, tables, _functions(folded), details, wide)


def _blend(blend: Blend, name: str) -> list[Section]:
    """One sum for each formula, over the patches that chose it, and then their blend."""
    chosen, choices = np.unique(blend.choices, return_inverse=True)
    sums, slots = [], np.empty_like(choices)
    for k, formula in enumerate(chosen):
        cells = np.flatnonzero(choices == k)
        slots[cells] = np.arange(len(cells))
        used, members = np.unique(blend.members[cells], return_inverse=True)
        sums.append(
            _centre_sum(
                f"{name}_kernel{k}",
                blend.formulas[formula],
                blend.centres[used],
                weights=blend.weights[cells, :, None],
                offsets=blend.offsets[cells, None],
                members=members.reshape(len(cells), -1),
            )
        )
    partition = blend.partition
    tables = {
        "origin": blend.origin,
        "scale": blend.scale,
        "axes": partition.tree.axes,
        "children": partition.tree.children,
        "reach": partition.reach.T,
        "cells": np.clip(partition.tree.cells, -_FAR, _FAR),
        "margins": partition.margins,
        "choices": choices,
        "slots": slots,
    }
    return [*sums, Section("blend", name, tables, details={"sums": [s.name for s in sums]})]
