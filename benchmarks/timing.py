"""Timing that stands up to a noisy machine, and the table in which results are printed."""

import time


def best_times(*jobs, rounds=5, calls=1):
    """Each job's least time for a call, in seconds. The jobs take turns."""
    times = [[] for _ in jobs]
    for _ in range(rounds):
        for job, record in zip(jobs, times, strict=True):
            time.sleep(0.2)  # lets the previous job's BLAS threads stop spinning
            start = time.perf_counter()
            for _ in range(calls):
                job()
            record.append((time.perf_counter() - start) / calls)
    return [min(record) for record in times]


def timed(job):
    start = time.perf_counter()
    return job(), time.perf_counter() - start


def header(*titles):
    row(*titles)
    print("|---" * len(titles) + "|")


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
