"""`noiseless calibrate`: from a model file and measurements to the inputs behind them."""

import json
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from noiseless.cli.by_output import Given, for_each_output, parsed
from noiseless.cli.options import (
    EXISTING_FILE,
    NEW_FILE,
    check_destination,
    check_picture,
    seed_option,
    table_options,
)
from noiseless.cli.ranges import HELP, Ties, among, stated_domain, tie_options
from noiseless.cli.terminal import progress_display, show, tell, warn
from noiseless.errors import AccuracyWarning, InputError
from noiseless.wording import counted

if TYPE_CHECKING:
    from noiseless.questions.calibration.result import Calibration


@click.command(epilog=HELP)
@click.argument("model", type=EXISTING_FILE)
@click.argument("measurements", type=EXISTING_FILE)
@click.argument("ranges", nargs=-1)
@tie_options
@click.option(
    "--sigma",
    multiple=True,
    metavar="[NAME=]VALUE",
    callback=parsed(click.FLOAT),
    help="The standard deviation of the measurements' noise, or of one's. May be repeated.",
)
@click.option("--covariance", type=EXISTING_FILE, help="In place of --sigma, a square table.")
@click.option("--estimate-sigma", is_flag=True, help="Find the noise's size from the misses.")
@click.option(
    "--fix",
    multiple=True,
    metavar="NAME=VALUE",
    callback=parsed(str),
    help="An input whose value is known. May be repeated.",
)
@click.option(
    "--samples", type=click.IntRange(min=1), default=2000, show_default=True, help="How many draws."
)
@click.option("-o", "--output", type=NEW_FILE, help="Write the draws to this table.")
@click.option("--plot", type=NEW_FILE, help="Draw the posterior and the fit: .png, .svg or .pdf.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
@seed_option
@table_options
def calibrate(
    model: Path,
    measurements: Path,
    ranges: tuple[str, ...],
    ties: Ties,
    sigma: Given,
    covariance: Path | None,
    estimate_sigma: bool,
    fix: Given,
    samples: int,
    output: Path | None,
    plot: Path | None,
    as_json: bool,
    seed: int,
    **reading: Any,
) -> None:
    """Find the inputs at which a MODEL matches a table of MEASUREMENTS.

    The table has a row for each test under the outputs' names, and under those of any inputs that
    are known. Or it has a row for each output, with its name, its value and perhaps its sigma. The
    prior is the model's domain, or else the region of its runs. RANGES replace it for those inputs.
    """
    import noiseless
    from noiseless.tables.formats import read_table, table_writer
    from noiseless.tables.measurements import select_covariance, select_measurements

    if output is not None:
        check_destination(output, model, measurements)
    if plot is not None:
        check_picture(plot, model, measurements)
    if measurements.suffix.lower() == ".npz" != model.suffix.lower():
        raise InputError(f"{measurements} is no table; the model comes first.")
    surrogate = noiseless.load(model)
    outputs = surrogate.outputs
    table = read_table(measurements, **reading)
    measured, own, notes, conditions = select_measurements(table, outputs, surrogate.fitted)
    if (bool(sigma) + bool(covariance) + estimate_sigma or bool(own)) != 1:
        raise InputError(
            "Give the standard deviation of the measurements, as in --sigma 0.01, or else one of "
            "--covariance and --estimate-sigma."
        )
    matrix = covariance and select_covariance(read_table(covariance, **reading), outputs)
    for note in notes:
        warn(note)
    unknown = float("nan")
    noise = for_each_output(
        sigma,
        "--sigma",
        outputs,
        (own.get(name, unknown) for name in outputs),
        lambda name: [among(name, outputs, "outputs")],
    )
    with progress_display("Calibrating"), warnings.catch_warnings():
        if not as_json:  # the printed result has them
            warnings.simplefilter("ignore", AccuracyWarning)
        post = surrogate.calibrate(
            measured,
            None if covariance or estimate_sigma else dict(zip(outputs, noise, strict=True)),
            covariance=matrix,
            fixed={**conditions, **_fixed(fix, surrogate.inputs)},
            domain=stated_domain(ranges, ties, surrogate.inputs),
            samples=samples,
            seed=seed,
        )
    show(json.dumps(post.to_dict(), indent=2) if as_json else str(post))
    if output:
        with table_writer(output, post.inputs, surrogate.levels) as write:
            write(post.blanked)
        tell(f"Wrote {counted(samples, 'draw')} to {output}")
    if plot:
        _draw(post, plot)
        tell(f"Wrote {plot}")


def _fixed(given: Given, inputs: Sequence[str]) -> dict[str, str]:
    fixed = {}
    for name, value in given:
        if name is None:
            raise InputError(f"--fix takes a name and a value, as in {inputs[0]}={value}.")
        fixed[among(name, inputs)] = value
    return fixed


def _draw(post: "Calibration", path: Path) -> None:
    from matplotlib.figure import Figure

    from noiseless import plots

    side = float(max(5, 1.5 + 1.6 * min(post.prior.dim, 8)))
    figure = Figure((side + 6, side), layout="constrained")
    panels: Any = figure.subfigures(1, 2, width_ratios=[side, 6])
    plots.posterior(post, panels[0])
    plots.fit_to_data(post, panels[1])
    figure.savefig(path)
