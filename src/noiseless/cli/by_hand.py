"""`noiseless ask`, `tell` and `withdraw`: a study whose runs the user makes."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from noiseless.cli import terminal
from noiseless.cli.design import table_output, write_points
from noiseless.cli.options import EXISTING_FILE, NEW_FILE, check_destination, check_kind
from noiseless.errors import InputError
from noiseless.wording import counted

if TYPE_CHECKING:
    from noiseless.campaign.by_hand.campaign import Campaign
    from noiseless.campaign.study.study import Study

_study = click.argument("file", metavar="STUDY", type=EXISTING_FILE)


@click.command()
@_study
@click.option(
    "-n",
    "--runs",
    type=click.IntRange(min=1),
    default=1,
    show_default=True,
    help="How many points.",
)
@click.option("--pending", is_flag=True, help="Ask for none, and write those that are pending.")
@table_output
def ask(file: Path, runs: int, pending: bool, output: Path | None) -> None:
    """Write the points that a STUDY wants run next. They stay pending until you tell their results.

    The table has no rows if the study is done, or needs only the pending runs to be so.
    """
    from noiseless.data.coding import encode, levels_of

    study, campaign = _opened(file)
    if output is not None:
        check_destination(output, file, study.journal, *filter(None, [study.start]))
        _check_replaceable(output, study, campaign)
    names, kinds = study.domain.names, study.domain.kinds
    points = encode(campaign.pending if pending else campaign.ask(runs), kinds, names, "points")
    write_points(output, names, points, levels_of(kinds, names))
    terminal.tell(str(campaign.status))


@click.command()
@_study
@click.argument("results", type=EXISTING_FILE, required=False)
@click.option("-o", "--model", type=NEW_FILE, help="Write the model, even if it is not done.")
def tell(file: Path, results: Path | None, model: Path | None) -> None:
    """Give a STUDY a table of RESULTS, with the inputs as they were run, and see where it stands.

    Rows may come in any order, in part or again, and need not have been asked for. A result that is
    blank or a word marks a failed run, until a later table has a number for it. When the study is
    done, this prints its answer and writes its model.
    """
    study, campaign = _opened(file)
    check_destination(model or study.model, *filter(None, [file, study.journal, results]))
    if model:
        check_kind(model, "model file")
    if results:
        terminal.show(f"Took {counted(campaign.tell(results), 'new run')} from {results}.")
    terminal.show(str(campaign.status))
    if model or campaign.done:
        result = campaign.result()
        (result.surrogate if study.goal else result).save(model or study.model)
        terminal.show(f"\n{result}\n\nWrote {model or study.model}")


@click.command()
@_study
@click.argument("points", type=EXISTING_FILE, required=False)
def withdraw(file: Path, points: Path | None) -> None:
    """Take back the pending points of a STUDY: all of them, or those in a table of POINTS."""
    campaign = _opened(file)[1]
    terminal.show(f"Withdrew {counted(campaign.withdraw(points), 'point')}.\n{campaign.status}")


def _check_replaceable(path: Path, study: "Study", campaign: "Campaign") -> None:
    """Last night's table may have had its results typed in, and be their only copy."""
    from noiseless.tables.formats import read_table

    if not path.is_file() or not path.stat().st_size:
        return
    table = read_table(path)
    if len(table.columns) <= study.domain.dim:
        return
    with suppress(InputError):
        if not campaign.untold(path):
            return
    raise InputError(
        f"{path} may hold results that the study has not been told, so it is not replaced. Run "
        f"`noiseless tell` on it first, or choose another name."
    )


def _opened(file: Path) -> tuple["Study", "Campaign"]:
    import noiseless
    from noiseless.campaign.study.study import read_study

    study = read_study(file)
    return study, noiseless.Campaign.of_study(study)
