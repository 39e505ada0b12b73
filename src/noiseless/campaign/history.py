"""A campaign so far, as its driver and its goal see it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..data.fields import MOST_SEPARATE
from ..domains import Domain, default_names
from ..learning.fit import fit_runs
from ..learning.match_columns import named_as
from ..learning.warm_start import WarmStart
from ..model.fitted import Fitted
from ..model.relative import keeps_sign
from ..region.failures import FailureRegion
from ..region.neighbours import farthest
from ..runs.runs import Runs
from ..runs.screening import within_bounds
from ..runs.settings import Settings
from ..sampling.extremes import extremes
from ..sampling.pool import Pool, unit_coordinates
from ..surrogate import Surrogate
from .journal.journal import Journal
from .records import Round, Run, gradients_of, judged, points_of, values_of
from .rounding import roundings, slack_of

_POOL = 4096


class History:
    """Runs end in other threads at any time, but show here only after `update` has judged them.

    Its points hold each level as its code, and so its models are `coded`.
    """

    def __init__(self, journal: Journal, domain: Domain, settings: Settings) -> None:
        self.journal, self.domain, self.settings = journal, domain, settings
        self._models: dict[tuple[Any, ...], Surrogate] = {}
        self._inside: dict[int, bool] = {}
        self._full, self._quick = WarmStart(), WarmStart(quick=True)
        self._local = WarmStart(crowded=True)
        self.update()

    def update(self) -> None:
        self.runs = self.journal.review(partial(judged, codes=self.settings.failed))
        self.succeeded = [run for run in self.runs if run.succeeded]
        self.failed = [run for run in self.runs if run.failed]
        self.unfinished = [run for run in self.runs if run.outcome is None]
        if self.journal.columns or self.succeeded:  # a mistaken name need not wait for a fit
            self._settings_in_order()

    @property
    def rounds(self) -> list[Round]:
        return self.journal.rounds

    @property
    def spent(self) -> int:
        """The runs that count against the budget."""
        return sum(run.round > 0 for run in self.runs)

    def points(self, runs: list[Run]) -> np.ndarray:
        return points_of(runs, self.domain.dim)

    @property
    def eligible(self) -> np.ndarray:
        """Which runs that succeeded may be the answer. One that the user brought may lie outside
        the domain. One that was asked for lies inside, but for rounding.
        """
        new = [run for run in self.succeeded if run.number not in self._inside]
        inside = self.domain.contains(self.points(new))
        self._inside |= {run.number: each for run, each in zip(new, inside, strict=True)}
        return np.array([run.round or self._inside[run.number] for run in self.succeeded], bool)

    @property
    def failures(self) -> FailureRegion:
        runs = self.points(self.succeeded), self.points(self.failed)
        return FailureRegion(*runs, self.domain.kinds, self.domain)

    def worth_running(self, x: np.ndarray) -> np.ndarray:
        """Those of the points that are new, and not among runs that failed."""
        x = Pool.even(x).without(self.points(self.runs)).points if len(x) else x
        return x[self.failures.worth_running(x)] if self.succeeded else x

    def candidates(self) -> np.ndarray:
        """For runs that no model steers. They continue one Sobol sequence, until it is used up."""
        rng = np.random.default_rng([self.settings.seed, len(self.runs) // (_POOL // 4), 1])
        return self.worth_running(self.untried(Pool.of(self.domain, _POOL, rng).points))

    def untried(self, x: np.ndarray) -> np.ndarray:
        """Of a sequence that is drawn again and again, the points that no run may be a rounding of.

        Those that were asked for are among its first.
        """
        made, first = self.points(self.runs), x[: 4 * len(self.runs)]
        pairs = roundings(made, first, self.domain, slack_of(made)) if len(first) else ()
        return np.delete(x, np.array([k for *_, k in pairs], int), axis=0)

    def fill_gaps(
        self, count: int, among: np.ndarray | None = None, chosen: np.ndarray | None = None
    ) -> np.ndarray:
        """Up to `count` of some points, or of the candidates: each the farthest from all runs, and
        from those that are `chosen` already.
        """
        among, taken = self.candidates() if among is None else among, self.points(self.runs)
        taken = taken if chosen is None else np.vstack([taken, chosen])
        unit, unit_taken = unit_coordinates(self.domain, among, taken)
        return among[farthest(unit, unit_taken, count)]

    def extremes(self, count: int, chosen: np.ndarray | None = None) -> np.ndarray:
        """Up to `count` corners and the like that no run has reached, where new regimes begin."""
        taken = np.vstack([self.points(self.runs), self.points([]) if chosen is None else chosen])
        rng, failures = np.random.default_rng([self.settings.seed, 0, 2]), self.failures
        return extremes(self.domain, taken, count, rng, lambda x: ~failures.holds(x))[:count]

    @property
    def outputs(self) -> Sequence[str]:
        """Their names in its models, which may be known only once a run has succeeded."""
        return self.journal.outputs or default_names("y", self.journal.width or 1)

    @property
    def values(self) -> np.ndarray:
        """Of the runs that succeeded, (n, m)."""
        return values_of(self.succeeded).reshape(len(self.succeeded), self.journal.width or 1)

    def model(self, seen: int | None = None, relative: bool = False, effort: str = "") -> Surrogate:
        """Of the first so many runs that succeeded, or of all, as `fit` would make it.

        If `relative`, it is chosen for the error of ln(prediction / truth). An `effort` overrules
        the campaign's.
        """
        return self._remembered(self._full_fit, self.succeeded[:seen], relative, effort)

    def local_model(self, seen: int | None = None) -> Surrogate:
        """As `model`, for runs that gather around one design, and so are no levels of a grid."""
        return self._remembered(self._local_fit, self.succeeded[:seen])

    def quick_model(
        self, seen: int | None = None, plain: Sequence[int] = (), only: Sequence[int] = ()
    ) -> Surrogate:
        """The same runs, fitted in a fraction of the time, for a goal that fits after every run.

        The `plain` outputs take no logarithm unless one was asked for. With one, an output that has
        kept its sign so far could never be expected to cross zero. If `only` lists outputs, the
        model has just those, in that order.
        """
        return self._remembered(self._quick_fit, self.succeeded[:seen], tuple(plain), tuple(only))

    def _remembered(self, fit: Callable[..., Fitted], runs: list[Run], *how: Any) -> Surrogate:
        """The latest two are kept."""
        if (key := (fit.__name__, how, *(run.number for run in runs))) not in self._models:
            model = Surrogate(fit(runs, *how)).coded
            self._models = {**dict([*self._models.items()][-1:]), key: model}
        return self._models[key]

    def _settings_in_order(self) -> Settings:
        names = self.journal.columns or default_names("y", self.journal.width or 1)
        return self.settings.for_outputs(names)

    def _table(self, runs: list[Run]) -> tuple[Runs, Settings]:
        settings, x, y = self._settings_in_order(), self.points(runs), values_of(runs)
        # Here first, so that a run beyond a bound is called by its number in the journal.
        numbered = Runs.of(x, y, outputs=self.journal.columns, rows=[run.number for run in runs])
        within_bounds(numbered, numbered.y, settings, [])
        table = Runs.of(x, y, self.domain.names, self.journal.outputs)
        table = replace(table, kinds=self.domain.kinds)
        gradients = gradients_of(runs, len(table.outputs))
        cheap = settings.cheap and named_as(settings.cheap, table.outputs)
        return table.with_gradients(gradients), replace(settings, domain=self.domain, cheap=cheap)

    def _full_fit(self, runs: list[Run], relative: bool, effort: str) -> Fitted:
        table, settings = self._table(runs)

        def fitted(transform: Any) -> Surrogate:
            own = replace(settings, transform=transform, effort=effort or settings.effort)
            return Surrogate(fit_runs(table, own, warm=self._full))

        if relative:
            return _for_relative_error(fitted, settings.transform, table.y).fitted
        return fitted(settings.transform).fitted

    def _local_fit(self, runs: list[Run]) -> Fitted:
        return fit_runs(*self._table(runs), warm=self._local)

    def _quick_fit(self, runs: list[Run], plain: tuple[int, ...], only: tuple[int, ...]) -> Fitted:
        table, settings = self._table(runs)
        columns = list(only or range(len(table.outputs)))
        asked, bounds = zip(*map(settings.options, columns), strict=True)
        transforms = [
            "none" if k in plain and each == "auto" else each
            for k, each in zip(columns, asked, strict=True)
        ]
        table = replace(
            table,
            y=table.y[:, columns],
            outputs=tuple(table.outputs[k] for k in columns),
            gradients=None if table.gradients is None else table.gradients[:, columns],
        )
        own = replace(settings, transform=transforms, bounds=bounds, effort="low")
        return fit_runs(table, own, warm=self._quick)


def _for_relative_error(
    fitted: Callable[[np.ndarray], Surrogate], transform: Any, y: np.ndarray
) -> Surrogate:
    """A fit that chooses its transform need not aim at this error, so "log" is tried as well."""
    asked = np.broadcast_to(transform, y.shape[1])
    if not (signed := keeps_sign(y)).all():  # the campaign is over, and its runs still need a model
        return fitted(np.where(signed | (asked != "log"), asked, "auto"))
    own = fitted(asked)
    if not (untried := (asked == "auto") & (own.report.transform != "log")).any():
        return own
    logged = fitted(np.where(untried, "log", asked))
    errors = np.array([np.atleast_1d(model.report.relative_error) for model in (own, logged)])
    if y.shape[1] > MOST_SEPARATE:  # a field stays whole
        errors = errors.max(axis=1, keepdims=True)
    better = untried & (errors[1] < errors[0])
    if not better.any():
        return own
    return logged if (better == untried).all() else fitted(np.where(better, "log", asked))
