"""How the command starts, warns and ends."""

import io
import logging
import subprocess
import sys
import warnings

import click
import numpy as np
import pytest

from noiseless.cli import main
from noiseless.cli.terminal import progress_display
from noiseless.errors import AccuracyWarning, InputError


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "noiseless", *arguments]
    trace = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip() for line in trace.splitlines()}


def test_help_imports_nothing_heavy():
    modules = imported_by("--help")
    assert "click" in modules
    assert not modules & {"numba", "pandas", "scipy", "pyarrow"}


def test_predict_does_not_wait_for_pandas(model, runs_csv):
    modules = imported_by("predict", model, runs_csv)
    assert "pyarrow" in modules
    assert not modules & {"pandas", "openpyxl"}


@pytest.fixture
def run_command(run, monkeypatch):
    def run_as_command(function):
        monkeypatch.setitem(main.commands, "trial", click.command("trial")(function))
        return run("trial")

    return run_as_command


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (InputError("[red]a\x1b[2J"), 2, "Error: [red]a\N{REPLACEMENT CHARACTER}[2J\n"),
        (OSError(28, "No space left", "out.csv"), 2, "Error: out.csv: No space left.\n"),
        (KeyboardInterrupt(), 130, "Interrupted.\n"),
    ],
)
def test_failures_end_with_a_message_and_a_status(run_command, error, status, message):
    def fail():
        raise error

    result = run_command(fail)
    assert (result.exit_code, result.stderr) == (status, message)


def test_a_bug_is_not_passed_off_as_bad_input(run_command):
    with pytest.raises(ValueError, match="broadcast"):
        run_command(lambda: np.ones(2) + np.ones(3))


def test_warnings_and_announcements_are_plain_lines(run_command):
    def complain():
        logging.getLogger("noiseless").warning("Compiling.")
        warnings.warn("Few digits\nare right.", AccuracyWarning, stacklevel=1)

    result = run_command(complain)
    assert (result.stdout, result.stderr) == ("", "Compiling.\nWarning: Few digits are right.\n")


def test_a_terminal_shows_progress_with_names_as_typed(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", Terminal())
    with progress_display("Reading") as progress:
        progress("Fitting speed [/s]", 0.5)
    assert "Fitting speed [/s]" in sys.stderr.getvalue()
