"""Which outputs are drawn together, and against what."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
from matplotlib.axes import Axes

from ..data.fields import MOST_UNRELATED, Abscissa, abscissa_of, stretches
from ..model.fitted import Fitted
from .style import PLAIN, folded
from .ticks import mark

MOST_LISTED = 12  # points of a curve that also have a row each in a table
_MOST_CURVES = 8


@dataclass(frozen=True, eq=False)
class Field:
    """Outputs along one axis: a curve if they have an abscissa."""

    columns: np.ndarray
    abscissa: Abscissa | None
    name: str = ""  # among several

    @classmethod
    def whole(cls, count: int, abscissa: Abscissa | None) -> Self:
        return cls(np.arange(count), abscissa)

    @property
    def places(self) -> np.ndarray:
        return self.abscissa.values if self.abscissa else self.columns + 1.0

    @property
    def is_logarithmic(self) -> bool:
        """Whether most of a curve's points would crowd into a tenth of a linear axis."""
        low, middle, high = np.quantile(self.places, [0, 0.5, 1])
        return bool(low > 0 and high > 100 * low and middle < high / 10)

    @property
    def caption(self) -> str:
        by_position = np.array_equal(self.places, self.columns + 1)
        words = "output, by position" if by_position else "output, by the number in its name"
        words = (self.abscissa and self.abscissa.name) or words
        return f"{words} (log scale)" if self.is_logarithmic else words

    def mark_axis(self, ax: Axes) -> None:
        if self.is_logarithmic:
            ax.set_xscale("log")
        mark(ax.xaxis, whole=not self.abscissa)
        ax.set_xlabel(folded(self.caption, 40), **PLAIN)


def curves_of(fitted: Fitted) -> list[Field]:
    """The curves among the outputs, whatever stands beside them; of very many, the longest."""
    outputs, curves = fitted.runs.outputs, []
    if fitted.abscissa:
        return [Field.whole(len(outputs), fitted.abscissa)]
    alike = stretches(range(len(outputs)), lambda k: re.sub(r"[-+\d.]|(?<=\d)e", "", outputs[k]))
    for each in sorted(alike, key=len, reverse=True)[:_MOST_CURVES]:
        names, y = outputs[each.start : each.stop], fitted.runs.y[:, each.start : each.stop]
        if abscissa := abscissa_of(names, y[fitted.used]):
            curves.append(Field(np.array(each), abscissa, f"{names[0]} to {names[-1]}"))
    return sorted(curves, key=lambda curve: curve.columns[0])


def drawn_and_listed(curves: list[Field], count: int) -> tuple[list[Field], np.ndarray]:
    """The outputs that are too many for a table, as fields, and the rest."""
    fields = [each for each in curves if len(each.columns) > MOST_LISTED]
    is_listed = np.ones(count, bool)
    for each in fields:
        is_listed[each.columns] = False
    listed = np.flatnonzero(is_listed)
    if len(listed) <= MOST_UNRELATED:
        return fields, listed
    return [*fields, Field(listed, None, "The other outputs" if fields else "")], listed[:0]
