"""Twin runs tell a simulator's scatter from a model's own error."""

import numpy as np
import pytest
from designs import halton

import noiseless as nl
from noiseless.campaign.approximate.validation import Validation
from noiseless.kernels import Matern
from noiseless.sampling.pool import Pool


@pytest.mark.parametrize("scatter", [0, 0.03])
def test_twins_find_scatter_and_not_the_cusps_of_a_rough_model(scatter):
    rng, square, x = np.random.default_rng(0), nl.Box([(0, 1)] * 2), halton(40)

    def simulate(x):
        return np.sin(2 * x[:, 0] + x[:, 1]) + scatter * rng.normal(size=len(x))

    rough = nl.fit(x, y := simulate(x), kernel=Matern(0.5, 0.1))
    validation = Validation(rough, square, Pool.of(square, 1024, 0))
    twins = validation.twins(8, x, rng)
    successor = nl.fit(np.vstack([x, twins]), np.append(y, again := simulate(twins)))
    found = validation.scatter(twins, again, successor) * validation.scale
    assert found == pytest.approx(scatter, rel=0.6, abs=1e-6)


def test_twins_keep_clear_of_a_jump_so_that_it_cannot_pass_for_scatter():
    box, rng = nl.Box([(0, 1), (0, 1)]), np.random.default_rng(0)
    beside = np.column_stack([rng.random(24), 0.5 + 0.004 * rng.normal(size=24)])
    x = np.vstack([box.sobol(32), beside])
    s = nl.fit(x, np.sin(x[:, 0] + x[:, 1]) + 2 * (x[:, 1] > 0.5), domain=box)
    twins = Validation(s, box, Pool.even(box.sobol(64))).twins(len(x), x, rng)
    assert len(twins) > 16
    assert s.std(twins).max() < 0.05
