"""What a posterior sample shows: its separate answers, and the inputs that it leaves free."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from scipy.spatial.distance import pdist, squareform

from ...region.neighbours import tree_of
from .least_squares import descend
from .mcmc import Sample
from .posterior import CalibrationPosterior

_MOST_JOINED = 600
_SAG = 0.3  # of a chord's length. From the middle of a valley, the way up is half of it
_VALLEY = 1.5  # the least fall in log density, from its median, that can part two answers
_LEAST_SHARE = 0.02
_POLISHED = 8  # draws of each answer, from which its best fit is sought
_TIE_BREAK = 1e-4  # the weight of a flat prior, which puts an input without effect in its middle
_UNFIXED = 0.5  # of the prior's spread


@dataclass(frozen=True, eq=False)
class Answer:
    """A separate piece of the region that holds 95% of the posterior."""

    x: np.ndarray  # its likeliest inputs, (d,)
    coded: np.ndarray  # the same, with each level of a category as its code
    share: float  # of the posterior
    chi_squared: float


def pieces_of(problem: CalibrationPosterior, sample: Sample) -> np.ndarray:
    """For each draw, the number of its answer, from 0 for the one with the most draws.

    The likelier draws are joined in a shortest tree, which is cut wherever it crosses a valley.
    Only continuous inputs part answers, or each level of an input without effect would be one.
    """
    prior, z = problem.prior, sample.scores
    if not prior.is_continuous.any():
        return np.zeros(len(z), int)
    heights = _heights(problem, z, sample.log_density)
    level = min(np.quantile(heights, 0.05), np.median(heights) - _VALLEY)
    continuous = np.compress(prior.is_continuous, prior.free)
    spreads = [_spread(block) + 1e-300 for block in prior.coordinates(z, continuous)]

    def placed(scores: np.ndarray) -> np.ndarray:
        return np.hstack([*map(np.divide, prior.coordinates(scores, continuous), spreads)])

    def is_high(scores: np.ndarray) -> np.ndarray:
        return _heights(problem, scores, problem.log_density(scores)) >= level

    core = z[heights >= level][:_MOST_JOINED]
    tree = minimum_spanning_tree(squareform(pdist(placed(core)) + 1e-6)).tocoo()  # 0 is no edge
    middles = prior.halfway(core[tree.row], core[tree.col])
    if not (joined := is_high(middles)).all():
        # The middle of a chord also misses a thin, curved ridge, but only by a little.
        low = middles[~joined]
        climbed = descend(problem, low, low, np.ones(prior.dim), tolerance=1e-2)
        moved = np.linalg.norm(placed(climbed) - placed(low), axis=1)
        joined[~joined] = is_high(climbed) & (moved < _SAG * tree.data[~joined])
    links = coo_array((tree.data[joined], (tree.row[joined], tree.col[joined])), tree.shape)
    pieces = connected_components(links, directed=False)[1]
    sizes = np.bincount(pieces)
    kept = sizes[pieces] >= min(_LEAST_SHARE * len(core), sizes.max())
    labels = pieces[kept][tree_of(placed(core[kept])).query(placed(z))[1]]
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]


def _heights(problem: CalibrationPosterior, z: np.ndarray, log_density: np.ndarray) -> np.ndarray:
    """The log density, with flat priors as flat, and not as they are in scores."""
    return log_density + z**2 @ problem.prior.is_flat / 2


def best_fit(problem: CalibrationPosterior, sample: Sample, members: np.ndarray) -> np.ndarray:
    """The scores, (1, d), at which chi-squared and the prior are least, near these draws."""
    prior = problem.prior
    if categories := [k for k in prior.free if prior.axes[k].levels]:  # at their commonest levels
        codes = prior.points(sample.scores)[:, categories]
        settings, counts = np.unique(codes[members], axis=0, return_counts=True)
        members = members & np.all(codes == settings[counts.argmax()], axis=1)
    order = np.argsort(
        -_heights(problem, sample.scores, sample.log_density)[members], kind="stable"
    )
    starts = sample.scores[members][order[:_POLISHED]]
    weights = np.where(prior.is_flat, _TIE_BREAK, 1)
    # A descent follows the predictions, and beside a jump may end where no piece fits.
    z = np.vstack([descend(problem, starts, 0 * starts, weights, tolerance=1e-8), starts])
    return z[[np.argmin(z**2 @ weights - 2 * problem.compared(z).log_likelihood)]]


def unfixed(problem: CalibrationPosterior, sample: Sample, pieces: np.ndarray) -> np.ndarray:
    """Whether each free input, within an answer, keeps over half of the spread that it had."""
    prior, ratios = problem.prior, []
    before, after = (prior.coordinates(z, prior.free) for z in (problem.probes, sample.scores))
    for old, new in zip(before, after, strict=True):
        variances = [_spread(new[pieces == piece]) ** 2 for piece in range(pieces.max() + 1)]
        ratios.append(np.sqrt(np.mean(np.take(variances, pieces))) / (_spread(old) + 1e-300))
    return np.array(ratios) > _UNFIXED


def fixed_if_alone(problem: CalibrationPosterior, sample: Sample) -> np.ndarray:
    """Whether the data would fix each free input well, were the others known."""
    z = sample.scores[:64]
    precisions = np.linalg.norm(problem.linearised(z, problem.std(z), discrete=True)[1], axis=1)
    return np.median(precisions, axis=0) > 2 / _UNFIXED


def _spread(coordinates: np.ndarray) -> float:
    return float(np.sqrt(coordinates.var(axis=0).sum()))
