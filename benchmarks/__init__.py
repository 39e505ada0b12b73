"""The benchmarks. Each module in `harness.benchmark.NAMES` defines one, as its `BENCHMARK`.

`python -m benchmarks --help` runs them. To score one case in this process:

    from benchmarks.harness.benchmark import load

    real = load("real")
    real.cases  # each case's name, and the name of its group
    real.measure("beam")  # {"beam compliance": {"error": ..., "gain": ...}, ...}
"""
