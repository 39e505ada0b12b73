"""The translation of single operations and of arbitrary formulas, against mpmath and NumPy."""

import mpmath
import numpy as np
import onnxruntime
import pytest
from export_models import given as with_kernel
from export_models import points, with_part
from hypothesis import given, settings
from hypothesis import strategies as st

from noiseless.compute.doubledouble import Precision
from noiseless.expansions.kernel.sum import KernelSum
from noiseless.export.c_syntax import literal
from noiseless.export.onnx_graph import model_of
from noiseless.kernels import Custom, Matern


def summing(function, centres, weights, precision):
    """A surrogate that is the sum of weights_j function(x, centres_j), positive definite or not."""
    weights = Precision(precision).cast(np.array([weights], float))
    expansion = KernelSum(Custom(function), centres, weights, None, np.zeros(len(centres)))
    return with_part(with_kernel(Matern(0.5), 3), expansion=expansion)


SIGNED = np.concatenate([np.geomspace(1e-9, 600, 60), -np.geomspace(1e-9, 600, 60), [0]])
POSITIVE = np.concatenate([np.geomspace(1e-250, 1e250, 40), np.linspace(0.5, 2, 61)])


@pytest.mark.parametrize(
    ("name", "arguments", "floor"),
    [
        ("exp", SIGNED, 0),
        ("log", POSITIVE, 1),
        ("sqrt", np.append(POSITIVE, 0), 0),
        ("sin", np.append(SIGNED, np.pi * np.arange(-4, 5) / 2), 1),
        ("cos", np.append(SIGNED, np.pi * np.arange(-4, 5) / 2), 1),
    ],
)
def test_elementary_functions_in_c_have_31_digits(compiled, name, arguments, floor):
    """The second input takes off the high half, so that the low half is what comes back."""
    function = getattr(np, name)
    c = compiled(summing(lambda x, y: function(x[0]) - x[1], points(1, 2), [1], "double-double"))
    high = function(arguments)
    with mpmath.workdps(50):
        low = [float(getattr(mpmath, name)(t) - h) for t, h in zip(arguments, high, strict=True)]
    error = c(np.column_stack([arguments, high]))[:, 0] - low
    assert (np.abs(error) <= 1e-31 * np.maximum(np.abs(high), floor)).all()


def test_exp_in_c_underflows_to_zero(compiled):
    c = compiled(summing(lambda x, y: np.exp(x[0]), points(1, 2), [1], "double-double"))
    assert not c([[-800, 0], [-1e300, 0]]).any()


# Source text for bounded functions of two points, so that a failure shows a readable formula.
LEAVES = st.sampled_from(["x[0]", "x[1]", "y[0]", "y[1]", "(x[0] - y[0])", "0.3", "(-2.0)", "1.0"])
SHAPES = ["({} + {})", "({} - {})", "({} * {})", "({} / (2 + np.sin({})))", "abs({} - 0.37 * {})"]
SHAPES += ["np.exp(np.cos({}) - np.sin({}))", "np.log(1 + {}**2) * np.sqrt(2 + np.cos({}))"]
FORMULAS = st.recursive(
    LEAVES,
    lambda inner: st.builds(
        lambda shape, a, b: shape.format(a, b), st.sampled_from(SHAPES), inner, inner
    ),
    max_leaves=12,
)
CENTRES, WEIGHTS, X = points(3, 2), [0.7, -1.0, 2.5], points(8, 2, seed=1)


def traced_and_direct(text, precision):
    function = eval(f"lambda x, y: {text}")

    def direct(x):
        return np.array([np.dot(WEIGHTS, [function(p, y) for y in CENTRES]) for p in x])

    return summing(function, CENTRES, WEIGHTS, precision), direct


@settings(max_examples=15, derandomize=True, deadline=None)
@given(FORMULAS, st.sampled_from(["float64", "double-double"]))
def test_any_formula_means_the_same_in_c(compiled, text, precision):
    surrogate, direct = traced_and_direct(text, precision)
    c = compiled(surrogate)
    np.testing.assert_allclose(c(X)[:, 0], direct(X), rtol=1e-12, atol=1e-12)
    differences = [(direct(X + step) - direct(X - step)) / 2e-6 for step in 1e-6 * np.eye(2)]
    np.testing.assert_allclose(c.gradient(X)[:, 0].T, differences, rtol=1e-6, atol=1e-7)


def in_onnxruntime(surrogate, x):
    runtime = onnxruntime.InferenceSession(model_of(surrogate).SerializeToString())
    return runtime.run(None, {"x": x})[0][:, 0]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(FORMULAS)
def test_any_formula_means_the_same_in_onnx(text):
    surrogate, direct = traced_and_direct(text, "float64")
    np.testing.assert_allclose(in_onnxruntime(surrogate, X), direct(X), rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize(
    "text",
    [
        "np.sin(x[0] * y[0] * (1 + 1e-9))",
        "np.sin(x[0] * y[0] / (1 - 1e-9))",
        "np.sin((1 + 1e-9) / (1 + x[0] * y[0]) * np.cos(x[1] * y[1]))",
        "np.sin((x[0] * y[0] * 1e-60 + 1e-60) * 1e60)",
        "np.sin(x[0] * y[0]) * 0.1",
    ],
)
def test_onnxruntime_is_kept_from_rounding_constants_to_float32(text):
    surrogate, direct = traced_and_direct(text, "float64")
    np.testing.assert_allclose(in_onnxruntime(surrogate, X), direct(X), rtol=0, atol=1e-14)


@settings(max_examples=200, derandomize=True)
@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_literal_is_exact(value):
    text = literal(value)
    with mpmath.workdps(60):
        assert (float.fromhex(text) if "x" in text else mpmath.mpf(text)) == value
