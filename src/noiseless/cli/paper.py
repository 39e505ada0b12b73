"""`noiseless paper`: the paper's experiments, as figures, numbers and a table."""

from pathlib import Path

import click

from noiseless.cli.terminal import progress_display, show, tell


@click.command()
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="The folder to write into. It is made if need be.",
)
@click.option(
    "--only",
    multiple=True,
    metavar="NAME",
    help="One of figure1, spectral, bounds, saturation, sampling, features. May be repeated.",
)
@click.option("--quick", is_flag=True, help="Few trials and small sizes, for a first look.")
@click.option("--seed", type=int, default=0, show_default=True, help="Governs the random points.")
def paper(output: Path, only: tuple[str, ...], quick: bool, seed: int) -> None:
    """Reproduce the paper's experiment, and test its theorems.

    Writes each figure as PNG and PDF with its numbers as JSON, and summary.md, a table of what
    was measured against what the paper predicts. The table is printed too.
    """
    from noiseless.paper import reproduce

    with progress_display("Running the experiments") as progress:
        summary = reproduce(output, only, seed, quick, progress)
    show(summary)
    tell(f"Wrote the figures, their numbers and summary.md to {output}")
