"""What other libraries reached on the benchmarks' cases, as `rivals.csv` holds it."""

from functools import cache
from pathlib import Path

import pandas as pd

PATH = Path(__file__).with_suffix(".csv")
KEY = ["benchmark", "case", "rival", "figure"]


@cache
def _table():
    return pd.read_csv(PATH)


def recorded(benchmark, case, figure="error"):
    """Each rival's figure on a case."""
    table = _table()
    rows = table[(table.benchmark == benchmark) & (table.case == case) & (table.figure == figure)]
    return dict(zip(rows.rival, rows.value, strict=True))


def best(benchmark, case, figure="error"):
    """The rival with the least figure on a case, and that figure."""
    return min(recorded(benchmark, case, figure).items(), key=lambda pair: pair[1])


def record(benchmark, case, rival, figures):
    """Adds a rival's figures on a case to the file, in place of any that it had."""
    new = [(benchmark, case, rival, *pair) for pair in figures.items()]
    table = pd.concat([_table(), pd.DataFrame(new, columns=[*KEY, "value"])])
    table = table.drop_duplicates(KEY, keep="last").sort_values(KEY)
    table.to_csv(PATH, index=False, float_format="%.4g", lineterminator="\n")
    _table.cache_clear()
