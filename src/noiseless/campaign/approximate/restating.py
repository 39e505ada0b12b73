"""What a check changes in the last fit's error bars, and so in its estimate of its error.

A check measures the fit before its own runs, which is often far worse than the last. So its figure
is a bound on the last fit's error, and no estimate of it.
"""

from dataclasses import replace

import numpy as np

from ...model.error_bars import ErrorBars
from ...model.fitted import Fitted
from ...model.relative import relative_std
from ...sampling.pool import Pool


def narrowed(fitted: Fitted, factors: np.ndarray) -> Fitted:
    """With each output's error bars times its factor. The report is then to be `restated`."""
    pairs = zip(fitted.response.parts, _by_part(fitted, factors), strict=True)
    parts = tuple(replace(part, error_bars=_times(part.error_bars, own)) for part, own in pairs)
    return replace(fitted, response=replace(fitted.response, parts=parts))


@np.errstate(divide="ignore", invalid="ignore")  # an output that is zero has no relative error
def restated(fitted: Fitted, pool: Pool) -> Fitted:
    """With errors that are the root mean square of its error bars over this part of the domain."""
    std, values = fitted.response.std(pool.points), fitted.response.values(pool.points)
    errors = _by_part(fitted, pool.rms(std) / fitted.deviations)
    relative = _by_part(fitted, pool.rms(relative_std(std, values, fitted.runs.y[fitted.used])))
    accounts = tuple(
        replace(
            account.with_error(error),
            relative_error=np.where(np.isnan(account.relative_error), np.nan, of_value),
        )
        for account, error, of_value in zip(fitted.report.accounts, errors, relative, strict=True)
    )
    return replace(fitted, report=replace(fitted.report, accounts=accounts))


def _times(bars: ErrorBars, factors: np.ndarray) -> ErrorBars:
    return replace(
        bars,
        amplitude=factors * bars.amplitude,
        floor=factors * bars.floor,
        levels=bars.levels and replace(bars.levels, ceiling=factors * bars.levels.ceiling),
        rare=bars.rare and replace(bars.rare, sizes=factors * bars.rare.sizes),
        gaps=bars.gaps and replace(bars.gaps, rates=factors * bars.gaps.rates),
        starts=bars.starts and replace(bars.starts, sizes=factors * bars.starts.sizes),
    )


def _by_part(fitted: Fitted, by_output: np.ndarray) -> list[np.ndarray]:
    ends = np.cumsum([len(account.outputs) for account in fitted.report.accounts])
    return np.split(by_output, ends[:-1])
