"""A model that is the mean of several small networks.

Each is first trained without a fold of the runs, which gives honest held-out predictions, and then
on them all. Their own linearised leave-one-out error is far too hopeful to choose by.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ....compute.doubledouble import Precision
from ....compute.threads import spread
from ....expansions.base import Expansion, Solution, rms
from ....expansions.composite.ensemble import Ensemble, Member
from ....expansions.network import Network
from ....expansions.transform import Transform
from ....kernels.structure import Warp, warped
from ....model import factors
from ...assessment.error_bars import Assessment
from ...locations import Fold
from ...model import Model, in_logarithms
from ...task import RUNS_PER_INPUT, Task
from ..base import best_kernel
from .training import Architecture, Training

# The constants here are empirical, from the tables of benchmarks/simulators.
_SHAPES = (
    Architecture((8, 6, 4), ("ramp", "ramp", "step")),
    Architecture((6, 5, 5, 4, 3), ("ramp", "ramp", "ramp", "ramp", "step")),
    Architecture((6, 5, 4), ("ramp", "ramp", "ramp")),
    Architecture((7, 6, 5, 3), ("ramp", "ramp", "ramp", "step")),
    Architecture((6, 4, 4, 4, 4), ("ramp", "ramp", "ramp", "ramp", "ramp")),
    Architecture((5, 4, 4, 4), ("ramp", "step", "ramp", "step")),
    Architecture((6, 4, 3), ("ramp", "ramp", "step")),
)
_FOLDS = 6
_STEPS, _FINAL_STEPS = 300, 100
_KEPT = 6
_FEWEST_RUNS, _MOST_INPUTS = 40, 30
_OUT_OF_REACH = 1e-4  # an error that small networks do not get below
# Of the first few networks, one must come within this factor of the best model's held-out error.
_SCOUTS, _HOPE = 3, 5.0


@dataclass(frozen=True, eq=False)
class Trainee:
    """A network in training, and the runs as it sees them."""

    warps: tuple[Warp, ...]
    t: np.ndarray
    training: Training

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self.training(_seen(x, self.warps))


def _seen(x: np.ndarray, warps: tuple[Warp, ...]) -> np.ndarray:
    return _rounded(3 * warped(x, warps).T - 1.5)


def _rounded(values: np.ndarray) -> np.ndarray:
    """Training amplifies the last digits, and those depend on the units."""
    return np.round(values * 2.0**20) / 2.0**20


class Committee:
    """Networks for one output, which they see standardised as z."""

    def __init__(self, task: Task, transform: Transform) -> None:
        self.task, self.transform = task, transform
        self.outputs = transform.forward(task.y[:, 0])
        centred = self.outputs - self.outputs.mean()
        # The longer tail is put above, so that the output's sign cannot matter.
        self.unit = float(np.copysign(size := rms(centred), np.sum((centred / size) ** 3)))
        self.z = _rounded(centred / self.unit)

    def trained(self, number: int, fold: Fold) -> Trainee:
        """The number sets the shape, the start, and whether more logarithms are taken."""
        scaling, shape = self.task.sites.scaling, _SHAPES[number % len(_SHAPES)]
        warps = scaling.warps(scaling.logarithms.physical if number % 3 else scaling.bends)
        rows = np.flatnonzero(~fold.held)
        growth = np.clip(len(rows) / 250, 1, 3) ** 0.3
        shape = Architecture(tuple(round(k * growth) for k in shape.widths), shape.activations)
        rng = np.random.default_rng([self.task.settings.seed, number])
        trainee = Trainee(warps, _seen(self.task.x, warps), Training(shape, len(warps), rng))
        trainee.training.run(trainee.t[:, rows], self.z[rows], _STEPS)
        return trainee

    def typical(self, trainees: list[Trainee]) -> list[Trainee]:
        """Those that rank well both by evidence and by nearness to the median of all.

        Evidence finds those that fit best, and nearness leaves out any that stray between the runs.
        """
        probes = np.vstack([self.task.sites.probes[:2048], self.task.x[:32]])
        values = np.array([trainee(probes) for trainee in trainees])
        by_nearness = rms((values - np.median(values, axis=0)).T).argsort().argsort()
        by_evidence = np.argsort([trainee.training.score for trainee in trainees]).argsort()
        order = np.argsort(by_evidence + 2 * by_nearness, kind="stable")
        return [trainees[k] for k in order[:_KEPT]]

    def mean_of(self, trainees: list[Trainee]) -> Ensemble:
        members = (Member(self._network(t), Transform(), 1 / len(trainees), 0.0) for t in trainees)
        return Ensemble(tuple(members), abs(self.unit))

    def _network(self, trainee: Trainee) -> Network:
        training, weights = trainee.training, trainee.training.weights
        *hidden, last = (layer.copy() for layer in training.layers(weights))
        last *= self.unit
        last[0, -1] += self.outputs.mean()
        form = training.bends(weights), (*hidden, last), training.shape.activations
        return Network(trainee.warps, *form, training.eigenvalues(trainee.t))

    def without(self, fold: Fold) -> Expansion:
        return self.mean_of([self.trained(number, fold) for number in range(2)])

    def model(self, trainees: list[Trainee], held_out: np.ndarray) -> Model:
        """`held_out` has a row of predictions of z for each round of cross-validation."""
        task, ensemble = self.task, self.mean_of(trainees)
        residuals = self.outputs[:, None] - ensemble.values(task.x)
        noise = float(rms(residuals[:, 0]) / ensemble.unit) ** 2
        misses = self.z - np.median(held_out, axis=0)
        # So few networks can agree on a wrong value by chance.
        scatter = held_out.var(axis=0, ddof=1) + noise
        variance = np.maximum(scatter, (misses / factors.NETWORK_MISSES) ** 2)
        solution = Solution(
            expansion=ensemble,
            solver="Levenberg-Marquardt, with the weight decay as a ridge",
            precision=Precision.FLOAT64,
            residuals=residuals,
            held_out=misses[:, None] * self.unit,
            held_out_variance=variance,
            amplitude=np.array([factors.NETWORK_SCATTER * ensemble.unit]),
            freedom=factors.NETWORK_FREEDOM,  # low, since each fold's networks saw fewer runs
        )
        logged = np.compress(task.sites.scaling.log, task.inputs)
        traces = [trainee.training.eigenvalues(trainee.t).sum() for trainee in trainees]
        return Model(
            np.arange(len(task.y)),
            solution,
            self.transform,
            f"the mean of {len(trainees)} small neural networks, which learned where the response "
            f"bends or jumps{in_logarithms(logged)}",
            self.without,
            noise=noise,
            has_fronts=True,
            ridge=len(task.y) / float(np.median(traces)),
        )


def networks(task: Task, ranking: list[Assessment]) -> Iterator[Model]:
    """For fronts, creases and regimes, which one stationary kernel follows badly."""
    dim = len(set(task.inputs))  # the coordinates of a category share its name
    suits = len(task.y) >= max(_FEWEST_RUNS, RUNS_PER_INPUT * dim) and task.effort.rounds
    if not suits or len(task.inputs) > _MOST_INPUTS or ranking[0].loss < _OUT_OF_REACH:
        return
    if not task.has_many_runs:
        yield from _on_every_run(task, ranking)
        return
    rows = task.subset(task.effort.solved)
    for model in _on_every_run(replace(task.only(rows), progress=task.progress), ranking):
        yield model.among(rows)


def _on_every_run(task: Task, ranking: list[Assessment]) -> Iterator[Model]:
    best, kernel, n = ranking[0], best_kernel(ranking), len(task.y)
    committee = Committee(task, task.scale_of((kernel.target if kernel else best.model).transform))
    stretch = np.abs(committee.transform.slope(committee.outputs) * committee.unit) / best.deviation
    rival = max(best.error[0], best.missed[0])
    if task.spans_decades:
        stretch, rival = stretch * best.deviation / np.abs(task.y[:, 0]), best.relative_error[0]

    rounds = max(2, round(task.effort.rounds * min(1, 400 / n)))
    held_out, count = np.full((rounds, n), np.nan), rounds * _FOLDS

    def tested(number: int) -> tuple[Trainee, float]:
        turn, k = divmod(number, _FOLDS)
        ranks = np.random.default_rng([task.settings.seed, turn]).permutation(n).argsort()
        trainee = committee.trained(number, fold := Fold(ranks % _FOLDS == k))
        held_out[turn, fold.held] = trainee.training(trainee.t[:, fold.held])
        return trainee, float(rms(((held_out[turn] - committee.z) * stretch)[fold.held]))

    task.progress("training networks", 0)
    scouts = spread(tested, range(_SCOUTS))
    if min(missed for _, missed in scouts) > _HOPE * rival and not best.model.is_rough:
        return
    task.progress("training networks", _SCOUTS / count)
    trainees = [trainee for trainee, _ in scouts + spread(tested, range(_SCOUTS, count))]
    spread(lambda trainee: trainee.training.run(trainee.t, committee.z, _FINAL_STEPS), trainees)
    yield committee.model(committee.typical(trainees), held_out)
