"""`noiseless optimize`: from a model file to the best design."""

import json
import re
from pathlib import Path
from typing import Any

import click

from noiseless.cli import ranges as written
from noiseless.cli.options import EXISTING_FILE, seed_option
from noiseless.cli.terminal import progress_display, show
from noiseless.errors import InputError

_LIMIT = re.compile(r"(.+?)\s*(<=?|>=?)\s*([^<>=]+)")


@click.command(epilog=written.HELP)
@click.argument("model", type=EXISTING_FILE)
@click.argument("ranges", nargs=-1)
@written.tie_options
@click.option("--minimize", metavar="OUTPUT", multiple=True, help="An output to make least.")
@click.option("--maximize", metavar="OUTPUT", multiple=True, help="An output to make greatest.")
@click.option(
    "--subject-to",
    metavar="LIMIT",
    multiple=True,
    help='A limit on an output, such as "lift>=1" or "stress<=250".',
)
@click.option(
    "--noise",
    metavar="NAMES",
    multiple=True,
    help="Inputs that vary by chance. The rest are chosen for the objective's mean.",
)
@click.option("--risk", type=float, help="How often each limit may fail as they vary.")
@click.option(
    "--points",
    type=click.IntRange(min=2),
    default=21,
    show_default=True,
    help="How many designs on a front.",
)
@seed_option
@click.option("--json", "as_json", is_flag=True, help="Print the answer as JSON.")
def optimize(
    model: Path,
    ranges: tuple[str, ...],
    ties: written.Ties,
    minimize: tuple[str, ...],
    maximize: tuple[str, ...],
    subject_to: tuple[str, ...],
    noise: tuple[str, ...],
    risk: float | None,
    points: int,
    seed: int,
    as_json: bool,
) -> None:
    """Find the best design by a MODEL or, with two or three objectives, the front between them.

    The search keeps to the model's domain and the region of its runs. In RANGES, NAME=VALUE fixes
    an input, and a range says where to search in it. The exit status is 1 if no design meets the
    limits.
    """
    import noiseless
    from noiseless.questions.optimum.optimise import optimise
    from noiseless.tables.names import split_names

    surrogate = noiseless.load(model)
    inputs, outputs = surrogate.inputs, surrogate.outputs
    signed = [(name, 1) for name in minimize] + [(name, -1) for name in maximize]
    aims: list[tuple[Any, int]] = [
        (written.among(name, outputs, "outputs"), sign) for name, sign in signed
    ]
    if not aims and len(outputs) > 1:
        raise InputError(f"Give --minimize or --maximize with one of {', '.join(outputs[:20])}.")
    domain = written.stated_domain(ranges, ties, inputs)
    limits = _limits(subject_to, outputs)
    varying = [written.among(n, inputs) for text in noise for n in split_names(text, inputs)]
    rest = limits, None, domain, points, seed, varying or None, risk
    with progress_display("Searching"):
        best = optimise(surrogate.fitted, aims or [(None, 1)], *rest)
    show(json.dumps(best.to_dict(), indent=2) if as_json else str(best))
    if not best.feasible:
        raise SystemExit(1)


def _limits(texts: tuple[str, ...], outputs: tuple[str, ...]) -> dict[str, list[float]]:
    from noiseless.tables.cells import parse_number

    limits: dict[str, list[float]] = {}
    for text in texts:
        match = _LIMIT.fullmatch(text.strip())
        if not match or (level := parse_number(match[3])) is None:
            raise InputError(f'--subject-to: {text!r} is not a limit such as "lift>=1", in quotes.')
        name = written.among(match[1], outputs, "outputs")
        ends = limits.setdefault(name, [-float("inf"), float("inf")])
        if ">" in match[2]:
            ends[0] = max(ends[0], level)
        else:
            ends[1] = min(ends[1], level)
    return limits
