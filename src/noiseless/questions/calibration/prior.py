"""The domain as a prior: the image of a standard normal vector, with an entry per free input."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from propcache.api import cached_property
from scipy.special import ndtr
from scipy.stats import norm

from ...data.inputs import Input, normal_score
from ...domains import Box, Domain
from ...errors import InputError
from ...model.measure import Measure
from ...region.completion import laws_of
from ...region.failures import FailureRegion

MOST_SCORE = 8.0  # beyond it, a probability rounds to one

_STEP = 1e-4  # for the slope of a quantile function
_ACROSS_LEVELS = 0.5  # the same, if it is a staircase
_MOST_TRIED = 2**18
_MOST_TESTS = 32  # in which a point is tried against the domain and the failures

PerTest = dict[int, np.ndarray]  # each input that differs between tests, with its values


@dataclass(frozen=True, eq=False)
class Prior:
    domain: Domain
    axes: tuple[Input, ...]  # each input by itself; the domain may tie them
    failures: FailureRegion
    words: str
    conditions: PerTest  # the first test's stand in the `points`

    @classmethod
    def of(cls, measure: Measure, outputs: Iterable[int], conditions: PerTest) -> Self:
        """For measurements of these outputs."""
        axes = check_prior(measure.domain).inputs or tuple(laws_of(measure.region))
        first = {k: axes[k].kind.spanning(values[:1]) for k, values in conditions.items()}
        axes = tuple(first.get(k, own) for k, own in enumerate(axes))
        prior = cls(measure.domain, axes, measure.fitted.failures(outputs), measure.law, conditions)
        if not prior.dim:
            raise InputError("fixed: every input is fixed, so there is nothing to calibrate")
        return prior

    @cached_property
    def free(self) -> list[int]:
        return [k for k, each in enumerate(self.axes) if not each.is_pinned]

    @property
    def dim(self) -> int:
        return len(self.free)

    @cached_property
    def is_continuous(self) -> np.ndarray:
        return np.array([self.axes[k].is_continuous for k in self.free])

    @cached_property
    def is_flat(self) -> np.ndarray:
        """Whether each free input prefers none of its values to another."""
        return np.array([_is_flat(self.axes[k]) for k in self.free])

    @cached_property
    def is_periodic(self) -> np.ndarray:
        return np.array([bool(self.axes[k].period) for k in self.free])

    def points(self, z: np.ndarray) -> np.ndarray:
        scores = np.zeros((len(z), len(self.axes)))
        scores[:, self.free] = np.clip(z, -MOST_SCORE, MOST_SCORE)
        x = self.domain.from_scores(scores)
        if (off := np.isnan(x).any(axis=1)).any():  # not allowed, but a model must have numbers
            x[off] = Box(self.axes).from_scores(scores[off])
        for k, values in self.conditions.items():
            x[:, k] = values[0]
        return x

    def whole_numbers(self, z: np.ndarray) -> np.ndarray:
        """The free inputs that go in steps."""
        return self.points(z)[:, [k for k in self.free if self.axes[k].steps]]

    def in_tests(self, z: np.ndarray, tests: np.ndarray) -> np.ndarray:
        """The points as in each of these tests, (k, tests, d)."""
        x = self.points(z)[:, None].repeat(len(tests), axis=1)
        for k, values in self.conditions.items():
            x[:, :, k] = values[tests]
        return x

    @cached_property
    def _distinct_tests(self) -> np.ndarray:
        """Of many, an even choice in the order of their conditions, with the first and the last."""
        table = np.column_stack([*self.conditions.values()] or [np.zeros(1)])
        tests = np.unique(table, axis=0, return_index=True)[1]
        return tests[np.linspace(0, len(tests) - 1, min(len(tests), _MOST_TESTS)).astype(int)]

    def scores_at(self, x: np.ndarray) -> np.ndarray:
        """The inverse of `points`, unless the runs or a sphere tie the inputs."""
        if self.domain.inputs:
            return self.domain.to_scores(x)[:, self.free]
        return np.column_stack([self.axes[k].to_score(x[:, k]) for k in self.free])

    def cells(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of the scores that give the same levels and whole numbers as z: about their middle, and
        their deviation, which is infinite for a continuous input.
        """
        counts = np.array([self.axes[k].steps or len(self.axes[k].levels) for k in self.free])
        middles = np.where(self.is_continuous, z, self.scores_at(self.points(z)))
        with np.errstate(divide="ignore"):
            return middles, 1 / (np.sqrt(12) * counts * norm.pdf(middles))

    def coordinates(self, z: np.ndarray, inputs: Iterable[int]) -> list[np.ndarray]:
        """For each of these inputs, the columns between which its distances are measured."""
        x = self.points(z)
        return [self.axes[k].coordinates(x[:, k]) for k in inputs]

    def halfway(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """In the continuous inputs. The others are as in a."""
        u, v = ndtr(a), ndtr(b)
        other_way = self.is_periodic & (np.abs(u - v) > 0.5)
        middle = np.where(other_way, normal_score((u + v + 1) / 2 % 1), (a + b) / 2)
        return np.where(self.is_continuous, middle, a)

    def allows(self, z: np.ndarray) -> np.ndarray:
        inside = np.all(np.abs(z) <= MOST_SCORE, axis=1)
        if not (self.domain.is_cut or len(self.failures.failed)):
            return inside
        for x in self.in_tests(z, self._distinct_tests).swapaxes(0, 1):
            inside &= self.domain.contains(x) & ~self.failures.holds(x)
        return inside

    def slopes(self, z: np.ndarray, discrete: bool) -> np.ndarray:
        """Of the points, (k, inputs, dim). With `discrete`, whole numbers have their mean slope."""
        steps = np.where(self.is_continuous, _STEP, _ACROSS_LEVELS)
        moved = z[:, None, None] + np.stack([np.diag(steps), -np.diag(steps)])
        ends = self.points(moved.reshape(-1, self.dim)).reshape(len(z), 2, self.dim, -1)
        slopes = (ends[:, 0] - ends[:, 1]).swapaxes(1, 2) / (2 * steps)
        has_steps = np.array([self.axes[k].steps > 0 for k in self.free])
        return slopes * (self.is_continuous | (has_steps & discrete))

    def scores(self, count: int, seed: int) -> np.ndarray:
        """Up to `count` of them, spread evenly over the prior."""
        for tried in (count, _MOST_TRIED):
            z = normal_score(Box([(0, 1)] * self.dim).sobol(tried, seed))
            if len(z := z[self.allows(z)]) > count / 16:
                break
        return z[:count]


def check_prior(domain: Domain) -> Domain:
    if domain.all_points is not None:
        domain.check_choosable()
        raise InputError("domain: a list of points cannot be the prior; give each input a range")
    return domain


def _is_flat(law: Input) -> bool:
    """Whether it is even in the input or in its logarithm. Levels' weights show in the draws."""
    if not (law.is_continuous and law.is_bounded):
        return not law.is_continuous
    x = law.from_unit(np.linspace(0, 1, 9))
    steps = [np.diff(x), np.diff(np.log(x))] if x[0] > 0 else [np.diff(x)]
    return any(np.ptp(each) < 1e-3 * each.mean() for each in steps)
