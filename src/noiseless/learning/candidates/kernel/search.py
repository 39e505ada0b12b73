"""The search for a kernel: hill climbing on the evidence, from simple models to richer ones.

There is one climber for each way of transforming the output. The margins by which a climber may
trail narrow as the models get richer.
"""

from collections.abc import Callable, Iterable

import numpy as np

from ...target import Target
from .family import Family
from .moves import (
    MOVES,
    Move,
    Proposal,
    add_direction,
    baseline,
    openings,
    place_levels,
    rescale,
    rougher,
    separate,
    smoother,
    take_root,
    toggle_gradient_ridges,
)
from .trial import Trial

_WORTHWHILE = 2.0  # nats by which a change must improve the evidence
TRUSTED_RUNS = 100  # with fewer, a small leave-one-out error may be a fluke


class KernelSearch:
    """`budget` is in the trials' units of work, and `steps` is the most that one trial takes."""

    def __init__(
        self, budget: float, steps: int, tick: Callable[[float], None], moves: list[Move] = MOVES
    ) -> None:
        self.budget, self.steps, self.tick, self.moves = budget, steps, tick, moves
        self.spent = 0.0
        self.tried: dict[tuple[Target, Family], Trial | None] = {}
        self.likeliest: dict[Target, Trial] = {}
        self.closest: tuple[float, Trial | None] = np.inf, None  # by leave-one-out error

    def run(self, targets: list[Target]) -> list[Trial]:
        """The trials worth solving, the likeliest first."""
        n = len(targets[0].data)
        opened = (self._best(target, openings(target), None) for target in targets)
        radial = self._stage(list(filter(None, opened)), [rescale], n + 10)
        # Few runs cannot tell a root from a warp, so each has a climber.
        radial = list(dict.fromkeys([*radial, *self._stage(radial[:1], [take_root])]))
        leaders = self._stage(radial, [separate, place_levels, toggle_gradient_ridges], n / 4 + 10)
        first = next(trial for trial in radial if trial.target is leaders[0].target)
        leaders = self._stage(leaders, [rougher, smoother], n / 8 + 10)

        # A product kernel cannot turn, so directions are tried from the radial one.
        (oblique,) = self._stage([first], [add_direction], rival=leaders[0].score)
        if oblique.score < leaders[0].score - _WORTHWHILE:
            leaders = [oblique, *(trial for trial in leaders if trial.target is not oblique.target)]

        before: list[Trial] = []
        while leaders != before:
            before = leaders
            for move in self.moves:
                leaders = self._stage(leaders, [move], 10)

        # Evidence weighs every run alike, while the RMSE is set by the few hardest.
        error, closest = self.closest
        clearly = len(targets[0].t) >= TRUSTED_RUNS and error < 0.8 * leaders[0].held_out_error()
        # A flat kernel or a fit to the logarithm can explode away from the runs, so the best plain
        # one and the tamest of all stay in reserve.
        tamest = self.tried[targets[0], baseline(targets[0])]
        reserves = [closest if clearly else None, self.likeliest.get(targets[0]), tamest]
        found = dict.fromkeys([*leaders, *filter(None, reserves)])
        # No held-out run tests a root's first gap, so only the evidence may speak for it.
        return [each for each in found if set(each.family.roots) <= set(leaders[0].family.roots)]

    def _stage(
        self, trials: list[Trial], moves: list[Move], margin: float = 0, rival: float = np.inf
    ) -> list[Trial]:
        """Each climbs by these moves in turn, and those within the margin of the best go on.

        A move is made by all or by none, or the end of the budget would decide between them.
        """
        for move in moves:
            if self.spent < self.budget:
                trials = [self._climb(trial, move, rival) for trial in trials]
        trials = sorted(trials, key=lambda each: each.score)
        return [trial for trial in trials if trial.score <= trials[0].score + margin]

    def _climb(self, trial: Trial, move: Move, rival: float) -> Trial:
        """Repeats the move while it helps, the budget lasts and the rival is within reach."""
        while move in self.moves and not trial.is_exact:
            better = self._best(trial.target, move(trial), trial)
            if better is None or better is trial:
                break
            trial = better
            if self.spent >= self.budget or trial.score > rival + len(trial.target.data):
                break
        return trial

    def _best(
        self, target: Target, proposals: Iterable[Proposal], best: Trial | None
    ) -> Trial | None:
        for family, starts in proposals:
            if (target, family) in self.tried:
                continue
            bar = best.score - _WORTHWHILE if best else np.inf
            trial = Trial(family, target, starts)
            trial.improve(self.steps, bar)
            # Each trial holds a factorisation, so only the one that is wanted again is kept.
            is_wanted = family == baseline(target) and not trial.failed
            self.tried[target, family] = trial if is_wanted else None
            self.spent += trial.work
            self.tick(min(self.spent / self.budget, 1))
            if not trial.failed and (error := trial.held_out_error()) < self.closest[0]:
                self.closest = error, trial
            if trial.score < bar:
                best = trial
                rivals = [self.likeliest.get(target, trial), trial]
                self.likeliest[target] = min(rivals, key=lambda each: each.score)
        return best
