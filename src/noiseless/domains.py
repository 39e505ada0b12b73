"""Where the inputs live. A domain carries its probability measure rho."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from propcache.api import cached_property

from .arguments import as_points, cell_array, number, real_array, whole, with_names
from .data.coding import Kinds, as_given, is_text
from .data.distributions import as_distribution, is_distribution
from .data.inputs import REAL, Fixed, Input, LogUniform, NormalInput, Uniform
from .data.kinds import Category
from .data.quadrature import Rule, equally_weighted, gauss, product
from .errors import InputError
from .frames import as_frame, as_record, is_series
from .wording import listed

_MOST_REJECTED = 2**22
_FEWEST_PER_AXIS = 4  # a product rule coarser than this loses to a Sobol sequence

Constraint = Callable[[np.ndarray], bool]


class Domain:
    """A set with a probability measure, given as the image of the uniform one on a cube.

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
        return self._of_inputs(_taken(self.inputs, order), _taken(self.names, order), constraint)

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


def _taken(items: Sequence[Any], order: Sequence[int]) -> tuple[Any, ...]:
    return tuple(items[k] for k in order)


def _permuted(constraint: Constraint, order: np.ndarray, x: np.ndarray) -> bool:
    return constraint(x[order])


def _set(domain: Domain, **fields: Any) -> None:
    for name, value in fields.items():
        object.__setattr__(domain, name, value)


@dataclass(frozen=True)
class Independent(Domain):
    """Inputs of any kinds, which are independent until the constraint is applied."""

    inputs: tuple[Input, ...] = ()
    names: tuple[str, ...] = ()
    constraint: Constraint | None = None

    def __post_init__(self) -> None:
        _set(self, names=self.names or default_names("x", len(self.inputs)))


def as_input(entry: Any, name: str) -> Input:
    """What one entry of a domain stands for."""
    if isinstance(entry, Input):
        return entry
    if is_distribution(entry):
        return as_distribution(entry, name)
    if isinstance(entry, str | bool | np.bool_):
        return Category([entry])
    cells = cell_array(entry, name) if not isinstance(entry, set | type) else np.empty(0)
    if cells.dtype == float and not cells.ndim and np.isfinite(cells):
        return Fixed(float(cells))
    if cells.shape != (2,) or is_text(cells.tolist() * 2):
        raise InputError(
            f"{name} must be a pair (low, high), an Integer, Category or Angle, a SciPy "
            f"distribution or one value, not {entry!r}. A list of choices goes in Category([...])"
        )
    low, high = real_array(cells, name).tolist()
    if not -np.inf < low < high < np.inf:
        raise InputError(f"{name} must be finite and rising, not {low}, {high}")
    return Uniform(low, high)


def _entries(bounds: Any) -> Mapping[Any, Any]:
    """Each input's entry, by name or position, if they are not all pairs of numbers."""
    if isinstance(bounds, Input) or is_distribution(bounds):
        return {0: bounds}
    if isinstance(bounds, Mapping):
        entries = bounds
    elif type(bounds) in (list, tuple):
        entries = dict(enumerate(bounds))
        if all(isinstance(entry, Real) for entry in bounds):  # one pair
            return {}
    else:
        return {}
    return {} if all(map(_is_pair, entries.values())) else entries


def _is_pair(entry: Any) -> bool:
    is_sequence = hasattr(entry, "__len__") and np.iterable(entry) and not isinstance(entry, set)
    return is_sequence and len(entry) == 2 and all(_is_number(end) for end in entry)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _logged(log: Any, names: tuple[str, ...], allowed: Any) -> tuple[int, ...]:
    positions: dict[Any, int] = {key: k for k, name in enumerate(names) for key in (k, name)}
    keys = [log] if isinstance(log, str | int) else log
    for key in keys:
        if key not in positions or not allowed[positions[key]]:
            raise InputError(f"log: {key!r} is not an input with positive bounds")
    return tuple(sorted({positions[key] for key in keys}))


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

    In place of a pair, an input may be an `Integer`, a `Category`, an `Angle`, a continuous
    distribution of SciPy's, or one value. The result is then a domain of those inputs.
    """

    bounds: Any
    log: Sequence[Any] = ()
    constraint: Constraint | None = None
    names: tuple[str, ...] = ()

    def __new__(
        cls, bounds: Any = None, log: Any = (), constraint: Any = None, names: Any = ()
    ) -> Any:
        if not (entries := _entries(bounds)):
            return super().__new__(cls)
        names = tuple(map(str, bounds if isinstance(bounds, Mapping) else names))
        names = names or default_names("x", len(entries))
        if len(names) != len(entries):
            raise InputError(f"names has {len(names)} entries, but bounds has {len(entries)}")
        inputs = list(map(as_input, entries.values(), [f"bounds of {name}" for name in names]))
        for k in _logged(log, names, [type(one) is Uniform and one.low > 0 for one in inputs]):
            inputs[k] = LogUniform(*inputs[k].ends)
        return Independent(tuple(inputs), names, constraint)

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
        logged = _logged(self.log, names, pairs[:, 0] > 0)
        _set(self, bounds=tuple(map(tuple, pairs.tolist())), log=logged, names=names)

    @property
    def low(self) -> np.ndarray:
        return np.array(self.bounds)[:, 0]

    @property
    def high(self) -> np.ndarray:
        return np.array(self.bounds)[:, 1]

    @cached_property
    def inputs(self) -> tuple[Input, ...]:
        kinds = (LogUniform if k in self.log else Uniform for k in range(self.dim))
        return tuple(kind(*pair) for kind, pair in zip(kinds, self.bounds, strict=True))

    def _of_inputs(self, inputs: Any, names: tuple[str, ...], constraint: Any) -> Domain:
        log = [k for k, each in enumerate(inputs) if each.is_logarithmic]
        return Box([each.ends for each in inputs], log, constraint, names)


@dataclass(frozen=True)
class Normal(Domain):
    """Independent normal inputs.

    `mean` and `std` are each one number, a list with one for each input, or a dict by name. `std`
    is 1 by default. As with `Box`, the first argument may be a dict of pairs, here (mean, std).
    """

    mean: Any = 0.0
    std: Any = None
    names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        mean, std = _by_name(self.mean, "mean"), _by_name(self.std, "std")
        if isinstance(mean, dict) and any(map(np.ndim, mean.values())):
            if std is not None or any(np.shape(pair) != (2,) for pair in mean.values()):
                raise InputError("mean: give each name a number, or a pair (mean, std) and no std")
            mean, std = ({name: [*pair][k] for name, pair in mean.items()} for k in (0, 1))
        std = 1.0 if std is None else std
        given = (self.names,) if isinstance(self.names, str) else tuple(map(str, self.names))
        names = given or next((tuple(each) for each in (mean, std) if isinstance(each, dict)), ())
        if names and not given and any(np.size(each) > 1 for each in (mean, std)):
            raise InputError("mean and std: if one has names, the other needs them too")
        names = names or default_names("x", max(np.size(mean), np.size(std)))
        mean = tuple(number(value, "mean", -np.inf) for value in _for_each(names, mean, "mean"))
        std = tuple(number(value, "std") for value in _for_each(names, std, "std"))
        _set(self, mean=mean, std=std, names=names)

    @cached_property
    def inputs(self) -> tuple[Input, ...]:
        return tuple(map(NormalInput, self.mean, self.std))

    def _of_inputs(self, inputs: Any, names: tuple[str, ...], constraint: Any) -> Domain:
        return Normal([each.mean for each in inputs], [each.std for each in inputs], names)


def _by_name(value: Any, argument: str) -> Any:
    """A dict if the value carries names, and otherwise the value as it is."""
    if isinstance(value, Mapping):
        return {str(name): item for name, item in value.items()}
    if (frame := as_frame(value, argument)) is not None and not is_series(frame):
        raise InputError(f"{argument}: give a column of the data frame, not the whole of it")
    return (type(value) not in (list, tuple) and as_record(value, argument)) or value


def _for_each(names: tuple[str, ...], values: Any, argument: str) -> list[Any]:
    if isinstance(values, dict):
        if set(values) != set(names):
            raise InputError(
                f"{argument} names {listed(values)}, but the inputs are {listed(names)}"
            )
        return [values[name] for name in names]
    values = list(np.atleast_1d(values))
    if not values or len(values) not in (1, len(names)):
        raise InputError("mean, std and names must have the same length")
    return values * (len(names) // len(values))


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
        return Sphere(_taken(self.names, order))

    def rule(self, size: int) -> Rule:
        count = round(np.sqrt(size / 2))
        angles = np.arange(2 * count) / (2 * count), np.full(2 * count, 0.5 / count)
        square = product([gauss(count), angles])
        return Rule(self.from_unit(square.nodes), square.weights)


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

    @property
    def all_points(self) -> np.ndarray:
        return self.points

    def rule(self, size: int) -> Rule:
        chosen = np.random.default_rng(size).permutation(len(self.points))[:size]
        return equally_weighted(self.points[np.sort(chosen)])

    def from_unit(self, u: np.ndarray) -> np.ndarray:
        return self.points[(u[:, 0] * len(self.points)).astype(int)]

    def reordered(self, order: Sequence[int]) -> "Domain":
        return Cloud(self.points[:, order], _taken(self.names, order))


def as_domain(domain: Any) -> Domain:
    """A domain as it is; a list or dict of inputs stands for their product."""
    return domain if isinstance(domain, Domain) else Box(domain)
