"""Moments and Sobol indices of a fitted model, by the best method that its form allows."""

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from scipy import special

from ..arguments import choice
from ..compute.threads import serial_blas
from ..data.distributions import DEEPEST
from ..data.inputs import Fixed
from ..domains import Domain
from ..errors import InputError
from ..expansions.base import rms
from ..kernels.factors import Regularity
from ..model.fitted import Fitted
from ..model.measure import Measure
from . import gauss, monte_carlo, separated
from .integrals import CONVERGED, Integrals, Standardised, best_of
from .results import Moments, Sobol

_BUDGETS = {"low": 1e9, "normal": 2e10, "high": 4e11}  # for each method, as `Expansion.cost` counts
_PREMIUM = 2  # separated quadrature may cost more, since it brings many more digits
_OVERHEAD = 100  # the work on each coordinate of a point and of its value, around the model's own
_GOOD_ENOUGH = 1e-8  # an error that no other method is tried against
_BEYOND_SAMPLING = 1e-6  # and one that sampling will not beat
_PILOT = 256
_PROBES, _MOST_VALUES = 1024, 2**20  # at which error bars are averaged; times the runs or outputs

Analysed = list[tuple[Standardised, Integrals]]
Result = TypeVar("Result", bound=Moments)


@serial_blas()
def moments(fitted: Fitted, domain: Any = None, effort: str = "normal") -> Moments:
    measure = Measure.of(fitted, domain).within_the_runs()
    own = Moments(**_moments(fitted, measure, _analysed(fitted, measure, False, effort)))
    return _with_model_error(own, fitted, measure)


@serial_blas()
def sobol(fitted: Fitted, domain: Any = None, effort: str = "normal") -> Sobol:
    measure = Measure.of(fitted, domain)
    if measure.domain.correlation:
        raise InputError(
            "domain: Sobol indices need independent inputs. These are correlated, so part of the "
            "variance belongs to no one of them. To see each one's effect as if they were not, "
            "pass a domain without the correlation that names every input"
        )
    if measure.axes is None:
        raise InputError(
            "domain: Sobol indices need independent inputs, as in a dict, a Normal or a Box "
            "without a constraint; pass one of those that names every input"
        )
    analysed = _analysed(fitted, measure, True, effort)
    values = np.hstack([estimate.values for _, estimate in analysed])
    errors = np.hstack([estimate.relative_errors for _, estimate in analysed])
    shares = np.clip(values[2:] / np.where(values[1] > 0, values[1], np.inf), 0, 1)
    alone, in_all = np.split(shares, 2)
    np.minimum(alone, in_all, out=alone)  # true of the indices, and sampling finds totals best
    share_errors = np.minimum(errors[2:] + shares * np.minimum(errors[1], 1e300), 1)
    first, total, first_error, total_error = (
        each.T if fitted.runs.several else each[:, 0]
        for each in (*np.split(shares, 2), *np.split(share_errors, 2))
    )
    own = Sobol(
        **_moments(fitted, measure, analysed),
        inputs=measure.inputs,
        first=first,
        total=total,
        first_error=first_error,
        total_error=total_error,
    )
    return _with_model_error(own, fitted, measure)


def _with_model_error(own: Result, fitted: Fitted, measure: Measure) -> Result:
    """The fit's RMSE or, if that is more, that of its error bars over the domain that was asked.

    One that cannot be estimated could be any size.
    """
    error = np.atleast_1d(fitted.report.absolute_error)
    if measure.named:
        count = np.clip(_MOST_VALUES // max(fitted.runs.y.shape), 16, _PROBES)
        error = np.maximum(error, rms(fitted.response.std(measure.points(int(count)))))
    error = np.nan_to_num(error, nan=np.inf, posinf=np.inf)
    spread = fitted.deviations
    if not fitted.runs.several:
        error, spread = error.item(), spread.item()
    return replace(own, model_error=error / spread).allowing_for(error)


@np.errstate(over="ignore")  # a variance beyond float64 is infinite, and the indices are still good
def _moments(fitted: Fitted, measure: Measure, analysed: Analysed) -> dict[str, Any]:
    """The fields of `Moments`, in the user's units."""
    parts = [
        {
            "mean": f.centre + f.unit * estimate.values[0],
            "variance": f.unit * np.maximum(estimate.values[1], 0) * f.unit,
            "mean_error": f.unit * estimate.errors[0] + np.spacing(np.abs(f.centre)),
            "variance_error": f.unit * estimate.errors[1] * f.unit,
            "method": np.full(len(f.unit), estimate.method, object),
        }
        for f, estimate in analysed
    ]
    joined = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
    return {key: each if fitted.runs.several else each.item() for key, each in joined.items()} | {
        "outputs": fitted.runs.outputs,
        "model_error": fitted.report.error,
        "domain": measure.law,
        "notes": measure.notes(),
    }


def _analysed(fitted: Fitted, measure: Measure, indices: bool, effort: str) -> Analysed:
    budget, pilot = _BUDGETS[choice(effort, "effort", _BUDGETS)], measure.points(_PILOT)
    if (kernel := fitted.settings.kernel) is not None:
        try:
            kernel.check(pilot)
        except InputError as error:
            raise InputError(
                f"domain: the model's kernel, {kernel}, is not defined throughout {measure.words}"
            ) from error
    parts = [Standardised.on(part, fitted.response.active, pilot) for part in fitted.response.parts]
    return [
        (f, _with_tails(_estimate(f, measure, indices, budget), f, measure.domain)) for f in parts
    ]


@np.errstate(all="ignore")
def _with_tails(found: Integrals, f: Standardised, domain: Domain) -> Integrals:
    """A law's quantiles stop at some depth, so no two rules disagree about what lies beyond.

    That is estimated from how fast the integrand falls there, and is infinite if it does not.
    """
    if not (endless := [k for k, law in enumerate(domain.inputs) if not law.is_bounded]):
        return found
    rays, scores = np.eye(domain.dim)[endless], np.array([DEEPEST - 1.0, DEEPEST])[:, None, None]
    x = domain.from_scores(np.vstack(scores * np.vstack([rays, -rays])))
    sizes, finite = np.zeros((len(x), len(f.unit))), np.isfinite(x).all(axis=1)
    sizes[finite] = np.abs(f(x[finite]) - found.values[0])
    on_rays = sizes.reshape(2, 2 * len(rays), -1)
    density = np.exp(-(scores**2) / 2) / np.sqrt(2 * np.pi)
    inner, outer = np.stack([density * on_rays, density * on_rays**2], axis=1)
    beyond = np.where(outer > CONVERGED, outer / np.fmax(np.log(inner / outer), 0), 0).sum(axis=1)
    return replace(found, errors=found.errors + beyond[np.minimum(range(len(found.errors)), 1)])


def _estimate(f: Standardised, measure: Measure, indices: bool, budget: float) -> Integrals:
    """Tries the methods in order of their usual accuracy, until one is good enough."""
    if (points := measure.domain.all_points) is not None:
        values = f(points)
        sums = np.array([values.mean(axis=0), values.var(axis=0)])
        errors = np.spacing(np.abs(sums))
        if draws := measure.domain.draws:
            spreads = np.array([values.std(axis=0), ((values - sums[0]) ** 2).std(axis=0)])
            errors += special.stdtrit(max(draws - 1, 1), 0.975) * spreads / max(draws - 1, 1) ** 0.5
        return Integrals(sums, errors, "a sum over the points of the cloud")

    dim = len(measure.inputs)
    evaluations = budget / (f.part.cost() + _OVERHEAD * (dim + len(f.unit)))
    found: list[Integrals] = []

    def short_of(goal: float) -> bool:
        return not found or not best_of(found).error < goal

    if measure.axes is not None:
        # An input that the model never saw vary is as good as fixed.
        axes = [axis if k in f.active else Fixed(0.0) for k, axis in enumerate(measure.axes)]
        known = dict(zip(f.active.tolist(), f.structure.regularity, strict=False))
        along = [known.get(k, Regularity()) for k in range(dim)]
        if (form := f.structure.separated) and len(f.active) > 1:  # one input needs no separating
            form = form.standardised(f.centre, f.unit).among(f.active, dim)
            found += filter(
                None, [separated.analyse(form, axes, along, indices, _PREMIUM * budget)]
            )
        if short_of(_GOOD_ENOUGH):
            found += filter(None, [gauss.analyse(f, axes, along, indices, evaluations)])
    if short_of(_BEYOND_SAMPLING):
        found.append(monte_carlo.analyse(f, measure, indices, evaluations))
    return best_of(found)
