"""A set with a probability measure, and the commonest one: a product of independent inputs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..arguments import whole
from ..data.coding import Kinds, as_given
from ..data.inputs import REAL, Input
from ..data.quadrature import Rule, equally_weighted, product
from ..errors import InputError

_MOST_REJECTED = 2**22
_FEWEST_PER_AXIS = 4  # a product rule coarser than this loses to a Sobol sequence

Constraint = Callable[[np.ndarray], bool]


class Domain:
    """A set with a probability measure, given as the image of the uniform one on a cube.

    Its points hold each level of a category as its code; `design` gives points for users.

    Most are a tuple of independent inputs, perhaps cut by a constraint. One that is not has no
    `inputs`, and writes `from_unit`, `contains` and `reordered` for itself.
    """

    names: tuple[str, ...]
    constraint: Constraint | None = None

    @property
    def inputs(self) -> tuple[Input, ...]:
        return ()

    @property
    def kinds(self) -> Kinds:
        return tuple(each.kind for each in self.inputs) or (REAL,) * self.dim

    @property
    def dim(self) -> int:
        return len(self.names)

    @property
    def free_dim(self) -> int:
        """How many inputs take more than one value."""
        return self.dim - sum(each.is_pinned for each in self.inputs)

    @property
    def intrinsic_dim(self) -> int:
        """In how many directions a point can move without leaving the domain."""
        return sum(each.is_continuous for each in self.inputs)

    @property
    def is_product(self) -> bool:
        """Whether the inputs are independent, so that `axis` and `quadrature` apply."""
        return bool(self.inputs) and self.constraint is None

    @property
    def is_bounded(self) -> bool:
        return all(each.is_bounded for each in self.inputs)

    @property
    def all_points(self) -> np.ndarray | None:
        """Its points, if it is a list of equally likely ones."""
        return None

    def from_unit(self, u: np.ndarray) -> np.ndarray:
        """Carries uniform points of the unit cube to points of rho, before any constraint."""
        return np.column_stack([each.from_unit(u[:, k]) for k, each in enumerate(self.inputs)])

    def to_unit(self, points: np.ndarray) -> np.ndarray:
        """The inverse of `from_unit`, for a domain that has `inputs`."""
        return np.column_stack([each.to_unit(points[:, k]) for k, each in enumerate(self.inputs)])

    def contains(self, points: np.ndarray) -> np.ndarray:
        inside = np.ones(len(points), bool)
        for k, each in enumerate(self.inputs):
            inside &= each.contains(points[:, k])
        if self.constraint is not None:
            inside[inside] = [
                bool(self.constraint(point)) for point in as_given(points[inside], self.kinds)
            ]
        return inside

    def axis(self, k: int) -> "Domain":
        """One input, as a domain of its own."""
        return self._of_inputs((self.inputs[k],), default_names("x", 1), None)

    def reordered(self, order: Sequence[int]) -> "Domain":
        """The same domain, with its inputs taken in this order."""
        constraint = self.constraint and partial(_permuted, self.constraint, np.argsort(order))
        return self._of_inputs(taken(self.inputs, order), taken(self.names, order), constraint)

    def recoded(self, kinds: Kinds, names: Sequence[str]) -> "Domain":
        """The same domain for a model whose inputs are of these kinds, and so in its codes."""
        inputs = tuple(
            kind.measured_by(law, f"domain: {name}")
            for kind, law, name in zip(kinds, self.inputs, names, strict=False)
        )
        return self if inputs == self.inputs else Independent(inputs, self.names, self.constraint)

    def _of_inputs(self, inputs: Any, names: tuple[str, ...], constraint: Any) -> "Domain":
        """A domain of the same class, made of some of this one's inputs."""
        return Independent(inputs, names, constraint)

    def quadrature(self, axis: int, count: int) -> tuple[np.ndarray, np.ndarray]:
        """About `count` nodes of one input, and weights that sum to one. Up to 128 are Gauss's."""
        return self.inputs[axis].quadrature(count)

    def rule(self, size: int) -> Rule:
        """About `size` nodes over the whole domain, and weights that sum to one.

        Rules of different sizes have independent errors, so that their difference estimates them.
        """
        count = round(size ** (1 / self.dim))
        if self.is_product and count >= _FEWEST_PER_AXIS and count**self.dim <= 1.5 * size:
            return product([each.quadrature(count) for each in self.inputs])
        return equally_weighted(self.sobol(2 ** round(np.log2(size)), seed=size))  # balanced

    def sample(self, n: int, seed: int | np.random.Generator = 0) -> np.ndarray:
        """n independent draws from rho."""
        rng = np.random.default_rng(seed)
        return self._accepted(whole(n, "n"), lambda count: rng.random((count, self.dim)))

    def sobol(self, n: int, seed: int | np.random.Generator = 0) -> np.ndarray:
        """The first n points of a scrambled Sobol sequence for rho."""
        from scipy.stats import qmc  # slow to import, and prediction has no use for it

        sequence = qmc.Sobol(self.dim, bits=52, rng=np.random.default_rng(seed))
        return self._accepted(whole(n, "n"), sequence.random)

    def _accepted(self, n: int, draw: Callable[[int], np.ndarray]) -> np.ndarray:
        points, drawn = np.empty((0, self.dim)), 0
        while len(points) < n:
            if drawn > _MOST_REJECTED * (1 + len(points)) // 16:
                raise InputError(f"constraint: it held at {len(points)} of {drawn} points tried")
            count = drawn or 1 << (n - 1).bit_length()  # a Sobol sequence wants powers of two
            batch, drawn = self.from_unit(draw(count)), drawn + count
            points = np.concatenate([points, batch[self.contains(batch)]])
        return points[:n]


def default_names(stem: str, count: int) -> tuple[str, ...]:
    return (stem,) if count == 1 else tuple(f"{stem}{k + 1}" for k in range(count))


def taken(items: Sequence[Any], order: Sequence[int]) -> tuple[Any, ...]:
    return tuple(items[k] for k in order)


def _permuted(constraint: Constraint, order: np.ndarray, x: np.ndarray) -> bool:
    return constraint(x[order])


def set_fields(domain: Domain, **fields: Any) -> None:
    for name, value in fields.items():
        object.__setattr__(domain, name, value)


@dataclass(frozen=True)
class Independent(Domain):
    """Inputs of any kinds, which are independent until the constraint is applied."""

    inputs: tuple[Input, ...] = ()
    names: tuple[str, ...] = ()
    constraint: Constraint | None = None

    def __post_init__(self) -> None:
        set_fields(self, names=self.names or default_names("x", len(self.inputs)))
