"""An external simulator: a command, run without a shell in a folder of its own."""

import hashlib
import json
import re
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from ..execution.function import Simulator
from ..records import Outcome, Run
from . import descendants, guard
from .lease import Lease
from .readers import Reader, read_outputs

INPUTS_FILE = "inputs.json"
PLACEHOLDER = re.compile(r"\{([^{}:\n]+)(?::([-+ ]?\d*(?:\.\d+)?[eEfFgG]))?\}")

_LOG_BYTES = 4000  # of each stream, in the journal; the folder has all of it


def filled(text: str, values: Mapping[str, object]) -> str:
    """The text with each {name} or {name:12.5e} replaced, in one pass. Other braces stay."""

    def replacement(match: re.Match[str]) -> str:
        value = values.get(match[1])
        if value is None:
            return match[0]
        return str(value) if isinstance(value, str) else format(value, match[2] or "")

    return PLACEHOLDER.sub(replacement, text)


def run_folder(parent: Path, number: int) -> Path:
    return parent / f"{number:05d}"


@dataclass(frozen=True)
class Recipe:
    """All that the result of a run depends on, besides its point."""

    inputs: tuple[str, ...]
    command: tuple[str, ...]
    templates: dict[str, str]  # a file in the run's folder -> its text, with placeholders
    readers: dict[str, Reader]  # by output


@dataclass(frozen=True)
class ExternalProgram(Simulator):
    recipe: Recipe
    home: Path  # the folder of the study file
    folder: Path  # holds a folder for each run
    timeout: float | None
    journal_id: str
    lease: Lease

    seconds_to_stop = 5.0
    runs_in_worker = False

    def __call__(self, number: int, point: np.ndarray) -> Outcome | None:
        inputs = dict(zip(self.recipe.inputs, point.tolist(), strict=True))
        # A receipt counts only for this journal, this point, and this way of running it.
        made_from = [self.journal_id, inputs, self.recipe.command, self.recipe.templates]
        key = hashlib.sha256(json.dumps(made_from).encode()).hexdigest()
        folder = self.folder_of(number)
        complaint = "" if guard.receipt_in(folder, key) else self._run(number, inputs, key)
        if (receipt := guard.receipt_in(folder, key)) is None:
            if complaint:
                raise OSError(f"run {number} could not be made in {folder}: {complaint}")
            return None
        log = "".join(_tail(folder / name) for name in (guard.STDOUT, guard.STDERR))
        try:
            if not (failure := receipt["failure"]):
                return Outcome.of(self._read(folder), log, receipt["seconds"])
        except ValueError as error:
            failure = str(error)
        return Outcome(None, failure, log, receipt["seconds"])

    def stop(self) -> None:
        self.lease.revoke()

    def forget_failure(self, run: Run) -> None:
        """A run that only could not be read keeps its receipt, if it can be read now."""
        receipt = self.folder_of(run.number) / guard.RECEIPT
        with suppress(OSError, ValueError):
            ended_well = not json.loads(receipt.read_text())["failure"]
            values = self._read(receipt.parent)
            is_news = not (run.outcome and np.array_equal(values, np.asarray(run.outcome.values)))
            if ended_well and is_news and np.isfinite(values).all():
                return
        receipt.unlink(missing_ok=True)

    def folder_of(self, number: int) -> Path:
        return run_folder(self.folder, number)

    def _read(self, folder: Path) -> np.ndarray:
        return np.array(read_outputs(self.recipe.readers, folder)).squeeze()

    def _run(self, number: int, inputs: dict[str, float], key: str) -> str:
        """Has a guard make the run. Returns the guard's complaint, if it has one."""
        values = {"study": str(self.home), "python": sys.executable, "run": number, **inputs}
        files = {name: filled(text, values) for name, text in self.recipe.templates.items()}
        order = {
            "key": key,
            "folder": str(self.folder_of(number)),
            "command": [filled(word, values) for word in self.recipe.command],
            "files": {INPUTS_FILE: json.dumps(inputs), **files},
            "results": sorted({reader.file for reader in self.recipe.readers.values()}),
            "timeout": self.timeout,
            "lease": asdict(self.lease),
        }
        with subprocess.Popen(
            [sys.executable, "-P", "-X", "utf8", "-m", guard.__name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            **descendants.GUARD_OPTIONS,
        ) as process:
            assert process.stdin and process.stderr
            process.stdin.write(json.dumps(order).encode() + b"\n")
            process.stdin.flush()
            complaint = process.stderr.read().decode(errors="replace").strip()
        descendants.end_what_guard_left(process)
        return complaint


def _tail(path: Path) -> str:
    try:
        with open(path, "rb") as file:
            file.seek(max(0, path.stat().st_size - _LOG_BYTES))
            return file.read().decode(errors="replace")
    except OSError:
        return ""
