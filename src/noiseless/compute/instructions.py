"""What each instruction of the vector machine computes, and the code that carries one out."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from inspect import signature
from typing import Any, NamedTuple

from numba.core import cgutils

from .arithmetic import Limbs, add, divide, multiply, multiply_add, sqrt, subtract, where_above
from .elementary import exp, log, shifted_sin
from .expression import Op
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
def _groups(builder: Any, vectors: Any, abreast: int) -> Iterator[Callable[..., list[Any]]]:
    """A loop over the vectors, so many at a time. It gives the places of a group in a register."""
    whole, last = vectors.type, builder.sub(vectors, vectors.type(1))
    with cgutils.for_range_slice(builder, whole(0), vectors, whole(abreast)) as (first, _):
        rest = [builder.add(first, whole(k)) for k in range(1, abreast)]
        # Past the end, the last vector is done again.
        rest = [builder.select(builder.icmp_signed("<", v, last), v, last) for v in rest]
        yield lambda address, stride: [
            builder.add(builder.mul(v, stride), address) for v in (first, *rest)
        ]


@in_loops
def execute(memory: Limbs, code: Memory, start: Any, vectors: Any) -> None:
    """Carries out the instruction at this word of the code, on so many vectors of each register."""
    builder, whole = code.builder, start.type
    op, target, *words = (code.element(builder.add(start, whole(k))) for k in range(WORDS))
    switch = builder.switch(op, done := builder.append_basic_block())
    for name, instruction in INSTRUCTIONS.items():
        switch.add_case(whole(int(name)), case := builder.append_basic_block())
        builder.position_at_end(case)
        with _groups(builder, vectors, instruction.abreast) as places:
            operands = [places(*words[2 * k : 2 * k + 2]) for k in range(instruction.arity)]
            result = instruction.formula(*(tuple(m.load(*at) for m in memory) for at in operands))
            for limb, value in zip(memory, result, strict=True):
                limb.store(value, *places(target, whole(WIDTH)))
        builder.branch(done)
    builder.position_at_end(done)
