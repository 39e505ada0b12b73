"""How the campaign behind an answer ended."""

from dataclasses import dataclass
from typing import Any

from ..wording import counted


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Ending:
    """What every answer has that a campaign can give. An answer from a model has the defaults.

    Attributes:
        runs: How many it made, with any that failed.
        converged: Whether it stopped by its own rule, with what it was for.
        reason: Why it stopped.
        tol: The tolerance that it was given.
        surrogate: A `Surrogate` of all its runs.
    """

    runs: int | None = None
    converged: bool | None = None
    reason: str = ""
    tol: float | None = None
    surrogate: Any = None

    def to_dict(self) -> dict[str, Any]:
        raise NotImplementedError

    @property
    def _ending(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("runs", "converged", "reason", "tol")}

    @property
    def _ending_in_words(self) -> str:
        return f"Stopped after {counted(self.runs or 0, 'run')}, because {self.reason}."
