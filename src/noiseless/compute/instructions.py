"""What each instruction of the vector machine computes, and the interpreter that runs them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from inspect import signature
from typing import Any, NamedTuple

from llvmlite import ir
from numba.core.cgutils import for_range_slice
from numba.types import CPointer, float64, int64, void

from .arithmetic import (
    Limbs,
    add,
    divide,
    load_one,
    multiply,
    multiply_add,
    sqrt,
    store,
    subtract,
    where_above,
)
from .elementary import exp, log, shifted_sin
from .expression import Op
from .jit import address_of
from .lanes import WIDTH, Memory, in_loops

WORDS = 8  # of an instruction: its op, its target, and three pairs of an address and its stride


class Instruction(NamedTuple):
    formula: Callable[..., Limbs]
    abreast: int = 1  # how many vectors go through it side by side, to hide its latency

    @property
    def arity(self) -> int:
        return len(signature(self.formula).parameters)


INSTRUCTIONS = {
    Op.COPY: Instruction(lambda a: a),
    Op.ADD: Instruction(add),
    Op.SUBTRACT: Instruction(subtract),
    Op.MULTIPLY: Instruction(multiply),
    Op.DIVIDE: Instruction(divide),
    Op.SQRT: Instruction(sqrt),
    Op.EXP: Instruction(exp, 3),
    Op.LOG: Instruction(log, 2),
    Op.SIN: Instruction(lambda a: shifted_sin(a, 0)),
    Op.COS: Instruction(lambda a: shifted_sin(a, 1)),
    Op.IF_POSITIVE: Instruction(lambda a, b, c: where_above(a[0], 0, b, c)),
    Op.MULTIPLY_ADD: Instruction(multiply_add),
    Op.SCALED_GAP: Instruction(lambda a, b, c: multiply(subtract(a, b), c)),
}


@contextmanager
def sweeping(builder: Any, vectors: Any, abreast: int) -> Iterator[list[Any]]:
    """A loop over a register's vectors, so many at a time. Past the end, the last is done again."""
    whole = vectors.type
    last = builder.sub(vectors, whole(1))
    with for_range_slice(builder, whole(0), vectors, whole(abreast)) as (first, _):
        rest = [builder.add(first, whole(k)) for k in range(1, abreast)]
        yield [first, *(builder.select(builder.icmp_signed("<", v, last), v, last) for v in rest)]


def places(builder: Any, indices: list[Any], address: Any, stride: Any) -> list[Any]:
    return [builder.add(builder.mul(index, stride), address) for index in indices]


def _sweep(
    instruction: Instruction, memory: Limbs, target: Any, words: list[Any], vectors: Any
) -> None:
    builder = memory[0].builder
    with sweeping(builder, vectors, instruction.abreast) as indices:
        pairs = (words[2 * k : 2 * k + 2] for k in range(instruction.arity))
        operands = [places(builder, indices, *pair) for pair in pairs]
        result = instruction.formula(*(tuple(m.load(*at) for m in memory) for at in operands))
        for limb, value in zip(memory, result, strict=True):
            limb.store(value, *places(builder, indices, target, vectors.type(WIDTH)))


@in_loops
def _execute(memory: Limbs, code: Memory, first: Any, stop: Any, vectors: Any, row: Any) -> None:
    builder, whole = code.builder, row.type
    with for_range_slice(builder, first, stop, whole(1)) as (line, _):
        start = builder.mul(line, whole(WORDS))
        op, target, *words = (code.element(builder.add(start, whole(k))) for k in range(WORDS))
        switch = builder.switch(op, done := builder.append_basic_block())
        for name in (Op.PICK, *INSTRUCTIONS):
            switch.add_case(whole(int(name)), case := builder.append_basic_block())
            builder.position_at_end(case)
            if name is Op.PICK:
                store(memory, target, load_one(memory, builder.add(words[0], row)))
            else:
                _sweep(INSTRUCTIONS[name], memory, target, words, vectors)
            builder.branch(done)
        builder.position_at_end(done)


def _in_float64(code: Any, first: int, stop: int, vectors: int, row: int, x: Any) -> None:
    _execute((x,), code, first, stop, vectors, row)


def _in_double_double(
    code: Any, first: int, stop: int, vectors: int, row: int, hi: Any, lo: Any
) -> None:
    _execute((hi, lo), code, first, stop, vectors, row)


@cache
def interpreter(limbs: int) -> int:
    """Its address in this process. Loops that called it by name would each compile it again."""
    arguments = [CPointer(int64), *[int64] * 4, *[CPointer(float64)] * limbs]
    return address_of((_in_float64, _in_double_double)[limbs - 1], void(*arguments))


@in_loops
def interpret(
    memory: Limbs, address: Any, code: Memory, first: Any, stop: Any, count: Any, row: Any
) -> None:
    """Has the `interpreter` execute code[first:stop] on `count` points of each register."""
    builder, whole = code.builder, count.type
    vectors = builder.udiv(builder.add(count, whole(WIDTH - 1)), whole(WIDTH))
    arguments = [code.data, first, stop, vectors, row, *(limb.data for limb in memory)]
    kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
    builder.call(builder.inttoptr(address, kind.as_pointer()), arguments)
