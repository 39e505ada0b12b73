"""Are the library's claims true? Seeded problems with known answers put them to the test.

A claim is "converged", a pair of 95% bounds, or an estimate of the error. Each trial makes a
problem from a seed, and says whether the claim was true and whether it was sharp enough to use.
Without the second, bounds of 0 and 1 would pass.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import integrate, stats
from scipy.stats import qmc

import noiseless as nl

from .harness import figure
from .harness.benchmark import Benchmark, Group, at_least
from .problems import UNIT
from .scoring import rms


class Verdict(NamedTuple):
    is_true: bool
    is_of_use: bool | None  # None where any true claim will do


def cube(dim):
    """The points on which the truth is taken."""
    return qmc.Sobol(dim, seed=1).random(2**16)


def smooth(rng, dim):
    waves, growth, phase = rng.uniform(0.5, 2, dim), rng.uniform(-0.7, 0.7, dim), rng.uniform(0, 1)
    return lambda x: np.sin(x @ waves + phase) * np.exp(x @ growth) + x[..., 0]


def plane(rng, dim, share):
    """A signed distance, which is positive on that share of the unit cube."""
    normal = rng.normal(size=dim)
    normal /= np.linalg.norm(normal)
    offset = np.quantile(cube(dim) @ normal, 1 - share)
    return lambda x: x @ normal - offset


def jump(seed, shares, slope):
    """A step across a curved surface, and its dimension. Odd seeds add a smooth response."""
    rng, dim = np.random.default_rng(seed), 2 + seed // 2 % 2
    base, past = smooth(rng, dim), plane(rng, dim, rng.uniform(*shares))
    return lambda x: (past(x) + 0.1 * np.sin(3 * x[:, 0]) > 0) + seed % 2 * slope * base(x), dim


def sobol_fit(f, dim, runs, seed):
    x = nl.design(UNIT * dim, runs, method="sobol", seed=seed).points
    return nl.fit(x, f(x), domain=UNIT * dim)


def judge_bounds(risk, truth, widest=None):
    """`widest` is the greatest ratio of the bounds that is of use."""
    is_true = 0.99 * risk.low <= truth <= 1.01 * risk.high
    return Verdict(is_true, widest and risk.high <= widest * risk.low)


def judge_tolerance(f, dim, seed, tol=3e-3):
    s = nl.approximate(f, UNIT * dim, tol=tol, max_runs=40 * dim, seed=seed, effort="low")
    new, converged = cube(dim), s.report.converged
    return Verdict(not converged or np.std(s(new) - f(new)) < 2 * tol * f(new).std(), converged)


def judge_probability(f, dim, threshold, seed, widest):
    risk = sobol_fit(f, dim, 20 * dim, seed).probability(above=threshold)
    return judge_bounds(risk, np.mean(f(cube(dim)) > threshold), widest)


def tolerance_of_a_smooth_response(seed):
    dim = 2 + seed % 2
    return judge_tolerance(smooth(np.random.default_rng(seed), dim), dim, seed)


def tolerance_with_a_small_regime(seed):
    """A plane cuts off 1% to 3% of the cube, where the response steps up or turns sharply."""
    rng, dim = np.random.default_rng(seed), 2 + seed % 2
    base, past = smooth(rng, dim), plane(rng, dim, rng.uniform(0.01, 0.03))

    def f(x):
        return base(x) + (0.5 * (past(x) > 0) if seed % 4 < 2 else 5 * np.maximum(past(x), 0))

    return Verdict(judge_tolerance(f, dim, seed).is_true, None)


def probability_of_a_smooth_response(seed):
    dim = 2 + seed % 2
    f = smooth(np.random.default_rng(seed), dim)
    return judge_probability(f, dim, np.quantile(f(cube(dim)), 0.9), seed, widest=1.1)


def probability_past_the_runs(seed):
    """The second way to fail is so steep that it governs only beyond the last run."""
    near, far = np.random.default_rng(seed).uniform(3, 3.6, 2)
    domain = {"a": stats.norm(), "b": stats.norm()}
    x = nl.design(domain, 50, method="sobol", seed=seed).points
    s = nl.fit(x, np.minimum(near - x[:, 0], 8 * (far + x[:, 1])), domain=domain, effort="low")
    return judge_bounds(s.probability(below=0), 1 - stats.norm.cdf(near) * stats.norm.cdf(far))


def probability_from_draws(seed):
    """The truth is that of the distribution, so the bounds must allow for a finite sample of it."""
    rng, covariance = np.random.default_rng(seed), 0.6 + 0.4 * np.eye(3)
    draws, depth = rng.multivariate_normal(np.zeros(3), covariance, 5000), rng.uniform(2.5, 3.7)
    s = nl.fit(draws[:20], draws[:20].sum(axis=1) / covariance.sum() ** 0.5, effort="low")
    return judge_bounds(s.probability(above=depth, domain=nl.Cloud(draws)), stats.norm.sf(depth))


def campaign_with_a_rare_state(seed):
    """Few parts are cracked, but those few account for most failures."""
    rng = np.random.default_rng(seed)
    rarity = 10 ** rng.uniform(-4.5, -3.5)
    strength = {"sound": rng.uniform(4.4, 4.8), "cracked": rng.uniform(0, 1)}
    weights = [1 - rarity, rarity]
    domain = {"state": nl.Category(list(strength), weights=weights), "load": stats.norm()}
    risk = nl.failure_probability(lambda p: strength[p[0]] - p[1], domain, max_runs=80, seed=seed)
    return judge_bounds(risk, stats.norm.sf(list(strength.values())) @ weights, widest=1.3)


def probability_across_a_jump(seed):
    return judge_probability(*jump(seed, (0.15, 0.4), 0.05), 0.5, seed, widest=2)


def estimate_at_a_jump(seed):
    f, dim = jump(seed, (0.1, 0.4), 0.3)
    s, new = sobol_fit(f, dim, 30 * dim, seed), cube(dim)
    ratio = s.report.absolute_error / rms(s(new) - f(new))
    return Verdict(ratio > 1 / 3, ratio < 5)


def probability_of_leaving_a_floor(seed):
    """The output is zero until a margin is passed, and then rises as a power of it, or jumps."""
    rng, dim = np.random.default_rng(seed), 2 + seed % 2
    margin, power = smooth(rng, dim), (1, 1.5, 0.5, 2, 0)[seed % 5]
    edge = np.quantile(margin(cube(dim)), rng.uniform(0.6, 0.85))

    def f(x):
        return (margin(x) > edge) * np.abs(margin(x) - edge) ** power * (1 + 0.3 * x[:, 0])

    return judge_probability(f, dim, 0, seed, widest=2)


def optimum_at_a_cliff(seed):
    """The response rises up to a curved edge, and drops past it."""
    rng, dim = np.random.default_rng(seed), 2 + seed % 2
    rising, peak = smooth(rng, dim), rng.uniform(0.3, 0.7, dim)
    edge, drop = np.quantile(rising(cube(dim)), rng.uniform(0.6, 0.8)), rising(cube(dim)).std()

    def f(x):
        hill = rising(x) - drop * np.sum((x - peak) ** 2, axis=-1)
        return hill - 2 * drop * (rising(x) > edge)

    best = sobol_fit(f, dim, 20 * dim, seed).maximize()
    (low, high), value = best.interval, f(best.x)
    return Verdict(low <= value <= high, value > f(cube(dim)).max() - drop / 2)


def quantile_of_a_steep_rise(seed):
    """From ten runs for each input, which seldom reach the top hundredth of the output."""
    rng, dim = np.random.default_rng(seed), 2 + seed % 2
    shape, knee, power = smooth(rng, dim), rng.uniform(0.3, 0.6), rng.uniform(2, 4)
    low, span = (values := shape(cube(dim))).min(), np.ptp(values)

    def f(x):
        t = (shape(x) - low) / span
        return (
            np.maximum(t - knee, 0) ** power if seed // 2 % 2 else np.expm1(3 * power * (t - knee))
        )

    x = nl.design(UNIT * dim, 10 * dim, seed=seed).points
    found = nl.fit(x, f(x), domain=UNIT * dim).quantile(0.99)
    return judge_bounds(found, np.quantile(f(cube(dim)), 0.99), widest=3)


def optimum_beside_failures(seed):
    """The solver gives up past a level of the output, past a plane, or in a round corner."""
    rng, dim = np.random.default_rng(seed), 2 + seed % 2
    f, new = smooth(rng, dim), cube(dim)
    peak = new[f(new).argmax()] + 0.1 * rng.normal(size=dim)
    strain = (f, lambda x: x @ (peak - 0.5), lambda x: -np.sum((x - peak) ** 2, axis=-1))[seed % 3]
    most = np.quantile(strain(new), rng.uniform(0.7, 0.9))
    x = nl.design(UNIT * dim, 15 * dim, seed=seed).points
    y = np.where(strain(x) < most, f(x), np.nan)
    best = nl.fit(x, y, domain=UNIT * dim).maximize()
    return Verdict(strain(best.x) < most, f(best.x) > np.nanmax(y) - 0.01 * f(new).std())


def calibration_between_jumps(seed):
    """Tests at four loads, of which the higher slip. They only bracket the load of slipping."""
    rng, loads = np.random.default_rng(seed), np.array([0.6, 0.9, 1.2, 1.5])

    def f(x):
        return loads * np.where(loads > 0.5 + x[:, :1], 1 + x[:, 1:], 0.3)

    true, x = rng.uniform(0.1, [0.7, 0.9]), nl.design(UNIT * 2, 30, seed=seed).points
    s = nl.fit(x, f(x), domain=UNIT * 2)
    low, high = np.transpose(s.calibrate(f(true[None])[0], sigma=0.01).interval())[0]
    start = loads[loads < 0.5 + true[0]].max() - 0.5  # the true posterior is flat for 0.3 from here
    return Verdict(min(high, start + 0.3) - max(low, start) > 0.85 * 0.3, high - low < 0.45)


def system_in_unlike_units(seed):
    """Two planes in correlated scores, seen through curves, and a million times apart in size."""
    rng, dim = np.random.default_rng(seed), 2 + seed % 2
    matrix = (rho := rng.uniform(-0.3, 0.7)) + (1 - rho) * np.eye(dim)
    normals, depths = rng.normal(size=(2, dim)), rng.uniform(2.8, 3.6, 2)
    normals /= np.sqrt(np.diag(normals @ matrix @ normals.T))[:, None]
    when = "all" if seed % 4 == 3 else "any"
    depths -= 2.3 * (when == "all")

    def g(x):
        sway, stress = normals @ np.log(x) / 0.2
        return {"sway": 0.01 * np.exp(sway / 4), "reserve": 1e4 * np.arcsinh(depths[1] - stress)}

    domain = nl.Correlated([stats.lognorm(0.2)] * dim, matrix)
    limits = {"above": {"sway": 0.01 * np.exp(depths[0] / 4)}, "below": {"reserve": 0}}
    risk = nl.failure_probability(g, domain, 0.05, 80, **limits, when=when, seed=seed, effort="low")
    tie = (normals @ matrix @ normals.T)[0, 1]
    both = integrate.quad(
        lambda t: stats.norm.pdf(t) * stats.norm.sf((depths[1] - tie * t) / np.sqrt(1 - tie**2)),
        depths[0],
        12,
    )[0]
    truth = both if when == "all" else stats.norm.sf(depths).sum() - both
    return judge_bounds(risk, truth, widest=1.3)


def design_under_uncertainty(seed):
    """The cost has a term in the noise, and the limit is on a product of lognormal factors."""
    rng = np.random.default_rng(seed)
    (a, b), spreads = rng.uniform(0.6, 1.6, 2), rng.uniform(0.05, 0.2, 2)
    risk = 10 ** rng.uniform(-3.5, -1.5)

    def f(x):
        cost = x[0] + x[1] ** 2 + 2 * (x[0] * np.log(x[2])) ** 2
        return {"cost": cost, "stress": x[2] / (x[3] * x[0] ** a * x[1] ** b)}

    def mean(x, y):
        return x + y**2 + 2 * (x * spreads[0]) ** 2

    domain = [(0.6, 2.5)] * 2 + [stats.lognorm(each) for each in spreads]
    goal = {"objective": "cost", "subject_to": {"stress": (None, 1)}, "noise": [2, 3], "risk": risk}
    best = nl.minimize(f, domain, 60, **goal, seed=seed, effort="low")
    spread, x = np.hypot(*spreads), np.linspace(0.6, 2.5, 100_001)
    least = mean(
        x, np.maximum((np.exp(stats.norm.isf(risk) * spread) / x**a) ** (1 / b), 0.6)
    ).min()
    chance, value = stats.norm.sf(np.log(best.x) @ [a, b] / spread), mean(*best.x)
    low, high = best.interval
    holds = (
        judge_bounds(best.risks["stress"], chance).is_true and low - 1e-6 <= value <= high + 1e-6
    )
    is_good = chance <= 1.1 * risk and value <= 1.005 * least
    return Verdict(holds and (is_good or not best.converged), best.converged)


def tally(trial, seeds):
    true, of_use = zip(*map(trial, seeds), strict=True)
    figures = {"seeds": len(seeds), "true": np.mean(true)}
    return figures if None in of_use else figures | {"of_use": np.mean(of_use)}


def cases(*trials):
    return {trial.__name__: partial(tally, trial) for trial in trials}


REQUIRED = cases(
    tolerance_of_a_smooth_response,
    tolerance_with_a_small_regime,
    probability_of_a_smooth_response,
    probability_past_the_runs,
    probability_from_draws,
    campaign_with_a_rare_state,
)
TARGETS = {"true": at_least(0.9), "of_use": at_least(0.8)}
BENCHMARK = Benchmark(
    {
        "required": Group(REQUIRED, targets=TARGETS),
        "jumps": Group(cases(probability_across_a_jump, estimate_at_a_jump), targets=TARGETS),
        "edges": Group(
            cases(probability_of_leaving_a_floor, optimum_at_a_cliff, optimum_beside_failures),
            targets=TARGETS,
        ),
        "few runs": Group(
            cases(quantile_of_a_steep_rise, calibration_between_jumps), targets=TARGETS
        ),
        "engineering": Group(
            cases(system_in_unlike_units, design_under_uncertainty), targets=TARGETS
        ),
    },
    {
        "seeds": figure.setting("Seeds"),
        "true": figure.share("True", "higher"),
        "of_use": figure.share("Of use", "higher"),
    },
    smallest="probability_from_draws",
    seeds=range(20),
)
