"""The C file flags the points that Python flags, whatever the shape of the runs."""

import numpy as np
import pytest
from export_models import points

import noiseless as nl
from noiseless.kernels import Matern

U = points(400, 3)
RING = U[np.hypot(U[:, 0] - 0.5, U[:, 1] - 0.5) > 0.3]
SWEEPS = 0.5 + np.kron(np.eye(3), np.linspace(-0.5, 0.5, 8)[:, None])

# The runs, and an exclusion that flags some point which the box does not.
DESIGNS = {
    "a corner": (U[U[:, 0] + U[:, 1] < 1.1], "corners"),
    "a hole in logarithms": (np.exp(5 * RING), "holes"),
    "sweeps": (SWEEPS, "sweeps"),
    "a mixture": (U[:60] / U[:60].sum(axis=1, keepdims=True), "surface0"),
    "a circle": (np.c_[np.cos(7 * U[:60, 0]), np.sin(7 * U[:60, 0]), U[:60, 1]], "surface0"),
}


@pytest.mark.parametrize("design", DESIGNS)
def test_the_flag_is_python_s(compiled, design):
    x, exclusion = DESIGNS[design]
    surrogate = nl.fit(x, x.sum(axis=1), Matern(1.5, np.ptp(x) / 3))
    assert exclusion in [each.name for each in surrogate.fitted.region().lowered().exclusions]
    rng = np.random.default_rng(0)
    shuffled = rng.permuted(np.tile(x, (10, 1)), axis=0)
    nudged = x * (1 + 10.0 ** rng.uniform(-14, 0, (10, *x.shape)) * rng.normal(size=x.shape))
    trial = np.vstack([x, shuffled, *nudged, -x])
    flags = compiled(surrogate).outside(trial)
    np.testing.assert_array_equal(flags, surrogate.outside(trial))
    assert not flags[: len(x)].any() and flags[len(x) :][: len(shuffled)].any()


def test_a_moved_constant_or_a_missing_number_is_outside(compiled, fitted):
    flags = compiled(fitted("learned")).outside(
        [[0.5, 0.5, 0.5], [0.5, 0.6, 0.5], [np.nan, 0.5, 0.5], [0.5, 0.5, np.inf]]
    )
    assert flags.tolist() == [0, 1, 1, 1]
