"""The one rule by which a domain that names only some inputs, or none, becomes whole."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..data.inputs import REAL, Input, LogUniform
from ..data.kinds import Integer
from ..domains import Box, Domain
from ..domains.copula import Matrix
from ..domains.domain import Constraint
from .region import Region
from .scaling import Scaling


@dataclass(frozen=True, eq=False)
class Completion:
    """A whole domain, which remembers where its inputs' laws came from."""

    domain: Domain
    inferred: tuple[int, ...]  # the inputs that nobody gave a law, and that follow the runs
    named: tuple[int, ...] = ()  # those whose laws a question changed

    @classmethod
    def of_runs(cls, region: Region, names: tuple[str, ...]) -> Self:
        return cls(Box(laws_of(region), names=names), tuple(range(len(names))))

    @classmethod
    def of_fit(cls, given: Domain, inferred: tuple[int, ...], region: Region) -> Self:
        """From the domain that a fit is given, or that an earlier one made whole."""
        if REAL in given.inputs:
            return cls.of_runs(region, given.names).stating(given)
        laws = laws_of(region) if inferred else []  # the runs may have grown in number
        return cls(given.restated({k: laws[k] for k in inferred}, ()) if laws else given, inferred)

    def stating(self, given: Domain) -> Self:
        """A domain that names every input stands alone. Any other changes only what it names.

        It is as `Runs.arranged` gives it.
        """
        if REAL not in given.inputs:
            return type(self)(given, (), tuple(range(given.dim)))
        laws = {k: law for k, law in enumerate(given.inputs) if law != REAL}
        return self.with_laws(laws, given.constraint, given.correlation)

    def with_laws(
        self,
        laws: dict[int, Input],
        constraint: Sequence[Constraint] = (),
        correlation: Matrix = (),
    ) -> Self:
        """To give an input the law that it has changes nothing."""
        own = dict(enumerate(self.domain.inputs))
        changes = {k: law for k, law in laws.items() if law != own.get(k)}
        more = changes, constraint, correlation
        domain = self.domain.restated(*more) if any(more) else self.domain
        inferred = tuple(k for k in self.inferred if k not in laws)
        return type(self)(domain, inferred, tuple(sorted({*self.named, *changes})))


def laws_of(region: Region) -> list[Input]:
    """For each input, an even law over its runs: in its logarithm, if they are spaced so."""
    scaling = Scaling.of(region.x, region.kinds)
    logarithmic = scaling.log & (scaling.poles == 0) & (region.low > 0) & ~region.tied
    laws = [kind.spanning(column) for kind, column in zip(region.kinds, region.x.T, strict=True)]
    for k in np.flatnonzero([kind == REAL for kind in region.kinds]):
        if region.switches[k]:
            laws[k] = Integer(0, 1)
        elif logarithmic[k]:
            laws[k] = LogUniform(float(region.low[k]), float(region.high[k]))
    return laws
