"""`noiseless run`: from a study file to a model file, by running the simulator."""

import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from noiseless.cli.by_output import Given, for_each_output, output_options
from noiseless.cli.options import EXISTING_FILE, NEW_FILE, check_destination, check_kind
from noiseless.cli.terminal import progress_display, show, tell, warn
from noiseless.wording import counted

if TYPE_CHECKING:
    from noiseless.campaign.course import Status
    from noiseless.campaign.study.study import Study


@click.command()
@click.argument("file", metavar="STUDY", type=EXISTING_FILE)
@click.option("--tol", type=float, help="The error to reach.")
@click.option(
    "--relative/--no-relative",
    default=None,
    help="Whether that error is relative to the value, or to the standard deviation.",
)
@click.option("--max-runs", type=click.IntRange(min=1), help="The budget, over all resumptions.")
@click.option("--workers", type=click.IntRange(min=1), help="How many runs at once.")
@click.option("--scheduler", metavar="ADDRESS", help="Of a Dask cluster that makes the runs.")
@click.option("--start", type=EXISTING_FILE, help="A table of runs that were made earlier.")
@click.option(
    "--failed", type=float, multiple=True, help="An output value that marks a failed run."
)
@output_options
@click.option("-o", "--model", type=NEW_FILE, help="The model file.  [default: STUDY as .npz]")
@click.option("--retry-failed", is_flag=True, help="Make the runs that failed again.")
@click.option("--salvage", is_flag=True, help="First take the sound runs out of a damaged journal.")
@click.option("--export", type=NEW_FILE, help="Only write the runs so far to this table.")
def run(
    file: Path,
    retry_failed: bool,
    salvage: bool,
    export: Path | None,
    transform: Given,
    bounds: Given,
    **overrides: Any,
) -> None:
    """Run the simulator of a STUDY file until it meets its tolerance or its goal.

    Each run goes to a journal as it ends, and the same command resumes. Options overrule the file.
    """
    import noiseless
    from noiseless.campaign.study.study import read_study

    given = {key: value for key, value in overrides.items() if value not in (None, ())}
    study = replace(read_study(file), **given)
    outputs = list(study.outputs)
    study = replace(
        study,
        transform=for_each_output(transform, "--transform", outputs, study.transform),
        bounds=for_each_output(bounds, "--bounds", outputs, study.bounds),
    )
    sources = [path for path in (file, study.journal, study.start) if path and path.exists()]
    check_destination(export or study.model, *sources)
    if salvage:
        sound = counted(noiseless.salvage_journal(study.journal), "sound run")
        tell(f"{study.journal} has {sound}.")
    if export is not None:
        tell(f"Wrote {counted(noiseless.export_journal(study.journal, export), 'run')} to {export}")
        return
    if "model" in given:
        check_kind(study.model, "model file")

    try:
        with progress_display("Starting") as display:
            progress = _reporter(study, display)
            result = noiseless.run_study(study, retry_failed=retry_failed, progress=progress)
    except KeyboardInterrupt:
        tell(f"The runs that ended are in {study.journal}; the same command resumes.")
        raise
    show(f"{result}\n\nWrote {study.model}")
    if not study.goal and not result.report.converged:
        kind = "relative tolerance" if study.relative else "tolerance"
        warn(f"The {kind} of {study.tol:g} was not confirmed.")


def _reporter(study: "Study", display: Callable[[str, float], None]) -> Callable[["Status"], None]:
    """A terminal shows each status. A log gets a line for each round, and both get failures."""
    from noiseless.campaign.program.program import run_folder

    logged = 0, ""

    def report(status: "Status") -> None:
        nonlocal logged
        for each in status.ended:
            if each.outcome and each.failed:
                folder = run_folder(study.folder, each.number)
                warn(f"Run {each.number} failed: {each.outcome.failure}. See {folder}.")
        display(str(status), (status.succeeded + status.failed) / status.max_runs)
        stage = len(status.forecast.runs) if status.forecast else 0, status.outlook
        if not sys.stderr.isatty() and stage != logged:
            logged = stage
            tell(str(status))

    return report
