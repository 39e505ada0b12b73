"""`noiseless suggest`: from a model file to the next points to run, and how many more it takes."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from noiseless.cli.design import parse_box, seed_option, table_output, write_points
from noiseless.cli.options import EXISTING_FILE, check_destination, table_options
from noiseless.cli.terminal import progress_display, tell
from noiseless.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from noiseless import Surrogate
    from noiseless.domains import Domain


@click.command()
@click.argument("model", type=EXISTING_FILE)
@click.argument("ranges", nargs=-1)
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

    The points lie in the model's domain, or else in the region of its runs. RANGES, each
    NAME=LOW:HIGH or NAME=LOW:HIGH:log, give a box instead; an input without one keeps its range.
    """
    import noiseless
    from noiseless.arguments import number
    from noiseless.tables.formats import read_table
    from noiseless.tables.points import select_points

    if output is not None:
        check_destination(output, model, *filter(None, (pending, failed, candidates)))
    if ranges and candidates:
        raise InputError("Give ranges or --candidates, not both.")
    tol = None if tol is None else number(tol, "--tol")
    surrogate = noiseless.load(model)

    def points(path: Path | None) -> "np.ndarray | None":
        if path is None:
            return None
        return select_points(read_table(path, **reading), surrogate.inputs, surrogate.constants)

    domain: Any = noiseless.Cloud(points(candidates)) if candidates else None
    with progress_display("Choosing points") as progress:
        batch = surrogate.suggest(
            k,
            pending=points(pending),
            failed=points(failed),
            domain=_within(surrogate, ranges) if ranges else domain,
            seed=seed,
        )
        progress("Fitting subsets of the runs", None)
        forecast = None if tol is None else surrogate.forecast(tol)
    write_points(output, surrogate.inputs, batch)
    if forecast is not None:
        tell(str(forecast))


def _within(surrogate: "Surrogate", ranges: tuple[str, ...]) -> "Domain":
    from noiseless.data.inputs import spanning
    from noiseless.domains import Independent
    from noiseless.tables.names import short_name

    given, fitted = parse_box(ranges), surrogate.fitted
    # A range without a name gets a default one, which must not find an input by chance.
    unnamed = [text for text in ranges if "=" not in text]
    if unnamed and given.names != surrogate.inputs:
        raise InputError(
            f"{unnamed[0]} needs a name, as in NAME={unnamed[0]}; "
            f"the inputs are {', '.join(surrogate.inputs)}."
        )
    x = fitted.runs.x[fitted.used]
    own = fitted.settings.domain
    laws = list((own and own.inputs) or map(spanning, x.min(axis=0), x.max(axis=0)))
    for place, name in enumerate(given.names):
        inputs = list(enumerate(surrogate.inputs))
        matches = [j for j, known in inputs if known == name]
        matches = matches or [j for j, known in inputs if short_name(known) == short_name(name)]
        if len(matches) != 1:
            raise InputError(f"{name} is not one of the inputs: {', '.join(surrogate.inputs)}.")
        laws[matches[0]] = given.inputs[place]
    return Independent(tuple(laws), surrogate.inputs)
