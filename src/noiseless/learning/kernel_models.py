"""Finalists that are one sum of kernels: searching for the kernel, and solving with it."""

from dataclasses import replace

import numpy as np

from ..compute.doubledouble import Precision
from ..compute.threads import serial_blas
from ..errors import InputError
from ..expansions import dense
from ..expansions.base import Solution, rms
from ..model.response import Transform
from ..wording import counted, listed
from .effort import Effort
from .family import Term
from .finalists import Finalist
from .search import Search
from .target import Target
from .task import Task
from .trial import Trial

_MOST_LINES = 6
_VISIBLE_BEND = 0.3
_ROUGH = ("Matérn 1/2", "Matérn 3/2")


def transforms_for(task: Task) -> list[Transform]:
    y, wanted = task.y, task.settings.transform
    one_sign = (y > 0).all() or (y < 0).all()
    if wanted == "log" and not one_sign:
        raise InputError(
            f"transform='log' needs {listed(task.outputs, 3)} to keep one sign, "
            f"but values range from {y.min():g} to {y.max():g}"
        )
    log = Transform(float(np.quantile(y, 0.5, method="lower")))
    if wanted == "log":
        return [log]
    # Over a narrow range the logarithm is nearly linear, and only adds rounding.
    worthwhile = wanted == "auto" and one_sign and np.abs(y).max() > 1.2 * np.abs(y).min()
    return [Transform(), log] if worthwhile else [Transform()]


def _target(task: Task, rows: np.ndarray, transform: Transform) -> Target:
    return Target((task.x[rows] - task.low) / (task.high - task.low), task.y[rows, 0], transform)


def search_kernels(task: Task, rows: np.ndarray, transforms: list[Transform]) -> list[Trial]:
    """The trials worth solving, the likeliest first."""
    effort = Effort.of(task)
    search = Search(
        effort.budget_for(len(rows)),
        effort.steps,
        lambda done: task.progress("searching for a kernel", done),
    )
    with serial_blas():
        return search.run([_target(task, rows, transform) for transform in transforms])


def retuned(task: Task, trial: Trial, rows: np.ndarray) -> Trial:
    """The trial carried over to more runs, for as many steps as half the search's budget buys."""
    task.progress(f"tuning on {len(rows):,} runs", 0)
    effort, p = Effort.of(task), trial.parameters
    larger = Trial(trial.family, _target(task, rows, trial.target.transform), [p])
    if larger.failed:
        larger = Trial(trial.family, larger.target, [{**p, ("ridge", 0): p["ridge", 0] + 7}])
    budget = effort.budget_for(len(rows)) / 2
    for step in range(effort.steps):
        if larger.work < budget or step < 1:
            task.progress(f"tuning on {len(rows):,} runs", min(larger.work / budget, 1))
            larger.improve(1)
    return larger


def solve_trial(
    task: Task, trial: Trial, rows: np.ndarray, z: np.ndarray
) -> tuple[Solution, float]:
    """The trial's kernel fitted to the columns of z at these runs, and the ridge that it took."""
    kernel = trial.kernel(task.low, task.high)
    learned, needed = float(np.exp(trial.theta[0])), trial.needed_ridge()
    as_tuned = needed == learned or trial.ridge_is_idle
    attempts = [(needed, trial.point.system.precision if as_tuned else Precision.DOUBLE_DOUBLE)]
    attempts += [(learned * 100.0**k, Precision.DOUBLE_DOUBLE) for k in range(16)]
    for ridge, precision in attempts:
        ridges = np.full(len(z), ridge)
        solution = dense.solve(kernel, task.x[rows], z, ridges, precision, constant=True)
        if solution and dense.meets_equations(solution, z, ridges, 0.05):
            return solution, ridge
    raise ArithmeticError(f"no ridge makes {kernel} solvable")


def dense_finalist(task: Task, trial: Trial, rows: np.ndarray) -> Finalist:
    """The trial's kernel on the runs that it was tuned to."""
    transform = trial.target.transform
    solution, ridge = solve_trial(task, trial, rows, transform.forward(task.y[rows]))
    return Finalist(
        task,
        rows,
        replace(solution, held_out=solution.held_out * trial.optimism()[:, None]),
        transform,
        describe(trial, task.inputs),
        rough=any(name in _ROUGH for term in trial.family.terms for name in term.profiles),
        ridge=ridge,
        size=trial.size,
        caution=trial.caution,
        doubt=_doubt_between_lines(task, solution, transform.forward(task.y[rows])),
    )


def _doubt_between_lines(task: Task, solution: Solution, z: np.ndarray) -> float:
    """How much worse the fit is calibrated when a whole line of a grid is held out.

    One run of a grid can be predicted exactly from its row and its column, which says nothing
    of what lies between them.
    """
    fit, scores = solution.expansion, []
    assert isinstance(fit, dense.KernelSum)
    lines = [(k, place) for place in (0.3, 0.7) for k in task.gridded]
    for k, place in lines[:_MOST_LINES]:
        column = fit.centres[:, k]
        levels = np.unique(column)
        held = column == levels[round(place * (len(levels) - 1))]
        if (~held).sum() < 2:
            continue
        rest = fit.centres[~held], z[~held], fit.ridge[~held]
        if refit := dense.solve(fit.kernel, *rest, solution.precision, constant=True, keep=True):
            errors = (z[held] - refit.expansion.values(fit.centres[held]))[:, 0]
            variance = refit.expansion.variance(fit.centres[held]) + fit.ridge[held]
            scores.append(rms(errors / np.sqrt(np.maximum(variance, solution.precision.eps))))
    usual = rms(solution.held_out[:, 0] / np.sqrt(solution.held_out_variance))
    return max(1.0, float(rms(np.array(scores)) / usual)) if scores and usual else 1.0


def describe(trial: Trial, inputs: tuple[str, ...]) -> str:
    terms = [_describe(term, inputs) for term in trial.family.terms]
    text = " plus ".join(terms)
    if len(terms) > 1 and len(set(terms)) == 1:
        text = f"a sum of {len(terms)} terms, each {terms[0]}"
    bends = trial.parameters.get(("bend", 0), np.zeros(len(inputs)))
    if bent := np.compress(np.abs(bends) > _VISIBLE_BEND, inputs).tolist():
        return f"{text}; with a learned warp of {listed(bent, 6)}"
    return text + "; with slightly warped inputs" * trial.family.warped


def _describe(term: Term, inputs: tuple[str, ...]) -> str:
    kinds = list(dict.fromkeys(term.profiles))
    if not term.tensor:
        oblique = f" with {counted(term.directions, 'oblique direction')}" * bool(term.directions)
        return f"a radial {kinds[0]} kernel{oblique}"
    if len(kinds) == 1:
        return f"a weighted product of {kinds[0]} kernels"
    users = [np.compress(np.equal(term.profiles, kind), inputs) for kind in kinds]
    parts = [f"{kind} in {listed(names, 4)}" for kind, names in zip(kinds, users, strict=True)]
    return f"a weighted product of kernels ({'; '.join(parts)})"
