"""`noiseless design`: from the inputs' ranges to a table of points to run."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from noiseless.cli.options import (
    EXISTING_FILE,
    NEW_FILE,
    check_destination,
    seed_option,
    table_options,
)
from noiseless.cli.ranges import HELP, Ties, not_a_range, stated_domain, tie_options
from noiseless.cli.terminal import progress_display, tell, warn
from noiseless.errors import InputError
from noiseless.wording import counted, distinct

if TYPE_CHECKING:
    import numpy as np

    from noiseless.domains import Domain

_MATERN = {"matern12": 0.5, "matern32": 1.5, "matern52": 2.5, "matern72": 3.5}

table_output = click.option(
    "-o",
    "--output",
    type=NEW_FILE,
    help="The table to write: .csv, .tsv, .xlsx or .parquet.  [default: CSV on standard output]",
)


@click.command(epilog=HELP)
@click.argument("ranges", nargs=-1)
@tie_options
@click.option("-n", "--runs", "n", type=click.IntRange(min=1), required=True, help="How many.")
@click.option("--study", type=EXISTING_FILE, help="Take the inputs from this study file.")
@click.option("--candidates", type=EXISTING_FILE, help="Choose among the rows of this table.")
@click.option(
    "--method",
    type=click.Choice(["auto", "random", "sobol", "leverage", "rpcholesky", "greedy", "exchange"]),
    default="auto",
    show_default=True,
    help="How to choose the points.",
)
@click.option(
    "--kernel",
    type=click.Choice(["gaussian", "inverse-quadratic", *_MATERN]),
    help="The kernel to design for.  [default: suit `noiseless fit`]",
)
@click.option(
    "--lengthscale",
    type=float,
    multiple=True,
    help="The kernel's, in the inputs' units. Give it once, or once for each input.",
)
@seed_option
@table_output
@table_options
def design(
    ranges: tuple[str, ...],
    ties: Ties,
    n: int,
    study: Path | None,
    candidates: Path | None,
    method: str,
    kernel: str | None,
    lengthscale: tuple[float, ...],
    seed: int,
    output: Path | None,
    **reading: Any,
) -> None:
    """Choose the points at which to run a simulation, before any run.

    RANGES give the inputs, as shown below.
    """
    import numpy as np

    import noiseless
    from noiseless.data.coding import levels_of

    if output is not None:
        check_destination(output, *filter(None, (study, candidates)))
    if ties and not ranges:
        raise InputError(
            "--constraint goes with ranges, as does --correlation. A study file has its own."
        )
    domain = _domain(ranges, ties, study, candidates, reading)
    with progress_display("Choosing points"):
        result = noiseless.design(domain, n, _kernel(kernel, lengthscale), seed, method=method)
    levels = levels_of(domain.kinds, domain.names)
    if result.density is None:
        write_points(output, domain.names, result.codes, levels)
    else:
        names = distinct([*domain.names, "density"])
        write_points(output, names, np.c_[result.codes, result.density], levels)


def write_points(
    output: Path | None, names: Sequence[str], points: "np.ndarray", levels: dict[str, Any]
) -> None:
    from noiseless.tables.formats import table_writer

    with table_writer(output, names, levels) as write:
        write(points)
    if output is not None:
        tell(f"Wrote {counted(len(points), 'point')} to {output}")


def _domain(
    ranges: Sequence[str],
    ties: Ties,
    study: Path | None,
    candidates: Path | None,
    reading: dict[str, Any],
) -> "Domain":
    from noiseless.campaign.study.study import read_study
    from noiseless.domains import Cloud
    from noiseless.tables.formats import read_table
    from noiseless.tables.runs import category_columns, input_cells, unusable_columns

    if sum(map(bool, (ranges, study, candidates))) != 1:
        raise InputError("Give one of: ranges such as speed=2:8, --study, or --candidates.")
    if study:
        return read_study(study).domain
    if candidates is None:
        domain = stated_domain(ranges, ties)
        if not (domain and domain.free_dim):
            raise not_a_range(ranges[0])
        return domain
    table = read_table(candidates, **reading)
    unused = unusable_columns(table)
    if len(unused) == len(table.columns):
        unused = {}  # What looked like a counter is the input, or else the cells are refused.
    for column, reason in unused.items():
        warn(f"Not used as an input: {table.name(column)} ({reason}).")
    columns = [column for column in range(len(table.columns)) if column not in unused]
    cells = input_cells(table, columns, category_columns(table))
    return Cloud(cells, tuple(map(table.name, columns)) * table.has_header)


def _kernel(name: str | None, lengths: tuple[float, ...]) -> Any:
    from noiseless import kernels

    if bool(name) != bool(lengths):
        raise InputError("--kernel and --lengthscale go together.")
    if name is None:
        return None
    lengthscale = lengths if len(lengths) > 1 else lengths[0]
    if name in _MATERN:
        return kernels.Matern(_MATERN[name], lengthscale)
    return (kernels.Gaussian if name == "gaussian" else kernels.InverseQuadratic)(lengthscale)
