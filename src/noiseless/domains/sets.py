"""Domains that are not products: the sphere, and a list of points."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..arguments import as_points, cell_array, with_names
from ..data.coding import Kinds, category_of, decode, encode, is_text
from ..data.inputs import REAL
from ..data.quadrature import Rule, equally_weighted, gauss, product
from ..errors import InputError
from .base import Domain, default_names, set_fields, taken


@dataclass(frozen=True)
class Sphere(Domain):
    """The unit sphere in three dimensions, with the uniform measure. Points are unit vectors."""

    names: tuple[str, ...] = ("x1", "x2", "x3")

    intrinsic_dim = 2

    def from_unit(self, u: np.ndarray) -> np.ndarray:
        height, angle = 2 * u[:, 0] - 1, 2 * np.pi * u[:, 1]  # Archimedes: height is uniform
        radius = np.sqrt(1 - height**2)
        return np.column_stack([radius * np.cos(angle), radius * np.sin(angle), height])

    def contains(self, points: np.ndarray) -> np.ndarray:
        return np.abs(np.linalg.norm(points, axis=1) - 1) < 1e-9

    def reordered(self, order: Sequence[int]) -> "Domain":
        return Sphere(taken(self.names, order))

    def rule(self, size: int) -> Rule:
        count = round(np.sqrt(size / 2))
        angles = np.arange(2 * count) / (2 * count), np.full(2 * count, 0.5 / count)
        square = product([gauss(count), angles])
        return Rule(self.from_unit(square.nodes), square.weights)


@dataclass(frozen=True, eq=False)
class Cloud(Domain):
    """A finite list of points, each with the same weight. Columns of text are categories."""

    points: Any
    names: tuple[str, ...] = ()
    kinds: Kinds = field(default=(), init=False)

    def __post_init__(self) -> None:
        cells, given = with_names(self.points, "points", self.names or None, cell_array)
        cells = cells.reshape(-1, 1) if cells.ndim < 2 else cells
        names = tuple(map(str, given or default_names("x", cells.shape[1])))
        columns = cells.T.tolist() if cells.dtype == object else [[]] * len(names)
        kinds = tuple(
            category_of(column, name) if is_text(column) else REAL
            for column, name in zip(columns, names, strict=False)
        )
        cells = encode(cells, kinds, names, "points")
        if not len(points := np.array(as_points(cells))):
            raise InputError("points: a cloud needs at least one")
        set_fields(self, points=points, names=names, kinds=kinds)

    @classmethod
    def of_codes(cls, points: Any, names: tuple[str, ...], kinds: Kinds) -> "Cloud":
        """From points that are encoded already."""
        set_fields(cloud := cls(points, names), kinds=kinds)
        return cloud

    @property
    def all_points(self) -> np.ndarray:
        return self.points

    def rule(self, size: int) -> Rule:
        chosen = np.random.default_rng(size).permutation(len(self.points))[:size]
        return equally_weighted(self.points[np.sort(chosen)])

    def from_unit(self, u: np.ndarray) -> np.ndarray:
        return self.points[(u[:, 0] * len(self.points)).astype(int)]

    def reordered(self, order: Sequence[int]) -> "Domain":
        return Cloud.of_codes(
            self.points[:, order], taken(self.names, order), taken(self.kinds, order)
        )

    def recoded(self, kinds: Kinds, names: Sequence[str]) -> "Domain":
        if kinds == self.kinds:
            return self
        points = encode(decode(self.points, self.kinds), kinds, names, "domain")
        return Cloud.of_codes(points, self.names, kinds)
