"""The likeliest point that fails: the nearest to the middle in normal scores, as in FORM."""

import numpy as np
from scipy.optimize import minimize

from ...domains import Domain
from ..output import Quantity

_MOST_RANKED = 8192
_STEP = 1e-5
_INSIDE = 1e-9  # of the quantity's range, so that the point does fail


def likeliest(event: Quantity, threshold: float, domain: Domain, x: np.ndarray) -> np.ndarray:
    """From points x that fail, by a descent from the best of them. NaN if there are none."""
    if not len(x := x[:: 1 + len(x) // _MOST_RANKED]):
        return np.full(domain.dim, np.nan)
    if not domain.inputs:
        sample = domain.sobol(_MOST_RANKED)
        offsets = (x - sample.mean(axis=0)) @ np.linalg.pinv(np.atleast_2d(np.cov(sample.T)))
        return x[np.sum(offsets * (x - sample.mean(axis=0)), axis=1).argmin()]
    z = domain.to_scores(x)
    start = z[best := np.sum(z * z, axis=1).argmin()]
    free, unit = [each.is_continuous for each in domain.inputs], np.ptp(event.values_at_runs) or 1
    if not any(free):
        return x[best]

    def points(v: np.ndarray) -> np.ndarray:
        scores = np.tile(start, (len(v), 1))
        scores[:, free] = v
        return domain.from_scores(scores)

    def slacks(v: np.ndarray) -> np.ndarray:
        own = (threshold - event.conditions(at := points(np.atleast_2d(v)))) / unit
        return np.nan_to_num(np.hstack([own, domain.slacks(at)]).clip(-1e6, 1e6), nan=-1) - _INSIDE

    def slopes(v: np.ndarray) -> np.ndarray:
        around = slacks(v + _STEP * np.eye(len(v) + 1, len(v)))
        return (around[:-1] - around[-1]).T / _STEP

    found = minimize(
        lambda v: (v @ v / 2, v.copy()),
        start[free],
        jac=True,
        method="SLSQP",
        constraints={"type": "ineq", "fun": lambda v: slacks(v)[0], "jac": slopes},
        options={"ftol": _INSIDE / 10, "maxiter": 30},
    ).x
    # It may end a little short of the boundary, so it is drawn back towards its start as needed.
    tries = found + np.append(0, np.geomspace(1e-6, 0.3, 12))[:, None] * (start[free] - found)
    at = points(tries[np.sum(tries**2, axis=1) < start[free] @ start[free]])
    at = at[np.isfinite(at).all(axis=1)]
    at = at[domain.contains(at)]
    return np.vstack([at[event.values(at) <= threshold], x[best]])[0]
