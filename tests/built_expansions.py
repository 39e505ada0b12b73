"""One small expansion of every class, made by its solver or its constructor with no search."""

import numpy as np
from designs import halton, smooth

from noiseless.compute.doubledouble import Precision, concatenate
from noiseless.data.observations import Observations, Slopes
from noiseless.expansions import legendre
from noiseless.expansions.composite.chained import Chained, Corrected
from noiseless.expansions.composite.curves import Curves
from noiseless.expansions.composite.embedded import Embedded
from noiseless.expansions.composite.ensemble import Ensemble, Member
from noiseless.expansions.composite.piecewise import Boundary, Piece, Piecewise
from noiseless.expansions.composite.reduced import Compressed, Reduced
from noiseless.expansions.kernel import brownian
from noiseless.expansions.kernel.hermite import HermiteSum
from noiseless.expansions.kernel.solve import solve
from noiseless.expansions.kernel.sum import KernelSum
from noiseless.expansions.network import Network
from noiseless.expansions.partition import Partition, Tree
from noiseless.expansions.patches import Patchwork, solve_patch
from noiseless.expansions.spline import Coordinate, Spline
from noiseless.expansions.transform import Transform
from noiseless.kernels import Gaussian, Matern, Warp
from noiseless.kernels.charts import Circle, Straight
from noiseless.model.error_bars import ErrorBars
from noiseless.model.posterior import Posterior
from noiseless.model.predicted import Predicted

WARPS = Warp(0.0, 1.0, 0.5), Warp(0.0, 1.0, -1.0)
KERNEL = Matern(2.5, 0.7)


def runs(n=30, dim=2, outputs=1):
    x = halton(n, dim)
    return Observations(x, np.sin(np.outer(x @ np.linspace(2, 1, dim), 1 + np.arange(outputs))))


def summed(data, kernel=KERNEL, precision=Precision.FLOAT64):
    return solve(kernel, data, np.zeros(len(data)), precision, constant=True).expansion


def kernel_sum():
    return summed(runs(outputs=2), Gaussian(1.0), Precision.DOUBLE_DOUBLE)


def hermite_sum():
    x, some = halton(12), np.arange(0, 12, 2)
    slopes = Slopes(some, np.tile([0.0, 1.0], (6, 1)), 2 * x[some, 1:])
    return summed(Observations(x, smooth(x)[:, None], slopes))


def broken_line():
    return brownian.solve(runs(dim=1, outputs=2), np.full(30, 1e-4)).expansion


def series():
    degrees = np.array([(a, b) for a in range(4) for b in range(4 - a)])
    return legendre.solve(WARPS, degrees, runs()).expansion


def network():
    rng = np.random.default_rng(0)
    layers = tuple(rng.normal(size=shape) for shape in [(4, 3), (3, 5), (1, 4)])
    return Network(WARPS, np.array([0.1, -0.2]), layers, ("ramp", "step"), np.array([9.0, 2.0]))


def patchwork():
    data, kernels = runs(80), (KERNEL, Gaussian(0.5))
    x, z = data.points, data.values[:, 0]
    tree, cells = Tree.over(x, 4)
    members = [np.argsort(np.linalg.norm(x - x[own].mean(axis=0), axis=1))[:40] for own in cells]
    choices = np.arange(len(cells)) % 2
    patches = [
        solve_patch(kernels[k], 1e-12, x[rows], z[rows], len(own), x[own] + 0.02)
        for k, rows, own in zip(choices, members, cells, strict=True)
    ]
    return Patchwork(
        partition=Partition(tree, np.full(len(cells), 0.1)),
        origin=np.zeros(2),
        scale=np.ones(2),
        centres=x,
        members=np.array(members, np.int32),
        kernels=kernels,
        choices=choices,
        weights=concatenate([patch.weights for patch in patches]),
        offsets=concatenate([patch.offset for patch in patches]),
        accuracy=np.array([(patch.level, patch.noise, 0.05) for patch in patches]),
    )


def ensemble():
    members = (
        Member(summed(runs()), Transform(), 0.7, 0.6, 1.5),
        Member(series(), Transform(2, lowest=0.5, highest=1), 0.3, 0.3, 1),
        Member(series(), Transform(), 0, 0.1, 1),
    )
    return Ensemble(members, 2.0)


def piecewise():
    """A crease between the first two pieces, and a jump to the third."""
    x = halton(12)
    sides = (summed(Observations(x, x @ [[a], [b]] - 0.4)) for a, b in ((1, 0), (0, 1), (0.5, 0.5)))
    pieces = Piece(summed(runs()), Transform(), 1.5, 0), Piece(series(), Transform(0.3), 1, 1e-6)
    pieces += (Piece(summed(runs(9)), Transform(2, lowest=0.5), 1, 0),)
    boundaries = tuple(map(Boundary, sides, (0.05,) * 3, (0.1, 0.05, 0.2), (4.0, 0.0, 0.0)))
    return Piecewise(pieces, boundaries, 2.0, 3.0, Piece(summed(runs(20)), Transform(), 1, 0))


def reduced():
    return Reduced(kernel_sum(), np.array([[1.0, 2, 0], [0.5, -1, 3]]), np.array([0.0, 1, 2]))


def curves():
    t = np.linspace(0, 1, 9)
    shapes = Spline.through(t, np.column_stack([t, t**2, np.cos(t)]), 3, Coordinate(0.0, 1.0))
    weights = summed(runs(8, 1)), summed(runs(6, 1))
    return Curves(1, weights, shapes, np.column_stack([1 + t, 2 - t]), np.full(9, 1e-3))


def predicted():
    """Of the second output of a model that takes the inputs in the other order."""
    posterior = Posterior(kernel_sum(), Transform(1.5), ErrorBars(np.ones(2), np.full(2, 1e-9)))
    return Predicted(posterior, np.array([1]), np.eye(2)[[1, 0]], np.zeros(2), 2.0)


BUILDERS = {
    KernelSum: kernel_sum,
    HermiteSum: hermite_sum,
    brownian.BrokenLine: broken_line,
    legendre.LegendreSeries: series,
    Network: network,
    Patchwork: patchwork,
    Ensemble: ensemble,
    Piecewise: piecewise,
    Reduced: reduced,
    Compressed: lambda: Compressed(series(), summed(runs())),
    Chained: lambda: Chained(summed(runs(dim=3)), summed(runs()), 0.8),
    Corrected: lambda: Corrected(summed(runs(10)), series(), 1.3),
    Embedded: lambda: Embedded(summed(runs(dim=3)), (Straight(), Circle(period=1.0))),
    Curves: curves,
    Predicted: predicted,
}
