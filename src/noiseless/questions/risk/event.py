"""What counts as failure: one output past its threshold, or any or all of several."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from ...arguments import choice, one_key, position_of
from ...errors import InputError
from ...wording import listed

MOST_MODES = 32


class Mode(NamedTuple):
    """One way to fail. The output is a name or a position until the outputs are known."""

    output: Any
    threshold: float
    above: bool  # whether failure is above the threshold, or else at most that

    def words(self, name: str) -> str:
        level = round(self.threshold, 320) + 0.0  # the float next to zero stands for zero
        return f"{name} {'>' if self.above else '<='} {level:g}"


@dataclass(frozen=True)
class Event:
    modes: tuple[Mode, ...]
    when: str | None = None  # "any" or "all", for a system. There, no output stands for each one

    @classmethod
    def of(cls, output: Any, above: Any, below: Any, when: Any) -> Self:
        """From the arguments of `probability`. A system's outputs are margins by default."""
        sides = {"above": above, "below": below}
        sides = {name: given for name, given in sides.items() if given is not None}
        by_name = [isinstance(given, Mapping) for given in sides.values()]
        if when is None and not any(by_name):
            if len(sides) != 1:
                raise InputError(
                    "give one threshold, as above or as below. For the chance of leaving a band, "
                    "give both, with when='any'"
                )
            return cls(tuple(_mode(one_key(output, "output"), *each) for each in sides.items()))
        if any(by_name) and (output is not None or not all(by_name)):
            raise InputError(
                "name each output in the dicts above and below, as in above={'sway': 0.035}, or "
                "else in none of them"
            )
        named = output if isinstance(output, list | tuple) else [output]
        modes = tuple(
            _mode(one_key(key, side), side, value)
            for side, given in (sides or {"below": 0}).items()
            for key, value in (given if any(by_name) else dict.fromkeys(named, given)).items()
        )
        if not modes:
            raise InputError("above and below name no output, so nothing could fail")
        return cls(modes, choice("any" if when is None else when, "when", ("any", "all")))

    def on(self, outputs: Sequence[str]) -> list[Mode]:
        """Its modes, each with the position of its output among these."""
        found = []
        for mode in self.modes:
            if mode.output is None and self.when:
                found += [mode._replace(output=k) for k in range(len(outputs))]
            else:
                argument = ("below", "above")[mode.above] if self.when else "output"
                found.append(mode._replace(output=position_of(mode.output, outputs, argument)))
        if len(found) > MOST_MODES:
            raise InputError(
                f"a system may have at most {MOST_MODES} ways to fail, not {len(found):,}. Take "
                f"the least of margins that are alike, such as the points of one curve"
            )
        sides = [(each.output, each.above) for each in found]
        if twice := [outputs[each[0]] for each in set(sides) if sides.count(each) > 1]:
            raise InputError(f"{listed(twice)} has two thresholds on one side")
        return found


def _mode(output: Any, side: str, value: Any) -> Mode:
    if not (isinstance(value, int | float | np.integer | np.floating) and np.isfinite(value)):
        raise InputError(f"{side} must be a finite number, not {value!r}")
    return Mode(output, float(value), side == "above")
