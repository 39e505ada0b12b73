"""Section 4, from the features' side, against the same quantities from the kernel's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from theory.reference import BEST, POINTS, REGRESSION, UNIT

import noiseless as nl
from noiseless import kernels as k
from noiseless.theory import FeatureMap

STEPS = {m: FeatureMap.steps(m) for m in (100, 200, 400)}  # every point is on the edge of a cell
FEATURES = STEPS[100]
ALPHA = np.cos(5 * np.linspace(0, 1, 100))


def _extrapolated(value, s):
    """Richardson's extrapolation to cells of no width, and the accuracy to expect of it."""
    powers = (100 / np.array([*STEPS])[:, None]) ** ([0, 0.5, 1] if s < 1 else [0, 2, 3])
    limit = np.linalg.solve(powers, [value(features) for features in STEPS.values()])[0]
    return limit, 1e-2 if s < 1 else 1e-4


def test_steps_give_the_brownian_kernel_and_its_mirror_image():
    w = (np.arange(100) + 0.5) / 100
    assert_allclose(FEATURES.kernel(POINTS), k.Brownian()(POINTS))
    assert_allclose(FEATURES.conjugate_kernel(), 1 - np.maximum.outer(w, w))


@pytest.mark.parametrize("kernel", [k.Gaussian([0.3, 1]), k.Matern(1.5, 0.5)])
def test_fourier_features_average_to_their_kernel(kernel):
    square = nl.Box([(0, 1)] * 2)
    x = square.sample(6)
    assert_allclose(FeatureMap.fourier(kernel, square, 100_000).kernel(x), kernel(x), atol=0.015)


def test_synthesis_and_analysis_are_adjoint():
    x = (np.arange(20_000) + 0.5) / 20_000
    in_rho = np.mean(FEATURES.synthesis(ALPHA)(x) * np.exp(x))
    assert np.mean(ALPHA * FEATURES.analysis(np.exp)) == pytest.approx(in_rho, rel=1e-7)


def test_lemma_4_2_the_approximation_minimises_11():
    p, ridge = 0.5 + POINTS, 1e-2
    basis = (FEATURES(POINTS) / np.sqrt(8 * p)[:, None]).T
    stacked = np.vstack([basis / 10, np.sqrt(ridge) * np.eye(8)])
    minimiser = np.linalg.lstsq(stacked, np.r_[ALPHA / 10, np.zeros(8)])[0]
    approximation = FEATURES.approximate(ALPHA, POINTS, ridge, p)
    assert_allclose(approximation.coefficients, minimiser)
    assert_allclose(approximation.values, basis @ minimiser, atol=1e-14)


@pytest.mark.parametrize("ridge", [0, 1e-2])
def test_lemma_4_3_the_fit_is_the_synthesis_of_the_approximation(ridge):
    y, p, edges = FEATURES.synthesis(ALPHA)(POINTS), 0.5 + POINTS, np.linspace(0, 1, 101)
    fit = nl.fit(POINTS, y, kernel=k.Brownian(), ridge=ridge, density=p)
    dual = FEATURES.synthesis(FEATURES.approximate(ALPHA, POINTS, ridge, p).values)
    assert_allclose(dual(edges), fit(edges), atol=1e-13)


@pytest.mark.parametrize(("s", "ridge", "weighted", "truth"), REGRESSION)
def test_proposition_4_4(s, ridge, weighted, truth):
    density = 0.5 + POINTS if weighted else None
    value, tol = _extrapolated(lambda features: features.worst_case(POINTS, s, ridge, density), s)
    assert value == pytest.approx(truth, rel=tol)


@pytest.mark.parametrize(("s", "truth"), [row[:2] for row in BEST])
def test_proposition_4_7_as_corrected(s, truth):
    value, tol = _extrapolated(lambda features: features.best_estimator(POINTS, s), s)
    assert value == pytest.approx(truth, rel=tol)


def test_mercer_features_serve_any_kernel():
    spectrum = nl.spectrum(k.Gaussian(0.3), UNIT)
    dual = FeatureMap.mercer(spectrum, 20).worst_case(POINTS, ridge=1e-3)
    assert dual == pytest.approx(4.5382782943479e-4, rel=1e-8)


def test_bad_input_is_named():
    with pytest.raises(nl.InputError, match="alpha must"):
        FEATURES.synthesis([1, 2])
    with pytest.raises(nl.InputError, match="kernel must"):
        FeatureMap.fourier(k.Brownian(), UNIT, 10)
