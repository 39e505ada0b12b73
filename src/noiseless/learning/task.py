"""One piece of a fit: outputs that have the same usable runs."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from propcache.api import cached_property

from ..data.observations import Observations, Slopes
from ..expansions.base import Expansion, rms
from ..expansions.composite.piecewise import Piecewise
from ..expansions.transform import Transform
from ..model.relative import keeps_sign
from ..runs.settings import Settings
from ..wording import listed
from .effort import Effort
from .locations import RunLocations

_STEP = 0.25  # of an input's range: slopes over this are as large as values, and share a ridge
_FEWEST_SEARCHED = 8
_HEAVY = 1.5  # signed decades; a normal law has 0.8, and a product of two has 1.3
_DIGITS = 14
_MANY_INPUTS = 16
# Runs crowd on a level if this share of them is this near it, as a fraction of their range.
CROWD, NEAR = 0.12, 0.04
RUNS_PER_INPUT = 10  # below which the directions of a response cannot be learned

Progress = Callable[[str, float], None]  # what is being done, and the fraction that is finished


def quietly(message: str, done: float) -> None:
    """The progress that nobody watches."""


def _stage(tell: Progress, start: float, stop: float, subject: str, text: str, done: float) -> None:
    tell(subject + text, start + done * (stop - start))


def shared(tell: Progress, subjects: Sequence[str]) -> list[Progress]:
    """For steps that take turns. What they tell together only moves forward."""
    shares = np.zeros(len(subjects))

    def step(k: int, text: str, done: float) -> None:
        shares[k] = max(shares[k], done)
        tell(f"{subjects[k]}: {text}", float(shares.mean()))

    return [partial(step, k) for k in range(len(subjects))]


@dataclass(frozen=True, eq=False)
class Task:
    sites: RunLocations
    y: np.ndarray  # (n, m): finite
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    settings: Settings
    progress: Progress = quietly
    executor: Executor | None = None
    gradients: np.ndarray | None = None  # (n, m, a): NaN where not known
    jacobian: np.ndarray | None = None  # (n, d, a): of the inputs in those a, unless they are those
    has_extra_input: bool = False  # the last, a prediction that the output may follow
    earlier_pieces: Piecewise | None = None  # of a fit to fewer of these runs

    def __getstate__(self) -> dict[str, object]:
        """Whoever watches the fit, and its workers, stay in this process."""
        return {**vars(self), "progress": quietly, "executor": None}

    @property
    def x(self) -> np.ndarray:
        return self.sites.x

    @property
    def effort(self) -> Effort:
        return Effort.of(self.settings.effort)

    @property
    def has_many_runs(self) -> bool:
        """Whether there are more than one dense solve takes."""
        return len(self.y) > self.effort.solved

    @property
    def has_many_inputs(self) -> bool:
        """Whether there are so many, for the runs, that only a plain kernel can be learned."""
        return self.x.shape[1] > max(_MANY_INPUTS, self.size() / RUNS_PER_INPUT)

    @cached_property
    def decades(self) -> float:
        """How many the outputs span; none, unless they keep one sign.

        Values that lie far below all the rest, at their rounding, are zeros, as cos(pi / 2) is.
        """
        if not keeps_sign(self.y.ravel()):
            return 0.0
        exponents = np.sort(np.log10(np.abs(self.y)), axis=None)
        at_rounding = exponents[:-1] < exponents[-1] - _DIGITS
        has_zeros = np.any(at_rounding & (np.diff(exponents) > _DIGITS * 2 / 3))
        return 0.0 if has_zeros and at_rounding.mean() < 0.75 else float(np.ptp(exponents))

    @property
    def spans_decades(self) -> bool:
        """One run near zero is no sign of that: it may be where the output crosses zero."""
        small = np.sum(np.abs(self.y) <= NEAR * np.abs(self.y).max())
        return bool(self.decades > 2 and small >= max(CROWD * self.y.size, min(3, self.y.size / 4)))

    @property
    def may_warp(self) -> bool:
        """Whether the output may be given a pole. With one at zero, a model could not follow it
        through there along with an input, and would be sure.
        """
        may_pass_zero = self.sites.passes_zero.any() and not self.spans_decades
        return self.settings.transform == "auto" and not may_pass_zero

    @property
    def logarithm(self) -> Transform:
        return Transform(float(np.quantile(self.y, 0.5, method="lower")))

    @cached_property
    def signed_decades(self) -> float:
        """Those between the small and the large sizes of one output that changes sign."""
        small, large = self._sizes
        changes_sign = self.y.shape[1] == 1 and self.y.min() < 0 < self.y.max()
        return float(np.log10(large / small)) if changes_sign and small > large / 10**_DIGITS else 0

    @property
    def signed_logarithm(self) -> Transform | None:
        """For an output that spans decades on its way through zero, as a diode's current does."""
        return Transform(self._sizes[0], odd=True) if self.signed_decades > _HEAVY else None

    @cached_property
    def _sizes(self) -> list[float]:
        return np.quantile(np.abs(self.y), [0.25, 0.95], method="lower").tolist()

    @property
    def plainest_scale(self) -> Transform:
        """On which models with transforms of their own are combined."""
        return self.scale_of(self.logarithm if self.settings.transform == "log" else Transform())

    def scale_of(self, favoured: Transform) -> Transform:
        """The transform for a model that can afford only one."""
        is_logged = self.spans_decades and self.settings.transform != "none"
        return self.logarithm if is_logged else favoured

    @cached_property
    def slopes(self) -> Slopes | None:
        """The derivatives that are known of every output."""
        if self.gradients is None:
            return None
        run, moved = np.nonzero(np.isfinite(self.gradients).all(axis=1))
        direction = self._jacobian[run, :, moved]
        rates = self.sites.scaling.rates(self.x)[run]
        step = _STEP / np.abs(direction * rates).max(axis=1)[:, None]
        return Slopes(run, direction * step, self.gradients[run, :, moved] * step) or None

    @property
    def _jacobian(self) -> np.ndarray:
        n, dim = self.x.shape
        identity = np.broadcast_to(np.eye(dim), (n, dim, dim))
        return identity if self.jacobian is None else self.jacobian

    def in_logarithms(self, bends: Sequence[float] | np.ndarray) -> str:
        """Words for a model of the inputs with these of the `Logarithms`."""
        names = [
            self.sites.scaling.from_pole(k, self.inputs[k]) for k in np.flatnonzero(bends).tolist()
        ]
        noun = "logarithms" if len(names) > 1 else "logarithm"
        return f", in the {noun} of {listed(names, 6)}" if names else ""

    def observations(self, rows: np.ndarray, transform: Transform) -> Observations:
        data = Observations(self.x, self.y, self.slopes)[rows]
        z = transform.forward(data.values)
        return data.mapped(z, 1 / transform.slope(z) if data.slopes else 1)

    def size(self, rows: np.ndarray | None = None) -> int:
        """How many values and slopes there are, at these runs or at all."""
        rows = np.arange(len(self.y)) if rows is None else rows
        return len(rows) + (int(np.isin(self.slopes.run, rows).sum()) if self.slopes else 0)

    def budget(self, rows: np.ndarray) -> float:
        """Of a kernel search on these runs. An entry between slopes takes longer to work out."""
        return self.effort.budget_for(self.size(rows)) * (2 if self.slopes else 1)

    def subset(self, size: int) -> np.ndarray:
        """Runs with about this many observations that leave no gap, and with the extremes of the
        outputs, which a rare peak may set.
        """
        size = max(size * len(self.y) // self.size(), _FEWEST_SEARCHED)
        if size >= len(self.y):
            return np.arange(len(self.y))
        varying = self.y[:, np.ptp(self.y, axis=0).argmax()]
        return np.union1d(self.sites.spread_out(size - 2), [varying.argmin(), varying.argmax()])

    def only(self, rows: np.ndarray) -> "Task":
        """The same task on fewer runs, with nothing to tell of its progress."""
        arrays = {name: getattr(self, name) for name in ("y", "gradients", "jacobian")}
        kept = {name: array[rows] for name, array in arrays.items() if array is not None}
        return replace(self, sites=replace(self.sites, x=self.x[rows]), progress=quietly, **kept)

    def followed_by(self, name: str, source: Expansion, values: np.ndarray) -> "Task":
        """With one more input, a function of the others that has these values at the runs."""
        probes = np.hstack([self.sites.probes, source.values(self.sites.probes)])
        sites = replace(self.sites, x=np.hstack([self.x, values]), probes=probes)
        task = replace(self, sites=sites, inputs=(*self.inputs, name), has_extra_input=True)
        if not self.slopes:
            return task
        own = source.gradient(self.x) @ self._jacobian
        return replace(task, jacobian=np.hstack([self._jacobian, own]))

    def in_coordinates(self, sites: RunLocations, sources: list[int], rates: np.ndarray) -> "Task":
        """Each is a function of one of the inputs, its source, with these rates at the runs."""
        jacobian = self._jacobian[:, sources] * rates[..., None] if self.slopes else None
        inputs = tuple(self.inputs[k] for k in sources)
        return replace(self, sites=sites, inputs=inputs, jacobian=jacobian, has_extra_input=False)

    def of_output(self, k: int, settings: Settings) -> "Task":
        gradients = None if self.gradients is None else self.gradients[:, [k]]
        y, outputs = self.y[:, [k]], (self.outputs[k],)
        return replace(self, y=y, outputs=outputs, settings=settings, gradients=gradients)

    def during(self, start: float, stop: float, subject: str = "") -> "Task":
        """The same task, as a step that takes the progress from `start` to `stop`."""
        return replace(self, progress=partial(_stage, self.progress, start, stop, subject))


def deviation(y: np.ndarray) -> np.ndarray:
    """The standard deviation of each column, or for a constant one its size. NaN is ignored."""
    known, high = ~np.isnan(y), np.fmax.reduce(y)
    spread = rms(np.where(known, y - y.mean(axis=0, where=known), 0)) / np.sqrt(known.mean(axis=0))
    spread = np.where(high > np.fmin.reduce(y), spread, np.abs(high))
    return np.where(spread > 0, spread, 1)
