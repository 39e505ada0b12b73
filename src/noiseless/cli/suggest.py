"""`noiseless suggest`: from a model file to the next points to run, and how many more it takes."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from noiseless.cli.design import table_output, write_points
from noiseless.cli.options import EXISTING_FILE, check_destination, seed_option, table_options
from noiseless.cli.ranges import HELP, Ties, stated_domain, tie_options
from noiseless.cli.terminal import progress_display, tell
from noiseless.errors import InputError

if TYPE_CHECKING:
    import numpy as np


@click.command(epilog=HELP)
@click.argument("model", type=EXISTING_FILE)
@click.argument("ranges", nargs=-1)
@tie_options
@click.option(
    "-n",
    "-k",
    "--runs",
    "k",
    type=click.IntRange(min=1),
    default=1,
    show_default=True,
    help="How many points.",
)
@click.option("--pending", type=EXISTING_FILE, help="A table of points that are being run.")
@click.option("--failed", type=EXISTING_FILE, help="A table of points at which runs failed.")
@click.option("--candidates", type=EXISTING_FILE, help="Choose among the rows of this table.")
@click.option("--tol", type=float, help="Also estimate the runs that this error would take.")
@seed_option
@table_output
@table_options
def suggest(
    model: Path,
    ranges: tuple[str, ...],
    ties: Ties,
    k: int,
    pending: Path | None,
    failed: Path | None,
    candidates: Path | None,
    tol: float | None,
    seed: int,
    output: Path | None,
    **reading: Any,
) -> None:
    """Say where to run next so as to improve a MODEL most.

    The points lie in the model's domain, or else in the region of its runs. RANGES, written as
    below, say where to look instead; an input without one keeps its range.
    """
    import noiseless
    from noiseless.arguments import number
    from noiseless.data.conditions import filled
    from noiseless.tables.formats import read_table
    from noiseless.tables.points import select_points

    if output is not None:
        check_destination(output, model, *filter(None, (pending, failed, candidates)))
    if (ranges or ties) and candidates:
        raise InputError("Give ranges or --candidates, not both. A --constraint goes with ranges.")
    tol = None if tol is None else number(tol, "--tol")
    surrogate = noiseless.load(model)
    kinds = surrogate.fitted.runs.kinds

    def points(path: Path | None) -> "np.ndarray | None":
        if path is None:
            return None
        table = read_table(path, **reading)
        x = select_points(table, surrogate.inputs, surrogate.constants, kinds)
        return filled(x, surrogate.fitted.runs.conditions)

    domain = stated_domain(ranges, ties, surrogate.inputs)
    if candidates:
        domain = noiseless.Cloud.of_codes(points(candidates), (), kinds)
    with progress_display("Choosing points") as progress:
        batch = surrogate.coded.suggest(
            k,
            pending=points(pending),
            failed=points(failed),
            domain=domain,
            seed=seed,
        )
        progress("Fitting subsets of the runs", None)
        forecast = None if tol is None else surrogate.forecast(tol)
    write_points(output, surrogate.inputs, batch, surrogate.levels)
    if forecast is not None:
        tell(str(forecast))
