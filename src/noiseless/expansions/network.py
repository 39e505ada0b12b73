"""A small neural network: a few ramps and steps, whose places and directions were learned.

Near its trained weights it is linear in them, and so a kernel model: the kernel is the inner
product of its derivatives with respect to the weights, and the weight decay is its ridge.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..compute.expression import Expression, minimum
from ..kernels import Warp
from .formula import ClosedForm
from .lowered import Step
from .lowered_variance import constants
from .spectrum import LearnedSpectrum

# A hyperbola rounds off a crease, and tanh a jump. Training has them in `compute/layers.py`.
ACTIVATIONS: dict[str, Callable[[Expression], Expression]] = {
    "ramp": lambda a: (a + (1 + a * a).sqrt()) * 0.5 - 0.5,
    "step": lambda a: 1 - 2 / (1 + minimum(2 * a, 80).exp()),
}


@dataclass(frozen=True, eq=False)
class Network(ClosedForm):
    warps: tuple[Warp, ...]
    bends: np.ndarray  # (d,): the first layer sees t + bend t^2, for t from -1.5 to 1.5
    layers: tuple[np.ndarray, ...]  # each (units, inputs + 1), with the bias last
    activations: tuple[str, ...]  # of all but the last layer, which has one unit
    eigenvalues: np.ndarray  # of its kernel at the runs, over the ridge; falling

    def formula(self, x: np.ndarray) -> Expression:
        centred = [3 * warp(t) - 1.5 for warp, t in zip(self.warps, x, strict=True)]
        units = [t + t * t * bend for t, bend in zip(centred, self.bends.tolist(), strict=True)]
        for layer, name in zip(self.layers, (*self.activations, ""), strict=True):
            units = [
                sum((unit * weight for unit, weight in zip(units, row, strict=False)), row[-1])
                for row in layer.tolist()
            ]
            units = list(map(ACTIVATIONS[name], units)) if name else units
        return units[0]

    def variance(self, x: np.ndarray) -> np.ndarray:
        """Zero. Most of its error lies in which minimum training found, which only the scatter of
        an ensemble shows.
        """
        return np.zeros(len(x))

    def lowered_variance(self, x: Step) -> Step:
        return constants(np.zeros(1), x)

    def cost(self) -> float:
        return float(sum(layer.size + 10 * len(layer) for layer in self.layers))

    def spectrum(self) -> LearnedSpectrum:
        largest = self.eigenvalues[0]
        words = "eigenvalues of a network's tangent kernel at the runs"
        return LearnedSpectrum(self.eigenvalues / largest, 1 / largest, words)
