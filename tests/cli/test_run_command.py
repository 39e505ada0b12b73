import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.integrate import solve_ivp

import noiseless as nl

EXAMPLE = Path(__file__).parents[2] / "examples" / "study"


def first_swing(amplitude, damping):
    def rates(t, state):
        return state[1], -damping * state[1] - 9.81 * np.sin(state[0])

    def rest(t, state):
        return state[1]

    rest.direction = -1
    solution = solve_ivp(rates, (0, 4), (amplitude, 0), events=rest, rtol=1e-11, atol=1e-12)
    after_release = np.argmax(solution.t_events[0] > 1)
    return solution.t_events[0][after_release], solution.y_events[0][after_release, 0]


def test_the_example_runs_resumes_and_exports(run):
    shutil.copytree(EXAMPLE, "study", ignore=shutil.ignore_patterns("study.[jrn]*"))
    short = run("run", "study/study.toml", "--max-runs", 4)
    assert short.exit_code == 0
    assert "tolerance of 0.001 was not confirmed" in short.stderr
    longer = run("run", "study/study.toml", "--max-runs", 16)
    assert "16 runs done, 0 failed, 0 running; error" in longer.stderr
    assert len(list(Path("study/study.runs").glob("0*"))) == 16
    np.testing.assert_allclose(nl.load("study/study.npz")([1, 0.1]), first_swing(1, 0.1), rtol=1e-2)

    assert run("run", "study/study.toml", "--export", "runs.csv").exit_code == 0
    runs = pd.read_csv("runs.csv")
    assert list(runs) == ["run", "amplitude", "damping", "period", "rebound"]
    np.testing.assert_allclose(runs.iloc[0, 3:], first_swing(*runs.iloc[0, 1:3]), rtol=1e-8)

    template = Path("study/case.template")
    template.write_text(template.read_text().replace("0.002", "0.001"))
    changed = run("run", "study/study.toml")
    assert changed.exit_code == 2
    assert "the study has changed" in changed.stderr


def test_a_simulator_that_always_fails_stops_the_study_and_shows_its_log(run):
    Path("study.toml").write_text(
        """command = ["{python}", "-Sc", "import sys; sys.exit('no licence')"]
        tol = 1e-3
        max_runs = 500
        workers = 2
        inputs.x = [0, 1]
        outputs.y = {}"""
    )
    result = run("run", "study.toml")
    assert result.exit_code == 2
    assert "Run 1 failed: exit status 1" in result.stderr
    assert result.stderr.endswith("no licence\n")
    assert len(nl.read_journal("study.journal")) <= 12


def test_a_failure_code_can_be_declared_on_resuming(run):
    Path("study.toml").write_text(
        """command = ["{python}", "-Sc", "print(-999 if {run} == 2 else 1 + {x})"]
        tol = 1e-3
        max_runs = 3
        effort = "low"
        inputs.x = [0, 1]
        outputs.y = {}"""
    )
    assert run("run", "study.toml").exit_code == 0
    assert run("run", "study.toml", "--failed=-999", "--transform", "log").exit_code == 0
    report = nl.load("study.npz").report
    assert (report.runs, report.transform) == (2, "log")


def test_a_damaged_journal_is_refused_until_it_is_salvaged(run):
    shutil.copytree(EXAMPLE, "study", ignore=shutil.ignore_patterns("study.[jrn]*"))
    run("run", "study/study.toml", "--max-runs", 3)
    journal = Path("study/study.journal")
    journal.write_bytes(b"\0" + journal.read_bytes()[1:])
    refused = run("run", "study/study.toml", "--max-runs", 4)
    assert refused.exit_code != 0
    assert "3 sound runs" in " ".join(refused.stderr.split())
    assert run("run", "study/study.toml", "--max-runs", 4, "--salvage").exit_code == 0
    assert len(nl.read_journal(journal)) == len(list(Path("study/study.runs").glob("0*"))) == 4
