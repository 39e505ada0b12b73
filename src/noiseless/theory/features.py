"""The dual side (section 4): a kernel as an integral of features, and approximation by them.

The measure pi on the parameters is discrete here, so a function alpha in L2(pi) is a vector.
Nothing in this module uses the kernel or its spectrum, which makes it an independent check on both.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from propcache.api import cached_property

from ..arguments import as_points, number, real_array, whole
from ..data.quadrature import Rule
from ..domains import Box, Domain, as_domain
from ..errors import InputError
from ..kernels import Gaussian, Kernel, Matern
from .density import positive_at, values_of
from .quadrature import rule
from .spectrum import Spectrum


class Approximation(NamedTuple):
    values: np.ndarray  # A alpha, at each parameter
    coefficients: np.ndarray  # the minimiser b of (11)


@dataclass(frozen=True, eq=False)
class FeatureMap:
    """phi(x, w) at m parameters w of equal weight, and the domain of x.

    `function` takes n points to the (n, m) values. On an interval, `kinks` are where it jumps.
    """

    function: Callable[[np.ndarray], np.ndarray]
    domain: Domain
    kinks: np.ndarray | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "domain", as_domain(self.domain))

    @classmethod
    def steps(cls, m: int, seed: int | None = None) -> Self:
        """1[w <= x] on [0, 1], for the Brownian kernel. w is evenly spaced, or else seeded."""
        m = whole(m, "m")
        w = (np.arange(m) + 0.5) / m if seed is None else np.random.default_rng(seed).random(m)
        return cls(lambda x: (w <= x).astype(float), Box([(0, 1)]), w[:, None])

    @classmethod
    def fourier(cls, kernel: Kernel, domain: Any, m: int, seed: int = 0) -> Self:
        """sqrt(2) cos(w . x + b), with w drawn from a Gaussian or Matérn kernel's transform."""
        if not isinstance(kernel, Gaussian | Matern):
            raise InputError(f"kernel must be Gaussian or Matern, not {kernel!r}")
        domain, m, rng = as_domain(domain), whole(m, "m"), np.random.default_rng(seed)
        w = rng.standard_normal((m, domain.dim)) / kernel.lengthscales(domain.dim)
        if isinstance(kernel, Matern):  # Student's t with 2 nu degrees of freedom
            w /= np.sqrt(rng.chisquare(2 * kernel.nu, (m, 1)) / (2 * kernel.nu))
        phase = rng.uniform(0, 2 * np.pi, m)
        return cls(lambda x: np.sqrt(2) * np.cos(x @ w.T + phase), domain)

    @classmethod
    def mercer(cls, spectrum: Spectrum, m: int) -> Self:
        """sqrt(m mu_j) e_j(x): the first m modes of any kernel."""
        scale, functions = np.sqrt(m * spectrum.eigenvalues(m)), spectrum.eigenfunctions(m)
        return cls(lambda x: functions(x) * scale, spectrum.domain)

    def __call__(self, points: Any) -> np.ndarray:
        x = as_points(points, self.domain.dim)
        values = real_array(self.function(x), "function")
        if values.ndim != 2 or len(values) != len(x):
            raise InputError(f"function must return shape ({len(x)}, m), not {values.shape}")
        return values

    @cached_property
    def size(self) -> int:
        return self(self.domain.sample(1)).shape[1]

    @cached_property
    def _rule(self) -> Rule:
        return rule(self.domain, max(4096, 2 * self.size), self.kinks)

    def kernel(self, x: Any, y: Any = None) -> np.ndarray:
        """k_pi(x_i, y_j), the mean over w of phi(x_i, w) phi(y_j, w)."""
        return self(x) @ self(x if y is None else y).T / self.size

    def conjugate_kernel(self) -> np.ndarray:
        """The (m, m) integrals over rho of phi(x, w) phi(x, w')."""
        weighted = np.sqrt(self._rule.weights)[:, None] * self(self._rule.nodes)
        return weighted.T @ weighted

    def synthesis(self, alpha: Any) -> Callable[[Any], np.ndarray]:
        """Phi alpha, a function of points."""
        alpha = self._vector(alpha)
        return lambda points: self(points) @ alpha / self.size

    def analysis(self, f: Callable[[np.ndarray], Any]) -> np.ndarray:
        """Phi* f, the adjoint."""
        nodes, weights = self._rule
        return (weights * values_of(f, nodes, "f")) @ self(nodes)

    def approximate(
        self, alpha: Any, points: Any, ridge: float = 0, density: Any = None
    ) -> Approximation:
        """Lemma 4.2: the norm-controlled approximation of alpha by the features at the points."""
        left, singular, right, damping = self._sampling(points, ridge, density)
        along = damping * (right @ self._vector(alpha))
        return Approximation(along @ right, left @ (along / singular) / np.sqrt(self.size))

    def worst_case(self, points: Any, s: float = 1, ridge: float = 0, density: Any = None) -> float:
        """The square of the right side of (15), for these m features."""
        s, (_, _, right, damping) = number(s, "s"), self._sampling(points, ridge, density)
        mu, vectors = self._eigenpairs
        directions = right @ vectors
        missed = np.eye(len(mu)) - directions.T @ (damping[:, None] * directions)
        return _squared_norm(mu[:, None] ** ((s - 1) / 2) * missed * np.sqrt(mu))

    def best_estimator(self, points: Any, s: float = 1) -> float:
        """The square of the right side of (16), with beta in the unit ball of the conjugate H^s."""
        s, (mu, vectors) = number(s, "s"), self._eigenpairs
        basis = _thin_svd(self(points) @ vectors * mu ** ((s - 1) / 2))[2]  # spans the phi^s
        return _squared_norm((np.eye(len(mu)) - basis.T @ basis) * mu ** (s / 2))

    @cached_property
    def _eigenpairs(self) -> tuple[np.ndarray, np.ndarray]:
        """Of the conjugate operator, where it is not zero."""
        values, vectors = np.linalg.eigh(self.conjugate_kernel() / self.size)
        kept = values > 1e-15 * values[-1]
        return values[kept], vectors[:, kept]

    def _sampling(self, points: Any, ridge: float, density: Any) -> tuple[np.ndarray, ...]:
        """The singular triplets of S, and the eigenvalues of A = S* (S S* + lambda)^-1 S."""
        x, ridge = as_points(points, self.domain.dim), number(ridge, "ridge", closed=True)
        if not len(x):
            raise InputError("points: at least one is needed")
        scale = np.sqrt(len(x) * self.size * positive_at(density, x))
        left, singular, right = _thin_svd(self(x) / scale[:, None])
        return left, singular, right, singular**2 / (singular**2 + ridge)

    def _vector(self, alpha: Any) -> np.ndarray:
        vector = real_array(alpha, "alpha")
        if vector.shape != (self.size,):
            raise InputError(f"alpha must have shape ({self.size},), not {vector.shape}")
        return vector


def _thin_svd(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    left, singular, right = np.linalg.svd(matrix, full_matrices=False)
    kept = singular > 1e-14 * singular[0]
    return left[:, kept], singular[kept], right[kept]


def _squared_norm(matrix: np.ndarray) -> float:
    return float(np.linalg.eigvalsh(matrix @ matrix.T)[-1])
