"""Equations that the inputs of all the runs satisfy: parts that sum to one, a cosine and a sine."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy.linalg import eigh

_THIN = 0.02  # of the inputs' ranges; allows for inputs that were rounded to two digits
_EXACT = 1e-6
_TRIMMINGS = 3
_MOST_CURVED = 16  # inputs among which a quadric is looked for


@dataclass(frozen=True, eq=False)
class Relation:
    """The surface constant + t . linear + t' quadratic t = 0, in the unit cube."""

    constant: float
    linear: np.ndarray
    quadratic: np.ndarray
    thickness: float = 0.0  # the farthest that a run lies from it

    def value(self, t: np.ndarray) -> np.ndarray:
        return self.constant + np.sum(t * (self.linear + t @ self.quadratic), axis=1)

    def gradient(self, t: np.ndarray) -> np.ndarray:
        return self.linear + 2 * t @ self.quadratic

    def distance(self, t: np.ndarray) -> np.ndarray:
        """To first order."""
        steepness = np.sqrt(np.sum(self.gradient(t) ** 2, axis=1))
        return np.abs(self.value(t)) / (steepness + 1e-100)

    @property
    def weights(self) -> np.ndarray:
        """How large a part each input has in it, from 0 to 1."""
        sizes = np.abs(self.linear) + np.abs(self.quadratic).sum(axis=0)
        return sizes / sizes.max()


def relations_among(t: np.ndarray, flat: list[int], curved: list[int]) -> list[Relation]:
    """Planes in the inputs `flat`, and then quadrics in those of them that are also `curved`.

    Each relation fixes one input, which is left out of the search for the next.
    """
    found: list[Relation] = []
    while relation := next(_candidates(t, flat, [k for k in curved if k in flat]), None):
        found.append(relation)
        flat = [k for k in flat if k != relation.weights.argmax()]
    return found


def _candidates(t: np.ndarray, flat: list[int], curved: list[int]) -> Iterator[Relation]:
    shapes = [(flat, False)] if len(flat) > 1 else []
    if 1 < len(curved) <= _MOST_CURVED:
        shapes += [(list(some), True) for some in (*combinations(curved, 2), curved)]
    for inputs, is_curved in shapes:
        terms = len(inputs) * (len(inputs) + 3) // 2 if is_curved else len(inputs)
        spare = len(np.unique(t[:1024, inputs], axis=0)) - terms
        # Some surface passes through as many points as it has terms, and close to a few more.
        if spare > (terms + 1 if is_curved else 1):
            relation = _closest(t, inputs, is_curved)
            if relation.thickness < (_THIN if spare > terms + 3 else _EXACT):
                yield relation if is_curved else _unrounded(relation, t, inputs)


def _unrounded(plane: Relation, t: np.ndarray, inputs: list[int]) -> Relation:
    """Rounded parts lie on a few parallel planes. Their mean tilts; the commonest is true."""
    exact = plane
    for _ in range(_TRIMMINGS):
        nearest = t[np.argsort(exact.distance(t))[: len(t) // 2 + 1]]
        if len(nearest) < 2 * len(inputs) + 2:
            break
        if (exact := _closest(nearest, inputs, False)).thickness < _EXACT:
            exact = replace(exact, thickness=float(exact.distance(t).max()))
            return exact if exact.thickness < _THIN else plane
    return plane


def _closest(t: np.ndarray, inputs: list[int], is_curved: bool) -> Relation:
    """Taubin's fit: the polynomial with the least mean square, for a given mean squared slope."""
    u, dim = t[:1024, inputs] if is_curved else t[:, inputs], t.shape[1]
    i, j = np.triu_indices(len(inputs) * is_curved)
    terms = np.hstack([u, u[:, i] * u[:, j]])
    steepness = np.eye(len(inputs))
    if is_curved:
        slopes = [
            np.hstack([np.broadcast_to(axis, u.shape), axis[i] * u[:, j] + u[:, i] * axis[j]])
            for axis in steepness
        ]
        steepness = np.sum([slope.T @ slope for slope in slopes], axis=0) / len(u)
    best = eigh(np.cov(terms.T), steepness)[1][:, 0]
    linear, quadratic = np.zeros(dim), np.zeros((dim, dim))
    linear[inputs] = best[: len(inputs)]
    quadratic[np.take(inputs, i), np.take(inputs, j)] = best[len(inputs) :]
    parts = -float(np.mean(terms @ best)), linear, (quadratic + quadratic.T) / 2
    return Relation(*parts, float(Relation(*parts).distance(t).max()))


def projected(t: np.ndarray, relations: list[Relation], movable: np.ndarray) -> np.ndarray:
    """The points carried onto all the surfaces by Gauss-Newton steps in the movable inputs."""
    for _ in range(8 if relations else 0):
        values = np.stack([relation.value(t) for relation in relations], axis=1)
        slopes = np.stack([relation.gradient(t) * movable for relation in relations], axis=1)
        gram = slopes @ slopes.mT + 1e-9 * np.eye(len(relations))
        t = t - (slopes.mT @ np.linalg.solve(gram, values[:, :, None]))[:, :, 0]
    return t
