"""Training small networks by Levenberg-Marquardt, with the weight decay set by the evidence."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ....compute.doubledouble import plain
from ....compute.layers import propagate
from ....compute.marquardt import ROUTINES, Linearised, Regression, complexity, descend, linearise

_LEAST_DECAY = 1e-12
_BEND = 0.15  # for a unit weight
_REVIEW = 10  # steps between updates of the decay
_DENSE = 8  # reviews before any weight fades: features must be found before they can be kept
# Before the runs are seen, a weight counts as determined so far, and as having this relevance.
_DOUBT, _IDLE = 0.3, 0.1
_SETTLED = 0.2  # nats of evidence, which three reviews in a row must gain for training to go on
_OWN_LAYERS = 2  # the last hidden one, and the output's


@dataclass(frozen=True)
class Architecture:
    widths: tuple[int, ...]  # of the hidden layers
    activations: tuple[str, ...]


class Training:
    """Minimises |f(t) - z|^2 + decays . weights^2. Points are columns of t, and outputs rows of z.

    Each output has a network. They share all but their last layers.
    """

    def __init__(
        self, shape: Architecture, dim: int, outputs: int, rng: np.random.Generator
    ) -> None:
        self.shape, self.widths = shape, np.array([dim, *shape.widths, 1])
        self.steps = np.equal(shape.activations, "step")
        self.sizes = [(out, into + 1) for into, out in pairwise((dim, *shape.widths, 1))]
        self.ends = np.cumsum([0, *map(np.prod, self.sizes)]).tolist()

        def drawn(size: tuple[int, int]) -> np.ndarray:
            return rng.normal(size=size).ravel() / np.sqrt(size[1]) / (10 if size[0] == 1 else 1)

        sizes = self.sizes[:-_OWN_LAYERS] + self.sizes[-_OWN_LAYERS:] * outputs
        self.weights = np.concatenate([*map(drawn, sizes), np.zeros(dim)])
        shared, own, bends = np.split(range(len(self.weights)), [self.ends[-1 - _OWN_LAYERS], -dim])
        self.places = np.array([[*shared, *each, *bends] for each in np.split(own, outputs)])
        self.decay, self.relevance = 1e-2, np.ones(len(self.weights))
        self.damping, self.reviews = 1.0, 0
        self.score = np.inf  # minus the log evidence

    @property
    def decays(self) -> np.ndarray:
        return self.decay / self.relevance

    def layers(self, k: int) -> list[np.ndarray]:
        """Of output k."""
        own, spans = self.weights[self.places[k]], zip(pairwise(self.ends), self.sizes, strict=True)
        return [own[start:stop].reshape(size) for (start, stop), size in spans]

    @property
    def bends(self) -> np.ndarray:
        """The first layer sees t + bend t^2 for each input, which can straighten a front."""
        return _BEND * self.weights[-self.widths[0] :]

    def _checked(self, t: np.ndarray) -> np.ndarray:
        if len(t) != self.widths[0]:  # the loops do not check bounds
            raise ValueError(f"expected points with {self.widths[0]} coordinates")
        return plain(t)

    def _values(self, k: int, t: np.ndarray, jacobian: np.ndarray) -> np.ndarray:
        own, values = self.weights[self.places[k]], np.empty(t.shape[1])
        propagate(self.widths, self.steps, _BEND, own, self._checked(t), values, jacobian)
        return values

    def __call__(self, t: np.ndarray) -> np.ndarray:
        """A row for each output."""
        return np.array([self._values(k, t, np.empty((0, 0))) for k in range(len(self.places))])

    def jacobian(self, k: int, t: np.ndarray) -> np.ndarray:
        """The derivatives of output k, with a row for each of its weights."""
        self._values(k, t, rows := np.empty((self.places.shape[1], t.shape[1])))
        return rows

    def run(self, t: np.ndarray, z: np.ndarray, steps: int) -> None:
        form = self.widths, self.steps, _BEND
        problem = Regression(*form, self._checked(t), plain(z), self.places)
        (m, count), n, scores = self.places.shape, t.shape[1], [np.inf] * 3
        self.weights = self.weights.copy()
        at = Linearised(self.weights, *map(np.zeros, [(m, n), (m, count, n), (m, count, count)]))
        linearise(problem, at, ROUTINES)
        for _ in range(steps // _REVIEW):
            self.damping = descend(problem, at, self.decays, self.damping, _REVIEW, ROUTINES)
            scores.append(self._review(problem, at))
            if abs(scores[-4] - scores[-1]) < _SETTLED:
                return

    def _review(self, problem: Regression, at: Linearised) -> float:
        """Finds the score, and moves the decays towards MacKay's (1992) fixed point.

        Each weight has a prior variance of its own, as in Tipping (2001). So those that the runs
        do not need fade, and those that make a sharp front are free to grow.
        """
        occam, determined = complexity(problem, at, self.decays, ROUTINES)
        if np.isnan(occam):
            self.decay *= 4
            return self.score
        n, misfit, squares = at.residual.size, np.sum(at.residual**2), at.weights**2
        self.score = n / 2 * np.log(misfit + self.decays @ squares) + occam
        count = min(determined.sum(), n - 1)
        wanted = count / (n - count) * misfit / np.sum(squares / self.relevance)
        self.decay = min(max(wanted, self.decay / 4, _LEAST_DECAY), 4 * self.decay)
        self.reviews += 1
        if self.reviews > _DENSE:
            own = (count * squares / squares.sum() + _DOUBT * _IDLE) / (determined + _DOUBT)
            self.relevance = own.clip(self.relevance / 2, 2 * self.relevance)
        return self.score

    def eigenvalues(self, k: int, t: np.ndarray) -> np.ndarray:
        """Of output k's tangent kernel at these points, in units of its ridge."""
        jacobian = self.jacobian(k, t) / np.sqrt(self.decays[self.places[k], None])
        values = np.linalg.eigvalsh(jacobian @ jacobian.T)[::-1]
        return values[values > 1e-14 * values[0]]
