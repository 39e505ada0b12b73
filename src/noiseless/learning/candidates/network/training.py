"""Training one small network by Levenberg-Marquardt, with the weight decay set by the evidence."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ....compute.doubledouble import plain
from ....compute.layers import propagate
from ....compute.marquardt import ROUTINES, Linearised, Regression, complexity, descend, linearise

_LEAST_DECAY = 1e-12
_BEND = 0.15  # for a unit weight
_REVIEW = 10  # steps between updates of the decay
_SETTLED = 0.2  # nats of evidence, which three reviews in a row must gain for training to go on
_NO_ROWS = np.empty((0, 0))


@dataclass(frozen=True)
class Architecture:
    widths: tuple[int, ...]  # of the hidden layers
    activations: tuple[str, ...]


class Training:
    """Minimises |f(t) - z|^2 + decay |weights|^2. Points are columns of t."""

    def __init__(self, shape: Architecture, dim: int, rng: np.random.Generator) -> None:
        self.shape, self.widths = shape, np.array([dim, *shape.widths, 1])
        self.steps = np.equal(shape.activations, "step")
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

    def _values(
        self, weights: np.ndarray, t: np.ndarray, rows: np.ndarray = _NO_ROWS
    ) -> np.ndarray:
        if len(t) != self.widths[0]:  # the loop does not check bounds
            raise ValueError(f"expected points with {self.widths[0]} coordinates")
        values = np.empty(t.shape[1])
        propagate(self.widths, self.steps, _BEND, weights, plain(t), values, rows)
        return values

    def __call__(self, t: np.ndarray) -> np.ndarray:
        return self._values(self.weights, t)

    def jacobian(self, t: np.ndarray) -> np.ndarray:
        """The output's derivatives, with a row for each weight."""
        self._values(self.weights, t, rows := np.empty((len(self.weights), t.shape[1])))
        return rows

    def run(self, t: np.ndarray, z: np.ndarray, steps: int) -> None:
        problem = Regression(self.widths, self.steps, _BEND, plain(t), z)
        curvature, scores = np.zeros((len(self.weights),) * 2), [np.inf] * 3
        at = Linearised(self.weights.copy(), np.empty(len(z)), self.jacobian(t), curvature)
        self.weights = at.weights
        linearise(problem, at, ROUTINES)
        for _ in range(steps // _REVIEW):
            self.damping = descend(problem, at, self.decay, self.damping, _REVIEW, ROUTINES)
            scores.append(self._review(at))
            if abs(scores[-4] - scores[-1]) < _SETTLED:
                return

    def _review(self, at: Linearised) -> float:
        """Finds the score, and moves the decay towards MacKay's (1992) fixed point."""
        occam, determined = complexity(at, self.decay, ROUTINES)
        if np.isnan(occam):
            self.decay *= 4
            return self.score
        n, weights, residual = len(at.residual), at.weights, at.residual
        self.score = n / 2 * np.log(residual @ residual + self.decay * (weights @ weights)) + occam
        determined = min(determined, n - 1)
        wanted = determined / (n - determined) * (residual @ residual) / (weights @ weights)
        self.decay = min(max(wanted, self.decay / 4, _LEAST_DECAY), 4 * self.decay)
        return self.score

    def eigenvalues(self, t: np.ndarray) -> np.ndarray:
        """Of the tangent kernel at these points, over the decay."""
        jacobian = self.jacobian(t)
        values = np.linalg.eigvalsh(jacobian @ jacobian.T)[::-1]
        return values[values > 1e-14 * values[0]] / self.decay
