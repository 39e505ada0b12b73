"""`fit`, `load`, and the surrogate that they return."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from copy import deepcopy
from dataclasses import replace
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np
from propcache.api import cached_property

from .arguments import as_points, number, position_of, real_array
from .compute.threads import import_whole, slices
from .data.coding import levels_of
from .data.conditions import blanked
from .data.fields import Abscissa
from .domains import Domain
from .errors import InputError, warn
from .learning.compress import compress
from .learning.fit import fit_cheap, fit_runs
from .learning.task import Progress
from .model.fitted import Fitted
from .model.reader import ArgumentReader
from .model.report import Report
from .questions.failing import ExplainedFailures
from .region.failures import FailureRegion
from .region.region import Region
from .runs.runs import Runs
from .runs.settings import Settings
from .store import model as model_file
from .waiting import shown

if TYPE_CHECKING:
    from .analysis.objective import Objective
    from .analysis.results import Moments, Sobol
    from .questions.calibration.result import Calibration
    from .questions.risk.result import Probability, Quantile
    from .sampling.forecast import Forecast

_VALUES_PER_BLOCK = 2**20
_POINTS_PER_JOB = 2**16


def fit(
    x: Any,
    y: Any,
    kernel: Any = None,
    ridge: float = 0.0,
    density: Any = None,
    *,
    gradients: Any = None,
    cheap: Any = None,
    precision: str | None = None,
    domain: Any = None,
    categories: Sequence[str] = (),
    transform: str | Mapping[str, str] | Sequence[str] = "auto",
    bounds: Any = None,
    effort: str = "normal",
    duplicates: str = "refuse",
    failed: float | Sequence[float] = (),
    seed: int = 0,
    inputs: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
    rows: Sequence[int] | np.ndarray | None = None,
    progress: Progress | None = None,
    executor: Executor | None = None,
) -> Surrogate:
    """A surrogate of the simulation that gave outputs y at inputs x.

    With no kernel, the model is learned from the runs. With one, the result is equation (6) of
    the paper and nothing else: no scaling, centring or transform.

    Args:
        x: Inputs, (n, d) or (n,), as an array or list, or with names, as in a data frame or dict.
            Columns of text or of True and False are categories.
        y: Outputs, (n,) or (n, m). Runs that are not finite are left out and listed.
        kernel: One of `noiseless.kernels`, or a function of two points.
        ridge: The paper's lambda. At 0 the result is the minimum-norm interpolant.
        density: The sampling density p relative to rho: its values at the runs, or a function
            that takes them as an (n, d) array.
        gradients: The derivatives of y at the runs, in the units of x and y, with NaN where they
            are not known: (n, d) or (n, m, d), or columns named like "dCL/dalpha".
        cheap: A cheaper model of the same outputs: its runs as (x, y) or (x, y, gradients), or a
            surrogate of it, which may have a cheap model of its own.
        precision: "float64" or "double-double", to overrule the choice made for a given kernel.
        domain: Where the surrogate will be used. The error estimate, `mean`, `sobol` and
            `suggest` refer to it. By default it is that of x, if x is a design, and else the
            region of the runs. Its `Integer`, `Category` and `Angle` entries also tell the fit
            what kind those inputs are.
        categories: The names of columns whose numbers stand for choices that have no order.
        transform: "log" fits the logarithm of y, "none" forbids that, "auto" lets the data choose.
            Give one for all outputs, a dict by name, or a sequence with one for each.
        bounds: What an output cannot pass, as (low, high) with None for an open end. Give one
            pair for all outputs, a dict by name, or a sequence with one for each.
        effort: "low", "normal" or "high": how long to search for a better model.
        duplicates: "refuse" or "average" runs with the same inputs and different outputs.
        failed: Output values that mark a failed run.
        seed: Governs every random choice.
        inputs: Names for the columns of x, if it has none.
        outputs: Names for the columns of y, if it has none.
        rows: The number by which messages call each run; by default 1, 2, 3, ...
        progress: Called now and then with a message and the fraction done.
        executor: A `concurrent.futures.Executor` over which a fit spreads its outputs or patches.
    """
    import_whole("scipy.stats")  # every fit needs it, and a prediction should not wait for it
    if domain is None and inputs is None and isinstance(getattr(x, "domain", None), Domain):
        domain = x.domain  # of a design
    settings = Settings(
        kernel=kernel,
        ridge=ridge,
        density=density,
        precision=precision,
        domain=domain,
        transform=transform,
        bounds=bounds,
        effort=effort,
        duplicates=duplicates,
        failed=failed,
        seed=seed,
    )
    runs = Runs.of(x, y, inputs, outputs, rows, settings.domain, categories, gradients)
    if isinstance(cheap, Surrogate):
        settings = replace(settings, cheap=cheap.fitted)
    elif cheap is not None:
        settings = replace(settings, cheap=fit_cheap(cheap, runs, settings, progress, executor))
    return Surrogate(fit_runs(runs, settings, progress, executor))


def load(path: str | os.PathLike[str]) -> Surrogate:
    """The surrogate that `Surrogate.save` wrote to this file."""
    return Surrogate(model_file.read(path))


def _with_warnings(result: Any) -> Any:
    for note in result.notes:
        warn(note)
    return result


def _if_feasible(result: Any) -> Any:
    if not result.feasible:
        warn(result.notes[0])
    return result


class Surrogate:
    """A fitted function. It is immutable, and safe to share among threads and processes.

    Points are rows, (k, d), or anything with names, such as a data frame or dict, which is matched
    by name. Results are (k,), or (k, m) if y had columns. One point given alone, as a number, a
    record or with shape (d,) for d > 1, gives a result without the first axis.
    """

    def __init__(self, fitted: Fitted, coded: bool = False) -> None:
        self._fitted, self._read = fitted, ArgumentReader(fitted, coded)

    @cached_property
    def coded(self) -> Surrogate:
        """The same model, taking and giving each level as its code, as the exports do."""
        return Surrogate(self._fitted, coded=True)

    @property
    def fitted(self) -> Fitted:
        """The model's inner parts, which may change between releases."""
        return self._fitted

    @property
    def report(self) -> Report:
        """What was chosen and why, the estimated error, and what was left out."""
        return self._fitted.report

    @property
    def answer(self) -> dict[str, Any] | None:
        """What the campaign that made it found, such as an optimum, as plain data; or None."""
        return deepcopy(self._fitted.answer)

    @property
    def inputs(self) -> tuple[str, ...]:
        return self._fitted.runs.inputs

    @property
    def outputs(self) -> tuple[str, ...]:
        return self._fitted.runs.outputs

    @property
    def x(self) -> np.ndarray:
        """The inputs of the runs as given, (n, d). With a category, it is an array of objects."""
        return self._read.decoded(self._fitted.runs.x_as_given)

    @property
    def levels(self) -> dict[str, tuple[Any, ...]]:
        """The levels of each input that is a category. An export's codes are their positions."""
        return levels_of(self._fitted.runs.kinds, self.inputs)

    @property
    def y(self) -> np.ndarray:
        """The outputs of the runs as given."""
        return self._shaped(self._fitted.runs.y.copy())

    @property
    def held_out(self) -> np.ndarray:
        """Each run as predicted without it, shaped like y; NaN where that was not done."""
        return self._shaped(self._fitted.held_out.copy())

    @property
    def abscissa(self) -> Abscissa | None:
        """If the outputs are one curve, where each lies along it: `.values`, and their `.name`."""
        return self._fitted.abscissa

    @property
    def constants(self) -> dict[str, Any]:
        """The inputs that were dropped because they never varied, with their values."""
        return {self.inputs[k]: value for k, value in self._read.constants.items()}

    def __call__(self, x: Any, *, executor: Executor | None = None) -> np.ndarray:
        """The predictions at x. An `executor` gets the model and the points in large blocks."""
        if executor is not None and (given := self._read(x)).ndim and len(given) > _POINTS_PER_JOB:
            points = as_points(given, len(self.inputs), "x")
            blocks = [points[rows] for rows in slices(len(points), _POINTS_PER_JOB)]
            return np.concatenate(list(executor.map(self.coded.__call__, blocks)))
        return self._over(x, self._fitted.response.values)

    def std(self, x: Any) -> np.ndarray:
        """An estimate of the standard deviation of the predictions' error."""
        return self._over(x, self._fitted.response.std)

    def interval(self, x: Any, level: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
        """(low, high), estimated to hold the simulation's output with this probability."""
        deviations = -NormalDist().inv_cdf((1 - number(level, "level", 0, 1)) / 2)
        response = self._fitted.response
        ends = self._over(x, lambda block: np.stack(response.interval(block, deviations), axis=-1))
        return ends[..., 0], ends[..., 1]

    def covariance(self, a: Any, b: Any = None) -> np.ndarray:
        """An estimate of the covariance of the errors at points a with those at b, by default a.

        It is (len(a), len(b)), with a last axis for the outputs if y had columns. At equal points
        it is the square of `std`.
        """
        from .model.covariance import covariance

        given = self._read(a), self._read(a if b is None else b)
        dim = len(self.inputs)
        result = covariance(self._fitted, *map(as_points, given, (dim, dim), "ab"))
        rows, columns = (0 if each.ndim < min(dim, 2) else slice(None) for each in given)
        return result[rows, columns, slice(None) if self._fitted.runs.several else 0]

    def gradient(self, x: Any) -> np.ndarray:
        """The predictions' derivatives, with one more axis for the inputs."""
        return self._over(x, self._fitted.response.gradient)

    def outside(self, x: Any) -> np.ndarray:
        """Whether each point lies outside the region of the runs, where errors can be larger."""
        return self._over(x, self._region.outside, per_output=False)

    def failure_chance(self, x: Any, output: str | int | None = None) -> np.ndarray:
        """An estimate of the chance that a run at each point lacks this output, or else any.

        It is learned from the runs that failed, and is 0 everywhere if none did.
        """
        failures = self._failures
        if output is not None:
            column = position_of(output, self.outputs, "output")
            failures = ExplainedFailures.of(self._fitted, [column], gaps=True)
        return self._over(x, failures.chance, per_output=False)

    def add(self, x: Any, y: Any, density: Any = None, *, gradients: Any = None) -> Surrogate:
        """A new surrogate, fitted in the same way to these runs as well as the old ones.

        They may bring new levels of a category, unless a domain or a cheap model has set them.
        `density` holds p at the new runs, and is needed if the fit had p as an array.
        """
        runs, settings = self._read.with_more_runs(x, y, gradients), self._fitted.settings
        if isinstance(settings.density, np.ndarray) != (density is not None):
            raise InputError("density: give it here if, and only if, the fit had it as an array")
        if density is not None:
            joined = np.append(settings.density, real_array(density, "density"))
            settings = replace(settings, density=joined)
        return Surrogate(fit_runs(runs, settings))

    def compress(self, tol: float) -> Surrogate:
        """A quicker surrogate within an estimated RMS of `tol` standard deviations of this one.

        Its error estimate and intervals include the difference.
        """
        return Surrogate(compress(self._fitted, number(tol, "tol")))

    @shown("Choosing points")
    def suggest(
        self,
        k: int = 1,
        *,
        pending: Any = None,
        failed: Any = None,
        domain: Any = None,
        seed: int = 0,
    ) -> np.ndarray:
        """Where to run next, (k, d), the most useful point first.

        Args:
            k: How many runs.
            pending: Points that are being run already. The batch complements them.
            failed: Points at which runs failed, besides those that the fit was given as NaN or a
                failure code. The batch keeps away from them.
            domain: Where to look. By default the fit's domain, or else the region of the runs.
            seed: Governs the candidates that are compared.
        """
        from .sampling.suggest import suggest  # prediction should not wait for these imports

        pending, failed = (
            None if x is None else self._read(x, argument)
            for x, argument in ((pending, "pending"), (failed, "failed"))
        )
        points = suggest(self._fitted, k, pending, failed, domain, seed)
        return self._read.decoded(blanked(points, self._fitted.runs.conditions))

    @shown("Fitting subsets of the runs")
    def forecast(self, tol: float) -> Forecast:
        """An estimate of how many runs would bring `report.error` down to `tol`, as a range.

        It fits four subsets of the runs, which takes about as long as two fits of them all.
        """
        from .sampling.forecast import forecast

        return forecast(self._fitted, tol, fit_runs)

    @shown("Integrating")
    def moments(self, domain: Any = None, *, effort: str = "normal") -> Moments:
        """The mean and variance over the domain, with the method and its estimated error.

        Args:
            domain: By default the fit's domain, or else the box around the runs. There is a
                warning if much of it lies where the runs do not.
            effort: "low", "normal" or "high": how much work may go into the integrals.
        """
        from .analysis.moments import moments

        return _with_warnings(moments(self._fitted, domain, effort))

    def mean(self, domain: Any = None) -> Any:
        """The mean over the domain, for each output. See `moments`."""
        return self.moments(domain).mean

    def variance(self, domain: Any = None) -> Any:
        """The variance over the domain, for each output. See `moments`."""
        return self.moments(domain).variance

    @shown("Finding the indices")
    def sobol(self, domain: Any = None, *, effort: str = "normal") -> Sobol:
        """First-order and total Sobol indices, as `.first` and `.total`. See `moments`."""
        from .analysis.moments import sobol

        return _with_warnings(sobol(self._fitted, domain, effort))

    @shown("Searching")
    def minimize(
        self,
        objective: str | int | Sequence[str | int] | None = None,
        *,
        subject_to: Mapping[Any, Any] | None = None,
        fixed: Mapping[str, Any] | None = None,
        maximize: str | int | None = None,
        noise: Sequence[str | int] | None = None,
        risk: float | None = None,
        domain: Any = None,
        points: int = 21,
        seed: int = 0,
    ) -> Any:
        """The design at which an output is least, as an `Optimum`; for two or three, their `Front`.

        The search is global. It keeps to the fit's domain, to the region of the runs, and to where
        they succeed. It chooses no random input, so those must be fixed, or named in `noise`.

        Args:
            objective: A name or a position, or a list of two or three. It may be left out if
                there is only one output.
            subject_to: A dict from outputs to (low, high), with None for an open end.
            fixed: A dict from inputs to the values that they keep.
            maximize: Further objectives, which are to be greatest.
            noise: Inputs that vary by chance. The rest are chosen for the objective's mean, and
                the result is a `RobustOptimum`.
            risk: How often each limit may fail as they vary. With none, limits are on the means.
            domain: Other ranges for some inputs or all, which may pass the runs.
            points: How many designs a front has at most.
            seed: Governs the sampling.
        """
        from .questions.optimum.optimise import aims_of, optimise

        aims = aims_of(objective, 1, maximize)
        rest = subject_to, fixed, domain, points, seed, noise, risk
        return _if_feasible(optimise(self._fitted, aims, *rest))

    @shown("Searching")
    def maximize(
        self,
        objective: str | int | Sequence[str | int] | None = None,
        *,
        subject_to: Mapping[Any, Any] | None = None,
        fixed: Mapping[str, Any] | None = None,
        minimize: str | int | None = None,
        noise: Sequence[str | int] | None = None,
        risk: float | None = None,
        domain: Any = None,
        points: int = 21,
        seed: int = 0,
    ) -> Any:
        """As `minimize`, for the design at which an output is greatest."""
        from .questions.optimum.optimise import aims_of, optimise

        aims = aims_of(objective, -1, minimize)
        rest = subject_to, fixed, domain, points, seed, noise, risk
        return _if_feasible(optimise(self._fitted, aims, *rest))

    @shown("Sampling")
    def probability(
        self,
        output: str | int | None = None,
        *,
        above: float | Mapping[Any, float] | None = None,
        below: float | Mapping[Any, float] | None = None,
        when: str | None = None,
        domain: Any = None,
        seed: int = 0,
    ) -> Probability:
        """The chance that an output passes a threshold, as `.value` between `.low` and `.high`.

        Args:
            output: A name or a position. It may be left out if there is only one.
            above: Asks for the chance that the output is more than this.
            below: Asks for the chance that it is at most this. For a system, either or both are
                dicts from outputs to their thresholds.
            when: "any" or "all" of a system's thresholds must be passed. With none given, every
                output is a margin that fails at zero or less.
            domain: How the inputs vary. By default the fit's domain, or else the runs' region.
            seed: Governs the sampling.
        """
        from .questions.risk.event import Event
        from .questions.risk.probability import probability

        return probability(self._fitted, Event.of(output, above, below, when), domain, seed)

    @shown("Sampling")
    def quantile(
        self, level: float, output: str | int | None = None, *, domain: Any = None, seed: int = 0
    ) -> Quantile:
        """The value that an output is at most with probability `level`. See `probability`."""
        from .questions.risk.probability import quantile

        return quantile(self._fitted, level, output, domain, seed)

    def objective(self, output: str | int | None = None) -> Objective:
        """One output as a function f of one point, for `minimize(f, x0, jac=f.gradient)`."""
        from .analysis.objective import Objective

        return Objective(self._fitted, position_of(output, self.outputs, "output"), self._read)

    @shown("Calibrating")
    def calibrate(
        self,
        measured: Any,
        sigma: Any = None,
        *,
        covariance: Any = None,
        fixed: Any = None,
        domain: Any = None,
        samples: int = 2000,
        seed: int = 0,
    ) -> Calibration:
        """The inputs that explain some measurements: the likeliest as `x`, and draws as `samples`.

        The likelihood includes the model's own error. There is a warning if no inputs fit, or if
        the sampler does not converge.

        Args:
            measured: A value for each output, or a dict or row by name. NaN stands for none.
                For several tests, give a row for each.
            sigma: The standard deviation of each measurement's noise, or one for all. With None
                it is estimated, as the result's `sigma`.
            covariance: In place of sigma, that of the noise, in the order of `measured`: within
                one test, or over all of them.
            fixed: The inputs that are known, by name: each a value, or one for each test.
            domain: The prior. By default the fit's domain, or else the region of the runs.
            samples: How many draws.
            seed: Governs every random choice.
        """
        from .questions.calibration.calibrate import calibrate, problem_of

        problem = problem_of(self._fitted, measured, sigma, fixed, domain, seed, covariance)
        result = calibrate(problem, samples)
        for message in result.warnings:
            warn(message)
        return replace(result, surrogate=self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a data-only file, atomically. `noiseless.load` reads it back."""
        model_file.write(self._fitted, path)

    def __repr__(self) -> str:
        return str(self.report)

    def _repr_html_(self) -> str:
        from .model.card import card

        return card(self.report)

    def __reduce__(self) -> tuple[Any, ...]:
        return Surrogate, (self._fitted, self._read.is_coded)

    @cached_property
    def _region(self) -> Region:
        return self._fitted.region()

    @cached_property
    def _failures(self) -> FailureRegion:
        return ExplainedFailures.of(self._fitted)

    @cached_property
    def _sizes(self) -> tuple[int, int]:
        """The number of inputs, and of points in a block."""
        return len(self.inputs), max(
            64, _VALUES_PER_BLOCK // (len(self.inputs) + len(self.outputs))
        )

    def _shaped(self, results: np.ndarray) -> np.ndarray:
        return results if self._fitted.runs.several else results[:, 0]

    def _over(
        self, x: Any, function: Callable[[np.ndarray], np.ndarray], per_output: bool = True
    ) -> np.ndarray:
        """`function` at the points, in blocks, so that working memory does not grow with them."""
        dim, block = self._sizes
        given = self._read(x)
        points = as_points(given, dim, "x")
        results = function(points if len(points) <= block else points[:block])
        if len(points) > block:
            first, results = results, np.empty((len(points), *results.shape[1:]), results.dtype)
            for rows in slices(len(points), block):
                results[rows] = function(points[rows]) if rows.start else first
        results = self._shaped(results) if per_output else results
        return results[0] if given.ndim < (1 if dim == 1 else 2) else results
