"""What `minimize` and `maximize` return for several objectives."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...runs.runs import Runs
from ...wording import aligned, counted, wrapped
from ..ending import Ending
from .objective import ConstrainedObjective
from .result import Optimum, sense_of, spelled_point, superlative_of

_MOST_ROWS = 12  # that are printed


@dataclass(frozen=True, eq=False, repr=False)
class Front(Ending):
    """Designs at which none of two or three objectives can improve unless another gets worse.

    They are in order of the first objective, and `front[k]` is one of them as an `Optimum`. There
    are none if no design meets the limits. Those of a campaign are runs, with exact figures.

    Attributes:
        gain: For a campaign, an estimate of what further runs could add to the volume that the
            designs dominate, as a share of the whole.
        others: For a campaign, the objectives of its other runs that succeeded.
    """

    _table: Runs
    _problems: tuple[ConstrainedObjective, ...]
    designs: tuple[Optimum, ...]
    notes: tuple[str, ...] = ()
    gain: float = np.nan
    others: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.designs)

    def __getitem__(self, k: int) -> Optimum:
        return self.designs[k]

    @property
    def feasible(self) -> bool:
        return bool(self.designs)

    @property
    def objectives(self) -> tuple[str, ...]:
        return tuple(self._table.outputs[each.column] for each in self._problems)

    @property
    def x(self) -> np.ndarray:
        """The inputs, (k, d)."""
        return np.reshape([each.x for each in self.designs], (len(self), len(self._table.inputs)))

    @property
    def value(self) -> np.ndarray:
        """The objectives, with a column for each."""
        return self._values[:, 0]

    @property
    def interval(self) -> tuple[np.ndarray, np.ndarray]:
        """Estimates of the ranges that hold the simulation's objectives at 95%."""
        return self._values[:, 1], self._values[:, 2]

    @property
    def chance(self) -> np.ndarray:
        """Estimates of the probability that the simulation meets every limit, (k,)."""
        return np.array([each.chance for each in self.designs])

    @property
    def _values(self) -> np.ndarray:
        columns = [each.column for each in self._problems]
        return np.reshape(
            [each._values[:, columns] for each in self.designs], (-1, 3, len(columns))
        )

    def to_dict(self) -> dict[str, Any]:
        """Plain lists, strings and numbers, for JSON."""
        designs = [
            {"x": each.design, "value": value.tolist(), "interval": np.transpose(ends).tolist()}
            | {"limits": each._limits(), "chance": each.chance}
            for each, (value, *ends) in zip(self.designs, self._values, strict=True)
        ]
        return {
            "question": "front",
            "objectives": list(self.objectives),
            "senses": list(map(sense_of, self._problems)),
            "feasible": self.feasible,
            "designs": designs,
            "notes": list(self.notes),
            "gain": self.gain if self.gain >= 0 else None,
            "others": [] if self.others is None else self.others.tolist(),
            **self._ending,
        }

    def __str__(self) -> str:
        aims = zip(map(superlative_of, self._problems), self.objectives, strict=True)
        *first, last = (f"the {superlative} {name}" for superlative, name in aims)
        between = f"{', '.join(first)} and {last}"
        source = "By the model" if self.runs is None else f"Of {counted(self.runs, 'run')}"
        lines = [f"{source}, {counted(len(self), 'design')} between {between}"]
        if self.designs:
            shown = np.linspace(0, len(self) - 1, min(len(self), _MOST_ROWS)).round().astype(int)
            rows = [[*self.objectives, *self._table.inputs]] + [
                [*(f"{v:.6g}" for v in self.value[k]), *spelled_point(self._table, self[k]._point)]
                for k in shown
            ]
            lines += aligned(rows, str.rjust)
            lines += [f"These are {len(shown)} of them, evenly spaced."] * (len(shown) < len(self))
        return "\n".join(lines + [wrapped("Note: ", note) for note in self.notes])

    __repr__ = __str__
