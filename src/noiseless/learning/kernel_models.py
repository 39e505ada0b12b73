"""Finalists that are sums of kernels."""

from dataclasses import replace

import numpy as np

from ..compute.doubledouble import Precision
from ..model.report import count, listed
from ..solvers import dense
from .family import Family, Term
from .finalists import Finalist
from .likelihood import diagonal_of
from .task import Task
from .trial import Trial

_VISIBLE_BEND = 0.3


def dense_finalist(task: Task, trial: Trial, rows: np.ndarray) -> Finalist | None:
    """The trial's kernel on these runs, which are the ones that it was tuned to."""
    kernel = trial.family.kernel(trial.theta, task.low.tolist(), task.high.tolist())
    transform, ridge = trial.target.transform, trial.needed_ridge()
    z = transform.forward(task.y[rows])
    attempts = [
        (ridge, trial.point.system.precision),
        (np.exp(trial.theta[0]), Precision.DOUBLE_DOUBLE),
    ]
    if ridge < np.exp(trial.theta[0]) and not trial.ridge_is_idle:
        attempts[0] = ridge, Precision.DOUBLE_DOUBLE
    for ridge, precision in attempts:
        solution = dense.solve(kernel, task.x[rows], z, np.full(len(z), ridge), precision, True)
        if solution and dense.meets_equations(solution, z, np.full(len(z), ridge), 1e-2):
            return Finalist(
                task,
                rows,
                replace(solution, held_out=solution.held_out * trial.optimism()[:, None]),
                transform,
                describe(trial, task.inputs),
                rough=is_rough(trial.family),
                ridge=float(ridge),
                size=diagonal_of(trial.family, trial.theta),
            )
    return None


def is_rough(family: Family) -> bool:
    return any(
        name in ("Matérn 1/2", "Matérn 3/2") for term in family.terms for name in term.profiles
    )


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
        oblique = f" with {count(term.directions, 'oblique direction')}" * bool(term.directions)
        return f"a radial {kinds[0]} kernel{oblique}"
    if len(kinds) == 1:
        return f"a weighted product of {kinds[0]} kernels"
    parts = [
        f"{kind} in {listed(np.compress(np.equal(term.profiles, kind), inputs), 4)}"
        for kind in kinds
    ]
    return f"a weighted product of kernels ({'; '.join(parts)})"
