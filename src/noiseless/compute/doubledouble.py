"""Arrays of double-double numbers, about 32 digits each, that behave like NumPy arrays."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import Any

import numpy as np

from . import machine, panels
from .arithmetic import Limbs
from .expression import Op
from .instructions import interpreter
from .lanes import WIDTH
from .threads import slices, spread

_WORK_PER_TASK = 2_000_000  # multiplications, against which handing over a task is cheap


class DoubleDouble:
    """The unevaluated sum hi + lo of two float64 arrays."""

    __array_ufunc__ = None  # NumPy must defer to the operators below, not round this to float64

    def __init__(self, hi: Any, lo: Any = None) -> None:
        self.hi = np.asarray(hi, float)
        self.lo = np.zeros(self.hi.shape) if lo is None else np.asarray(lo, float)

    def map(self, rearrange: Callable[[np.ndarray], np.ndarray]) -> DoubleDouble:
        """Applies to both halves a function that moves entries without doing arithmetic."""
        return DoubleDouble(rearrange(self.hi), rearrange(self.lo))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.hi.shape

    @property
    def ndim(self) -> int:
        return self.hi.ndim

    @property
    def T(self) -> DoubleDouble:
        return self.map(np.transpose)

    def copy(self) -> DoubleDouble:
        return self.map(lambda limb: limb.copy())

    def diagonal(self) -> DoubleDouble:
        return self.map(np.diagonal)

    def reshape(self, *shape: int) -> DoubleDouble:
        return self.map(lambda limb: limb.reshape(shape))

    def __len__(self) -> int:
        return len(self.hi)

    def __float__(self) -> float:
        return float(self.hi)

    def __repr__(self) -> str:
        return f"DoubleDouble({self.hi!r}, {self.lo!r})"

    def __getitem__(self, index: Any) -> DoubleDouble:
        return DoubleDouble(self.hi[index], self.lo[index])

    def __setitem__(self, index: Any, value: Any) -> None:
        value = widened(value)
        self.hi[index], self.lo[index] = value.hi, value.lo

    def __neg__(self) -> DoubleDouble:
        return self.map(np.negative)

    def __add__(self, other: Any) -> DoubleDouble:
        return elementwise(Op.ADD, self, other)

    def __sub__(self, other: Any) -> DoubleDouble:
        return elementwise(Op.SUBTRACT, self, other)

    def __rsub__(self, other: Any) -> DoubleDouble:
        return elementwise(Op.SUBTRACT, other, self)

    def __mul__(self, other: Any) -> DoubleDouble:
        return elementwise(Op.MULTIPLY, self, other)

    def __truediv__(self, other: Any) -> DoubleDouble:
        return elementwise(Op.DIVIDE, self, other)

    def __rtruediv__(self, other: Any) -> DoubleDouble:
        return elementwise(Op.DIVIDE, other, self)

    __radd__ = __add__
    __rmul__ = __mul__

    def __matmul__(self, other: Any) -> DoubleDouble:
        other = widened(other)
        if self.shape[-1] != other.shape[0]:
            raise ValueError(f"cannot multiply shapes {self.shape} and {other.shape}")
        a, b = self.map(np.atleast_2d), other.T.map(np.atleast_2d)
        out = DoubleDouble(np.zeros((len(a), len(b))))
        add_product(out, a, b)
        return out.reshape(*self.shape[:-1], *other.shape[1:])

    def __rmatmul__(self, other: Any) -> DoubleDouble:
        return widened(other) @ self

    def sum(self, axis: int = -1) -> DoubleDouble:
        """The sum of a vector, or along one axis of a matrix."""
        return (self.T if axis == 0 else self) @ np.ones(self.shape[axis])


Array = Any  # a float64 ndarray or a DoubleDouble; code that takes one works in its precision


class Precision(StrEnum):
    FLOAT64 = "float64"
    DOUBLE_DOUBLE = "double-double"

    @classmethod
    def of(cls, array: Array) -> Precision:
        return cls.DOUBLE_DOUBLE if isinstance(array, DoubleDouble) else cls.FLOAT64

    @property
    def eps(self) -> float:
        return 2.0**-52 if self is Precision.FLOAT64 else 2.0**-104

    @property
    def limbs(self) -> int:
        return 1 if self is Precision.FLOAT64 else 2

    def cast(self, array: Array) -> Array:
        return rounded(array) if self is Precision.FLOAT64 else widened(array)

    def zeros(self, *shape: int) -> Array:
        return self.cast(np.zeros(shape))


def widened(array: Array) -> DoubleDouble:
    return array if isinstance(array, DoubleDouble) else DoubleDouble(array)


def rounded(array: Array) -> np.ndarray:
    """The nearest float64 array."""
    return array.hi if isinstance(array, DoubleDouble) else np.asarray(array, float)


def plain(array: np.ndarray) -> np.ndarray:
    """The array in the one layout that the loops are compiled for, copied only if it must be."""
    return array if array.flags.carray else np.array(array, order="C")


def limbs(array: Array) -> Limbs:
    if isinstance(array, DoubleDouble):
        return plain(array.hi), plain(array.lo)
    return (plain(array),)


def concatenate(arrays: Sequence[Array], axis: int = 0) -> Array:
    if not any(isinstance(array, DoubleDouble) for array in arrays):
        return np.concatenate(arrays, axis)
    halves = zip(*((wide.hi, wide.lo) for wide in map(widened, arrays)), strict=True)
    return DoubleDouble(*(np.concatenate(half, axis) for half in halves))


def elementwise(op: Op, *operands: Array) -> DoubleDouble:
    """One operation of the vector machine in double-double, with NumPy's broadcasting."""
    shape = np.broadcast(*map(rounded, operands)).shape
    size = math.prod(shape)
    pitch = size + -size % WIDTH
    hi, lo = np.zeros(len(operands) * pitch), np.zeros(len(operands) * pitch)
    for k, operand in enumerate(operands):
        hi[k * pitch : k * pitch + size].reshape(shape)[...] = rounded(operand)
        if isinstance(operand, DoubleDouble):
            lo[k * pitch : k * pitch + size].reshape(shape)[...] = operand.lo
    code = np.array([[int(op), 0, 0, WIDTH, pitch, WIDTH, 2 * pitch, WIDTH]])
    machine.run(interpreter(2), code, (hi, lo), size)
    return DoubleDouble(hi[:size].reshape(shape), lo[:size].reshape(shape))


def panel_tasks(count: int, work_each: int) -> list[slice]:
    """Splits right-hand sides into whole panels, enough to a task to be worth a thread."""
    return slices(count, WIDTH * (1 + _WORK_PER_TASK // (WIDTH * work_each + 1)))


def add_product(out: DoubleDouble, a: Array, b: Array, triangular: bool = False) -> None:
    """out += a b', in place; out must be C-contiguous. See `panels.add_product`."""
    left, right = limbs(widened(a)), limbs(widened(b))
    spread(
        lambda task: panels.add_product(
            left, right, task.start, task.stop, triangular, (out.hi, out.lo)
        ),
        panel_tasks(len(b), a.shape[0] * a.shape[1] // (6 if triangular else 1)),
    )


def _in_either_precision(op: Op, plain: np.ufunc) -> Callable[[Array], Array]:
    return lambda x: elementwise(op, x) if isinstance(x, DoubleDouble) else plain(x)


sqrt, exp, log, sin, cos = (
    _in_either_precision(op, getattr(np, op.name.lower()))
    for op in (Op.SQRT, Op.EXP, Op.LOG, Op.SIN, Op.COS)
)
PI = DoubleDouble(np.pi, 1.2246467991473532e-16)
