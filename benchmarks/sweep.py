"""The time and memory of each feature, on a usual problem and on one ten times its size."""

import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import chdir, suppress
from functools import partial

import numpy as np
import pandas as pd
import psutil

import noiseless as nl

from .harness.benchmark import Benchmark, Group, at_most
from .harness.figure import Figure
from .harness.timing import timed

SIZES = 100, 1000
INPUTS = {"span": (1, 3), "depth": (0.1, 0.4), "taper": (0, 0.8), "load": (2, 5)}
STUDY = """outputs = ["mass", "sag", "pitch"]
start = "runs.csv"
inputs = { span = [1, 3], depth = [0.1, 0.4], taper = [0, 0.8], load = [2, 5] }
goal = { minimize = "mass", subject_to = { sag = [-inf, 2] } }
"""
COMMANDS = {
    "fit": "runs.csv --outputs mass,sag,pitch -o model.npz",
    "predict": "model.npz points.csv -o predicted.csv",
    "suggest": "model.npz -n 8",
    "optimize": "model.npz --minimize mass --subject-to sag<=2",
    "probability": "model.npz --of sag --above 20",
    "calibrate": "model.npz measured.csv --sigma 0.01",
    "report": "model.npz -o page.html",
    "export": "model.npz -o model.c",
    "ask": "study.toml -n 8 -o asked.csv",
}


def boom(x):
    span, depth, taper, load = x.to_numpy().T
    mass = 10 * span * depth * (1 - taper / 2)
    sag = load * span**3 / (1e3 * depth**3) * (1 + taper**2)
    return pd.DataFrame({"mass": mass, "sag": sag, "pitch": np.sin(span * taper + load * depth)})


def watched(job):
    """Its seconds, the megabytes by which it raised the resident memory, children included, and
    the longest that this process went without hearing a signal, as it would Ctrl-C.
    """
    heard = [time.perf_counter()]
    signal.signal(signal.SIGALRM, lambda *_: heard.append(time.perf_counter()))
    signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)
    process, ended, sizes = psutil.Process(), threading.Event(), []

    def watch():
        while not sizes or not ended.wait(0.05):
            with suppress(psutil.NoSuchProcess):
                sizes.append(sum(p.memory_info().rss for p in (process, *process.children())))

    (watcher := threading.Thread(target=watch)).start()
    try:
        seconds = timed(job)[1]
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        heard.append(time.perf_counter())
        ended.set()
        watcher.join()
    return seconds, (max(sizes) - sizes[0]) / 1e6, np.diff(heard).max()


def in_python(x, y, new, measured):
    fitted = []
    yield "fit", lambda: fitted.append(nl.fit(x, y, domain=INPUTS))
    s, limit = fitted[0], {"sag": (None, 2)}
    yield from {
        "design": partial(nl.design, INPUTS, len(x)),
        "values": partial(s, new),
        "interval": partial(s.interval, new),
        "gradient": partial(s.gradient, new),
        "suggest": partial(s.suggest, 8),
        "sobol": s.sobol,
        "minimize": partial(s.minimize, "mass", subject_to=limit),
        "front": partial(s.minimize, ["mass", "sag"]),
        "robust design": partial(s.minimize, "mass", subject_to=limit, noise="load", risk=0.01),
        "probability": partial(s.probability, "sag", above=20),
        "system": partial(s.probability, above={"sag": 20, "mass": 10}),
        "calibrate": partial(s.calibrate, measured, 0.01),
        "compress": partial(s.compress, 1e-3),
        "save and load": lambda: (s.save("model.npz"), nl.load("model.npz")),
    }.items()


def on_the_command_line(x, y, new, measured):
    tables = {"runs": x.join(y), "points": new, "measured": pd.DataFrame([measured])}
    for name, table in tables.items():
        table.to_csv(f"{name}.csv", index=False)
    with open("study.toml", "w") as file:
        file.write(STUDY)
    for name, words in COMMANDS.items():
        line = [sys.executable, "-m", "noiseless", name, *words.split()]
        yield name, partial(subprocess.run, line, check=True, capture_output=True)


def measure(steps, sizes=SIZES):
    domain, found = nl.Box(INPUTS), {}
    for n in sizes:
        x, new = (pd.DataFrame(domain.sample(k, seed=k), columns=[*INPUTS]) for k in (n, 100 * n))
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            for name, job in steps(x, boom(x), new, boom(new[:1]).iloc[0].to_dict()):
                found.setdefault(name, []).append(watched(job))
    return {
        name: {"usual": usual, "large": large, "growth": large / usual, "memory": memory}
        | ({"deaf": deaf} if steps is in_python else {})
        for name, (*_, (usual, _, _), (large, memory, deaf)) in found.items()
    }


def warmed(steps):
    """A first pass loads the compiled loops."""
    return measure(steps, (SIZES[0], *SIZES))


CASES = {"Python:": partial(warmed, in_python), "noiseless": partial(measure, on_the_command_line)}
BENCHMARK = Benchmark(
    # A variance takes the square of the runs for each point, and a fit their cube.
    {"steps": Group(CASES, targets={"growth": at_most(1000), "deaf": at_most(2)})},
    {
        "usual": Figure("100 runs, s", "{:.2f}", "lower", 1.6, 0.05),
        "large": Figure("1,000 runs, s", "{:.2f}", "lower", 1.6, 0.05),
        "growth": Figure("Ratio", "{:.1f}", "lower", 2),
        "memory": Figure("More memory, MB", "{:.0f}", "lower", 1.5, 50),
        "deaf": Figure("Longest wait for Ctrl-C, s", "{:.2f}", "lower", 2, 0.2),
    },
    smallest="Python:",
    is_timed=True,
)
