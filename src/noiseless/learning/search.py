"""The search for a kernel: hill climbing on the evidence, from simple models to richer ones."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from .family import Family
from .moves import MOVES, Move, Proposal, add_direction, openings, rougher, separate, smoother
from .trial import Target, Trial

_TRUSTED_RUNS = 100  # with fewer, a small leave-one-out error may be a fluke
_WORTHWHILE = 2.0  # nats by which a change must improve the evidence


@dataclass
class Search:
    budget: float  # in the trials' units of work
    steps: int
    tick: Callable[[float], None]
    spent: float = 0.0
    tried: set[tuple[Target, Family]] = field(default_factory=set)
    runners_up: list[Trial] = field(default_factory=list)  # just the one with least held-out error

    def run(self, targets: list[Target]) -> list[Trial]:
        """The best trial for each of the targets that stayed in the race, the leader first."""
        n, dim = targets[0].t.shape
        radial = [self._best(target, openings(dim), None) for target in targets]
        radial = _contenders([trial for trial in radial if trial], n + 10)
        leaders = _contenders([self._climb(trial, separate) for trial in radial], n / 4 + 10)
        oblique = next(trial for trial in radial if trial.target is leaders[0].target)
        for move in (rougher, smoother):
            leaders = [self._climb(trial, move) for trial in leaders]
        leaders = _contenders(leaders, n / 8 + 10)
        oblique = self._climb(oblique, add_direction, rival=leaders[0].score)
        if oblique.score < leaders[0].score - _WORTHWHILE:
            leaders = [oblique, *(trial for trial in leaders if trial.target is not oblique.target)]
        while True:
            before = leaders
            for move in MOVES:
                leaders = _contenders([self._climb(trial, move) for trial in leaders], 10)
            if leaders == before:
                break
        # Evidence weighs every run alike, while the RMSE is set by the few hardest.
        closest = min(self.runners_up, key=lambda trial: trial.held_out_error)
        clearly = n >= _TRUSTED_RUNS and closest.held_out_error < 0.8 * leaders[0].held_out_error
        return [*leaders, closest] if clearly and closest not in leaders else leaders

    def _climb(self, trial: Trial, move: Move, rival: float = np.inf) -> Trial:
        """Repeats the move for as long as it helps."""
        while self.spent < self.budget and not trial.is_exact:
            better = self._best(trial.target, move(trial), trial)
            if better is None or better is trial:
                break
            trial = better
            if trial.score > rival + len(trial.target.y):
                break
        return trial

    def _best(
        self, target: Target, proposals: Iterable[Proposal], best: Trial | None
    ) -> Trial | None:
        for family, starts in proposals:
            if (target, family) not in self.tried:
                self.tried.add((target, family))
                bar = best.score - _WORTHWHILE if best else np.inf
                trial = Trial(family, target, starts)
                trial.improve(self.steps, bar)
                self.spent += trial.work
                self.tick(min(self.spent / self.budget, 1))
                if not trial.failed:
                    rivals = [*self.runners_up, trial]
                    self.runners_up = [min(rivals, key=lambda each: each.held_out_error)]
                best = trial if trial.score < bar else best
        return best


def _contenders(trials: list[Trial], margin: float) -> list[Trial]:
    trials = sorted(trials, key=lambda trial: trial.score)
    return [trial for trial in trials if trial.score <= trials[0].score + margin]
