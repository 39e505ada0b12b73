"""A surrogate and its gradient as one C99 file that needs only libm."""

import os
import re
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from mpmath import MPContext

from ..atomic import replacing
from ..compute.doubledouble import DoubleDouble
from ..errors import InputError
from ..surrogate import Surrogate
from ..tables.header import name_and_unit
from ..wording import distinct
from .c_steps import Wiring, region_sections, sections
from .c_syntax import identifier, literal, quoted, table
from .lowering import SHRINK, lowered

MOST_NUMBERS = 2_000_000  # some 45 MB of source; compilers need gigabytes not far beyond that

_IDENTIFIER = re.compile(r"[A-Za-z][A-Za-z0-9_]*")  # C reserves a leading underscore
_OWN_NAMES = ("input_count", "output_count")  # that a category and a level could spell too


def to_c(surrogate: Surrogate, path: str | os.PathLike[str], prefix: str = "noiseless") -> None:
    """Writes the surrogate as C source, atomically. The file defines

        void PREFIX_predict(const double *x, double *y);
        void PREFIX_gradient(const double *x, double *g);
        int PREFIX_outside(const double *x);

    for one point x, where g[i * d + k] is the derivative of output i with respect to input k,
    and the last gives 1 where `surrogate.outside` is true.
    They compute in the model's own precision, allocate nothing and keep no state. A level of a
    category is passed as its position, which the constant PREFIX_INPUT_LEVEL holds.

    Raises:
        InputError: If the kernel has no formula, or the model is too large for a source file.
    """
    source = c_source(surrogate, prefix)
    with replacing(path) as temporary:
        temporary.write_text(source, encoding="ascii", newline="\n")


def c_source(surrogate: Surrogate, prefix: str) -> str:
    if not isinstance(prefix, str) or not _IDENTIFIER.fullmatch(prefix):
        raise InputError(
            f"prefix must be an ASCII letter followed by letters, digits or underscores, "
            f"not {prefix!r}"
        )
    wiring = Wiring(lowered(surrogate))
    body = [section for step in wiring.steps for section in sections(step, wiring.names[step])]
    region = region_sections(surrogate.fitted.region().lowered())
    if (numbers := sum(section.numbers for section in body + region)) > MOST_NUMBERS:
        raise InputError(
            f"surrogate: its tables hold {numbers:,} numbers, and a C file is limited to "
            f"{MOST_NUMBERS:,}. {SHRINK}"
        )
    wide_code = [code for section in body if section.wide for code in section.functions.values()]
    return (
        templates()
        .get_template("model.c.jinja")
        .render(
            version=version("noiseless"),
            surrogate=surrogate,
            errors=np.atleast_1d(surrogate.report.error),
            prefix=prefix,
            kinds=surrogate.fitted.runs.kinds,
            conditions=surrogate.fitted.runs.conditions,
            level_names=_level_names(surrogate, prefix),
            wiring=wiring,
            sections=body,
            region=region,
            wide_uses=set().union(*(code.uses for code in wide_code)),
        )
    )


def _level_names(surrogate: Surrogate, prefix: str) -> dict[str, list[str]]:
    """For each category, the constants that hold its levels' codes."""
    taken, names = [f"{prefix}_{name}" for name in _OWN_NAMES], {}
    for column, levels in surrogate.levels.items():
        wanted = (f"{prefix}_{name_and_unit(column)[0]}_{level}" for level in levels)
        names[column] = distinct(map(identifier, wanted), taken)
        taken += names[column]
    return names


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("noiseless.export"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(literal=literal, quoted=quoted, table=table)
    environment.globals.update(_elementary_constants())
    return environment


def _elementary_constants() -> dict[str, Any]:
    """What exp, log, sin and cos need in double-double."""
    mp = MPContext()
    mp.dps = 60

    def split(value: Any, limbs: int) -> list[float]:
        return [float(value), *split(value - float(value), limbs - 1)] if limbs else []

    def wide(values: list[Any]) -> DoubleDouble:
        return DoubleDouble(*np.transpose([split(value, 2) for value in values]))

    return {
        "inverse_factorials": wide([1 / mp.factorial(k) for k in range(30)]),
        "roots_of_two": wide([2 ** (mp.mpf(k) / 64) for k in range(64)]),
        "log_step": np.array(split(mp.ln2 / 64, 3)),
        "half_pi": np.array(split(mp.pi / 2, 3)),
    }
