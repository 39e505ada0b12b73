"""As much of a table as it takes to tell its inputs from its results, whatever its size."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from noiseless.data.kinds import tidy
from noiseless.tables.cells import parse_number
from noiseless.tables.dependence import Matrix
from noiseless.tables.names import family_name
from noiseless.tables.spacing import Spacing, Vector, spacing_of
from noiseless.tables.table import Table

# These keep the work to about a second.
_MOST_ROWS, _MOST_CELLS = 1024, 30_000
_COLUMNS_AT_EACH_END, _COLUMNS_BETWEEN = 40, 20
_MOST_LEVELS, _MOST_CATEGORIES = 6, 10


@dataclass(frozen=True)
class Evidence:
    """The columns that vary, by their place in the table."""

    rows: int
    scaled: dict[int, Vector]  # Those of numbers, standardised, with NaN where a run failed.
    spacing: dict[int, Spacing]
    families: dict[int, str]
    categories: dict[int, Matrix]  # A column for each level, the commonest first.
    unseen: list[int]  # Those of numbers that a very wide table left no time for.

    @classmethod
    def of(
        cls, table: Table, columns: Sequence[int], nominal: Collection[int], failed: Collection[str]
    ) -> "Evidence":
        cells = table.columns
        numeric = [
            k
            for k in columns
            if k not in nominal and cells[k].has_numbers
            if not cells[k].is_constant
        ]
        seen = _ends_and_some_between(numeric)
        count = min(len(table.rows), _MOST_ROWS, _MOST_CELLS // max(len(seen), 1))
        # At random, since a stride could keep step with a grid.
        rows = np.sort(np.random.default_rng(0).choice(len(table.rows), count, replace=False))
        codes = [code for code in map(parse_number, failed) if code is not None]
        scaled, spacing = {}, {}
        for column in seen:
            spacing[column], scaled[column] = spacing_of(_valid(cells[column].values[rows], codes))
        families = {k: family_name(table.name(k)) for k in seen}
        categories = {
            k: _indicators(np.array(cells[k].levels(failed), object)[rows].tolist())
            for k in [k for k in columns if k in nominal][:_MOST_CATEGORIES]
        }
        return cls(count, scaled, spacing, families, categories, sorted({*numeric} - {*seen}))


def _ends_and_some_between(columns: list[int]) -> list[int]:
    end = _COLUMNS_AT_EACH_END
    between = columns[end:-end]
    stride = len(between) // _COLUMNS_BETWEEN + 1
    return sorted({*columns[:end], *between[::stride], *columns[-end:]})


def _valid(values: Vector, codes: Sequence[float]) -> Vector:
    return np.where(np.isfinite(values) & ~np.isin(values, codes), values, np.nan)


def _indicators(cells: Sequence[Any]) -> Matrix:
    """Each is plus or minus one, to weigh as much as a standardised column."""
    cells = [tidy(cell) if isinstance(cell, str) else cell for cell in cells]
    counts = Counter(cell for cell in cells if cell is not None)
    common = [level for level, _ in counts.most_common(_MOST_LEVELS)]
    apart = common[:-1] or [None]  # The last is where none of the others is.
    return np.array([[1.0 if cell == level else -1.0 for level in apart] for cell in cells])
