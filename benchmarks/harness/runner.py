"""Runs a benchmark's cases in other processes, so that a crash costs only that benchmark."""

import os
import subprocess
import time
import traceback
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from unittest.mock import patch

import numpy as np
import pandas as pd

import noiseless as nl

from .benchmark import load
from .results import ROOT, SUMMARY, WHOLE, Result

ONE_THREAD = dict.fromkeys(("NOISELESS_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), "1")


def run(name, cases=None, seeds=None, processes=2):
    """The benchmark's result, on all its cases or some, and the cases that crashed."""
    benchmark, result, start = load(name), Result(commit()), time.perf_counter()
    cases, crashed = cases or list(benchmark.cases), []
    # A timed case has every core, and a new process whose peak memory is its own.
    workers, reuse, threads = (1, 1, {}) if benchmark.is_timed else (processes, None, ONE_THREAD)
    with patch.dict(os.environ, threads):
        pool = ProcessPoolExecutor(workers, get_context("spawn"), max_tasks_per_child=reuse)
        try:
            futures = {case: pool.submit(_measure, name, case, seeds) for case in cases}
            for case, future in futures.items():
                try:
                    rows, seconds = future.result()
                except Exception:
                    print(f"  {case} crashed:\n{traceback.format_exc()}", flush=True)
                    crashed.append(case)
                    continue
                print(f"  {case}: {seconds:.1f} s", flush=True)
                result.rows |= {(benchmark.cases[case], row): rows[row] for row in rows}
        finally:
            pool.shutdown(cancel_futures=True)

    done = set(cases) - set(crashed)
    for title, group in benchmark.groups.items():
        if group.summarise and done >= set(group.cases):
            rows = [figures for (each, _), figures in result.rows.items() if each == title]
            try:
                result.rows[title, SUMMARY] = group.summarise(pd.DataFrame(rows))
            except Exception:
                print(f"  The summary of {title} crashed:\n{traceback.format_exc()}", flush=True)
                crashed.append(title)
    is_whole = not crashed and done == set(benchmark.cases) and seeds in (None, benchmark.seeds)
    result.rows[WHOLE] = {"seconds": time.perf_counter() - start, "is_whole": is_whole}
    return result, crashed


def commit():
    """That of the working tree, with a plus if the library or a benchmark's code has been edited."""

    def git(*words):
        return subprocess.check_output(["git", *words], cwd=ROOT, text=True).strip()

    try:
        edits = git("status", "--porcelain", "src", "benchmarks/*.py")
        return git("rev-parse", "--short", "HEAD") + ("+" if edits else "")
    except (OSError, subprocess.CalledProcessError):
        return "unknown"


_is_warm = False


def _measure(name, case, seeds):
    global _is_warm
    warnings.simplefilter("ignore", nl.AccuracyWarning)  # the figures show what it would say
    if not _is_warm:
        nl.fit(np.arange(60), np.sqrt(np.arange(60)))  # loads the compiled loops
        _is_warm = True
    benchmark, start = load(name), time.perf_counter()
    return benchmark.measure(case, seeds), time.perf_counter() - start
