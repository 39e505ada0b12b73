"""The chance that a run fails, in a form that an optimiser cannot exploit.

The vote of the nearest runs is right on average, but a search ends where it is most wrong. So
several explanations of the failures are weighed, and each says how far it leaves their edge open.
A solver often gives up where an output grows large, and so the model's outputs are among them.
"""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from propcache.api import cached_property
from scipy import special

from ..compute.threads import serial_blas
from ..data.conditions import filled
from ..expansions.kernel.sum import KernelSum
from ..kernels import Matern
from ..learning.sides import BLUR, propagated
from ..learning.task import deviation
from ..model.fitted import Fitted
from ..model.posterior import Posterior
from ..region.failures import FailureRegion
from ..region.neighbours import gaps

_MOST_OUTPUTS = 6
_MOST_RUNS = 150  # of each kind
_WINDING = 3.0  # how much sooner an edge may turn than in the width of the domain
_NEGLIGIBLE = 0.005  # a weight


@dataclass(frozen=True, eq=False)
class Explanation:
    """A Gaussian process in some features, which is positive where runs succeed."""

    metric: np.ndarray  # the weight of each feature
    succeeded: np.ndarray  # weighted
    failed: np.ndarray
    side: KernelSum
    evidence: float

    @classmethod
    def of(cls, metric: np.ndarray, succeeded: np.ndarray, failed: np.ndarray) -> Self:
        good, bad = (each[:, metric > 0] * metric[metric > 0] for each in (succeeded, failed))
        near = _mostly_near(good, bad), _mostly_near(bad, good)
        t, signs = np.vstack(near), np.repeat([1.0, -1.0], [len(each) for each in near])
        side = propagated(Matern(2.5, np.ones(t.shape[1])), t, signs, BLUR, None)
        return cls(metric, good, bad, side.expansion(t), side.evidence)

    def chance(self, features: np.ndarray) -> np.ndarray:
        """It is no more than if the edge lay anywhere between the nearest run of each kind."""
        t = features[:, self.metric > 0] * self.metric[self.metric > 0]
        (mean, variance), a, b = self.side.moments(t), gaps(t, self.succeeded), gaps(t, self.failed)
        believed = special.ndtr(-mean[:, 0] / np.sqrt(variance + BLUR**2))
        return np.minimum(believed, a / (a + b + 1e-300))


def _mostly_near(own: np.ndarray, other: np.ndarray) -> np.ndarray:
    """All of them or, of many, those nearest the others and ever fewer further off."""
    count = min(len(own), _MOST_RUNS)
    ranks = np.arange(count) + ((len(own) - count) * np.linspace(0, 1, count) ** 4).astype(int)
    return own[np.argsort(gaps(own, other), kind="stable")[ranks]]


@dataclass(frozen=True, eq=False, kw_only=True)
class ExplainedFailures(FailureRegion):
    outputs: tuple[Posterior, ...]
    active: np.ndarray  # the inputs that they see

    @classmethod
    def of(cls, fitted: Fitted, outputs: Iterable[int] | None = None, gaps: bool = False) -> Self:
        """With the arguments of `Fitted.failures`."""
        columns = range(len(fitted.runs.outputs)) if outputs is None else sorted(outputs)
        region = fitted.failures(None if outputs is None else columns, gaps)
        some = columns[:: -(-len(columns) // _MOST_OUTPUTS)] if len(region.failed) else ()
        return cls(
            **{each.name: getattr(region, each.name) for each in fields(region)},
            outputs=tuple(map(fitted.posterior_of, some)),
            active=fitted.response.active,
        )

    def chance(self, x: np.ndarray) -> np.ndarray:
        """The vote still decides which outcome is the likelier."""
        vote = super().chance(x)
        if not (len(self.failed) and len(self.succeeded) and len(x)):
            return vote
        features = self._features(x)
        doubt = sum(weight * each.chance(features) for each, weight in self._explanations.items())
        return np.maximum(vote, np.minimum(doubt, 0.5))

    def _features(self, x: np.ndarray) -> np.ndarray:
        """The coordinates, and then the outputs."""
        seen = np.ascontiguousarray(x[:, self.active])
        values = (each.transformed(seen) for each in self.outputs)
        return np.hstack([self.coordinates(filled(x, self.conditions)), *values])

    @cached_property
    @serial_blas()
    def _explanations(self) -> dict[Explanation, float]:
        """By the inputs, by each output, and by all. The rest of the weight is on accidents."""
        good, bad = self._features(self.succeeded), self._features(self.failed)
        count = len(self.outputs)
        inputs = np.append(np.full(good.shape[1] - count, self.dim**-0.5), np.zeros(count))
        each_output = np.eye(good.shape[1])[-count:] / (np.sqrt(12) * deviation(good))
        both = inputs + each_output.sum(axis=0) / np.sqrt(count)
        metrics = [inputs, _WINDING * inputs, *each_output, both, _WINDING * both]
        found = [Explanation.of(metric, good, bad) for metric in metrics]
        by_accident = special.betaln(*(1 + min(len(each), _MOST_RUNS) for each in (good, bad)))
        weights = special.softmax([*(each.evidence for each in found), by_accident])[:-1]
        return {e: weight for e, weight in zip(found, weights, strict=True) if weight > _NEGLIGIBLE}
