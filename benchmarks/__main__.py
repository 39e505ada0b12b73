"""Runs benchmarks, and shows what moved against the recorded results.

Each result is saved in build/benchmarks.csv as its benchmark ends. Recording copies it into
benchmarks/results.csv, and keeps those of the other benchmarks.
"""

import argparse
import sys
import traceback

from .harness import comparison, results, runner
from .harness.benchmark import NAMES, load
from .harness.results import LATEST, RECORDED


def seed_range(text):
    first, stop = text.split(":")
    return range(int(first), int(stop))


def parsed(words):
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", help=f"all, unless some are named: {', '.join(NAMES)}")
    add("--quick", action="store_true", help="only the quick benchmarks")
    add("--record", action="store_true", help="record each benchmark that runs whole")
    add("--saved", action="store_true", help="run nothing, and use the results saved last")
    add("--smoke", action="store_true", help="only the smallest case of each, on one seed")
    add("--cases", nargs="+", help="only these cases, of one benchmark")
    add("--seeds", type=seed_range, metavar="FIRST:STOP", help="for the benchmarks that take seeds")
    add("--processes", type=int, default=2, help="for the benchmarks that are not timed")
    arguments = parser.parse_args(words)

    if unknown := [name for name in arguments.names if name not in NAMES]:
        parser.error(f"no benchmark is called {unknown[0]}; there are {', '.join(NAMES)}")
    if arguments.record and (arguments.smoke or arguments.cases or arguments.seeds):
        parser.error("only whole benchmarks on their own seeds can be recorded")
    if arguments.cases:
        if len(arguments.names) != 1:
            parser.error("--cases needs the name of one benchmark")
        if not set(arguments.cases) <= set(known := load(arguments.names[0]).cases):
            parser.error(f"the cases are {', '.join(map(repr, known))}")
    return arguments


def perform(name, arguments):
    """Runs, shows and records one benchmark as asked, and says whether all went well."""
    benchmark = load(name)
    if arguments.quick and not benchmark.is_quick:
        return True
    print(f"\n{name}", flush=True)
    if arguments.saved:
        result, crashed = results.read(LATEST).get(name), []
        if result is None:
            print("  Nothing is saved")
            return not arguments.names
    else:
        cases, seeds = arguments.cases, benchmark.seeds and arguments.seeds
        if arguments.smoke:
            cases, seeds = [benchmark.smallest], benchmark.seeds and benchmark.seeds[:1]
        result, crashed = runner.run(name, cases, seeds, arguments.processes)
        results.update(LATEST, {name: result})

    lines = [*comparison.summaries(benchmark, result, with_cases=not result.is_whole)]
    lines += comparison.missed_targets(benchmark, result)
    if old := results.read(RECORDED).get(name):
        lines += comparison.changes(benchmark, old, result)
    lines.append(f"It took {result.seconds:.0f} s at {result.commit}")
    print(*(f"  {line}" for line in lines), sep="\n", flush=True)

    if arguments.record:
        if not result.is_whole:
            print("  Not recorded, since it did not run whole")
            return False
        results.update(RECORDED, {name: result})
    return not crashed


def main(words=None):
    arguments, failed = parsed(words), []
    for name in arguments.names or NAMES:
        try:
            went_well = perform(name, arguments)
        except Exception:
            traceback.print_exc()
            went_well = False
        if not went_well:
            failed.append(name)
    return f"\nFailed: {', '.join(failed)}" if failed else None


if __name__ == "__main__":
    sys.exit(main())
