"""`noiseless export`: from a model file to C source or an ONNX model."""

from pathlib import Path

import click

from noiseless.cli.options import EXISTING_FILE, NEW_FILE, check_destination, check_kind
from noiseless.cli.terminal import tell
from noiseless.errors import InputError

_FORMATS = ("c", "onnx")


@click.command()
@click.argument("model", type=EXISTING_FILE)
@click.option(
    "--to",
    "language",
    type=click.Choice(_FORMATS, case_sensitive=False),
    help="The format to write.  [default: by the file's suffix]",
)
@click.option("-o", "--output", type=NEW_FILE, required=True, help="The file to write.")
@click.option("--prefix", metavar="NAME", help="Of the C functions' names.  [default: noiseless]")
@click.option(
    "--compress",
    type=float,
    metavar="TOL",
    help="Export a quicker model, within TOL standard deviations of this one.",
)
@click.option(
    "--tol",
    type=float,
    metavar="TOL",
    help="The rounding error to accept from ONNX, in standard deviations.  "
    "[default: a tenth of the model's error]",
)
def export(
    model: Path,
    language: str | None,
    output: Path,
    prefix: str | None,
    compress: float | None,
    tol: float | None,
) -> None:
    """Write a MODEL as a file that other software evaluates without Python.

    The C file needs only libm, keeps all of the model's digits, and has its gradient too. ONNX is
    limited to float64, and is refused if that would spoil the model's accuracy.
    """
    import noiseless
    from noiseless.arguments import number
    from noiseless.export import to_c, to_onnx

    suffix = output.suffix.lower().removeprefix(".")
    language = language or suffix
    if suffix in _FORMATS and suffix != language:
        raise InputError(f"--to {language} does not go with the name {output}.")
    if language not in _FORMATS:
        raise InputError(f"The name {output} does not tell the format; give --to c or --to onnx.")
    for option, value, owner in (("--prefix", prefix, "c"), ("--tol", tol, "onnx")):
        if value is not None and language != owner:
            raise InputError(f"{option} goes with --to {owner}.")
    check_destination(output, model)
    check_kind(output, "C file" if language == "c" else "ONNX file")
    surrogate = noiseless.load(model)
    if compress is not None:
        surrogate = surrogate.compress(number(compress, "--compress"))
        tell(f"{surrogate.report}\n")

    if language == "c":
        prefix = "noiseless" if prefix is None else prefix
        to_c(surrogate, output, prefix)
        tell(f"Wrote {output}, which defines {prefix}_predict and {prefix}_gradient.")
        return
    try:
        departure = to_onnx(surrogate, output, tol).max()
    except ModuleNotFoundError as error:
        raise InputError(str(error)) from error
    tell(f"Wrote {output}, which departs from the model by {departure:.1e} standard deviations.")
