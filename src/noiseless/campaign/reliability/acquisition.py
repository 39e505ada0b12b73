"""Where to run, so as to learn the boundary between the inputs that fail and those that do not."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ...compute.threads import serial_blas
from ...domains import Domain, Normal
from ...questions.risk.tail import Tail, evened
from ...questions.risk.unreached import Unreached
from ...sampling.pool import Pool
from ...sampling.uncertainty import greedy_batch
from ..history import History
from .stopping import NEGLIGIBLE

_FIRST_DEPTH = 3.5  # in standard deviations, of a region that the first runs should reach
_POOL = 2048


@dataclass(eq=False)
class Batch:
    """Each method adds up to `count` new points, where runs are likely to succeed."""

    history: History
    points: np.ndarray

    def spread(self, count: int) -> None:
        """One Sobol sequence, unless a search is long enough to use up the pool."""
        pool = self._wide_pool(_FIRST_DEPTH, len(self.history.runs) // (_POOL // 4))
        self._add(self.history.untried(pool)[:count])

    def in_doubt(
        self, tail: Tail, count: int, pending: np.ndarray, rng: np.random.Generator
    ) -> None:
        """One by one, the runs that tell most about the mass that may have the wrong sign."""
        doubt, failures = tail.doubt, self.history.failures
        if count <= 0 or not len(doubt.x):
            return
        _, first = np.unique(np.vstack([taken := self._taken, doubt.x]), axis=0, return_index=True)
        is_new = np.isin(len(taken) + np.arange(len(doubt.x)), first)
        mass = evened(doubt.weights * doubt.chance, doubt.z <= tail.threshold, NEGLIGIBLE / 1000)
        with serial_blas():
            sources = tail.output.uncertainties(doubt.x, np.vstack([pending, self.points]), rng)
            for each in sources:
                each.weights = each.weights * mass * (1 - failures.chance(doubt.x))
            chosen = greedy_batch(sources, failures.discount(doubt.x) * is_new, count)
        self._add(doubt.x[chosen])

    def beyond(self, tail: Tail, count: int, rng: np.random.Generator) -> None:
        """Until some run has passed the threshold, runs where the model comes nearest to it.

        Doubt alone would creep outwards from the middle, where any doubt has much mass.
        """
        if count > 0 and tail.output.values_at_runs.min() > tail.threshold:
            pool = tail.approach(rng)
            self._add_farthest(pool[~self.history.failures.holds(pool)], count)

    def in_tails(self, count: int, mass: float, domain: Domain | None = None) -> None:
        """At each level and far out in each input, until no more than this mass is past the runs.

        Where runs fail, one more failure there settles that nothing can be learned.
        """
        for _ in range(count):
            choices = Unreached.of(domain or self.history.domain, self._taken).extremes(mass)
            if (points := next(filter(len, choices), None)) is None:
                return
            self._add(points[:1])

    def in_corners(self, count: int) -> None:
        """An input that has ends is reached by any design, but a corner of several is not."""
        if count > 0 and any(
            each.is_bounded and each.is_continuous for each in self.history.domain.inputs
        ):
            self._add(self.history.extremes(count, self.points))

    def in_gaps(self, tail: Tail, count: int, tol: float) -> None:
        """Far from every run, out to the depth at which an unseen region would no longer matter."""
        if count > 0:
            depth = -special.ndtri(max(tol * tail.chance, NEGLIGIBLE))
            pool = self._wide_pool(depth, len(self.history.rounds))
            is_safe = tail.output.values(pool) > tail.threshold
            self._add_farthest(pool[is_safe] if is_safe.sum() >= count else pool, count)

    @property
    def _taken(self) -> np.ndarray:
        return np.vstack([self.history.points(self.history.runs), self.points])

    def _add(self, points: np.ndarray) -> None:
        self.points = np.vstack([self.points, points])

    def _add_farthest(self, pool: np.ndarray, count: int) -> None:
        self._add(self.history.fill_gaps(count, pool, self.points))

    def _wide_pool(self, depth: float, stream: int) -> np.ndarray:
        """Points that reach into regions so many standard deviations deep."""
        domain = self.history.domain
        rng = np.random.default_rng([self.history.settings.seed, stream, 2])
        if domain.inputs and not domain.is_bounded:
            # Widened so that most draws lie within the radius, and many of them near it.
            radius = np.hypot(depth + 1, np.sqrt(domain.dim))
            is_endless = np.array([not each.is_bounded for each in domain.inputs])
            widths = np.where(is_endless, max(radius / (np.sqrt(domain.dim) + 0.7), 1), 1)
            u = Normal(np.zeros(domain.dim), widths).sobol(_POOL, rng)
            x = domain.from_scores(u[np.linalg.norm(u * is_endless, axis=1) < radius])
            pool = Pool.even(np.vstack([x[domain.contains(x)], domain.sobol(_POOL // 8, rng)]))
        else:
            pool = Pool.of(domain, _POOL, rng, self._taken)
        return self.history.worth_running(pool.without(self.points).points)
