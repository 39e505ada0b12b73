"""Which runs can be used: failed, suspect and repeated ones are found here."""

from dataclasses import dataclass
from decimal import Decimal
from itertools import product

import numpy as np

from ..data.coding import Kinds, check_whole
from ..data.conditions import idle
from ..data.fields import MOST_SEPARATE
from ..errors import InputError, warn
from ..wording import counted, listed
from .runs import Runs
from .settings import Settings
from .twins import note_on_twins

_NINES = [sign * (10.0**k - 1) for k in range(2, 10) for sign in (-1, 1)]
_USUAL_CODES = [-1.0, *_NINES]
_ROUNDING = 1e-6  # of an output's range: what a solver in single precision may pass a bound by
_SLIGHT = 0.01  # of an output's range; a last digit that is worth more is no mere rounding


@dataclass(frozen=True, eq=False)
class Screened:
    """The usable runs, sorted by their inputs so that the order they came in cannot matter."""

    x: np.ndarray
    y: np.ndarray  # NaN where that output of the run failed
    gradients: np.ndarray | None  # NaN where a derivative is not known, or failed
    source: np.ndarray  # each one's position among the runs as given
    notes: tuple[str, ...]
    left_out: tuple[int, ...]


def screen(runs: Runs, settings: Settings) -> Screened:
    y, notes = runs.y.copy(), _of_inputs(runs)

    def leave_out(cells: np.ndarray, reason: str) -> None:
        if (hit := cells.any(axis=1)).any():
            some = not cells[hit].all()
            where = f" of {listed(np.compress(cells.any(axis=0), runs.outputs), 4)}" if some else ""
            notes.append(f"Left out {_rows(runs.rows[hit])}{where}: {reason}.")
            y[cells] = np.nan

    unplaced = ~np.isfinite(runs.x).all(axis=1, keepdims=True)
    leave_out(np.broadcast_to(unplaced, y.shape), "an input is missing or not finite")
    is_field = y.shape[1] > MOST_SEPARATE and settings.kernel is None
    diverged, gaps = np.isinf(y), np.isnan(y) & np.isfinite(y).any(axis=1, keepdims=True) & is_field
    leave_out(~np.isfinite(y) & ~unplaced & ~gaps, "the output is missing or not finite")
    leave_out(np.isin(y, settings.failed), "the output is a declared failure code")
    if settings.kernel is None:
        before, huge = len(notes), sentinels(y)
        leave_out(huge, _must_be_codes(y[huge]))
        for name, column in () if is_field else zip(runs.outputs, y.T, strict=True):
            notes += _on_suspects(name, column, runs.rows, _USUAL_CODES)
        for note in notes[before:]:
            warn(note)
        if is_field:
            broken = (diverged | huge).any(axis=1, keepdims=True) & np.isfinite(y)
            leave_out(broken, "a field that has blown up in any part counts as failed")
            notes += _gaps(runs, y)

    y = within_bounds(runs, y, settings, notes)
    missing = np.isnan(y)
    if (empty := missing.all(axis=0)).any():
        raise InputError(" ".join([f"No usable run of {runs.outputs[empty.argmax()]}.", *notes]))
    gradients = _sound_gradients(runs, ~missing, settings, notes)
    source = np.flatnonzero(~missing.all(axis=1))
    source = source[np.lexsort(runs.x[source].T[::-1])]
    y = y[source]
    if not settings.ridge:  # under a ridge, the estimator gives a repeated run double weight
        source, y = _merged(runs, source, y, settings.duplicates == "average", notes)
        notes += note_on_twins(runs, source, y)
    if any(kind.levels for kind in runs.kinds):
        order = _regardless_of_codes(runs.x[source], y, runs.kinds)
        source, y = source[order], y[order]
    left_out = tuple(runs.rows[missing.all(axis=1) if is_field else missing.any(axis=1)].tolist())
    gradients = None if gradients is None else gradients[source]
    return Screened(runs.x[source], y, gradients, source, tuple(notes), left_out)


def _sound_gradients(
    runs: Runs, succeeded: np.ndarray, settings: Settings, notes: list[str]
) -> np.ndarray | None:
    """Those of outputs that succeeded, in inputs that apply, less the failure codes among them.

    A run keeps its value, since an adjoint can fail where the simulation itself did not.
    """
    if runs.gradients is None:
        return None
    applies = ~idle(runs.x, runs.conditions)
    gradients = np.where(succeeded[:, :, None] & applies[:, None], runs.gradients, np.nan)

    def leave_out(cells: np.ndarray, reason: str) -> None:
        if cells.any():
            rows = _rows(runs.rows[cells.any(axis=(1, 2))])
            notes.append(f"Left out {counted(cells.sum(), 'derivative')} in {rows}: {reason}.")
            gradients[cells] = np.nan

    leave_out(np.isinf(gradients), "not finite")
    leave_out(np.isin(gradients, settings.failed), "a declared failure code")
    if settings.kernel is None:
        before, huge = len(notes), np.stack(list(map(sentinels, gradients.transpose(2, 0, 1))), -1)
        leave_out(huge, _must_be_codes(gradients[huge]))
        if len(runs.outputs) <= MOST_SEPARATE:
            for (j, top), (k, bottom) in product(enumerate(runs.outputs), enumerate(runs.inputs)):
                # A slope of -1 recurs wherever a response is straight, so it is no sign of failure.
                notes += _on_suspects(f"d{top}/d{bottom}", gradients[:, j, k], runs.rows, _NINES)
        for note in notes[before:]:
            warn(note)
    return gradients


def _must_be_codes(huge: np.ndarray) -> str:
    values = listed([f"{value:g}" for value in np.unique(huge)], 3)
    return f"{values} is so far from the rest that it must be a failure code"


def _on_suspects(name: str, column: np.ndarray, rows: np.ndarray, usual: list[float]) -> list[str]:
    return [
        f"{name} is {code:g} in {_rows(rows[column == code])}, which looks like a failure code. It "
        f"was fitted as a value; to leave it out, pass failed={code:g} (--failed={code:g} on the "
        f"command line)."
        for code in _suspects(column, usual)
    ]


def _gaps(runs: Runs, y: np.ndarray) -> list[str]:
    gaps = np.isnan(y) & np.isfinite(y).any(axis=1, keepdims=True)
    if not (partial := gaps.any(axis=1)).any():
        return []
    return [
        f"Some outputs are missing, as when a curve ends early, in {counted(partial.sum(), 'run')} "
        f"({_rows(runs.rows[partial])}): {counted(gaps.sum(), 'value')} of {y.size:,}. Every "
        f"finite value is used, and each output's error is that of the runs that have it."
    ]


def _regardless_of_codes(x: np.ndarray, y: np.ndarray, kinds: Kinds) -> np.ndarray:
    """The order of the runs once each level stands for its mean output, and not for its name."""
    keys, heights = x.T.copy(), np.nan_to_num(y[:, :MOST_SEPARATE]).sum(axis=1)
    for k in (k for k, kind in enumerate(kinds) if kind.levels):
        codes = x[:, k].astype(int)
        keys[k] = np.bincount(codes, heights)[codes] / np.bincount(codes)[codes]
    return np.lexsort(keys[::-1])


def _of_inputs(runs: Runs) -> list[str]:
    """Refuses inputs that cannot be fitted, and gives notes on those left out or filled in."""
    check_whole(runs.x, runs.kinds, runs.inputs, "x", runs.rows)
    note = (
        f"Left out {listed(runs.labels)}: text that hardly repeats is taken for labels. To use "
        f"such a column, name it in `categories`."
    )
    notes = [each.note(runs.x, runs.inputs, runs.kinds) for each in runs.conditions]
    return [note, *notes] if runs.labels else notes


def sentinels(y: np.ndarray) -> np.ndarray:
    """The cells that hold a value like 1e30: huge, and twelve decades clear of all the others.

    A field is judged by the largest value of each run.
    """
    if y.shape[1] <= MOST_SEPARATE:
        return np.column_stack([_stands_clear(column) for column in y.T])
    largest = np.fmax.reduce(np.abs(y), axis=1)
    return _stands_clear(largest)[:, None] & (np.abs(y) == largest[:, None])


def within_bounds(runs: Runs, y: np.ndarray, settings: Settings, notes: list[str]) -> np.ndarray:
    """y, moved onto a declared bound where only rounding took it past."""
    low, high = np.broadcast_to(settings.bounds, (y.shape[1], 2)).T
    if not (beyond := (y < low) | (y > high)).any():
        return y
    kept = np.clip(y, low, high)
    excess, extent = np.abs(y - kept), np.fmax.reduce(kept) - np.fmin.reduce(kept)
    if (broken := excess > _ROUNDING * extent + 4 * np.spacing(np.abs(kept))).any():
        run, output = np.argwhere(broken)[0]
        value, bound, others = y[run, output], kept[run, output], broken[:, output].sum() - 1
        more = f", and is out of bounds in {counted(others, 'more row')}" if others else ""
        raise InputError(
            f"bounds: {runs.outputs[output]} is {value} in row {runs.rows[run]}, which is "
            f"{'below its lower' if value < bound else 'above its upper'} bound of {bound:.15g}"
            f"{more}. Widen the bounds or, if that marks a failed run, pass failed={value} "
            f"(--failed={value} on the command line)."
        )
    notes.append(
        f"Moved {listed(np.compress(beyond.any(axis=0), runs.outputs), 4)} onto a bound in "
        f"{_rows(runs.rows[beyond.any(axis=1)])}: rounding had taken it past by up to "
        f"{excess[beyond].max():.1e}."
    )
    return kept


def _rows(numbers: np.ndarray) -> str:
    return f"row{'s' if len(numbers) > 1 else ''} {listed(numbers.tolist())}"


def _stands_clear(column: np.ndarray) -> np.ndarray:
    sizes = np.unique(np.abs(column[np.isfinite(column) & (column != 0)]))
    leaps = np.flatnonzero((sizes[1:] / 1e12 > sizes[:-1]) & (sizes[1:] >= 1e15))
    leaps = leaps[(leaps >= 2) & (leaps >= len(sizes) - 3)]  # three sizes below, at most two above
    return np.abs(column) > (sizes[leaps[0]] if len(leaps) else np.inf)


def _suspects(column: np.ndarray, usual: list[float]) -> list[float]:
    """Customary codes that stand apart from the other values, or recur where those do not."""
    codes = np.isin(column, usual)
    rest = column[np.isfinite(column) & ~codes]
    if not codes.any() or len(rest) < 8 or np.mean(rest % 1 == 0) > 0.5:
        return []
    levels, varied = np.unique(rest), len(np.unique(rest)) > 0.95 * len(rest)
    clearance = 2 * np.diff(levels).max(initial=0)
    return [
        code
        for code, uses in zip(*np.unique(column[codes], return_counts=True), strict=True)
        if max(levels[0] - code, code - levels[-1]) > clearance or (varied and uses > 2)
    ]


def _merged(
    runs: Runs, source: np.ndarray, y: np.ndarray, average: bool, notes: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """One run for each distinct point, given runs sorted by point."""
    x = runs.x[source]
    starts = np.flatnonzero(np.r_[True, (x[1:] != x[:-1]).any(axis=1)])
    if len(starts) == len(x):
        return source, y
    low, high = np.fmin.reduceat(y, starts), np.fmax.reduceat(y, starts)
    rounding = 1e-13 * np.nanmax(np.abs(y), axis=0)
    differs = high - low > rounding
    conflicts = differs.copy()
    for output in np.flatnonzero(differs.any(axis=0)):
        groups = differs[:, output]
        ends = low[groups, output], high[groups, output]
        conflicts[groups, output] = ~_only_last_digit_differs(*ends, y[:, output])
        if conflicts[groups, output].any() and not average:
            break
    if conflicts.any() and not average:
        group, output = np.argwhere(conflicts.T)[0][::-1]
        members = np.split(np.arange(len(x)), starts[1:])[group]
        pair = members[[np.nanargmin(y[members, output]), np.nanargmax(y[members, output])]]
        first, second = sorted(runs.rows[source[pair]])
        if runs.turns is not None and (turned := np.ptp(runs.turns[source[pair]], axis=0)).any():
            raise InputError(
                f"rows {first} and {second} differ only by whole turns of "
                f"{runs.inputs[turned.argmax()]}, which is declared an Angle, but "
                f"{runs.outputs[output]} differs by {(high - low)[group, output]:.3g}. If it only "
                f"sweeps an arc, give it a plain range; otherwise give the true full turn. If the "
                f"difference is the simulator's scatter, pass duplicates='average' (--duplicates "
                f"average on the command line)."
            )
        raise InputError(
            f"rows {first} and {second} have the same inputs, but {runs.outputs[output]} differs "
            f"by {(high - low)[group, output]:.3g}. A deterministic simulation cannot do that: "
            f"is an input column missing? To average such rows, pass duplicates='average' "
            f"(--duplicates average on the command line)."
        )
    counts = np.add.reduceat(np.isfinite(y), starts, dtype=int)
    means = np.add.reduceat(np.nan_to_num(y), starts) / np.maximum(counts, 1)
    duplicates = counted(len(x) - len(starts), "duplicate row")
    note = f"Merged {duplicates} into the first with the same inputs"
    if differs.any():
        how = "" if conflicts.any() else "only in their last printed digit, "
        note += f", averaging outputs that differ {how}by up to {(high - low)[differs].max():.3g}"
    notes.append(note + ".")
    return source[starts], np.where(differs, means, low)


def _only_last_digit_differs(low: np.ndarray, high: np.ndarray, column: np.ndarray) -> np.ndarray:
    """For each pair from a column that was printed to so many decimals, or significant digits."""
    column = column[np.isfinite(column)]
    sample = np.concatenate([column[:: 1 + len(column) // 1000], low, high])
    printed = [Decimal(repr(value)).normalize().as_tuple() for value in sample.tolist() if value]
    by_decimals = min(int(each.exponent) for each in printed)
    leading = np.floor(np.log10(np.maximum(np.abs(low), np.abs(high))))
    by_digits = leading + 1 - max(len(each.digits) for each in printed)
    unit = 10.0 ** np.maximum(by_decimals, by_digits)
    return high - low < np.minimum(9.5 * unit, _SLIGHT * np.ptp(column))
