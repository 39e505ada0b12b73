"""Turns formulas into instructions for the vector machine.

Work is hoisted as far as it can go. A program has four stages: what is the same for all points,
what depends on the row point x alone, on the column point y alone, and on the pair.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .expression import Expression, Op, Varies, in_order, shared
from .instructions import WORDS
from .lanes import WIDTH

_L1_CACHE_VALUES = 4096
_ROW, _PAIR = Varies.WITH_X.value, Varies.WITH_BOTH.value  # arithmetic on flags is slow


class Program(NamedTuple):
    """Addresses count float64 values from the start of the machine's memory.

    The parameters and then the constants lie at its start, each filling one vector.
    """

    code: np.ndarray  # rows of: op, target, and three pairs of an address and its stride
    stages: np.ndarray  # stage k, numbered as `Varies`, is code[stages[k]:stages[k + 1]]
    outputs: np.ndarray  # the address of each output's register
    constants: np.ndarray
    block: int  # how many points a register holds
    x_address: int  # coordinate k lies k registers further on
    y_address: int
    size: int
    interpreter: int = 0  # its address, once the precision is known


def _fused(outputs: list[Expression]) -> list[Expression]:
    """Merges a product or difference that is used once into the operation that uses it."""
    nodes = in_order(outputs)
    uses = Counter([*outputs, *(operand for node in nodes for operand in node.operands)])
    merges = {Op.ADD: (Op.MULTIPLY, Op.MULTIPLY_ADD), Op.MULTIPLY: (Op.SUBTRACT, Op.SCALED_GAP)}
    picked: dict[Expression, Expression] = {}
    new: dict[Expression, Expression] = {}
    for node in nodes:
        op, operands = node.op, [new[operand] for operand in node.operands]
        inner, merged = merges.get(op, (None, op))
        for k, old in enumerate(node.operands):
            if operands[k].op is inner and uses[old] == 1 and old.varies == node.varies:
                op, operands = merged, [*operands[k].operands, operands[1 - k]]
                break
        new[node] = _with_rows_picked(op, operands, node.varies, picked) if operands else node

    # Each output gets a full register of its own, which the caller may overwrite.
    results: dict[Expression, None] = {}
    for output in (new[output] for output in outputs):
        if output.varies != Varies.WITH_BOTH or output in results:
            output = _with_rows_picked(Op.COPY, [output], Varies.WITH_BOTH, picked)
        results[output] = None
    return list(results)


def _with_rows_picked(
    op: Op, operands: list[Expression], varies: int, picked: dict[Expression, Expression]
) -> Expression:
    """The pair stage holds one row against a block of columns, so it picks that row's values."""
    if varies == _PAIR:
        for k, operand in enumerate(operands):
            if operand.varies == _ROW:
                operands[k] = picked.setdefault(operand, Expression(Op.PICK, operand))
                operands[k].varies = _PAIR
    node = Expression(op, *operands)
    node.varies = int(varies)
    return node


def _registers(
    steps: list[Expression], outputs: list[Expression], first: int
) -> tuple[dict[Expression, int], int]:
    """A register number for each step, and how many the pair stage needs.

    A register is reused once its value is dead, so that the working set stays in cache.
    """
    kept = {*outputs, *(a for step in steps for a in step.operands if a.varies != step.varies)}
    last_use = {operand: step for step in steps for operand in step.operands}
    register: dict[Expression, int] = {}
    free: list[int] = []
    for step in steps:
        if step.op is Op.PICK or step.varies == Varies.NEVER:
            continue
        for operand in dict.fromkeys(step.operands):
            if last_use[operand] is step and operand in register and operand not in kept:
                free.append(register[operand])
        # A register that an earlier stage used as scratch is overwritten when that stage reruns.
        reuse = free and (step not in kept or step.varies == Varies.WITH_BOTH)
        register[step], first = (free.pop(), first) if reuse else (first, first + 1)
    return register, len({register[s] for s in register if s.varies == Varies.WITH_BOTH})


def assemble(formulas: Sequence[Expression], dim: int, parameters: int = 0) -> Program:
    """The program that evaluates the formulas on points with `dim` coordinates."""
    outputs = _fused(shared(formulas))
    nodes = in_order(outputs)
    steps = sorted((node for node in nodes if node.operands), key=lambda node: node.varies)
    constants = [node for node in nodes if node.op is Op.CONSTANT]
    uniform = constants + [s for s in steps if s.varies == Varies.NEVER or s.op is Op.PICK]
    register, working_set = _registers(steps, outputs, first=2 * dim)

    block = int(np.clip(_L1_CACHE_VALUES // working_set // WIDTH * WIDTH, 128, 512))
    pitch = block + WIDTH  # off a power of two, so that registers fall in different cache sets
    base = (parameters + len(uniform)) * WIDTH
    place = {node: ((parameters + k) * WIDTH, 0) for k, node in enumerate(uniform)}
    place |= {node: (base + k * pitch, WIDTH) for node, k in register.items()}
    for node in nodes:
        if node.op is Op.PARAMETER:
            place[node] = (int(node.value) * WIDTH, 0)
        elif node.op in (Op.X, Op.Y):
            place[node] = (base + (int(node.value) + dim * (node.op is Op.Y)) * pitch, WIDTH)

    words: list[int] = []
    for step in steps:
        words += step.op, place[step][0]
        for operand in step.operands:
            words += place[operand]
        words += [0] * (-len(words) % WORDS)
    return Program(
        code=np.array(words, np.int64).reshape(-1, WORDS),
        stages=np.searchsorted([step.varies for step in steps], range(5)),
        outputs=np.array([place[output][0] for output in outputs]),
        constants=np.array([node.value for node in constants], float),
        block=block,
        x_address=base,
        y_address=base + dim * pitch,
        size=base + pitch * max(2 * dim, max(register.values()) + 1),
    )
