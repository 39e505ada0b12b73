"""The domain of a question: where it may look, how likely each place is, and what that rests on."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import special

from ..data.conditions import among
from ..data.inputs import Input
from ..domains import Domain, as_domain
from ..domains.domain import taken
from ..errors import InputError
from ..region.completion import Completion
from ..region.reach import reach_of, reaches, usual_gap
from ..region.region import Region
from ..region.within import Within
from ..wording import listed
from .fitted import Fitted

_PROBES = 2048
_NOTICEABLE = 0.02  # the share of the measure that may lie away from the runs without a note
_SLIVER = 1e-3  # a share of its box at which a region is too costly to sample
_BY_CHANCE = 0.002  # how often independent inputs are called dependent
_WEAK = 0.3  # a correlation of ranks that is not worth a note
_MOST_RANKED = 2000


@dataclass(frozen=True, eq=False)
class Measure:
    """A whole domain, with its inputs in the model's order."""

    fitted: Fitted
    region: Region
    domain: Domain
    inferred: tuple[int, ...]  # as in `Completion`
    named: tuple[int, ...]

    @classmethod
    def of(cls, fitted: Fitted, domain: Any = None, fixed: Mapping[int, np.ndarray] = {}) -> Self:
        """The fit's domain, or else the box around the runs, as the question changes it."""
        runs, settings, region = fitted.runs, fitted.settings, fitted.region(outputs=())
        if settings.domain is None:
            whole = Completion.of_runs(region, runs.inputs)
        else:
            whole = Completion.of_fit(settings.domain, settings.inferred, region)
        if domain is not None:
            whole = whole.stating(runs.arranged(as_domain(domain)))
        whole = whole.with_laws({k: runs.kinds[k].spanning(fixed[k]) for k in fixed})
        return cls(fitted, region, whole.domain, whole.inferred, whole.named)

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.fitted.runs.inputs

    @property
    def given(self) -> bool:
        """Whether the user stated any input's law."""
        return len(self.inferred) < len(self.inputs)

    @property
    def is_of_the_runs(self) -> bool:
        """Whether neither the fit nor the question changed what the runs suggest."""
        return not (
            self.fitted.settings.domain
            or self.named
            or self.domain.constraint
            or self.domain.correlation
        )

    @property
    def stands_alone(self) -> bool:
        """Whether the question named every input, so that the runs have no say in its domain."""
        return len(self.named) == len(self.inputs) or not self.domain.inputs

    @property
    def axes(self) -> tuple[Input, ...] | None:
        """Each input's own measure, or None if the inputs are not independent."""
        return self.domain.inputs if self.domain.is_product else None

    def points(self, count: int, seed: int | np.random.Generator = 0) -> np.ndarray:
        return self.domain.sobol(count, seed)

    def within_the_runs(self) -> Self:
        """For averages. In place of a box that nobody asked for, its part where the runs lie."""
        if not self.inferred or not (within := self._within(self.domain, is_support=False)):
            return self
        region, x = within.region, self.points(_PROBES)[:, within.columns]
        avoided = region.avoids(x.clip(region.low, region.high), leniently=True)
        if avoided.mean() < _NOTICEABLE and not within.properties:
            return self
        trial = within.from_unit(np.random.default_rng(0).random((8 * _PROBES, within.dim)))
        # In place of a sliver comes the box, with its note.
        return replace(self, domain=within) if within.contains(trial).mean() > _SLIVER else self

    def support(self) -> Domain:
        """For searches. Inputs that the question does not name keep to where there are runs."""
        if self.stands_alone:
            return self.domain
        box = self.reached(range(self.domain.dim))
        return self._within(box, is_support=True) or box

    def reached(self, chosen: Iterable[int]) -> Domain:
        """With the ranges of these inputs cut short at the runs, unless the question named them."""
        found = reaches(self.domain, self.region.x, self._gap)
        ranges = {k: found[k].range_of_choice() for k in chosen if k not in self.named}
        return self.domain.restated(ranges, ())

    def _within(self, box: Domain, is_support: bool) -> Within | None:
        kept, region = np.array([self._keeps_to_runs(k) for k in range(box.dim)]), self.region
        if (kept & region.tied).any():  # a tie binds all of its inputs, or none
            if laws := [
                self.inputs[k] for k in np.flatnonzero(region.tied) if box.inputs[k].is_random
            ]:
                raise InputError(
                    f"domain: in the runs, {region.ties(self.inputs)}, so {laws[0]} cannot have a "
                    f"law of its own. Give it a range, or give a Cloud of draws of all the inputs"
                )
            kept |= region.tied
        if not (columns := np.flatnonzero(kept).tolist()):
            return None
        if len(columns) < box.dim:
            conditions = among(region.conditions, np.array(columns))
            region = Region(region.x[:, columns], taken(region.kinds, columns), conditions)
        return Within(box, region, columns, is_support)

    def _keeps_to_runs(self, k: int) -> bool:
        """The runs' shape cuts no distribution, nor a range that was sent where there are none."""
        law, region = self.domain.inputs[k], self.region
        if law.is_random or (region.stepped[k] and not law.levels and k in self.named):
            return False
        return k not in self.named or not reach_of(law, region.x[:, k], self._gap).beyond

    @property
    def _gap(self) -> float:
        return usual_gap(len(self.region.x))

    @property
    def words(self) -> str:
        if self.given or self.domain.correlation:
            return "the given domain"
        return "the box around the runs" if self.domain.is_product else "the region of the runs"

    @property
    def law(self) -> str:
        """The `words`, with whatever was assumed."""
        domain, inferred = self.domain, self.inferred
        if (points := domain.all_points) is not None:
            return f"a list of {len(points):,} {'draws' if domain.draws else 'cases'}"
        logged = [self.inputs[k] for k in inferred if domain.inputs[k].is_logarithmic]
        free = [self.inputs[k] for k in inferred if not domain.inputs[k].is_pinned]
        clauses = []
        if self.given and free:
            clauses.append(f"with {listed(free, 6)} spread evenly over the runs")
        if logged:
            clauses.append(f"uniform in the logarithm of {listed(logged, 6)}")
        return ", ".join([self.words, *clauses])

    def notes(self, outputs: Sequence[int] | None = None) -> tuple[str, ...]:
        """Where an average of these outputs, or of all, rests on anything but the runs."""
        points = self.points(_PROBES)
        return (
            *self.where_runs_failed(outputs),
            *self.dropped_constraint(points),
            *self._extrapolation(points),
            *self._dependence(),
        )

    def where_runs_failed(self, outputs: Sequence[int] | None) -> Iterator[str]:
        """A simulator that breaks down often does so where the design does too."""
        runs = self.fitted.runs
        failures = self.fitted.failures(outputs)
        if len(failures.failed):
            share = failures.holds(self.points(_PROBES)).mean()
            yield (
                f"The simulator gave no result in {len(failures.failed):,} of {len(runs.x):,} "
                f"runs. Their surroundings hold "
                f"{f'about {100 * share:.2g}%' if share >= 1e-3 else 'under 0.1%'} of "
                f"{self.words}, and there the model's predictions stand in for it."
            )

    def dropped_constraint(self, points: np.ndarray) -> Iterator[str]:
        own = self.fitted.settings.domain
        if own and own.correlation and self.stands_alone and not self.domain.correlation:
            yield (
                "This takes the inputs to be independent, since a domain that names every input "
                "replaces the fit's. To keep their correlation, give it again."
            )
        if own and not all(each.holds(points, own.kinds).all() for each in own.constraint):
            yield (
                "This breaks the fit's constraint, since a domain that names every input replaces "
                "the fit's. To keep the constraint, give it again."
            )

    def _extrapolation(self, points: np.ndarray) -> Iterator[str]:
        region = self.region
        # Even a good design stops short of the faces, by a few times the gap between runs.
        margin = (region.high - region.low) * self._gap
        beyond = (points < region.low - margin) | (points > region.high + margin)
        # The ends of a category or an angle are arbitrary, so `outside` judges those.
        beyond &= (ordered := [not (kind.levels or kind.period) for kind in region.kinds])
        if (share := beyond.any(axis=1).mean()) > _NOTICEABLE:
            names = listed(np.compress(beyond.any(axis=0), self.inputs))
            yield (
                f"About {share:.0%} of {self.words} lies well beyond the runs, in {names}. "
                f"The model extrapolates there."
            )
        within = np.where(ordered, np.clip(points, region.low, region.high), points)
        share = region.outside(within).mean()
        if region.relations and region.is_off_surface(points).mean() > _NOTICEABLE:
            yield (
                f"In the runs, {region.ties(self.inputs)}, which {self.words} "
                f"ignores. Averages over it rest on extrapolation, and the shares of those inputs "
                f"are arbitrary."
            )
        elif share > _NOTICEABLE:
            yield (
                f"About {share:.0%} of {self.words} lies in corners or holes that the runs avoid. "
                f"The model extrapolates there."
            )

    def _dependence(self) -> Iterator[str]:
        """Spearman's test, where some input was taken to be independent without being told."""
        from scipy.stats import rankdata  # slow to import

        region = self.region
        if not self.inferred or not self.domain.is_product or region.relations:
            return
        varying = [k for k in region.varying if not self.domain.inputs[k].is_pinned]
        if len(columns := [k for k in varying if not region.kinds[k].levels]) < 2:
            return
        x = np.random.default_rng(0).permutation(region.x[:, columns])[:_MOST_RANKED]
        correlations = np.triu(np.corrcoef(rankdata(x, axis=0).T + np.eye(*x.T.shape) * 1e-9), 1)
        score = -special.ndtri(_BY_CHANCE / (len(columns) * (len(columns) - 1)))
        found = []
        for i, j in np.argwhere(np.abs(correlations) > _WEAK):
            count = len(np.unique(x[:, [i, j]], axis=0))  # the rows of a curve repeat its inputs
            strength = min(abs(correlations[i, j]), 1 - 1e-12)
            if np.arctanh(strength) * np.sqrt(max(count - 3, 0) / 1.06) > score:  # Fieller's form
                pair = " and ".join(self.inputs[columns[k]] for k in (i, j))
                found.append(f"{pair} ({correlations[i, j]:.2f})")
        if found:
            yield (
                f"The runs' inputs are dependent: the ranks of {listed(found, 4)} are correlated. "
                f"These figures take the inputs to be independent, and so are not those of the "
                f"law that the runs came from."
            )
