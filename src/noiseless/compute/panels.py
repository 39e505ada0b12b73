"""Double-double products and triangular solves, eight right-hand sides at a time.

The eight are transposed into a panel, one to a lane. Four rows of the other matrix then pass
over the panel together, which gives the processor four independent sums to overlap.
"""

from .arithmetic import (
    Limbs,
    divide,
    like,
    load,
    load_one,
    load_some,
    multiply,
    multiply_add,
    normalised,
    raw_multiply_add,
    rescale,
    scratch,
    sqrt,
    store,
    store_one,
    store_some,
    subtract,
    total,
)
from .jit import compiled, inlined
from .lanes import WIDTH

_ROWS = 4
_RENORMALISE_EVERY = 16


@inlined
def _pack(rows: Limbs, first: int, panel: Limbs) -> None:
    count, length = rows[0].shape
    for lane in range(WIDTH):
        start = min(first + lane, count - 1) * length
        for k in range(length):
            store_one(panel, k * WIDTH + lane, load_one(rows, start + k))


@compiled
def _add_four_rows(a: Limbs, row: int, first: int, stop: int, panel: Limbs, sums: Limbs) -> None:
    """sums[r] += the sum over first <= k < stop of a[row + r, k] panel[k], for r = 0 to 3."""
    count, pitch = a[0].shape
    r0, r1 = row * pitch, min(row + 1, count - 1) * pitch
    r2, r3 = min(row + 2, count - 1) * pitch, min(row + 3, count - 1) * pitch
    s0, s1 = load(sums, 0), load(sums, WIDTH)
    s2, s3 = load(sums, 2 * WIDTH), load(sums, 3 * WIDTH)
    for k0 in range(first, stop, _RENORMALISE_EVERY):
        for k in range(k0, min(k0 + _RENORMALISE_EVERY, stop)):
            b = load(panel, k * WIDTH)
            s0 = raw_multiply_add(load_one(a, r0 + k), b, s0)
            s1 = raw_multiply_add(load_one(a, r1 + k), b, s1)
            s2 = raw_multiply_add(load_one(a, r2 + k), b, s2)
            s3 = raw_multiply_add(load_one(a, r3 + k), b, s3)
        s0, s1 = normalised(s0), normalised(s1)
        s2, s3 = normalised(s2), normalised(s3)
    for r, value in enumerate((s0, s1, s2, s3)):
        store(sums, r * WIDTH, value)


@compiled
def add_product(a: Limbs, b: Limbs, first: int, stop: int, triangular: bool, out: Limbs) -> None:
    """out += a b', in columns first to stop.

    If `triangular`, a is upper triangular and only the lower triangle of out is wanted.
    """
    (rows, length), columns = a[0].shape, len(b[0])
    panel, sums = scratch(out, length * WIDTH), scratch(out, _ROWS * WIDTH)
    for j in range(first, stop, WIDTH):
        _pack(b, j, panel)
        for i in range(j if triangular else 0, rows, _ROWS):
            for r in range(_ROWS):
                width = columns - j if i + r < rows else 0
                store(sums, r * WIDTH, load_some(out, (i + r) * columns + j, width))
            _add_four_rows(a, i, i if triangular else 0, length, panel, sums)
            for r in range(min(_ROWS, rows - i)):
                store_some(out, (i + r) * columns + j, load(sums, r * WIDTH), columns - j)


@compiled
def substitute(lower: Limbs, sides: Limbs, first: int, stop: int, triangular: bool) -> None:
    """Overwrites rows first to stop of `sides` with L^-1 times each.

    L is the leading part of `lower` that fits them. If `triangular`, row j starts with j zeros.
    """
    (count, n), pitch = sides[0].shape, lower[0].shape[1]
    panel, sums = scratch(sides, (n + _ROWS) * WIDTH), scratch(sides, _ROWS * WIDTH)
    for j in range(first, stop, WIDTH):
        _pack(sides, j, panel)
        start = j if triangular else 0
        for i in range(start, n, _ROWS):
            for r in range(_ROWS):
                store(sums, r * WIDTH, rescale(load(panel, min(i + r, n - 1) * WIDTH), -1.0))
            _add_four_rows(lower, i, start, i, panel, sums)
            for row in range(i, min(i + _ROWS, n)):
                excess = load(sums, (row - i) * WIDTH)
                for k in range(i, row):
                    entry = load_one(lower, row * pitch + k)
                    excess = multiply_add(entry, load(panel, k * WIDTH), excess)
                pivot = load_one(lower, row * pitch + row)
                store(panel, row * WIDTH, divide(rescale(excess, -1.0), pivot))
        for lane in range(min(WIDTH, count - j)):
            for k in range(start, n):
                store_one(sides, (j + lane) * n + k, load_one(panel, k * WIDTH + lane))


@compiled
def row_dots(a: Limbs, b: Limbs, out: Limbs) -> None:
    """out[i] = a[i] . b[i]."""
    count, length = a[0].shape
    for i in range(count):
        store_one(out, i, _dot(a, i * length, b, i * length, length))


@inlined
def _dot(a: Limbs, i: int, b: Limbs, j: int, length: int) -> Limbs:
    running = like(a, 0.0)
    for k in range(0, length, WIDTH):
        x, y = load_some(a, i + k, length - k), load_some(b, j + k, length - k)
        running = multiply_add(x, y, running)
    return total(running)


@compiled
def factor_block(a: Limbs) -> bool:
    """Overwrites a small matrix with its Cholesky factor; false if it is not positive definite."""
    n = len(a[0])
    for j in range(n):
        square = subtract(load_one(a, j * n + j), _dot(a, j * n, a, j * n, j))
        store_one(a, j * n + j, sqrt(square))
        if not a[0][j, j] > 0:
            return False
        reciprocal = divide(like(a, 1.0), load_one(a, j * n + j))
        for i in range(j + 1, n):
            entry = subtract(load_one(a, i * n + j), _dot(a, i * n, a, j * n, j))
            store_one(a, i * n + j, multiply(entry, reciprocal))
            store_one(a, j * n + i, like(a, 0.0))
    return True
