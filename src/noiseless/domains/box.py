"""Inputs with their laws, cut by constraints, and the dict or list that users write for them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from ..arguments import cell_array, position_of, real_array
from ..data.coding import Kinds, is_text
from ..data.distributions import as_distribution, is_distribution
from ..data.inputs import REAL, Fixed, Input, LogUniform, NormalInput, Uniform
from ..data.kinds import Category
from ..errors import InputError
from ..frames import as_frame, as_record, is_series
from ..wording import listed
from . import copula
from .blends import BlendRule, blends_of
from .domain import Constraint, Domain, default_names, set_fields, taken
from .formulas import ConstraintFormula
from .tracing import Predicate

_TRIALS = 256  # points at which a function must agree with its traced formula


@dataclass(frozen=True, init=False, repr=False)
class Box(Domain):
    """Inputs that are independent, until any constraint or correlation is applied.

    `bounds` is a list with an entry for each input, or a dict from its name to its entry. That is
    a pair (low, high), an `Integer`, a `Discrete`, a `Category`, an `Angle`, a continuous
    distribution of SciPy's, or one value. Pairs are uniform or, if `log` gives their name or
    position, uniform in their logarithm. `bounds` may also be SciPy's `multivariate_normal`.

    `constraint` is a formula such as "a + 2*b**2 <= 1", a function that takes one point and says
    whether it is allowed, or a list of those. A linear one may be an equation, "a + b + c == 1".
    `correlation` is as for `Correlated`.
    """

    inputs: tuple[Input, ...]
    names: tuple[str, ...]
    constraint: tuple[Constraint, ...]
    correlation: copula.Matrix

    def __init__(
        self,
        bounds: Any,
        log: Any = (),
        constraint: Any = None,
        names: Any = (),
        correlation: Any = None,
    ) -> None:
        own: tuple[Constraint, ...] = ()
        if is_distribution(bounds) and np.ndim(getattr(bounds, "cov", 0)) == 2:
            spreads = np.sqrt(np.diag(bounds.cov))
            bounds = Box(
                list(map(NormalInput, bounds.mean.tolist(), spreads.tolist())),
                names=names,
                correlation=bounds.cov / np.outer(spreads, spreads),
            )
        if isinstance(bounds, Box):
            correlation = bounds.correlation if correlation is None else correlation
            bounds, own = dict(zip(bounds.names, bounds.inputs, strict=True)), bounds.constraint
        named = _named_bounds(bounds)
        entries = list(named.values()) or _entries(bounds)
        names = tuple(map(str, named or names)) or default_names("x", len(entries))
        if len(names) != len(entries):
            raise InputError(f"names has {len(names)} entries, but bounds has {len(entries)}")
        inputs = list(map(as_input, entries, [f"bounds of {name}" for name in names]))
        for key in [log] if isinstance(log, str | int) else log:
            each = inputs[k := position_of(key, names, "log")]
            if type(each) not in (Uniform, LogUniform) or each.ends[0] <= 0:
                raise InputError(f"log: {key!r} is not an input with positive bounds")
            inputs[k] = LogUniform(*each.ends)
        set_fields(self, inputs=tuple(inputs), names=names, constraint=own)
        set_fields(self, correlation=copula.as_matrix(correlation, names, inputs))
        if constraint is not None:
            given = constraint if isinstance(constraint, list | tuple) else [constraint]
            set_fields(self, constraint=(*own, *map(self._as_constraint, given)))
        if self.constraint and REAL not in inputs:
            set_fields(self, blends=self._blends())

    def _blends(self) -> tuple[BlendRule, ...]:
        planes = [plane for each in self.constraint for plane in each.planes(self.kinds)]
        tied = np.count_nonzero(self.correlation or np.eye(self.dim), axis=0) > 1
        if any(each.is_equation and each.row[tied].any() for each in planes):
            raise InputError("constraint: the inputs of an equation cannot have a correlation too")
        try:
            return blends_of([each for each in planes if not each.row[tied].any()], self.inputs)
        except InputError:
            rules = listed(each.words(self.names) for each in self.constraint)
            raise InputError(
                f"constraint: no point within the inputs' ranges meets {rules:.300}"
            ) from None

    def _as_constraint(self, given: Any) -> Constraint:
        if isinstance(given, str):
            given = ConstraintFormula.parse(
                given, partial(position_of, names=self.names, name="constraint")
            )
        if isinstance(given, ConstraintFormula) and REAL not in self.inputs:
            self._check(given)
        if isinstance(given, ConstraintFormula | Predicate):
            return given
        if not callable(given):
            raise InputError(
                f'constraint must be a formula such as "a + 2*b <= 1", or a function of one point, '
                f"not {given!r:.80}"
            )
        trials = self.from_unit(np.random.default_rng(0).random((_TRIALS, self.dim)))
        return Predicate(given, tuple(range(self.dim))).traced(self.kinds, trials)

    def _check(self, formula: ConstraintFormula) -> None:
        try:
            formula.holds(np.empty((0, self.dim)), self.kinds)
            for equation in formula.equations:
                read = [self.inputs[k] for k in equation.columns]
                is_blend = equation.planes(self.kinds) and Uniform in map(type, read)
                if not is_blend and any(each.is_continuous for each in read):
                    raise InputError(
                        "an equation leaves no room among continuous inputs, unless it is linear "
                        "and one of them is a plain range. Solve it for one of them, leave that "
                        "one out, and keep it within its range by inequalities"
                    )
        except InputError as error:
            raise InputError(f"constraint {formula.words(self.names)!r:.200}: {error}") from None

    @property
    def bounds(self) -> tuple[Any, ...]:
        """Each input's entry: a pair for a range."""
        return tuple(e.ends if type(e) in (Uniform, LogUniform) else e for e in self.inputs)

    @property
    def log(self) -> tuple[int, ...]:
        return tuple(k for k, each in enumerate(self.inputs) if each.is_logarithmic)

    @property
    def low(self) -> np.ndarray:
        """Each input's least value, which may be infinite. That of a category is a code."""
        return np.array([each.ends[0] for each in self.inputs])

    @property
    def high(self) -> np.ndarray:
        return np.array([each.ends[1] for each in self.inputs])

    def __repr__(self) -> str:
        arguments = [repr(dict(zip(self.names, self.bounds, strict=True)))]
        if self.log:
            arguments.append(f"log={[self.names[k] for k in self.log]}")
        if self.constraint:
            arguments.append(f"constraint={[each.words(self.names) for each in self.constraint]}")
        if self.correlation:
            arguments.append(f"correlation={copula.pairs_of(self.correlation, self.names)}")
        return f"{type(self).__name__}({', '.join(arguments)})"

    def axis(self, k: int) -> Domain:
        return Box([self.inputs[k]])

    def reordered(self, order: Sequence[int]) -> Domain:
        constraint = [each.moved(np.argsort(order).tolist()) for each in self.constraint]
        matrix = self.correlation and np.array(self.correlation)[np.ix_(order, order)]
        return Box(taken(self.inputs, order), (), constraint, taken(self.names, order), matrix)

    def recoded(self, kinds: Kinds, names: Sequence[str]) -> Domain:
        laws = {
            k: kind.measured_by(law, f"domain: {name}")
            for k, (kind, law, name) in enumerate(zip(kinds, self.inputs, names, strict=True))
            if law != REAL
        }
        return self.restated(laws, ())

    def restated(
        self,
        laws: Mapping[int, Input],
        constraint: Sequence[Constraint],
        correlation: copula.Matrix = (),
    ) -> Domain:
        laws = {k: law for k, law in laws.items() if law != self.inputs[k]}
        if not (laws or constraint or correlation):
            return self
        inputs, matrix = copula.with_laws(self.correlation, self.inputs, laws)
        matrix = np.where(correlation, correlation, matrix) if correlation else matrix
        rules = [*dict.fromkeys([*self.constraint, *constraint])]
        return Box(inputs, (), rules, self.names, matrix)


def as_domain(domain: Any) -> Domain:
    """A domain as it is; a list or dict of inputs stands for their product."""
    return domain if isinstance(domain, Domain) else Box(domain)


def as_input(entry: Any, name: str) -> Input:
    """What one entry of a domain stands for."""
    if isinstance(entry, Input):
        return entry
    if is_distribution(entry):
        return as_distribution(entry, name)
    if isinstance(entry, str | bool | np.bool_):
        return Category([entry])
    cells = cell_array(entry, name) if not isinstance(entry, set | type) else np.empty(0)
    if cells.dtype == float and not cells.ndim and np.isfinite(cells):
        return Fixed(float(cells))
    if cells.shape != (2,) or is_text(cells.tolist() * 2):
        raise InputError(
            f"{name} must be a pair (low, high), an Integer, Category or Angle, a SciPy "
            f"distribution or one value, not {entry!r}. A list of choices goes in Category([...]), "
            f"and one of sizes in Discrete([...])"
        )
    low, high = real_array(cells, name).tolist()
    if not -np.inf < low < high < np.inf:
        raise InputError(f"{name} must be finite and rising, not {low}, {high}")
    return Uniform(low, high)


def _entries(bounds: Any) -> list[Any]:
    """Of inputs without names. Two numbers alone are one range."""
    if isinstance(bounds, Input) or is_distribution(bounds):
        return [bounds]
    if type(bounds) in (list, tuple) and not all(isinstance(entry, Real) for entry in bounds):
        return list(bounds)
    pairs = np.atleast_2d(real_array([] if isinstance(bounds, Mapping) else bounds, "bounds"))
    if pairs.ndim != 2 or pairs.shape[1] != 2 or not len(pairs):
        raise InputError(f"bounds must be a (low, high) pair for each input, not {bounds}")
    return list(pairs)


def _named_bounds(bounds: Any) -> Mapping[Any, Any]:
    """Each input's pair by name, or nothing if the inputs have no names."""
    if isinstance(bounds, Mapping):
        return bounds
    if (frame := as_frame(bounds, "bounds")) is not None and not is_series(frame):
        raise InputError(
            "bounds: a data frame could hold them in its rows or its columns. Give a dict from "
            "each name to (low, high), or Cloud(frame) if its rows are candidates"
        )
    # A list is the pairs in order, and a record of two numbers is one pair, whatever it calls them.
    record = {} if type(bounds) in (list, tuple) else as_record(bounds, "bounds")
    return record if all(map(np.ndim, record.values())) else {}
