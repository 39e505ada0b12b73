"""Models that are one sum of kernels: searching for the kernel, and solving with it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ....compute.doubledouble import Precision
from ....compute.threads import serial_blas
from ....data.observations import Observations
from ....expansions.base import Expansion, Solution
from ....expansions.kernel import solve as dense
from ....expansions.kernel.solve import is_smooth
from ....expansions.transform import Transform
from ....model import factors
from ....wording import counted, listed
from ...assessment.error_bars import Assessment
from ...average import WITHIN_REACH
from ...locations import Fold
from ...model import Model
from ...target import Target, transforms_for
from ...task import Task
from .family import Term
from .likelihood import slope_ridges
from .moves import AMBITIOUS, MOVES, baseline, openings, toggle_growth
from .search import TRUSTED_RUNS, KernelSearch
from .trial import Trial

_FLAT = 6.0  # a length scale, in diagonals of the runs' box
_VISIBLE_BEND = 0.3
_ROUGH = ("Matérn 1/2", "Matérn 3/2")
_RETUNING_STEPS = 6
_MOST_GAINED = 30  # the factor by which a solve on three times the searched runs may do better


def searched_kernels(task: Task, ranking: list[Assessment]) -> Iterator[Model]:
    """The likeliest kernel, and each other whose held-out error leaves it a chance."""
    rows = task.subset(task.effort.searched)
    leader, *others = search_kernels(task, rows, transforms_for(task))
    yield kernel_model(task, leader, rows)
    for trial in others:
        rival = max(ranking[0].error[0], leader.held_out_error())
        if trial.held_out_error() < WITHIN_REACH * rival:
            yield kernel_model(task, trial, rows)


def kernel_on_more_runs(task: Task, ranking: list[Assessment]) -> Iterator[Model]:
    """The best kernel on as many runs as one solve takes, so that solvers change without a step."""
    searched = next((each for each in ranking if each.model.trial), None)
    if not searched or not searched.model.trial or len(searched.model.rows) == len(task.y):
        return
    if len(task.y) < 3 * task.effort.solved or searched.error < _MOST_GAINED * ranking[0].error:
        rows, trial = task.subset(task.effort.solved), searched.model.trial
        task.progress(f"tuning on {len(rows):,} runs", 0)
        budget = task.budget(rows) / 2
        target = Target.of(task, rows, trial.target.transform)
        yield kernel_model(task, retuned(trial, target, task.effort.steps, budget), rows)


def search_kernels(
    task: Task, rows: np.ndarray, transforms: list[Transform], share: float = 1
) -> list[Trial]:
    """The trials worth solving, the likeliest first."""
    tick = partial(task.progress, "searching for a kernel")
    # On a few runs, or on a few levels, a tuned amplitude is too sure of where it is small.
    may_grow = len(rows) > TRUSTED_RUNS and not task.sites.levels
    moves = [*MOVES, toggle_growth] if may_grow else MOVES
    moves = [each for each in moves if each not in AMBITIOUS] if task.has_many_inputs else moves
    search = KernelSearch(task.budget(rows) * share, task.effort.steps, tick, moves)
    with serial_blas():
        return search.run([Target.of(task, rows, transform) for transform in transforms])


def flat_kernel(task: Task) -> Model:
    """For runs too few to tune it. It is nearly a plane, and bends only as they demand."""
    target = Target.of(task, rows := np.arange(len(task.y)), Transform())
    fixed = {("ridge", 0): np.array(-25.0), ("length", 0): np.log(_FLAT * len(task.inputs) ** 0.5)}
    model = kernel_model(task, Trial(baseline(target), target, [fixed]), rows)
    return replace(model, solution=replace(model.solution, optimism=1.0), widening=1.0)


def tame_kernel(task: Task, transform: Transform) -> Trial:
    target = Target.of(task, np.arange(len(task.y)), transform)
    trial = Trial(baseline(target), target, next(openings(target))[1])
    trial.improve(_RETUNING_STEPS * 2)
    return trial


def retuned(
    trial: Trial, target: Target, steps: int, budget: float, unbent: Sequence[int] = ()
) -> Trial:
    """The trial carried over to another target, for one step and as many more as the budget buys.

    It may also start without the warps of the `unbent` inputs, if the target has no use for them.
    """
    p, starts = trial.parameters, [trial.parameters]
    if trial.family.warped and unbent:
        straight = np.isin(range(trial.family.dim), unbent)
        starts.append({**p, ("bend", 0): np.where(straight, 0, p["bend", 0])})
    moved = Trial(trial.family, target, starts)
    if moved.failed:
        moved = Trial(trial.family, target, [{**p, ("ridge", 0): p["ridge", 0] + 7}])
    for step in range(steps):
        if moved.work < budget or step < 1:
            moved.improve(1)
    return moved


def relearned(task: Task, trial: Trial, rows: np.ndarray, fold: Fold) -> tuple[Trial, np.ndarray]:
    """The trial tuned again on those of its runs that the fold leaves, and those runs."""
    rest = fold.split(rows)[0]
    if not np.ptp(task.y[rest]):
        return trial, rest
    budget = task.budget(rows) / (4 * max(len(task.sites.folds), 1))
    steps = _RETUNING_STEPS * (task.size(rest) <= task.effort.searched)
    target = Target.of(task, rest, trial.target.transform)
    moved = retuned(trial, target, steps, budget, fold.inputs)
    return trial if moved.failed else moved, rest


def solve_trial(task: Task, trial: Trial, data: Observations) -> tuple[Solution, float]:
    """The trial's kernel fitted to the observations, and the ridge that it took."""
    kernel = trial.kernel(task.sites.scaling.low, task.sites.scaling.high)
    kernel = replace(kernel, warps=task.sites.reaching(kernel.warps))
    learned, needed = float(np.exp(trial.theta[0])), trial.needed_ridge
    as_tuned = needed == learned or trial.ridge_is_idle
    attempts = [(needed, trial.point.system.precision if as_tuned else Precision.DOUBLE_DOUBLE)]
    attempts = list(dict.fromkeys([*attempts, (needed, Precision.DOUBLE_DOUBLE)]))
    attempts += [(learned * 100.0**k, Precision.DOUBLE_DOUBLE) for k in range(16)]
    for ridge, precision in attempts:
        ridges = ridge + slope_ridges(trial.family, trial.theta, data)
        solution = dense.solve(kernel, data, ridges, precision, constant=True)
        is_solved = solution and dense.meets_equations(solution, data.values, ridges, 0.05)
        if solution and is_solved and is_smooth(solution.expansion, data.values):
            return solution, ridge
    raise ArithmeticError(f"no ridge makes {kernel} solvable")


def kernel_model(task: Task, trial: Trial, rows: np.ndarray) -> Model:
    """The trial's kernel on the runs that it was tuned to."""
    transform = trial.target.transform
    solution, ridge = solve_trial(task, trial, task.observations(rows, transform))
    return Model(
        rows,
        replace(solution, optimism=trial.optimism()[:, None]),
        transform,
        describe(trial, task),
        partial(_without, task, trial, rows),
        noise=ridge,
        ridge=ridge / trial.prior_variance,
        widening=trial.widening,
        steepening=factors.STEEPENING,
        is_rough=any(name in _ROUGH for term in trial.family.terms for name in term.profiles),
        trial=trial,
    )


def _without(task: Task, trial: Trial, rows: np.ndarray, fold: Fold) -> Expansion | None:
    if len(fold.split(rows)[0]) < 2:
        return None
    tuned, rest = relearned(task, trial, rows, fold)
    return solve_trial(task, tuned, task.observations(rest, trial.target.transform))[0].expansion


def describe(trial: Trial, task: Task) -> str:
    inputs = task.inputs
    terms = [_describe(term, inputs) for term in trial.family.terms]
    text = " plus ".join(terms)
    if len(terms) > 1 and len(set(terms)) == 1:
        text = f"a sum of {len(terms)} terms, each {terms[0]}"
    if trial.family.trend:
        text += f" plus a multiple of {inputs[-1]} and a plane"
    if trial.family.growing:
        text += ", with an amplitude that varies"
    if trial.family.gradient_ridges:
        text += ", with a ridge of their own for the gradients"
    text += task.in_logarithms(trial.family.scale)
    for k in trial.family.roots:
        text += f", in {inputs[k]} to the power {trial.power(k):.3g}"
    for latent in trial.family.latents:
        coordinates = counted(latent.rank, "learned coordinate")
        text += f"; with the levels of {inputs[latent.input]} placed in {coordinates}"
    bends = trial.parameters.get(("bend", 0), np.zeros(len(inputs)))
    if bent := np.compress(np.abs(bends) > _VISIBLE_BEND, inputs).tolist():
        return f"{text}; with a learned warp of {listed(bent, 6)}"
    return f"{text}; with slightly warped inputs" if trial.family.warped else text


def _describe(term: Term, inputs: tuple[str, ...]) -> str:
    kinds = list(dict.fromkeys(term.profiles))
    if not term.tensor:
        oblique = f" with {counted(term.directions, 'oblique direction')}"
        return f"a radial {kinds[0]} kernel{oblique if term.directions else ''}"
    if len(kinds) == 1:
        return f"a weighted product of {kinds[0]} kernels"
    users = [np.compress(np.equal(term.profiles, kind), inputs) for kind in kinds]
    parts = [f"{kind} in {listed(names, 4)}" for kind, names in zip(kinds, users, strict=True)]
    return f"a weighted product of kernels ({'; '.join(parts)})"
