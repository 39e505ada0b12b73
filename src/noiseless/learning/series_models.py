"""Finalists that are sparse Legendre series."""

from dataclasses import dataclass, replace

import numpy as np

from ..compute.threads import slices
from ..expansions import legendre
from ..expansions.base import Solution, rms
from ..kernels.structure import Warp, warped
from ..model.response import Transform
from ..wording import counted, listed
from .calibration import ROUNDING_LEVEL
from .finalists import Finalist
from .sparse import FEWEST_ROWS, Spectrum, learn_spectrum
from .target import Target
from .task import Task
from .trial import Trial

_HEAT = 200  # terms with which the views compete, before the best goes on alone
_ROWS_PER_TERM = 20  # more add little accuracy to a least-squares fit of exact data
_MOST_CONSIDERED = 200_000
_FOLDS = 10
_ENOUGH_HELD_OUT = 200


@dataclass(frozen=True, eq=False)
class View:
    """The runs through one choice of input warps and output transform."""

    task: Task
    warps: tuple[Warp, ...]
    transform: Transform
    words: str

    def evened(self, count: int) -> np.ndarray:
        """Some of the runs, drawn so that the first few already fill the warped cube evenly.

        A warp or a cluster leaves parts of the cube thinly sampled, where a series would stray.
        """
        order = self.task.order[:_MOST_CONSIDERED]
        if len(order) <= FEWEST_ROWS:
            return order
        bins = np.minimum(8 * warped(self.task.x[order], self.warps).T, 7).astype(int)
        crowding = np.sum([np.log(np.bincount(column)[column]) for column in bins], axis=0)
        luck = np.random.default_rng(self.task.settings.seed).gumbel(size=len(order))
        return order[np.argsort(crowding - luck)[: max(count, FEWEST_ROWS)]]

    def learn(self, rows: np.ndarray, most: int, rival: float = np.inf) -> Spectrum:
        target = Target(warped(self.task.x[rows], self.warps), self.task.y[rows, 0], self.transform)
        tick = lambda done: self.task.progress("growing a sparse spectrum", done)  # noqa: E731
        return learn_spectrum(target.t, target.z, target.stretch, most, rival, tick)

    def solve(self, rows: np.ndarray, spectrum: Spectrum) -> Solution:
        z = self.transform.forward(self.task.y[rows])
        return legendre.solve(self.warps, spectrum.degrees, self.task.x[rows], z)


def views(task: Task, transforms: list[Transform], leader: Trial | None) -> list[View]:
    """Plain inputs, logarithms of the positive ones, and the warps that a kernel learned."""
    low, high = task.low, task.high
    positive = (low > 0) & (high > 1.05 * low)
    choices = [(np.zeros(len(low)), transform, "") for transform in transforms]
    if positive.any():
        bends = np.log(np.where(positive, high, 1) / np.where(positive, low, 1))
        words = f", in the logarithms of {listed(np.compress(positive, task.inputs), 6)}"
        choices += [(bends, transform, words) for transform in transforms]
    if leader and leader.family.warped:
        bends = np.array([warp.bend for warp in leader.kernel(low, high).warps])
        choices.append((bends, leader.target.transform, ", in inputs with learned warps"))
    return [
        View(task, tuple(map(Warp, low.tolist(), high.tolist(), bends.tolist())), transform, words)
        for bends, transform, words in choices
    ]


def series_finalist(task: Task, options: list[View], most: int, rival: float) -> Finalist | None:
    """The best series of at most `most` terms, unless it cannot beat the rival's error."""
    most = min(most, len(task.x) // 2)
    bar = rival if most <= _HEAT else np.inf
    if most < 3:
        return None
    orders = [view.evened(_ROWS_PER_TERM * most) for view in options]
    heats = [
        view.learn(rows, min(most, _HEAT), bar) for view, rows in zip(options, orders, strict=True)
    ]
    # Plainer views come first, and a later one must be clearly better.
    best = int(np.argmin([max(heat.error, 1e-14) * 1.2**k for k, heat in enumerate(heats)]))
    view, spectrum, order = options[best], heats[best], orders[best]
    if most > _HEAT and len(spectrum.degrees) > _HEAT / 2:
        spectrum = view.learn(order, most, rival)
    terms = len(spectrum.degrees)
    if spectrum.error * len(order) / (len(order) - terms) > rival:
        return None

    solution = view.solve(order, spectrum)
    # Chance cannot flatter a series that has runs to spare, or that fits them to rounding.
    doubtful = len(order) < 10 * terms and spectrum.error > ROUNDING_LEVEL
    optimism = _optimism(view, order, most, solution, terms) if doubtful else 1
    finalist = Finalist(
        task,
        order,
        replace(solution, held_out=solution.held_out * optimism),
        view.transform,
        f"a Mercer kernel with a sparse spectrum: {counted(terms, 'Legendre term')} "
        f"of degree up to {spectrum.degrees.max()}{view.words}",
        caution=1 + terms / len(order),
        handicap=1.5,  # a polynomial strays fastest in the corners, where no run can show it
    )
    return finalist if finalist.held_out_error < rival else None


def _optimism(view: View, order: np.ndarray, most: int, solution: Solution, terms: int) -> float:
    """How much the choice of terms flatters leave-one-out, found by choosing again without a fold.

    A fold also takes away runs, and that can cost a nearly exact series many digits. So the worst
    quarter of the folds is set aside, and no more is charged than choosing among pure noise was
    seen to gain.
    """
    ratios = []
    for fold in slices(len(order), -(-len(order) // _FOLDS)):
        rest, held = np.delete(order, fold), order[fold]
        series = view.solve(rest, view.learn(rest, min(most, len(rest) * 5 // 9))).expansion
        errors = view.transform.forward(view.task.y[held]) - series.values(view.task.x[held])
        honest = rms(errors[:, 0] / np.sqrt(series.variance(view.task.x[held])))
        flattered = rms(solution.held_out[:, 0] / np.sqrt(solution.held_out_variance))
        ratios.append(honest / (flattered + 1e-300))
        if fold.stop >= _ENOUGH_HELD_OUT:
            break
    return float(np.clip(np.quantile(ratios, 0.75), 1, (1 - terms / len(order)) ** -3.5))
