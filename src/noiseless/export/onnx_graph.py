"""A surrogate as a graph of standard ONNX operators in float64.

Points run down the first axis and centres along the second, so broadcasting does the hoisting:
what depends on x alone is a column, and only what depends on the pair is a matrix.
"""

import json
from collections.abc import Iterable
from functools import partial, reduce
from importlib.metadata import version
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from ..compute.doubledouble import Precision, rounded
from ..compute.expression import Expression, Op, in_order
from ..data.coding import Kinds
from ..errors import InputError
from ..expansions.lowered import (
    Affine,
    Blend,
    CentreSum,
    Columnwise,
    Join,
    Segments,
    Step,
    steps_to,
)
from ..runs.runs import Runs
from ..surrogate import Surrogate
from .folding import Folded, fold, fold_constants
from .lowering import SHRINK, lowered

MOST_BYTES = 2_000_000_000  # of constants; a protocol buffer holds 2 GiB, and the nodes need some

_OPSET, _IR_VERSION = 13, 7  # old enough for any runtime in use, and nothing newer is needed

_OPERATORS = {
    Op.ADD: "Add",
    Op.SUBTRACT: "Sub",
    Op.MULTIPLY: "Mul",
    Op.DIVIDE: "Div",
    Op.SQRT: "Sqrt",
    Op.EXP: "Exp",
    Op.LOG: "Log",
    Op.SIN: "Sin",
}


class Graph:
    """Nodes in the order of their making. A value is known by its name."""

    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self.bytes = 0

    def __call__(self, operator: str, *operands: Any, **attributes: Any) -> str:
        """Applies an operator to values, arrays or numbers."""
        inputs = [a if isinstance(a, str) else self._constant(a) for a in operands]
        name = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def _constant(self, array: Any) -> str:
        array, name = np.asarray(array), f"c{len(self.constants)}"
        self.bytes += array.nbytes
        if self.bytes > MOST_BYTES:
            raise InputError(
                f"surrogate: its tables take more than {MOST_BYTES / 1e9:g} GB, the most that an "
                f"ONNX file holds. {SHRINK}"
            )
        self.constants.append(numpy_helper.from_array(array, name))
        if array.size == 1 and _nearly_neutral(array.item()):
            # onnxruntime drops a term or factor that is 0 or 1 once rounded to float32. Repeated
            # for each point, the number is no longer a constant to its optimiser.
            return self("Expand", name, self("Shape", self("Gather", "x", [0], axis=1)))
        return name


def _nearly_neutral(number: float) -> bool:
    single = np.finfo(np.float32)
    return 0 < abs(number) < float(single.tiny) or 0 < abs(number - 1) < float(single.eps)


def model_of(surrogate: Surrogate) -> ModelProto:
    """From `x`, (points, inputs), to `y`, (points, outputs)."""
    output, graph = lowered(surrogate), Graph()
    inputs, *steps = steps_to(output)
    values = {inputs: _point(graph, surrogate.fitted.runs.kinds)}
    for step in steps:
        values[step] = _step(graph, step, [values[source] for source in step.sources])
    checked = _at_levels_only(graph, values[output], surrogate.fitted.runs)
    graph.nodes.append(helper.make_node("Identity", [checked], ["y"]))
    x, y = (
        [helper.make_tensor_value_info(name, TensorProto.DOUBLE, ["points", len(names)])]
        for name, names in (("x", surrogate.inputs), ("y", surrogate.outputs))
    )
    model = helper.make_model(
        helper.make_graph(graph.nodes, "surrogate", x, y, graph.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="noiseless",
        producer_version=version("noiseless"),
    )
    names = {"inputs": surrogate.inputs, "outputs": surrogate.outputs, "levels": surrogate.levels}
    helper.set_model_props(model, {key: json.dumps(each) for key, each in names.items() if each})
    return model


def _point(graph: Graph, kinds: Kinds) -> str:
    """`x`, with each angle brought into its one turn."""
    is_angle = np.array([bool(kind.period) for kind in kinds])
    if not is_angle.any():
        return "x"
    low, high = np.transpose([kind.ends if kind.period else (0.0, 1.0) for kind in kinds])
    rest = graph("Mod", graph("Sub", "x", low), high - low, fmod=1)
    rest = graph("Where", graph("Less", rest, 0.0), graph("Add", rest, high - low), rest)
    return graph("Where", is_angle, graph("Add", rest, low), "x")


def _at_levels_only(graph: Graph, y: str, runs: Runs) -> str:
    """NaN wherever a category applies, and its code is no level's."""

    def is_among(k: int, codes: Iterable[int]) -> str:
        gaps = graph("Sub", graph("Gather", "x", [k], axis=1), np.fromiter(codes, float))
        return graph("Less", graph("ReduceMin", graph("Abs", gaps), axes=[1]), 1e-9)

    for k, kind in enumerate(runs.kinds):
        if kind.levels:
            idle = (is_among(c.switch, c.levels) for c in runs.conditions if c.input == k)
            is_valid = reduce(partial(graph, "Or"), idle, is_among(k, range(len(kind.levels))))
            y = graph("Where", is_valid, y, np.nan)
    return y


def _step(graph: Graph, step: Step, sources: list[str]) -> str:
    """A matrix with a row for each point."""
    match step:
        case Join():
            spans = zip(sources, step.spans, strict=True)
            return graph("Concat", *(_columns(graph, a, span) for a, (_, span) in spans), axis=1)
        case Columnwise():
            return _formula(graph, fold_constants([step.formula]), sources, step.width)
        case Affine():
            return graph("Gemm", *sources, step.matrix, step.offset)
        case CentreSum():
            x = [_columns(graph, sources[0], range(k, k + 1)) for k in range(step.source.width)]
            folded = fold([step.formula], step.centres, Precision.FLOAT64)
            matrix = _formula(graph, folded, x, len(step.centres))
            # Not MatMul: onnxruntime folds a kernel's scale into that as a float32 attribute.
            return graph("Gemm", matrix, rounded(step.weights).T, rounded(step.offset))
        case Segments():
            return _segments(graph, step, *sources)
        case Blend():
            raise InputError(
                "surrogate: it is a patchwork of local models in double-double, and ONNX has "
                "neither that precision nor a way to search the patches. Export it to C, or first "
                "make it one model with s.compress(tol) (--compress TOL on the command line)."
            )
    raise NotImplementedError(step)


def _columns(graph: Graph, matrix: str, columns: range) -> str:
    return graph("Slice", matrix, [columns.start], [columns.stop], [1])


def _formula(graph: Graph, folded: Folded, x: list[str], width: int) -> str:
    """The one formula, with a row for each point and `width` columns, whatever it depends on."""
    (formula,) = folded.formulas
    values: dict[Expression, Any] = {}
    for node in in_order([formula]):
        operands, k = [values[operand] for operand in node.operands], node.value
        match node.op:
            case Op.CONSTANT:
                values[node] = node.value
            case Op.PARAMETER:
                values[node] = folded.constants[k]
            case Op.X:
                values[node] = x[int(k)]
            case Op.Y:
                values[node] = folded.features[:, k]
            case Op.IF_POSITIVE:
                values[node] = graph("Where", graph("Greater", operands[0], 0.0), *operands[1:])
            case Op.COS:  # many releases of onnxruntime have only Sin in float64
                sine = graph("Sin", graph("Mul", operands[0], 0.5))
                values[node] = graph("Sub", 1.0, graph("Mul", sine, graph("Add", sine, sine)))
            case _:
                values[node] = graph(_OPERATORS[node.op], *operands)
    points = graph("Gather", graph("Shape", "x"), [0])
    return graph("Expand", values[formula], graph("Concat", points, [width], axis=0))


def _segments(graph: Graph, line: Segments, x: str) -> str:
    """A binary search for the piece, unrolled, on knots padded to a power of two."""
    levels = len(line.knots).bit_length()
    knots = graph("Identity", np.append(line.knots, np.full(2**levels - len(line.knots), np.inf)))
    position = graph("Squeeze", x, [1])
    piece = graph("Expand", 0, graph("Shape", position))
    for level in reversed(range(levels)):
        ahead = graph("Add", piece, 2**level)
        piece = graph("Where", graph("Less", position, graph("Gather", knots, ahead)), piece, ahead)
    offset = graph("Sub", x, graph("Unsqueeze", graph("Gather", knots, piece), [1]))
    rise = graph("Mul", offset, graph("Gather", line.slopes, piece))
    return graph("Add", graph("Gather", line.heights, piece), rise)
