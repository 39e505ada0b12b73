"""A sample of the posterior by emcee, in ever longer chains until they agree."""

from dataclasses import dataclass

import emcee
import numpy as np
from scipy.special import softmax
from scipy.stats import rankdata

from ...data.inputs import normal_score
from .posterior import CalibrationPosterior
from .proposals import Jump, Slide

MOST_R_HAT = 1.05

_WALKERS = 128
_TRIAL_DRAWS = 2048
_FEWEST_STEPS = 64
_MOST_DOUBLINGS = 4
# Of R-hat over 1, in the first chain. Each doubling halves it, and from here that is slower than
# sliding, whose steps cost seven times as much.
_FAR_FROM_MIXED = 0.3


@dataclass(frozen=True)
class Convergence:
    """Of the sampler. Each figure is the worst among the inputs and the density."""

    r_hat: float  # the spread of all chains together over that of each half chain
    effective: int  # independent draws that the chains are worth
    converged: bool


@dataclass(frozen=True, eq=False)
class Sample:
    scores: np.ndarray  # (k, d)
    log_density: np.ndarray  # (k,)
    convergence: Convergence


def sample(problem: CalibrationPosterior, centres: np.ndarray, count: int) -> Sample:
    """`centres` are from `local_fits`."""
    rng, dim = np.random.default_rng([problem.seed, 1]), problem.prior.dim
    walkers = max(_WALKERS, 4 * dim)
    first, z = rough_sample(problem, centres, walkers, rng)
    jump, slide = first, None
    state = emcee.State(z, random_state=np.random.RandomState(rng.integers(2**32)).get_state())

    def advance(state: emcee.State, steps: int) -> tuple[emcee.State, np.ndarray, np.ndarray]:
        shares = {jump: 0.2, **slide.shares} if slide else {jump: 0.75}
        moves = [(emcee.moves.MHMove(each), share) for each, share in shares.items()]
        moves.append((emcee.moves.DEMove(), 0.1 if slide else 0.25))
        sampler = emcee.EnsembleSampler(
            walkers, dim, problem.log_density, moves=moves, vectorize=True
        )
        # A thin ridge looks to emcee like walkers that fail to span the space.
        state = sampler.run_mcmc(state, steps, skip_initial_state_check=True)
        return state, sampler.get_chain(), sampler.get_log_prob()

    steps = max(_FEWEST_STEPS, 4 * count // walkers)
    state = advance(state, _FEWEST_STEPS // 4)[0]
    # Chains agree even if they all skip the whole numbers that have no centre. Sliding finds those.
    if np.ptp(problem.prior.whole_numbers(state.coords), axis=0).any():
        slide = Slide.around(problem, state.coords)
    for doubling in range(1 + _MOST_DOUBLINGS):  # each chain is the burn-in of the next
        state, chain, log_density = advance(state, steps << doubling)
        convergence = convergence_of(np.dstack([chain, log_density]), wanted=count / 2)
        if convergence.converged or doubling == _MOST_DOUBLINGS:
            break
        jump = first.improved(problem, rng.permutation(chain.reshape(-1, dim))[:_TRIAL_DRAWS])
        within_one_doubling = 2 * (MOST_R_HAT - 1)
        if slide or convergence.r_hat - 1 > max(_FAR_FROM_MIXED / 2**doubling, within_one_doubling):
            slide = Slide.around(problem, state.coords)
    turns = rng.permutation(count)
    chosen = turns * len(chain) // count, turns % walkers  # a fixed stride could skip most walkers
    return Sample(chain[chosen], log_density[chosen], convergence)


def rough_sample(
    problem: CalibrationPosterior, centres: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[Jump, np.ndarray]:
    """A mixture around the centres that suits the posterior, and draws by importance sampling."""
    jump = Jump.around(problem, centres)
    for _ in range(2):
        z = np.vstack([jump.draw(_TRIAL_DRAWS, rng), centres])
        log_weights = problem.log_density(z) - jump.log_density(z)
        jump = jump.weighed(z, softmax(log_weights))
    # Gumbel's noise draws without replacement, and an ensemble needs distinct walkers.
    return jump, z[np.argsort(-log_weights - rng.gumbel(size=len(z)))[:count]]


def convergence_of(chain: np.ndarray, wanted: float) -> Convergence:
    """Gelman and Rubin's ratio for split chains, (steps, walkers, c), after ranking their values.

    The number of effective draws is the lesser of what each walker's autocorrelation gives, and
    what the differences between walkers do. Only the second sees one that is stuck.
    """
    steps, walkers, _ = chain.shape
    ranks = rankdata(chain.reshape(steps * walkers, -1), axis=0).reshape(chain.shape)
    scores = normal_score(ranks / (steps * walkers + 1))
    halves = np.hstack([scores[: steps // 2], scores[-(steps // 2) :]])
    within, between = halves.var(axis=0).mean(axis=0), halves.mean(axis=0).var(axis=0)
    r_hat = float(np.sqrt(1 + between / (within + 1e-300)).max())
    with np.errstate(invalid="ignore", divide="ignore"):  # for a walker that never moved
        times = emcee.autocorr.integrated_time(scores, tol=0)
    time = np.fmax(times, between * (steps // 2)).max(initial=1)
    effective = int(steps * walkers / time)
    return Convergence(r_hat, effective, r_hat < MOST_R_HAT and effective >= wanted)
