"""A model that is the mean of a few kernels, which stand for all that the runs allow."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from propcache.api import cached_property

from ....compute.doubledouble import Precision
from ....expansions.base import Expansion, Solution, rms
from ....expansions.kernel import solve as dense
from ....expansions.transform import Transform
from ....kernels import Custom, Formula, Kernel, Warped
from ....model import factors
from ....wording import listed
from ...assessment.error_bars import Assessment
from ...average import mean_of
from ...locations import Fold
from ...model import Model, together_with
from ...task import Task
from ..base import Rankings, in_groups
from ..embedding import encoded
from .posterior import Heights, KernelPosterior
from .prior import CHANCES, Draw, KernelSpace
from .swarms import Swarms

_FEWEST_RUNS, _MOST_RUNS, _MOST_INPUTS = 8, 100, 16
_OUT_OF_REACH = 1e-3  # below this error, the runs do tell which kernel is best
_MEMBERS = 8
HERDING_PROBES = 512
_DEMANDED = 1.1  # the factor that a ridge must gain
_FEATURES = {
    "front": "a front",
    "crease": "a crease",
    "gain": "an amplitude that varies",
    "direction": "an oblique direction",
    "bends": "warped inputs",
    "product": "a product form",
}


def sampled_kernels(task: Task, ranking: list[Assessment]) -> Iterator[Model]:
    """The prior knows no multiple of a cheap model, which the search does."""
    return iter(()) if task.has_extra_input else drawn_kernels(task, ranking)


def drawn_kernels(task: Task, ranking: list[Assessment]) -> Iterator[Model]:
    if _suits(task, ranking):
        yield from (model for _, model in _drawn({task: ranking}))


def kernels_in_common(rankings: Rankings) -> Iterator[tuple[Task, Model]]:
    """Outputs of one simulation often share its fronts and creases, and so place them better."""
    for group in in_groups(rankings, _suits):
        yield from _drawn(group)


def _suits(task: Task, ranking: list[Assessment]) -> bool:
    """Not on a grid, where each level that is held out would need a sample of its own."""
    suits = _FEWEST_RUNS <= len(task.y) <= _MOST_RUNS and task.effort.rounds and not task.slopes
    return bool(suits and not task.sites.levels and ranking[0].loss >= _OUT_OF_REACH)


def _drawn(group: Rankings) -> Iterator[tuple[Task, Model]]:
    found = encoded(*next(iter(group.items())))
    if not found or len(found[0].inputs) > _MOST_INPUTS:
        return
    first, back = found
    scaled = [
        replace(first, y=task.plainest_scale.forward(task.y), settings=task.settings)
        for task in group
    ]
    outputs = tuple(_output(*each) for each in zip(scaled, group, strict=True))
    scaling, rng = first.sites.scaling, np.random.default_rng(first.settings.seed)
    t = (first.x - scaling.low) / (scaling.high - scaling.low)
    posterior = KernelPosterior(_space_of(first), t, *first.sites.logarithms[:2], outputs)
    drawn = Swarms(posterior, rng).sample(partial(first.progress, "sampling kernels"))
    for task, inner, output, u in zip(group, scaled, outputs, drawn, strict=True):
        others = [each.outputs[0] for each in group if each is not task]
        if mean := _mean(inner, posterior, output, u, others):
            yield task, back(replace(mean, transform=task.plainest_scale))


def _space_of(task: Task) -> KernelSpace:
    """The coordinates of a category or an angle are scaled to vary, in all, as one input does."""
    spans = np.ones(len(task.inputs))
    for columns in task.sites.groups:
        spans[columns] = (12 * task.sites.unit[:, columns].var(axis=0).sum()) ** -0.5
    return KernelSpace(tuple(spans.round(1).clip(0.1, 1).tolist()))


def _output(scaled: Task, own: Task) -> Heights:
    """A logarithm is not warped further: few runs would show its poles only by chance."""
    y, at_zero = _upright(scaled) * scaled.y[:, 0], np.zeros(2)
    may_warp = own.may_warp and not own.spans_decades
    if may_warp and own.decades:
        at_zero[int(y[0] < 0)] = np.ptp(y) / np.abs(y).min()
    return Heights((y - y.min()) / np.ptp(y), at_zero, may_warp)


def _mean(
    task: Task, posterior: KernelPosterior, output: Heights, u: np.ndarray, others: list[str]
) -> Model | None:
    draws = [Draw(posterior.space, each) for each in u[:: len(u) // 32]]
    members = [member for each in draws if (member := _member(task, output, each)).model]
    if not members:
        return None
    chosen = _herded(task, [member.model for member in members if member.model])
    shares = {members[k].finished(): 1.0 for k in chosen}
    common = np.compress(posterior.space.chosen(u).mean(axis=0) > 0.7, list(CHANCES))
    features = listed(_FEATURES[name] for name in _FEATURES if name in common)
    return replace(
        mean_of(shares, Transform()),
        words=f"the mean of {len(shares)} kernels and warps of the output, drawn from all that "
        f"the runs allow{together_with(others)}{f'; most have {features}' if features else ''}",
        widening=factors.SAMPLED,
        steepening=factors.STEEPENING,
    )


def _upright(task: Task) -> int:
    """The sign that puts the output's longer tail above, so that its own sign cannot matter."""
    return 1 if np.sum(((task.y - task.y.mean()) / np.ptp(task.y)) ** 3) >= 0 else -1


def _member(task: Task, output: Heights, draw: Draw) -> "_Member":
    formula = Formula.of(Custom(draw.kernel), len(task.inputs))
    warps = draw.warps(task.sites.scaling, *task.sites.logarithms[:2])
    kernel = Warped(formula, task.sites.reaching(warps))
    poles = draw.poles(output.at_zero)[:: _upright(task)]
    transform = _warp(task.y, *poles) if output.may_warp else Transform()
    return _Member(task, kernel, transform, float(draw.ridge))


def _warp(y: np.ndarray, below: float, above: float) -> Transform:
    """With poles at the output's range over these, from each end of it."""
    ends = (y.min(), -below), (y.max(), above)
    poles = [float(end + np.ptp(y) / nearness) for end, nearness in ends if nearness]
    return Transform.between(poles[0], [*poles, np.inf][1], y) if poles else Transform()


@dataclass(frozen=True, eq=False)
class _Member:
    task: Task
    kernel: Kernel
    transform: Transform
    ridge: float

    @cached_property
    def model(self) -> Model | None:
        if not (solution := self._solved(rows := np.arange(len(self.task.y)))):
            return None
        return Model(rows, solution, self.transform, "", self._without, self.ridge, self.ridge)

    def finished(self) -> Assessment:
        """With no ridge, unless that predicts worse. A model should pass through its runs."""
        own, bare = self.model, replace(self, ridge=0.0).model
        assert own
        is_idle = bare and rms(bare.solution.held_out) < _DEMANDED * rms(own.solution.held_out)
        return Assessment(self.task, bare if bare and is_idle else own)

    def _solved(self, rows: np.ndarray) -> Solution | None:
        data, ridges = self.task.observations(rows, self.transform), np.full(len(rows), self.ridge)
        size = self.kernel.on(data.points.shape[1]).diagonal(data.points).max()
        for precision in Precision:
            solution = dense.solve(self.kernel, data, ridges, precision, constant=True)
            is_resolved = solution and solution.held_out_variance.min() > 1e4 * precision.eps * size
            if solution and is_resolved and dense.is_smooth(solution.expansion, data.values):
                return solution
        return None

    def _without(self, fold: Fold) -> Expansion | None:
        solution = self._solved(np.flatnonzero(~fold.held))
        return solution.expansion if solution else None


@np.errstate(all="ignore")
def _herded(task: Task, models: list[Model]) -> list[int]:
    """A few of them, whose mean is nearest the median of all.

    So a draw that runs wild is left out, but a rise past the runs that most agree on is kept.
    """
    x, y = np.vstack([task.sites.probes[:HERDING_PROBES], task.x]), task.y[:, 0]
    values = np.array([m.transform.back(m.solution.expansion.values(x))[:, 0] for m in models])
    values = np.nan_to_num((values - y.min()) / np.ptp(y)).clip(-1e50, 1e50)
    target = np.median(values, axis=0)
    chosen: list[int] = []
    for count in range(1, 1 + min(_MEMBERS, len(models))):
        means = (values[chosen].sum(axis=0) + values) / count
        gaps = rms((means - target).T)
        gaps[chosen] = np.inf
        chosen.append(int(gaps.argmin()))
    return chosen
