"""The manual's Slurm recipe on a real queue. `make test-slurm` runs this."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import noiseless as nl

QUEUE = os.environ.get("NOISELESS_TEST_QUEUE")
MANUAL = Path(__file__).parents[2] / "docs" / "campaigns.md"

BODY = """
print(*(os.environ[key] for key in ("SLURM_JOB_ID", "OMP_NUM_THREADS", "MKL_NUM_THREADS")))
time.sleep(8)
"""


@pytest.mark.skipif(not QUEUE, reason="needs a Slurm queue")
@pytest.mark.parametrize("lifetime", ["40s", "1h"], ids=["workers retire", "Slurm ends the jobs"])
def test_the_recipe_gives_the_simulator_its_cores_and_outlives_the_wall_time(bench, lifetime):
    (recipe,) = re.findall(r"^```text\n(.*?)^```", MANUAL.read_text("utf-8"), re.M | re.S)
    smaller = {
        '"compute"': repr(QUEUE),
        "job_cpu=16": "job_cpu=2",
        "32GB": "2GB",
        "12:00:00": "00:01:00",
        "710m": lifetime,
        "stagger=5m": "stagger=2s",
        "_jobs=20": "_jobs=1",
    }
    for old, new in smaller.items():
        assert old in recipe
        recipe = recipe.replace(old, new)
    (bench.folder / "recipe.py").write_text(recipe)
    bench.write(BODY, max_runs=14, workers=1)
    plain = {key: value for key, value in os.environ.items() if not key.endswith("_NUM_THREADS")}
    options = {"cwd": bench.folder, "env": plain, "timeout": 900, "text": True}
    result = subprocess.run([sys.executable, "recipe.py"], stderr=subprocess.PIPE, **options)
    assert result.returncode == 0, result.stderr
    assert "Waiting for workers" in result.stderr

    runs = nl.read_journal(bench.journal)
    assert runs.index.tolist() == list(range(1, 15))
    np.testing.assert_allclose(runs.y, np.exp(runs.x), rtol=1e-15)
    jobs, *threads = zip(*(log.split()[:3] for log in runs.log), strict=True)
    assert set(np.ravel(threads)) == {"2"}
    assert len(set(jobs)) > 1
    assert len(bench.noted("start")) < 14 + len(set(jobs))  # a job's end cuts off at most one run
