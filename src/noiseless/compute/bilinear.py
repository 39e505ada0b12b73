"""A polynomial in many variables, as a sparse bilinear form in a table of simpler ones."""

from typing import NamedTuple

import numpy as np

from .arithmetic import (
    like,
    load,
    load_one,
    multiply,
    multiply_add,
    scratch,
    store,
    store_some,
    subtract,
)
from .doubledouble import plain
from .jit import compiled
from .lanes import WIDTH
from .threads import slices, spread

CONSTANTS = 3
_POINTS = 4 * WIDTH  # at a time, which gives the processor four independent sums
_WORK_PER_TASK = 2**24  # terms times points


class Bilinear(NamedTuple):
    """The sum over r of table[rows[r]] times the sum of coefficients[t] table[columns[t]], for
    starts[r] <= t < starts[r + 1].

    The table begins with 0, 1, 2 and a point's coordinates. Each line (a, b, c) of the recurrence
    then adds the entry table[a] table[b] - table[c].
    """

    recurrence: np.ndarray
    rows: np.ndarray
    starts: np.ndarray
    columns: np.ndarray
    coefficients: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        x, out = plain(x), np.empty(len(x))
        size = _POINTS * (1 + _WORK_PER_TASK // (_POINTS * (len(self.columns) + 1)))
        spread(lambda rows: _evaluate(self, x[rows], out[rows]), slices(len(x), size))
        return out


@compiled
def _evaluate(form: Bilinear, x: np.ndarray, values: np.ndarray) -> None:
    (count, dim), out, coefficients = x.shape, (values,), (form.coefficients,)
    table, zero = scratch(out, (CONSTANTS + dim + len(form.recurrence)) * _POINTS), like(out, 0.0)
    for at in range(0, CONSTANTS * _POINTS, WIDTH):
        store(table, at, like(out, float(at // _POINTS)))
    for first in range(0, count, _POINTS):
        for i in range(_POINTS):
            for k in range(dim):
                table[0][(CONSTANTS + k) * _POINTS + i] = x[min(first + i, count - 1), k]
        for line in range(len(form.recurrence)):
            a, b = form.recurrence[line, 0] * _POINTS, form.recurrence[line, 1] * _POINTS
            c, target = form.recurrence[line, 2] * _POINTS, (CONSTANTS + dim + line) * _POINTS
            for lane in range(0, _POINTS, WIDTH):
                product = multiply(load(table, a + lane), load(table, b + lane))
                store(table, target + lane, subtract(product, load(table, c + lane)))
        f0 = f1 = f2 = f3 = zero
        for r in range(len(form.rows)):
            s0 = s1 = s2 = s3 = zero
            for t in range(form.starts[r], form.starts[r + 1]):
                factor, at = load_one(coefficients, t), form.columns[np.uint64(t)] * _POINTS
                s0 = multiply_add(factor, load(table, at), s0)
                s1 = multiply_add(factor, load(table, at + WIDTH), s1)
                s2 = multiply_add(factor, load(table, at + 2 * WIDTH), s2)
                s3 = multiply_add(factor, load(table, at + 3 * WIDTH), s3)
            at = form.rows[r] * _POINTS
            f0 = multiply_add(s0, load(table, at), f0)
            f1 = multiply_add(s1, load(table, at + WIDTH), f1)
            f2 = multiply_add(s2, load(table, at + 2 * WIDTH), f2)
            f3 = multiply_add(s3, load(table, at + 3 * WIDTH), f3)
        for k, value in enumerate((f0, f1, f2, f3)):
            store_some(out, first + k * WIDTH, value, count - first - k * WIDTH)
