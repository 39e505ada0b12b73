"""A weighted mean of expansions that fit the runs about equally well."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce

import numpy as np
from propcache.api import cached_property

from ...compute.doubledouble import Precision
from ...compute.expression import Expression
from ...kernels import Warp
from ...kernels.factors import Regularity
from ..base import Expansion
from ..covariance import Covariance
from ..formula import SideBySide
from ..lowered import Step, applied
from ..network import Network
from ..spectrum import LearnedSpectrum
from ..structure import Separated, Structure
from ..transform import Transform

_LOST = 1e50  # times the function's size: a member's logarithm may stray without bound


@dataclass(frozen=True, eq=False)
class Member:
    expansion: Expansion  # of one function
    transform: Transform  # whose inverse takes that function to the ensemble's
    weight: float  # in the mean
    chance: float  # that it is the one nearest the truth, which is its share of the error bars
    amplitude: float  # turns the root of the expansion's variance into a deviation


@dataclass(frozen=True, eq=False)
class Ensemble(Expansion):
    """Its variance is that of a mixture: the members' own, plus their scatter about the mean.

    So it is large wherever they disagree, however sure each of them is. A member without weight
    is a second opinion, which values do not pay for.
    """

    members: tuple[Member, ...]  # the weightiest first
    unit: float  # the size of the function, in which the variance is measured

    @cached_property
    def _weighted(self) -> list[Member]:
        return [member for member in self.members if member.weight]

    @cached_property
    def _networks(self) -> SideBySide | None:
        """If the members are all that."""
        networks = [m.expansion for m in self._weighted if isinstance(m.expansion, Network)]
        return SideBySide(networks) if len(networks) == len(self.members) else None

    def _values(self, x: np.ndarray) -> Iterable[np.ndarray]:
        if self._networks:
            return self._networks.values(x).T[..., None]
        return (member.expansion.values(x) for member in self.members)

    def values(self, x: np.ndarray) -> np.ndarray:
        return self.mean(self._values(x))

    def mean(self, values: Iterable[np.ndarray]) -> np.ndarray:
        """Where the members' expansions have these values. A second opinion's are not asked for."""
        pairs = zip(self._weighted, values, strict=False)
        return reduce(np.add, (m.weight * m.transform.back(z) for m, z in pairs))

    def gradient(self, x: np.ndarray) -> np.ndarray:
        if self._networks:
            slopes = self._networks.gradient(x)
        else:
            slopes = np.hstack([member.expansion.gradient(x) for member in self._weighted])
        for k, member in enumerate(self._weighted):
            if member.transform.unit:
                slopes[:, k] *= member.transform.slope(member.expansion.values(x))
        return ([member.weight for member in self._weighted] @ slopes)[:, None]

    def variance(self, x: np.ndarray) -> np.ndarray:
        return self.moments(x)[1]

    def moments(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if not self._networks:
            return self.moments_from(member.expansion.moments(x) for member in self.members)
        variances = (member.expansion.variance(x) for member in self.members)
        return self.moments_from(zip(self._values(x), variances, strict=True))

    def moments_from(
        self, of_members: Iterable[tuple[np.ndarray, np.ndarray]]
    ) -> tuple[np.ndarray, np.ndarray]:
        values, variances = map(list, zip(*of_members, strict=True))
        return self.mean(values), self.mixed([z[:, 0] for z in values], variances)

    @np.errstate(over="ignore")
    def mixed(self, values: list[np.ndarray], variances: list[np.ndarray]) -> np.ndarray:
        """The variance, where the members' expansions have these values and variances."""
        pairs = list(zip(self.members, values, strict=True))
        own = np.square([self._gain(member, z) for member, z in pairs]) * variances
        gaps = np.array([member.transform.back(z) for member, z in pairs]) - self.mean(values)
        chances = [member.chance for member in self.members]
        return np.fmin(chances @ (own + (gaps / self.unit) ** 2), _LOST**2)

    def _gain(self, member: Member, z: np.ndarray) -> np.ndarray:
        return np.clip(member.amplitude / self.unit * member.transform.stretch(z), -_LOST, _LOST)

    def covariance(self, x: np.ndarray) -> Covariance:
        pairs = zip(self.members, self._values(x), strict=True)
        return Covariance.of_sum(
            [(m.chance**0.5 * self._gain(m, z[:, 0]), m.expansion.covariance(x)) for m, z in pairs]
        )

    def cost(self) -> float:
        return sum(member.expansion.cost() + 10 for member in self._weighted)

    def lowered(self, x: Step) -> Step:
        return applied(
            lambda *z: sum(
                m.weight * m.transform.formula(t) for m, t in zip(self._weighted, z, strict=True)
            ),
            *(member.expansion.lowered(x) for member in self._weighted),
        )

    def lowered_variance(self, x: Step) -> Step:
        mean = self.lowered(x)

        def share(m: Member) -> Step:
            def formula(z: Expression, variance: Expression, mean: Expression) -> Expression:
                gain = m.amplitude / self.unit * m.transform.stretch_formula(z)
                scatter = (m.transform.formula(z) - mean) / self.unit
                return m.chance * (gain**2 * variance + scatter**2)

            return applied(formula, m.expansion.lowered(x), m.expansion.lowered_variance(x), mean)

        return applied(lambda *shares: sum(shares), *map(share, self.members))

    def structure(self) -> Structure:
        parts = [member.expansion.structure() for member in self._weighted]
        regularity = [
            Regularity(along[0].warp, np.unique(np.concatenate([each.kinks for each in along])))
            for along in zip(*(part.regularity for part in parts), strict=False)
        ]
        if any(member.transform != Transform() for member in self._weighted):
            return Structure(regularity)
        weights = [m.weight for m in self._weighted]
        forms = [p.separated for p in parts if p.separated]
        separated = Separated.of_sum(weights, forms) if len(forms) == len(parts) else None
        return Structure(
            regularity, separated, sum(w * p.rounding for w, p in zip(weights, parts, strict=True))
        )

    @property
    def precision(self) -> Precision:
        return min((member.expansion.precision for member in self.members), key=lambda p: p.eps)

    def input_warps(self) -> tuple[Warp, ...]:
        return self.members[0].expansion.input_warps()

    def spectrum(self) -> LearnedSpectrum:
        first = self.members[0].expansion.spectrum()
        whose = "for the weightiest member, "  # which may be a mean itself
        return first._replace(words=whose + first.words.replace(whose, ""))
