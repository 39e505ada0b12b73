"""Records: how objects are described as plain data, checked against a schema, and built again.

A field's type is written as a Python expression:

    str, bool, int, None    Plain values. `finite` is a finite number, and `float` any at all.
    finite[n, d]            An array of those, never empty. `[...]` is any shape.
    wide[n]                 A finite double-double array.
    list[T], list[T, n]     A tuple of T.
    kernel(d)               Any record of that family.
    A | B                   Either.
    0 <= int[a] < d         Limits on the entries.

Letters are sizes. The first use of one in a record fixes it, and later uses must agree. A family's
arguments carry sizes in and out. In a list, `*counts` gathers one size from each item.
"""

import ast
import operator
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import numpy as np

from ..compute.doubledouble import DoubleDouble

Sizes = dict[str, Any]
Invariant = Callable[[Any, Sizes], bool]  # its docstring says what must hold

_SCALARS = {"str": (str,), "bool": (bool,), "int": (int,), "float": (int, float)}
_DTYPES = {"bool": ("bool",), "int": ("int16", "int32", "int64"), "float": ("float64",)}
_COMPARE = {ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge}


class Mismatch(ValueError):
    """A value is not what the schema declares."""


class Record:
    """A name in the file, the class that it stands for, its family, and its fields in order.

    A field is the class's attribute and keyword of the same name, unless its type ends in
    `as other_name`. Rules say what types cannot.
    """

    def __init__(
        self, name: str, kind: type, family: str, /, *rules: Invariant, **fields: str
    ) -> None:
        self.name, self.kind, self.rules = name, kind, rules
        self.family, self.header = family.partition("(")[0], family
        self.types = {key: text.partition(" as ")[0] for key, text in fields.items()}
        self.attributes = {key: text.partition(" as ")[2] or key for key, text in fields.items()}


class Schema:
    """Plain data is dicts, lists, arrays, numbers, text and None; a record's name is at "record".

    `stand_in` may replace an object that has no record, given its family and that family's sizes.
    """

    def __init__(self, records: Iterable[Record], stand_in: Callable[[Any, str, list], Any]):
        self.by_name = {record.name: record for record in records}
        self.by_kind = {record.kind: record for record in self.by_name.values()}
        self.stand_in = stand_in

    def build(self, data: Any) -> Any:
        """The objects that plain data describes. Passing them to `describe` checks them."""
        match data:
            case list():
                return tuple(map(self.build, data))
            case {"record": name}:
                fields = {key: field for key, field in data.items() if key != "record"}
                if (record := self.by_name.get(name)) is None:
                    raise Mismatch(f"there is no record named {name!r}")
                if odd := sorted(fields.keys() ^ record.types.keys()):
                    raise Mismatch(f"{name} lacks, or should not have, {', '.join(odd)}")
                return record.kind(**{record.attributes[k]: self.build(fields[k]) for k in fields})
            case {"hi": np.ndarray() as hi, "lo": np.ndarray() as lo}:
                if hi.shape != lo.shape or hi.dtype != lo.dtype:
                    raise Mismatch(f"hi is {_words(hi)}, but lo is {_words(lo)}")
                return DoubleDouble(hi, lo)
        return data

    def describe(self, value: Any, declared: str) -> Any:
        """The value as plain data. Raises a Mismatch unless it has the declared type."""
        return self._describe(value, _parsed(declared), {})

    def _describe(self, value: Any, declared: ast.expr, sizes: Sizes) -> Any:
        match declared:
            case ast.Constant(None) if value is None:
                return None
            case ast.Name(kind) if _is_scalar(item := _item(value), kind):
                return item
            case ast.Subscript(ast.Name("list"), inner) if isinstance(value, tuple | list):
                return self._list(value, _arguments(inner), sizes)
            case ast.Subscript(ast.Name("wide"), shape) if isinstance(value, DoubleDouble):
                limbs = {"hi": value.hi, "lo": value.lo}
                return {key: _array(limb, "finite", shape, sizes) for key, limb in limbs.items()}
            case ast.Subscript(ast.Name(kind), shape) if isinstance(value, np.ndarray):
                return _array(value, kind, shape, sizes)
            case ast.Call(ast.Name(family), arguments):
                return self._record(value, family, arguments, sizes)
            case ast.BinOp(left, ast.BitOr(), right):
                return self._either(value, left, right, sizes)
            case ast.Compare():
                return self._limited(value, declared, sizes)
        raise Mismatch(f"{_words(value)} is not {ast.unparse(declared)}")

    def _either(self, value: Any, first: ast.expr, second: ast.expr, sizes: Sizes) -> Any:
        errors = []
        for declared in (first, second):
            try:
                data = self._describe(value, declared, trial := dict(sizes))
            except Mismatch as error:
                errors.append(error)
            else:
                sizes |= trial
                return data
        raise errors[0]

    def _limited(self, value: Any, declared: ast.Compare, sizes: Sizes) -> Any:
        terms = [declared.left, *declared.comparators]
        typed = terms[0] if _size(terms[0], sizes) is None else terms[1]
        data = self._describe(value, typed, sizes)
        ends = [data if term is typed else _size(term, sizes) for term in terms]
        for sign, left, right in zip(declared.ops, ends, ends[1:], strict=False):
            if not np.all(_COMPARE[type(sign)](left, right)):
                raise Mismatch(f"{_words(value)} is not within {ast.unparse(declared)}")
        return data

    def _list(self, items: Any, declared: list[ast.expr], sizes: Sizes) -> list[Any]:
        each, *length = declared
        _agree(length, [len(items)], sizes, "a list's length")
        gathered = [node.value for node in ast.walk(each) if isinstance(node, ast.Starred)]
        data, found = [], []
        for item in items:
            data.append(self._describe(item, each, sizes))
            found.append([sizes.pop(f"*{ast.unparse(name)}") for name in gathered])
        columns = [tuple(row[k] for row in found) for k in range(len(gathered))]
        _agree(gathered, columns, sizes, "the items' sizes")
        return data

    def _record(self, value: Any, family: str, arguments: list[ast.expr], sizes: Sizes) -> Any:
        known = [_size(argument, sizes) for argument in arguments]
        value = value if type(value) in self.by_kind else self.stand_in(value, family, known)
        if (record := self.by_kind.get(type(value))) is None or record.family != family:
            raise Mismatch(f"{_words(value)} is not a known kind of {family}")
        header, own, data = _parsed(record.header), Sizes(), {"record": record.name}
        assert isinstance(header, ast.Call)
        _agree(header.args, known, own, f"the sizes of {record.name}")
        for key, declared in record.types.items():
            try:
                field = getattr(value, record.attributes[key])
                data[key] = self._describe(field, _parsed(declared), own)
            except Mismatch as error:
                raise Mismatch(f"{key}: {error}") from None
        for rule in record.rules:
            if not rule(value, own):
                raise Mismatch(f"{record.name} breaks a rule: {rule.__doc__}")
        found = [_size(parameter, own) for parameter in header.args]
        _agree(arguments, found, sizes, f"the sizes of {record.name}")
        return data


@cache
def _parsed(declared: str) -> ast.expr:
    return ast.parse(declared, mode="eval").body


def _arguments(node: ast.expr) -> list[ast.expr]:
    return node.elts if isinstance(node, ast.Tuple) else [node]


def _item(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic | np.ndarray) and not value.ndim else value


def _is_scalar(value: Any, kind: str) -> bool:
    if kind == "finite":
        return _is_scalar(value, "float") and abs(value) < np.inf
    return isinstance(value, _SCALARS[kind]) and isinstance(value, bool) == (kind == "bool")


def _array(array: np.ndarray, kind: str, shape: ast.expr, sizes: Sizes) -> np.ndarray:
    declared = f"{kind}[{', '.join(map(ast.unparse, axes := _arguments(shape)))}]"
    any_shape = ast.unparse(shape) == "..."
    dtypes = _DTYPES.get("float" if kind == "finite" else kind, ())
    if (
        str(array.dtype) not in dtypes
        or not array.size
        or not (any_shape or array.ndim == len(axes))
    ):
        raise Mismatch(f"{_words(array)} is not {declared}")
    if kind == "finite" and not np.isfinite(array).all():
        raise Mismatch(f"{_words(array)} is not finite")
    _agree([] if any_shape else axes, array.shape, sizes, "its shape")
    return array


def _size(node: ast.expr, sizes: Sizes) -> Any:
    """The value of a size, or None if it is not fixed yet."""
    match node:
        case ast.Constant() | ast.UnaryOp():
            return ast.literal_eval(node)
        case ast.BinOp(left, ast.Add(), right):
            return _size(left, sizes) + _size(right, sizes)
        case ast.Name(name):
            return sizes.get(name)
    return None


def _agree(declared: list[ast.expr], found: Iterable[Any], sizes: Sizes, what: str) -> None:
    """Fixes the sizes that are still free, and checks the others."""
    for node, size in zip(declared, found, strict=False):
        if (expected := _size(node, sizes)) is None:
            sizes[ast.unparse(node)] = size
        elif size is not None and size != expected:
            raise Mismatch(f"{what} has {size} where {expected} is needed")


def _words(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"an array of {value.dtype} with shape {value.shape}"
    return repr(value) if isinstance(value, int | float | None) else f"a {type(value).__name__}"
