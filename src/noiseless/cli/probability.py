"""`noiseless probability`: from a model file to the chance that an output passes a threshold."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from noiseless.cli.by_output import Given, parsed
from noiseless.cli.options import EXISTING_FILE, NEW_FILE, check_picture, seed_option
from noiseless.cli.ranges import HELP, Ties, among, stated_domain, tie_options
from noiseless.cli.terminal import progress_display, show, tell
from noiseless.errors import InputError

if TYPE_CHECKING:
    from noiseless.questions.risk.result import Bounded


def _threshold_option(name: str, text: str) -> Any:
    return click.option(
        name, multiple=True, metavar="[OUTPUT=]VALUE", callback=parsed(click.FLOAT), help=text
    )


@click.command(epilog=HELP)
@click.argument("model", type=EXISTING_FILE)
@click.argument("ranges", nargs=-1)
@tie_options
@click.option("--of", "output", metavar="OUTPUT", help="Which output, if there are several.")
@_threshold_option("--above", "Find the chance that it is more than this.")
@_threshold_option("--below", "Find the chance that it is at most this.")
@click.option(
    "--when",
    type=click.Choice(["any", "all"]),
    help="Which of several thresholds must be passed. With none, each output fails at 0 or less.",
)
@click.option("--quantile", type=float, help="Find the value that it is at most, with this chance.")
@click.option("--plot", type=NEW_FILE, help="Draw its distribution: .png, .svg or .pdf.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
@seed_option
def probability(
    model: Path,
    ranges: tuple[str, ...],
    ties: Ties,
    output: str | None,
    above: Given,
    below: Given,
    when: str | None,
    quantile: float | None,
    plot: Path | None,
    as_json: bool,
    seed: int,
) -> None:
    """Find how likely an output of a MODEL is to pass a threshold, or one of its quantiles.

    The inputs vary over the model's domain, or else over the region of its runs. RANGES, written
    as below, give them other distributions; an input without one keeps its own.
    For a system, name the output of each threshold: --above sway=0.035 --below margin=0.
    """
    import noiseless
    from noiseless.arguments import number, position_of

    is_system = bool(when) or any(name for name, _ in [*above, *below])
    if (is_system or len(above) + len(below)) + (quantile is not None) != 1:
        raise InputError("Give one of --above, --below and --quantile.")
    if plot is not None:
        check_picture(plot, model)
    surrogate = noiseless.load(model)
    output = output and among(output, surrogate.outputs, "outputs")
    column = output if is_system else position_of(output, surrogate.outputs, "--of")
    domain = stated_domain(ranges, ties, surrogate.inputs)
    result: Bounded
    with progress_display("Sampling"):
        if quantile is None:
            high, low = (_thresholds(each, surrogate.outputs) for each in (above, below))
            result = surrogate.probability(
                column, above=high, below=low, when=when, domain=domain, seed=seed
            )
        else:
            level = number(quantile, "--quantile", 0, 1)
            result = surrogate.quantile(level, column, domain=domain, seed=seed)
    show(json.dumps(result.to_dict(), indent=2) if as_json else str(result))
    if plot is not None:
        _draw(result, plot)
        tell(f"Wrote {plot}")


def _thresholds(given: Given, outputs: tuple[str, ...]) -> Any:
    found = {name and among(name, outputs, "outputs"): value for name, value in given}
    if len(found) < len(given) or (None in found and len(found) > 1):
        raise InputError("Give each output one threshold on a side, as in --above sway=0.035.")
    return found.get(None, found or None)


def _draw(result: "Bounded", path: Path) -> None:
    from matplotlib.figure import Figure

    from noiseless import plots

    figure = Figure((10, 4), layout="constrained")
    plots.distribution(result, figure.add_subplot(1, 2, 1))
    plots.exceedance(result, figure.add_subplot(1, 2, 2))
    figure.savefig(path)
