"""The vector machine, and the loops that run it over all pairs of two point sets.

Each instruction acts on a block of points that stays in cache, so its dispatch costs next to
nothing and no kernel matrix is stored unless it is asked for. The machine is compiled once for
each precision; a new kernel is only new data.
"""

import numpy as np

from .arithmetic import (
    Limbs,
    add,
    like,
    load,
    load_one,
    load_some,
    multiply_add,
    rescale,
    scratch,
    section,
    store,
    store_one,
    store_some,
    total,
)
from .instructions import interpret
from .jit import compiled, inlined
from .lanes import WIDTH
from .program import Program

_ONCE, _ROWS, _COLUMNS, _PAIRS = range(4)


@compiled
def run(interpreter: int, code: np.ndarray, memory: Limbs, count: int) -> None:
    """Executes the code on the first `count` points of each register."""
    interpret(memory, interpreter, code, 0, len(code), count, 0)


@inlined
def _run_stage(program: Program, stage: int, memory: Limbs, count: int, row: int) -> None:
    first, stop = program.stages[stage], program.stages[stage + 1]
    interpret(memory, program.interpreter, program.code, first, stop, count, row)


@inlined
def _start(program: Program, parameters: np.ndarray, model: Limbs) -> Limbs:
    memory = scratch(model, program.size)
    for k, value in enumerate(parameters):
        store(memory, k * WIDTH, like(model, value))
    for k, value in enumerate(program.constants):
        store(memory, (len(parameters) + k) * WIDTH, like(model, value))
    _run_stage(program, np.int64(_ONCE), memory, np.int64(1), np.int64(0))
    return memory


@inlined
def _take(
    program: Program, stage: int, memory: Limbs, points: np.ndarray, first: int, stop: int
) -> int:
    """Transposes a block of points into registers, runs their stage, and returns how many."""
    count = min(program.block, stop - first)
    address = program.x_address if stage == _ROWS else program.y_address
    for k in range(points.shape[1]):
        register = address + k * (program.block + WIDTH)
        # The last point fills the spare lanes: they must hold something finite to weigh by zero.
        store(memory, register + count, like(memory, points[first + count - 1, k]))
        for i in range(count):
            store_one(memory, register + i, like(memory, points[first + i, k]))
    _run_stage(program, stage, memory, count, np.int64(0))
    return count


@inlined
def _dot(memory: Limbs, register: int, weights: Limbs, start: int, count: int) -> Limbs:
    even = odd = like(memory, 0.0)  # two chains hide the latency of the addition
    for j in range(0, count, WIDTH):
        weight = load_some(weights, start + j, count - j)
        even, odd = odd, multiply_add(load(memory, register + j), weight, even)
    return total(add(even, odd))


@inlined
def _increase(array: Limbs, index: int, amount: Limbs) -> None:
    store_one(array, index, add(load_one(array, index), amount))


@compiled
def tabulate(
    program: Program,
    parameters: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    first: int,
    stop: int,
    lower: bool,
    out: Limbs,
) -> None:
    """out[q, i, j] = output q at (x_i, y_j), for rows first <= i < stop and, if lower, j <= i."""
    memory = _start(program, parameters, out)
    for i0 in range(first, stop, program.block):
        rows = _take(program, np.int64(_ROWS), memory, x, i0, stop)
        for j0 in range(0, i0 + rows if lower else len(y), program.block):
            columns = _take(program, np.int64(_COLUMNS), memory, y, j0, len(y))
            for i in range(max(i0, j0) if lower else i0, i0 + rows):
                count = min(columns, i - j0 + 1) if lower else columns
                _run_stage(program, np.int64(_PAIRS), memory, count, i - i0)
                for q, register in enumerate(program.outputs):
                    start = (q * len(x) + i) * len(y) + j0
                    for j in range(0, count, WIDTH):
                        store_some(out, start + j, load(memory, register + j), count - j)


@compiled
def contract(program: Program, x: np.ndarray, y: np.ndarray, weights: Limbs, out: Limbs) -> None:
    """out[i, m, q] += sum over j of weights[m, j] times output q at (x_i, y_j)."""
    memory = _start(program, np.empty(0), out)
    sums, outputs = len(weights[0]), len(program.outputs)
    for i0 in range(0, len(x), program.block):
        rows = _take(program, np.int64(_ROWS), memory, x, i0, len(x))
        for j0 in range(0, len(y), program.block):
            count = _take(program, np.int64(_COLUMNS), memory, y, j0, len(y))
            for i in range(i0, i0 + rows):
                _run_stage(program, np.int64(_PAIRS), memory, count, i - i0)
                for m in range(sums):
                    for q in range(outputs):
                        term = _dot(memory, program.outputs[q], weights, m * len(y) + j0, count)
                        _increase(out, (i * sums + m) * outputs + q, term)


@compiled
def contract_groups(
    program: Program,
    x: np.ndarray,
    groups: np.ndarray,
    y: np.ndarray,
    members: np.ndarray,
    weights: Limbs,
    out: Limbs,
) -> None:
    """`contract` for each run of points in one group g, against y[members[g]] and weights[g]."""
    centres, first = np.empty((members.shape[1], y.shape[1])), 0
    for stop in range(1, len(x) + 1):
        group = groups[first]
        if stop == len(x) or groups[stop] != group:
            for j, member in enumerate(members[group]):
                for k in range(y.shape[1]):
                    centres[j, k] = y[member, k]
            factors = section(weights, group, group + 1)
            contract(program, x[first:stop], centres, factors, section(out, first, stop))
            first = stop


@compiled
def probe(
    program: Program,
    parameters: np.ndarray,
    x: np.ndarray,
    first: int,
    stop: int,
    matrix: Limbs,
    vector: Limbs,
    out: Limbs,
) -> None:
    """With D_q the symmetric matrix of output q on x, adds to out[q] a share of D_q vector and,
    after it, of tr(D_q matrix) / 2. The share is that of rows first to stop of the lower triangle.
    """
    memory = _start(program, parameters, out)
    n = len(x)
    for i0 in range(first, stop, program.block):
        rows = _take(program, np.int64(_ROWS), memory, x, i0, stop)
        for j0 in range(0, i0 + rows, program.block):
            columns = _take(program, np.int64(_COLUMNS), memory, x, j0, n)
            for i in range(max(i0, j0), i0 + rows):
                count = min(columns, i - j0 + 1)
                _run_stage(program, np.int64(_PAIRS), memory, count, i - i0)
                own = load_one(vector, i)
                for q in range(len(program.outputs)):
                    register, start = program.outputs[q], q * (n + 1)
                    if i - j0 < columns:  # the two triangles share the diagonal
                        diagonal = register + i - j0
                        store_one(memory, diagonal, rescale(load_one(memory, diagonal), 0.5))
                    trace = along = like(out, 0.0)
                    for j in range(j0, j0 + count, WIDTH):
                        entry, left = load(memory, register + j - j0), j0 + count - j
                        trace = multiply_add(entry, load_some(matrix, i * n + j, left), trace)
                        along = multiply_add(entry, load_some(vector, j, left), along)
                        mirrored = multiply_add(entry, own, load_some(out, start + j, left))
                        store_some(out, start + j, mirrored, left)
                    _increase(out, start + i, total(along))
                    _increase(out, start + n, total(trace))
