"""The one step from a model and its runs to error bars, and from those to the error estimate.

Held-out runs are the evidence. Single ones calibrate the model's variance, on the whole and near
each place. Where runs share levels, whole levels are held out too, and the model is learned again
without them. The estimate is the root mean square of the resulting error bars over the probes.
"""

from dataclasses import dataclass, replace

import numpy as np
from propcache.api import cached_property

from ...compute.doubledouble import Precision
from ...expansions.base import excess, rms
from ...model.error_bars import ErrorBars, InGaps
from ...model.posterior import Damping, Posterior
from ...model.relative import keeps_sign, relative_std
from ...region.neighbours import tree_of
from ..model import Model
from ..task import Task, deviation
from .calibration import HeldOutEvidence, Neighbourhoods
from .damping import damping_of
from .first_gaps import in_first_gaps
from .grids import between_levels
from .levels import at_levels
from .slopes import mean_slopes

ROUNDING_LEVEL = 2e-14  # relative errors below this are as good as each other
_LEVELS_APART = 1.0  # in ranges of the input that matters most
_FEWEST_PROBES = 32
_MOST_LOCAL = 4096  # places at which the local scale is kept
_MOST_VALUES = 2**21
_CHECKING_WORK = 1e10  # operations, about a second


def rounding_of(y: np.ndarray) -> np.ndarray:
    """The least uncertainty of a float64 result of this size."""
    return Precision.FLOAT64.eps * rms(y)


@dataclass(frozen=True, eq=False)
class Assessment:
    """Errors have an entry for each output, and are fractions of its standard deviation."""

    task: Task
    model: Model

    @cached_property
    def error(self) -> np.ndarray:
        """At new points."""
        return rms(self.std_at_probes) / self.deviation

    @cached_property
    def relative_error(self) -> np.ndarray:
        """The RMS of ln(prediction / truth) there, which is NaN if the output changes sign."""
        return np.where(keeps_sign(self.task.y), rms(self._relative(self.std_at_probes)), np.nan)

    @np.errstate(divide="ignore", invalid="ignore")  # an output that is zero in places
    def _relative(self, std: np.ndarray) -> np.ndarray:
        odd = self.task.signed_logarithm
        return relative_std(
            std, self.values_at_probes, np.array([[odd.unit]]) if odd else self.task.y
        )

    @cached_property
    def loss(self) -> float:
        """What models are chosen by. The outputs of a field are pooled.

        A few probes set the RMS error, which makes it an erratic guide, so the mean error counts as
        much. And the more decades the output spans, the more its relative error counts. At a
        level without runs no model is better than another, and what a rare or an odd level may hide
        is the same for all.
        """
        run = np.ones(len(self.probes), bool)
        for k in self.task.sites.region.categories:
            run &= np.isin(self.probes[:, k], self.task.x[:, k])
        run |= not run.any()
        bars = self.error_bars
        std = self._std_with(replace(bars, rare=None)) if bars.rare else self.std_at_probes
        errors = rms(std[run].T) / rms(self.deviation)
        relative = rms(self._relative(std)[run].T)
        signed = self.task.signed_decades if self.task.signed_logarithm else 0
        share = min((self.task.decades + signed) / 3, 0.75)
        sizes = [np.sqrt(rms(each)) * np.sqrt(each.mean()) for each in (errors, relative)]
        return float(sizes[0] ** (1 - share) * sizes[1] ** share)

    def beats(self, rival: "Assessment", margin: float = 1.0) -> bool:
        """The test of which model is better. The rival's runs may have another spread."""
        return bool(margin * self.loss < rival.loss * (rms(rival.deviation) / rms(self.deviation)))

    @cached_property
    def least_error(self) -> np.ndarray:
        """What single held-out runs show. It is known before any level is held out."""
        return rms(self._in_output_units(self._calibrated_at_probes)) / self.deviation

    @cached_property
    def held_out(self) -> np.ndarray:
        """Each of the model's runs as predicted without it."""
        return self.model.transform.back(self.z - self.model.solution.held_out)

    @cached_property
    def held_out_error(self) -> np.ndarray:
        return rms(self.task.y[self.model.rows] - self.held_out) / self.deviation

    @cached_property
    def misses(self) -> np.ndarray:
        """The errors of those predictions, with the optimism of tuning undone."""
        expected = self.model.transform.back(self.z - self.model.solution.misses)
        return self.task.y[self.model.rows] - expected

    @cached_property
    def missed(self) -> np.ndarray:
        return rms(self.misses) / self.deviation

    @cached_property
    def residual(self) -> np.ndarray:
        fitted = self.model.transform.back(self.z - self.model.solution.residuals)
        return rms(self.task.y[self.model.rows] - fitted) / self.deviation

    @property
    def posterior(self) -> Posterior:
        expansion, transform = self.model.solution.expansion, self.model.transform
        return Posterior(expansion, transform, self.error_bars, damping=self._damping)

    @cached_property
    def _damping(self) -> Damping | None:
        """A learned model is not followed without limit past the range of the runs."""
        has_guide = self.task.has_extra_input or self.model.sees_cheap_model
        if self.task.settings.kernel is not None or self.z.shape[1] > 1 or has_guide:
            return None
        z, std = self._free_at_probes, self._calibrated_at_probes
        return damping_of(z[:, 0], std[:, 0], self.z[:, 0])

    @cached_property
    def error_bars(self) -> ErrorBars:
        floor = np.hypot(self.calibration.floor, self._missed_in_other_runs())
        levels = between_levels(self.task, self.model)
        rare = at_levels(self.task, self.model, self.probes, self._calibrated_at_probes)
        bars = replace(self.calibration, floor=floor, levels=levels, rare=rare, gaps=self._unseen)
        return replace(bars, starts=in_first_gaps(self.task, self.model))

    @property
    def _unseen(self) -> InGaps | None:
        """A response with pieces may have one more. If no run is in it, it holds about 1 / n of the
        region, and most likely in the widest gaps. It would part from the rest at a usual slope.
        """
        if not self.model.may_lack_a_piece:
            return None
        sites = self.task.sites
        gaps = InGaps(sites.scaling, self.metric, sites.unit, 0.0, np.sqrt(12) * deviation(self.z))
        return replace(
            gaps, reach=float(np.quantile(gaps.distances(self.probes), 1 - 1 / len(sites)))
        )

    @cached_property
    def calibration(self) -> ErrorBars:
        """The error bars that single held-out runs give."""
        model, solution = self.model, self.model.solution
        # What jitter leaves unfitted at the runs is as uncertain everywhere else.
        unfitted = rms(solution.residuals) if solution.jitter else 0
        floor = np.hypot(rounding_of(self.z), np.hypot(unfitted, model.truncation))
        if model.pieces:  # the runs inside them say nothing of a jump
            return ErrorBars(solution.amplitude, floor)
        return self._evidence.error_bars(floor)

    @cached_property
    def _evidence(self) -> HeldOutEvidence:
        return HeldOutEvidence(self.task, self.model, self._neighbourhoods)

    @property
    def amplitude(self) -> np.ndarray:
        """The factor on the root of the variance that the held-out runs bear out."""
        return self._evidence.amplitude

    @cached_property
    def plain_amplitude(self) -> float:
        """The one factor on the root of the variance that stands for the calibration at the probes.

        New points have less variance than held-out runs, so tempering makes it the larger.
        """
        root = np.sqrt(self._variance_at_probes + self.model.noise) + 1e-150
        return float(rms(self._calibrated_at_probes[:, 0] / root))

    @cached_property
    def metric(self) -> np.ndarray:
        """The weight of each input in a distance, which is small for an idle one.

        Levels of a switch are far apart, since their errors may differ where their values do not.
        """
        metric = np.sqrt(self.slopes / (self.slopes.max() or 1) + 1e-4)
        return np.where(self.task.sites.region.switches, _LEVELS_APART, metric)

    @cached_property
    def _neighbourhoods(self) -> Neighbourhoods:
        sites, metric = self.task.sites, self.metric
        t = sites.unit[self.model.rows] * metric
        if len(t) <= _MOST_LOCAL:
            return Neighbourhoods(metric, t, np.arange(len(t)))
        places = t[np.random.default_rng(sites.seed).choice(len(t), _MOST_LOCAL, replace=False)]
        near, runs = (sites.scaling.spatial(each / metric, metric) for each in (places, t))
        return Neighbourhoods(metric, places, tree_of(near).query(runs)[1])

    def _missed_in_other_runs(self) -> np.ndarray | float:
        """A model of a subset must answer to the rest, which may hold a feature that it missed."""
        task, model, expansion = self.task, self.model, self.model.solution.expansion
        others = task.sites.order[np.isin(task.sites.order, model.rows, invert=True)]
        if not len(others):
            return 0.0
        share = len(others) / len(task.y)  # so that a handful of them cannot dominate
        most = int(min(_CHECKING_WORK / expansion.cost(), 8 * _MOST_VALUES / task.y[0].size))
        checked = task.observations(others[:most], model.transform)
        missed = rms(checked.values - expansion.values(checked.points)) * np.sqrt(share)
        return excess(missed, rms(self._calibrated_at_probes))

    @cached_property
    def slopes(self) -> np.ndarray:
        dim = self.task.x.shape[1]
        most = min(max(self.task.effort.probes // dim, 64), 256)  # as costly as the estimate itself
        return mean_slopes(self.task, self.model, self.probes, self._affordable(most, dim))

    @cached_property
    def probes(self) -> np.ndarray:
        """Where there are too few new points to be had, the runs stand in, each as if held out."""
        # Rare places set the RMSE, so there are as many as cost little. A front is the rarest.
        most = 2**20 if self.model.has_fronts else max(2**20 // len(self.task.y), 1024)
        probes = self.task.sites.probes[: max(256, self._affordable(most, 1))]
        return probes if len(probes) >= _FEWEST_PROBES else self.task.x[self.model.rows]

    @cached_property
    def values_at_probes(self) -> np.ndarray:
        return self.model.transform.back(self._z_at_probes)

    @cached_property
    def std_at_probes(self) -> np.ndarray:
        return self._std_with(self.error_bars)

    def _std_with(self, bars: ErrorBars) -> np.ndarray:
        posterior = replace(self.posterior, error_bars=bars)
        return self._in_output_units(
            posterior.total_spread(self.probes, self._calibrated_at_probes)
        )

    @cached_property
    def _calibrated_at_probes(self) -> np.ndarray:
        return self.calibration.calibrated(self.probes, self._variance_at_probes)

    @property
    def _variance_at_probes(self) -> np.ndarray:
        if len(self.task.sites.probes) < _FEWEST_PROBES:
            return self.model.solution.held_out_variance
        return self._moments_at_probes[1]

    @cached_property
    def _z_at_probes(self) -> np.ndarray:
        return self._damping(self._free_at_probes) if self._damping else self._free_at_probes

    @property
    def _free_at_probes(self) -> np.ndarray:
        return self._moments_at_probes[0]

    @cached_property
    def _moments_at_probes(self) -> tuple[np.ndarray, np.ndarray]:
        return self.model.solution.expansion.moments(self.probes)

    def moments_at(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The expansion's. They are known already if the points are its first probes."""
        if not np.array_equal(x, self.probes[: len(x)]):
            return self.model.solution.expansion.moments(x)
        values, variance = self._moments_at_probes
        return values[: len(x)], variance[: len(x)]

    @np.errstate(over="ignore", invalid="ignore")  # a logarithm's model may stray without bound
    def _in_output_units(self, std: np.ndarray) -> np.ndarray:
        std = std * np.abs(self.model.transform.slope(self._z_at_probes))
        return np.minimum(np.nan_to_num(std, nan=np.inf), 1e100 * np.minimum(self.deviation, 1e200))

    def _affordable(self, most: int, columns: int) -> int:
        """How many points there is time and memory for, with this many results for each output."""
        by_time = _CHECKING_WORK / 10 / self.model.solution.expansion.cost()
        return int(np.clip(min(by_time, _MOST_VALUES / self.task.y[0].size) / columns, 2, most))

    @cached_property
    def z(self) -> np.ndarray:
        return self.model.transform.forward(self.task.y[self.model.rows])

    @cached_property
    def deviation(self) -> np.ndarray:
        return deviation(self.task.y)
