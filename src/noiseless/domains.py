"""Where the inputs live. A domain carries its probability measure rho."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from .arguments import as_points, number, real_array, whole, with_names
from .errors import InputError
from .frames import as_frame, as_record, is_series

_MOST_REJECTED = 2**22


class Domain:
    """A set with a probability measure, given as the image of the uniform one on a cube."""

    names: tuple[str, ...]

    @property
    def dim(self) -> int:
        return len(self.names)

    def from_unit(self, u: np.ndarray) -> np.ndarray:
        """Carries uniform points of the unit cube to points of rho, before any constraint."""
        raise NotImplementedError

    def contains(self, points: np.ndarray) -> np.ndarray:
        return np.ones(len(points), bool)

    @property
    def is_product(self) -> bool:
        """Whether the inputs are independent, so that `axis` and `quadrature` apply."""
        return False

    def axis(self, k: int) -> "Domain":
        """One input, as a domain of its own."""
        raise NotImplementedError

    def quadrature(self, axis: int, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Gauss nodes of one input, and weights that sum to one."""
        raise NotImplementedError

    def reordered(self, order: Sequence[int]) -> "Domain":
        """The same domain, with its inputs taken in this order."""
        raise NotImplementedError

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


def _taken(items: Sequence[Any], order: Sequence[int]) -> tuple[Any, ...]:
    return tuple(items[k] for k in order)


def _permuted(constraint: Callable[[np.ndarray], bool], order: np.ndarray, x: np.ndarray) -> bool:
    return constraint(x[order])


def _set(domain: Domain, **fields: Any) -> None:
    for name, value in fields.items():
        object.__setattr__(domain, name, value)


def _named_bounds(bounds: Any) -> Mapping[Any, Any]:
    """Each input's pair by name, or nothing if the inputs have no names."""
    if isinstance(bounds, Mapping):
        return bounds
    if (frame := as_frame(bounds, "bounds")) is not None and not is_series(frame):
        raise InputError(
            "bounds: a data frame could hold them in its rows or its columns. Give a dict from "
            "each name to (low, high), or Cloud(frame) if its rows are candidates"
        )
    # A list is the pairs in order, and a record of two numbers is one pair, whatever it calls them.
    record = {} if type(bounds) in (list, tuple) else as_record(bounds, "bounds")
    return record if all(map(np.ndim, record.values())) else {}


@dataclass(frozen=True)
class Box(Domain):
    """A box with the uniform measure.

    `bounds` is a list of (low, high), or a dict from each input's name to its pair. The inputs
    in `log`, given by name or position, are uniform in their logarithm. `constraint` takes one
    point and says whether it is allowed.
    """

    bounds: Any
    log: Sequence[Any] = ()
    constraint: Callable[[np.ndarray], bool] | None = None
    names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        named = _named_bounds(self.bounds)
        pairs = np.atleast_2d(real_array([*named.values()] if named else self.bounds, "bounds"))
        if pairs.ndim != 2 or pairs.shape[1] != 2:
            raise InputError(f"bounds must be a (low, high) pair for each input, not {self.bounds}")
        names = tuple(map(str, named or self.names))
        names = names or default_names("x", len(pairs))
        for name, (low, high) in zip(names, pairs, strict=True):
            if not -np.inf < low < high < np.inf:
                raise InputError(f"bounds of {name} must be finite and rising, not {low}, {high}")
        positions: dict[Any, int] = {key: k for k, name in enumerate(names) for key in (k, name)}
        log = [self.log] if isinstance(self.log, str | int) else self.log
        for key in log:
            if key not in positions or pairs[positions[key], 0] <= 0:
                raise InputError(f"log: {key!r} is not an input with positive bounds")
        logged = tuple(sorted({positions[key] for key in log}))
        _set(self, bounds=tuple(map(tuple, pairs.tolist())), log=logged, names=names)

    @property
    def low(self) -> np.ndarray:
        return np.array(self.bounds)[:, 0]

    @property
    def high(self) -> np.ndarray:
        return np.array(self.bounds)[:, 1]

    @property
    def is_product(self) -> bool:
        return self.constraint is None

    def _along(self, axis: int, u: np.ndarray) -> np.ndarray:
        low, high = self.bounds[axis]
        values = low * (high / low) ** u if axis in self.log else low + (high - low) * u
        return np.clip(values, low, high)

    def from_unit(self, u: np.ndarray) -> np.ndarray:
        return np.column_stack([self._along(axis, u[:, axis]) for axis in range(self.dim)])

    def to_unit(self, points: np.ndarray) -> np.ndarray:
        scaled = np.vstack([self.low, self.high, points])
        scaled[:, self.log] = np.log(scaled[:, self.log])
        return (scaled[2:] - scaled[0]) / (scaled[1] - scaled[0])

    def contains(self, points: np.ndarray) -> np.ndarray:
        inside = np.all((self.low <= points) & (points <= self.high), axis=1)
        if self.constraint is not None:
            inside[inside] = [bool(self.constraint(point)) for point in points[inside]]
        return inside

    def reordered(self, order: Sequence[int]) -> "Domain":
        constraint = self.constraint and partial(_permuted, self.constraint, np.argsort(order))
        log = [order.index(k) for k in self.log]
        return Box(_taken(self.bounds, order), log, constraint, _taken(self.names, order))

    def axis(self, k: int) -> "Domain":
        return Box([self.bounds[k]], log=[0] if k in self.log else [])

    def quadrature(self, axis: int, count: int) -> tuple[np.ndarray, np.ndarray]:
        nodes, weights = special.roots_legendre(count)
        return self._along(axis, (nodes + 1) / 2), weights / 2


@dataclass(frozen=True)
class Normal(Domain):
    """Independent normal inputs. `mean` and `std` are numbers, or one for each input."""

    mean: Any = 0.0
    std: Any = 1.0
    names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        mean = [number(value, "mean", -np.inf) for value in np.atleast_1d(self.mean)]
        std = [number(value, "std") for value in np.atleast_1d(self.std)]
        dim = max(len(mean), len(std))
        names = tuple(self.names) or default_names("x", dim)
        if {len(mean), len(std)} - {1, dim} or len(names) != dim:
            raise InputError("mean, std and names must have the same length")
        mean, std = mean * (dim // len(mean)), std * (dim // len(std))
        _set(self, mean=tuple(mean), std=tuple(std), names=names)

    @property
    def is_product(self) -> bool:
        return True

    def from_unit(self, u: np.ndarray) -> np.ndarray:
        return special.ndtri(np.clip(u, 2.0**-53, 1 - 2.0**-53)) * self.std + self.mean

    def reordered(self, order: Sequence[int]) -> "Domain":
        return Normal(_taken(self.mean, order), _taken(self.std, order), _taken(self.names, order))

    def axis(self, k: int) -> "Domain":
        return Normal(self.mean[k], self.std[k])

    def quadrature(self, axis: int, count: int) -> tuple[np.ndarray, np.ndarray]:
        nodes, weights = special.roots_hermitenorm(count)
        return self.mean[axis] + self.std[axis] * nodes, weights / weights.sum()


@dataclass(frozen=True)
class Sphere(Domain):
    """The unit sphere in three dimensions, with the uniform measure. Points are unit vectors."""

    names: tuple[str, ...] = ("x1", "x2", "x3")

    def from_unit(self, u: np.ndarray) -> np.ndarray:
        height, angle = 2 * u[:, 0] - 1, 2 * np.pi * u[:, 1]  # Archimedes: height is uniform
        radius = np.sqrt(1 - height**2)
        return np.column_stack([radius * np.cos(angle), radius * np.sin(angle), height])

    def contains(self, points: np.ndarray) -> np.ndarray:
        return np.abs(np.linalg.norm(points, axis=1) - 1) < 1e-9

    def reordered(self, order: Sequence[int]) -> "Domain":
        return Sphere(_taken(self.names, order))


@dataclass(frozen=True, eq=False)
class Cloud(Domain):
    """A finite list of points, each with the same weight."""

    points: Any
    names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        points, names = with_names(self.points, "points", self.names or None)
        points, names = np.array(as_points(points)), tuple(map(str, names or ()))
        if not len(points):
            raise InputError("points: a cloud needs at least one")
        _set(self, points=points, names=names or default_names("x", points.shape[1]))

    def from_unit(self, u: np.ndarray) -> np.ndarray:
        return self.points[(u[:, 0] * len(self.points)).astype(int)]

    def reordered(self, order: Sequence[int]) -> "Domain":
        return Cloud(self.points[:, order], _taken(self.names, order))


def as_domain(domain: Any) -> Domain:
    """A domain as it is; bounds, as a list or dict, stand for their box."""
    return domain if isinstance(domain, Domain) else Box(domain)
