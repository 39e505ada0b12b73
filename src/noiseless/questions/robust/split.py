"""A domain in two parts: the inputs that are chosen, and those that vary by chance."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ...arguments import position_of
from ...domains import Box, Domain
from ...domains.copula import pairs_of
from ...domains.domain import taken
from ...errors import InputError
from ...wording import listed


@dataclass(frozen=True, eq=False)
class Roles:
    whole: Domain
    chosen: list[int]
    varying: list[int]
    designs: Domain
    noise: Domain

    @classmethod
    def of(cls, domain: Domain, noise: Any, names: tuple[str, ...]) -> Self:
        """`noise` lists inputs by these names or by position."""
        keys = list(noise) if np.iterable(noise) and not isinstance(noise, str) else [noise]
        varying = sorted({position_of(key, names, "noise") for key in keys})
        chosen = [k for k in range(domain.dim) if k not in varying]
        if not varying or not chosen:
            raise InputError(
                f"noise must name some of the inputs {listed(names)}, and leave some to be chosen"
            )
        if not domain.inputs:
            raise InputError("domain: with noise=, give each input a range or a distribution")
        designs = _part(domain, chosen, names)
        designs.check_choosable()
        return cls(domain, chosen, varying, designs, _part(domain, varying, names))

    def joined(self, designs: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Each design with each value of the noise, (k n, d)."""
        x = np.empty((len(designs), len(noise), self.whole.dim))
        x[:, :, self.chosen], x[:, :, self.varying] = designs[:, None], noise
        return x.reshape(-1, self.whole.dim)

    def at(self, design: np.ndarray) -> Domain:
        """The whole domain, with the chosen inputs pinned."""
        kinds, values = self.whole.kinds, zip(self.chosen, design[:, None], strict=True)
        return self.whole.restated({k: kinds[k].spanning(value) for k, value in values}, ())


def _part(domain: Domain, columns: list[int], names: tuple[str, ...]) -> Domain:
    rules = [each for each in domain.constraint if set(each.columns) & set(columns)]
    pairs = pairs_of(domain.correlation, names)
    own, places = taken(names, columns), np.cumsum(np.isin(range(domain.dim), columns)) - 1
    pairs = {pair: value for pair, value in pairs.items() if set(pair) & set(own)}
    ties = [taken(names, each.columns) for each in rules] + list(pairs)
    if across := [each for each in ties if not set(each) <= set(own)]:
        raise InputError(
            f"noise: a constraint or a correlation ties {listed(across[0])}, of which only some "
            f"are chosen. Make what it limits an output, and put that in subject_to"
        )
    rules = [each.moved(places.tolist()) for each in rules]
    return Box(taken(domain.inputs, columns), (), rules, own, pairs)
