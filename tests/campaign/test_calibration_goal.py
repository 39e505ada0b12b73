import numpy as np
import pytest
from scipy import stats

import noiseless as nl

QUICK = {"workers": 1, "effort": "low"}


def rise(x):
    return {"early": np.exp(x[0]), "late": np.tanh(4 * x[0])}


def test_it_stops_with_the_simulators_own_posterior_and_resumes_without_runs(tmp_path):
    calls, journal = [], tmp_path / "runs.journal"

    def f(x):
        calls.append(x[0])
        return rise(x)

    post = nl.calibrate(f, {"k": (-2, 2)}, {"late": 0.5}, 1e-3, journal=journal, **QUICK)
    truth = stats.norm(np.arctanh(0.5) / 4, 1e-3 / 3)
    assert post.converged and post.runs == len(calls) < 35
    assert abs(post.x[0] - truth.mean()) < 0.2 * truth.std()
    assert stats.ks_1samp(post.samples[:, 0], truth.cdf).statistic < 0.1
    assert "no longer moves the answer" in str(post)
    assert post.surrogate.answer["x"] == {"k": post.x[0]}

    again = nl.calibrate(f, {"k": (-2, 2)}, {"late": 0.5}, 1e-3, journal=journal, **QUICK)
    assert again.converged and len(calls) == post.runs
    # Other measurements keep the runs, but have to be confirmed afresh.
    other = nl.calibrate(f, {"k": (-2, 2)}, {"early": 3.0}, 1e-2, journal=journal, **QUICK)
    assert other.converged and other.runs == len(calls) > post.runs
    assert other.x[0] == pytest.approx(np.log(3), abs=1e-3)


def test_it_says_that_nothing_fits():
    with pytest.warns(nl.AccuracyWarning, match="No inputs in the given domain fit"):
        post = nl.calibrate(lambda x: x[0] ** 2, [(-1, 1)], -0.5, 0.01, **QUICK)
    assert not post.converged and not post.fits and post.runs < 40
    assert post.reason.startswith("no inputs fit")


def test_a_flat_response_is_never_confirmed():
    with pytest.warns(nl.AccuracyWarning, match="not confirmed, because the budget"):
        post = nl.calibrate(lambda x: 1.0, [(0, 1)], 1.0, 0.1, max_runs=20, **QUICK)
    assert post.runs == 20 and post.unfixed == ("x",)


def test_failures_beside_the_answer_are_worked_around():
    def f(x):
        return x[0] ** 3 + x[0] if x[0] < 0.52 else np.nan

    post = nl.calibrate(f, [(0, 1)], 0.625, 0.01, max_runs=60, **QUICK)
    assert post.converged and post.x[0] == pytest.approx(0.5, abs=1e-3)


def test_mistakes_cost_at_most_one_run():
    calls = []
    with pytest.raises(nl.InputError, match="sigma of late"):
        nl.calibrate(calls.append, [(0, 1)], {"late": 0.5}, -1, **QUICK)
    with pytest.raises(nl.InputError, match="no output named 'lat'"):
        nl.calibrate(lambda x: calls.append(x) or rise(x), [(0, 1)], {"lat": 0.5}, 1, **QUICK)
    assert len(calls) == 1


def test_a_study_reads_its_measurements_from_a_file(bench):
    study = bench.write(tol=0.2, max_runs=40)
    text = study.read_text()
    (bench.folder / "test.csv").write_text("output,value,sigma\ny,2.0,0.01\n")
    for goal, message in [
        ("{ y = 2.0 }", "goal.sigma is missing"),
        ("{ z = 2 }\nsigma = 1", "'z'"),
    ]:
        study.write_text(f"{text}[goal]\ncalibrate = {goal}\n")
        with pytest.raises(nl.InputError, match=message):
            nl.run_study(study)
    assert not bench.noted("start")
    study.write_text(f'{text}[goal]\ncalibrate = "test.csv"\n')
    post = nl.run_study(study)
    assert post.converged and post.x[0] == pytest.approx(np.log(2), abs=1e-3)
    assert nl.load(study.with_suffix(".npz")).answer["question"] == "calibration"
