"""How far measurements may lie from the predictions: their noise, and the model's own error.

The covariance is that of the noise plus D R D. D holds the model's standard deviations at the
point, and R the correlation of its errors between outputs, which along a curve is close to one.
"""

from dataclasses import dataclass

import numpy as np

from ...expansions.base import rms

_MOST_DENSE = 32  # measurements, beyond which a factorisation at every point costs too much
_MOST_RUNS = 400  # whose held-out errors the correlation is taken from
_UNCHECKED = 0.01  # the independent share between tests, where no held-out runs can set it
_SHARES = np.geomspace(1e-6, 1, 25)


@dataclass(frozen=True, eq=False)
class Correlation:
    """R = factor @ factor.T + independent * I."""

    factor: np.ndarray  # (m, r)
    independent: float

    @classmethod
    def of(cls, errors: np.ndarray) -> "Correlation":
        """Of held-out errors, (n, m), drawn towards the identity.

        Few runs make some combinations of outputs seem free of error. The identity gets the share
        with which each run's errors are likeliest, given those of the other runs.
        """
        errors = np.nan_to_num(errors)
        errors = errors[errors.any(axis=1)]
        errors = errors[:: 1 + len(errors) // _MOST_RUNS]
        n, m = errors.shape
        if n < 3:
            return cls(np.zeros((m, 0)), 1.0)
        # Each run counts alike, or the few worst would decide.
        errors = _unit_columns(_unit_columns(_unit_columns(errors).T).T)
        left, singular, right = np.linalg.svd(errors / np.sqrt(n), full_matrices=False)

        def loss(share: float) -> float:
            variances = (1 - share) * singular**2 + share
            leverage = left**2 @ ((1 - share) * singular**2 / variances)
            squares = n * left**2 @ (singular**2 / variances) / (1 - leverage)
            log_det = np.log(variances).sum() + (m - len(singular)) * np.log(share)
            return log_det + np.mean(squares + np.log1p(-leverage))

        share = float(min(_SHARES, key=loss))
        return cls(right.T * singular * np.sqrt(1 - share), share)

    def across(self, between_tests: np.ndarray, outputs: np.ndarray) -> "Correlation":
        """For measurements of these outputs in tests with this correlation, (m, m): the product."""
        sizes, vectors = np.linalg.eigh(between_tests * self.matrix[np.ix_(outputs, outputs)])
        kept = sizes > _UNCHECKED / 100
        return Correlation(vectors[:, kept] * np.sqrt(sizes[kept]), 0).loosened(_UNCHECKED)

    def loosened(self, share: float) -> "Correlation":
        """With this share given to the identity."""
        return Correlation(self.factor * np.sqrt(1 - share), share + (1 - share) * self.independent)

    @property
    def matrix(self) -> np.ndarray:
        matrix = self.factor @ self.factor.T
        np.fill_diagonal(matrix, 1)
        return matrix


def _unit_columns(array: np.ndarray) -> np.ndarray:
    size = rms(array)
    return array / np.where(size > 0, size, 1)


class Scatter:
    """Everything is in units of each measurement's sigma."""

    def whiten(self, std: np.ndarray, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """W @ vectors, (k, m, c), where W.T W inverts the covariance; and its log determinant.

        `std` is the model's at each of k points, (k, m). The determinant may lack a constant.
        """
        raise NotImplementedError


def scatter_of(correlation: Correlation, typical: np.ndarray, noise: np.ndarray | None) -> Scatter:
    """`typical` is the model's standard deviation where it comes close to the measurements, and
    `noise` the correlation of theirs, if it has any.
    """
    if len(typical) <= _MOST_DENSE:
        return _Dense(correlation.matrix, np.eye(len(typical)) if noise is None else noise)
    own = correlation.independent * typical**2
    if noise is None:
        fixed = 1 / np.sqrt(1 + own)
    else:
        fixed = np.linalg.inv(np.linalg.cholesky(noise + np.diag(own))).T
    scaled = _times(correlation.factor.T * typical, fixed).T
    modes, sizes, _ = np.linalg.svd(scaled, full_matrices=False)
    return _Proportional(typical, fixed, modes, sizes)


def _times(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """A matrix may be given by its diagonal."""
    return rows * matrix if matrix.ndim == 1 else rows @ matrix


@dataclass(frozen=True, eq=False)
class _Dense(Scatter):
    correlation: np.ndarray
    noise: np.ndarray

    def whiten(self, std: np.ndarray, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        total = np.hypot(1, std)
        share = std / total
        scaled = share[:, :, None] * self.correlation * share[:, None, :]
        scaled += self.noise / total[:, :, None] / total[:, None, :]
        factor, white = np.linalg.cholesky(scaled), vectors / total[:, :, None]
        for i in range(std.shape[1]):  # forward substitution, which NumPy does not batch
            white[:, i] -= np.einsum("kj,kjc->kc", factor[:, i, :i], white[:, :i])
            white[:, i] /= factor[:, i, i, None]
        return white, 2 * np.log(total * np.einsum("kii->ki", factor)).sum(axis=1)


@dataclass(frozen=True, eq=False)
class _Proportional(Scatter):
    """The error of a curve or field keeps its typical shape, and only its size varies."""

    typical: np.ndarray  # (m,)
    fixed: np.ndarray  # (m,) or (m, m): it whitens the noise, and the independent part of the error
    modes: np.ndarray  # (m, r): orthonormal, after that
    sizes: np.ndarray  # (r,): the typical error along each

    def whiten(self, std: np.ndarray, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        total = np.hypot(1, self.typical)  # an output counts as far as its error matters
        size = rms((std / total).T) / (rms(self.typical / total) + 1e-150)
        deviations = np.hypot(1, np.outer(size, self.sizes))
        white = _times(vectors.swapaxes(1, 2), self.fixed)
        along = np.tensordot(white, self.modes, 1) * (1 - 1 / deviations)[:, None]
        white -= np.tensordot(along, self.modes.T, 1)
        return white.swapaxes(1, 2), 2 * np.log(deviations).sum(axis=1)
