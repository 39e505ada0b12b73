"""Both precisions of the vector machine, against mpmath."""

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from noiseless.compute import pairwise
from noiseless.compute.derivative import gradient
from noiseless.compute.doubledouble import DoubleDouble, Precision, elementwise, widened
from noiseless.compute.expression import Op, minimum, symbols
from noiseless.compute.pairwise import Pairwise


@pytest.fixture(autouse=True, scope="module")
def sixty_digits():
    with mpmath.workdps(60):
        yield


def exact(array):
    wide = widened(array)
    return np.array(
        [mpmath.mpf(hi) + lo for hi, lo in zip(wide.hi.flat, wide.lo.flat, strict=True)]
    )


FUNCTIONS = {
    "exp": (-600, 600),
    "log": (1e-9, 1e3),
    "sin": (-50, 50),
    "cos": (-50, 50),
    "sqrt": (0, 9),
}


@pytest.mark.parametrize("precision", Precision)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_elementary_functions_are_right_to_a_few_units_in_the_last_place(name, precision):
    points = np.random.default_rng(0).uniform(*FUNCTIONS[name], (203, 1))
    ours = exact(Pairwise([getattr(symbols(Op.Y, 1)[0], name)()], 1).at(points, precision))
    true = np.array([getattr(mpmath, name)(t) for t in points[:, 0]])
    assert max(abs(ours / true - 1)) < 4 * precision.eps


def test_the_ends_of_the_range():
    assert elementwise(Op.EXP, np.array([-1e300, -800, 0, 800])).hi.tolist() == [0, 0, 1, np.inf]
    assert np.array_equal(elementwise(Op.LOG, np.array([0, -1, 1])).hi, [-np.inf, np.nan, 0], True)
    assert elementwise(Op.SQRT, np.zeros(1)).hi[0] == 0


sizes = st.floats(1e-30, 1e30)


@given(sizes, sizes)
def test_field_operations(p, q):
    a, b = DoubleDouble(p) / 3, DoubleDouble(q) / 7
    (x,), (y,) = exact(a), exact(b)
    for ours, true, size in [
        (a + b, x + y, x + y),
        (a - b, x - y, x + y),
        (a * b, x * y, x * y),
        (a / b, x / y, x / y),
    ]:
        assert abs(exact(ours)[0] - true) < 4 * Precision.DOUBLE_DOUBLE.eps * size


def tangled(x, y, p, lib):
    """Work at every stage of a program, with shared parts."""
    u, v = lib.exp(p[0] * x[0]) + x[1], lib.exp(p[0] * y[0]) + y[1]
    return lib.cos(u - v) * lib.log(2 + u * v) / lib.sqrt(p[1] + (x[1] - y[1]) ** 2) + lib.sin(p[1])


@pytest.mark.parametrize("leaf", [Op.X, Op.PARAMETER])
def test_derivatives_of_a_formula(leaf):
    x, y, p = np.random.default_rng(1).random((3, 2))
    formula = tangled(symbols(Op.X, 2), symbols(Op.Y, 2), symbols(Op.PARAMETER, 2), np)
    slopes = Pairwise(gradient(formula, leaf, 2), 2, 2)
    ours = exact(slopes.tabulate(x[None], y[None], Precision.DOUBLE_DOUBLE, p))
    x, y, p = exact(x), exact(y), exact(p)

    def function(*moved):
        return tangled(moved, y, p, mpmath) if leaf is Op.X else tangled(x, y, moved, mpmath)

    true = [
        mpmath.diff(function, tuple(x if leaf is Op.X else p), order) for order in [(1, 0), (0, 1)]
    ]
    assert max(abs(ours - true)) < 1e-29


@pytest.mark.parametrize("precision", Precision)
@given(rows=st.integers(1, 700), columns=st.integers(1, 1100))
def test_fused_loops_agree_with_numpy_at_any_size(precision, rows, columns):
    rng = np.random.default_rng(rows)
    x, y, weights = rng.random((rows, 2)), rng.random((columns, 2)), rng.normal(size=(2, columns))
    a, b = symbols(Op.X, 2), symbols(Op.Y, 2)
    loops = Pairwise([tangled(a, b, [0.5, 2.0], np), minimum(a[0], b[1]), a[1] + 1], 2)
    p, q = x.T[:, :, None], y.T[:, None, :]
    true = np.array(
        np.broadcast_arrays(tangled(p, q, [0.5, 2], np), np.minimum(p[0], q[1]), p[1] + 1)
    )
    assert np.allclose(widened(loops.tabulate(x, y, precision)).hi, true, 1e-13, 1e-14)
    sums = widened(loops.contract(x, y, precision.cast(weights))).hi
    assert np.allclose(sums, np.einsum("qij,mj->imq", true, weights), 0, 1e-11)


@pytest.mark.parametrize("count", [1, 9, 70, 555])
def test_a_loop_that_is_compiled_for_its_formulas_agrees_to_the_bit(count, monkeypatch):
    rng = np.random.default_rng(count)
    x, y, weights = rng.random((count, 2)), rng.random((count + 4, 2)), rng.random((2, count + 4))
    a, b = symbols(Op.X, 2), symbols(Op.Y, 2)
    loops = Pairwise([tangled(a, b, [0.5, 2.0], np), minimum(a[0], b[1]), a[1] + 1, b[0]], 2)

    def results():
        probed = loops.probe(x, np.empty(0), x @ x.T, x[:, :1].T)
        return loops.tabulate(x, y), loops.tabulate(x), loops.contract(x, y, weights), *probed

    interpreted = results()
    assert loops not in pairwise._natives
    monkeypatch.setattr(pairwise, "_WORTH_COMPILING", 0)
    for before, after in zip(interpreted, results(), strict=True):
        np.testing.assert_array_equal(before, after)
    assert loops in pairwise._natives
