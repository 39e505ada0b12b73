"""From assessed models to one: the best, or a weighted mean of those that are about as good."""

from dataclasses import replace

import numpy as np

from ..data.sites import Fold
from ..expansions.base import Expansion, Solution, rms
from ..expansions.ensemble import Ensemble, Member
from ..expansions.transform import Transform
from .assessment import ROUNDING_LEVEL, Assessment
from .models import Model
from .task import deviation

WITHIN_REACH = 3.0  # estimates that differ by less than this factor may well be in the wrong order
_SHARPNESS = 4  # a model's weight falls as this power of its error; empirical
_LEAST_WEIGHT = 0.1
_CLEARLY = 1.3


def weighed(ranking: list[Assessment]) -> Assessment:
    """The ranking is by estimated error, the least first."""
    best = ranking[0]
    if best.error[0] < 10 * ROUNDING_LEVEL or best.task.has_many_runs:
        return best
    errors = np.array([each.error[0] for each in ranking])
    factors = _overconfidence(ranking, errors)
    # Between levels, a model that predicts every held-out run to rounding is the plainest guess; it takes a clearly
    # better showing to unseat it.
    for each, error in zip(ranking, errors * factors, strict=True):
        if each.held_out_error < ROUNDING_LEVEL and error < _CLEARLY * np.min(errors * factors):
            return each
    whole = np.array([len(each.model.rows) == len(best.task.y) for each in ranking])
    weights = whole * np.min(errors * factors) / (errors * factors)
    weights = (weights / weights.max()) ** _SHARPNESS
    kept = [k for k in np.argsort(-weights, kind="stable") if weights[k] > _LEAST_WEIGHT]
    if len(kept) > 1:
        shares = weights[kept] / weights[kept].sum()
        return Assessment(best.task, _mean_of([ranking[k] for k in kept], shares))
    return ranking[kept[0]]


def _overconfidence(ranking: list[Assessment], errors: np.ndarray) -> np.ndarray:
    """How much further each model lies from the others than their estimates allow.

    Two models cannot both be closer to the truth than they are to each other. One that strays where
    no run shows it is far from all the rest.
    """
    count = min(len(each.probes) for each in ranking)
    values = np.array([each.values_at_probes[:count, 0] for each in ranking]) / ranking[0].deviation
    gaps = rms(values.T[:, None] - values.T[:, :, None])
    surprise = np.maximum(gaps / np.hypot.outer(errors, errors), 1)
    votes = errors.min() / errors * (1 - np.eye(len(errors))) + 1e-100
    return np.exp(np.sum(votes * np.log(surprise), axis=1) / votes.sum(axis=1))


def _mean_of(assessments: list[Assessment], weights: np.ndarray) -> Model:
    """Models that share a transform are averaged before it is undone, and others after."""
    task, models = assessments[0].task, [each.model for each in assessments]
    shared = all(model.transform == models[0].transform for model in models)
    transform = models[0].transform if shared else Transform()
    z = transform.forward(task.y)
    members = tuple(
        Member(
            model.solution.expansion,
            Transform() if shared else model.transform,
            float(weight),
            float(each.calibration.amplitude[0] / model.widening),
        )
        for each, model, weight in zip(assessments, models, weights, strict=True)
    )
    ensemble = Ensemble(members, float(deviation(z)[0]))

    def in_order(model: Model, values: np.ndarray) -> np.ndarray:
        return values[np.argsort(model.rows)]

    def mean(values: list[np.ndarray]) -> np.ndarray:
        terms = zip(members, values, strict=True)
        return np.sum([m.weight * m.transform.back(part) for m, part in terms], axis=0)[:, None]

    def relearn(fold: Fold) -> Expansion | None:
        again = [model.without(fold) for model in models]
        pairs = zip(members, again, strict=True)
        kept = tuple(replace(member, expansion=new) for member, new in pairs if new)
        return replace(ensemble, members=kept) if len(kept) == len(members) else None

    held_out = [in_order(a.model, a.z - a.model.solution.held_out)[:, 0] for a in assessments]
    fitted = [in_order(a.model, a.z - a.model.solution.residuals)[:, 0] for a in assessments]
    variances = [in_order(model, model.solution.held_out_variance) for model in models]
    solutions = [model.solution for model in models]
    # The members' ridges, as variances of the ensemble.
    noise = ensemble.mixed(fitted, [np.full(len(z), model.noise) for model in models]).mean()
    solution = Solution(
        expansion=ensemble,
        solver=" and ".join(dict.fromkeys(each.solver for each in solutions)),
        precision=min((each.precision for each in solutions), key=lambda each: each.eps),
        residuals=z - mean(fitted),
        held_out=z - mean(held_out),
        held_out_variance=ensemble.mixed(held_out, variances) + 1e-300,
        amplitude=np.array([ensemble.unit]),
        freedom=max(each.freedom for each in solutions),
    )
    parts = (
        f"{weight:.0%} {model.words}{'' if shared else model.transform.words}"
        for model, weight in zip(models, weights, strict=True)
    )
    return Model(
        rows=np.arange(len(z)),
        solution=solution,
        transform=transform,
        words=f"a mean of {len(models)} models that the runs cannot tell apart: "
        + ". ".join(parts),
        relearn=relearn,
        noise=float(noise),
        ridge=max(model.ridge for model in models),
        widening=float(weights @ [model.widening for model in models]),
        is_rough=models[0].is_rough,
    )
