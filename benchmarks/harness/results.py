"""Tables of results: a CSV file with a line for each figure of each case."""

import csv
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).parents[2]
RECORDED = ROOT / "benchmarks" / "results.csv"
LATEST = ROOT / "build" / "benchmarks.csv"

COLUMNS = "benchmark", "group", "case", "figure", "value", "commit"
SUMMARY = "all"  # stands for the case in a group's summary
WHOLE = "all", SUMMARY  # the row of the benchmark itself


@dataclass
class Result:
    """One benchmark's figures, by group and case."""

    commit: str
    rows: dict[tuple[str, str], dict[str, float | str]] = field(default_factory=dict)

    @property
    def is_whole(self):
        """Whether every case ran, on the usual seeds. Only such a result may be recorded."""
        return bool(self.rows.get(WHOLE, {}).get("is_whole"))

    @property
    def seconds(self):
        return self.rows.get(WHOLE, {}).get("seconds")


def read(path):
    """The result of each benchmark in the file, if there is one."""
    results = {}
    if path.exists():
        with path.open(newline="", encoding="utf-8") as file:
            for line in csv.DictReader(file):
                result = results.setdefault(line["benchmark"], Result(line["commit"]))
                figures = result.rows.setdefault((line["group"], line["case"]), {})
                figures[line["figure"]] = _parsed(line["value"])
    return results


def update(path, results):
    """Replaces these benchmarks in the file, and keeps the others."""
    lines = [
        (name, group, case, figure, _printed(value), result.commit)
        for name, result in (read(path) | results).items()
        for (group, case), figures in result.rows.items()
        for figure, value in figures.items()
    ]
    path.parent.mkdir(exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([COLUMNS, *lines])


def _printed(value):
    return value if isinstance(value, str) else f"{float(value):.6g}"


def _parsed(text):
    try:
        return float(text)
    except ValueError:
        return text
