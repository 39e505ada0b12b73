"""Domains that are not products: the sphere, and a list of points."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Any, NoReturn, Self

import numpy as np

from ..arguments import as_points, cell_array, with_names
from ..data.coding import Kinds, category_of, decode, encode, is_text
from ..data.conditions import conditions_in, filled
from ..data.inputs import REAL, Input
from ..data.quadrature import Rule, equally_weighted, gauss, product
from ..errors import InputError
from ..wording import listed
from .copula import Matrix
from .domain import Constraint, Domain, default_names, set_fields, taken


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
    """A finite list of points, each with the same weight. Columns of text are categories.

    A design or a search takes them for candidates. An average or a probability takes them for
    draws from a law, and allows for their being only a sample, unless `exact` says that they are
    all the cases that there are.
    """

    points: Any
    names: tuple[str, ...] = ()
    exact: bool = False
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
        if cells.ndim == 2:  # an input may be blank at the levels to which it does not apply
            cells = filled(cells, conditions_in(cells, kinds))
        if not len(points := np.array(as_points(cells))):
            raise InputError("points: a cloud needs at least one")
        set_fields(self, points=points, names=names, kinds=kinds, exact=bool(self.exact))

    @classmethod
    def of_codes(
        cls, points: Any, names: tuple[str, ...], kinds: Kinds, exact: bool = False
    ) -> Self:
        """From points that are encoded already."""
        return cls(points, names, exact)._with(kinds=kinds)

    def _with(self, **fields: Any) -> Self:
        set_fields(other := copy(self), **fields)
        return other

    @property
    def all_points(self) -> np.ndarray:
        return self.points

    @property
    def draws(self) -> int:
        return 0 if self.exact else len(self.points)

    def rule(self, size: int) -> Rule:
        chosen = np.random.default_rng(size).permutation(len(self.points))[:size]
        return equally_weighted(self.points[np.sort(chosen)])

    def from_unit(self, u: np.ndarray) -> np.ndarray:
        return self.points[np.minimum(u[:, 0] * len(self.points), len(self.points) - 1).astype(int)]

    def contains(self, points: np.ndarray) -> np.ndarray:
        near = self.points[np.isin(self.points[:, 0], points[:, 0])]
        members = set(map(tuple, near.tolist()))
        return np.array([tuple(point) in members for point in points.tolist()], bool)

    def reordered(self, order: Sequence[int]) -> Domain:
        names, kinds = taken(self.names, order), taken(self.kinds, order)
        return self._with(points=self.points[:, order], names=names, kinds=kinds)

    def recoded(self, kinds: Kinds, names: Sequence[str]) -> Domain:
        if kinds == self.kinds:
            return self
        points = encode(decode(self.points, self.kinds), kinds, names, "domain")
        return self._with(points=points, kinds=kinds)

    def restated(
        self, laws: Mapping[int, Input], constraint: Sequence[Constraint], correlation: Matrix = ()
    ) -> Domain:
        """Those of its points that lie in these ranges."""
        if correlation or any(law.is_random for law in laws.values()):
            return super().restated(laws, constraint)
        tests = [law.contains(self.points[:, k]) for k, law in laws.items()]
        tests += [each.holds(self.points, self.kinds) for each in constraint]
        if not (kept := np.all(tests, axis=0)).any():
            raise InputError(
                f"domain: none of the {len(self.points):,} points that it lists has those values. "
                f"To leave the list, give a domain that names all of {listed(self.names)}"
            )
        return self._with(points=self.points[kept])


class StandIn(Cloud):
    """Draws from a domain whose constraint was Python code, which a model file cannot hold."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError(
            "domain: the fit's constraint was a Python function that its file could not hold, and "
            "this question needs it. Give the whole domain again, with its constraint"
        )

    check_choosable = restated = _refuse
