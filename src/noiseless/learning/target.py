"""One output as the searches see it."""

from dataclasses import dataclass

import numpy as np
from propcache.api import cached_property

from ..data.observations import Observations
from ..errors import InputError
from ..expansions.base import rms
from ..expansions.transform import Transform
from ..kernels.charts import Chart
from ..model.relative import keeps_sign
from ..wording import listed
from .task import Task


@dataclass(frozen=True, eq=False)
class Target:
    """One output, observed in the unit cube and seen through a transform."""

    data: Observations
    transform: Transform
    scales: tuple[tuple[float, ...], ...] = ((),)  # bends that take logarithms; the likeliest first
    has_extra_input: bool = False  # as for a task
    charts: tuple[Chart, ...] = ()  # on which distances are measured, unless all are straight
    from_zero: tuple[int, ...] = ()  # the inputs that may enter by a root

    @classmethod
    def of(cls, task: Task, rows: np.ndarray, transform: Transform) -> "Target":
        low, high = task.sites.scaling.low, task.sites.scaling.high
        logarithms = task.sites.logarithms
        choices = np.array([logarithms.even, logarithms.curved, 0 * low])
        if task.has_extra_input:  # an output is a multiple of its guide only if both are seen alike
            is_logged = transform.name == "log" and low[-1] * high[-1] > 0
            choices[:2, -1] = np.log(high[-1] / low[-1]) if is_logged else 0
        options = np.round(choices * 2**16) / 2**16  # so that units cannot steer the search
        scales = tuple(dict.fromkeys(tuple(b.tolist()) if b.any() else () for b in options))
        data = task.observations(rows, Transform())
        unit = data.moved((data.points - low) / (high - low), 1 / (high - low))
        from_zero = () if data.slopes else task.sites.from_zero  # a root has no slope there
        charts = task.sites.scaling.charts
        return cls(unit, transform, scales, task.has_extra_input, charts, from_zero)

    @property
    def t(self) -> np.ndarray:
        return self.data.points

    @property
    def y(self) -> np.ndarray:
        return self.data.values[:, 0]

    @cached_property
    def _z(self) -> np.ndarray:
        return self.transform.forward(self.y)

    @cached_property
    def standard(self) -> Observations:
        """Of z, the output transformed and standardised."""
        z = (self._z - self._z.mean()) / (_spread(self._z) or 1)
        return self.data.mapped(z[:, None], self.per_output[:, None])

    @cached_property
    def per_output(self) -> np.ndarray:
        """dz / dy at each run."""
        return 1 / (self.transform.slope(self._z) * (_spread(self._z) or 1))

    @cached_property
    def stretch(self) -> np.ndarray:
        """|dy / dz| at each run, with y in its standard deviations."""
        return np.abs(self.transform.slope(self._z)) * _spread(self._z) / (_spread(self.y) or 1)

    @cached_property
    def log_jacobian(self) -> float:
        """Added to a loss in z, it gives the loss in y, by which transforms can be compared."""
        logarithms = np.log(np.maximum(self.stretch, 1e-300))
        return (len(self.data) - 1) * float(logarithms[self.data.run].mean())


def _spread(values: np.ndarray) -> np.ndarray:
    return rms(values - values.mean())


def transforms_for(task: Task) -> list[Transform]:
    y, wanted = task.y, task.settings.transform
    one_sign = keeps_sign(y.ravel())
    if wanted == "log" and not one_sign:
        raise InputError(
            f"transform='log' needs {listed(task.outputs, 3)} to keep one sign, "
            f"but values range from {y.min():g} to {y.max():g}"
        )
    log = task.logarithm
    if wanted == "log":
        return [log]
    if wanted == "auto" and task.signed_logarithm:
        return [Transform(), task.signed_logarithm]
    # Over a narrow range the logarithm is nearly linear, and only adds rounding.
    worthwhile = task.may_warp and task.decades > np.log10(1.2)
    # An extra input may show a change of sign that a few runs have missed.
    if task.has_extra_input and keeps_sign(at_runs := task.x[:, -1]):
        worthwhile = worthwhile and keeps_sign(np.append(at_runs, task.sites.probes[:, -1]))
    return [Transform(), log] if worthwhile else [Transform()]
