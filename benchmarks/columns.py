"""How often `noiseless fit` tells the inputs of a table from its results, without being told.

    python benchmarks/columns.py [--rows N] [FOLDER ...]

The tables are those of `simulators/`, and of any other folder laid out in the same way: a file
NAME_train.csv for each NAME that a JSON file there gives "inputs" and "outputs". Each is tried with
no options, and with each one of its results as the only --outputs. Nothing is fitted.
"""

import argparse
import json
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

from noiseless.errors import InputError
from noiseless.tables.formats import read_table
from noiseless.tables.runs import select_runs
from noiseless.tables.table import Column

VERDICTS = "right", "stopped", "wrong"


def problems(folder):
    for listing in sorted(folder.glob("*.json")):
        for name, problem in json.loads(listing.read_text()).items():
            yield folder / f"{name}_train.csv", list(problem["inputs"]), problem["outputs"]


def first_rows(table, count):
    columns = (
        Column(column.values[:count], {k: cell for k, cell in column.text.items() if k < count})
        for column in table.columns
    )
    return replace(table, columns=tuple(columns), rows=table.rows[:count])


def verdict(table, inputs, outputs):
    try:
        return "right" if set(select_runs(table, outputs=outputs).inputs) == {*inputs} else "wrong"
    except InputError:
        return "stopped"


def tally(verdicts):
    counts = Counter(verdicts)
    return ", ".join(f"{counts[each]} {each}" for each in VERDICTS if counts[each])


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folders", nargs="*", type=Path)
parser.add_argument("--rows", type=int, help="use only the first so many rows of each table")
arguments = parser.parse_args()

print("| Table | Rows | Inputs | Results | No options | Seconds | One of the results named |")
print("|---" * 7 + "|")
for folder in [Path(__file__).with_name("simulators"), *arguments.folders]:
    unaided, aided = [], []
    for path, inputs, results in problems(folder):
        table = read_table(path)
        table = first_rows(table, arguments.rows or len(table.rows))
        start = time.perf_counter()
        unaided.append(verdict(table, inputs, []))
        seconds = time.perf_counter() - start
        aided += (each := [verdict(table, inputs, [result]) for result in results])
        print(
            f"| {path.stem.removesuffix('_train')} | {len(table.rows)} | {len(inputs)} "
            f"| {len(results)} | {unaided[-1]} | {seconds:.2f} | {tally(each)} |"
        )
    print(f"| All of {folder.name}/ | | | | {tally(unaided)} | | {tally(aided)} |")
