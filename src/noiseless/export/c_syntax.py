"""Numbers, tables, users' names and formulas, spelled in C."""

import json
import math
import re
import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..compute.doubledouble import Array, DoubleDouble, Precision
from ..compute.expression import Expression, Op, Varies, in_order
from .folding import Folded

_WIDTH = 100
_LONGEST_INLINED = 34  # two such operands and a declaration fill a line

_INFIX = {Op.ADD: "+", Op.SUBTRACT: "-", Op.MULTIPLY: "*", Op.DIVIDE: "/"}
_ENDS_A_DIGRAPH = re.compile(r"(?<=\*)/|(?<=/)\*|(?<=\?)\?")  # of */, /* and a trigraph's ??


def quoted(name: str) -> str:
    """A name as a JSON string in ASCII that cannot close, open or continue a comment."""
    return _ENDS_A_DIGRAPH.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(name))


def identifier(text: str) -> str:
    """With an underscore for each character that C does not allow in a name."""
    return re.sub(r"\W", "_", text, flags=re.ASCII)


def literal(value: float) -> str:
    """In hexadecimal unless a short decimal is exact, since C may misround a decimal constant."""
    if not math.isfinite(value):
        return "NAN" if math.isnan(value) else "-HUGE_VAL" if value < 0 else "HUGE_VAL"
    value = float(value)
    return repr(value) if abs(value) < 1e6 and (value * 256).is_integer() else value.hex()


def table(array: Array, name: str) -> str:
    """The definition of a constant array of int, double or dd, with this array's shape."""
    entries: Any
    if isinstance(array, DoubleDouble):
        pairs = zip(array.hi.ravel().tolist(), array.lo.ravel().tolist(), strict=True)
        kind, entries = "dd", [f"{{{literal(hi)},{literal(lo)}}}" for hi, lo in pairs]
    elif array.dtype.kind == "i":
        kind, entries = "int", list(map(str, array.ravel().tolist()))
    else:
        kind, entries = "double", list(map(literal, array.ravel().tolist()))
    for size in reversed(array.shape[1:]):
        entries = [f"{{{', '.join(entries[k : k + size])}}}" for k in range(0, len(entries), size)]
    lines = textwrap.wrap(", ".join(entries), _WIDTH - 4, break_on_hyphens=False)
    extents = "".join(f"[{size}]" for size in array.shape)
    return "\n    ".join([f"static const {kind} {name}{extents} = {{", *lines]) + "\n};"


def stored_features(folded: Folded) -> Array:
    """The features, without their low halves if all are zero, as those of plain coordinates are."""
    features = folded.features
    return features.hi if isinstance(features, DoubleDouble) and not features.lo.any() else features


@dataclass(frozen=True)
class Code:
    """Straight-line C in the point `x` and one row of features, `centre`."""

    per_point: list[str]  # statements that can precede the loop over the centres
    per_pair: list[str]
    results: list[str]  # an expression for each formula
    uses: set[str]  # the operations and kinds of leaf, in lower case


def code(formulas: Sequence[Expression], folded: Folded) -> Code:
    """Some of the folded formulas as C. A short term that is used once gets no variable."""
    wide = Precision.of(folded.constants) is Precision.DOUBLE_DOUBLE
    nodes, features = in_order(formulas), stored_features(folded)
    uses = Counter([*formulas, *(operand for node in nodes for operand in node.operands)])
    hoisted = {a for node in nodes for a in node.operands if a.varies != node.varies}
    hoisted |= {formula for formula in formulas if formula.varies == Varies.WITH_X}
    text: dict[Expression, str] = {}
    per_point: list[str] = []
    per_pair: list[str] = []
    for node in nodes:
        if not node.operands:
            text[node] = _leaf(node, folded.constants, features)
            continue
        term, bare = _operation(node.op, [text[operand] for operand in node.operands], wide)
        if uses[node] == 1 and node not in hoisted and len(term) <= _LONGEST_INLINED:
            text[node] = term
        else:
            text[node] = f"t{len(per_point) + len(per_pair)}"
            stage = per_point if node.varies == Varies.WITH_X else per_pair
            stage.append(f"const {'dd' if wide else 'double'} {text[node]} = {bare};")
    results = [text[formula] for formula in formulas]
    return Code(per_point, per_pair, results, {node.op.name.lower() for node in nodes})


def _leaf(node: Expression, constants: Array, features: Array) -> str:
    wide, low = isinstance(constants, DoubleDouble), 0.0
    match node.op:
        case Op.X:
            high = f"x[{node.value}]"
        case Op.Y if isinstance(features, DoubleDouble):
            return f"centre[{node.value}]"
        case Op.Y:
            high = f"centre[{node.value}]"
        case Op.PARAMETER:
            high = literal(float(constants[node.value]))
            low = constants.lo[node.value] if wide else 0.0
        case _:
            high = literal(node.value)
    return f"(dd){{{high}, {literal(low if np.isfinite(low) else 0)}}}" if wide else high


def _operation(op: Op, operands: list[str], wide: bool) -> tuple[str, str]:
    """The operation as an operand of another, and as it stands alone."""
    if op is Op.IF_POSITIVE:
        test, then, otherwise = operands
        bare = f"{test}{'.hi' if wide else ''} > 0 ? {then} : {otherwise}"
    elif op in _INFIX and not wide:
        bare = f" {_INFIX[op]} ".join(operands)
    else:
        call = f"{'dd_' if wide else ''}{op.name.lower()}({', '.join(operands)})"
        return call, call
    return f"({bare})", bare
