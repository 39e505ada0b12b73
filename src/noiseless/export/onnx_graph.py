"""A surrogate as a graph of standard ONNX operators in float64.

Points run down the first axis and centres along the second, so broadcasting does the hoisting:
what depends on x alone is a column, and only what depends on the pair is a matrix.
"""

import json
from importlib.metadata import version
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from ..compute.doubledouble import Precision, rounded
from ..compute.expression import Expression, Op, Varies, in_order, symbols
from ..errors import InputError
from ..expansions.base import Expansion
from ..expansions.dense import KernelSum
from ..expansions.legendre import LegendreSeries
from ..expansions.patches import Patchwork
from ..expansions.tridiagonal import BrokenLine
from ..surrogate import Surrogate
from .folding import Folded, fold, fold_constants
from .parts import Part, formula_of, parts_of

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
    Op.COS: "Cos",
}


class Graph:
    """Nodes in the order of their making. A value is known by its name."""

    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def __call__(self, operator: str, *operands: Any, **attributes: Any) -> str:
        """Applies an operator to values, arrays or numbers."""
        inputs = [a if isinstance(a, str) else self._constant(a) for a in operands]
        name = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def _constant(self, array: Any) -> str:
        array, name = np.asarray(array), f"c{len(self.constants)}"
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
    parts, graph = parts_of(surrogate), Graph()
    x = [graph("Gather", "x", [int(k)], axis=1) for k in surrogate.fitted.response.active]
    columns = [_outputs(graph, part, x) for part in parts]
    graph.nodes.append(helper.make_node("Concat", columns, ["y"], axis=1))
    inputs, outputs = (
        [helper.make_tensor_value_info(name, TensorProto.DOUBLE, ["points", len(names)])]
        for name, names in (("x", surrogate.inputs), ("y", surrogate.outputs))
    )
    model = helper.make_model(
        helper.make_graph(graph.nodes, "surrogate", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="noiseless",
        producer_version=version("noiseless"),
    )
    names = {"inputs": json.dumps(surrogate.inputs), "outputs": json.dumps(surrogate.outputs)}
    helper.set_model_props(model, names)
    return model


def _outputs(graph: Graph, part: Part, x: list[str]) -> str:
    z = _core(graph, part.core, x)
    if part.field:
        z = graph("Gemm", z, part.field.modes, part.field.mean)
    if unit := part.transform.unit:
        top = part.transform.ceiling
        z = graph(
            "Mul", graph("Exp", graph("Where", graph("Greater", z, top), top, z)), float(unit)
        )
    return z


def _core(graph: Graph, expansion: Expansion, x: list[str]) -> str:
    match expansion:
        case KernelSum(kernel=kernel, centres=centres, weights=weights, offset=offset):
            folded = fold([formula_of(kernel, len(x))], centres, Precision.FLOAT64)
            matrix = _formula(graph, folded, x)
            offset = np.zeros(len(weights)) if offset is None else rounded(offset)
            # Not MatMul: onnxruntime folds a kernel's scale into that as a float32 attribute.
            return graph("Gemm", matrix, rounded(weights).T, offset)
        case LegendreSeries():
            return _formula(graph, fold_constants([expansion.formula(symbols(Op.X, len(x)))]), x)
        case BrokenLine():
            return _broken_line(graph, expansion, x[0])
        case Patchwork():
            raise InputError(
                "surrogate: it is a patchwork of local models in double-double, and ONNX has "
                "neither that precision nor a way to search the patches. Export it to C, or first "
                "make it one model with s.compress(tol) (--compress TOL on the command line)."
            )
    raise InputError(f"surrogate: a {type(expansion).__name__} model cannot be written in ONNX")


def _formula(graph: Graph, folded: Folded, x: list[str]) -> str:
    """The one formula, with a row for each point and a column for each centre."""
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
            case _:
                values[node] = graph(_OPERATORS[node.op], *operands)
    if formula.varies == Varies.WITH_BOTH:
        return values[formula]
    shape = graph("Mul", graph("Shape", x[0]), [1, len(folded.features)])
    return graph("Expand", values[formula], shape)


def _broken_line(graph: Graph, line: BrokenLine, x: str) -> str:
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
