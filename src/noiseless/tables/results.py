"""Which columns of a table are results of the runs: by its header, or else by its values."""

import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from noiseless.errors import InputError
from noiseless.tables.cross import resembles_cross_table
from noiseless.tables.evidence import Evidence
from noiseless.tables.names import selection_of, short_name
from noiseless.tables.split import Split, likely_splits
from noiseless.tables.table import Table

# What Dakota calls responses that the user did not name.
_DAKOTA_RESULT = re.compile(r"obj_fn|(?:obj_fn|response_fn|least_sq_term|nln_(?:in)?eq_con)_\d+")
# An aerofoil's polar, as XFOIL or AeroDyn has it: the first names, and the results it may hold.
_POLAR = ["alpha", "cl", "cd"]
_POLAR_RESULT = re.compile(r"cl|cd|cdp|cm|cpmin|chinge|(?:top|bot) [xi]tr")
_IN_A_POLAR = "a result, if this is a polar"
_HAS_DERIVATIVES = "a result, since it has derivatives"
_HINTS = _IN_A_POLAR, _HAS_DERIVATIVES
FOLLOWS = "a result, since it follows from the inputs"

_LEAST_ROWS = 6  # Any column of fewer follows from any other.
_CLEAR = 0.93  # The chance that a split needs to be taken without asking.
_WORTH_A_WORD = 0.01


@dataclass(frozen=True)
class Results:
    outputs: list[int]
    is_guess: bool  # Whether the outputs are.
    others: dict[int, str]  # Further columns that are no inputs, with the reason.
    doubtful: set[int]  # Those that are taken for inputs, but may be results.


@dataclass(frozen=True)
class ResultFinder:
    table: Table
    faults: Mapping[int, str]  # The unusable columns, with the reason.
    nominal: Collection[int]  # The categories,
    declared: Collection[int]  # and those of them that the user declared.
    derivatives: Mapping[int, tuple[int, int]]  # What each is of, and in.
    missing: Collection[str]

    def __call__(self, inputs: Sequence[int], outputs: Sequence[int]) -> Results:
        """The results, given the inputs and outputs that the user named, which may be none."""
        table = self.table
        if not outputs:
            _refuse_cross_table(table)
        reasons = {top: _HAS_DERIVATIVES for top, _ in self.derivatives.values()}
        reasons |= _named_as_results(table)
        free = sorted({*self._shown()} - {*inputs} - self._marked_inputs())
        marked = [k for k in free if k in reasons and reasons[k] not in _HINTS]
        candidates = [k for k in free if self._could_be_output(k)]
        if len(candidates) == 1 and (inputs or self._marked_inputs()):
            marked = marked or candidates
        if marked or (inputs and outputs):
            chosen = list(outputs or marked)
            return Results(chosen, False, _passed_over(table, chosen, ()) | reasons, set())

        varying = [k for k in candidates if not table.columns[k].is_constant]
        known = {*outputs, *(k for k in varying if k in reasons)}
        if not known and not varying:
            but = " but constant ones" if candidates else ""
            raise InputError(
                f"{table.source} has no column left to be the output{but}; name --outputs."
            )
        found = known or {varying[-1]}
        splits = [] if inputs or not self._has_values(found) else self._splits(known, outputs)
        found = set(splits[0].results) if splits else found
        guessed = found - {*outputs}
        others = _passed_over(table, sorted(found), guessed) | dict.fromkeys(guessed, FOLLOWS)
        rivals = {k for split in splits if split.chance >= _WORTH_A_WORD for k in split.results}
        chosen = list(outputs) or sorted(found - {*self.nominal})
        return Results(chosen, not outputs, others | reasons, rivals - found if outputs else set())

    def _shown(self) -> list[int]:
        return [k for k, heading in enumerate(self.table.headings) if not heading.hidden]

    def _marked_inputs(self) -> set[int]:
        return {k for k, heading in enumerate(self.table.headings) if heading.role == "input"}

    def _could_be_output(self, column: int) -> bool:
        # An empty last column stays in the running, to be refused: the one before it is an input.
        is_usable = self.faults.get(column, "empty") == "empty" and column not in self.nominal
        return is_usable and not self.table.is_padding(column)

    def _has_values(self, results: Collection[int]) -> bool:
        table = self.table
        return len(table.rows) >= _LEAST_ROWS and all(table.columns[k].has_numbers for k in results)

    def _splits(self, results: set[int], outputs: Sequence[int]) -> list[Split]:
        """Those that the values allow, given some results, provided that the first is clear."""
        usable = [k for k in self._shown() if k not in self.faults or k in results]
        varied = (by for _, by in self.derivatives.values())
        inputs = {*self._marked_inputs(), *self.declared, *varied} - results
        evidence = Evidence.of(self.table, usable, self.nominal, self.missing)
        splits = likely_splits(evidence, inputs, results)
        if not splits or splits[0].chance >= _CLEAR:
            return splits
        offered = [*splits[:2], *(split for split in splits[2:] if split.chance >= _WORTH_A_WORD)]
        raise InputError(
            f"{self.table.source}: the values do not show clearly which columns are inputs and "
            "which are results. Add one of these, the likeliest first, or name your own:"
            + "".join(f"\n  {self._options(split.results, usable, outputs)}" for split in offered)
        )

    def _options(self, results: frozenset[int], usable: list[int], outputs: Sequence[int]) -> str:
        left_out = {*results, *_passed_over(self.table, sorted(results), results - {*outputs})}
        x = selection_of(self.table, [k for k in usable if k not in left_out])
        y = selection_of(self.table, outputs or sorted(results - {*self.nominal}))
        return f"--inputs {_for_a_shell(x)} --outputs {_for_a_shell(y)}"


def _named_as_results(table: Table) -> dict[int, str]:
    """The columns that the header shows to be results of the runs, with the reason."""
    names = [short_name(heading.name) for heading in table.headings]
    is_polar = [name for name in names if name][:3] == _POLAR
    results = {}
    for column, heading in enumerate(table.headings):
        if heading.role == "output":
            results[column] = "marked as an output"
        elif heading.role is None and _DAKOTA_RESULT.fullmatch(heading.name):
            results[column] = "a response of Dakota"
        elif heading.role is None and is_polar and _POLAR_RESULT.fullmatch(names[column]):
            results[column] = _IN_A_POLAR
    return results


def _for_a_shell(text: str) -> str:
    """Double quotes if they will do, since the shells of Windows take those too."""
    if re.fullmatch(r"[\w,:.+/-]+", text):
        return text
    return shlex.quote(text) if re.search(r'["$`!\\]', text) else f'"{text}"'


def _passed_over(table: Table, outputs: Sequence[int], guessed: Collection[int]) -> dict[int, str]:
    """Columns among or beyond the results that were unfit to be one. They are no inputs either."""
    last_output, first_guess = max(outputs), min(guessed, default=len(table.columns))
    reasons = {}
    for column, heading in enumerate(table.headings):
        if heading.role != "input" and heading.hidden and column > last_output:
            reasons[column] = "hidden"
        elif heading.role != "input" and column > first_guess and table.columns[column].is_constant:
            reasons[column] = "constant"
    return reasons


def _refuse_cross_table(table: Table) -> None:
    if resembles_cross_table(table):
        raise InputError(
            f"{table.source} seems to be a cross table, with one input down the side and another "
            "along the top. Pass --cross-table to read each cell as a run, or name the --outputs "
            "if each row is a run."
        )
