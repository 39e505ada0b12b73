"""A table of runs, as it was given."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..arguments import cell_array, is_missing, position_of, real_array, with_names
from ..compute import memory
from ..data.coding import (
    Kinds,
    by_input,
    category_of_runs,
    decode,
    encode,
    is_text,
    repeats,
    turns_in,
    with_levels_in,
)
from ..data.conditions import Conditions, blanked, conditions_in, filled
from ..data.gradients import as_gradients, gradients_in
from ..data.inputs import REAL, Input
from ..domains import Box, Domain, default_names
from ..domains.copula import pairs_of
from ..errors import InputError
from ..frames import categorical_columns, check_same_order, folded, named_columns
from ..wording import listed

MOST_RUNS = 20_000_000
MOST_INPUTS = 200
MOST_OUTPUTS = 2_000_000


@dataclass(frozen=True, eq=False)
class Runs:
    """Inputs (n, d) and outputs (n, m), failed and repeated runs included."""

    x: np.ndarray
    y: np.ndarray
    rows: np.ndarray  # the number by which messages call each run
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    several: bool  # whether y came as columns, in which case results keep that axis
    named: bool  # whether the user named the inputs
    kinds: Kinds  # of each input; a category's column of x holds the codes of its levels
    labels: tuple[str, ...] = ()  # columns of text that were left out, since they do not repeat
    gradients: np.ndarray | None = None  # (n, m, d); NaN where not known
    conditions: Conditions = ()  # where an input does not apply, x holds its stand-in
    turns: np.ndarray | None = None  # (n, d): how many were taken off angles, if any were

    @classmethod
    def of(
        cls,
        x: Any,
        y: Any,
        inputs: Sequence[str] | None = None,
        outputs: Sequence[str] | None = None,
        rows: Any = None,
        domain: Domain | None = None,
        categories: Sequence[str] = (),
        gradients: Any = None,
    ) -> Self:
        """Copies of x and y, with the names that they carry unless others are given.

        Inputs that have none take the domain's. So do their kinds, and where it gives none, text
        and `categories` are categories.
        """
        points, inputs = with_names(x, "x", inputs, cell_array)
        values, outputs = with_names(y, "y", outputs)
        check_pairing(x, y, gradients)
        _check_apart(x, y, inputs, outputs)
        for name, array, most in (("x", points, MOST_INPUTS), ("y", values, MOST_OUTPUTS)):
            if array.ndim not in (1, 2) or not array.size:
                raise InputError(f"{name} must have one row for each run, not shape {array.shape}")
            if len(array) > MOST_RUNS or array[:1].size > most:
                raise InputError(
                    f"{name} has shape {array.shape}; the limits are {MOST_RUNS:,} rows "
                    f"and {most:,} columns"
                )
        n = len(points)
        copies = 8 * (6 * points.size + 6 * values.size + 8 * n)  # sorted, screened and rescaled
        memory.require(copies, f"a fit to {n:,} runs", "use fewer runs or outputs")
        numbers = np.arange(1, n + 1) if rows is None else np.array(rows, int).ravel()
        for name, array in (("y", values), ("rows", numbers)):
            if len(array) != n:
                raise InputError(f"x has {n} rows but {name} has {len(array)}")
        if inputs is None and domain and domain.dim == points[0].size:
            inputs = None if domain.names == default_names("x", domain.dim) else domain.names
        names, cells = _names(inputs, "x", points[:1].size, "inputs"), points.reshape(n, -1)
        declared = _declared(domain, names, inputs is not None)
        categories = [categories] if isinstance(categories, str) else categories
        categories = [names[position_of(name, names, "categories")] for name in categories]
        categories = [*categories, *categorical_columns(x, "x")]
        kinds = {
            name: _kind(cells[:, k], name, declared.get(name), name in categories)
            for k, name in enumerate(names)
        }
        switches = [cells[:, k] for k, kind in enumerate(kinds.values()) if kind and kind.levels]
        for k, name in enumerate(names):
            if kinds[name] is None:
                kinds[name] = _kind(_where_it_applies(cells[:, k], switches), name, None, False)
        kept = {name: kind for name, kind in kinds.items() if kind is not None}
        if labels := tuple(name for name in names if name not in kept):
            if inputs is None or not kept:
                raise InputError(
                    f"x: {listed(labels)} holds text that hardly repeats, as labels do. Leave "
                    f"it out or, if it is an input, pass categories=[{labels[0]!r}]"
                )
            cells = cells[:, [name in kept for name in names]]
        codes = np.array(encode(cells, tuple(kept.values()), list(kept), "x"), order="C")
        runs = cls(
            x=codes,
            y=np.array(values.reshape(n, -1), order="C"),
            rows=numbers,
            inputs=tuple(kept),
            outputs=_names(outputs, "y", values[0].size, "outputs"),
            several=values.ndim == 2,
            named=inputs is not None,
            kinds=tuple(kept.values()),
            labels=labels,
            turns=turns_in(cells, codes, tuple(kept.values())),
        )
        return runs.with_blanks_read().with_gradients(gradients)

    @property
    def x_as_given(self) -> np.ndarray:
        """With NaN where an input does not apply."""
        return blanked(self.x, self.conditions)

    def decoded(self, points: np.ndarray) -> np.ndarray:
        """As users write them: with levels' names, and blank where an input does not apply."""
        return decode(blanked(points, self.conditions), self.kinds)

    def named_point(self, point: np.ndarray) -> dict[str, Any]:
        return by_input(blanked(point, self.conditions), self.kinds, self.inputs)

    def with_blanks_read(self) -> Self:
        """An input that is blank throughout some levels does not apply there, and is no loss."""
        conditions = conditions_in(self.x, self.kinds)
        return replace(self, x=filled(self.x, conditions), conditions=conditions)

    def with_gradients(self, given: Any) -> Self:
        """Without any, outputs that are named as the derivatives of others serve."""
        if given is None:
            gradients = gradients_in(self.y, self.outputs, self.inputs)
        else:
            gradients = as_gradients(given, len(self.x), self.outputs, self.inputs)
        if gradients is not None:
            gradients[..., [bool(kind.levels) for kind in self.kinds]] = np.nan
        return replace(self, gradients=gradients)

    def only(self, which: np.ndarray) -> Self:
        gradients = None if self.gradients is None else self.gradients[which]
        turns = None if self.turns is None else self.turns[which]
        x, y, rows = self.x[which], self.y[which], self.rows[which]
        return replace(self, x=x, y=y, rows=rows, gradients=gradients, turns=turns)

    def admitting(self, cells: np.ndarray, open_inputs: Iterable[int]) -> Self:
        """With any new levels that these inputs have in the rows of cells. Old codes stay."""
        kinds = list(self.kinds)
        for k in open_inputs:
            kinds[k] = with_levels_in(cells[:, k].tolist(), kinds[k], self.inputs[k])
        return replace(self, kinds=tuple(kinds))

    def followed_by(self, x: np.ndarray, y: np.ndarray, gradients: Any = None) -> Self:
        """With more runs, in the same columns and codes."""
        rows = self.rows.max() + 1 + np.arange(len(x))
        both = self, replace(self, x=x, y=y).with_gradients(gradients)
        has_gradients = any(each.gradients is not None for each in both)
        return replace(
            self,
            x=blanked(np.vstack([self.x, x]), self.conditions),
            y=np.vstack([self.y, y]),
            rows=np.append(self.rows, rows),
            gradients=np.vstack(list(map(_gradients_or_nan, both))) if has_gradients else None,
            turns=None if self.turns is None else np.vstack([self.turns, np.zeros(x.shape)]),
        ).with_blanks_read()

    def arranged(self, domain: Domain) -> Domain:
        """The domain with its inputs in the runs' order, and its categories in their codes.

        Inputs that it does not name are `REAL`, which is no law, until it is completed.
        """
        places = _places(domain, self.inputs, self.named)
        if None in places or len(places) < domain.dim:
            inputs = [REAL if k is None else domain.inputs[k] for k in places]
            back = [places.index(k) for k in range(domain.dim) if k in places]
            rules = [each.moved(back) for each in domain.constraint]
            names = {domain.names[k]: own for own, k in enumerate(places) if k is not None}
            pairs = pairs_of(domain.correlation, domain.names).items()
            ties = {(names[a], names[b]): value for (a, b), value in pairs}
            domain = Box(inputs, (), rules, self.inputs, ties)
        elif places != list(range(domain.dim)):
            domain = domain.reordered([place for place in places if place is not None])
        return domain.recoded(self.kinds, self.inputs)


def _gradients_or_nan(runs: Runs) -> np.ndarray:
    if runs.gradients is None:
        return np.full((*runs.y.shape, len(runs.inputs)), np.nan)
    return runs.gradients


def _places(domain: Domain, names: tuple[str, ...], named: bool) -> list[int | None]:
    """Where the domain has each of these inputs: by name, if both have names.

    A product may leave inputs out, and may pin ones that the runs leave out.
    """
    positions: list[int | None] = list(range(domain.dim))
    if domain.dim == len(names) and domain.names == default_names("x", domain.dim):
        return positions
    is_partial = bool(domain.inputs) and domain.names != default_names("x", domain.dim)
    for spelling in (str, folded):
        theirs, ours = (list(map(spelling, each)) for each in (domain.names, names))
        if theirs == ours:
            return positions
        odd = [k for k, name in enumerate(theirs) if name not in ours]
        pinned = is_partial and all(domain.inputs[k].is_pinned for k in odd)
        pinned &= not (odd and domain.constraint)  # which may read them
        # A name that is missing from each is a slip of the pen.
        fits = (pinned and not (odd and set(ours) - set(theirs))) or set(theirs) == set(ours)
        if fits and len(set(ours)) == len(ours):
            return [theirs.index(name) if name in theirs else None for name in ours]
    if named and domain.names != default_names("x", domain.dim):
        raise InputError(f"domain names {listed(domain.names)}, but the inputs are {listed(names)}")
    if domain.dim != len(names):
        raise InputError(f"domain has {domain.dim} inputs, but the model has {len(names)}")
    return positions


def _declared(domain: Domain | None, names: tuple[str, ...], named: bool) -> dict[str, Input]:
    if domain is None:
        return {}
    places = zip(names, _places(domain, names, named), strict=True)
    stated = [each != REAL for each in domain.inputs] or [True] * domain.dim
    return {name: domain.kinds[k] for name, k in places if k is not None and stated[k]}


def _kind(column: np.ndarray, name: str, declared: Input | None, is_category: bool) -> Input | None:
    """The kind of one column, or None for a label."""
    if declared not in (None, REAL):
        return declared
    cells = column.tolist() if is_category or column.dtype == object else []
    if is_category or (is_text(cells) and declared is None and repeats(cells)):
        return category_of_runs(cells, name)
    return None if declared is None and is_text(cells) else REAL


def _where_it_applies(column: np.ndarray, switches: list[np.ndarray]) -> np.ndarray:
    """Without the levels at which it is always blank, which would make a category seem sparse."""
    given = np.array([not is_missing(cell) for cell in column])
    applies = np.ones(len(column), bool)
    for switch in switches:
        levels = set(switch[given].tolist())
        applies &= [level in levels for level in switch.tolist()]
    return column[applies]


def _check_apart(x: Any, y: Any, inputs: Any, outputs: Any) -> None:
    """Refuses an output that is also an input, and one that only bears an input's name."""
    left, right = named_columns(x, "x") or {}, named_columns(y, "y") or {}
    shared = sorted(left.keys() & right.keys())
    copies = [name for name in shared if _are_equal(left[name], right[name])]
    if copies:
        raise InputError(f"{listed(copies)} is a column of both x and y; drop it from x")
    if namesakes := [name for name in shared if name in inputs and name in outputs]:
        raise InputError(
            f"y has the name {namesakes[0]!r}, as an input does, but other values. A series keeps "
            f"the name of the column that it was computed from, so give y its own, with "
            f"y.rename(...) or outputs=[...]. If {namesakes[0]} is itself a result, also leave it "
            f"out of x."
        )


def _are_equal(cells: Any, values: Any) -> bool:
    try:
        return np.array_equal(real_array(cells, "x"), real_array(values, "y"), equal_nan=True)
    except InputError:  # text, which no output is
        return False


def check_pairing(x: Any, y: Any, gradients: Any = None) -> None:
    check_same_order((x, gradients), "x and gradients", "pass gradients.loc[x.index]")
    check_same_order(
        (x, y),
        "x and y",
        "pass y.loc[x.index] to pair the rows by label, or y.to_numpy() to pair them as they stand",
    )


def _names(given: Sequence[str] | None, stem: str, count: int, argument: str) -> tuple[str, ...]:
    if given is None:
        return default_names(stem, count)
    names = (given,) if isinstance(given, str) else tuple(map(str, given))
    if len(names) != count:
        raise InputError(f"{argument} has {len(names)} names, but {stem} has {count} columns")
    name, uses = Counter(names).most_common(1)[0]
    if uses > 1:
        raise InputError(f"{argument}: {uses} columns are named {name!r}")
    return names
