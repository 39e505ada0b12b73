"""`noiseless export`: from a model file to C source, an FMU or an ONNX model."""

from pathlib import Path

import click

from noiseless.cli.options import EXISTING_FILE, NEW_FILE, check_destination, check_kind
from noiseless.cli.terminal import tell
from noiseless.errors import InputError

_FORMATS = {"c": "C file", "fmu": "FMU", "onnx": "ONNX file"}


@click.command()
@click.argument("model", type=EXISTING_FILE)
@click.option(
    "--to",
    "language",
    type=click.Choice(list(_FORMATS), case_sensitive=False),
    help="The format to write.  [default: by the file's suffix]",
)
@click.option("-o", "--output", type=NEW_FILE, required=True, help="The file to write.")
@click.option(
    "--prefix",
    metavar="NAME",
    help="Of the C functions' names.  [default: noiseless; for an FMU, the file's name]",
)
@click.option(
    "--platform",
    "platforms",
    metavar="NAME",
    multiple=True,
    help="Build an FMU for windows, linux, macos or all; may be repeated. Needs the extra fmu.  "
    "[default: this computer, with its own compiler]",
)
@click.option("--no-binary", is_flag=True, help="Write an FMU that holds only its sources.")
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
    platforms: tuple[str, ...],
    no_binary: bool,
    compress: float | None,
    tol: float | None,
) -> None:
    """Write a MODEL as a file that other software evaluates without Python.

    The C file needs only libm, keeps all of the model's digits, and has its gradient and a test
    for points outside the runs. An FMU wraps that file in FMI 2.0, for Simulink, Modelica and the
    like. ONNX is limited to float64, and is refused if that would spoil the model's accuracy.
    """
    import noiseless
    from noiseless.arguments import number
    from noiseless.export import to_c, to_fmu, to_onnx

    suffix = output.suffix.lower().removeprefix(".")
    language = language or suffix
    if suffix in _FORMATS and suffix != language:
        raise InputError(f"--to {language} does not go with the name {output}.")
    if language not in _FORMATS:
        raise InputError(f"The name {output} does not tell the format; give --to c, fmu or onnx.")
    for option, is_given, owners in (
        ("--prefix", prefix is not None, ["c", "fmu"]),
        ("--platform", bool(platforms), ["fmu"]),
        ("--no-binary", no_binary, ["fmu"]),
        ("--tol", tol is not None, ["onnx"]),
    ):
        if is_given and language not in owners:
            raise InputError(f"{option} goes with --to {' or '.join(owners)}.")
    check_destination(output, model)
    check_kind(output, _FORMATS[language])
    surrogate = noiseless.load(model)
    if compress is not None:
        surrogate = surrogate.compress(number(compress, "--compress"))
        tell(f"{surrogate.report}\n")

    if language == "c":
        prefix = "noiseless" if prefix is None else prefix
        to_c(surrogate, output, prefix)
        tell(f"Wrote {output}, with {prefix}_predict, {prefix}_gradient and {prefix}_outside.")
        return
    if language == "fmu":
        built = to_fmu(surrogate, output, prefix, binary=not no_binary, platforms=platforms)
        tell(f"Wrote {output}, with its sources and {', '.join(built) or 'no binary'}.")
        if not platforms:
            tell("For other computers, use --platform, or see documentation/index.html in it.")
        return
    try:
        departure = to_onnx(surrogate, output, tol).max()
    except ModuleNotFoundError as error:
        raise InputError(str(error)) from error
    tell(f"Wrote {output}, which departs from the model by {departure:.1e} standard deviations.")
