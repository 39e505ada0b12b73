"""Two ways of getting one answer must agree, on problems that are drawn at random.

A `Problem` is a domain of any kinds, perhaps with a constraint, a correlation, a blend, failed
runs, gradients or a cheap model, and a true function that is cheap enough for brute force. Its
truth uses none of the library.
"""

import os
from dataclasses import dataclass

import numpy as np
import pytest
from scipy import stats

import noiseless as nl

pytestmark = pytest.mark.filterwarnings("ignore::noiseless.AccuracyWarning")

SEEDS = range(int(os.environ.get("NOISELESS_TEST_PROBLEMS", 8)))
DRAWS = 2**15
ALLOYS = ["steel", "brass", "zinc"]
SIZES = [6, 8, 10, 12.5, 16, 20]


@dataclass
class Kind:
    entry: object  # as a domain takes it
    draw: object  # (rng, n) to values
    feature: object  # values to floats of about unit size, on which the output depends
    slope: object = None  # of the feature, if the input is continuous
    usual: object = None  # a value to fix it at, if it is random


def alloy(weights, usual=None):
    return Kind(
        nl.Category(ALLOYS, weights),
        lambda rng, n: rng.choice(ALLOYS, n, p=weights),
        lambda x: np.select([x == "brass", x == "zinc"], [0.7, -0.4]),
        usual=usual,
    )


KINDS = {
    "span": Kind((2, 5), lambda rng, n: rng.uniform(2, 5, n), lambda x: x / 3, lambda x: 1 / 3),
    "p": Kind(
        stats.loguniform(1, 100),
        lambda rng, n: 100 ** rng.random(n),
        lambda x: np.log(x) / 4,
        lambda x: 1 / (4 * x),
    ),
    "bolts": Kind(nl.Integer(1, 4), lambda rng, n: rng.integers(1, 5, n), lambda x: x / 4),
    "turn": Kind(
        nl.Angle(0, 2 * np.pi),
        lambda rng, n: rng.uniform(0, 2 * np.pi, n),
        lambda x: np.cos(x) / 2,
        lambda x: -np.sin(x) / 2,
    ),
    "g": Kind(9.81, lambda rng, n: np.full(n, 9.81), lambda x: x / 10),
    "alloy": alloy(None),
    "batch": alloy([0.6, 0.1, 0.3], "zinc"),
    "load": Kind(
        stats.norm(10, 2), lambda rng, n: rng.normal(10, 2, n), lambda x: x / 8, lambda x: 1 / 8, 12
    ),
    "wind": Kind(
        stats.gamma(9), lambda rng, n: rng.gamma(9, 1, n), lambda x: x / 12, lambda x: 1 / 12, 10
    ),
}
UNIT = Kind((0, 1), lambda rng, n: rng.random(n), lambda x: x, lambda x: 1)


class Problem:
    """Methods take a dict of columns."""

    def __init__(self, seed):
        rng = np.random.default_rng([seed, 1])
        self.kinds = {"a": UNIT, "b": UNIT, **self.others(rng, 1 + seed % 2)}
        self.names = rng.permutation(list(self.kinds)).tolist()
        self.weights = dict(zip(self.kinds, rng.uniform(-1, 1, len(self.kinds)), strict=True))
        self.rule = rng.choice(["", "formula", "function"])
        self.limit = rng.uniform(1.3, 2.4) if self.rule else np.inf
        self.crashes, self.has_gradients, self.has_cheap = rng.random(3) < 0.35
        self.fixed = {name: kind.usual for name, kind in self.kinds.items() if kind.usual}
        self.seed = seed

    def others(self, rng, count):
        return {name: KINDS[name] for name in rng.choice(list(KINDS), count, False).tolist()}

    def box(self, inputs, rule, spelled):
        return nl.Box(inputs, constraint=rule)

    def candidates(self, rng, count):
        return {name: kind.draw(rng, count) for name, kind in self.kinds.items()}

    def domain(self, names=None, spelled=str):
        names = names or self.names
        a, b = names.index("a"), names.index("b")
        rules = {
            "formula": f"a + 2*b^2 <= {self.limit}",
            "function": lambda x: x[a] + 2 * x[b] ** 2 <= self.limit,
        }
        inputs = {spelled(name): self.kinds[name].entry for name in names}
        return self.box(inputs, rules.get(self.rule), spelled)

    def _sum(self, x):
        return sum(w * self.kinds[name].feature(x[name]) for name, w in self.weights.items())

    def f(self, x):
        return self._sum(x) + 0.1 * self._sum(x) ** 2 + (x["a"] - 0.6) ** 2

    def gradients(self, x):
        columns = []
        for name in self.names:
            slope = self.kinds[name].slope or (lambda x: np.nan)
            own = self.weights[name] * slope(x[name]) * (1 + 0.2 * self._sum(x))
            columns.append(own + 2 * (x["a"] - 0.6) * (name == "a"))
        return np.column_stack(columns)

    def fails(self, x):
        return self.crashes & (x["a"] < 0.45) & (x["b"] < 0.4)

    def allows(self, x):
        allowed = x["a"] + 2 * x["b"] ** 2 <= self.limit
        for name in self.names:
            entry = self.kinds[name].entry
            if isinstance(entry, tuple | float):
                allowed &= (np.min(entry) <= x[name]) & (x[name] <= np.max(entry))
        return allowed & (x["bolts"] % 1 == 0) if "bolts" in x else allowed

    def columns(self, rows):
        rows = np.reshape(rows, (-1, len(self.names)))
        return {name: np.array(list(rows[:, k])) for k, name in enumerate(self.names)}

    def draws(self, count, seed=0):
        rng = np.random.default_rng([seed, self.seed])
        x = self.candidates(rng, 4 * count)
        kept = np.flatnonzero(self.allows(x))[:count]
        return {name: x[name][kept] for name in self.names}

    def fitted(self):
        x = self.columns(nl.design(self.domain(), 40, method="sobol", seed=self.seed).points)
        options = {"gradients": self.gradients(x)} if self.has_gradients else {}
        if self.has_cheap:
            many = self.draws(60, seed=1)
            options["cheap"] = many, {"cost": 0.8 * self.f(many) + 0.1 * many["b"]}
        y = np.where(self.fails(x), np.nan, self.f(x))
        return nl.fit(x, {"cost": y}, domain=self.domain(), effort="low", **options)


class Loads(Problem):
    """Two random inputs that rise together."""

    def others(self, rng, count):
        self.correlation = rng.uniform(0.5, 0.9)
        return {name: KINDS[name] for name in ("load", "wind")}

    def box(self, inputs, rule, spelled):
        pairs = {(spelled("wind"), spelled("load")): self.correlation}
        return nl.Correlated(inputs, pairs, constraint=rule)

    def candidates(self, rng, count):
        x, r = super().candidates(rng, count), self.correlation
        score = r * (x["load"] - 10) / 2 + np.sqrt(1 - r * r) * rng.normal(size=count)
        return x | {"wind": stats.gamma(9).ppf(stats.norm.cdf(score))}


class Blend(Problem):
    """Three fractions that sum to one, and a size from a catalogue."""

    def others(self, rng, count):
        size = Kind(nl.Discrete(SIZES), lambda rng, n: rng.choice(SIZES, n), lambda x: x / 20)
        size.slope = lambda x: 1 / 20
        return {"c": UNIT, "size": size}

    def box(self, inputs, rule, spelled):
        return nl.Box(inputs, constraint=["a + b + c == 1", *[rule] * bool(rule)])

    def candidates(self, rng, count):
        fractions = dict(zip("abc", rng.dirichlet(np.ones(3), count).T, strict=True))
        return super().candidates(rng, count) | fractions

    def allows(self, x):
        is_whole = np.abs(x["a"] + x["b"] + x["c"] - 1) < 1e-9
        return super().allows(x) & is_whole & np.isin(x["size"], SIZES)


CASES = [(Problem, seed) for seed in SEEDS]
CASES += [(kind, seed) for kind in (Loads, Blend) for seed in SEEDS[::8]]


@pytest.fixture(scope="module", params=CASES, ids=lambda case: f"{case[0].__name__}{case[1]}")
def case(request):
    problem = request.param[0](request.param[1])
    s, truth = problem.fitted(), problem.f(problem.draws(DRAWS))
    return problem, s, truth, answers(problem, s, truth)


def answers(problem, s, truth, spelled=str, **domain):
    fixed = {spelled(name): value for name, value in problem.fixed.items()}
    name = spelled("cost")
    return {
        "optimum": s.minimize(name, fixed=fixed, **domain),
        "moments": s.moments(effort="low", **domain),
        "risk": s.probability(name, above=np.quantile(truth, 0.9), **domain),
        "batch": s.suggest(2, **domain),
    }


def figures(found):
    optimum, moments, risk = found["optimum"], found["moments"], found["risk"]
    return [optimum.value, *moments.mean, *moments.variance, risk.value, risk.low, risk.high]


def test_every_answer_lies_in_the_domain_and_clear_of_failures(case):
    problem, s, truth, found = case
    posterior = s.calibrate({"COST": np.median(truth)}, truth.std())
    for points in (found["optimum"].x, found["batch"], posterior.samples):
        assert problem.allows(problem.columns(points)).all()
        assert np.max(s.failure_chance(points)) <= 0.5
    assert all(found["optimum"].design[name] == value for name, value in problem.fixed.items())
    if problem.fixed:
        with pytest.raises(nl.InputError, match="random"):
            s.minimize()


def test_every_answer_agrees_with_brute_force(case):
    problem, _, truth, found = case
    optimum, moments, risk = found["optimum"], found["moments"], found["risk"]
    noise = 4 / DRAWS**0.5  # of the brute force, in standard deviations
    assert abs(moments.mean[0] - truth.mean()) <= moments.mean_error[0] + noise * truth.std()
    assert moments.mean_error[0] < 0.3 * truth.std()
    assert risk.low - 0.3 * noise <= 0.1 <= risk.high + 0.3 * noise
    assert risk.value == pytest.approx(0.1, abs=0.03)

    x = problem.draws(DRAWS) | {name: np.full(DRAWS, v) for name, v in problem.fixed.items()}
    # Of a crash, the runs know only that it begins somewhere before the next run.
    clear = ~problem.fails(x | {"a": x["a"] - 0.3, "b": x["b"] - 0.3})
    reached = problem.f(problem.columns(optimum.x))[0]
    assert reached <= problem.f(x)[clear].min() + 0.1 * truth.std()
    assert abs(optimum.value - reached) <= max(np.ptp(optimum.interval), 0.01 * truth.std())


def test_a_system_agrees_with_brute_force_and_with_its_modes(case):
    _, s, truth, _ = case
    low, high = np.quantile(truth, [0.05, 0.9])
    risk, noise = s.probability(below=low, above=high, when="any"), 1.5 / DRAWS**0.5
    assert risk.low - noise <= 0.15 <= risk.high + noise
    assert risk.value == pytest.approx(sum(mode.value for mode in risk.modes), rel=0.05)


def test_a_robust_design_has_the_mean_that_brute_force_finds(case):
    problem, s, truth, _ = case
    if not problem.fixed:
        with pytest.raises(nl.InputError, match="noise"):
            s.minimize(noise=problem.names)
        return
    best = s.minimize(noise=list(problem.fixed))
    chosen = {name: np.full(DRAWS, value) for name, value in best.design.items()}
    mean = problem.f(problem.draws(DRAWS) | chosen).mean()
    assert abs(best.value - mean) <= np.ptp(best.interval) + 0.02 * truth.std()


def test_saving_changes_no_answer(case, tmp_path):
    problem, s, truth, found = case
    s.save(tmp_path / "model.npz")
    again = answers(problem, nl.load(tmp_path / "model.npz"), truth)
    # A distribution is stored as a table of its quantiles.
    np.testing.assert_allclose(figures(again), figures(found), 1e-3 if "wind" in s.inputs else 0)
    if "wind" not in s.inputs:
        assert np.array_equal(again["batch"], found["batch"])


def test_restating_an_input_in_another_letter_case_changes_no_answer(case):
    problem, s, truth, found = case
    name = problem.names[0]
    again = answers(problem, s, truth, str.upper, domain={name.upper(): problem.kinds[name].entry})
    assert figures(again) == figures(found)
    assert np.array_equal(again["batch"], found["batch"])


def test_the_order_of_the_inputs_changes_no_answer(case):
    problem, s, truth, found = case
    backwards = problem.domain(problem.names[::-1], str.upper)
    again = answers(problem, s, truth, domain=backwards)
    assert figures(again)[1:] == figures(found)[1:]
    assert np.array_equal(again["batch"], found["batch"])
    # A whole domain is searched even where the runs are not.
    assert again["optimum"].value == s.minimize(fixed=problem.fixed, domain=problem.domain()).value
    assert again["optimum"].value <= found["optimum"].value + 1e-6


def test_a_campaign_runs_only_in_the_domain_and_answers_from_it(case):
    problem, s, *_ = case
    made = []

    def simulator(point):
        made.append(x := problem.columns(point))
        return np.nan if problem.fails(x)[0] else problem.f(x)[0]

    # A better run than any, just outside the domain.
    stray = {name: column[:1] for name, column in problem.draws(1).items()} | {"a": np.array([1.1])}
    options = {"max_runs": 10, "start": (stray, [-9.0]), "effort": "low", "seed": problem.seed}
    if problem.fixed:
        risk = nl.failure_probability(simulator, problem.domain(), below=np.nanmean(s.y), **options)
        assert 0 <= risk.low <= risk.value <= risk.high <= 1
    else:
        best = nl.minimize(simulator, problem.domain(), **options)
        assert best.value == problem.f(problem.columns(best.x))[0]
    assert len(made) == 10 and all(problem.allows(x)[0] for x in made)
