"""The search for a division of the runs into smooth pieces.

A guess is settled by moving each run to the piece that predicts it best, until none moves. The
divisions then compete by their evidence, and the best is split further for as long as that helps.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from propcache.api import cached_property

from ....compute import linalg
from ....compute.doubledouble import rounded
from ....expansions.base import rms
from ....region.neighbours import tree_of
from ...target import Target
from ..kernel.family import Parameters, Term
from ..kernel.likelihood import programs
from ..kernel.moves import baseline
from ..kernel.trial import Trial
from .guesses import WITNESSES, by_envelope, by_heights, by_slopes

MOST_PIECES = 5
FEWEST_RUNS = 4  # of a piece that is not a plateau

_TAILS = 5  # degrees of freedom of a miss
_SWEEPS = 10
_WORTHWHILE = 8.0  # nats by which a further piece must improve the evidence
_HOPELESS = 0.3
_BESIDE = 3  # nearest runs
_PLAIN = 10.0  # times the RMS miss. Steep fronts of real simulators come to about half that
_EXACT = 1e-9  # an RMS miss that calls for no further piece
_LEAST_DEVIATION = 1e-12


def typical(misses: np.ndarray) -> float:
    """The geometric mean of their sizes, in deviations of the output."""
    return float(np.exp(np.log(np.abs(misses) + _LEAST_DEVIATION).mean()))


@dataclass(frozen=True, eq=False)
class Smooth:
    """One Gaussian kernel, tuned to some of the runs."""

    whole: Target
    members: np.ndarray  # (n,): whether each run is one
    trial: Trial

    @classmethod
    def of(
        cls, whole: Target, members: np.ndarray, starts: list[Parameters], steps: int
    ) -> "Smooth":
        family = replace(baseline(whole), terms=(Term(("Gaussian",)),))
        trial = Trial(family, replace(whole, data=whole.data[np.flatnonzero(members)]), starts)
        trial.improve(steps)
        return cls(whole, members, trial)

    @cached_property
    def _unit(self) -> float:
        return float(self.whole.standard.values[self.members].std())

    @property
    def cost(self) -> float:
        """Minus the log evidence, with the terms that depend on the number of runs."""
        trial, freedom = self.trial, self.members.sum() - 1
        own = trial.score - trial.target.log_jacobian
        return float(own + freedom * (np.log(self._unit) + (1 + np.log(2 * np.pi)) / 2))

    @cached_property
    def misses(self) -> tuple[np.ndarray, np.ndarray]:
        """At every run, held out if it is a member, and their deviations."""
        point, z, inside = self.trial.point, self.whole.standard.values[:, 0], self.members
        misses, variances, system = np.empty(len(z)), np.empty(len(z)), point.system
        omission, t = self.trial.slope.omission, self.whole.t
        misses[inside] = omission.misses(rounded(point.weights))[0]
        variances[inside] = omission.variance
        gram = programs(point.family, point.data).gram
        cross = gram.tabulate(t[~inside], t[inside], system.precision, point.theta)[0]
        white, drift = system.explained(cross)
        fitted = cross @ point.weights.T + system.whiten(point.data.numbers.T)[1]
        misses[~inside] = (z[~inside] - z[inside].mean()) / self._unit - rounded(fitted)[:, 0]
        left = 1 - linalg.squared_norms(white) + linalg.squared_norms(drift)
        variances[~inside] = rounded(left).clip(0) + np.exp(point.theta[0])
        return misses * self._unit, np.sqrt(
            variances * point.variance
        ) * self._unit + _LEAST_DEVIATION

    @cached_property
    def log_densities(self) -> np.ndarray:
        misses, deviations = self.misses
        return -np.log(deviations) - (_TAILS + 1) / 2 * np.log1p(
            (misses / deviations) ** 2 / _TAILS
        )

    @property
    def starts(self) -> list[Parameters]:
        """For a piece like it. Once it loses a stray run, it wants a far smaller ridge."""
        p = self.trial.parameters
        relaxed = {("ridge", 0): p["ridge", 0].clip(-20, -8), ("length", 0): p["length", 0].clip(0)}
        return [p, relaxed]


@dataclass(frozen=True, eq=False)
class Division:
    pieces: tuple[Smooth, ...]
    neighbours: np.ndarray  # (n, k): of each run

    @cached_property
    def labels(self) -> np.ndarray:
        return np.argmax([piece.members for piece in self.pieces], axis=0)

    @cached_property
    def _log_shares(self) -> np.ndarray:
        """(pieces, n): of each run's neighbours."""
        near = np.array([piece.members[self.neighbours].mean(axis=1) for piece in self.pieces])
        return np.log((near + 0.02) / (1 + 0.02 * len(near)))

    @cached_property
    def cost(self) -> float:
        scatter = -np.choose(self.labels, self._log_shares).sum()
        return sum(piece.cost for piece in self.pieces) + scatter

    @property
    def misses(self) -> np.ndarray:
        return np.choose(self.labels, [piece.misses[0] for piece in self.pieces])

    @property
    def is_witnessed(self) -> bool:
        """Whether several runs speak for each piece. One alone may just be wrong."""
        kept = self.labels[self.preferred() == self.labels]
        return bool(np.bincount(kept, minlength=len(self.pieces)).min() >= WITNESSES)

    @cached_property
    def has_a_jump(self) -> bool:
        """Whether runs on both sides of some boundary step one way, by far more than any miss.

        At a crease the two sides step opposite ways, and runs within a steep front are missed.
        """

        def steps(own: Smooth, other: Smooth) -> np.ndarray:
            is_beside = other.members[self.neighbours[:, :_BESIDE]].any(axis=1)
            return other.misses[0][own.members & is_beside]

        for a, b in combinations(self.pieces, 2):
            if min(map(len, sides := (steps(a, b), -steps(b, a)))) > 1:
                ends = np.array([np.quantile(each, [0.2, 0.8]) for each in sides])
                if max(ends.min(), -ends.max()) > _PLAIN * rms(self.misses):
                    return True
        return False

    def preferred(self) -> np.ndarray:
        return np.argmax([piece.log_densities for piece in self.pieces] + self._log_shares, axis=0)


class DivisionSearch:
    def __init__(self, target: Target, t: np.ndarray, slopes: np.ndarray, seed: int) -> None:
        """t are the runs' places, in which idle inputs count little, and a rough fit has these
        slopes there.
        """
        self.target, self.t, self.slopes = target, t, slopes
        self.z, self.rng = target.standard.values[:, 0], np.random.default_rng(seed)
        dim, t = slopes.shape[1], self.t
        self.neighbours = tree_of(t).query(t, range(2, 2 + min(2 * dim + 2, 10, len(t) - 1)))[1]
        self.tuned: dict[bytes, Smooth] = {}
        self.seen: set[bytes] = set()
        lengths = np.log(np.sqrt(dim) * np.array([0.3, 1]))
        self.starts = [{("ridge", 0): np.array(-8.0), ("length", 0): each} for each in lengths]

    def run(
        self, most: int, gain: Callable[[Division], float], known: np.ndarray | None = None
    ) -> Division | None:
        """Into at most so many pieces, going on from any labels that are `known` to have served.

        It ends early if their `gain` on a rival is hopeless.
        """
        if not (best := self._division(np.zeros(len(self.z), int), None, 12)):
            return None
        (whole,) = best.pieces
        if known is not None and (again := self._division(known, None, 12)):
            again = self._polished(again)
            best = again if again.is_witnessed and again.cost < best.cost - _WORTHWHILE else best
        while len(best.pieces) < most:
            found = (self._settled(labels, best) for labels in self._splits(best, most))
            rival = min(filter(None, found), key=lambda each: each.cost, default=None)
            if not rival or not rival.cost < best.cost - _WORTHWHILE:
                break
            if gain(best := self._polished(rival)) < _HOPELESS:
                break
        best = self._merged(best)
        return None if len(best.pieces) < 2 or self._is_one_wrong_run(whole, best) else best

    def _is_one_wrong_run(self, whole: Smooth, division: Division) -> bool:
        """Whether leaving out the least likely run does as much for the rest as the pieces do."""
        rest = np.arange(len(self.z)) != np.abs(np.divide(*whole.misses)).argmax()
        if not np.ptp(self.z[rest]):
            return True
        mended = Smooth.of(self.target, rest, whole.starts, 12)
        if mended.trial.failed:
            return False
        return typical(mended.misses[0][rest]) < typical(division.misses[rest])

    def _merged(self, division: Division) -> Division:
        """An early split may have cut through one piece.

        The evidence would keep such a cut on a grid, where a part with few levels is a polynomial.
        So a piece is also given up if the runs are predicted as well without it.
        """
        labels = division.labels
        pairs = combinations(range(count), 2) if (count := len(division.pieces)) > 2 else ()
        found = (self._division(np.where(labels == j, i, labels), None, 12) for i, j in pairs)
        rival = min(filter(None, found), key=lambda each: rms(each.misses), default=None)
        if not rival:
            return division
        rival = self._polished(rival)
        is_as_good = rms(rival.misses) < max(rms(division.misses), _EXACT)
        return self._merged(rival) if rival.cost < division.cost or is_as_good else division

    def _splits(self, division: Division, most: int) -> Iterator[np.ndarray]:
        """Of each piece that is far from exact in two, and of all the runs afresh into several
        more, since four pieces that are cut in two may fit no better than one.
        """
        labels, count = division.labels, len(division.pieces)
        sizes = np.array([rms(piece.misses[0][piece.members]) for piece in division.pieces])
        for k in np.argsort(-sizes)[:2]:
            rows = np.flatnonzero(labels == k)
            if sizes[k] > max(sizes.max() / 10, _EXACT) and len(rows) >= 2 * FEWEST_RUNS:
                piece = division.pieces[k]
                for guess in self._guesses(rows, piece):
                    yield np.where(np.isin(range(len(labels)), rows[guess > 0]), count, labels)
        for more in range(max(count + 1, 3), min(count + 3, most) + 1):
            yield by_envelope(self.t, self.z, by_slopes(self.slopes, more, self.rng))

    def _guesses(self, rows: np.ndarray, piece: Smooth) -> Iterator[np.ndarray]:
        t, z = self.t[rows], self.z[rows]
        yield (guess := by_slopes(self.slopes[rows], 2, self.rng))
        yield by_envelope(t, z, guess)
        yield from by_heights(t, z)
        # A small piece shows as a few runs that are missed badly, and lie together.
        distances = np.linalg.norm(t - t[np.abs(piece.misses[0][rows]).argmax()], axis=1)
        yield distances.argsort().argsort() < max(FEWEST_RUNS, len(rows) // 8)

    def _settled(self, labels: np.ndarray, parent: Division) -> Division | None:
        """The best on the way. A path that another has taken is not followed again."""
        best, last, stalled = None, parent, 0
        for _ in range(_SWEEPS):
            if not (found := self._division(labels, last, 2)):
                break
            key = np.array(sorted(piece.members.tobytes() for piece in found.pieces)).tobytes()
            if key in self.seen:
                break
            self.seen.add(key)
            stalled = stalled + 1 if best and found.cost > best.cost - 1 else 0
            if found.is_witnessed and (not best or found.cost < best.cost):
                best = found
            if stalled > 1:
                break
            last, labels = found, found.preferred()
        return best

    def _polished(self, division: Division) -> Division:
        for _ in range(_SWEEPS):
            self.tuned.clear()
            again = self._division(division.preferred(), division, 8)
            if not again or not again.is_witnessed or not again.cost < division.cost - 1:
                break
            division = again
        return division

    def _division(self, labels: np.ndarray, like: Division | None, steps: int) -> Division | None:
        """Runs of a piece that is too small go to the largest, and can move on from there."""
        counts = np.bincount(labels := labels.astype(int))
        labels = np.where(counts[labels] < FEWEST_RUNS, counts.argmax(), labels)
        pieces = []
        for members in labels == np.unique(labels)[:, None]:
            if not np.ptp(self.z[members]):
                return None
            if (key := members.tobytes()) not in self.tuned:
                near = like and max(like.pieces, key=lambda p: np.sum(p.members & members))
                self.tuned[key] = Smooth.of(
                    self.target, members, near.starts if near else self.starts, steps
                )
            pieces.append(self.tuned[key])
        return (
            None
            if any(p.trial.failed for p in pieces)
            else Division(tuple(pieces), self.neighbours)
        )
