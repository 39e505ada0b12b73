"""Lowered forms as plain data, which templates/model.js evaluates."""

import base64
import json
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..compute.doubledouble import Array, Precision, widened
from ..compute.expression import Expression, in_order, shared
from ..expansions.lowered import (
    Affine,
    Blend,
    CentreSum,
    Columnwise,
    Inputs,
    Join,
    Segments,
    Step,
    joined,
    of_point,
    steps_to,
)
from ..expansions.lowered_variance import Nearest, Unexplained, cell_weights
from ..region.exclusions import LoweredRegion

_MOST_CENTRES = 6000
_MOST_MEMBERS = 300_000  # of all patches together: 10 MB of the page
_MOST_NUMBERS = 1_500_000  # in the tables of an interval: 16 MB of the page
_MOST_WORK = 4e10  # multiply-adds to factor the Gram matrices: about half a minute in a browser
_WIDE_WORK = 8  # for each of them in double-double


@dataclass
class Package:
    """Arrays and steps, each held once and known by its position."""

    arrays: dict[str, int] = field(default_factory=dict)  # base64 of little-endian float64
    steps: dict[str, int] = field(default_factory=dict)  # JSON

    @property
    def data(self) -> dict[str, Any]:
        return {"arrays": list(self.arrays), "steps": list(map(json.loads, self.steps))}

    def array(self, array: np.ndarray) -> int:
        text = base64.b64encode(np.asarray(array, "<f8").tobytes()).decode()
        return self.arrays.setdefault(text, len(self.arrays))

    def _wide(self, array: Array) -> list[int]:
        wide = widened(array)
        return [self.array(wide.hi), self.array(wide.lo)]

    def step(self, output: Step) -> int:
        """With all that it reads. Equal steps become one, which the browser then does once."""
        position: dict[Step, int] = {}
        for step in steps_to(output):
            head = {"kind": type(step).__name__, "width": step.width}
            sources = [position[source] for source in step.sources]
            text = json.dumps(head | {"sources": sources} | self._details(step))
            position[step] = self.steps.setdefault(text, len(self.steps))
        return position[output]

    def _details(self, step: Step) -> dict[str, Any]:
        match step:
            case Join():
                return {"spans": [[span.start, len(span)] for _, span in step.spans]}
            case Columnwise():
                return {"nodes": _nodes(step.formula)}
            case Affine():
                return {"matrix": self.array(step.matrix.T), "offset": self.array(step.offset)}
            case Segments():
                tables = {"knots": step.knots, "heights": step.heights, "slopes": step.slopes}
                return {name: self.array(table) for name, table in tables.items()}
            case CentreSum():
                return {
                    "nodes": _nodes(step.formula),
                    "wide": Precision.of(step.weights) is Precision.DOUBLE_DOUBLE,
                    "centres": [self.array(column) for column in step.centres.T],
                    "weights": self._wide(step.weights),
                    "offset": self._wide(step.offset),
                }
            case Blend():
                t = of_point(lambda x: (x - step.origin) * step.scale, step.source)
                return {
                    "shares": self.step(cell_weights(step.partition, t)),
                    "formulas": list(map(_nodes, step.formulas)),
                    "choices": step.choices.tolist(),
                    "centres": [self.array(column) for column in step.centres.T],
                    "members": self.array(step.members),
                    "weights": self._wide(step.weights),
                    "offset": self._wide(step.offsets),
                }
            case Unexplained():
                return {
                    "nodes": _nodes(step.formula),
                    "wide": step.precision is Precision.DOUBLE_DOUBLE,
                    "rows": [self.array(column) for column in step.rows.T],
                    "ridge": self.array(step.ridge),
                    "trend": None if step.trend is None else self.array(step.trend),
                }
            case Nearest():
                points, table = self.array(step.points), self.array(step.table)
                return {"points": points, "table": table, "count": step.count}
        return {}

    def region(self, region: LoweredRegion) -> dict[str, Any]:
        return {
            "coordinates": list(map(_nodes, region.coordinates)),
            "exclusions": [
                {
                    "nodes": _nodes(each.formula),
                    "columns": each.columns.tolist(),
                    "parameters": each.parameters.tolist(),
                }
                for each in region.exclusions
            ],
        }


def _nodes(formula: Expression) -> list[list[Any]]:
    """Each is an operation's name, then its operands' positions or a leaf's number.

    The number is text, since JSON has no NaN or infinity.
    """
    position = {node: k for k, node in enumerate(in_order(shared([formula])))}

    def arguments(node: Expression) -> list[Any]:
        return [position[a] for a in node.operands] if node.operands else [json.dumps(node.value)]

    return [[node.op.name.lower(), *arguments(node)] for node in position]


def narrowed(step: Step, columns: np.ndarray) -> Step:
    """These columns, in rising order, without the numbers that only the others need."""
    if len(columns) == step.width:
        return step
    match step:
        case Affine():
            return replace(step, matrix=step.matrix[:, columns], offset=step.offset[columns])
        case CentreSum():
            return replace(step, weights=step.weights[columns], offset=step.offset[columns])
        case Columnwise():
            sources = (s if s.width == 1 else narrowed(s, columns) for s in step.sources)
            return replace(step, sources=tuple(sources), width=len(columns))
        case Join():
            parts, first = [], 0
            for source, span in step.spans:
                own = columns[(first <= columns) & (columns < first + len(span))]
                parts += [narrowed(source, own - first + span.start)] if len(own) else []
                first += len(span)
            return joined(*parts)
    return step[columns]


def is_portable(output: Step) -> bool:
    """Whether the browser knows every step, and none is too long."""
    return all(
        isinstance(step, Inputs | Join | Columnwise | Affine | Nearest | Unexplained)
        or (isinstance(step, CentreSum) and len(step.centres) <= _MOST_CENTRES)
        or (isinstance(step, Blend) and step.members.size <= _MOST_MEMBERS)
        or (isinstance(step, Segments) and len(step.knots) <= _MOST_CENTRES)
        for step in steps_to(output)
    )


def is_affordable(interval: Step) -> bool:
    """Whether what an interval adds leaves a page that can be mailed, and that opens soon."""
    numbers, work = 0, 0.0
    for step in steps_to(interval):
        match step:
            case Affine():
                numbers += step.matrix.size
            case Nearest():
                numbers += step.points.size + step.table.size
            case Unexplained():
                is_wide = step.precision is Precision.DOUBLE_DOUBLE
                work += len(step.rows) ** 3 / 6 * (_WIDE_WORK if is_wide else 1)
    return numbers <= _MOST_NUMBERS and work <= _MOST_WORK
