"""`noiseless predict`: from a model file and a table of points to a table of predictions."""

from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from noiseless.cli.options import EXISTING_FILE, NEW_FILE, check_destination, table_options
from noiseless.cli.terminal import progress_display, tell, warn
from noiseless.errors import InputError
from noiseless.wording import counted, distinct

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from noiseless import Surrogate


@click.command()
@click.argument("model", type=EXISTING_FILE)
@click.argument("points", type=EXISTING_FILE)
@click.option(
    "-o",
    "--output",
    type=NEW_FILE,
    help="The table to write: .csv, .tsv, .xlsx or .parquet.  [default: CSV on standard output]",
)
@click.option(
    "--level",
    type=float,
    default=0.95,
    show_default=True,
    help="The probability that an interval is meant to hold.",
)
@table_options
def predict(model: Path, points: Path, output: Path | None, level: float, **reading: Any) -> None:
    """Evaluate a MODEL at a table of POINTS.

    Columns are matched to the model's inputs by name. The result has one row for each point:
    the inputs, each output with the ends of its interval, and a column "outside" that is 1
    where the point lies outside the region of the runs.
    """
    import numpy as np

    import noiseless
    from noiseless.tables.formats import read_blocks, table_writer
    from noiseless.tables.points import select_points

    if not 0 < level < 1:
        raise InputError(f"--level must lie between 0 and 1, such as 0.95; got {level:g}.")
    if points.suffix.lower() == ".npz" != model.suffix.lower():
        raise InputError(
            f"{points} is no table; the model comes first: noiseless predict {points} {model}"
        )
    if output is not None:
        check_destination(output, model, points)
    surrogate = noiseless.load(model)
    kinds = surrogate.fitted.runs.kinds

    blocks = (
        (block, select_points(block, surrogate.inputs, surrogate.constants, kinds))
        for block in read_blocks(points, **reading)
    )
    first, first_points = next(blocks)  # A table that does not fit fails before any output.
    if not first.has_header:
        warn(f"{points} has no header; its columns are taken in the order of the model's inputs.")

    outside, incomplete, after_gap = _Tally(), _Tally(), _Tally()
    count, previous_row = 0, first.rows[0] - 1
    with (
        progress_display("Predicting", enabled=output is not None) as progress,
        table_writer(output, _column_names(surrogate), surrogate.levels) as write,
    ):
        for block, x in chain([(first, first_points)], blocks):
            for note in block.notes:
                warn(note)
            result = _evaluate(surrogate.coded, x, level)
            write(result)
            outside.add(block.rows[result[:, -1] == 1])
            incomplete.add(block.rows[np.isnan(result[:, -1])])
            steps = np.diff(block.rows, prepend=previous_row)
            after_gap.add(block.rows[steps > 1])
            count, previous_row = count + len(x), block.rows[-1] if len(x) else previous_row
            progress(f"Predicted {counted(count, 'point')}", None)

    noun, total = first.row_noun, counted(count, "point")
    if after_gap.count:
        warn(
            f"The result has no rows for what is empty or text just above {after_gap.places(noun)}."
        )
    if incomplete.count:
        warn(
            f"Left empty for want of an input: {incomplete.count:,} of {total} "
            f"({incomplete.places(noun)})."
        )
    if outside.count:
        warn(
            f"Outside the region of the runs, where the estimated error does not hold: "
            f"{outside.count:,} of {total} ({outside.places(noun)})."
        )
    if output is not None:
        tell(f"Wrote {total} to {output}")


def _column_names(surrogate: "Surrogate") -> list[str]:
    outputs = surrogate.outputs
    wanted = [f"{name}_{end}" for name in outputs for end in ("low", "high")]
    *ends, flag = distinct([*wanted, "outside"], [*surrogate.inputs, *outputs])
    return [*surrogate.inputs, *chain(*zip(outputs, ends[::2], ends[1::2], strict=True)), flag]


def _evaluate(
    surrogate: "Surrogate", x: "NDArray[np.float64]", level: float
) -> "NDArray[np.float64]":
    """The rows of the result. One with a missing input keeps its place, and has NaN to show."""
    import numpy as np

    from noiseless.data.conditions import idle

    results = np.full((len(x), 3 * len(surrogate.outputs) + 1), np.nan)
    complete = (np.isfinite(x) | idle(x, surrogate.fitted.runs.conditions)).all(axis=1)
    if complete.any():
        points = x[complete]
        triples = np.stack([surrogate(points), *surrogate.interval(points, level)], axis=-1)
        results[complete, :-1] = triples.reshape(len(points), -1)
        results[complete, -1] = surrogate.outside(points)
    return np.hstack([x, results])


@dataclass
class _Tally:
    """A count of rows that remembers only the first few, however long the table."""

    count: int = 0
    examples: list[int] = field(default_factory=list)

    def add(self, rows: "NDArray[np.int64]") -> None:
        self.count += len(rows)
        self.examples += rows[: 5 - len(self.examples)].tolist()

    def places(self, noun: str) -> str:
        more = ", ..." if self.count > len(self.examples) else ""
        nouns = f"{noun}s" if self.count > 1 else noun
        return f"{nouns} {', '.join(map(str, self.examples))}{more}"
