"""A campaign's cheap model, which is fitted once, before any run."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..data.coding import decode
from ..domains import Domain
from ..errors import InputError
from ..learning.fit import fit_cheap
from ..learning.match_columns import match_columns
from ..runs.runs import Runs
from ..runs.settings import Settings
from ..surrogate import Surrogate, load
from ..tables.formats import read_table
from ..tables.names import ColumnFinder
from ..tables.points import select_points
from ..wording import listed


def with_cheap(
    settings: Settings, given: Any, domain: Domain, outputs: Sequence[str] | None
) -> Settings:
    """It is given as `fit` takes it, or as the path of a table or a model file."""
    if given is None:
        return settings
    if isinstance(given, str | os.PathLike):
        is_model = Path(given).suffix.lower() == ".npz"
        given = load(given) if is_model else _runs_in(given, domain, outputs)
    runs = replace(Runs.of(domain.sample(1), [0.0], domain.names), kinds=domain.kinds)
    if isinstance(given, Surrogate):
        cheap = given.fitted
    else:
        cheap = fit_cheap(given, runs, settings, None, None)
    # Columns that cannot be matched are refused now, and not at the first fit.
    runs = replace(runs, outputs=tuple(outputs or cheap.runs.outputs))
    match_columns(cheap, runs, runs.x, np.arange(domain.dim))
    return replace(settings, cheap=cheap)


def _runs_in(
    path: str | os.PathLike[str], domain: Domain, outputs: Sequence[str] | None
) -> tuple[dict[str, Any], dict[str, Any]]:
    """A cheap model may lack some inputs, and some outputs."""
    find = ColumnFinder(table := read_table(path))
    kinds = {n: k for n, k in zip(domain.names, domain.kinds, strict=True) if find(n) is not None}
    if not kinds or not (results := [name for name in outputs or () if find(name) is not None]):
        raise InputError(
            f"cheap: {table.source} needs columns named as the inputs, {listed(domain.names)}, and "
            f"as the outputs, {listed(outputs or ['which outputs= must name'])}"
        )
    x = decode(select_points(table, [*kinds], {}, (*kinds.values(),)), (*kinds.values(),))
    y = select_points(table, results, {})
    return dict(zip(kinds, x.T, strict=True)), dict(zip(results, y.T, strict=True))
