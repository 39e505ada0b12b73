"""Eight float64 values as one, and the way from arithmetic on them to machine code.

A function of lanes is plain Python. It runs once, while a loop is compiled, and each operation in
it writes one instruction for LLVM. So it is vectorised by construction, and costs Numba no type
inference. LLVM maps the eight to one AVX-512 register, two of AVX2 or four of NEON.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, partialmethod, wraps
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

WIDTH = 8

_REALS = ir.VectorType(ir.DoubleType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(64), WIDTH)
_INDICES = ir.VectorType(ir.IntType(32), WIDTH)
_INDEX = ir.IntType(32)


def _every(number: float, kind: Any = _REALS) -> Any:
    return kind([number] * WIDTH)


def _lanewise(emit: Callable[..., Any], *operands: Any) -> "Lanes":
    """Each operand is lanes, or a number to repeat in every lane."""
    builder, some = next((a.builder, a.vectors) for a in operands if isinstance(a, Lanes))
    columns = [
        a.vectors if isinstance(a, Lanes) else [_every(float(a))] * len(some) for a in operands
    ]
    return Lanes(builder, [emit(builder, *row) for row in zip(*columns, strict=True)])


@dataclass(frozen=True)
class Lanes:
    """One vector, or several that go through the same operations side by side.

    A long formula is a chain of results that wait for each other. The processor overlaps several
    chains only if their instructions alternate.
    """

    builder: Any
    vectors: Sequence[Any]

    def _operate(self, instruction: str, other: Any) -> "Lanes":
        return _lanewise(getattr(ir.IRBuilder, instruction), self, other)

    __add__ = __radd__ = partialmethod(_operate, "fadd")
    __mul__ = __rmul__ = partialmethod(_operate, "fmul")
    __sub__ = partialmethod(_operate, "fsub")
    __truediv__ = partialmethod(_operate, "fdiv")

    def __rsub__(self, other: float) -> "Lanes":
        return _lanewise(ir.IRBuilder.fsub, other, self)

    def __rtruediv__(self, other: float) -> "Lanes":
        return _lanewise(ir.IRBuilder.fdiv, other, self)

    def __neg__(self) -> "Lanes":
        return _lanewise(ir.IRBuilder.fneg, self)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _llvm(name: str) -> Callable[..., Any]:
    return partial(_lanewise, lambda ir_, *a: _call(ir_, f"llvm.{name}.v{WIDTH}f64", _REALS, *a))


def _repeat(builder: Any, scalar: Any) -> Any:
    vector = ir.VectorType(scalar.type, WIDTH)(ir.Undefined)
    vector = builder.insert_element(vector, scalar, _INDEX(0))
    return builder.shuffle_vector(vector, vector, _every(0, _INDICES))


def _low_bits(builder: Any, whole: Any, plus: int = 0) -> Any:
    """Adding 1.5 times 2^52 leaves a whole number in the low bits of the significand."""
    return builder.bitcast(builder.fadd(whole, _every(1.5 * 2.0**52 + plus)), _INTEGERS)


def _power_of_two(builder: Any, k: Any) -> Any:
    return builder.bitcast(builder.shl(_low_bits(builder, k, 1023), _every(52, _INTEGERS)), _REALS)


def _exponent(builder: Any, a: Any) -> Any:
    biased = builder.lshr(builder.bitcast(a, _INTEGERS), _every(52, _INTEGERS))
    return builder.fsub(builder.sitofp(biased, _REALS), _every(1023.0))


def _if_above(builder: Any, value: Any, limit: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", value, limit), a, b)


fma = _llvm("fma")
root = _llvm("sqrt")
nearest = _llvm("rint")
floor = _llvm("floor")
power_of_two: Callable[..., Any] = partial(_lanewise, _power_of_two)
exponent: Callable[..., Any] = partial(_lanewise, _exponent)
if_above: Callable[..., Any] = partial(_lanewise, _if_above)  # a if value > limit, else b


def swapped(a: Lanes, distance: int) -> Lanes:
    """Each lane changes places with the one at this distance, a power of two."""
    order = _INDICES([lane ^ distance for lane in range(WIDTH)])
    return _lanewise(lambda builder, v: builder.shuffle_vector(v, v, order), a)


def look_up(table: Sequence[float], whole: Lanes, place: int) -> Lanes:
    """The entry, of eight, at an octal digit of a whole number. With AVX-512 it is one shuffle."""

    def emit(builder: Any, k: Any) -> Any:
        shifted = builder.lshr(_low_bits(builder, k), _every(3 * place, _INTEGERS))
        digits, found = builder.and_(shifted, _every(7, _INTEGERS)), _REALS(ir.Undefined)
        for lane in map(_INDEX, range(WIDTH)):
            digit = builder.extract_element(digits, lane)
            entry = builder.extract_element(_REALS(list(table)), digit)
            found = builder.insert_element(found, entry, lane)
        return found

    return _lanewise(emit, whole)


@dataclass(frozen=True)
class Memory:
    """A C-contiguous array of any shape, addressed by flat index and without bounds checks."""

    builder: Any
    data: Any

    def _vector_at(self, index: Any) -> Any:
        return self.builder.bitcast(self.builder.gep(self.data, [index]), _REALS.as_pointer())

    def _mask(self, count: Any) -> Any:
        lane = _INTEGERS(list(range(WIDTH)))
        return self.builder.icmp_signed("<", lane, _repeat(self.builder, count))

    def element(self, index: Any) -> Any:
        return self.builder.load(self.builder.gep(self.data, [index]))

    def load(self, *indices: Any) -> Lanes:
        vectors = [self.builder.load(self._vector_at(index), align=8) for index in indices]
        return Lanes(self.builder, vectors)

    def store(self, value: Lanes, *indices: Any) -> None:
        for vector, index in zip(value.vectors, indices, strict=True):
            self.builder.store(vector, self._vector_at(index), align=8)

    def load_one(self, index: Any) -> Lanes:
        return Lanes(self.builder, [_repeat(self.builder, self.element(index))])

    def store_one(self, value: Lanes, index: Any) -> None:
        first = self.builder.extract_element(value.vectors[0], _INDEX(0))
        self.builder.store(first, self.builder.gep(self.data, [index]))

    def load_some(self, index: Any, count: Any) -> Lanes:
        operands = self._vector_at(index), _INDEX(8), self._mask(count), _every(0.0)
        name = f"llvm.masked.load.v{WIDTH}f64.p0"
        return Lanes(self.builder, [_call(self.builder, name, _REALS, *operands)])

    def store_some(self, value: Lanes, index: Any, count: Any) -> None:
        operands = value.vectors[0], self._vector_at(index), _INDEX(8), self._mask(count)
        _call(self.builder, f"llvm.masked.store.v{WIDTH}f64.p0", ir.VoidType(), *operands)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: _LanesType) -> None:
        super().__init__(manager, numba_type, _REALS)


def _wrapped(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """A value of a compiled loop, as a function of lanes sees it."""
    if isinstance(kind, types.BaseTuple):
        parts = zip(kind, cgutils.unpack_tuple(builder, value), strict=True)
        return tuple(_wrapped(context, builder, *part) for part in parts)
    if isinstance(kind, types.Array):
        return Memory(builder, context.make_array(kind)(context, builder, value).data)
    if isinstance(kind, types.CPointer):
        return Memory(builder, value)
    if isinstance(kind, types.Integer):
        return context.cast(builder, value, kind, types.int64)
    return Lanes(builder, [_repeat(builder, value) if isinstance(kind, types.Float) else value])


def in_loops(function: Callable[..., Any]) -> Any:
    """Lets compiled loops call a function of lanes.

    Its first argument is a tuple. It returns as many lanes as that has entries, or is annotated to
    return None.
    """
    is_action = function.__annotations__["return"] is None

    @wraps(function)
    def result_type(first: Any, *_: Any) -> Any:
        return types.void if is_action else types.UniTuple(_LanesType(), len(first))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = function(*map(partial(_wrapped, context, builder), signature.args, values))
        if is_action:
            return context.get_dummy_value()
        vectors = [a.vectors[0] if isinstance(a, Lanes) else _every(a) for a in result]
        return context.make_tuple(builder, signature.return_type, vectors)

    type_callable(function)(lambda _: result_type)
    lower_builtin(function, types.VarArg(types.Any))(generate)
    return function
