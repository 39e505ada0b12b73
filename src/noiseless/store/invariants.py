"""What must hold of a record beyond its types and shapes. Each docstring is also the message."""

from itertools import pairwise

import numpy as np

from ..compute.expression import Op, in_order
from ..data.distributions import Quantiles
from ..data.inputs import REAL
from ..domains import Box
from ..expansions.composite.curves import Curves
from ..expansions.composite.embedded import Embedded
from ..expansions.composite.ensemble import Ensemble
from ..expansions.composite.piecewise import Piecewise
from ..expansions.kernel.brownian import BrokenLine
from ..expansions.kernel.hermite import HermiteSum
from ..expansions.legendre import LegendreSeries
from ..expansions.network import ACTIVATIONS, Network
from ..expansions.partition import Tree
from ..expansions.patches import Patchwork
from ..expansions.spline import Spline
from ..kernels import Formula, Warp
from ..kernels.charts import Levels
from ..model.fitted import Fitted
from ..model.posterior import Posterior, Stacked
from ..region.scaling import Scaling
from ..runs.runs import Runs
from .notation import Sizes


def outputs_add_up(model: Fitted, sizes: Sizes) -> bool:
    """The parts together give every output, and several outputs come as columns."""
    several = model.runs.several
    return (
        sum(sizes["counts"]) == sizes["m"]
        and model.report.several == several
        and (several or sizes["m"] == 1)
    )


def slopes_have_weights(hermite: HermiteSum, sizes: Sizes) -> bool:
    """There is a weight for each centre and each slope."""
    return sizes["r"] == sizes["c"] + sizes["s"]


def used_runs_are_finite(model: Fitted, sizes: Sizes) -> bool:
    """Some runs were used, and their inputs are finite."""
    return bool(model.used.any() and np.isfinite(model.runs.x[model.used]).all())


def codes_are_levels(runs: Runs, sizes: Sizes) -> bool:
    """A category's column holds positions among its levels, or NaN."""
    columns = [(x[~np.isnan(x)], kind) for x, kind in zip(runs.x.T, runs.kinds, strict=True)]
    return all(np.isin(x, range(len(kind.levels))).all() for x, kind in columns if kind.levels)


def inputs_have_measures(domain: Box, sizes: Sizes) -> bool:
    """Each input of a domain has a measure, and a continuous one has a range that rises."""
    ranges = [each.ends for each in domain.inputs if each.is_continuous]
    return REAL not in domain.inputs and all(low < high for low, high in ranges)


def constraints_apply(domain: Box, sizes: Sizes) -> bool:
    """Each constraint is a formula in the domain's inputs."""
    return all(k < domain.dim for each in domain.constraint for k in each.columns)


def quantiles_rise(table: Quantiles, sizes: Sizes) -> bool:
    """There are several quantiles, and both they and their scores rise."""
    return sizes["k"] > 1 and bool((np.diff([table.scores, table.values]) > 0).all())


def active_inputs_rise(stack: Stacked, sizes: Sizes) -> bool:
    """The active inputs are listed in order, each once."""
    return bool((np.diff(stack.active) > 0).all())


def triangle_is_regular(series: LegendreSeries, sizes: Sizes) -> bool:
    """The triangular factor has no zero on its diagonal."""
    return bool(series.triangle.diagonal().all())


def knots_rise_from_zero(line: BrokenLine, sizes: Sizes) -> bool:
    """The knots start at zero and never fall."""
    return bool(len(line.knots) > 1 and line.knots[0] == 0 and (np.diff(line.knots) >= 0).all())


def spline_is_sound(spline: Spline, sizes: Sizes) -> bool:
    """The knots rise, and the degree is odd."""
    return bool((np.diff(spline.knots) > 0).all() and spline.degree % 2)


def weights_match_shapes(curves: Curves, sizes: Sizes) -> bool:
    """The weights take all the inputs but one, and there is one for each shape but the first."""
    return sizes.get("a") == sizes["d"] - 1 and sum(sizes["counts"]) == sizes["r"] - 1


def cells_tile_space(tree: Tree, sizes: Sizes) -> bool:
    """Each node is cut in two by its children, which follow it, and the root is all of space."""
    nodes = len(tree.axes)
    if sorted(tree.children.ravel()) != [*range(-sizes["cells"], 0), *range(1, nodes)]:
        return False
    boxes = np.full((nodes, 2, sizes["d"]), np.nan)  # a node that is not yet reached fits nothing
    for node in reversed(range(nodes)):
        left, right = (tree.cells[~k] if k < 0 else boxes[k] for k in tree.children[node])
        axis, boxes[node] = tree.axes[node], (left[0], right[1])
        halves = np.array([boxes[node], boxes[node]])
        halves[0, 1, axis] = halves[1, 0, axis] = left[1, axis]
        if not np.array_equal(halves, [left, right]) or (halves[:, 0] > halves[:, 1]).any():
            return False
    return bool((boxes[0] == [[-np.inf], [np.inf]]).all())


def patches_have_reach(patchwork: Patchwork, sizes: Sizes) -> bool:
    """The distance to the nearest run that is typical of each patch is positive."""
    return bool(patchwork.accuracy[:, 2].all())


def warp_has_width(warp: Warp, sizes: Sizes) -> bool:
    """The ends of a warp differ."""
    return warp.low != warp.high


def steps_make_a_formula(kernel: Formula, sizes: Sizes) -> bool:
    """Each step is a known operation on inputs, earlier steps or numbers."""
    try:
        nodes = in_order([kernel.expression(sizes["d"])])
    except (LookupError, TypeError, ValueError, AttributeError):
        return False
    # A branch may give NaN, as a power of a negative number does.
    operands = [each for node in nodes if node.op is not Op.IF_POSITIVE for each in node.operands]
    return not any(np.isnan(node.value) for node in [*operands, nodes[-1]])


def limits_enclose_something(response: Posterior, sizes: Sizes) -> bool:
    """Each lower limit or bound is below its upper one."""
    pairs = [each for each in (response.limits, response.bounds) if each is not None]
    return all(np.all(low < high) for low, high in pairs)


def scaling_has_width(scaling: Scaling, sizes: Sizes) -> bool:
    """Each range rises, and is clear of its pole if its logarithm is taken."""
    is_clear = (scaling.poles < scaling.low) | (scaling.poles > scaling.high)
    return bool(np.all(scaling.low < scaling.high) and is_clear[scaling.log].all())


def every_level_is_placed(levels: Levels, sizes: Sizes) -> bool:
    """Each latent coordinate has an entry for every level."""
    rows = [*levels.places, *[levels.apart] * np.ndim(levels.apart)]
    return all(len(row) == levels.count for row in rows)


def coordinates_match(embedded: Embedded, sizes: Sizes) -> bool:
    """Every input has a coordinate, and the inner expansion takes them all."""
    placed = all(chart.places for chart in embedded.charts if chart.count)
    return placed and sizes["e"] in (None, embedded.width)


def weights_sum_to_one(ensemble: Ensemble, sizes: Sizes) -> bool:
    """The members' weights sum to one, as do their chances. Any without weight come last."""
    weights, chances = np.transpose([(each.weight, each.chance) for each in ensemble.members])
    is_in_order = weights[: np.count_nonzero(weights)].all()
    return is_in_order and np.allclose([weights.sum(), chances.sum()], 1, 0, 1e-9)


def every_pair_has_a_boundary(whole: Piecewise, sizes: Sizes) -> bool:
    """There are several pieces, and a boundary for each pair of them."""
    return len(whole.boundaries) == len(whole.pairs) > 0


def layers_connect(network: Network, sizes: Sizes) -> bool:
    """Each layer reads the one before and a bias, through known activations, down to one unit."""
    widths = [sizes["d"], *(layer.shape[0] for layer in network.layers[:-1]), 1]
    expected = [(out, into + 1) for into, out in pairwise(widths)]
    known = [name in ACTIVATIONS for name in network.activations]
    return [layer.shape for layer in network.layers] == expected and known == [True] * (
        len(expected) - 1
    )
