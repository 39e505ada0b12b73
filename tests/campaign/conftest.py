import multiprocessing
import os
import signal
import textwrap
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

# It notes each start and end in a ledger, so that tests can count what was paid for.
SIMULATOR = """
import math, os, sys, time
home, run, x = os.path.dirname(__file__), int(sys.argv[1]), float(sys.argv[2])
def note(word, pid=os.getpid()):
    with open(os.path.join(home, "ledger"), "a") as ledger:
        print(word, run, pid, file=ledger)
def hold():
    while os.path.exists(os.path.join(home, "hold")):
        time.sleep(0.02)
note("start")
{body}
print("y =", math.exp(x))
"""


class Bench:
    """A folder with a study of exp(x), and drivers for it that a test can kill."""

    def __init__(self, folder):
        self.folder, self.drivers = folder, []
        self.study, self.journal = folder / "study.toml", folder / "study.journal"

    def write(self, body="", output="{}", **keys):
        (self.folder / "sim.py").write_text(SIMULATOR.format(body=textwrap.dedent(body)))
        keys = {"tol": 1e-12, "max_runs": 4, "workers": 2, "effort": "low", **keys}
        lines = [
            'command = ["{python}", "-S", "{study}/sim.py", "{run}", "{x}"]',
            *(f"{key} = {value!r}" for key, value in keys.items()),
            f"[inputs]\nx = [0, 1]\n[outputs]\ny = {output}\n",
        ]
        self.study.write_text("\n".join(lines))
        return self.study

    def noted(self, word):
        """(run, process) for each entry of this kind in the ledger."""
        ledger = self.folder / "ledger"
        rows = map(str.split, ledger.read_text().splitlines()) if ledger.exists() else ()
        return [(int(row[1]), int(row[2])) for row in rows if row[2:] and row[0] == word]

    def survivors(self):
        def is_alive(pid):
            with suppress(psutil.NoSuchProcess):
                return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
            return False

        return [pid for word in ("start", "child") for _, pid in self.noted(word) if is_alive(pid)]

    def in_background(self, job):
        """Forked, since a fresh interpreter would spend seconds on imports."""

        def drive():
            signal.signal(signal.SIGINT, signal.default_int_handler)
            try:
                job()
            except KeyboardInterrupt:
                os._exit(130)

        self.drivers.append(multiprocessing.get_context("fork").Process(target=drive))
        self.drivers[-1].start()
        return self.drivers[-1]

    @staticmethod
    def until(condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline, "waited in vain"
            time.sleep(0.01)


@pytest.fixture
def bench(tmp_path: Path):
    bench = Bench(tmp_path)
    yield bench
    (tmp_path / "hold").unlink(missing_ok=True)
    for driver in bench.drivers:
        driver.kill()
        driver.join()
