"""From points and runs as users write them to floats, in the order and the codes of a fit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from propcache.api import cached_property

from ..arguments import by_name, cell_array, real_array
from ..data.coding import Kinds, decode, encode, levels_of
from ..data.conditions import filled
from ..data.inputs import REAL
from ..domains import default_names
from ..errors import InputError
from ..runs.runs import Runs, check_pairing
from .fitted import Fitted


@dataclass(frozen=True, eq=False)
class ArgumentReader:
    fitted: Fitted
    is_coded: bool  # whether the user writes each level as its code

    @cached_property
    def kinds(self) -> Kinds:
        own = self.fitted.runs.kinds
        return (REAL,) * len(own) if self.is_coded else own

    def __call__(self, x: Any, argument: str = "x") -> np.ndarray:
        is_ready = type(x) is np.ndarray and x.dtype == float and not self.fitted.runs.conditions
        if is_ready and self._is_plain:
            return x
        return self._encoded(self._cells(x, argument), self.kinds, argument)

    def decoded(self, points: np.ndarray) -> np.ndarray:
        return decode(points, self.kinds)

    @cached_property
    def constants(self) -> dict[int, Any]:
        """The inputs that never varied, by position, with their values. They may be left out."""
        fitted = self.fitted
        first = self.decoded(fitted.runs.x[fitted.used.argmax()]).tolist()
        return {k: value for k, value in enumerate(first) if k not in fitted.response.active}

    def with_more_runs(self, x: Any, y: Any, gradients: Any) -> Runs:
        """The fit's runs and these, which may bring new levels where nothing has declared them."""
        runs, settings = self.fitted.runs, self.fitted.settings
        check_pairing(x, y, gradients)
        cells, kinds, dim = self._cells(x, "x"), self.kinds, len(runs.inputs)
        if levels_of(kinds, runs.inputs) and (cells.shape[-1:] == (dim,) or dim == 1):
            undeclared = settings.inferred if settings.domain else range(dim)
            runs = runs.admitting(cells.reshape(-1, dim), () if settings.cheap else undeclared)
            kinds = runs.kinds
        points, outputs = self._encoded(cells, kinds, "x"), runs.outputs
        points = points.reshape(-1, dim) if points.ndim < 2 else points
        values = by_name(y, outputs, "y", or_position=outputs == default_names("y", len(outputs)))
        if points.shape[1:] != (dim,) or values.size != len(points) * len(outputs):
            raise InputError(
                f"x and y must hold {dim} inputs and {len(outputs)} outputs for each run, not "
                f"shapes {points.shape} and {values.shape}"
            )
        return runs.followed_by(points, values.reshape(len(points), len(outputs)), gradients)

    @cached_property
    def _is_plain(self) -> bool:
        return all(kind == REAL for kind in self.kinds)

    def _cells(self, x: Any, argument: str) -> np.ndarray:
        """An input may be blank, or left out, at the levels to which it does not apply."""
        runs, names = self.fitted.runs, self.fitted.input_names
        defaults = {each.input: np.nan for each in runs.conditions} | self.constants
        by_names = {names[k]: value for k, value in defaults.items()}
        unnamed = not runs.named and names == runs.inputs
        read = real_array if self._is_plain else cell_array
        return by_name(x, names, argument, by_names, unnamed, read)

    def _encoded(self, cells: np.ndarray, kinds: Kinds, argument: str) -> np.ndarray:
        names, conditions = self.fitted.input_names, self.fitted.runs.conditions
        points = encode(cells, kinds, names, argument)
        return filled(points, conditions) if points.shape[-1:] == (len(names),) else points
