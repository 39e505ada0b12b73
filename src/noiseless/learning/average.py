"""From assessed models to one: the best, or a weighted mean of those that are about as good."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np
from propcache.api import cached_property

from ..expansions.base import Expansion, Solution, rms
from ..expansions.composite.ensemble import Ensemble, Member
from ..expansions.transform import Transform
from ..model.report import aside
from ..wording import each_once
from .assessment.error_bars import ROUNDING_LEVEL, Assessment
from .model import FromParts, Model
from .task import deviation

# These are empirical, from the first sets of the simulator and textbook benchmarks.
WITHIN_REACH = 3.5  # estimates that differ by less than this factor may be in the wrong order
_SHARPNESS = 6  # a model's weight falls as this power of its loss
_LEAST_WEIGHT = 0.07  # beside the best's 1
_SLIGHT = 0.1  # of all the weights
_MOST_MEMBERS = 3
_ALIKE = 0.1, 0.3  # gaps in predictions and in error bars, over the bars, that make no difference
# Times the held-out misses of another model, in both their RMS and their median. A sound network's
# can be ten times a kernel's, since it is held out by whole folds.
_REFUTED = np.array([7, 70])
_CLEARLY = 1.3  # the factor by which another model must beat the plainest


def weighed(ranking: list[Assessment]) -> Assessment:
    """The ranking is by loss, the least first."""
    best, task = ranking[0], ranking[0].task
    if best.error[0] < 10 * ROUNDING_LEVEL or task.has_many_runs:
        return best
    if pieces := [each for each in ranking if each.model.overrules]:
        return pieces[0]
    # A kernel that was tuned on some of the runs only stands in for its solve on them all.
    ranking = [each for each in ranking if len(each.model.rows) == len(task.y)] or ranking[:1]
    if not task.sites.levels:  # between those, single held-out runs are no evidence
        ranking = ranking[_first_unrefuted(ranking) :]
    best = ranking[0]
    # Between levels, a model that predicts every held-out run to rounding is the plainest guess.
    for each in ranking:
        if each.missed < ROUNDING_LEVEL and not best.beats(each, _CLEARLY):
            return each

    rivals = [each for each in ranking[1:] if each.loss < WITHIN_REACH * best.loss]
    if task.spans_decades and best.model.transform.unit:  # a plain model would swamp the small end
        rivals = [each for each in rivals if each.model.transform.unit]
    weights = {each: (best.loss / each.loss) ** _SHARPNESS for each in (best, *rivals)}
    kept = [each for each in weights if weights[each] > _LEAST_WEIGHT][:_MOST_MEMBERS]
    if len(kept) == 1:  # a second opinion shows where the best is surer than it should be
        kept += [each for each in rivals if not each.posterior.damping][:1]
    shares: dict[Assessment, float] = {}
    for each in kept:  # a twin would double the cost and change nothing, so it hands on its weight
        first = next((other for other in shares if _are_twins(other, each)), each)
        shares[first] = shares.get(first, 0) + max(weights[each], _LEAST_WEIGHT)
    if len(shares) == 1:
        return best
    # Models that share a transform are averaged before it is undone, and others after.
    transforms = {each.model.transform for each in shares}
    transform = transforms.pop() if len(transforms) == 1 else Transform()
    return _OfMean(task, mean_of(shares, transform), tuple(shares))


@dataclass(frozen=True, eq=False)
class _OfMean(Assessment):
    """Its members have been evaluated at the probes already, which is most of the work."""

    members: tuple[Assessment, ...]

    @property
    def _ensemble(self) -> Ensemble:
        return cast(Ensemble, self.model.solution.expansion)

    @cached_property
    def _moments_at_probes(self) -> tuple[np.ndarray, np.ndarray]:
        return self._ensemble.moments_from(each.moments_at(self.probes) for each in self.members)

    @cached_property
    def slopes(self) -> np.ndarray:
        weights = [member.weight for member in self._ensemble.members]
        return weights @ np.array([each.slopes for each in self.members])


def _first_unrefuted(ranking: list[Assessment]) -> int:
    """The loss favours a model that is sure of the corners, so held-out runs can veto a leader."""
    sizes = np.array([[each.missed[0], np.median(np.abs(each.misses))] for each in ranking])
    return int((sizes[:, None] > _REFUTED * sizes).all(axis=2).any(axis=1).argmin())


@np.errstate(all="ignore")
def _are_twins(a: Assessment, b: Assessment) -> bool:
    """Whether their predictions and their error bars agree, as compared with those bars."""
    both = slice(min(len(a.probes), len(b.probes)))
    std = a.std_at_probes[both]
    gaps = a.values_at_probes[both] - b.values_at_probes[both], std - b.std_at_probes[both]
    return all(rms(gap / std)[0] < most for gap, most in zip(gaps, _ALIKE, strict=True))


def mean_of(shares: Mapping[Assessment, float], transform: Transform) -> Model:
    """Of models of the same runs. The transform is the one that they all have, or none."""
    assessments, chances = list(shares), np.array([*shares.values()]) / sum(shares.values())
    models = [each.model for each in assessments]
    weights = _worth_their_cost(chances, [model.solution.expansion.cost() for model in models])
    rows, shared = np.sort(models[0].rows), all(model.transform == transform for model in models)
    z = transform.forward(assessments[0].task.y[rows])
    undone = [Transform() if shared else model.transform for model in models]
    members = tuple(
        Member(each.model.solution.expansion, own, weight, chance, float(each.amplitude[0]))
        for each, own, weight, chance in zip(
            assessments, undone, weights.tolist(), chances.tolist(), strict=True
        )
    )
    ensemble = Ensemble(members, float(deviation(z)[0]))

    def mean(values: list[np.ndarray]) -> np.ndarray:
        return ensemble.mean(values)[:, None]

    def predicted(errors: Iterable[np.ndarray]) -> list[np.ndarray]:
        return [a.model.in_order(a.z - e)[:, 0] for a, e in zip(assessments, errors, strict=True)]

    solutions = [model.solution for model in models]
    fitted = predicted(each.residuals for each in solutions)
    expected = predicted(each.misses for each in solutions)
    variances = [model.in_order(model.solution.held_out_variance) for model in models]
    # The members' ridges, as variances of the ensemble.
    noise = ensemble.mixed(fitted, [np.full(len(z), model.noise) for model in models]).mean()
    solution = Solution(
        expansion=ensemble,
        solver=each_once(each.solver for each in solutions),
        precision=ensemble.precision,
        residuals=z - mean(fitted),
        held_out=z - mean(predicted(each.held_out for each in solutions)),
        held_out_variance=ensemble.mixed(expected, variances) + 1e-300,
        amplitude=np.array([ensemble.unit]),
        freedom=min(each.freedom for each in solutions),
    )
    return Model(
        rows=rows,
        solution=solution.with_misses(z - mean(expected)),
        transform=transform,
        words=_in_words(models, members),
        relearn=FromParts(partial(_with_members, ensemble), tuple(m.without for m in models)),
        noise=float(noise),
        ridge=max(model.ridge for model in models),
        widening=float(chances @ [model.widening for model in models]),
        steepening=float(chances @ [model.steepening for model in models]),
        has_fronts=any(model.has_fronts for model in models),
        is_rough=any(model.is_rough for model in models),
    )


def _worth_their_cost(chances: np.ndarray, costs: list[float]) -> np.ndarray:
    """As weights. A slight last one gains nothing in the mean, so it may not double the cost."""
    is_spared = chances[-1] < _SLIGHT and costs[-1] > sum(costs[:-1])
    weights = np.append(chances[:-1], 0 if is_spared else chances[-1])
    return weights / weights.sum()


def _in_words(models: list[Model], members: tuple[Member, ...]) -> str:
    """Members that read alike are named once, and only the weightiest outside an aside."""
    shares: dict[str, float] = defaultdict(float)
    opinions = []
    for model, member in zip(models, members, strict=True):
        if member.weight:
            shares[model.words + member.transform.words] += member.weight
        else:
            opinions.append(f"The error bars also heed {model.words}{member.transform.words}")
    (first, share), *rest = sorted(shares.items(), key=lambda each: -each[1])
    if (count := len(models) - len(opinions)) > 1:
        part = f"{share:.0%} of it" if rest else "each"
        first = f"a weighted mean of {count} models, {part} {first}"
    others = [*(f"{weight:.0%} is {words}" for words, weight in rest), *opinions]
    return first + aside(". ".join(others)) if others else first


def _with_members(ensemble: Ensemble, *expansions: Expansion) -> Ensemble:
    pairs = zip(ensemble.members, expansions, strict=True)
    return replace(ensemble, members=tuple(replace(old, expansion=new) for old, new in pairs))
