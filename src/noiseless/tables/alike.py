"""The runs in a second table, that of a cheaper model, under the names of the first."""

from collections.abc import Collection
from dataclasses import replace

from noiseless.errors import InputError
from noiseless.tables.names import ColumnFinder, no_such_column, selection_of, short_name
from noiseless.tables.runs import Selection, select_runs
from noiseless.tables.table import Table
from noiseless.wording import listed


def select_alike(table: Table, like: Selection, missing: Collection[str] = ()) -> Selection:
    """Whichever of those inputs and outputs the table has."""
    places = _places(table, like.inputs + like.outputs)
    roles = inputs, outputs, nominal = [
        [name for name in names if name in places]
        for names in (like.inputs, like.outputs, like.levels)
    ]
    for found, names in ((inputs, like.inputs), (outputs, like.outputs)):
        if not found:
            raise no_such_column(table, names[0])
    x, y, categories = ([selection_of(table, [places[name] for name in names])] for names in roles)
    runs = select_runs(table, x, y, missing, categories)
    lacking = [name for name in like.inputs if name not in places]
    note = f"{table.source} has no {listed(lacking)}, so it is taken not to depend on that."
    levels = {name: like.levels[name] for name in nominal}
    notes = [*runs.notes, note] if lacking else runs.notes
    return replace(runs, inputs=inputs, outputs=outputs, levels=levels, notes=notes)


def _places(table: Table, names: list[str]) -> dict[str, int]:
    if not table.has_header:
        if len(table.columns) != len(names):
            raise InputError(
                f"{table.source} has no header, so it needs just {len(names)} columns: "
                f"{listed(names)}."
            )
        return {name: k for k, name in enumerate(names)}
    find, stems = ColumnFinder(table), {short_name(heading.name) for heading in table.headings}
    places = {name: k for name in names if (k := find(name)) is not None}
    for name in names:
        if name not in places and short_name(name) in stems:  # it is there in another unit
            raise no_such_column(table, name)
    return places
