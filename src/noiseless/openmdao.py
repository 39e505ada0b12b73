"""A surrogate as an OpenMDAO component."""

import re
from typing import Any

import numpy as np

from .errors import InputError
from .export.variables import Variable, variables_of
from .surrogate import Surrogate
from .wording import listed

try:
    from openmdao.api import ExplicitComponent
    from openmdao.utils.units import valid_units
except ImportError as error:
    raise ImportError(
        "noiseless.openmdao needs OpenMDAO: pip install openmdao", name="openmdao"
    ) from error

__all__ = ["SurrogateComponent"]

_RESPELLED = str.maketrans(
    {"^": "**", "²": "**2", "³": "**3", "·": "*", " ": "*", "°": "deg", "%": "percent"}
    | dict.fromkeys("\N{MICRO SIGN}\N{GREEK SMALL LETTER MU}", "u")
)
# OpenMDAO evaluates a unit as Python, so it is shown nothing but products of powers of symbols.
_POWER = r"[A-Za-z]+(?:\*\*-?\d)?"
_FACTOR = rf"(?:{_POWER}|\({_POWER}(?:[*/]{_POWER})*\))"
_UNIT = re.compile(rf"(?:1/)?{_FACTOR}(?:[*/]{_FACTOR})*")
# OpenMDAO puts any prefix on any symbol, and so reads mph as milliphots and PS as petasiemens. Only
# symbols that a heading means as OpenMDAO does are passed on: not C, F or R, often temperatures.
_SYMBOL = re.compile(
    r"[GMkhdcmunp]?(?:m|g|s|N|Pa|J|W|V|A|Hz|mol|L|bar|rad|eV|ohm|Wb|cal)|[mun][HTSF]|[kM]?Btu|MMBtu"
    r"|m?K|deg[CFKR]?|min|h|d|wk|week|yr|year|t|H|T|S|cd|sr|lm|lx|Bq|Gy|Sv|ha|acre|Ang|erg|dyn|cP|cSt"
    r"|inch|ft|mi|nmi|NM|kn|knot|oz|lb[fm]?|slug|gal(?:US|UK)|rev|rp[ms]|hp|atm|torr|k?ps[if]"
    r"|percent|USD|pax|byte|unitless"
)


class SurrogateComponent(ExplicitComponent):
    """The surrogate's inputs and outputs as variables, with analytic partials.

    A column `span (m)` becomes the variable `span`, in metres. A category is a discrete input that
    takes a level. A further output, `outside`, is 1 where the inputs lie outside the runs.

    Args:
        surrogate: From `noiseless.fit` or `noiseless.load`.
        **options: `vec_size` is the number of points in each variable. `units` holds OpenMDAO's
            units, or None, by variable, to overrule those in the columns' names.
    """

    def __init__(self, surrogate: Surrogate, **options: Any) -> None:
        if not isinstance(surrogate, Surrogate):
            raise InputError(
                f"surrogate must come from noiseless.fit or noiseless.load, "
                f"not be a {type(surrogate).__name__}"
            )
        super().__init__(**options)
        self._surrogate = surrogate
        self._variables = variables_of(surrogate, lambda name: re.sub(r"[^\w:]+", "_", name))

    def initialize(self) -> None:
        self.options.declare("vec_size", 1, types=int, lower=1, desc="Points in each variable")
        self.options.declare("units", {}, types=dict, desc="Units by variable")

    def setup(self) -> None:
        variables, size = self._variables, self.options["vec_size"]
        units = {v.name: _known_unit(v.unit) for v in (*variables.inputs, *variables.outputs)}
        if unknown := [repr(name) for name in self.options["units"] if name not in units]:
            raise InputError(f"units: {listed(unknown)} is not among {listed(list(units))}")
        units |= self.options["units"]

        def details(variable: Variable) -> dict[str, Any]:
            start = np.full(size, variable.start)
            return {"val": start, "units": units[variable.name], "desc": variable.column}

        for each in variables.inputs:
            if levels := each.kind.levels:
                self.add_discrete_input(each.name, levels[round(each.start)], each.column)
            else:
                self.add_input(each.name, **details(each))
        for each in variables.outputs:
            self.add_output(each.name, res_ref=each.nominal, **details(each))
        self.add_output(variables.flag, np.zeros(size), desc="1 outside the runs, and else 0")

    def setup_partials(self) -> None:
        diagonal = np.arange(self.options["vec_size"])
        for output in self._variables.outputs:
            for each in self._continuous.values():
                self.declare_partials(output.name, each.name, rows=diagonal, cols=diagonal)

    def compute(
        self, inputs: Any, outputs: Any, discrete_inputs: Any = None, discrete_outputs: Any = None
    ) -> None:
        x = self._points(inputs, discrete_inputs)
        values = self._surrogate(x).reshape(len(x), -1)
        if self.under_complex_step:  # to first order, which is all that the step measures
            slopes = self._slopes(x)
            for k, each in self._continuous.items():
                step = inputs[each.name].imag[:, None]
                values = values + 1j * np.where(step, slopes[:, :, k], 0) * step
        for output, column in zip(self._variables.outputs, values.T, strict=True):
            outputs[output.name] = column
        outputs[self._variables.flag] = self._surrogate.outside(x)

    def compute_partials(self, inputs: Any, partials: Any, discrete_inputs: Any = None) -> None:
        slopes = self._slopes(self._points(inputs, discrete_inputs))
        for i, output in enumerate(self._variables.outputs):
            for k, each in self._continuous.items():
                partials[output.name, each.name] = slopes[:, i, k]

    @property
    def _continuous(self) -> dict[int, Variable]:
        return {k: each for k, each in enumerate(self._variables.inputs) if not each.kind.levels}

    def _slopes(self, x: np.ndarray) -> np.ndarray:
        return self._surrogate.gradient(x).reshape(len(x), -1, x.shape[1])

    def _points(self, inputs: Any, discrete_inputs: Any) -> np.ndarray:
        shape = self.options["vec_size"], len(self._variables.inputs)
        x = np.empty(shape, object if self._surrogate.levels else float)
        for k, each in enumerate(self._variables.inputs):
            x[:, k] = discrete_inputs[each.name] if each.kind.levels else inputs[each.name].real
        return x


def _known_unit(unit: str | None) -> str | None:
    """In OpenMDAO's spelling, if it has one."""
    text = re.sub(r"(deg|°) (?=[CFKR]\b)", "deg", unit or "").translate(_RESPELLED)
    text = re.sub(r"(?<=[A-Za-z])(?=-?\d)", "**", text)
    # In a heading, all that follows a slash is below the line. OpenMDAO reads from left to right.
    text = re.sub(rf"/({_FACTOR}(?:\*{_FACTOR})+)", r"/(\1)", text)
    symbols = re.findall("[A-Za-z]+", text)
    is_run_together = symbols != [text] and {"mK", "ms"} & {*symbols}  # as in W/mK and ms-1
    is_plain = _UNIT.fullmatch(text) and all(map(_SYMBOL.fullmatch, symbols))
    return text if is_plain and not is_run_together and valid_units(text) else None
