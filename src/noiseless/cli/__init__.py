"""The `noiseless` command.

Each command imports the numerical core inside its function, so that `--help` answers at once.
"""

from typing import Any

import click

from noiseless.cli import (
    by_hand,
    calibrate,
    design,
    export,
    fit,
    optimize,
    paper,
    predict,
    probability,
    report,
    run,
    suggest,
)
from noiseless.cli.terminal import allow_any_character, plain_warnings, tell
from noiseless.errors import InputError

BAD_INPUT = 2
INTERRUPTED = 130  # As a shell reports a process that SIGINT ended.


class _Commands(click.Group):
    """A group whose commands answer bad input with a message and an exit status.

    Any other exception is a bug, and keeps its traceback.
    """

    def invoke(self, ctx: click.Context) -> Any:
        allow_any_character()
        try:
            with plain_warnings():
                return super().invoke(ctx)
        except KeyboardInterrupt:
            tell("Interrupted.")
            ctx.exit(INTERRUPTED)
        except BrokenPipeError:
            raise  # The reader, such as `head`, has seen enough. Click ends quietly.
        except OSError as error:
            tell(
                f"Error: {error.filename}: {error.strerror}."
                if error.filename
                else f"Error: {error}"
            )
            ctx.exit(BAD_INPUT)
        except InputError as error:
            tell(f"Error: {error}")
            ctx.exit(BAD_INPUT)


@click.group(
    cls=_Commands, name="noiseless", context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="noiseless")
def main() -> None:
    """Turn runs of a deterministic simulation into a fast function with a known error."""


main.add_command(fit.fit)
main.add_command(predict.predict)
main.add_command(design.design)
main.add_command(suggest.suggest)
main.add_command(calibrate.calibrate)
main.add_command(run.run)
main.add_command(by_hand.ask)
main.add_command(by_hand.tell)
main.add_command(by_hand.withdraw)
main.add_command(optimize.optimize)
main.add_command(probability.probability)
main.add_command(report.report)
main.add_command(export.export)
main.add_command(paper.paper)
