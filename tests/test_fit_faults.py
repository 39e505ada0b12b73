"""Tables that once gave a crash, a wrong model or a misleading word, and their near relations."""

import ctypes
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from designs import fresh, halton

import noiseless as nl
from noiseless.cli import main
from noiseless.export import to_c, to_onnx
from noiseless.region.region import Region
from noiseless.runs.runs import Runs
from noiseless.runs.screening import screen
from noiseless.runs.settings import Settings


def error(predicted, truth):
    return np.sqrt(np.mean((predicted - truth) ** 2)) / np.std(truth)


def notes(s):
    return " ".join([*s.report.notes, *(note for each in s.report.accounts for note in each.notes)])


def smooth(x):
    return np.sin(3 * x[:, 0]) * np.exp(x[:, 1])


def test_a_cheap_model_of_one_input_helps():
    x, many, new = (np.linspace(0, 1, n) for n in (15, 40, 301))
    s = nl.fit(x, x * np.sin(12 * x**2), cheap=(many, np.sin(12 * many**2)))
    assert error(s(new), new * np.sin(12 * new**2)) < 1e-3
    assert "check it" not in notes(s)


def test_a_wrong_run_is_named_where_only_the_cheap_model_shows_it():
    x, many = np.linspace(0, 1, 20), np.linspace(0, 1, 80)
    y = 2 * np.sin(30 * x**2) + x
    y[13] += 0.05
    s = nl.fit(x, y, cheap=(many, np.sin(30 * many**2)), effort="low")
    assert "Row 14" in notes(s)


def test_an_output_that_inherited_a_column_s_name_gets_the_right_cure():
    frame = pd.DataFrame(halton(12), columns=["a", "b"])
    y = np.sin(frame["a"])
    with pytest.raises(nl.InputError, match=r"y\.rename") as refusal:
        nl.fit(frame, y)
    assert "drop it from x" not in str(refusal.value)
    for s in (
        nl.fit(frame, y.rename("z"), effort="low"),
        nl.fit(frame, y, outputs=["z"], effort="low"),
    ):
        assert (s.inputs, s.outputs) == (("a", "b"), ("z",))
    with pytest.raises(nl.InputError, match="drop it from x"):
        nl.fit(frame, frame["a"], outputs=["z"])


def smooth_slopes(x):
    return np.column_stack([3 * np.cos(3 * x[:, 0]) * np.exp(x[:, 1]), smooth(x)])


def with_failed_adjoint(code, n=12):
    x = halton(n)
    slopes = smooth_slopes(x)
    slopes[4] = code
    return x, smooth(x), slopes


def as_array(code):
    x, y, slopes = with_failed_adjoint(code)
    return nl.fit(x, y, gradients=slopes, failed=-999, effort="low")


def as_named_columns(code):
    x, y, slopes = with_failed_adjoint(code)
    table = {"CL": y, "dCL/dalpha": slopes[:, 0], "dCL/dmach": slopes[:, 1]}
    return nl.fit(x, table, inputs=["alpha", "mach"], failed=-999, effort="low")


def as_added_runs(code):
    x, y, slopes = with_failed_adjoint(code)
    s = nl.fit(x[:4], y[:4], gradients=slopes[:4], failed=-999, effort="low")
    return s.add(x[4:], y[4:], gradients=slopes[4:])


def as_cheap_runs(code):
    x = fresh(6)
    return nl.fit(x, 2 * smooth(x), cheap=with_failed_adjoint(code), failed=-999, effort="low")


def as_campaign(code):
    def simulate(point):
        x = point[None]
        return smooth(x)[0], smooth_slopes(x)[0] if point[0] < 0.8 else np.full(2, code)

    return nl.approximate(simulate, [(0, 1)] * 2, max_runs=10, gradients=True, failed=-999)


@pytest.mark.filterwarnings("ignore::noiseless.AccuracyWarning")
@pytest.mark.parametrize(
    "fitted", [as_array, as_named_columns, as_added_runs, as_cheap_runs, as_campaign]
)
def test_a_failure_code_among_gradients_is_as_good_as_nan(fitted):
    coded, blank = fitted(-999.0), fitted(np.nan)
    assert np.array_equal(coded(fresh(50)), blank(fresh(50)))
    assert "a declared failure code" in notes(coded)


def test_a_failure_code_among_gradients_is_noticed_undeclared():
    x, y, slopes = with_failed_adjoint(1e30)
    with pytest.warns(nl.AccuracyWarning, match="2 derivatives in row 5: 1e\\+30"):
        s = nl.fit(x, y, gradients=slopes, effort="low")
    assert error(s(fresh()), smooth(fresh())) < 1e-3
    with pytest.warns(nl.AccuracyWarning) as caught:
        nl.fit(x, y, gradients=with_failed_adjoint(-999)[2], effort="low")
    assert "dy/dx1 is -999 in row 5" in str(caught[0].message)


def notes_of_screening(x, y):
    return " ".join(screen(Runs.of(x, y), Settings()).notes)


def test_a_near_twin_that_disagrees_is_named():
    x = np.vstack([halton(30), halton(30)[7] + [1e-9, 0]])
    y = smooth(x) + 1e-6 * (np.arange(31) == 30)
    s = nl.fit(x, y, effort="low")
    assert "Rows 8 and 31" in notes(s) and not s.report.left_out
    scaled = notes_of_screening(x * [1e6, 1e-3], np.column_stack([x[:, 1], 1e9 * y]))
    assert "Rows 8 and 31" in scaled and "y2 differs" in scaled


@pytest.mark.parametrize("dim", [1, 2, 8])
def test_close_runs_that_agree_are_not_named(dim):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        x = rng.random((30 * dim, dim))
        stencil = x[0] + 10 ** rng.uniform(-14, -4) * np.eye(dim)
        converging = x[1] + 0.3 ** np.arange(1, 25)[:, None] * rng.normal(size=(24, dim))
        x = np.vstack([x, stencil, converging])
        s = x @ rng.normal(size=dim) / np.sqrt(dim)
        y = np.column_stack([np.sin(25 * s), np.exp(12 * s), np.abs(s - s[1]), 1e6 + s])
        assert not notes_of_screening(x, y)


LAWS = {
    "normal": lambda rng, n: rng.normal(size=(n, 8)),
    "correlated": lambda rng, n: 0.6 * rng.normal(size=(n, 8)) + 0.8 * rng.normal(size=(n, 1)),
    "exponential": lambda rng, n: rng.exponential(size=(n, 8)),
}


@pytest.mark.parametrize("law", LAWS)
def test_new_draws_like_the_runs_are_seldom_outside(law):
    rng = np.random.default_rng(0)
    x, new = LAWS[law](rng, 600), LAWS[law](rng, 4000)
    beyond = ((new < x.min(axis=0)) | (new > x.max(axis=0))).any(axis=1)
    assert beyond.mean() <= Region(x).outside(new).mean() < beyond.mean() + 0.025


def test_what_correlated_runs_never_reach_is_outside():
    region = Region(LAWS["correlated"](np.random.default_rng(0), 600))
    assert region.outside(np.array([[2, -2] + [0.0] * 6, [2.0] * 8])).tolist() == [True, False]


@pytest.mark.parametrize("clustered", [0, 400])
@pytest.mark.parametrize(
    "is_avoided",
    [lambda x: x[:, 0] + x[:, 1] > 1.2, lambda x: np.hypot(x[:, 0] - 0.5, x[:, 1] - 0.5) < 0.3],
    ids=["corner", "hole"],
)
def test_real_corners_and_holes_are_outside(is_avoided, clustered):
    rng = np.random.default_rng(1)
    x, new = rng.random((600, 8)), fresh(2000, 8, 0.02)
    x = np.vstack([x[~is_avoided(x)], 0.1 + 0.02 * rng.random((clustered, 8))])
    flagged = Region(x).outside(new)
    assert flagged[is_avoided(new)].mean() > 0.8 and flagged[~is_avoided(new)].mean() < 0.02


def tubes(n, seed=0, plain=0.4):
    """With no height where there are no fins."""
    rng = np.random.default_rng(seed)
    kind = rng.choice(["plain", "pin", "plate"], n, p=[plain, (1 - plain) / 2, (1 - plain) / 2])
    height = np.where(kind == "plain", np.nan, rng.uniform(2, 10, n))
    return pd.DataFrame({"speed": rng.uniform(1, 3, n), "kind": kind, "fin_height": height})


def heat(x):
    gain = x["kind"].map({"plain": 0, "pin": 0.3, "plate": 0.5})
    return (np.sqrt(x["speed"]) * (1 + gain * np.log1p(x["fin_height"].fillna(0)))).to_numpy()


RUNS, NEW = tubes(45), tubes(200, seed=1)
IS_PLAIN = (NEW["kind"] == "plain").to_numpy()
ANY_HEIGHT = NEW.fillna({"fin_height": pd.Series(np.linspace(-50, 50, len(NEW)))})


@pytest.fixture(scope="module")
def finned():
    return nl.fit(RUNS, heat(RUNS), effort="low")


def test_an_input_may_apply_to_some_levels_only(finned):
    assert finned.report.runs == 45 and not finned.report.left_out
    assert "fin_height is blank wherever kind = plain" in notes(finned)
    assert "untested" not in notes(finned)
    assert error(finned(NEW), heat(NEW)) < 1e-4 and finned.report.error < 1e-4
    assert finned.outside(NEW).mean() < 0.2
    assert pd.isna(finned.x[:, 2]).tolist() == RUNS["fin_height"].isna().tolist()
    from_array = nl.fit(RUNS.to_numpy(object), heat(RUNS), effort="low")
    assert np.array_equal(from_array(NEW.to_numpy(object)), finned(NEW))


def test_where_an_input_does_not_apply_its_value_changes_nothing(finned, tmp_path):
    finned.save(tmp_path / "model.npz")
    for s in (finned, nl.load(tmp_path / "model.npz")):
        for name in ("__call__", "std", "interval", "gradient", "outside", "covariance"):
            assert np.allclose(getattr(s, name)(ANY_HEIGHT), getattr(finned, name)(NEW), 1e-9, 0)
        assert s({"speed": 2, "kind": "plain"}) == pytest.approx(np.sqrt(2), 1e-3)
    slopes = finned.gradient(NEW)[:, 2]
    assert not slopes[IS_PLAIN].any() and (slopes[~IS_PLAIN] > 0).all()
    with pytest.raises(nl.InputError, match="column 3 is nan"):
        finned({"speed": 2, "kind": "pin"})


def test_questions_know_where_an_input_does_not_apply(finned):
    plain = {"speed": (1.2, 2.8), "kind": "plain", "fin_height": (3, 9)}
    assert finned.mean(plain) == pytest.approx((2.8**1.5 - 1.2**1.5) / 2.4, 1e-3)
    assert finned.sobol(plain).total[2] < 1e-9
    assert finned.probability(below=np.sqrt(2), domain=plain).value == pytest.approx(0.5, abs=0.01)
    assert finned.minimize().value == pytest.approx(np.sqrt(RUNS["speed"].min()), 0.01)


def test_suggestions_are_blank_where_an_input_does_not_apply(finned):
    for kind in ("plain", "pin"):
        heights = finned.suggest(3, domain={"kind": kind})[:, 2]
        assert pd.isna(heights).tolist() == [kind == "plain"] * 3
    with pytest.raises(nl.InputError, match="only 1 point"):  # at one speed, one plain tube
        finned.suggest(2, domain={"speed": 2.5, "kind": "plain"})


def test_answers_are_blank_where_an_input_does_not_apply(finned):
    least, most = finned.minimize(), finned.maximize()
    assert least.design["kind"] == "plain" and least.design["fin_height"] is None
    assert np.isnan(least.x[2]) and "fin_height =" not in str(least)
    assert finned(least.x) == pytest.approx(least.value)
    assert finned.minimize(fixed=least.design).value == pytest.approx(least.value)
    assert most.design["fin_height"] == most.x[2] > 0
    assert finned.minimize(noise=["speed"]).design == {"kind": "plain", "fin_height": None}

    post = finned.calibrate(np.sqrt(2), 0.01, fixed={"speed": 2})
    assert post.chances["kind"]["plain"] == 1 and pd.isna(post.samples[:, 2]).all()
    assert post.to_dict()["x"]["fin_height"] is None and "fin_height" not in post.to_dict()["low"]
    assert "does not apply" in str(post) and "nan" not in str(post)
    assert [ax.get_xlabel() for ax in nl.plots.posterior(post)] == ["kind"]
    tests = {"speed": 2, "kind": ["plain", "pin"]}
    both = finned.calibrate(finned(tests | {"fin_height": 5}), 0.001, fixed=tests)
    assert both.x[2] == pytest.approx(5, 1e-3) and not post.unfixed
    known = {"kind": ["plain", "pin"], "fin_height": [np.nan, 5]}
    assert np.isnan(finned.calibrate(finned(known | {"speed": 2}), 0.01, fixed=known).x[2])


@pytest.mark.parametrize("domain", [None, {"speed": (1, 3)}])
def test_added_runs_may_bring_a_new_level(domain, tmp_path):
    first, rest = (RUNS[(RUNS["kind"] == "pin") == is_new] for is_new in (False, True))
    old = nl.fit(first, heat(first), domain=domain, effort="low")
    old.add(rest, heat(rest)).save(tmp_path / "s.npz")
    s = nl.load(tmp_path / "s.npz")
    assert s.levels["kind"] == (*old.levels["kind"], "pin")
    assert error(s(ANY_HEIGHT), heat(NEW)) < 0.01
    assert s.maximize(fixed={"kind": "pin"}).feasible
    assert s.add([2, "PIN", 5], s([2, "pin", 5])).levels == s.levels


def test_new_levels_that_differ_only_in_case_are_pointed_out():
    first = RUNS[RUNS["kind"] != "pin"]
    s = nl.fit(first, heat(first), effort="low")
    with pytest.warns(nl.AccuracyWarning, match="(?i)'pin'.*'pin'"):
        s.add([[2, "pin", 5], [2.5, "Pin", 6]], [2.0, 2.2])


def test_added_runs_keep_to_the_levels_that_a_domain_lists():
    first = RUNS[RUNS["kind"] != "pin"]
    s = nl.fit(first, heat(first), domain={"kind": nl.Category(["plain", "plate"])}, effort="low")
    with pytest.raises(nl.InputError, match="kind has no level 'pin'"):
        s.add([2, "pin", 5], 2.0)


def test_added_runs_may_bring_the_level_to_which_an_input_does_not_apply():
    has_fins = RUNS["kind"] != "plain"
    first, rest = RUNS[has_fins], RUNS[~has_fins]
    kinds = {"kind": nl.Category(["pin", "plain", "plate"])}
    s = nl.fit(first, heat(first), domain=kinds, effort="low").add(rest[:9], heat(rest[:9]))
    s = s.add(rest[9:].fillna(0), heat(rest[9:]))
    assert s.report.runs == 45 and error(s(ANY_HEIGHT), heat(NEW)) < 0.01


def test_gradients_and_cheap_runs_may_have_inputs_that_do_not_apply():
    few = RUNS[:14]
    slopes = {"speed": heat(few) / few["speed"] / 2, "fin_height": few["fin_height"].isna() * 7.0}
    slopes["fin_height"] = slopes["fin_height"].replace(0, np.nan)
    s = nl.fit(few, heat(few), gradients=slopes, effort="low")
    assert "follows the 14 derivatives" in notes(s)
    s = nl.fit(few, 2 * heat(few) + 1, cheap=(RUNS, heat(RUNS)), effort="low")
    assert error(s(ANY_HEIGHT), 2 * heat(NEW) + 1) < 0.01


def test_the_command_line_takes_blanks_where_an_input_does_not_apply(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    RUNS.assign(heat=heat(RUNS)).to_csv("runs.csv", index=False)
    pd.concat([NEW, ANY_HEIGHT]).to_csv("new.csv", index=False)
    for command in (
        "fit runs.csv --outputs heat --inputs speed,kind,fin_height --effort low -o m.npz",
        "predict m.npz new.csv -o predicted.csv",
        "suggest m.npz kind=plain -o next.csv",
    ):
        assert CliRunner().invoke(main, command.split(), catch_exceptions=False).exit_code == 0
    assert error(pd.read_csv("predicted.csv")["heat"].to_numpy(), np.tile(heat(NEW), 2)) < 0.01
    assert pd.read_csv("next.csv")["fin_height"].isna().all()


def in_codes(s, x):
    return x.assign(kind=x["kind"].map(s.levels["kind"].index)).to_numpy(float).copy(order="C")


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
def test_c_ignores_an_input_where_it_does_not_apply(finned, tmp_path):
    to_c(finned, source := tmp_path / "model.c", "m")
    command = ["cc", "-shared", "-fPIC", source, "-o", tmp_path / "model.so", "-lm"]
    subprocess.run(command, check=True)
    c, value, slopes = ctypes.CDLL(str(tmp_path / "model.so")), np.empty(1), np.empty(3)
    for point in np.vstack([in_codes(finned, NEW[:20]), in_codes(finned, ANY_HEIGHT[:20])]):
        c.m_predict(point.ctypes, value.ctypes)
        c.m_gradient(point.ctypes, slopes.ctypes)
        assert value[0] == pytest.approx(finned.coded(point), 1e-9)
        assert np.allclose(slopes, finned.coded.gradient(point), 1e-7, 0)
        assert c.m_outside(point.ctypes) == finned.coded.outside(point)


def test_onnx_ignores_an_input_where_it_does_not_apply(finned, tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    to_onnx(finned, path := tmp_path / "model.onnx")
    for x in (NEW, ANY_HEIGHT):
        (y,) = runtime.InferenceSession(path).run(["y"], {"x": in_codes(finned, x)})
        assert error(y[:, 0], heat(NEW)) < 0.01


def test_a_stray_blank_is_still_a_missing_input():
    x = RUNS.copy()
    stray = x.index[x["kind"] == "pin"][0]
    x.loc[stray, ["fin_height"]] = np.nan
    table = screen(Runs.of(x, heat(RUNS)), Settings())
    assert table.left_out == (stray + 1,) and len(table.x) == 44


def test_a_choice_may_apply_to_few_runs_and_have_inputs_of_its_own():
    x = tubes(80, plain=0.7)
    x["tip"] = np.where(x["kind"] == "plain", None, np.resize(["flat", "round"], 80))
    x["radius"] = np.where(x["tip"] == "round", np.linspace(1, 2, 80), np.nan)
    x["coated"], x["coat"] = np.arange(80) % 3 // 2, np.resize([np.nan, np.nan, 0.1], 80)
    runs = Runs.of(x, heat(x))
    assert runs.inputs == tuple(x.columns) and np.isfinite(runs.x).all()
    assert np.array_equal(np.isnan(runs.x_as_given), x.isna())


def sweep(x, y, full_turn=90, **options):
    return nl.fit(x, y, domain={"a": nl.Angle(0, full_turn)}, inputs=["a"], **options)


@pytest.mark.parametrize(
    "a",
    [
        np.linspace(0, 90, 12, endpoint=False),
        np.linspace(0, 90, 12),
        np.linspace(-44, 160, 20),
        np.linspace(20, 105, 12),
    ],
    ids=["one turn", "both ends", "several turns", "another start"],
)
def test_runs_that_contradict_a_period_are_refused(a):
    with pytest.raises(nl.InputError, match=r"declared an Angle.* plain range"):
        sweep(a, a**2 / 100, effort="low")


def test_a_period_is_checked_in_every_output_and_in_cheap_runs():
    x = halton(40) * [90, 1]
    domain = {"a": nl.Angle(0, 90), "b": (0, 1)}
    periodic, rising = (np.sin(np.radians(k * x[:, 0])) * (1 + x[:, 1]) for k in (4, 1))
    with pytest.raises(nl.InputError, match="lift does not repeat"):
        nl.fit(x, {"drag": periodic, "lift": rising}, domain=domain, effort="low")
    with pytest.raises(nl.InputError, match="does not repeat"):
        nl.fit(x, np.outer(rising, np.linspace(1, 2, 50)), domain=domain, effort="low")
    with pytest.raises(nl.InputError, match=r"cheap: .* does not repeat"):
        nl.fit(x[:9], periodic[:9], cheap=(x, rising), domain=domain, effort="low")


ROUGH = {
    "a kink where the turn ends": lambda t: t * (2 * np.pi - t),
    "a square wave": lambda t: np.sign(np.sin(t)),
    "a narrow peak": lambda t: np.exp(20 * np.cos(t - 0.1) - 20),
    "many harmonics": lambda t: sum(np.cos(k * t + k**2) / k for k in range(1, 30)),
}


@pytest.mark.parametrize("shape", ROUGH)
def test_a_rough_periodic_response_is_not_refused(shape):
    for seed, n in enumerate((10, 16, 30)):
        t = np.random.default_rng(seed).uniform(0, 2 * np.pi, n)
        assert sweep(t, ROUGH[shape](t), 2 * np.pi, effort="low").report.runs == n


def test_runs_on_an_arc_contradict_no_period():
    a = np.linspace(10, 100, 12)
    assert sweep(a, np.abs(a - 50), 360, effort="low").report.runs == 12
