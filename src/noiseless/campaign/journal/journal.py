"""The durable record of a campaign. Everything needed to resume one is here and nowhere else."""

import json
import os
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from ...arguments import by_position
from ...data.coding import Kinds, as_given
from ...errors import InputError
from ...wording import listed
from ..records import Outcome, Purpose, Round, Run
from . import database, identity

_END_RUN = """
UPDATE runs SET ended = (SELECT coalesce(max(ended), 0) + 1 FROM runs),
    outputs = ?1, failure = ?2, log = ?3, seconds = ?4, gradients = ?6
WHERE number = ?5 AND ended IS NULL
"""
_MOVE_RUN = "UPDATE runs SET point = ?, ended = NULL WHERE number = ?"
_JUDGE_RUN = "UPDATE runs SET failure = ? WHERE number = ?"
_VOID_ROUNDS = """
UPDATE rounds SET seen = min(seen, :sound), until = :sound,
    error = NULL, scatter = NULL, figures = NULL
WHERE coalesce(until, seen) > :sound
"""
_FORGET_FIGURES = """
UPDATE rounds SET until = coalesce(until, seen), error = NULL, scatter = NULL, figures = NULL
"""
_SET_FACT = "REPLACE INTO study (key, value) VALUES (?, ?)"
_KEEP_ROUND = """
REPLACE INTO rounds (number, purpose, seen, size, until, error, scatter, figures)
VALUES (?, ?, ?, ?, ?, ?, ?, ?)
"""


class Journal:
    """Each change is on the disk before its method returns. Threads may share a journal.

    With no path it lives in memory. Unless `read_only`, it is locked against other writers.
    """

    def __init__(self, path: str | os.PathLike[str] | None, read_only: bool = False) -> None:
        if not isinstance(path, str | os.PathLike | None):
            raise InputError(f"journal must be the path of a file, not {path!r}")
        self.path = None if path is None else Path(path).resolve()
        self._mutex = threading.RLock()
        self._runs: dict[int, Run] = {}
        self._facts: dict[str, Any] = {}
        with ExitStack() as opened, database.explained(self.path):
            if self.path and not read_only:
                opened.enter_context(database.locked(self.path))
            self._connection = opened.enter_context(database.opened(self.path, read_only))
            self._load()
            if not read_only:
                self._take_in_unsaved()
            self._opened = opened.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._mutex:
            self._opened.close()

    @property
    def runs(self) -> list[Run]:
        """Those that have ended are in the order in which they did."""
        with self._mutex:
            return list(self._runs.values())

    @property
    def width(self) -> int | None:
        """How many outputs a run has, once one has succeeded."""
        return next((run.outcome.width for run in self.runs if run.outcome and run.succeeded), None)

    @property
    def outputs(self) -> list[str] | None:
        """Their names, if the study or the simulator has given any."""
        return self.study.get("outputs") or self._facts.get("outputs")

    @property
    def columns(self) -> list[str] | None:
        """The names in whose order values are kept. Runs made elsewhere may have set it."""
        return self.outputs or self._facts.get("start_outputs")

    @property
    def kinds(self) -> Kinds:
        return identity.kinds_of(self.study)

    def given(self, run: Run) -> np.ndarray:
        """A run's point as the simulator and the user see it: with levels' names, and ints."""
        return as_given(run.point, self.kinds)

    def describe(self, study: dict[str, Any]) -> bool:
        """Binds the journal to what its runs depend on. True if that replaced an earlier study.

        Only a study that has yet to produce a usable run can be replaced.
        """
        known = self.study
        changes = identity.changes(known, study) if known else []
        if changes and any(run.succeeded for run in self.runs):
            raise InputError(
                f"journal: the study has changed since the runs in {self.path} were made: "
                f"{'; '.join(changes[:5])}. Undo the change, or name a new journal; if the old "
                f"runs still hold, export them and start the new one from that table."
            )
        if changes or not known:
            with self._transaction() as write:
                if known:
                    write("DELETE FROM study WHERE key != 'id'")
                write(_SET_FACT, ("study", json.dumps(study)))
                if known and identity.domain_changes(known, study):
                    write("DELETE FROM runs")
                    write("DELETE FROM rounds")
            self._load()
        return bool(changes)

    def measure_by(self, measure: dict[str, Any]) -> None:
        """Rounds that were measured for another goal are closed and lose their figures."""
        if measure != self._facts.get("measure", {}):
            with self._transaction() as write:
                write(_SET_FACT, ("measure", json.dumps(measure)))
                write(_FORGET_FIGURES)
            self._load()

    def begin(self, point: np.ndarray, round: int, weight: float = 1.0) -> Run:
        """Records a run before it starts, so that after a crash it is known where to look."""
        with self._mutex:
            with self._transaction() as write:
                number = self._insert(write, point, round, weight)
            self._runs[number] = Run(number, point, round, weight)
            return self._runs[number]

    def end(self, number: int, outcome: Outcome) -> None:
        """Records how a run ended, unless that is already known."""
        with self._mutex:
            if self._runs[number].outcome is not None:
                return
            outcome = self._by_name(number, outcome)
            row = _row(number, outcome)
            is_sound = not outcome.failure and self.width in (None, outcome.width)
            facts = {"outputs": list(outcome.names)} if outcome.names and is_sound else {}
            try:
                with self._transaction() as write:
                    write(_END_RUN, row)
                    if facts and not self.outputs:
                        write(_SET_FACT, ("outputs", json.dumps(outcome.names)))
            except OSError as error:
                error.strerror = f"{error.strerror}, and {self._set_aside(row)}"
                raise
            except database.Damaged as error:
                raise database.Damaged(f"{error}, and {self._set_aside(row)}") from error
            self._runs[number] = replace(self._runs.pop(number), outcome=outcome)
            self._facts = facts | self._facts

    def review(self, judge: Callable[[list[Run]], dict[int, str]]) -> list[Run]:
        """The runs, after recording the failures that `judge` finds or withdraws, by number.

        Rounds that rested on a run whose verdict has changed are closed and lose their figures.
        """
        with self._mutex:
            runs = self.runs
            failures = judge(runs)
            changed = [
                run
                for run in runs
                if run.number in failures and run.failed != bool(failures[run.number])
            ]
            if not changed:
                return runs
            sound = sum(run.succeeded for run in runs[: runs.index(changed[0])])
            with self._transaction() as write:
                for run in changed:
                    write(_JUDGE_RUN, (failures[run.number], run.number))
                write(_VOID_ROUNDS, {"sound": sound})
            self._load()
            return self.runs

    def adopt(
        self, points: np.ndarray, outcomes: Iterable[Outcome], names: Sequence[str] | None
    ) -> None:
        """Records runs that were made elsewhere, except at points that it already has."""
        known = {tuple(run.point) for run in self.runs}
        with self._transaction() as write:
            if names and not self.columns:
                write(_SET_FACT, ("start_outputs", json.dumps(list(names))))
            for point, outcome in zip(points, outcomes, strict=True):
                if tuple(point) not in known:
                    known.add(tuple(point))
                    write(_END_RUN, _row(self._insert(write, point, 0, 1.0), outcome))
        self._load()

    def record(self, runs: Sequence[Run], outputs: Sequence[str]) -> None:
        """How these runs ended and where, all or none. One that is new has the number 0."""
        with self._transaction() as write:
            if outputs and not self.columns:
                write(_SET_FACT, ("outputs", json.dumps(list(outputs))))
            for run in runs:
                assert run.outcome
                number = run.number or self._insert(write, run.point, 0, 1.0)
                write(_MOVE_RUN, (_text(run.point), number))
                write(_END_RUN, _row(number, run.outcome))
        self._load()

    def withdraw(self, runs: Sequence[Run]) -> None:
        with self._transaction() as write:
            for run in runs:
                write("DELETE FROM runs WHERE number = ? AND ended IS NULL", (run.number,))
        self._load()

    def reopen_failures(self) -> None:
        with self._transaction() as write:
            write(
                "UPDATE runs SET ended = NULL, outputs = NULL, failure = NULL "
                "WHERE failure != '' AND round > 0"
            )
        self._load()

    def keep(self, round: Round) -> None:
        """Records a new round, or the close of the last."""
        row = (round.number, round.purpose.value, round.seen, round.size, round.until)
        with self._transaction() as write:
            figures = _text(round.error), _text(round.scatter), json.dumps(round.figures)
            write(_KEEP_ROUND, row + figures)
        self.rounds[round.number - 1 :] = [round]

    @contextmanager
    def _transaction(self) -> Iterator[Any]:
        with self._mutex, database.explained(self.path), self._connection:
            yield self._connection.execute

    @staticmethod
    def _insert(write: Any, point: np.ndarray, round: int, weight: float) -> int:
        statement = "INSERT INTO runs (point, round, weight) VALUES (?, ?, ?)"
        return int(write(statement, (_text(point), round, float(weight))).lastrowid)

    def _load(self) -> None:
        with self._transaction() as read:
            try:
                facts = {k: json.loads(value) for k, value in read("SELECT key, value FROM study")}
                self._facts = facts
                self.id: str = facts["id"]
                self.study: dict[str, Any] = facts.get("study", {})
                rows = read("SELECT * FROM runs ORDER BY ended IS NULL, ended, number")
                self._runs = {row["number"]: _run(row) for row in rows}
                self.rounds = [_round(row) for row in read("SELECT * FROM rounds ORDER BY number")]
            except (ValueError, LookupError, TypeError) as error:
                raise sqlite3.DatabaseError(str(error)) from error

    def _by_name(self, number: int, outcome: Outcome) -> Outcome:
        """With its values in the order of the journal's columns, if both have names."""
        names, columns = outcome.names, self.columns
        if not names or not columns or list(names) == columns:
            return outcome
        values = np.atleast_1d(np.asarray(outcome.values))
        with suppress(InputError):
            places = by_position({name: k for k, name in enumerate(names)}, columns, "f", "output")
            if len(places) == len(columns):
                order = [places[k] for k in range(len(columns))]
                ordered = tuple(names[k] for k in order)
                slopes = None if outcome.gradients is None else outcome.gradients[order]
                return replace(
                    outcome, values=values[order].squeeze(), names=ordered, gradients=slopes
                )
        gave = listed(f"{name} = {value}" for name, value in zip(names, values, strict=True))
        if self.outputs or outcome.failure:
            failure = f"it gave {gave}, but the outputs are {listed(columns)}"
            return replace(outcome, values=None, failure=failure, names=())
        raise InputError(
            f"start: its outputs were taken to be {listed(columns)}, but run {number}, at "
            f"{self.given(self._runs[number]).tolist()}, gave {gave}. Name them with "
            f"outputs=[...], and use a new journal."
        )

    def _set_aside(self, row: tuple[Any, ...]) -> str:
        """The last resort for a result that the database refused. Says where it now is."""
        number = row[4]
        with suppress(OSError), open(f"{self.path}.unsaved", "a") as file:
            file.write("\n" + json.dumps([self.id, *row]))
            file.flush()
            os.fsync(file.fileno())
            return f"run {number} will be taken in from {file.name} when the campaign resumes"
        point = self.given(self._runs[number]).tolist()
        return f"run {number}, at {point}, gave {row[0] or row[1]}"

    def _take_in_unsaved(self) -> None:
        if self.path and (unsaved := Path(f"{self.path}.unsaved")).is_file():
            with self._transaction() as write:
                for line in unsaved.read_text().splitlines():
                    with suppress(ValueError):  # a line that was cut short
                        owner, *row = json.loads(line)
                        if owner == self.id:
                            write(_END_RUN, [*row, None][:6])  # format 1 had no gradients
            unsaved.unlink()
            self._load()


def _text(array: np.ndarray | None) -> str | None:
    return None if array is None else json.dumps(array.tolist())


def _array(text: str | None) -> Any:
    return None if text is None else np.array(json.loads(text), float)


def _row(number: int, outcome: Outcome) -> tuple[Any, ...]:
    words = [text.encode(errors="replace").decode() for text in (outcome.failure, outcome.log)]
    return _text(outcome.values), *words, outcome.seconds, number, _text(outcome.gradients)


def _run(row: sqlite3.Row) -> Run:
    outcome = None
    if row["ended"] is not None:
        outcome = Outcome(_array(row["outputs"]), row["failure"], row["log"], row["seconds"])
        outcome = replace(outcome, gradients=_array(row["gradients"]))
    return Run(row["number"], _array(row["point"]), row["round"], row["weight"], outcome)


def _round(row: sqlite3.Row) -> Round:
    counts = row["seen"], row["size"], row["until"]
    figures = _array(row["error"]), _array(row["scatter"]), json.loads(row["figures"] or "{}")
    return Round(row["number"], Purpose(row["purpose"]), *counts, *figures)
