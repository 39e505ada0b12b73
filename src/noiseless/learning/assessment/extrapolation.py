"""What an output cannot pass: bounds that were declared, and those on which the runs rest."""

import numpy as np

from .error_bars import Assessment

_NEAR = 0.04  # of the range
_RESTING = 0.12  # of the runs
_FLAT = 0.003  # of the range: what a plateau may still rise
_NOTICEABLE = 0.002  # of the probes
_SURE = 15  # times the estimated error: an overshoot that the model is believed in


def bounds_of(assessed: Assessment) -> tuple[tuple[float, float] | None, list[str]]:
    """With a note on each that is a guess."""
    bounds, notes = list(assessed.task.settings.bounds), []
    for side, sign in enumerate((1, -1)):
        if np.isinf(bounds[side]) and (floor := _floor(assessed, sign)) is not None:
            bounds[side] = sign * floor + 0.0
            seen = (
                f"The runs rest on a {'floor' if sign > 0 else 'ceiling'} near {bounds[side]:.6g}"
            )
            if assessed.task.spans_decades and floor > 0:
                seen = "The runs span decades and have one sign"
            notes.append(
                f"{seen}, so predictions and intervals keep to it. That is a guess; a finite bound "
                f"in `bounds` overrules it."
            )
    return (None if np.isinf(bounds).all() else (bounds[0], bounds[1])), notes


def _floor(assessed: Assessment, sign: int) -> float | None:
    """Of the output times this sign, if the intervals would cross it and the model cannot say."""
    task = assessed.task
    if task.y.shape[1] > 1:
        return None
    y, weights = sign * task.y[:, 0], task.sites.weights(np.arange(len(task.y)))
    least, span = float(y.min()), float(np.ptp(y))

    def rests(level: float, within: float) -> bool:
        """Many runs of a grid share their least value without resting on it."""
        near = y <= level + within * span
        enough = weights[near].sum() >= max(2.5, _RESTING * weights.sum())
        return level <= least and enough and not task.sites.levels

    if task.spans_decades and least > 0:
        crossed, floor = 0.0, least / 1000  # not zero itself, which has no sign
    elif natural := [level for level in (0.0, sign * 1.0) if rests(level, _NEAR)]:
        crossed = floor = max(natural)
    elif rests(least, _FLAT) and np.mean(y <= least + _FLAT * span) > _RESTING:
        crossed = floor = least - float(np.quantile(y, _RESTING) - least)
    else:
        return None
    reach = np.min(sign * np.hstack(assessed.posterior.interval(assessed.probes, 2.0)), axis=1)
    overshoot = crossed - np.min(sign * assessed.values_at_probes)
    is_believed = overshoot > _SURE * assessed.error[0] * assessed.deviation[0]
    return floor if np.mean(reach < crossed) > _NOTICEABLE and not is_believed else None
