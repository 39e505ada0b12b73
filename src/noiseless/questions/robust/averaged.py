"""A model's outputs over the noise, as smooth functions of the design alone.

The objective becomes its mean. A limit becomes the excess that is passed only as often as the risk
allows, which must be at most zero. Both are sums over fixed rules, so a descent can follow them.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from propcache.api import cached_property

from ...compute.threads import slices
from ...data.quadrature import Rule
from ...domains import Domain
from ...model.fitted import Fitted
from ..optimum.objective import ConstrainedObjective, Limit
from ..output import Continued, InUnits
from ..risk.importance import Component, Mixture, proposal
from .split import Roles

_COARSE, _FINE = (64, 256), (1024, 4096)  # nodes for a mean, and for a tail
_SEARCHED = 512
_AIM = 0.98  # of the risk, which leaves room for the rule's own error
# A quantile is the mean of those whose chance is within this of it, in the logarithm. The second
# keeps them all under the risk, since noise in steps has nothing between one value and the next.
_COARSE_RAMP, _FINE_RAMP = 0.3, 0.015
_POINTS_PER_BLOCK = 2**17


class Statistic(NamedTuple):
    """The mean or a quantile of the greatest of some `sides`, each sign * (output - level)."""

    output: InUnits
    sides: tuple[Limit, ...]
    risk: float | None
    rule: Rule
    ramp: float = _COARSE_RAMP

    def excess(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """With its slope in the output."""
        y = self.output.values(x)
        both = np.array([each.sign * (y - each.level) for each in self.sides])
        return both.max(axis=0), np.take([each.sign for each in self.sides], both.argmax(axis=0))

    def shares(self, excess: np.ndarray) -> np.ndarray:
        """The weight of each node in the statistic, for rows of the excess at the nodes."""
        if self.risk is None:
            return np.broadcast_to(self.rule.weights, excess.shape)
        order, shares = np.argsort(-excess, axis=1), np.empty(excess.shape)
        chances = np.cumsum(self.rule.weights[order], axis=1)
        passed = np.clip(np.log(chances / (_AIM * self.risk)) / (2 * self.ramp) + 0.5, 0, 1)
        passed[:, -1] = 1
        np.put_along_axis(shares, order, np.diff(passed, axis=1, prepend=0), axis=1)
        return shares


class Support(NamedTuple):
    """The points on which a statistic rests at some designs."""

    design: np.ndarray  # of each point, its row among those
    x: np.ndarray
    shares: np.ndarray
    excess: np.ndarray
    slopes: np.ndarray


@dataclass(frozen=True, eq=False)
class Averaged:
    """It stands in for a model in a search. Its first output is the cost."""

    split: Roles
    statistics: tuple[Statistic, ...]

    @classmethod
    def of(
        cls, fitted: Fitted, problem: ConstrainedObjective, split: Roles, risk: float | None
    ) -> Self:
        """With rules that are coarse, and serve every design alike."""
        widths = 1, np.sqrt(1 + 2 * np.log(1 / (risk or 1)) / split.noise.dim)
        wide = Mixture(
            tuple(Component.round(np.zeros(split.noise.dim), each) for each in widths),
            np.array([0.2, 0.8]),
        )
        mean = split.noise.rule(_COARSE[0])
        tail = _rule(split.noise, wide, _COARSE[1], np.random.default_rng(0)) if risk else mean
        output, cost = partial(InUnits, fitted, upper=False), Limit(0, problem.sign, 0)
        limits, sides = [], defaultdict(list)
        for each in problem.limits:  # a mean is one of values, and a chance one of sides
            if risk and (plateau := each.plateau(fitted)):
                limits.append(
                    Statistic(Continued(fitted, each.column, False, plateau), (each,), risk, tail)
                )
            else:
                sides[each.column].append(each)
        limits += [Statistic(output(k), tuple(own), risk, tail) for k, own in sides.items()]
        return cls(split, (Statistic(output(problem.column), (cost,), None, mean), *limits))

    @cached_property
    def problem(self) -> ConstrainedObjective:
        limits = tuple(Limit(k, 1, 0.0) for k in range(1, len(self.statistics)))
        return ConstrainedObjective(0, 1, limits)

    @cached_property
    def scale(self) -> np.ndarray:
        return np.array([e.output.fitted.deviations[e.output.column] for e in self.statistics])

    def refined(self, design: np.ndarray, rng: np.random.Generator) -> Self:
        """With fine rules, which gather where this design comes nearest to failing."""
        noise = self.split.noise

        def margin(statistic: Statistic, level: float, z: np.ndarray) -> np.ndarray:
            found = np.full(len(z), np.inf)
            inside = noise.contains(nodes := noise.from_scores(z))
            with np.errstate(all="ignore"):
                excess = statistic.excess(self.split.joined(design[None], nodes[inside]))[0]
            found[inside] = np.nan_to_num(level - excess, nan=np.inf)
            return found

        def rule(statistic: Statistic, level: float) -> Rule:
            if statistic.risk is None:
                return noise.rule(_FINE[0])
            known = np.empty((0, noise.dim))
            law = proposal(partial(margin, statistic, level), known, _SEARCHED, rng)
            return _rule(noise, law, _FINE[1], rng)

        pairs = zip(self.statistics, self.values(design[None])[0], strict=True)
        fine = (s._replace(rule=rule(s, level), ramp=_FINE_RAMP) for s, level in pairs)
        return replace(self, statistics=tuple(fine))

    def support(self, statistic: Statistic, designs: np.ndarray) -> Support:
        x = self.split.joined(designs, statistic.rule.nodes)
        excess, slopes = statistic.excess(x)
        shares = statistic.shares(excess.reshape(len(designs), -1)).ravel()
        kept = np.flatnonzero(shares)
        rows = kept // len(statistic.rule.nodes)
        return Support(rows, x[kept], shares[kept], excess[kept], slopes[kept])

    def _summed(self, designs: np.ndarray, of_points: str) -> np.ndarray:
        columns = []
        for statistic in self.statistics:
            output, sums = statistic.output, list[np.ndarray]()
            for rows in slices(len(designs), 1 + _POINTS_PER_BLOCK // len(statistic.rule.nodes)):
                at = self.support(statistic, designs[rows])
                terms = output.spread(at.x) if of_points == "spread" else at.excess
                sums.append(np.bincount(at.design, at.shares * terms))
            columns.append(np.concatenate(sums))
        return np.column_stack(columns)

    def values(self, designs: np.ndarray) -> np.ndarray:
        return self._summed(designs, "excess")

    def std(self, designs: np.ndarray) -> np.ndarray:
        """As if the model's errors over the noise were all of one sign."""
        return self._summed(designs, "spread")

    def gradient(self, designs: np.ndarray) -> np.ndarray:
        found = np.zeros((len(designs), len(self.statistics), designs.shape[1]))
        for k, statistic in enumerate(self.statistics):
            at = self.support(statistic, designs)
            slopes = statistic.output.gradient(at.x)[:, self.split.chosen]
            np.add.at(found[:, k], at.design, (at.shares * at.slopes)[:, None] * slopes)
        return found


def _rule(noise: Domain, law: Mixture, count: int, rng: np.random.Generator) -> Rule:
    nodes = noise.from_scores(z := law.draw(count, rng))
    inside = noise.contains(nodes)
    return Rule(nodes[inside], law.weights(z[inside]) / count / noise.share_kept(rng))
