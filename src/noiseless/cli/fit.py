"""`noiseless fit`: from a table of runs to a model file."""

import json
from dataclasses import replace
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from noiseless.cli.by_output import Given, for_each_output, output_options
from noiseless.cli.options import (
    EXISTING_FILE,
    NEW_FILE,
    check_destination,
    check_kind,
    seed_option,
    table_options,
)
from noiseless.cli.ranges import HELP, Ties, categories_among, stated_domain, tie_options
from noiseless.cli.terminal import progress_display, show, warn
from noiseless.wording import counted, listed, wrapped

if TYPE_CHECKING:
    from noiseless.tables.runs import Selection


@click.command(epilog=HELP)
@click.argument("table", type=EXISTING_FILE)
@click.option(
    "--outputs",
    multiple=True,
    metavar="COLUMNS",
    help="The results to model.  [default: those the header marks or the values show]",
)
@click.option(
    "--inputs",
    multiple=True,
    metavar="COLUMNS",
    help="What they depend on.  [default: the usable columns that are no results]",
)
@click.option(
    "--categories",
    multiple=True,
    metavar="COLUMNS",
    help="Inputs whose values have no order.  [default: text that repeats]",
)
@click.option(
    "--domain",
    multiple=True,
    metavar="INPUT",
    help="One input's kind and where it will lie, as shown below. May be repeated.",
)
@tie_options
@click.option(
    "--cheap",
    multiple=True,
    type=EXISTING_FILE,
    metavar="TABLE",
    help="Runs of a cheaper model, or its model file. Repeat it for ever cheaper ones.",
)
@click.option(
    "-o",
    "--model",
    type=NEW_FILE,
    help="The model file to write. Without it, only the summary is shown.",
)
@click.option(
    "--failed",
    multiple=True,
    metavar="CODE",
    help="A number or word that marks a failed run. May be repeated.",
)
@click.option(
    "--duplicates",
    type=click.Choice(["refuse", "average"]),
    default="refuse",
    show_default=True,
    help="What to do with runs that have the same inputs and different outputs.",
)
@output_options
@click.option(
    "--effort",
    type=click.Choice(["low", "normal", "high"]),
    default="normal",
    show_default=True,
    help="How widely to search for the best model.",
)
@seed_option
@click.option(
    "--cross-table",
    is_flag=True,
    help="The table has one input down its side and one along its top; each cell is a run.",
)
@table_options
@click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
def fit(
    table: Path,
    outputs: tuple[str, ...],
    inputs: tuple[str, ...],
    categories: tuple[str, ...],
    domain: tuple[str, ...],
    ties: Ties,
    cheap: tuple[Path, ...],
    model: Path | None,
    failed: tuple[str, ...],
    transform: Given,
    bounds: Given,
    cross_table: bool,
    sheet: str | None,
    decimal_comma: bool,
    encoding: str | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Fit a surrogate to a TABLE of runs and estimate its error.

    TABLE is CSV, TSV, columns divided by spaces, .xlsx or .parquet. COLUMNS are names, numbers
    or ranges, divided by commas: "length,width", "2:5", "mach:throttle". Letter case and units
    in brackets may be left out. A name that holds a comma may be put in double quotes.

    Inputs that are not named are told from results by their values. Where that is unclear, nothing
    is fitted, and the likely options are shown.
    """
    import noiseless
    from noiseless.cli.cheap import cheap_model
    from noiseless.tables.alike import select_alike
    from noiseless.tables.cells import parse_number
    from noiseless.tables.cross import unfold
    from noiseless.tables.formats import read_table
    from noiseless.tables.names import select_columns
    from noiseless.tables.origin import origin_of
    from noiseless.tables.runs import select_runs

    if model is not None:
        for source in (table, *cheap):
            check_destination(model, source)
        check_kind(model, "model file")
    codes = [code for code in map(parse_number, failed) if code is not None]

    with progress_display(f"Reading {table}") as progress:
        cells = read_table(table, sheet=sheet, decimal_comma=decimal_comma, encoding=encoding)
        cells = unfold(cells, failed) if cross_table else cells
        declared = [*categories, *categories_among(domain)]
        runs = select_runs(cells, inputs, outputs, missing=failed, categories=declared)
        # Before the fit, which can be long, and can fail for the very reason that a note gives.
        for note in runs.warnings:
            warn(note)

        def columns(selection: str) -> list[str]:
            return [cells.name(column) for column in select_columns(cells, [selection])]

        def read(path: Path) -> "Selection":
            other = read_table(path, decimal_comma=decimal_comma, encoding=encoding)
            alike = select_alike(unfold(other, failed) if cross_table else other, runs, failed)
            for note in alike.notes:
                warn(note)
            return alike

        progress("Preparing the fit", None)
        surrogate = noiseless.fit(
            runs.x,
            runs.y if len(runs.outputs) > 1 else runs.y[:, 0],
            gradients=runs.gradients,
            cheap=cheap_model(cheap, runs, read, failed=codes, progress=progress, **settings),
            inputs=runs.inputs,
            outputs=runs.outputs,
            categories=list(runs.levels),
            domain=stated_domain(domain, ties, runs.inputs),
            rows=runs.rows,
            failed=codes,
            transform=for_each_output(
                transform, "--transform", runs.outputs, repeat("auto"), columns
            ),
            bounds=for_each_output(bounds, "--bounds", runs.outputs, repeat((None, None)), columns),
            progress=progress,
            **settings,
        )
    if model is not None:
        origin = origin_of(cells, runs.unused)
        noiseless.Surrogate(replace(surrogate.fitted, origin=origin)).save(model)

    if as_json:
        summary = {
            "table": str(table),
            "rows": len(runs.rows),
            "inputs": runs.inputs,
            "outputs": runs.outputs,
            "gradients": list(runs.gradients or ()),
            "levels": surrogate.levels,
            "unused_columns": runs.unused,
            "guessed": runs.guessed,
            "warnings": runs.warnings,
            "model": None if model is None else str(model),
            "report": surrogate.report.to_dict(),
        }
        show(json.dumps(summary, indent=2))
    else:
        ending = f"Wrote {model}" if model else "No model file was written; name one with -o."
        show(f"{_describe(table, runs)}\n\n{surrogate.report}\n\n{ending}")


def _describe(table: Path, runs: "Selection") -> str:
    from noiseless.tables.names import name_list

    by_reason: dict[str, list[str]] = {}
    for name, reason in runs.unused.items():
        by_reason.setdefault(reason, []).append(name)
    entries = [
        (role, f"{text} (a guess; --{role} names them)" if role in runs.guessed else text)
        for role, text in (("inputs", name_list(runs.inputs)), ("outputs", name_list(runs.outputs)))
    ]
    entries += [("gradients", ", ".join(runs.gradients))] if runs.gradients else []
    entries += [("category", f"{name}: {listed(each)}") for name, each in runs.levels.items()]
    entries += [("not used", f"{name_list(names)}: {why}") for why, names in by_reason.items()]
    lines = [wrapped(f"  {label:<10}", text) for label, text in entries]
    return "\n".join([f"Read {counted(len(runs.rows), 'row')} from {table}", *lines])
