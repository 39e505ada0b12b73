"""Ask and tell: results as people bring them, and each goal driven through files."""

import multiprocessing
import os
import signal
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats

import noiseless as nl
from noiseless import waiting
from noiseless.campaign.journal import journal as journal_module
from noiseless.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::noiseless.AccuracyWarning")

DOMAIN = {"span": (6, 12), "angle": (1, 8), "skin": nl.Category(["foam", "wood"])}


def wing(x):
    span, angle = np.transpose(x[:, :2].astype(float))
    return {"drag": (span - 9) ** 2 + angle + (x[:, 2] == "wood"), "lift": angle / 3}


@pytest.fixture
def again(tmp_path):
    goal = {"minimize": "drag", "subject_to": {"lift": (1, None)}, "max_runs": 48}
    return lambda: nl.Campaign(DOMAIN, journal=tmp_path / "wing.journal", **goal)


@pytest.fixture
def runs(tmp_path):
    return lambda: nl.read_journal(tmp_path / "wing.journal")


def test_any_process_can_take_the_next_turn(again):
    while not again().done:
        again().tell(x := again().ask(8), wing(x))
    best = again().result()
    assert best.design == pytest.approx({"span": 9, "angle": 3, "skin": "foam"}, abs=1e-2)
    assert best.feasible and not len(again().ask(8)) and "It is done" in str(again().status)


def test_results_come_in_any_order_in_part_twice_and_unasked(again, runs):
    c = again()
    x, own = c.ask(6), np.array([[7.5, 2, "wood"]], object)
    assert c.tell(x[[4, 1]], wing(x[[4, 1]])) == 2 and len(again().pending) == 4
    both = np.vstack([x[:3], own, x[:1]])
    assert c.tell(both, wing(both)) == 3 and c.tell(both, wing(both)) == 0
    assert np.array_equal(c.pending, x[[3, 5]]) and len(runs()) == 5
    assert c.withdraw(x[3]) == 1 and again().withdraw() == 1 and not len(c.pending)
    assert c.tell(x[5], {name: v[0] for name, v in wing(x[5:]).items()}) == 1


def test_the_point_that_was_really_run_is_kept(again, runs):
    x = again().ask(8)
    x[:, :2] = x[:, :2].astype(float).round(1)
    again().tell(x, wing(x))
    assert not len(again().pending) and np.array_equal(runs()[list(DOMAIN)], x)


def test_a_failure_is_overruled_by_a_result_and_not_the_other_way(again, runs):
    x = again().ask(2)
    again().tell(x, {"drag": [np.nan, 1], "lift": [np.nan, 2]})
    assert again().status.failed == 1
    assert again().tell(x, {"drag": [3, np.nan], "lift": [4, np.nan]}) == 1
    assert runs()[["drag", "lift"]].to_numpy().tolist() == [[3, 4], [1, 2]]


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("7,2,foam,9.5,1", "line 3 gives 9.5, 1 at the point where run 1 gave 5, 1"),
        ("8,,foam,1,1", "line 3 has no value of angle"),
        ("8,2,steel,1,1", "line 3.*no level 'steel'"),
        ("8,2,foam,1..5,1", "line 3"),
    ],
)
def test_a_table_that_cannot_be_matched_is_refused_whole(again, runs, tmp_path, row, words):
    again().tell([7, 2, "foam"], {"drag": 5, "lift": 1})
    (tmp_path / "t.csv").write_text(f"span,angle,skin,drag,lift\n9,3,wood,2,1\n{row}\n")
    with pytest.raises(nl.InputError, match=words):
        again().tell(tmp_path / "t.csv")
    assert len(runs()) == 1


def test_results_that_lack_an_output_of_the_goal_are_refused(again):
    with pytest.raises(nl.InputError, match="lift"):
        again().tell(x := again().ask(2), {"drag": [1, 2]})
    assert again().tell(pd.DataFrame(x, columns=list(DOMAIN)).assign(**wing(x))) == 2


@pytest.mark.skipif(sys.platform == "win32", reason="it forks")
def test_a_tell_that_is_killed_loses_nothing_and_can_be_repeated(again, runs):
    x = again().ask(4)

    def killed_at_the_third_row():
        row, calls = journal_module._row, []

        def counting(*arguments):
            calls.append(1)
            return row(*arguments) if len(calls) < 3 else os.kill(os.getpid(), signal.SIGKILL)

        journal_module._row = counting
        again().tell(x, wing(x))

    (child := multiprocessing.get_context("fork").Process(target=killed_at_the_third_row)).start()
    child.join()
    assert child.exitcode == -signal.SIGKILL and np.array_equal(again().pending, x)
    assert again().tell(x, wing(x)) == 4 == len(runs())


def test_a_function_can_go_on_from_runs_made_by_hand(again, tmp_path):
    again().tell(x := again().ask(8), wing(x))
    options = {"objective": "drag", "journal": tmp_path / "wing.journal"}
    assert nl.minimize(lambda p: wing(p[None]), DOMAIN, 10, **options).runs == 10


@pytest.mark.parametrize(
    ("goal", "words"),
    [
        ({}, "give a goal"),
        ({"minimise": "drag"}, "minimise is no keyword"),
        ({"minimize": "drag", "probability": "lift"}, "one goal"),
        ({"minimize": "drag", "outputs": ["lift"]}, "drag"),
    ],
)
def test_a_goal_that_makes_no_sense_is_refused(goal, words):
    with pytest.raises(nl.InputError, match=words):
        nl.Campaign(DOMAIN, **goal)


def results(a, b):
    return {"p": (a - 0.3) ** 2 + 0.5 * b + 1, "q": np.exp(a / 2) + b}


RANGE, NORMAL = "[0, 1]", '{ distribution = "norm(0.5, 0.1)" }'
Q = np.exp(0.25) + 0.5 + 0.1 * stats.norm.isf(0.01)
STUDIES = {
    "tolerance": ("tol = 1e-3", RANGE, "", lambda r: r([0.3, 0.4])[0], 1.2),
    "optimum": ("", RANGE, 'minimize = "p"\nsubject_to.q = [1.1, inf]', lambda r: r.value, 1),
    "front": ("tol = 1e-2", RANGE, 'minimize = ["p", "q"]', lambda r: r.value.min(), 1),
    "probability": ("", NORMAL, 'probability = "q"\nabove = 2.3', lambda r: r.value, None),
    "robust": (
        "",
        NORMAL,
        f'maximize = "p"\nnoise = "b"\nrisk = 0.01\nsubject_to.q = [-inf, {Q + 0.2}]',
        lambda r: r.x[0],
        2 * np.log(np.exp(0.25) + 0.2),
    ),
    "calibration": (
        "",
        RANGE,
        f"calibrate = {{ p = 1.5, q = {np.exp(0.4) + 0.5} }}\nsigma = 0.002",
        lambda r: sorted(each.x[0] for each in r.answers),
        [0.1159, 0.8],  # both fit exactly, and their shares differ by under 1%
    ),
}


@pytest.mark.parametrize("name", STUDIES)
def test_each_goal_reaches_its_answer_through_files_with_six_digits(name, tmp_path, monkeypatch):
    keys, law, goal, figure, expected = STUDIES[name]
    monkeypatch.chdir(tmp_path)
    (tmp_path / "s.toml").write_text(
        f'outputs = ["p", "q"]\nmax_runs = 96\neffort = "low"\n{keys}\n[inputs]\na = [0, 1]\n'
        f"b = {law}\n{goal and '[goal]'}\n{goal}\n"
    )

    def noiseless(line):
        done = CliRunner().invoke(main, line.split(), catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.output

    def six_digits(table):
        return table.map(lambda value: float(f"{value:.6g}"))

    for night in range(12):
        kind = ("csv", "xlsx")[night % 2]
        noiseless(f"ask s.toml -n 8 -o tonight.{kind}")
        table = six_digits((pd.read_csv, pd.read_excel)[night % 2](f"tonight.{kind}"))
        table = six_digits(table.assign(**results(table.a, table.b)))[::-1]
        (table.to_csv, table.to_excel)[night % 2](f"tonight.{kind}", index=False)
        if "It is done" in noiseless(f"tell s.toml tonight.{kind}"):
            break
    result = nl.Campaign.of_study("s.toml").result()
    assert nl.load("s.npz").report.converged
    if expected is None:
        a = (np.arange(1000) + 0.5) / 1000
        assert result.low < stats.norm(0.5, 0.1).sf(2.3 - np.exp(a / 2)).mean() < result.high
    else:
        assert figure(result) == pytest.approx(expected, abs=5e-3)


def test_ask_does_not_write_over_results_that_were_never_told(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "s.toml").write_text('tol = 1e-3\noutputs = ["y"]\n[inputs]\na = [0, 1]\n')
    (tmp_path / "t.csv").write_text("a;Y\n0,5;2,5\n0,7;crashed\n")
    ask = ["ask", "s.toml", "-o", "t.csv"]
    assert "has not been told" in CliRunner().invoke(main, ask).output
    assert "1 run done, 1 failed" in CliRunner().invoke(main, ["tell", "s.toml", "t.csv"]).output
    assert "1 pending" in CliRunner().invoke(main, ask).output
    assert "Withdrew 1 point" in CliRunner().invoke(main, ["withdraw", "s.toml", "t.csv"]).output
    assert "noiseless ask" in CliRunner().invoke(main, ["run", "s.toml"]).output


def bumps(x):
    return np.sin(25 * x[..., 0]) * (1 + x[..., 0])


@pytest.mark.parametrize("as_table", [False, True])
def test_a_cheap_model_leads_a_campaign_to_the_right_well(as_table, tmp_path):
    x = np.linspace(0, 1, 80)[:, None]
    cheap = x, 0.7 * bumps(x) + x[:, 0]
    if as_table:
        pd.DataFrame({"y": cheap[1], "x": x[:, 0]}).to_csv(cheap := tmp_path / "c.csv", index=False)
    best = nl.minimize(bumps, [(0, 1)], 9, outputs=["y"], cheap=cheap)
    assert best.value == pytest.approx(bumps(np.linspace(0, 1, 10**5)[:, None]).min(), abs=1e-4)
    assert "cheap model" in best.surrogate.report.accounts[0].model


def test_a_cheap_model_of_other_inputs_is_refused_before_any_run():
    with pytest.raises(nl.InputError, match="cheap: it has the input z"):
        nl.approximate(pytest.fail, {"x": (0, 1)}, cheap=({"z": [0, 0.5, 1]}, [1, 2, 4]))


@pytest.mark.parametrize("progress", [None, False])
def test_a_notebook_shows_a_campaign_s_progress_unless_told_not_to(progress, monkeypatch):
    written = []
    methods = {"write": lambda _, text: written.append(text), "flush": lambda _: None}
    stream = type("OutStream", (), {"__module__": "ipykernel.iostream", **methods})
    monkeypatch.setattr(sys, "stderr", stream())
    monkeypatch.setattr(waiting.progress_display.__wrapped__, "__defaults__", (True, 0))
    nl.minimize(bumps, [(0, 1)], 6, progress=progress)
    assert ("6 runs done" in "".join(written)) == (progress is None)


@pytest.mark.parametrize(
    "goal", [{"minimize": "y"}, {"tol": 1e-3}, {"probability": "y", "above": 9}]
)
def test_points_that_came_back_rounded_are_not_asked_for_again(goal):
    c = nl.Campaign({"a": (10, 50), "b": (1, 2), "c": (0, 1), "d": (0, 1)}, **goal)
    told = c.ask(4).round(2)
    c.tell(told, {"y": told.sum(axis=1)})
    assert np.abs(c.ask(4)[:, None] - told).max(axis=2).min() > 0.05


def test_a_table_that_is_saved_again_with_fewer_digits_is_no_news():
    c = nl.Campaign({"a": (10, 50), "b": (10, 20)}, minimize="y")
    y = (x := c.ask(4)).prod(axis=1)
    assert (c.tell(x, y), c.tell(x.round(2), y.round(2))) == (4, 0)
    c.ask(2)
    assert c.result().runs == 4
