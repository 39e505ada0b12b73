"""A campaign so far, as its driver and its goal see it."""

from functools import partial

import numpy as np

from ..data.settings import Settings
from ..domains import Domain
from ..surrogate import Surrogate, fit
from .failures import judged
from .journal import Journal
from .records import Round, Run, points_of, values_of


class History:
    """Runs end in other threads at any time, but show here only after `update` has judged them."""

    def __init__(self, journal: Journal, domain: Domain, settings: Settings) -> None:
        self.journal, self.domain, self.settings = journal, domain, settings
        self._models: dict[tuple[int, ...], Surrogate] = {}
        self.update()

    def update(self) -> None:
        self.runs = self.journal.review(partial(judged, codes=self.settings.failed))
        self.succeeded = [run for run in self.runs if run.succeeded]
        self.failed = [run for run in self.runs if run.failed]
        self.unfinished = [run for run in self.runs if run.outcome is None]

    @property
    def rounds(self) -> list[Round]:
        return self.journal.rounds

    @property
    def spent(self) -> int:
        """The runs that count against the budget."""
        return sum(run.round > 0 for run in self.runs)

    def points(self, runs: list[Run]) -> np.ndarray:
        return points_of(runs, self.domain.dim)

    def model(self, seen: int | None = None) -> Surrogate:
        """Of the first so many runs that succeeded, or of all. The latest two are remembered."""
        runs, settings = self.succeeded[:seen], self.settings
        if (key := tuple(run.number for run in runs)) not in self._models:
            latest = fit(
                self.points(runs),
                values_of(runs),
                domain=self.domain,
                transform=settings.transform,
                effort=settings.effort,
                failed=settings.failed,
                seed=settings.seed,
                inputs=self.domain.names,
                outputs=self.journal.outputs,
            )
            self._models = {**dict([*self._models.items()][-1:]), key: latest}
        return self._models[key]
