"""Turns formulas into instructions for the vector machine.

Work is hoisted as far as it can go. A program has four stages: what is the same for all points,
what depends on the row point x alone, on the column point y alone, and on the pair.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from .expression import Expression, Op, Varies, in_order
from .instructions import WORDS
from .lanes import WIDTH

_L1_CACHE_VALUES = 4096
_ROW, _PAIR = Varies.WITH_X.value, Varies.WITH_BOTH.value  # arithmetic on flags is slow
# An operation, with one that it can take in, and what they make together.
_MERGES = {Op.ADD: (Op.MULTIPLY, Op.MULTIPLY_ADD), Op.MULTIPLY: (Op.SUBTRACT, Op.SCALED_GAP)}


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


class _Graph:
    """Formulas with a number for each distinct node. Their `steps` come each after its operands.

    A search assembles hundreds of programs, and lists of numbers cost far less than objects.
    """

    def __init__(self, formulas: Sequence[Expression]) -> None:
        number: dict[Expression, int] = {}
        distinct: dict[tuple, int] = {}
        for node in in_order(formulas):
            content = node.op, node.varies, node.value, tuple([number[a] for a in node.operands])
            number[node] = distinct.setdefault(content, len(distinct))
        self.ops, self.varies, self.values, self.operands = map(list, zip(*distinct, strict=True))
        self.outputs = [number[each] for each in formulas]
        self.steps = [k for k, operands in enumerate(self.operands) if operands]

    def fuse(self) -> None:
        """Merges a product or difference that is used once into the operation that uses it."""
        ops, varies, operands = self.ops, self.varies, self.operands
        uses, merged = Counter(chain(self.outputs, *operands)), set()
        for step in self.steps:
            if ops[step] in _MERGES:
                (inner, both), (a, b) = _MERGES[ops[step]], operands[step]
                for part, other in (a, b), (b, a):
                    if ops[part] is inner and uses[part] == 1 and varies[part] == varies[step]:
                        ops[step], operands[step] = both, (*operands[part], other)
                        merged.add(part)
                        break
        self.steps = [step for step in self.steps if step not in merged]

    def separate_outputs(self) -> None:
        """Each gets a full register of its own, which the caller may overwrite."""
        own: dict[int, None] = {}
        for output in self.outputs:
            is_shared = self.varies[output] != _PAIR or output in own
            own[self._appended(Op.COPY, output) if is_shared else output] = None
        self.outputs = list(own)

    def pick_rows(self) -> None:
        """The pair stage has one row against a block of columns, so it picks that row's values."""
        steps, self.steps, picked = self.steps, [], dict[int, int]()
        for step in steps:
            if self.varies[step] == _PAIR:
                for operand in (operands := self.operands[step]):
                    if self.varies[operand] == _ROW and operand not in picked:
                        picked[operand] = self._appended(Op.PICK, operand)
                self.operands[step] = tuple(map(picked.get, operands, operands))
            self.steps.append(step)

    def _appended(self, op: Op, operand: int) -> int:
        self.steps.append(len(self.ops))
        self.ops.append(op)
        self.varies.append(_PAIR)
        self.operands.append((operand,))
        return self.steps[-1]


def _registers(graph: _Graph, steps: list[int], first: int) -> tuple[dict[int, int], int]:
    """A register number for each step, and how many the pair stage needs.

    A register is reused once its value is dead, so that the working set stays in cache.
    """
    varies, operands = graph.varies, graph.operands
    kept = {*graph.outputs, *(a for s in steps for a in operands[s] if varies[a] != varies[s])}
    last_use = {operand: step for step in steps for operand in operands[step]}
    register: dict[int, int] = {}
    free: list[int] = []
    for step in steps:
        if graph.ops[step] is Op.PICK or not varies[step]:
            continue
        for operand in operands[step]:
            if last_use[operand] == step and operand in register and operand not in kept:
                free.append(register[operand])
                last_use[operand] = -1  # it may be this step's other operand too
        # A register that an earlier stage used as scratch is overwritten when that stage reruns.
        reuse = free and (step not in kept or varies[step] == _PAIR)
        register[step], first = (free.pop(), first) if reuse else (first, first + 1)
    return register, len({k for step, k in register.items() if varies[step] == _PAIR})


def assemble(formulas: Sequence[Expression], dim: int, parameters: int = 0) -> Program:
    """The program that evaluates the formulas on points with `dim` coordinates."""
    graph = _Graph(formulas)
    graph.fuse()
    graph.separate_outputs()
    graph.pick_rows()
    ops, varies, values = graph.ops, graph.varies, graph.values
    steps = sorted(graph.steps, key=varies.__getitem__)
    leaves = [k for k, operands in enumerate(graph.operands) if not operands]
    constants = [k for k in leaves if ops[k] is Op.CONSTANT]
    register, working_set = _registers(graph, steps, first=2 * dim)
    uniform = constants + [step for step in steps if step not in register]

    block = min(max(_L1_CACHE_VALUES // working_set // WIDTH * WIDTH, 128), 512)
    pitch = block + WIDTH  # off a power of two, so that registers fall in different cache sets
    base = (parameters + len(uniform)) * WIDTH
    place = {node: ((parameters + k) * WIDTH, 0) for k, node in enumerate(uniform)}
    place |= {node: (base + k * pitch, WIDTH) for node, k in register.items()}
    for k in leaves:
        if ops[k] is Op.PARAMETER:
            place[k] = (int(values[k]) * WIDTH, 0)
        elif ops[k] is not Op.CONSTANT:
            place[k] = (base + (int(values[k]) + dim * (ops[k] is Op.Y)) * pitch, WIDTH)

    words: list[int] = []
    for step in steps:
        words += ops[step], place[step][0]
        for operand in graph.operands[step]:
            words += place[operand]
        words += [0] * (-len(words) % WORDS)
    return Program(
        code=np.array(words, np.int64).reshape(-1, WORDS),
        stages=np.searchsorted([varies[step] for step in steps], range(5)),
        outputs=np.array([place[output][0] for output in graph.outputs]),
        constants=np.array([values[k] for k in constants], float),
        block=block,
        x_address=base,
        y_address=base + dim * pitch,
        size=base + pitch * max(2 * dim, max(register.values()) + 1),
    )
