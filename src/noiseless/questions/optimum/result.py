"""What `minimize` and `maximize` return."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...runs.runs import Runs
from ...wording import assignments, counted, digits, wrapped
from ..ending import Ending
from .objective import ConstrainedObjective


@dataclass(frozen=True, eq=False, repr=False)
class Optimum(Ending):
    """The best design. If none meets the limits, `feasible` is False and `x` and `value` are NaN.

    That of a model is a prediction. That of a campaign is a run, so its figures are exact.

    Attributes:
        x: Its inputs, (d,). `design` has them by name. One that does not apply there is blank.
        value: The objective there.
        interval: An estimate of the range that holds the simulation's objective there, at 95%.
        y: All the outputs there, (m,).
        chance: An estimate of the probability that a run there succeeds and meets every limit.
        failure_chance: For a model, an estimate of the chance that a run there gives no result.
        next_run: For a model, the run that would confirm it: the best design at which each limit
            has a chance of 95% or more, or else `x`. None if that run has been made.
        closest: If no design meets the limits, the one that comes nearest.
        notes: What else should be known, in sentences.
        history: For a campaign, a row for each run: its number, its objective (NaN if it failed),
            and whether it met the limits.
    """

    _table: Runs
    _problem: ConstrainedObjective
    _point: np.ndarray  # the best, or the closest
    _values: np.ndarray  # (3, m): the outputs there, and the ends of their intervals
    _chances: np.ndarray  # of each limit
    _next: np.ndarray | None = None
    failure_chance: float = 0.0
    notes: tuple[str, ...] = ()
    history: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))

    @property
    def feasible(self) -> bool:
        return bool((self._problem.excess(self._values[:1]) <= 0).all())

    @property
    def objective(self) -> str:
        return self._table.outputs[self._problem.column]

    @property
    def x(self) -> np.ndarray:
        return self._table.decoded(self._point) if self.feasible else self._point * np.nan

    @property
    def design(self) -> dict[str, Any] | None:
        return self._table.named_point(self._point) if self.feasible else None

    @property
    def y(self) -> np.ndarray:
        return self._values[0] * (1 if self.feasible else np.nan)

    @property
    def value(self) -> float:
        return float(self.y[self._problem.column])

    @property
    def interval(self) -> tuple[float, float]:
        low, high = self._values[1:, self._problem.column] * (1 if self.feasible else np.nan)
        return float(low), float(high)

    @property
    def chance(self) -> float:
        """The errors of different outputs are taken to be independent."""
        meets = np.prod([limit["chance"] for limit in self._limits()])
        return float(meets * (1 - self.failure_chance))

    @property
    def next_run(self) -> np.ndarray | None:
        return None if self._next is None else self._table.decoded(self._next)

    @property
    def closest(self) -> np.ndarray | None:
        return None if self.feasible else self._table.decoded(self._point)

    def to_dict(self) -> dict[str, Any]:
        """Plain lists, strings and numbers, for JSON."""
        table, feasible = self._table, self.feasible
        history = [
            {"run": int(run), "value": None if np.isnan(value) else value, "feasible": bool(met)}
            for run, value, met in self.history.tolist()
        ]
        return {
            "question": "optimum",
            "objective": self.objective,
            "sense": sense_of(self._problem),
            "feasible": feasible,
            "x": self.design,
            "value": self.value if feasible else None,
            "interval": list(self.interval) if feasible else None,
            "limits": self._limits(),
            "chance": self.chance,
            "failure_chance": self.failure_chance,
            "closest": None if feasible else table.named_point(self._point),
            "next_run": None if self._next is None else table.named_point(self._next),
            "notes": list(self.notes),
            **self._ending,
            "history": history,
        }

    def _limits(self) -> list[dict[str, Any]]:
        problem, found = self._problem, []
        for column in dict.fromkeys(problem.columns.tolist()):
            ends = {each.sign: each.level for each in problem.limits if each.column == column}
            value, *interval = self._values[:, column].tolist()
            missed = np.sum(1 - self._chances[problem.columns == column])
            found.append(
                {
                    "output": self._table.outputs[column],
                    "low": ends.get(-1),
                    "high": ends.get(1),
                    "value": value,
                    "interval": interval,
                    "chance": max(float(1 - missed), 0.0),
                }
            )
        return found

    @property
    def _subject(self) -> str:
        return self.objective

    def _standing(self, limit: dict[str, Any]) -> str:
        sure = "" if len(self.history) else f"; {_odds(limit['chance'])}"
        return f"it is {_figure(limit['value'], *limit['interval'])}{sure}"

    def __str__(self) -> str:
        column = self._problem.column
        source = f"Of {counted(self.runs, 'run')}" if self.runs is not None else "By the model"
        if self.feasible:
            figure = _figure(*self._values[:, column])
            lines = [f"{source}, the {superlative_of(self._problem)} {self._subject} is {figure}"]
            rows = [("at", _place(self._table, self._point))]
        else:
            lines = [f"{source}, no design meets the limits."]
            rows = [("closest", _place(self._table, self._point))]
        for limit in self._limits():
            rows.append(("limit", f"{_rule(limit)}: {self._standing(limit)}"))
        if self._next is not None:
            same = spelled_point(self._table, self._next) == spelled_point(self._table, self._point)
            where = "this design" if same else _place(self._table, self._next)
            inside = "" if same else ", which is surer to meet the limits"
            rows.append(("confirm", f"by a run at {where}{inside}"))
        lines += [wrapped(f"  {key:9}", text) for key, text in rows]
        return "\n".join(lines + [wrapped("Note: ", note) for note in self.notes])

    __repr__ = __str__


def spelled_point(table: Runs, point: np.ndarray) -> list[str]:
    values = ("" if value is None else value for value in table.named_point(point).values())
    return [f"{value:.7g}" if isinstance(value, float) else str(value) for value in values]


def _place(table: Runs, point: np.ndarray) -> str:
    return assignments(table.named_point(point))


def sense_of(problem: ConstrainedObjective) -> str:
    return "minimize" if problem.sign > 0 else "maximize"


def superlative_of(problem: ConstrainedObjective) -> str:
    return "least" if problem.sign > 0 else "greatest"


def _rule(limit: dict[str, Any]) -> str:
    name, low, high = limit["output"], limit["low"], limit["high"]
    if low is None or high is None:
        return f"{name} <= {high:.10g}" if low is None else f"{name} >= {low:.10g}"
    return f"{low:.10g} <= {name} <= {high:.10g}"


def _figure(value: float, low: float, high: float) -> str:
    if low == high:
        return f"{value:.10g}"
    form = f".{digits(max(abs(low), abs(high)), high - low)}g"
    return f"{value:{form}} (95%: {low:{form}} to {high:{form}})"


def _odds(chance: float) -> str:
    if 0.005 < chance < 0.995:
        return f"it holds with a chance of about {chance:.0%}"
    return f"it holds with a chance {'above 99%' if chance > 0.5 else 'below 1%'}"
