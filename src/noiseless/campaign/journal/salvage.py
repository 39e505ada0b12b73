"""A journal of what is sound in a damaged one."""

import os
import shutil
from itertools import count
from pathlib import Path
from typing import Any

from ...atomic import replacing
from ...errors import InputError
from ..records import Purpose
from . import database


def salvage_journal(path: str | os.PathLike[str]) -> int:
    """Puts a damaged journal's sound runs in its place, and says how many of them have ended.

    The damaged file is kept beside it, as `JOURNAL.damaged`. The campaign then resumes as usual,
    except that what it had measured must be measured again. A sound journal keeps all that it has.
    """
    if not (path := Path(path).resolve()).is_file():
        raise InputError(f"journal: there is no file {path}")
    with database.locked(path):
        try:
            return _ended_in(path)
        except database.Damaged:
            rows = database.sound_rows(path)
            if not rows["runs"]:
                raise
        _keep_beside(path)
        with replacing(path) as fresh, database.explained(path):
            database.create(fresh, rows | {"rounds": _voided(rows["rounds"], rows["runs"])})
        return _ended_in(path)


def _ended_in(path: Path) -> int:
    with database.explained(path), database.opened(path, read_only=True) as connection:
        return int(connection.execute("SELECT count(ended) FROM runs").fetchone()[0])


def _keep_beside(path: Path) -> None:
    names = (f"{path}.damaged{k}" if k > 1 else f"{path}.damaged" for k in count(1))
    with replacing(next(name for name in names if not os.path.lexists(name))) as copy:
        shutil.copyfile(path, copy)


def _voided(rounds: list[dict[str, Any]], runs: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Every round that a run names, closed and with no figures: they may rest on a lost run."""
    purposes = {each["number"]: each["purpose"] for each in rounds}
    voided, seen = [], 0
    for number in range(1, max(run["round"] for run in runs) + 1):
        until = sum(run["failure"] == "" and run["round"] <= number for run in runs)
        purpose = purposes.get(number, Purpose.REFINE.value)
        counts = {"seen": seen, "size": until - seen, "until": until}
        voided.append({"number": number, "purpose": purpose, **counts})
        seen = until
    return voided
