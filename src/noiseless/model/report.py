"""What was fitted, why, how good it is, and what was left out."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..wording import counted, listed, wrapped

_UNEQUAL = 2.0  # the factor from which errors are shown level by level
_MOST_LEVELS = 8
_COMMON_FIELDS = ("runs", "model", "solver", "precision", "ridge", "transform", "limit", "where")
_ERRORS = (
    "error",
    "absolute_error",
    "relative_error",
    "typical_error",
    "held_out_error",
    "residual",
)


def aside(details: str) -> str:
    """A part of a model's description that `to_dict` has, and a summary leaves out."""
    return f" ⟨{details}⟩"


def _without_asides(words: str) -> str:
    shorter = re.sub(" ⟨[^⟨⟩]*⟩", "", words)
    return words if shorter == words else _without_asides(shorter)  # they may be nested


@dataclass(frozen=True, eq=False)
class ByLevel:
    """The estimated error at each level of a category or switch, in the measure of `error`."""

    input: str
    levels: tuple[str, ...]
    errors: np.ndarray  # (levels, m)

    @property
    def words(self) -> str:
        """The worst first; empty unless they differ."""
        errors = np.median(self.errors, axis=1)
        if errors.max() < max(_UNEQUAL * errors.min(), 1e-12):
            return ""
        worst, *rest = np.argsort(-errors, kind="stable")
        each = [f"{errors[worst]:.1e} at {self.input} = {self.levels[worst]}"]
        each += [f"{errors[k]:.1e} at {self.levels[k]}" for k in rest]
        if len(each) > _MOST_LEVELS:
            each[_MOST_LEVELS - 2 :] = [f"down to {each[-1]}"]
        return f"estimated error {', '.join(each)}"


@dataclass(frozen=True, eq=False)
class OutputReport:
    """The fit of one output, or of several that share it. Arrays have an entry for each.

    Errors are root mean squares, and unless noted fractions of the output's standard deviation.
    """

    outputs: tuple[str, ...]
    runs: int
    error: np.ndarray  # an estimate, at new points
    absolute_error: np.ndarray  # the same, in the output's units
    relative_error: np.ndarray  # the same, of ln(prediction / truth); NaN if the sign changes
    typical_error: (
        np.ndarray
    )  # an estimate of the median size of the error, in the measure of `error`
    held_out_error: np.ndarray  # measured on runs that were left out in turn
    residual: np.ndarray  # measured at the runs
    model: str
    solver: str  # which, and why
    precision: str
    ridge: float  # all that was added to the Gram matrix's diagonal, over that diagonal's mean
    transform: str
    limit: str = ""  # what stands in the way of a smaller error
    where: str = ""  # the few places that hold most of the error, if any do
    importance: np.ndarray | None = None  # each input's share of (mean slope times spread)^2
    notes: tuple[str, ...] = ()
    by_level: tuple[ByLevel, ...] = ()

    @property
    def model_in_brief(self) -> str:
        return _without_asides(self.model)

    def with_error(self, error: np.ndarray) -> "OutputReport":
        """With a better estimate, by which those in other units are scaled too."""
        factor = np.divide(error, self.error, np.ones(len(error)), where=self.error > 0)
        absolute, relative = factor * self.absolute_error, factor * self.relative_error
        by_level = tuple(replace(each, errors=factor * each.errors) for each in self.by_level)
        others = {"absolute_error": absolute, "relative_error": relative, "by_level": by_level}
        return replace(self, error=error, typical_error=factor * self.typical_error, **others)


def _of_outputs(field: str) -> Any:
    """A property with that field of each output's account: an array, if there is an output axis."""

    def gathered(report: "Report") -> Any:
        entries = [np.broadcast_to(getattr(a, field), len(a.outputs)) for a in report.accounts]
        return np.concatenate(entries) if report.several else entries[0].item()

    return property(gathered)


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """Prints as a summary; `to_dict` gives the same for JSON."""

    runs: int  # how many distinct runs were used
    inputs: tuple[str, ...]
    accounts: tuple[OutputReport, ...]
    several: bool
    notes: tuple[str, ...] = ()
    left_out: tuple[int, ...] = ()  # rows that some output could not use
    converged: bool | None = None  # whether `approximate` met its tolerance

    error = _of_outputs("error")
    """The estimated RMSE at new points over the standard deviation of y, for each output."""
    absolute_error = _of_outputs("absolute_error")
    """The same estimate in the output's own units."""
    relative_error = _of_outputs("relative_error")
    """The estimated RMS of ln(prediction / truth); NaN for an output that changes sign."""
    typical_error = _of_outputs("typical_error")
    """The estimated median error, in the measure of `error`, which a few places may set."""
    held_out_error = _of_outputs("held_out_error")
    """The measure of `error`, of each run against a fit that did not see it."""
    residual = _of_outputs("residual")
    """The measure of `error`, at the runs themselves."""
    precision = _of_outputs("precision")
    ridge = _of_outputs("ridge")
    """All that was added to the Gram matrix's diagonal, as a fraction of its mean."""
    transform = _of_outputs("transform")
    solver = _of_outputs("solver")

    def to_dict(self) -> dict[str, Any]:
        """Plain lists, strings and numbers. An error that cannot be estimated is None."""
        outputs: dict[str, dict[str, Any]] = {}
        for account in self.accounts:
            shares = () if account.importance is None else account.importance.tolist()
            for k, name in enumerate(account.outputs):
                outputs[name] = {
                    field: float(value[k]) if np.isfinite(value[k]) else None
                    for field in _ERRORS
                    for value in [getattr(account, field)]
                }
                outputs[name] |= {field: getattr(account, field) for field in _COMMON_FIELDS}
                outputs[name]["importance"] = dict(zip(self.inputs, shares, strict=False))
                outputs[name]["error_by_level"] = {
                    each.input: dict(zip(each.levels, each.errors[:, k].tolist(), strict=True))
                    for each in account.by_level
                }
                outputs[name]["notes"] = list(account.notes)
        return {
            "runs": self.runs,
            "inputs": list(self.inputs),
            "outputs": outputs,
            "notes": list(self.notes),
            "left_out": list(self.left_out),
            "converged": self.converged,
        }

    def __str__(self) -> str:
        runs = counted(self.runs, "run")
        lines = [wrapped(f"Surrogate from {runs} of ", listed(self.inputs, 12))]
        for account in self.accounts:
            lines += ["", *self._describe(account)]
        if self.notes:
            lines.append("")
        return "\n".join(lines + [wrapped("Note: ", note) for note in self.notes])

    __repr__ = __str__

    def _describe(self, account: OutputReport) -> list[str]:
        names, alone = listed(account.outputs, 4), len(account.outputs) == 1
        whose = "its standard deviation" if alone else "their standard deviations"
        heading = wrapped(
            f"{names}: ",
            f"estimated error {_figures(account.error)} of {whose}; "
            f"{_figures(account.held_out_error)} on held-out runs",
        )
        ridge = f"ridge {account.ridge:.0e}" if account.ridge else "no ridge"
        solver = f"{account.solver}; {account.precision}, {ridge}"
        relative = f", or {_figures(account.relative_error)} of the value"
        size = f"{_figures(account.absolute_error)} in the output's units"
        is_known = np.isfinite(account.typical_error).all()  # not in files of earlier formats
        rows = [
            ("error", size + relative if np.isfinite(account.relative_error).all() else size),
            ("typical", f"{_figures(account.typical_error)} of {whose}" if is_known else ""),
            *(("levels", each.words) for each in account.by_level),
            ("where", account.where),
            ("model", account.model_in_brief),
            ("slopes", self._ranking(account.importance)),
            ("solver", f"{solver}, residual {_figures(account.residual)}"),
            ("limit", account.limit),
            *(("note", note) for note in account.notes),
        ]
        return [heading, *(wrapped(f"  {key:8}", text) for key, text in rows if text)]

    def _ranking(self, importance: np.ndarray | None) -> str:
        if importance is None or len(importance) < 2:
            return ""
        order = np.argsort(-importance, kind="stable")
        major = [f"{self.inputs[k]} {importance[k]:.0%}" for k in order if importance[k] >= 0.005]
        minor = [self.inputs[k] for k in order if importance[k] < 0.005]
        return listed(major, 8) + (f"; little or no effect: {listed(minor, 6)}" if minor else "")


def _figures(errors: np.ndarray) -> str:
    if not np.isfinite(errors).all():
        return "unknown"
    if len(errors) > 4:
        return f"{np.median(errors):.1e} (median; at most {errors.max():.1e})"
    return ", ".join(f"{error:.1e}" for error in errors)
