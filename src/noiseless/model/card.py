"""A fit judged in one sentence, and the card that shows it in a notebook."""

from html import escape

import numpy as np

from ..wording import counted, listed
from .report import OutputReport, Report

_USELESS = 0.7  # an error at which half of the variance is unexplained
_ROUGH = 0.1
_MOST_ROWS = 12
_HEADER = (
    "Output",
    "Estimated error",
    "On held-out runs",
    "In its own units",
    "Relative to its value",
    "Steepest inputs",
    "Model",
)


def verdict(report: Report) -> str:
    errors = np.atleast_1d(report.error)
    names = [name for account in report.accounts for name in account.outputs]
    runs, worst = counted(report.runs, "run"), int(np.argmax(errors))
    if not np.isfinite(errors[worst]):
        return f"With {runs}, the error in {names[worst]} cannot be estimated."
    whom = (
        names[worst] if len(names) == 1 else f"the worst of {len(names):,} outputs, {names[worst]},"
    )
    error = errors[worst]
    if error >= _USELESS:
        meaning = "little better than its mean would"
    elif error >= _ROUGH:
        meaning = "in outline only"
    else:
        meaning = f"to about {counted(min(int(-np.log10(max(error, 1e-16))), 15), 'digit')}"
    return (
        f"From {runs}, the surrogate predicts {whom} {meaning}: its error at new points is "
        f"estimated at {error:.1e} of that output's standard deviation."
    )


def card(report: Report) -> str:
    """HTML that takes its colours and fonts from the notebook. Every name is escaped."""
    accounts = report.accounts[:_MOST_ROWS]
    rows = [_row("th", _HEADER), *(_row("td", _cells(report, each)) for each in accounts)]
    notes = [*report.notes, *(note for account in accounts for note in account.notes)]
    notes += [f"{listed(each.outputs, 3)}: {each.where}." for each in accounts if each.where]
    levels = ((account, each.words) for account in accounts for each in account.by_level)
    notes += [f"{listed(account.outputs, 3)}: {words}." for account, words in levels if words]
    if rest := sum(len(account.outputs) for account in report.accounts[_MOST_ROWS:]):
        notes.insert(0, f"And {counted(rest, 'more output')}.")
    # These classes keep MathJax, in its versions 2 and 3, from reading names as formulas.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore" style="max-width:60em">'
        f"<p><b>{escape(verdict(report))}</b></p><table>{''.join(rows)}</table>"
        + "".join(f"<p>{escape(note)}</p>" for note in notes[:_MOST_ROWS])
        + f"<details><summary>Full report</summary><pre>{escape(str(report))}</pre></details></div>"
    )


def _cells(report: Report, account: OutputReport) -> tuple[str, ...]:
    shares = np.empty(0) if account.importance is None else account.importance
    steepest = [f"{report.inputs[k]} {shares[k]:.0%}" for k in np.argsort(-shares)[:3]]
    errors = map(_range, (account.error, account.held_out_error, account.absolute_error))
    relative = "" if np.isnan(account.relative_error).any() else _range(account.relative_error)
    names = listed(account.outputs, 3)
    return names, *errors, relative, ", ".join(steepest), account.model_in_brief


def _range(errors: np.ndarray) -> str:
    if not np.isfinite(errors).all():
        return "unknown"
    return " to ".join(dict.fromkeys(f"{end:.1e}" for end in (errors.min(), errors.max())))


def _row(tag: str, cells: tuple[str, ...]) -> str:
    inner = "".join(f'<{tag} style="text-align:left">{escape(cell)}</{tag}>' for cell in cells)
    return f"<tr>{inner}</tr>"
