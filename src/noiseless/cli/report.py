"""`noiseless report`: from a model file to a web page."""

from pathlib import Path

import click

from noiseless.cli.options import EXISTING_FILE, NEW_FILE, check_destination, check_kind
from noiseless.cli.terminal import progress_display, show


@click.command()
@click.argument("model", type=EXISTING_FILE)
@click.option(
    "-o", "--page", type=NEW_FILE, help="The page to write.  [default: MODEL, ending in .html]"
)
@click.option("--title", help="The page's heading.  [default: the model file's name]")
@click.option(
    "--outputs",
    multiple=True,
    metavar="NAMES",
    help="Those to show in detail, divided by commas.  [default: all, or three of a field]",
)
@click.option(
    "--tol",
    type=float,
    help="The error that the forecast aims at.  [default: a tenth of the present one]",
)
@click.option(
    "--forecast/--no-forecast",
    default=None,
    help="It takes about as long as two fits.  [default: made for at most 5,000 runs]",
)
@click.option(
    "--effort",
    type=click.Choice(["low", "normal", "high"]),
    default="normal",
    show_default=True,
    help="How much work may go into the sensitivities.",
)
def report(
    model: Path,
    page: Path | None,
    title: str | None,
    outputs: tuple[str, ...],
    tol: float | None,
    forecast: bool | None,
    effort: str,
) -> None:
    """Write a web page that shows how good a MODEL is and what it does.

    The page is one file and uses no network. It holds the model, for its explorer.
    """
    import noiseless
    from noiseless.model.card import verdict
    from noiseless.plots import write_report
    from noiseless.tables.names import split_names

    page = page or model.with_suffix(".html")
    check_destination(page, model)
    check_kind(page, "web page")
    with progress_display(f"Reading {model}") as progress:
        s = noiseless.load(model)
        names = [name for text in outputs for name in split_names(text, s.outputs)]
        write_report(
            s,
            page,
            title=title or model.name,
            outputs=names,
            tol=tol,
            forecast=forecast,
            effort=effort,
            progress=progress,
        )
    show(f"{verdict(s.report)}\nWrote {page}")
