"""Training one small network by Levenberg-Marquardt, with the weight decay set by the evidence."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.linalg import blas, lapack

from ...expansions.network import ACTIVATIONS

_LEAST_DECAY = 1e-12
_BEND = 0.15  # for a unit weight
_REVIEW = 10  # steps between updates of the decay
_SETTLED = 0.2  # nats of evidence, which three reviews in a row must gain for training to go on


@dataclass(frozen=True)
class Shape:
    widths: tuple[int, ...]  # of the hidden layers
    activations: tuple[str, ...]


class Training:
    """Minimises |f(t) - z|^2 + decay |weights|^2. Points are columns of t, above a row of ones."""

    def __init__(self, shape: Shape, dim: int, rng: np.random.Generator) -> None:
        self.shape, self.activations = shape, [ACTIVATIONS[name] for name in shape.activations]
        self.sizes = [(out, into + 1) for into, out in pairwise((dim, *shape.widths, 1))]
        self.ends = np.cumsum([0, *map(np.prod, self.sizes)]).tolist()
        start = [rng.normal(size=size).ravel() / np.sqrt(size[1]) for size in self.sizes]
        self.weights = np.concatenate([*start[:-1], start[-1] / 10, np.zeros(dim)])
        self.decay, self.damping = 1e-2, 1.0
        self.score = np.inf  # minus the log evidence

    def layers(self, weights: np.ndarray) -> list[np.ndarray]:
        spans = zip(pairwise(self.ends), self.sizes, strict=True)
        return [weights[start:stop].reshape(size) for (start, stop), size in spans]

    def bends(self, weights: np.ndarray) -> np.ndarray:
        """The first layer sees t + bend t^2 for each input, which can straighten a front."""
        return _BEND * weights[self.ends[-1] :]

    def _forward(self, weights: np.ndarray, t: np.ndarray) -> tuple[np.ndarray, list, list]:
        """The output, what each layer was fed, and the slopes of the activations."""
        layers, fed, slopes = self.layers(weights), [t.copy()], []
        fed[0][:-1] += self.bends(weights)[:, None] * t[:-1] ** 2
        for layer, activation in zip(layers, self.activations, strict=False):
            units, slope = activation.with_slope(layer @ fed[-1])
            fed.append(np.concatenate([units, t[-1:]]))
            slopes.append(slope)
        return layers[-1][0] @ fed[-1], fed, slopes

    def __call__(self, t: np.ndarray) -> np.ndarray:
        return self._forward(self.weights, t)[0]

    def jacobian(
        self, t: np.ndarray, fed: list[np.ndarray], slopes: list[np.ndarray]
    ) -> np.ndarray:
        """The output's derivatives, with a row for each weight."""
        layers, n = self.layers(self.weights), fed[0].shape[1]
        rows, pull = np.empty((len(self.weights), n)), np.ones((1, n))
        for k in reversed(range(len(layers))):
            block = rows[self.ends[k] : self.ends[k + 1]].reshape(len(pull), -1, n)
            np.multiply(pull[:, None], fed[k], out=block)
            pull = (layers[k].T[:-1] @ pull) * (slopes[k - 1] if k else _BEND * t[:-1] ** 2)
        rows[self.ends[-1] :] = pull
        return rows

    def run(self, t: np.ndarray, z: np.ndarray, steps: int) -> None:
        """Steps bend along the valley, by geodesic acceleration (Transtrum and Sethna 2012)."""
        state, jacobian, scores = self._forward(self.weights, t), None, [np.inf] * 3
        for step in range(1, steps + 1):
            weights, residual = self.weights, state[0] - z
            if jacobian is None:
                jacobian = self.jacobian(t, *state[1:])
                curvature = blas.dsyrk(1.0, jacobian.T, trans=1)
            if step % _REVIEW == 0:
                scores.append(self._review(curvature, residual))
                if abs(scores[-4] - scores[-1]) < _SETTLED:
                    return
            if (factor := _factored(curvature, self.decay + self.damping)) is None:
                self.damping *= 10
                continue
            velocity = -lapack.dpotrs(factor, jacobian @ residual + self.decay * weights)[0]
            ahead = self._forward(weights + velocity / 10, t)[0]
            bend = 200 * (ahead - state[0] - velocity @ jacobian / 10)
            acceleration = -lapack.dpotrs(factor, jacobian @ bend)[0]
            moved = weights + velocity + acceleration / 2
            if acceleration @ acceleration < velocity @ velocity:
                trial = self._forward(moved, t)
                if self._loss(trial[0] - z, moved) < self._loss(residual, weights):
                    self.weights, state, jacobian = moved, trial, None
                    self.damping = max(self.damping / 3, 1e-14)
                    continue
            self.damping = min(self.damping * 2.5, 1e8)

    def _loss(self, residual: np.ndarray, weights: np.ndarray) -> float:
        return residual @ residual + self.decay * (weights @ weights)

    def _review(self, curvature: np.ndarray, residual: np.ndarray) -> float:
        """Finds the score, and moves the decay towards MacKay's (1992) fixed point."""
        if (factor := _factored(curvature, self.decay)) is None:
            self.decay *= 4
            return self.score
        n, weights = len(residual), self.weights
        occam = np.log(factor.diagonal() / np.sqrt(self.decay)).sum()
        self.score = n / 2 * np.log(self._loss(residual, weights)) + occam
        inverse = lapack.dtrtri(factor, overwrite_c=True)[0]
        determined = min(len(weights) - self.decay * np.einsum("ij,ij", inverse, inverse), n - 1)
        wanted = determined / (n - determined) * (residual @ residual) / (weights @ weights)
        self.decay = min(max(wanted, self.decay / 4, _LEAST_DECAY), 4 * self.decay)
        return self.score

    def eigenvalues(self, t: np.ndarray) -> np.ndarray:
        """Of the tangent kernel at these points, over the decay."""
        jacobian = self.jacobian(t, *self._forward(self.weights, t)[1:])
        values = np.linalg.eigvalsh(jacobian @ jacobian.T)[::-1]
        return values[values > 1e-14 * values[0]] / self.decay


def _factored(curvature: np.ndarray, shift: float) -> np.ndarray | None:
    matrix = curvature.copy("F")
    matrix.flat[:: len(matrix) + 1] += shift
    factor, failed = lapack.dpotrf(matrix, overwrite_a=True)
    return None if failed else factor
