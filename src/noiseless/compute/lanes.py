"""Eight float64 values as one Numba value.

Loops written in lanes are vectorised by construction, whatever the optimiser concludes about
aliasing. LLVM maps them to one AVX-512 register, two of AVX2 or four of NEON.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 8

_REALS = ir.VectorType(ir.DoubleType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(64), WIDTH)
_INDICES = ir.VectorType(ir.IntType(32), WIDTH)


class LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: LanesType) -> None:
        super().__init__(manager, numba_type, _REALS)


Lanes = Any  # how annotations spell a value that exists only in compiled code
lanes = LanesType()


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _repeat(builder: Any, scalar: Any) -> Any:
    vector = ir.VectorType(scalar.type, WIDTH)(ir.Undefined)
    vector = builder.insert_element(vector, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(vector, vector, _INDICES([0] * WIDTH))


def _lanewise(emit: Callable[..., Any], arity: int) -> Any:
    """An intrinsic of `arity` operands, each either lanes or a number to repeat in every lane."""

    def typed(*operands: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            vectors = [
                value
                if kind == lanes
                else _repeat(builder, context.cast(builder, value, kind, types.float64))
                for value, kind in zip(values, operands, strict=True)
            ]
            return emit(builder, *vectors)

        return lanes(*operands), generate

    typers = [lambda _, a: typed(a), lambda _, a, b: typed(a, b), lambda _, a, b, c: typed(a, b, c)]
    return intrinsic(typers[arity - 1])


def _llvm(name: str, arity: int) -> Any:
    return _lanewise(lambda ir_, *a: _call(ir_, f"llvm.{name}.v{WIDTH}f64", _REALS, *a), arity)


def _overload_operator(symbol: Callable[..., Any], instruction: str) -> None:
    apply = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b), 2)
    overload(symbol, jit_options={"forceinline": True})(
        lambda a, b: (lambda a, b: apply(a, b)) if lanes in (a, b) else None
    )


_overload_operator(operator.add, "fadd")
_overload_operator(operator.sub, "fsub")
_overload_operator(operator.mul, "fmul")
_overload_operator(operator.truediv, "fdiv")


def _power_of_two(builder: Any, k: Any) -> Any:
    # Adding 2^52 leaves the biased exponent in the low bits of the significand.
    biased = builder.bitcast(builder.fadd(k, _REALS([2.0**52 + 1023] * WIDTH)), _INTEGERS)
    return builder.bitcast(builder.shl(biased, _INTEGERS([52] * WIDTH)), _REALS)


def _exponent(builder: Any, a: Any) -> Any:
    biased = builder.lshr(builder.bitcast(a, _INTEGERS), _INTEGERS([52] * WIDTH))
    return builder.fsub(builder.sitofp(biased, _REALS), _REALS([1023.0] * WIDTH))


def _if_positive(builder: Any, test: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", test, _REALS([0.0] * WIDTH)), a, b)


def _shuffle(order: list[int]) -> Any:
    return _lanewise(lambda builder, a: builder.shuffle_vector(a, a, _INDICES(order)), 1)


splat = _lanewise(lambda _, a: a, 1)
negate = _lanewise(lambda builder, a: builder.fneg(a), 1)
fma = _llvm("fma", 3)
root = _llvm("sqrt", 1)
nearest = _llvm("rint", 1)
floor = _llvm("floor", 1)
power_of_two = _lanewise(_power_of_two, 1)
exponent = _lanewise(_exponent, 1)
if_positive = _lanewise(_if_positive, 3)
swap_halves = _shuffle([lane ^ 4 for lane in range(WIDTH)])
swap_pairs = _shuffle([lane ^ 2 for lane in range(WIDTH)])
swap_neighbours = _shuffle([lane ^ 1 for lane in range(WIDTH)])


# Memory is addressed by flat index into a C-contiguous array of any shape, without bounds checks.


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    return builder.gep(array.data, [values[1]])


def _vector_at(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.bitcast(_address(context, builder, signature, values), _REALS.as_pointer())


def _mask(builder: Any, count: Any) -> Any:
    return builder.icmp_signed("<", _INTEGERS(list(range(WIDTH))), _repeat(builder, count))


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_vector_at(context, builder, signature, values), align=8)

    return lanes(array, types.int64), generate


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _vector_at(context, builder, signature, values), align=8)

    return types.void(array, types.int64, lanes), generate


@intrinsic
def load_one(_: Any, array: Any, index: Any) -> Any:
    """One element, in every lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _repeat(builder, builder.load(_address(context, builder, signature, values)))

    return lanes(array, types.int64), generate


@intrinsic
def store_one(_: Any, array: Any, index: Any, value: Any) -> Any:
    """The first lane only."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        first = builder.extract_element(values[2], ir.IntType(32)(0))
        builder.store(first, _address(context, builder, signature, values))

    return types.void(array, types.int64, lanes), generate


@intrinsic
def load_some(_: Any, array: Any, index: Any, count: Any) -> Any:
    """The first `count` lanes; the others are zero and their memory is not touched."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector, mask = _vector_at(context, builder, signature, values), _mask(builder, values[2])
        name, zeros = f"llvm.masked.load.v{WIDTH}f64.p0", _REALS([0.0] * WIDTH)
        return _call(builder, name, _REALS, vector, ir.IntType(32)(8), mask, zeros)

    return lanes(array, types.int64, types.int64), generate


@intrinsic
def store_some(_: Any, array: Any, index: Any, value: Any, count: Any) -> Any:
    """The first `count` lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector, mask = _vector_at(context, builder, signature, values), _mask(builder, values[3])
        name = f"llvm.masked.store.v{WIDTH}f64.p0"
        _call(builder, name, ir.VoidType(), values[2], vector, ir.IntType(32)(8), mask)

    return types.void(array, types.int64, lanes, types.int64), generate
