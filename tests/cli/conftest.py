import numpy as np
import pytest
from click.testing import CliRunner
from scipy.stats import qmc

from noiseless.cli import main


def invoke(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """The command, run in this process in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return invoke


@pytest.fixture(scope="session")
def runs_csv(tmp_path_factory):
    """Thirty runs of lift = sin(3 a) + b^2 and drag = a - b / 2, with the usual bookkeeping."""
    a, b = qmc.Halton(2, scramble=False).random(31)[1:].T
    rows = np.column_stack([a, b, np.sin(3 * a) + b**2, a - b / 2]).tolist()
    lines = [f"{k},fine,{a!r},{b!r},9.81,{p!r},{q!r}" for k, (a, b, p, q) in enumerate(rows, 1)]
    path = tmp_path_factory.mktemp("runs") / "runs.csv"
    path.write_text("\n".join(["run,mesh,a (m),b,g,lift,drag", *lines]) + "\n")
    return path


@pytest.fixture(scope="session")
def model(runs_csv):
    path = runs_csv.with_name("model.npz")
    result = invoke("fit", runs_csv, "--outputs", "lift,drag", "--effort", "low", "-o", path)
    assert result.exit_code == 0, result.output
    return path
