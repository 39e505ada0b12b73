"""One contract for every kernel, and each formula against an independent one."""

import math
import pickle

import numpy as np
import pytest
from designs import fresh, table
from hypothesis import given
from hypothesis import strategies as st
from sklearn.gaussian_process import kernels as reference

import noiseless as nl
from noiseless.compute.doubledouble import Precision
from noiseless.kernels import (
    Brownian,
    Custom,
    Formula,
    Gaussian,
    InverseQuadratic,
    Matern,
    Projected,
    Tensor,
    Warp,
    Warped,
    Weighted,
)

RBF = reference.RBF


def radial_by_hand(x, y):
    return np.exp(-np.sum((x - y) ** 2) / 0.5)


def untraceable(x, y):
    return math.exp(-(math.dist(x, y) ** 2) / 0.5)


KERNELS = {
    "gaussian": (Gaussian([0.3, 2]), RBF([0.3, 2])),
    **{
        f"matern {nu}": (Matern(nu, 0.4), reference.Matern(0.4, nu=nu))
        for nu in (0.5, 1.5, 2.5, 3.5)
    },
    "inverse quadratic": (InverseQuadratic(0.5), reference.RationalQuadratic(0.5 / 2**0.5, 1)),
    "brownian": (Brownian(), lambda x, y: np.minimum(x[:, None], y).prod(axis=2)),
    "algebra": (2 * Gaussian(1) * Matern(1.5, 1) + 0.5, 2 * RBF(1) * reference.Matern(1) + 0.5),
    "tensor": (
        Tensor([Weighted(Gaussian(0.3), 0.25), Gaussian(1)]),
        lambda x, y: (0.75 + 0.25 * RBF(0.3)(x[:, :1], y[:, :1])) * RBF(1)(x[:, 1:], y[:, 1:]),
    ),
    "warped": (
        Warped(Gaussian(0.5), (Warp(0, 1, math.log(5)), Warp(0, 2))),
        lambda *sets: RBF(0.5)(
            *(np.c_[np.log1p(4 * p[:, 0]) / np.log(5), p[:, 1] / 2] for p in sets)
        ),
    ),
    "projected": (
        Projected(Gaussian(1), ((2.0, -1.0),)),
        lambda *sets: RBF(1)(*(np.c_[p, p @ [2, -1]] for p in sets)),
    ),
    "traced": (Custom(radial_by_hand), RBF(0.5)),
    "as data": (Formula.of(Custom(radial_by_hand), 2), RBF(0.5)),
    "untraceable": (Custom(untraceable) + Gaussian(1), RBF(0.5) + RBF(1)),
    "by matrix": (Custom(RBF(0.5), matrix=True), RBF(0.5)),
}


@pytest.mark.parametrize("name", KERNELS)
def test_contract(name):
    kernel, true = KERNELS[name]
    x, y = np.split(fresh(30), [9])
    evaluator, weights, h = kernel.on(2), np.linspace(-1, 2, len(y))[None], 1e-6
    assert np.allclose(kernel(x, y), true(x, y), 1e-12, 0)
    assert np.allclose(evaluator.matrix(x, y, Precision.DOUBLE_DOUBLE).hi, true(x, y), 1e-12, 0)
    assert np.allclose(evaluator.diagonal(x), true(x, x).diagonal(), 1e-12, 0)
    slopes = [
        (true(x + step, y) - true(x - step, y)) @ weights[0] / (2 * h) for step in h * np.eye(2)
    ]
    assert np.allclose(
        evaluator.combine_gradient(x, y, weights)[:, 0], np.transpose(slopes), 0, 1e-7
    )
    assert np.array_equal(pickle.loads(pickle.dumps(kernel))(x, y), kernel(x, y))


def test_only_a_traced_function_gets_double_double():
    assert Custom(radial_by_hand).on(2).best_precision is Precision.DOUBLE_DOUBLE
    white = Custom(lambda x, y: 1.0 if (x == y).all() else 0.0)
    assert white.on(2).best_precision is Precision.FLOAT64
    assert np.array_equal(white(fresh(3)), np.eye(3))


@pytest.mark.parametrize("nu", [1.5, 2.5, 3.5])
def test_matern_has_zero_slope_at_its_centre(nu):
    centre = np.array([[0.3, 0.4]])
    assert not Matern(nu, 1).on(2).combine_gradient(centre, centre, np.ones((1, 1))).any()


def test_a_warp_goes_on_rising_past_its_pole():
    x = np.linspace(-3, 4, 2001)[:, None]
    for bend in (-3, 3):
        assert (np.diff(nl.kernels.structure.warped(x, [Warp(0, 1, bend)])[:, 0]) > 0).all()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Gaussian(0), "lengthscale"),
        (lambda: Gaussian([1, np.nan]), "lengthscale"),
        (lambda: Gaussian("wide"), "lengthscale"),
        (lambda: Matern(2, 1), "nu"),
        (lambda: -1 * Gaussian(), "weight"),
        (lambda: Gaussian([1, 2, 3])(fresh(2)), "3 entries, for 2 inputs"),
        (lambda: Brownian()([0.5, -1]), "row 2"),
        (lambda: nl.fit(*table(9), kernel="rbf"), "kernel must be"),
        (lambda: nl.fit(*table(9), kernel=lambda x, y: x * y), "one number"),
        (
            lambda: nl.fit(*table(9), kernel=lambda x, y: np.sum((x - y) ** 2)),
            "not positive definite",
        ),
    ],
)
def test_bad_kernels_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


WRAPPERS = [
    lambda kernel: Weighted(kernel, 0.3),
    lambda kernel: Warped(kernel, (Warp(0, 1, 1.5), Warp(-1, 2))),
    lambda kernel: Projected(kernel, [(2.0, 0.5)]),
    lambda kernel: Warped(1 + Tensor([Weighted(kernel, 0.5)] * 2), (Warp(0, 1),) * 2),
]


@pytest.mark.parametrize("wrapped", WRAPPERS)
def test_a_kernel_without_a_formula_can_be_wrapped(wrapped):
    opaque = nl.kernels.Custom(lambda x, y: math.exp(-(math.dist(x, y) ** 2) / 2))
    x = np.random.default_rng(0).random((5, 2))
    np.testing.assert_allclose(wrapped(opaque)(x), wrapped(Gaussian(1))(x), rtol=1e-14)


@pytest.mark.parametrize("wrapped", WRAPPERS)
def test_a_wrapped_kernel_refuses_points_where_it_is_not_defined(wrapped):
    assert wrapped(nl.kernels.Brownian())([[0.5, 0.5]]) > 0
    with pytest.raises(nl.InputError, match="at least 0; row 2, column 1"):
        wrapped(nl.kernels.Brownian())([[0.5, 0.5], [-0.1, 0.5]])


@given(st.floats(-5, 5), st.floats(0.01, 100), st.floats(0.1, 4))
def test_a_warp_takes_the_ends_of_its_interval_into_a_kernel_on_the_unit_one(low, width, bend):
    kernel = Warped(nl.kernels.BrownianBridge(), (Warp(low, low + width, bend),))
    np.testing.assert_allclose(kernel([low, low + width]), 0, atol=1e-13)


@pytest.mark.parametrize("weight", [5, 1.001, -0.1, float("nan")])
def test_a_weight_that_would_make_the_kernel_indefinite_is_refused(weight):
    with pytest.raises(nl.InputError, match="weight must"):
        Weighted(Gaussian(), weight)
