"""Where to run, so as to settle which design is best over the noise, and its chances."""

from dataclasses import dataclass
from itertools import compress

import numpy as np
from propcache.api import cached_property
from scipy.special import log_ndtr

from ....compute.threads import serial_blas
from ....questions.robust.averaged import Averaged
from ....questions.robust.design import RobustDesign
from ....sampling.uncertainty import Uncertainty, greedy_batch
from ...history import History
from ..acquisition import log_improvement

# These constants are empirical; benchmarks/robust.py measures what they deliver.
_FAR, _NEAR = 128, 96  # designs that may rival the best
_RIVALS = 8
_POINTS = 64, 16  # of the noise at each design, for the mean and for each limit
_SHARED = 0.5  # of the error of a mean, were it all of one sign: what differs between two designs
_KNOWN = 0.1  # how far a chance may pass the risk, with the model's error at two deviations


@dataclass(frozen=True, eq=False)
class Contest:
    """The best design so far, and those that the model's error leaves a chance of beating it."""

    best: RobustDesign
    tolerance: float  # in the objective's units
    rng: np.random.Generator

    @cached_property
    def _others(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Designs, their statistics, and the logarithm of what each is expected to gain."""
        best, space, rng = self.best, self.best.space, self.rng
        steps = 10 ** rng.uniform(-2.3, -0.5, (_NEAR, 1)) * rng.normal(size=(_NEAR, len(best.u)))
        x = space.points(np.vstack([space.spread(_FAR, rng), np.clip(best.u + steps, 0, 1)]))
        x = np.vstack([best.point, np.unique(x[space.allows(x)], axis=0)])
        values, std = best.coarse.values(x), best.coarse.std(x)
        values += best.values - values[0]  # which takes out most of the coarse rules' error
        gains = log_ndtr(-values[:, 1:] / std[:, 1:]).sum(axis=1)
        if best.is_feasible:
            # The errors at two designs are alike as far as the designs are.
            apart = np.linalg.norm(space.unit(x) - best.u, axis=1)
            spread = _SHARED * std[:, 0] * np.minimum(10 * apart, 1) + 1e-3 * self.tolerance
            gains += np.log(spread) + log_improvement((values[0, 0] - values[:, 0]) / spread)
        return x[1:], values[1:], np.nan_to_num(gains[1:], nan=-np.inf)

    @property
    def gain(self) -> float:
        """The most that is expected of one or, if the best is not feasible, its chance of that."""
        return float(np.exp(self._others[2].max(initial=-np.inf)))

    @cached_property
    def _allowed(self) -> np.ndarray:
        """For each statistic, the deviation of the model's error that would not matter."""
        best, found = self.best, [self.tolerance]
        for statistic, scale in zip(best.fine.statistics[1:], best.fine.scale[1:], strict=True):
            room = 1e-3 * scale
            if statistic.risk:
                bolder = statistic._replace(risk=statistic.risk * (1 + _KNOWN))
                ends = Averaged(best.split, (statistic, bolder)).values(best.point[None])[0]
                room = max(ends[0] - ends[1], 0.1 * room)
            found.append(room)
        return np.array(found)

    @property
    def limits_are_known(self) -> bool:
        """Whether each is either known closely, or plainly of no account."""
        std, excess = self.best.fine.std(self.best.point[None])[0, 1:], self.best.values[1:]
        return bool(np.all(2 * std <= self._allowed[1:] + np.abs(excess)))

    def runs(self, history: History, count: int, pending: np.ndarray) -> np.ndarray:
        """One by one, those that most reduce the errors that matter, at the best and its rivals."""
        best, (designs, values, gains) = self.best, self._others
        rivals = np.argsort(-gains)[:_RIVALS]
        stakes = np.exp(gains[rivals] - np.log(self.tolerance if best.is_feasible else 0.1))
        entries = [(best.fine, best.point, best.values, 1.0)] + [
            (best.coarse, designs[k], values[k], stake / (1 + stakes.sum()))
            for k, stake in zip(rivals, stakes, strict=True)
        ]
        # The best design's mean need be known no more closely than a rival is expected to beat it.
        allowed = np.append(max(self.tolerance, self.gain * best.is_feasible), self._allowed[1:])
        noise = best.split.noise.sobol(_POINTS[0], self.rng)
        blocks, owners = [], []  # the points of each statistic at each entry
        for model, design, own, stake in entries:
            gaps = np.abs(own - best.values * (np.arange(len(own)) == 0))
            for k, statistic in enumerate(model.statistics):
                if k:
                    at = model.support(statistic, design[None])
                    x = at.x[self.rng.choice(len(at.x), _POINTS[1], p=at.shares / at.shares.sum())]
                blocks.append(x if k else best.split.joined(design[None], noise))
                owners.append((k, stake / (allowed[k] + gaps[k] / 2) ** 2))
        x, group = np.unique(np.vstack(blocks), axis=0, return_inverse=True)
        places = np.split(group.ravel(), np.cumsum([*map(len, blocks)])[:-1])
        usable = set(map(tuple, history.worth_running(x).tolist()))
        appeal = history.failures.discount(x) * [tuple(each) in usable for each in x.tolist()]

        def source(k: int) -> Uncertainty:
            """After the points come the statistics, and only the errors of those count."""
            output = best.fine.statistics[k].output
            own, mine = output.uncertainty(x, pending, self.rng), np.equal(owners, k)[:, 0]
            errors = own.features * output.spread(x)[:, None]
            means = np.array([errors[rows].mean(axis=0) for rows in compress(places, mine)])
            if not k:  # a rival's mean matters by how it differs from the best's
                means[1:] -= means[0]
            return Uncertainty(
                np.vstack([own.features, means]),
                np.append(own.noise, np.zeros(len(means))),
                np.append(np.zeros(len(x)), np.array(owners)[mine, 1]),
            )

        with serial_blas():
            return x[greedy_batch([*map(source, range(len(best.values)))], appeal, count)]
