import json

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from theory.reference import POINTS

from noiseless.cli import main
from noiseless.paper import EXPERIMENTS, rates


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("paper") / "new" / "folder"
    result = CliRunner().invoke(main, ["paper", "-o", str(path), "--quick"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    assert "| Quantity | Predicted | Measured |" in result.stdout
    assert "Warning" not in result.stderr
    return path


def numbers(folder, name):
    return json.loads((folder / f"{name}.json").read_text())


def test_every_experiment_leaves_a_figure_and_a_table(folder):
    for name, experiment in EXPERIMENTS.items():
        assert (folder / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        assert (folder / f"{name}.pdf").read_bytes().startswith(b"%PDF")
        assert experiment.TITLE in (folder / "summary.md").read_text()


def test_an_unknown_experiment_is_refused(tmp_path):
    result = CliRunner().invoke(main, ["paper", "-o", str(tmp_path), "--only", "figure2"])
    assert result.exit_code == 2 and "'figure1'" in result.stderr


def test_errors_are_integrated_accurately():
    independent = [
        [0.00090365134771, 0.000124867569107, 0.00824375802787, 0.000822651122162],
        [0.000956623430259, 0.000139314806359, 0.00869378992949, 0.000954234552596],
        [0.00155770318467, 0.000307715197115, 0.0133913469249, 0.00260662847634],
        [0.00733719911774, 0.00243746445858, 0.073533050078, 0.0427001725929],
    ]
    errors = rates.targets().errors(POINTS, [c / 64 for c in rates.RIDGE_FACTORS])
    assert_allclose(errors, independent, rtol=1e-8)


def test_the_slopes_of_figure_1():
    """With all the trials, for c = 0 and five of the sizes; the benchmark runs all of it."""
    rng, sizes = np.random.default_rng(0), [11, 41, 101, 401, 1001]
    means = [
        np.mean([rates.targets().errors(x, [0])[0] for x in rng.random((100, n))], axis=0)
        for n in sizes
    ]
    slopes = np.polyfit(np.log(sizes), np.log(means), 1)[0]
    assert (np.abs(slopes - [-1.5, -2, -3, -4]) < [0.13, 0.17, 0.3, 0.2]).all()


def test_a_nugget_stalls_where_the_fit_goes_on(folder):
    for case in numbers(folder, "spectral").values():
        ours, *nuggets = (errors[-1] for errors in case["median_rms_error"].values())
        assert ours < 1e-13 and min(nuggets) > 1e-10


def test_the_worst_case_lies_between_the_bounds(folder):
    for case in numbers(folder, "bounds").values():
        worst = np.array([*case["worst_case"].values()])
        assert (worst.min(axis=(0, 2)) >= case["lower_bound"]).all()
        assert (worst.max(axis=(0, 2)) <= case["upper_bound"]).all()


def test_only_the_plain_kernel_saturates(folder):
    case = numbers(folder, "saturation")
    assert_allclose(case["rate"]["k"], 2 * np.minimum(case["s"], 2), rtol=0.03)
    assert_allclose(case["rate"]["k_s"], 2 * np.array(case["s"]), rtol=0.03)


def test_a_ridge_helps_a_geometric_spectrum(folder):
    medians = numbers(folder, "sampling")["Poisson"]["median"]
    assert medians["ridge"][-1] < medians["no ridge"][-1]


def test_steps_must_outnumber_the_runs(folder):
    case = numbers(folder, "features")["steps, f4"]
    assert all(run["needed"] > n for n, run in zip(case["n"], case["searches"], strict=True))
