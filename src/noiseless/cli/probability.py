"""`noiseless probability`: from a model file to the chance that an output passes a threshold."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from noiseless.cli.options import EXISTING_FILE, NEW_FILE, check_picture, seed_option
from noiseless.cli.ranges import HELP, among, constraint_option, stated_domain
from noiseless.cli.terminal import progress_display, show, tell
from noiseless.errors import InputError

if TYPE_CHECKING:
    from noiseless.questions.risk.result import Bounded


@click.command(epilog=HELP)
@click.argument("model", type=EXISTING_FILE)
@click.argument("ranges", nargs=-1)
@constraint_option
@click.option("--of", "output", metavar="OUTPUT", help="Which output, if there are several.")
@click.option("--above", type=float, help="Find the chance that it is more than this.")
@click.option("--below", type=float, help="Find the chance that it is at most this.")
@click.option("--quantile", type=float, help="Find the value that it is at most, with this chance.")
@click.option("--plot", type=NEW_FILE, help="Draw its distribution: .png, .svg or .pdf.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
@seed_option
def probability(
    model: Path,
    ranges: tuple[str, ...],
    constraints: tuple[str, ...],
    output: str | None,
    above: float | None,
    below: float | None,
    quantile: float | None,
    plot: Path | None,
    as_json: bool,
    seed: int,
) -> None:
    """Find how likely an output of a MODEL is to pass a threshold, or one of its quantiles.

    The inputs vary over the model's domain, or else over the region of its runs. RANGES, written
    as below, give them other distributions; an input without one keeps its own.
    """
    import noiseless
    from noiseless.arguments import number, position_of

    if [above, below, quantile].count(None) != 2:
        raise InputError("Give one of --above, --below and --quantile.")
    if plot is not None:
        check_picture(plot, model)
    surrogate = noiseless.load(model)
    output = output and among(output, surrogate.outputs, "outputs")
    column = position_of(output, surrogate.outputs, "--of")
    domain = stated_domain(ranges, constraints, surrogate.inputs)
    result: Bounded
    with progress_display("Sampling"):
        if quantile is None:
            result = surrogate.probability(
                column, above=above, below=below, domain=domain, seed=seed
            )
        else:
            level = number(quantile, "--quantile", 0, 1)
            result = surrogate.quantile(level, column, domain=domain, seed=seed)
    show(json.dumps(result.to_dict(), indent=2) if as_json else str(result))
    if plot is not None:
        _draw(result, plot)
        tell(f"Wrote {plot}")


def _draw(result: "Bounded", path: Path) -> None:
    from matplotlib.figure import Figure

    from noiseless import plots

    figure = Figure((10, 4), layout="constrained")
    plots.distribution(result, figure.add_subplot(1, 2, 1))
    plots.exceedance(result, figure.add_subplot(1, 2, 2))
    figure.savefig(path)
