"""Where a search may go, as the image of a unit cube."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from propcache.api import cached_property

from ...domains import Box, Domain
from ...region.failures import FailureRegion

Test = Callable[[np.ndarray], np.ndarray]  # of points, (k, d), to whether each passes
Wall = Callable[[np.ndarray], np.ndarray]  # to a smooth function that must not be negative

_STEP = 2.0**-20


@dataclass(frozen=True, eq=False)
class Space:
    """A domain, less the points that fail a test or lie past a wall."""

    domain: Domain
    tests: tuple[Test, ...] = ()
    walls: tuple[Wall, ...] = ()
    is_loose: bool = False  # whether points may leave a blend, which a descent keeps to by itself

    def where(self, test: Test) -> Self:
        return replace(self, tests=(*self.tests, test))

    def clear_of(self, failures: FailureRegion, clearance: float) -> Self:
        if not len(failures.failed):
            return self
        return replace(self, walls=(*self.walls, lambda x: failures.clearance(x) - clearance))

    def slacks(self, u: np.ndarray) -> np.ndarray:
        """(k, c): the domain's and the walls'. A descent can follow these, and no test."""
        x = self.points(u)
        return np.column_stack([self.domain.slacks(x), *(wall(x) for wall in self.walls)])

    @cached_property
    def continuous(self) -> np.ndarray:
        """Along which of the cube's axes points move smoothly."""
        if not self.domain.inputs:
            return np.full(self.domain.dim, self.domain.all_points is None)
        return np.array([each.is_continuous for each in self.domain.inputs])

    def points(self, u: np.ndarray) -> np.ndarray:
        x = self.domain.designs(u)
        return x if self.is_loose else self.domain.nearest(x)

    def settled(self, u: np.ndarray) -> np.ndarray:
        """The same points, given where they need no moving onto a blend."""
        return self.unit(self.points(u)) if self.domain.blends else u

    def normals(self, u: np.ndarray) -> np.ndarray:
        """At one point, the slopes of the domain's equations along the continuous axes."""
        return self.jacobian(lambda u: self.domain.residuals(self.domain.designs(u)), u)

    def unit(self, x: np.ndarray) -> np.ndarray:
        """Where these points lie in the cube, or would if moved in. Empty if that is not known."""
        if not self.domain.inputs:
            return x[:0]
        ends = np.transpose([each.ends for each in self.domain.inputs])
        return np.clip(self.domain.to_unit(np.clip(x, *ends)), 0, 1)

    def jacobian(self, function: Callable[[np.ndarray], np.ndarray], u: np.ndarray) -> np.ndarray:
        """Of `points` or `slacks` at one point, with a column for each continuous axis."""
        steps = _STEP * np.eye(len(u))[self.continuous]
        ahead, behind = np.minimum(u + steps, 1), np.maximum(u - steps, 0)
        a, b = np.split(function(np.vstack([ahead, behind])), 2)
        return (a - b).T / np.sum(ahead - behind, axis=1)

    def allows(self, x: np.ndarray) -> np.ndarray:
        allowed = self.domain.contains(x)
        for test in self.tests:
            allowed[allowed] = test(x[allowed])
        for wall in self.walls:
            allowed[allowed] = wall(x[allowed]) >= 0
        return allowed

    def spread(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Points all over the cube, of which some lie on its faces, as optima often do."""
        if (listed := self.domain.all_points) is not None:
            return np.outer((np.arange(len(listed)) + 0.5) / len(listed), np.ones(listed.shape[1]))
        u = Box([(0, 1)] * self.domain.dim).sobol(count, rng)
        u[::4] = np.clip(1.5 * u[::4] - 0.25, 0, 1)
        return self.unit(self.domain.blend(self.domain.designs(u), u)) if self.domain.blends else u

    def neighbours(self, u: np.ndarray) -> np.ndarray:
        """Of one point: each discrete input in turn at the few values nearest to its own."""
        found = [u[None][:0]]
        for k, each in enumerate(self.domain.inputs):
            if not each.is_continuous:
                own, steps = each.from_unit(u[[k]]), np.array([-1, 1, -2, 2]) / max(each.steps, 1)
                near = each.from_unit(each.to_unit(own) + steps)
                others = np.setdiff1d(each.quadrature(1)[0] if each.levels else near, own)
                found.append(np.where(np.arange(len(u)) == k, each.to_unit(others)[:, None], u))
        return np.vstack(found)
