"""Timing that stands up to a noisy machine."""

import os
import time
import tracemalloc


def cpu_time():
    return time.process_time() + sum(os.times()[2:4])  # with that of finished subprocesses


# On one thread, as in every untimed benchmark, CPU time is the same and ignores other programs.
clock = cpu_time if os.environ.get("NOISELESS_THREADS") == "1" else time.perf_counter


def timed(job, *arguments, **options):
    """What the job returns, and its seconds."""
    start = clock()
    return job(*arguments, **options), clock() - start


def peak_memory(job):
    """The most that it holds at once, in megabytes. Tracing slows it, so it is not timed too."""
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def best_times(*jobs, rounds=5, calls=1):
    """Each job's least time for a call, in seconds. The jobs take turns."""
    times = [[] for _ in jobs]
    for _ in range(rounds):
        for job, record in zip(jobs, times, strict=True):
            time.sleep(0.2)  # lets the previous job's BLAS threads stop spinning
            start = clock()
            for _ in range(calls):
                job()
            record.append((clock() - start) / calls)
    return [min(record) for record in times]


def best_in_a_row(job, calls=5):
    """The least time of so many calls, one straight after another."""
    time.sleep(0.2)
    return min(timed(job)[1] for _ in range(calls))
