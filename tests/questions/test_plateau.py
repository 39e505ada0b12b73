"""Thresholds and limits that lie on a plateau, and optima beside a jump, against brute force."""

import numpy as np
import pytest
from scipy import stats

import noiseless as nl

DOMAIN = {"load": (0, 1), "gap": (0.4, 1)}
X, NEW = nl.design(DOMAIN, 40).points, nl.Box(DOMAIN).sobol(2**16)


def overlap(x):
    return x[..., 0] * (1 + 0.3 * x[..., 0]) - x[..., 1] - 0.2


def force(x):
    return 100 * np.maximum(overlap(x), 0) ** 1.5


TOUCHING = np.mean(overlap(NEW) > 0)


def fitted(y, x=X):
    return nl.fit(x, y, domain=DOMAIN, effort="low")


def holds(risk, truth, widest):
    return 0.995 * risk.low < truth < 1.005 * risk.high and risk.high - risk.low < widest


@pytest.mark.parametrize("power", [0.5, 1, 1.5, 2])
@pytest.mark.parametrize("threshold", [0, 1e-9])
def test_the_chance_of_leaving_a_floor(power, threshold):
    risk = fitted(np.maximum(overlap(X), 0) ** power).probability(above=threshold)
    assert holds(risk, TOUCHING, 0.05)
    assert "exactly 0 in 28 runs" in str(risk)


def test_a_ceiling_in_other_units_and_order_gives_the_same_after_saving(tmp_path):
    fitted(7 - force(X[::-1]) / 1000, X[::-1]).save(tmp_path / "m.npz")
    risk = nl.load(tmp_path / "m.npz").probability(below=7 - 1e-12)
    assert risk.value == pytest.approx(fitted(force(X)).probability(above=0).value, rel=0.02)
    assert 6.9 < risk.distribution.edges[0] < risk.distribution.edges[-1] <= 7
    assert 6.9 < risk.distribution.values.min() <= risk.distribution.values.max() <= 7


def test_a_jump_from_a_floor_is_placed_by_its_signs():
    risk = fitted((overlap(X) > 0) * (1 + X[:, 1])).probability(above=0)
    assert holds(risk, TOUCHING, 0.25)


def test_one_run_off_the_floor_is_enough_for_bounds():
    edge = np.sort(overlap(X))[-2:].mean()
    risk = fitted(np.maximum(overlap(X) - edge, 0)).probability(above=0)
    assert holds(risk, np.mean(overlap(NEW) > edge), 0.6) and risk.value < 0.1


def test_failed_runs_are_no_plateau_and_no_part_of_one():
    y = np.where(X[:, 1] > 0.93, -999, force(X))
    risk = nl.fit(X, y, domain=DOMAIN, failed=-999, effort="low").probability(above=0)
    assert f"exactly 0 in {np.sum(y == 0)} runs" in " ".join(risk.notes)


def test_a_plateau_is_one_mode_of_a_system():
    risk = fitted({"force": force(X), "gap": X[:, 1] ** 2}).probability(
        above={"force": 0, "gap": 0.81}
    )
    assert holds(risk, np.mean((overlap(NEW) > 0) | (NEW[:, 1] > 0.9)), 0.05)


def test_a_quantile_on_the_floor_is_the_floor_and_one_above_it_is_not():
    s = fitted(force(X))
    median, upper = s.quantile(0.5), s.quantile(0.9)
    assert median.value == median.low == median.high == 0
    assert upper.low < np.quantile(force(NEW), 0.9) < upper.high


def test_a_plateau_that_no_run_has_passed_is_no_bound_unless_it_is_declared():
    guessed = fitted(-force(X)).probability(above=0)
    assert guessed.value == 0 and guessed.high == pytest.approx(1 - 0.05 ** (1 / 40))
    assert "only their number" in guessed.notes[0]
    declared = nl.fit(X, -force(X), domain=DOMAIN, bounds=(None, 0), effort="low")
    assert declared.probability(above=0).high < 1e-9


def test_small_heights_beside_huge_ones_keep_their_side():
    y = np.maximum(np.exp(25 * overlap(X)) - 1, 0)
    risk = fitted(y).probability(above=0, domain=nl.Cloud(X, exact=True))
    assert risk.value == pytest.approx(np.mean(y > 0))


def test_a_campaign_takes_no_kink_for_scatter():
    def beam(x):
        return {"area": x[0] * x[1], "strain": max(0.1 / (x[0] * x[1] ** 2) - 1, 0)}

    best = nl.minimize(beam, [(0.2, 1)] * 2, 35, objective="area", subject_to={"strain": (None, 0)})
    assert "scatter" not in best.reason and best.value == pytest.approx(0.2 * 0.5**0.5, rel=5e-3)


def test_a_campaign_finds_the_edge():
    risk = nl.failure_probability(force, DOMAIN, 0.1, 40, above=0, effort="low")
    assert risk.converged and holds(risk, TOUCHING, 0.06)


@pytest.fixture(scope="module")
def carrying():
    return fitted({"work": X[:, 0] - 2 * (X[:, 1] - 0.5) ** 2, "force": force(X)})


def test_an_optimum_lies_on_the_edge_and_its_next_run_inside(carrying):
    best = carrying.maximize("work", subject_to={"force": (None, 0)})
    assert abs(overlap(best.x)) < 0.01 and -0.05 < overlap(best.next_run) < 0
    assert best.y[1] == 0 and best.chance == pytest.approx(0.5, abs=0.01)


def test_deep_in_the_plateau_the_limit_surely_holds(carrying):
    best = carrying.maximize("work", subject_to={"force": (None, 0)}, fixed={"load": 0.35})
    assert best.design["gap"] == pytest.approx(0.5, abs=1e-3) and best.chance > 0.99


def test_no_design_off_the_plateau_meets_the_limit(carrying):
    with pytest.warns(nl.AccuracyWarning):
        best = carrying.maximize("work", subject_to={"force": (None, 0)}, fixed={"load": 1})
    assert not best.feasible and best.chance < 0.01


def test_a_robust_design_keeps_its_risk_of_leaving_the_floor(carrying):
    gap = stats.norm(0.7, 0.05)
    best = carrying.maximize(
        "work", subject_to={"force": (None, 0)}, domain={"gap": gap}, noise=["gap"], risk=0.01
    )
    assert 0.003 < gap.cdf(overlap(np.array([best.x[0], 0]))) < 0.011


def wing(x):
    alpha, camber = np.transpose(x)
    stalled, lift = (
        alpha > 15 - 50 * camber,
        (0.1 * alpha + 5 * camber) * (1 - 200 * (camber - 0.03) ** 2),
    )
    return {"lift": lift * np.where(stalled, 0.6, 1), "drag": 0.01 + 0.03 * lift**2 + 0.1 * stalled}


@pytest.mark.parametrize(("runs", "seed"), [(40, 4), (50, 12), (35, 10)])
def test_beside_a_stall_the_interval_holds_and_the_next_run_is_safe_and_good(runs, seed):
    domain = {"alpha": (0, 18), "camber": (0, 0.06)}
    x = nl.design(domain, runs, seed=seed).points
    best = nl.fit(x, wing(x), domain=domain).maximize("lift", subject_to={"drag": (None, 0.1)})
    assert best.interval[0] <= wing(best.x)["lift"] <= best.interval[1]
    assert wing(best.next_run)["drag"] <= 0.1 and wing(best.next_run)["lift"] > 1.2


def cliff(x):
    """A network follows this jump at every run, and is too sure of its place."""
    rising = np.sin(x @ [0.9, 0.7]) + x[..., 0]
    return rising - np.sum((x - 0.6) ** 2, axis=-1) / 2 - (rising > 1.3)


@pytest.mark.parametrize("seed", range(3))
def test_an_optimum_keeps_clear_of_a_cliff_and_says_so(seed):
    x = nl.Box([(0, 1)] * 2).sobol(40, seed)
    best = nl.fit(x, cliff(x), domain=[(0, 1)] * 2).maximize()
    assert best.value == pytest.approx(cliff(best.x), abs=0.02) and best.value > 1.1
    assert "keeps clear of a jump" in " ".join(best.notes)


@pytest.fixture(scope="module")
def stepped():
    return nl.fit(X, {"work": X[:, 0], "force": (X[:, 0] > 0.6) * (1 + X[:, 1])}, domain=DOMAIN)


def test_a_front_has_no_design_halfway_up_a_jump(stepped):
    front = stepped.minimize("force", maximize="work", points=7)
    truth = (front.x[:, 0] > 0.6) * (1 + front.x[:, 1])
    assert len(front) > 1 and np.abs(front.value[:, 0] - truth).max() < 0.1


def test_no_design_meets_limits_that_lie_within_a_jump(stepped):
    with pytest.warns(nl.AccuracyWarning):
        best = stepped.minimize("work", subject_to={"force": (0.4, 0.9)})
    assert not best.feasible and best.chance < 0.01


def test_a_limit_within_a_jump_is_met_on_its_far_side(stepped):
    best = stepped.minimize("work", subject_to={"force": (0.2, None)})
    assert best.chance >= 0.5 and best.next_run is None
    assert f"the run at load = {X[X[:, 0] > 0.6, 0].min():.7g}," in " ".join(best.notes)


def test_a_measurement_within_a_jump_has_no_fit(stepped):
    with pytest.warns(nl.AccuracyWarning, match="No inputs"):
        assert not stepped.calibrate({"force": 0.7}, 0.01).fits


def test_an_input_that_only_trips_a_jump_has_its_share_of_the_slopes(stepped):
    assert stepped.report.accounts[1].importance[0] > 0.5
