"""The sampler alone, on events whose probabilities are known."""

import numpy as np
import pytest
from scipy import stats

from noiseless.questions.risk.importance import proposal

N = stats.norm()
EVENTS = {
    "half-space": (12, lambda u: 5.6 - u.sum(axis=1) / 12**0.5, N.sf(5.6)),
    "four sides": (5, lambda u: 5.5 - np.abs(u[:, :2]).max(axis=1), 4 * N.sf(5.5)),
    "outside a ball": (4, lambda u: 40 - np.sum(u**2, axis=1), stats.chi2(4).sf(40)),
    "small ball": (3, lambda u: np.sum((u - 1) ** 2, axis=1) - 1e-4, stats.ncx2(3, 3).cdf(1e-4)),
    "thin slab": (4, lambda u: np.abs(u.sum(axis=1) / 2 - 1) - 1e-4, 2e-4 * N.pdf(1)),
    # Subset simulation follows the gentle slope, and finds only a hundredth of this.
    "steep side": (3, lambda u: np.minimum(1 - u[:, 0] / 5.8, 1e3 * (5 + u[:, 1])), N.sf([5, 5.8])),
    "no slope": (6, lambda u: np.where(u[:, 0] > 5, -1.0, 1.0), N.sf(5)),
}


@pytest.mark.parametrize(("dim", "margin", "truth"), EVENTS.values(), ids=EVENTS)
def test_weighted_draws_give_the_probability(dim, margin, truth):
    rng = np.random.default_rng(0)
    law = proposal(margin, np.empty((0, dim)), 2048, rng)
    u = law.draw(2**16, rng)
    weights = law.weights(u)
    assert np.mean(weights * (margin(u) <= 0)) == pytest.approx(np.sum(truth), rel=0.08)
    assert weights.mean() == pytest.approx(1, rel=0.03)


def test_a_known_point_reveals_a_region_that_no_search_would_find():
    def margin(u):
        return np.where(np.sum((u - 1) ** 2, axis=1) < 1e-3, -1.0, 1.0)

    rng = np.random.default_rng(0)
    law = proposal(margin, np.ones((1, 3)), 2048, rng)
    u = law.draw(2**15, rng)
    found = np.mean(law.weights(u) * (margin(u) <= 0))
    assert found == pytest.approx(stats.ncx2(3, 3).cdf(1e-3), rel=0.08)
