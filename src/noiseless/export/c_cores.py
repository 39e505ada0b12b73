"""Each kind of expansion in C.

An expansion called `name`, with r functions of d inputs, becomes constant tables and

    static void name_values(const double *x, double out[r][1]);
    static void name_slopes(const double *x, double out[r][1 + d]);

where a row of `out` holds a function's value, and then its derivatives.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..compute.derivative import gradient
from ..compute.doubledouble import Array, Precision, limbs
from ..compute.expression import Op, symbols
from ..errors import InputError
from ..expansions.base import Expansion
from ..expansions.dense import KernelSum
from ..expansions.legendre import LegendreSeries
from ..expansions.patches import Patchwork
from ..expansions.tridiagonal import BrokenLine
from ..kernels import Kernel
from .c_syntax import Code, code, stored_features
from .folding import Folded, fold, fold_constants
from .parts import formula_of

_FAR = 1e150  # stands for the infinite faces of the outer cells, which some compiler flags mistreat


@dataclass(frozen=True)
class Section:
    """A stretch of the file: its tables, and then a template filled in with the other fields."""

    template: str
    name: str
    tables: dict[str, Array]
    functions: dict[str, Code] = field(default_factory=dict)  # "values" and "slopes"
    details: dict[str, Any] = field(default_factory=dict)
    wide: bool = False  # whether it computes in double-double

    @property
    def numbers(self) -> int:
        return sum(limb.size for array in self.tables.values() for limb in limbs(array))


def sections(expansion: Expansion, name: str, dim: int) -> list[Section]:
    match expansion:
        case KernelSum(kernel=kernel, centres=centres, weights=weights, offset=offset):
            offset = Precision.of(weights).zeros(len(weights)) if offset is None else offset
            return [_kernel_sum(name, kernel, centres, weights=weights.T, offsets=offset)]
        case LegendreSeries():
            series = expansion.formula(symbols(Op.X, dim))
            folded = fold_constants([series, *gradient(series, Op.X, dim)])
            return [Section("series", name, {}, _functions(folded))]
        case BrokenLine(knots=knots, heights=heights, slopes=slopes):
            tables = {"knots": knots, "heights": heights, "rises": slopes}
            return [Section("broken_line", name, tables)]
        case Patchwork():
            return _patchwork(expansion, name)
    raise InputError(f"surrogate: a {type(expansion).__name__} model cannot be written in C")


def _functions(folded: Folded) -> dict[str, Code]:
    return {"values": code(folded.formulas[:1], folded), "slopes": code(folded.formulas, folded)}


def _kernel_sum(name: str, kernel: Kernel, centres: np.ndarray, **tables: Array) -> Section:
    """`weights` are (n, r) and `offsets` (r,). With `members`, they gain an axis of patches."""
    dim, precision = centres.shape[1], Precision.of(tables["weights"])
    formula = formula_of(kernel, dim)
    folded = fold([formula, *gradient(formula, Op.X, dim)], centres, precision)
    features = stored_features(folded)
    if features.shape[1]:
        tables["centres"] = features
    else:
        tables.pop("members", None)
    details = {"wide_centres": Precision.of(features) is Precision.DOUBLE_DOUBLE}
    wide = precision is Precision.DOUBLE_DOUBLE
    return Section("kernel_sum", name, tables, _functions(folded), details, wide)


def _patchwork(patchwork: Patchwork, name: str) -> list[Section]:
    """One kernel sum for each kernel, over the patches that chose it, and then their blend."""
    kernels, choices = np.unique(patchwork.choices, return_inverse=True)
    sums, slots = [], np.empty_like(choices)
    for k, kernel in enumerate(kernels):
        cells = np.flatnonzero(choices == k)
        slots[cells] = np.arange(len(cells))
        used, members = np.unique(patchwork.members[cells], return_inverse=True)
        sums.append(
            _kernel_sum(
                f"{name}_kernel{k}",
                patchwork.kernels[kernel],
                patchwork.centres[used],
                weights=patchwork.weights[cells, :, None],
                offsets=patchwork.offsets[cells, None],
                members=members.reshape(len(cells), -1),
            )
        )
    partition = patchwork.partition
    tables = {
        "origin": patchwork.origin,
        "scale": patchwork.scale,
        "axes": partition.tree.axes,
        "children": partition.tree.children,
        "reach": partition.reach.T,
        "cells": np.clip(partition.tree.cells, -_FAR, _FAR),
        "margins": partition.margins,
        "choices": choices,
        "slots": slots,
    }
    return [*sums, Section("patchwork", name, tables, details={"sums": [s.name for s in sums]})]
