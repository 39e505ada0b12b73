"""A model that is the mean of several small networks.

Each is first trained without a fold of the runs, which gives honest held-out predictions. The best
third go on to see them all. Their own linearised leave-one-out error is too hopeful to choose by.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import cast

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
from ...model import Model, together_with
from ...task import Task
from ..base import best_kernel, to_bits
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
_STEPS, _FINAL_STEPS = 200, 200
_KEPT = 6
_BITS = 20  # of the runs, as networks see them
# Of the first few networks, one must come within this factor of the best model's error.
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
    return to_bits(3 * warped(x, warps).T - 1.5, _BITS)


@dataclass(frozen=True, eq=False)
class Lesson:
    """What networks are to learn: one output's runs, on a scale that suits them."""

    name: str
    transform: Transform
    values: np.ndarray  # transformed
    unit: float
    stretch: np.ndarray  # from errors in z to multiples of the error of its best model so far
    is_rough: bool  # by that model's account

    @classmethod
    def of(cls, task: Task, ranking: list[Assessment]) -> "Lesson":
        best, kernel, y = ranking[0], best_kernel(ranking), task.y[:, 0]
        transform = task.scale_of((kernel.target if kernel else best.model).transform)
        centred = (values := transform.forward(y)) - values.mean()
        # The longer tail is put above, so that the output's sign cannot matter.
        unit = float(np.copysign(size := rms(centred), np.sum((centred / size) ** 3)))
        stretch = np.abs(transform.slope(values) * unit)
        if task.spans_decades:
            stretch /= np.abs(y) * best.relative_error
        else:
            stretch /= best.deviation * np.maximum(best.error, best.missed)
        return cls(task.outputs[0], transform, values, unit, stretch, best.model.is_rough)

    @property
    def z(self) -> np.ndarray:
        return to_bits((self.values - self.values.mean()) / self.unit, _BITS)


class Committee:
    """Networks for one or more outputs at the task's runs."""

    def __init__(self, task: Task, outputs: list[Lesson]) -> None:
        self.task, self.outputs, self.z = task, outputs, np.array([each.z for each in outputs])

    def trained(self, number: int, fold: Fold) -> Trainee:
        """The number sets the shape, the start, and whether more logarithms are taken."""
        sites, shape = self.task.sites, _SHAPES[number % len(_SHAPES)]
        bends = sites.logarithms.physical if number % 3 else sites.logarithms.even
        warps = sites.reaching(sites.scaling.warps(bends))
        rows = np.flatnonzero(~fold.held)
        growth = np.clip(self.z[:, rows].size / 250, 1, 3) ** 0.3
        shape = Architecture(tuple(round(k * growth) for k in shape.widths), shape.activations)
        rng = np.random.default_rng([self.task.settings.seed, number])
        training = Training(shape, len(warps), len(self.outputs), rng)
        trainee = Trainee(warps, _seen(self.task.x, warps), training)
        training.run(trainee.t[:, rows], self.z[:, rows], _STEPS)
        return trainee

    def demerits(self, trainees: list[Trainee]) -> np.ndarray:
        """For each output, their ranks by evidence and by nearness to the median of all.

        Evidence finds those that fit best, and nearness leaves out any that stray between the runs.
        """
        probes = np.vstack([self.task.sites.probes[:2048], self.task.x[:32]])
        values = np.array([trainee(probes) for trainee in trainees])
        by_nearness = rms((values - np.median(values, axis=0)).T).argsort().argsort()
        by_evidence = np.argsort([trainee.training.score for trainee in trainees]).argsort()
        return by_evidence + 2 * by_nearness

    def mean_of(self, k: int, trainees: list[Trainee]) -> Ensemble:
        networks, share = (self._network(k, trainee) for trainee in trainees), 1 / len(trainees)
        members = (Member(each, Transform(), share, share, 0.0) for each in networks)
        return Ensemble(tuple(members), abs(self.outputs[k].unit))

    def _network(self, k: int, trainee: Trainee) -> Network:
        training, output = trainee.training, self.outputs[k]
        *hidden, last = training.layers(k)
        last *= output.unit
        last[0, -1] += output.values.mean()
        form = training.bends, (*hidden, last), training.shape.activations
        return Network(trainee.warps, *form, training.eigenvalues(k, trainee.t))

    def without(self, k: int, fold: Fold) -> Expansion:
        return self.mean_of(k, [self.trained(number, fold) for number in range(2)])

    def model(self, k: int, trainees: list[Trainee], held_out: np.ndarray) -> Model:
        """`held_out` has a row of predictions of z for each round of cross-validation."""
        task, output, ensemble = self.task, self.outputs[k], self.mean_of(k, trainees)
        residuals = output.values[:, None] - ensemble.values(task.x)
        noise = float(rms(residuals[:, 0]) / ensemble.unit) ** 2
        misses = self.z[k] - np.median(held_out, axis=0)
        # So few networks can agree on a wrong value by chance.
        scatter = held_out.var(axis=0, ddof=1) + noise
        variance = np.maximum(scatter, (misses / factors.NETWORK_MISSES) ** 2)
        solution = Solution(
            expansion=ensemble,
            solver="Levenberg-Marquardt, with the weight decay as a ridge",
            precision=Precision.FLOAT64,
            residuals=residuals,
            held_out=misses[:, None] * output.unit,
            held_out_variance=variance,
            amplitude=np.array([factors.NETWORK_SCATTER * ensemble.unit]),
            freedom=factors.NETWORK_FREEDOM,  # low, since each fold's networks saw fewer runs
        )
        others = [each.name for each in self.outputs if each is not output]
        traces = [cast(Network, each.expansion).eigenvalues.sum() for each in ensemble.members]
        return Model(
            np.arange(len(task.y)),
            solution,
            output.transform,
            f"the mean of {len(trainees)} small neural networks, which learned where the response "
            f"bends or jumps{together_with(others)}{task.in_logarithms(task.sites.scaling.bends)}",
            partial(self.without, k),
            noise=noise,
            is_rough=output.is_rough,
            has_fronts=True,
            ridge=len(task.y) / float(np.median(traces)),
        )

    def models(self) -> Iterator[Model]:
        """One for each output, unless the first few networks show no hope of a gain."""
        task, n = self.task, len(self.task.y)
        rounds = max(2, round(task.effort.rounds * min(1, 400 / n)))
        held_out, count = np.full((rounds, *self.z.shape), np.nan), rounds * _FOLDS
        stretch = np.array([each.stretch for each in self.outputs])

        def tested(number: int) -> tuple[Trainee, float]:
            turn, k = divmod(number, _FOLDS)
            ranks = np.random.default_rng([task.settings.seed, turn]).permutation(n).argsort()
            trainee = self.trained(number, fold := Fold(ranks % _FOLDS == k))
            held_out[turn][:, fold.held] = trainee.training(trainee.t[:, fold.held])
            return trainee, rms(((held_out[turn] - self.z) * stretch).T[fold.held]).min()

        task.progress("training networks", 0)
        scouts = spread(tested, range(_SCOUTS))
        is_rough = any(each.is_rough for each in self.outputs)
        if min(missed for _, missed in scouts) > _HOPE and not is_rough:
            return
        task.progress("training networks", _SCOUTS / count)
        trainees = [trainee for trainee, _ in scouts + spread(tested, range(_SCOUTS, count))]
        finalists = max(count // 3, _KEPT + 2)
        trainees = _best(trainees, self.demerits(trainees).sum(axis=0), finalists)
        spread(lambda trainee: trainee.training.run(trainee.t, self.z, _FINAL_STEPS), trainees)
        for k, demerits in enumerate(self.demerits(trainees)):
            yield self.model(k, _best(trainees, demerits, _KEPT), held_out[:, k])


def _best(trainees: list[Trainee], demerits: np.ndarray, count: int) -> list[Trainee]:
    return [trainees[number] for number in np.argsort(demerits, kind="stable")[:count]]
