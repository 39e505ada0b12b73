"""How tight the bracket of a worst case is for 500 points in 3 inputs, and how long it takes."""

from functools import partial

import noiseless as nl
from noiseless.kernels import Brownian, Gaussian, Matern

from .harness.benchmark import Benchmark, Group
from .harness.figure import Figure
from .harness.timing import timed

CUBE = nl.Box([(0, 1)] * 3)


def measure(kernel, domain=CUBE, s=1, ridge=0):
    nl.spectrum(Gaussian(1.0), CUBE).worst_case(CUBE.sample(200))  # loads the compiled loops
    points = domain.sample(500)
    worst, seconds = timed(lambda: nl.spectrum(kernel, domain).worst_case(points, s, ridge))
    return {"worst": worst.high, "width": worst.width, "seconds": seconds}


CASES = {
    "Gaussian 0.3": partial(measure, Gaussian(0.3)),
    "Gaussian 1": partial(measure, Gaussian(1.0)),
    "Gaussian 1, normal inputs": partial(measure, Gaussian(1.0), nl.Normal([0] * 3, 1)),
    "Matérn 5/2": partial(measure, Matern(2.5, 0.3)),
    "Matérn 5/2, s = 2, ridge 1e-6": partial(measure, Matern(2.5, 0.3), s=2, ridge=1e-6),
    "Matérn 3/2": partial(measure, Matern(1.5, 0.3)),
    "Matérn 1/2": partial(measure, Matern(0.5, 0.3)),
    "Brownian": partial(measure, Brownian()),
    "Brownian, s = 2, ridge 1e-6": partial(measure, Brownian(), s=2, ridge=1e-6),
}
BENCHMARK = Benchmark(
    {"kernels": Group(CASES)},
    {
        "worst": Figure("Worst case", "{:.2e}", factor=1.1),
        "width": Figure("Width of the bracket", "{:.1%}", "lower", 1.5, 0.002),
        "seconds": Figure("CPU-seconds", "{:.1f}", "lower", 1.6, 0.3),
    },
    smallest="Brownian",
    is_quick=True,
)
