"""A run has one verdict, names are matched by name, and a campaign says what it has not seen."""

from collections import namedtuple
from itertools import count, pairwise

import numpy as np
import pandas as pd
import pytest

import noiseless as nl
from noiseless.campaign.approximate.stopping import STALLED, ToleranceStopping
from noiseless.campaign.approximate.validation import largest_gap
from noiseless.campaign.records import Purpose, Round

LINE, SQUARE = [(0, 1)], [(0, 1), (0, 1)]


def approximate(f, domain=LINE, **options):
    return nl.approximate(f, domain, **{"tol": 1e-4, "effort": "low", **options})


def coded(code):
    return lambda x: code if x[0] > 0.8 else np.sin(6 * x[0])


def true_error(s):
    x = np.linspace(0, 0.75, 200)
    return np.sqrt(np.mean((s(x) - np.sin(6 * x)) ** 2)) / np.sin(6 * x).std()


def test_a_huge_code_fails_its_run_in_the_journal_the_fit_and_the_export(tmp_path):
    journal, table = tmp_path / "journal", tmp_path / "runs.csv"
    with pytest.warns(nl.AccuracyWarning, match=r"1e\+30, so far from the rest"):
        s = approximate(coded(1e30), journal=journal)
    runs = nl.read_journal(journal)
    assert s.report.converged
    assert true_error(s) < 1e-4
    assert ((runs.failure != "") == (runs.x > 0.8)).all()
    assert len(s.report.left_out) == (runs.y == 1e30).sum() > 0
    nl.export_journal(journal, table)
    assert pd.read_csv(table).y.isna().tolist() == (runs.x > 0.8).tolist()


def test_a_code_that_is_declared_later_voids_what_was_measured_with_it(tmp_path):
    calls, journal = [], tmp_path / "journal"

    def f(x):
        calls.append(x[0])
        return coded(-999)(x)

    with pytest.warns(nl.AccuracyWarning, match="failed=-999"):
        approximate(f, max_runs=16, journal=journal)
    s = approximate(f, failed=-999, journal=journal)
    assert s.report.converged
    assert true_error(s) < 1e-4
    assert len(s.report.left_out) == np.sum(np.greater(calls, 0.8))
    assert len(set(calls)) == len(calls)
    with pytest.warns(nl.AccuracyWarning, match="failed=-999"):
        undeclared = approximate(f, max_runs=len(calls), journal=journal)
    assert (undeclared.report.converged, undeclared.report.runs) == (False, len(calls))


def test_one_code_may_stand_for_all_the_outputs_of_the_first_run():
    calls = count()
    s = approximate(lambda x: [x[0], -x[0]] if next(calls) else -999, failed=[-999], max_runs=4)
    assert (s.report.runs, len(s.outputs), len(s.report.left_out)) == (3, 2, 1)


@pytest.mark.parametrize("transform", ["log", "none"])
def test_the_transform_reaches_the_fit(transform):
    s = approximate(lambda x: np.exp(9 * x[0]), max_runs=6, transform=transform)
    assert s.report.transform == transform


def test_a_study_takes_codes_and_a_transform_and_retries_a_coded_run(bench):
    body = 'if run == 2 and len(open(home + "/ledger").readlines()) < 4: sys.exit(print(-999))'
    s = nl.run_study(bench.write(body, max_runs=3, failed=-999, transform="log", workers=1))
    assert (s.report.runs, s.report.transform) == (2, "log")
    assert nl.read_journal(bench.journal).failure[2] == "it gave -999, a declared failure code"
    assert nl.run_study(bench.study, retry_failed=True).report.runs == 3


def test_a_flat_response_is_searched_until_it_varies():
    s = approximate(lambda x: max(x[0] + x[1] - 1.85, 0), SQUARE, tol=1e-2, max_runs=70)
    assert s.y[:30].max() == 0 < s.y.max()
    assert s.report.converged is False


def test_a_constant_is_never_confirmed():
    heard = []
    s = approximate(lambda x: 2.0, max_runs=40, progress=heard.append)
    assert (s.report.runs, s.report.converged) == (40, False)
    assert "y has never varied, which confirms nothing" in s.report.notes[1]
    assert "searching" in str(heard[-1])


def test_a_flat_output_is_searched_though_the_others_have_converged():
    s = approximate(lambda x: [x[0], 0], max_runs=60)
    assert (s.report.runs, s.report.converged) == (60, False)
    assert "y2 has never varied" in s.report.notes[1]


@pytest.mark.parametrize("max_runs", [5, 500])
def test_every_verdict_gives_the_largest_gap(max_runs):
    s = approximate(lambda x: np.exp(x[0]), max_runs=max_runs)
    gap = np.diff(np.sort([0, *s.x[:, 0], 1])).max()
    said = s.report.notes[0].partition("holds about ")[2].partition("%")[0]
    assert float(said) == pytest.approx(100 * gap, rel=0.15)


def test_the_gap_is_a_share_of_the_domains_own_measure():
    corners = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    assert largest_gap(nl.Box(SQUARE), corners) > 0.95
    assert largest_gap(nl.Normal(), np.array([[-1.0], [1.0]])) == pytest.approx(0.683, abs=0.02)
    assert largest_gap(nl.Cloud(corners), corners[:3]) == 0.25
    assert largest_gap(nl.Cloud(corners), corners) == 0


Forces = namedtuple("Forces", ["drag", "lift"])


@pytest.mark.parametrize(
    "container", [dict, pd.Series, lambda d: pd.DataFrame([d]), lambda d: Forces(**d)]
)
def test_named_results_are_matched_by_name_across_resumptions(tmp_path, container):
    def f(x):
        entries = [("lift", 10 + x[0]), ("drag", -x[0])]
        return container(dict(entries[:: -1 if next(calls) else 1]))

    calls = count()
    for max_runs in (1, 3):
        s = approximate(f, max_runs=max_runs, journal=tmp_path / "journal")
    runs = nl.read_journal(tmp_path / "journal")
    assert runs.drag.tolist() == (-runs.x).tolist() == s.y[:, s.outputs.index("drag")].tolist()


def test_other_names_fail_the_run_and_declared_outputs_are_picked():
    calls = count()
    s = approximate(lambda x: {"lift" if next(calls) == 1 else "drag": x[0]}, max_runs=3)
    assert s.report.runs == 2
    assert "but the outputs are drag" in s.report.notes[-1]
    s = approximate(lambda x: {"note": "ok", "B": 1, "a": x[0]}, outputs=["a", "b"], max_runs=1)
    assert (s.outputs, s.y.tolist()) == (("a", "b"), [[s.x[0, 0], 1]])


def test_earlier_runs_are_matched_by_name(tmp_path):
    def f(x):
        return {"lift": 10 + x[0], "drag": -x[0]}

    earlier = pd.DataFrame({"x": [0.1, 0.9], "drag": [-0.1, -0.9], "lift": [10.1, 10.9]})
    earlier.to_csv(table := tmp_path / "earlier.csv", index=False)
    pair = earlier[["x"]], earlier[["drag", "lift"]]
    for options in ({"start": pair}, {"start": table, "outputs": ["lift", "drag"]}):
        s = approximate(f, max_runs=1, **options)
        assert s.y[:, s.outputs.index("drag")].tolist() == (-s.x[:, 0]).tolist()
    guess = pytest.warns(nl.AccuracyWarning, match="lift is a guess")
    with guess, pytest.raises(nl.InputError, match="taken to be lift, but run 3"):
        approximate(lambda x: {"drag": -x[0]}, start=table)


def shown_forecasts(errors, sizes, tol):
    rounds = [
        Round(k + 1, Purpose.REFINE, int(n), 4, int(n) + 4, np.array([error]))
        for k, (n, error) in enumerate(zip(sizes, errors, strict=True))
    ]
    forecasts = [
        ToleranceStopping(tol, 2).forecast(rounds[: k + 1], 0.0) for k in range(len(rounds))
    ]
    return [(n, each) for n, each in zip(sizes, forecasts, strict=True) if each.errors[-1] > tol]


SIZES = np.round(12 * 1.15 ** np.arange(28))


@pytest.mark.parametrize("seed", range(12))
def test_forecasts_from_an_erratic_curve_are_steady_or_withheld(seed):
    errors = 3 / SIZES * np.exp(0.5 * np.random.default_rng(seed).normal(size=len(SIZES)))
    forecasts = shown_forecasts(errors, SIZES, tol=1e-2)
    assert all(each.reachable is not False for _, each in forecasts)
    assert all(each.likely < 5 * n + 20 for n, each in forecasts if each.reachable)
    assert all(
        1 / 1.5 <= a.likely / b.likely <= 1.5
        for (_, a), (_, b) in pairwise(forecasts)
        if a.reachable and b.reachable
    )


def test_an_even_curve_is_forecast_well_before_its_end():
    truth = np.sqrt(1.7 * 10 / 1e-4) + 20  # with the check's margin, and its runs
    shown = [(n, f) for n, f in shown_forecasts(10 / SIZES**2, SIZES, 1e-4) if f.reachable]
    assert shown[0][0] < truth / 3
    assert all(each.low <= truth <= each.high for _, each in shown)


def test_a_check_is_announced_in_place_of_a_forecast():
    heard = []
    approximate(lambda x: np.exp(x[0]), progress=heard.append)
    during = [str(status) for status in heard if status.ended][-20:]
    assert all(line.endswith("Checking the fit on fresh runs.") for line in during)


def test_a_level_error_is_no_stall_after_a_cheap_models_head_start():
    rounds = [
        Round(k, Purpose.REFINE, n, n, 2 * n, np.array([1e-3 + 1e-6 * k]))
        for k, n in enumerate([10, 20, 40, 80, 160], 1)
    ]
    assert ToleranceStopping(1e-5, 2).verdict(rounds, 320) is STALLED
    assert ToleranceStopping(1e-5, 2, has_head_start=True).verdict(rounds, 320) is None
