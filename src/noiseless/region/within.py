"""The part of a domain that lies in the region of the runs."""

from dataclasses import dataclass

import numpy as np
from propcache.api import cached_property
from scipy import special

from ..domains import Domain
from ..domains.domain import set_fields
from .probes import settings
from .region import Region
from .relations import projected

_SHELL = 0.05  # of the ranges: the half thickness from which points are drawn onto a surface


@dataclass(frozen=True, eq=False)
class Within(Domain):
    """A box, less the corners and holes that the runs avoid, and on any surface that they keep to.

    Only the `columns` are cut so, and `region` is that of the runs in those. The box's own ends
    stand, even where they pass the runs.
    """

    box: Domain
    region: Region
    columns: list[int]
    is_support: bool  # a search may go wherever new points would; a law stops at the runs' edge

    is_cut = True

    def __post_init__(self) -> None:
        box = self.box
        set_fields(self, names=box.names, inputs=box.inputs, constraint=box.constraint)
        set_fields(self, correlation=box.correlation, blends=box.blends)

    def contains(self, points: np.ndarray) -> np.ndarray:
        inside, region = self.box.contains(points), self.region
        x = points[inside][:, self.columns]
        x = np.where([not kind.levels for kind in region.kinds], x.clip(region.low, region.high), x)
        inside[inside] = ~(region.outside(x) if self.is_support else region.avoids(x))
        return inside

    def from_unit(self, u: np.ndarray) -> np.ndarray:
        return self._on_surface(self.box.from_unit(u), u)

    def from_scores(self, z: np.ndarray) -> np.ndarray:
        return self._on_surface(self.box.from_scores(z), special.ndtr(z))

    def _on_surface(self, points: np.ndarray, u: np.ndarray) -> np.ndarray:
        """A thin shell projects evenly onto its surface. Points beyond the shell become NaN."""
        region, x, u = self.region, points[:, self.columns], u[:, self.columns]
        if region.stepped.any():
            x[:, region.stepped] = settings(region, u)
        x += region.tied * self._movable * _SHELL * region.width * (2 * u - 1)
        points[:, self.columns] = moved = self._projected(x)
        points[np.linalg.norm((moved - x) / region.width, axis=1) >= _SHELL] = np.nan
        return points

    def designs(self, u: np.ndarray) -> np.ndarray:
        points = self.box.designs(u)
        x = points[:, self.columns]
        for j, k, pairs in self.properties:
            x[:, j] = np.interp(x[:, k], *pairs.T)
        points[:, self.columns] = self._projected(x)
        return points

    @cached_property
    def properties(self) -> list[tuple[int, int, np.ndarray]]:
        """Inputs that follow a category, as density does a material: with it, and their values."""
        region, found = self.region, []
        for j in np.flatnonzero(region.stepped & ~region.switches & (region.high > region.low)):
            for k in region.categories:
                pairs = np.unique(region.x[:, [k, int(j)]], axis=0)
                if np.all(np.diff(pairs[:, 0]) > 0):
                    found.append((int(j), k, pairs))
        return found

    @cached_property
    def _movable(self) -> np.ndarray:
        """A blend that was declared is kept to already."""
        is_continuous = [self.inputs[k].is_continuous for k in self.columns]
        return ~self.region.stepped & ~self.blended[self.columns] & is_continuous

    def _projected(self, x: np.ndarray) -> np.ndarray:
        if not (region := self.region).relations:
            return x
        t = projected(region.unit(x), region.relations, self._movable)
        return np.where(self._movable & region.tied, region.low + t * region.width, x)
