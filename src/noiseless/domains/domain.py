"""A set with a probability measure."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from propcache.api import cached_property
from scipy import special

from ..arguments import whole
from ..data.coding import Kinds
from ..data.inputs import REAL, Input, Uniform, normal_score
from ..data.quadrature import Rule, equally_weighted, product
from ..errors import InputError
from ..wording import listed
from .blends import BlendRule, nearest_in
from .copula import Matrix
from .formulas import ConstraintFormula
from .tracing import Predicate

_MOST_REJECTED = 2**22
_FEWEST_PER_AXIS = 4  # a product rule coarser than this loses to a Sobol sequence

Constraint = ConstraintFormula | Predicate


class Domain:
    """Where the inputs may lie, which `contains` tells, and how likely each place is: a law rho,
    given as the image of the uniform one on a cube, or of standard normal scores.

    Its points hold each level of a category as its code; `design` gives points for users.

    Most are a tuple of `inputs`, which may be correlated, cut by any constraints. One that has no
    inputs writes `from_unit`, `contains` and `reordered` for itself.
    """

    names: tuple[str, ...]
    inputs: tuple[Input, ...] = ()
    constraint: tuple[Constraint, ...] = ()  # all of them hold
    correlation: Matrix = ()  # of the inputs' normal scores
    blends: tuple[BlendRule, ...] = ()  # the constraints that are met by construction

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
        equations = sum(each.plane.is_equation for each in self.blends)
        return sum(each.is_continuous for each in self.inputs) - equations

    @property
    def is_product(self) -> bool:
        """Whether the inputs are independent."""
        return not (self.is_cut or self.correlation)

    @property
    def is_cut(self) -> bool:
        """Whether it may lack a point at which each input has one of its own values."""
        return bool(self.constraint) or not self.inputs

    @property
    def blended(self) -> np.ndarray:
        """Which inputs are drawn together, and so not from their own laws."""
        return np.isin(range(self.dim), [k for each in self.blends for k in each.members])

    @property
    def is_bounded(self) -> bool:
        return all(each.is_bounded for each in self.inputs)

    @property
    def all_points(self) -> np.ndarray | None:
        """Its points, if it is a list of equally likely ones."""
        return None

    @property
    def draws(self) -> int:
        """How many there are, if its law is known only by a sample; or else 0."""
        return 0

    def from_unit(self, u: np.ndarray) -> np.ndarray:
        """Carries uniform points of the unit cube to points of rho, before any rejection."""
        if self.correlation:
            return self.from_scores(normal_score(u))
        return self.blend(self.designs(u), u)

    def from_scores(self, z: np.ndarray) -> np.ndarray:
        """As `from_unit`, of standard normal points, which keep their digits far into the tails."""
        if not self.inputs:
            return self.from_unit(special.ndtr(z))
        own = z @ self.mixing.T if self.correlation else z
        x = np.column_stack([each.from_score(own[:, k]) for k, each in enumerate(self.inputs)])
        return self.blend(x, special.ndtr(z)) if self.blends else x

    def to_scores(self, points: np.ndarray) -> np.ndarray:
        """The inverse of `from_scores`, for a domain that has `inputs`."""
        z = np.column_stack([each.to_score(points[:, k]) for k, each in enumerate(self.inputs)])
        for each in self.blends:
            z[:, each.members] = normal_score(each.quantiles(points))
        return np.linalg.solve(self.mixing, z.T).T if self.correlation else z

    def given_score(self, z: np.ndarray, k: int, own: np.ndarray) -> np.ndarray:
        """Standard normal points, moved so that input k has these scores in its own law. The other
        inputs then have their law given that.
        """
        along = self.mixing[k]
        return z + np.outer(own - z @ along, along)

    @property
    def mixing(self) -> np.ndarray:
        """The matrix that takes independent scores to the inputs' own."""
        return np.linalg.cholesky(self.correlation) if self.correlation else np.eye(self.dim)

    def blend(self, points: np.ndarray, u: np.ndarray) -> np.ndarray:
        for each in self.blends:
            points = each.drawn(points, u)
        return points

    def designs(self, u: np.ndarray) -> np.ndarray:
        """For a search, which needs a point for every u and cares for no law: each input alone."""
        if not self.inputs:
            return self.from_unit(u)
        low, high, others = self._ranges
        points = np.minimum(np.maximum(low + (high - low) * u, low), high)
        for k in others:
            points[:, k] = self.inputs[k].from_unit(u[:, k])
        return points

    @cached_property
    def _ranges(self) -> tuple[np.ndarray, np.ndarray, list[int]]:
        """The ends of the plain ranges, which a descent maps all at once; and the other inputs."""
        ends = np.transpose([e.ends if type(e) is Uniform else (0, 1) for e in self.inputs])
        others = [k for k, each in enumerate(self.inputs) if type(each) is not Uniform]
        return ends[0], ends[1], others

    def to_unit(self, points: np.ndarray) -> np.ndarray:
        """The inverse of `designs`, for a domain that has `inputs`."""
        return np.column_stack([each.to_unit(points[:, k]) for k, each in enumerate(self.inputs)])

    def nearest(self, points: np.ndarray) -> np.ndarray:
        """The nearest points that meet the constraints which would never be met by chance."""
        return nearest_in(self.blends, self.inputs, points) if self.blends else points

    def coordinates(self, points: np.ndarray) -> np.ndarray:
        """For measuring distances in a domain that has `inputs`, which is about a unit wide."""
        return np.hstack([each.coordinates(points[:, k]) for k, each in enumerate(self.inputs)])

    def contains(self, points: np.ndarray) -> np.ndarray:
        inside = np.ones(len(points), bool)
        for k, each in enumerate(self.inputs):
            inside &= each.contains(points[:, k])
        for rule in self.constraint:
            inside[inside] = rule.holds(points[inside], self.kinds)
        return inside

    def slacks(self, points: np.ndarray) -> np.ndarray:
        """(k, c): functions that are not negative in the domain, for a descent to follow."""
        found = [slack for each in self.constraint for slack in each.slacks(points, self.kinds)]
        return np.reshape(found, (len(found), len(points))).T

    def residuals(self, points: np.ndarray) -> np.ndarray:
        """(k, e): functions that are zero in the domain, for a descent to keep so."""
        planes = (each.plane for each in self.blends if each.plane.is_equation)
        return np.column_stack([points[:, :0], *(points @ p.row - p.level for p in planes)])

    def check_choosable(self) -> None:
        """Refuses a domain whose points are not the designer's to choose."""
        if names := [n for n, law in zip(self.names, self.inputs, strict=False) if law.is_random]:
            raise InputError(
                f"domain: {listed(names)} {'is' if len(names) == 1 else 'are'} random, and an "
                f"optimum cannot choose the value of a random input. Name {names[0]} in `noise`, "
                f"for the best design on average. Fix {names[0]} at one value, such as a cautious "
                f"quantile. Or, if it is yours to choose, give it a range, or levels without "
                f"weights"
            )

    def axis(self, k: int) -> "Domain":
        """One input, as a domain of its own."""
        raise NotImplementedError

    def reordered(self, order: Sequence[int]) -> "Domain":
        """The same domain, with its inputs taken in this order."""
        raise NotImplementedError

    def recoded(self, kinds: Kinds, names: Sequence[str]) -> "Domain":
        """The same domain for a model whose inputs are of these kinds, and so in its codes."""
        return self

    def restated(
        self, laws: Mapping[int, Input], constraint: Sequence[Constraint], correlation: Matrix = ()
    ) -> "Domain":
        """With other laws for some inputs, and further constraints or correlations."""
        raise InputError(
            f"domain: the inputs of a {type(self).__name__} cannot be changed one at a time; give "
            f"a domain that names all of {listed(self.names)}"
        )

    def share_kept(self, rng: np.random.Generator) -> float:
        """An estimate of the probability that the constraints leave of the inputs' own laws."""
        from scipy.stats import qmc  # slow to import

        if not (self.is_cut and self.inputs):
            return 1.0
        sequence, kept = qmc.Sobol(self.dim, rng=rng), 0
        while kept < 128 and sequence.num_generated < 2**17:
            kept += self.contains(
                self.from_unit(sequence.random(sequence.num_generated or 2048))
            ).sum()
        return max(kept, 1) / sequence.num_generated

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
        """The first n points of a scrambled Sobol sequence for rho, with levels as their codes."""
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


def set_fields(domain: Domain, **fields: Any) -> None:
    for name, value in fields.items():
        object.__setattr__(domain, name, value)
