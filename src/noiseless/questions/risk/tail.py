"""The chance that one output lies beyond a threshold, with the model's error and the sampling's."""

from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple, Self

import numpy as np
from propcache.api import cached_property
from scipy import special

from ...domains import Domain
from ..output import Quantity
from .importance import Margin, Mixture, proposal, subsets
from .unreached import Unreached

LEVEL = 0.95  # of the bounds
# Each part is taken further out than that. A model's errors have heavier tails than the normal law
# that they are simulated by, and batches stop when they happen to agree. Both are empirical.
_MODEL_LEVEL, _SAMPLING_LEVEL = 0.99, 0.998

RESOLUTION = 1e-10  # the search goes to 1e-12, and what it does not find is put below this
NEARLY = 1 - 1e-9  # so that 30 points of 300 hold a chance of 0.1, however their sum is rounded

_SEARCHED = 2048  # points to a level, for the predictions
_SEARCHED_WIDER = 256  # and for their error bars, which cost many times more
_REACH = 3.0  # deviations, within which the output is taken to be able to pass the threshold
_BATCH = 2048
_BATCHES = (16, 128)  # the least and the most
_WORK = 1e10  # operations, after which no further batch is drawn
_NEAREST = 512  # points beside the threshold, all of which get an error bar
_THINNEST = 24  # and far from it, one in so many
_DOUBTED = 1024  # points at which the error is simulated
_PATHS = 2000


class Estimate(NamedTuple):
    value: float
    low: float
    high: float
    sampling_error: float  # half the width that the bounds would have for an exact model


class NearThreshold(NamedTuple):
    """A weighted sample of the points that may lie on the other side of the threshold."""

    x: np.ndarray
    z: np.ndarray
    spread: np.ndarray
    weights: np.ndarray
    chance: np.ndarray  # that they do


@dataclass(frozen=True, eq=False)
class Tail:
    """A weighted sample of the domain, which is dense where the output is near a threshold."""

    output: Quantity
    domain: Domain
    threshold: float
    x: np.ndarray  # (batches * k, d)
    z: np.ndarray  # (batches, k): the output there; infinite outside the domain
    weights: np.ndarray  # (batches, k): each batch is a rule for the domain's measure
    seed: int

    @classmethod
    def beyond(
        cls, output: Quantity, domain: Domain, threshold: float, accuracy: float, seed: int
    ) -> Self:
        """With batches until the sampling's relative error is `accuracy`, or the work is spent."""
        if (x := domain.all_points) is not None:
            weights = np.full((1, len(x)), 1 / len(x))
            return cls(output, domain, threshold, x, output.values(x)[None], weights, seed)
        rng = np.random.default_rng(seed)
        law, batches, chances = law_of(output, domain, threshold, rng), [], []
        most = int(np.clip(_WORK / output.cost / _BATCH, *_BATCHES))
        for count in range(1, most + 1):
            u = law.draw(_BATCH, rng)
            x, z = _evaluated(output, domain, u)
            # Each batch has its own share, so that the error of that shows too.
            weights = np.where(z < np.inf, law.weights(u), 0) / _BATCH / domain.share_kept(rng)
            batches.append((x, z, weights))
            chances.append(float(weights @ (z <= threshold)))
            if count >= _BATCHES[0] and _half_width(chances) <= accuracy * np.mean(chances):
                break
        x, z, weights = map(np.array, zip(*batches, strict=True))
        return cls(output, domain, threshold, x.reshape(-1, domain.dim), z, weights, seed)

    @classmethod
    def holding(
        cls, output: Quantity, domain: Domain, chance: float, accuracy: float, seed: int
    ) -> Self:
        """About the threshold below which the output lies with this probability."""
        rng = np.random.default_rng(seed)
        levels = subsets(_margin(output, domain, 0.0), domain.dim, _SEARCHED, rng, -np.inf)
        sets = [z for _, z in islice(levels, 1 + int(-np.log10(chance)))]
        guess = np.quantile(sets[-1][sets[-1] < np.inf], min(chance * 10 ** (len(sets) - 1), 1))
        tail = cls.beyond(output, domain, float(guess), accuracy, seed)
        return replace(tail, threshold=float(tail.quantile(chance)))

    @cached_property
    def chance(self) -> float:
        return float(np.sum(self.weights * (self.z <= self.threshold)) / len(self.z))

    @property
    def extremes(self) -> tuple[float, float]:
        """Of all that the output might be in the sample."""
        z = np.append(self.z[self.z < np.inf], self.doubt.z + self._errors)
        return z.min(), z.max()

    def approach(self, rng: np.random.Generator) -> np.ndarray:
        """Points that come nearest to the threshold at a depth of no more than about 1e-9."""
        margin = _margin(self.output, self.domain, self.threshold)
        *_, (u, values) = islice(subsets(margin, self.domain.dim, _SEARCHED_WIDER * 2, rng), 9)
        inside = np.sum(values < np.inf)
        return self.domain.from_scores(u[np.argsort(values)[: inside // 4]])

    def quantile(self, chance: float | np.ndarray) -> np.ndarray:
        order = np.argsort(self.z, axis=None)[: np.sum(self.z < np.inf)]
        below = np.cumsum(self.weights.ravel()[order]) / len(self.z)
        places = np.searchsorted(below[:-1], chance * NEARLY)
        return self.z.ravel()[order[places]]

    def estimate(self, threshold: float | None = None, scale: float = 1.0) -> Estimate:
        """At the threshold, or at another within the model's error of it.

        Each simulated error of the model moves the probability by the weight of the points that
        it takes across. Errors of opposite sign cancel as far as the model's covariance says.
        `scale` multiplies them all.
        """
        threshold, doubt = self.threshold if threshold is None else threshold, self.doubt
        chances = np.sum(self.weights * (self.z <= threshold), axis=1)
        value, sampling = float(chances.mean()), _half_width(chances)
        crossed = doubt.z + scale * self._errors <= threshold
        moves = crossed @ doubt.weights - (doubt.z <= threshold) @ doubt.weights
        down, middle, up = np.quantile(moves, [(1 - _MODEL_LEVEL) / 2, 0.5, (1 + _MODEL_LEVEL) / 2])
        # Wide error bars raise the probability in nearly every simulation, since far more mass lies
        # just short of a rare event than in it. So the fall is measured from the median move.
        low = value - np.hypot(down - max(middle, 0), sampling)
        high = value + np.hypot(up - min(middle, 0), sampling)
        least = max(RESOLUTION if self.domain.all_points is None else 0, self._missable)
        low, high = max(float(low), 0.0), float(np.clip(high, least, 1))
        if draws := self.domain.draws:
            sampling = np.abs(np.subtract(_from_draws(value, value, draws), value)).max()
            low, high = _from_draws(low, high, draws)
        return Estimate(value, low, high, float(sampling))

    @property
    def _missable(self) -> float:
        """The chance of an event that all the runs could have missed, if only they tell."""
        runs = len(self.output.values_at_runs)
        return 1 - (1 - LEVEL) ** (1 / runs) if self.output.is_by_count else 0.0

    def unknown(self, unreached: Unreached, threshold: float | None = None) -> tuple[float, float]:
        """What the probability could lose and gain past the runs, whatever the model says there."""
        threshold = self.threshold if threshold is None else threshold
        if not np.isfinite(threshold) or not unreached.mass:
            return 0.0, 0.0
        rows = np.flatnonzero(self.z <= threshold)
        counted = float(self.weights.ravel()[rows] @ unreached.holds(self.x[rows])) / len(self.z)
        return min(counted, unreached.mass), max(unreached.mass - counted - self._missable, 0.0)

    @cached_property
    def doubt(self) -> NearThreshold:
        """Error bars are costly, so the sample is thinned twice: by nearness to the threshold, and
        then by what each point adds to the variance of the probability.
        """
        rng, z = np.random.default_rng([self.seed, 1]), self.z.ravel()
        rows = np.flatnonzero(z < np.inf)
        rows = rows[np.argsort(np.abs(z[rows] - self.threshold), kind="stable")]
        scale = max(1, len(self.z) / _BATCHES[0], len(rows) / _BATCHES[0] / _BATCH)
        rates = np.clip(_NEAREST / (1 + np.arange(len(rows))), 1 / (_THINNEST * scale), 1)
        kept = _systematic(rates, rng)
        rows, weights = rows[kept], self.weights.ravel()[rows[kept]] / rates[kept] / len(self.z)
        x, z = self.x[rows], z[rows]
        spread = self.output.spread(x)
        chance = special.ndtr(-np.abs(z - self.threshold) / spread)
        rates = _rates(evened(weights * np.sqrt(chance), z <= self.threshold), _DOUBTED)
        kept = _systematic(rates, rng)
        return NearThreshold(
            x[kept], z[kept], spread[kept], weights[kept] / rates[kept], chance[kept]
        )

    @cached_property
    def _errors(self) -> np.ndarray:
        """(paths, points in doubt): by how much the output might truly differ."""
        doubt, rng = self.doubt, np.random.default_rng([self.seed, 2])
        if not len(doubt.x):
            return np.empty((1, 0))
        features = self.output.features(doubt.x, rng)
        errors = rng.standard_normal((_PATHS // 2, features.shape[1])) @ features.T
        return doubt.spread * np.vstack([errors, -errors])


def _evaluated(
    output: Quantity, domain: Domain, u: np.ndarray, deviations: float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """The points, and the output less so many deviations, which is infinite outside the domain."""
    x, z = domain.from_scores(u), np.full(len(u), np.inf)
    inside = np.isfinite(x).all(axis=1)
    if domain.is_cut:
        inside[inside] = domain.contains(x[inside])
    with np.errstate(all="ignore"):  # the widest draws lie beyond all that a model is meant for
        z[inside] = output.values(x[inside])
        if deviations:
            z[inside] -= deviations * output.spread(x[inside])
    return x, np.nan_to_num(z, nan=np.inf, posinf=np.inf, neginf=-1e300)


def law_of(output: Quantity, domain: Domain, threshold: float, rng: np.random.Generator) -> Mixture:
    """One that covers both where the output is predicted to be below, and where it may be."""
    laws = [_law(each, domain, threshold, rng) for each in output.branches]
    if len(laws) == 1:
        return laws[0]
    chances = []
    for each, law in zip(output.branches, laws, strict=True):
        u = law.draw(_BATCH, rng)
        chances.append(law.weights(u) @ (_evaluated(each, domain, u)[1] <= threshold) + 1e-300)
    return Mixture.of(laws, [0.7 * each / sum(chances) + 0.3 / len(laws) for each in chances])


def _law(output: Quantity, domain: Domain, threshold: float, rng: np.random.Generator) -> Mixture:
    known = np.empty((0, domain.dim))
    if domain.inputs:  # a run may lie in a region that is too small for any search
        runs = output.fitted.runs.x[output.fitted.used]
        runs = runs[domain.contains(runs)]
        runs = runs[output.values(runs) <= threshold]
        known = domain.to_scores(runs)
    likely = proposal(_margin(output, domain, threshold), known, _SEARCHED, rng)
    possible = proposal(_margin(output, domain, threshold, _REACH), known, _SEARCHED_WIDER, rng)
    return Mixture.of([likely, possible], [0.7, 0.3])


def _margin(output: Quantity, domain: Domain, threshold: float, deviations: float = 0.0) -> Margin:
    return lambda u: _evaluated(output, domain, u, deviations)[1] - threshold


def _from_draws(low: float, high: float, draws: int) -> tuple[float, float]:
    """Clopper and Pearson's bounds on a chance, of which the draws' share lies between these."""
    fewest, most, tail = low * draws, high * draws, (1 - LEVEL) / 2
    return (
        float(special.betaincinv(fewest, draws - fewest + 1, tail)) if fewest > 0 else 0.0,
        float(special.betaincinv(most + 1, draws - most, 1 - tail)) if most < draws else 1.0,
    )


def _half_width(estimates: list[float] | np.ndarray) -> float:
    """Of Student's interval for the mean of independent estimates. One alone is exact."""
    if (count := len(estimates)) == 1:
        return 0.0
    return float(
        special.stdtrit(count - 1, (1 + _SAMPLING_LEVEL) / 2)
        * np.std(estimates)
        / (count - 1) ** 0.5
    )


def evened(sizes: np.ndarray, side: np.ndarray, least: float = 0.0) -> np.ndarray:
    """Scaled to have the same sum on each side, since each decides one of the bounds.

    A side that has no more than `least` gets nothing.
    """
    sums = np.where(side, sizes[side].sum(), sizes[~side].sum())
    return sizes / np.where(sums > least, sums, np.inf)


def _rates(sizes: np.ndarray, count: int) -> np.ndarray:
    """Chances of being drawn that sum to about `count`, in proportion to the sizes up to 1."""
    rates = sizes / (sizes.max(initial=0) or 1)
    for _ in range(20):
        rates = np.minimum(rates * count / (rates.sum() or 1), 1)
    return rates


def _systematic(rates: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Positions drawn with these chances, as evenly along their order as can be."""
    return np.flatnonzero(np.diff(np.floor(np.cumsum(np.append(rng.random(), rates)))))
