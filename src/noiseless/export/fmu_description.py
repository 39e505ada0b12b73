"""An FMU's modelDescription.xml.

The value references are 0 to d - 1 for the inputs, then the outputs, then the flag.
"""

import re
import unicodedata
from importlib.metadata import version
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from ..data.kinds import Discrete
from ..surrogate import Surrogate
from .variables import Variable, Variables

_CAPABILITIES = dict.fromkeys(
    ["canGetAndSetFMUstate", "canSerializeFMUstate", "providesDirectionalDerivative"], "true"
)
_INTERFACES = {
    "ModelExchange": _CAPABILITIES,
    "CoSimulation": _CAPABILITIES | {"canHandleVariableCommunicationStepSize": "true"},
}

# Modelica tools copy the names into their source, so none may be a word of that language.
RESERVED = """
    algorithm and annotation block break class connect connector constant constrainedby der discrete
    each else elseif elsewhen encapsulated end enumeration equation expandable extends external
    false final flow for function if import impure in initial inner input loop model not operator or
    outer output package parameter partial protected public pure record redeclare replaceable return
    stream then true type when while within time Real Integer Boolean String Modelica
""".split()  # noqa: SIM905


def ascii_name(text: str) -> str:
    """An identifier that every importer takes: `L/D` as L_D, and a Greek letter by its name."""
    text = "".join(map(_in_ascii, unicodedata.normalize("NFKD", text)))
    name = "_".join(re.findall(r"\w+", text, re.ASCII))
    return name if re.match(r"\D", name) else f"x{name}"


def _in_ascii(character: str) -> str:
    match unicodedata.name(character, "").replace("LAMDA", "LAMBDA").split():
        case ["GREEK", size, "LETTER", *_, letter]:
            return letter.lower() if size == "SMALL" else letter.title()
        case ["COMBINING", *_]:
            return ""
    return character


def one_line(text: str) -> str:
    """XML cannot hold control characters at all."""
    return "".join(c if c.isprintable() else "_" for c in " ".join(text.split()))


def description(
    surrogate: Surrogate, variables: Variables, identifier: str, guid: str, sources: list[str]
) -> bytes:
    root = Element(
        "fmiModelDescription",
        fmiVersion="2.0",
        modelName=identifier,
        guid=guid,
        description=f"A surrogate fitted to {surrogate.report.runs} runs",
        generationTool=f"noiseless {version('noiseless')}",
        variableNamingConvention="flat",
        numberOfEventIndicators="0",
    )
    for interface, capabilities in _INTERFACES.items():
        element = SubElement(root, interface, {"modelIdentifier": identifier} | capabilities)
        files = SubElement(element, "SourceFiles")
        files.extend(Element("File", name=name) for name in sources)

    every = [*variables.inputs, *variables.outputs]
    units = dict.fromkeys(one_line(each.unit) for each in every if each.unit)
    _add_list(root, "UnitDefinitions", [Element("Unit", name=unit) for unit in units])
    _add_list(root, "LogCategories", [Element("Category", name="logStatusError")])

    errors, constants = np.atleast_1d(surrogate.report.absolute_error), surrogate.constants
    scalars = [
        *(_input(each, each.column in constants) for each in variables.inputs),
        *map(_output, variables.outputs, errors),
        _scalar(variables.flag, "output", "Whether the inputs lie outside the runs", "Boolean"),
    ]
    for reference, scalar in enumerate(scalars):
        scalar.set("valueReference", str(reference))
    _add_list(root, "ModelVariables", scalars)

    structure = SubElement(root, "ModelStructure")
    indices = [str(k + 1) for k in range(len(scalars))]
    inputs, outputs = indices[: len(variables.inputs)], indices[len(variables.inputs) :]
    needs = " ".join(inputs)  # FMI's default too, but FMI Library takes no list for an empty one
    for kind in ("Outputs", "InitialUnknowns"):
        _add_list(
            structure, kind, [Element("Unknown", index=k, dependencies=needs) for k in outputs]
        )
    indent(root)
    return tostring(root, "UTF-8", xml_declaration=True)


def _add_list(parent: Element, tag: str, children: list[Element]) -> None:
    """The schema allows no empty list."""
    if children:
        SubElement(parent, tag).extend(children)


def _input(variable: Variable, is_ignored: bool) -> Element:
    """The runs' range is given in words, since a tool may clip a value to `min` and `max`.

    A category is an Integer from 1. OpenModelica imports an Enumeration, and never sets it.
    """
    name, words, levels = variable.name, variable.column, variable.kind.levels
    if is_ignored:
        words += ": constant in the runs, and ignored"
    elif levels:
        words += ": " + ", ".join(f"{k} = {level}" for k, level in enumerate(levels, 1))
    elif isinstance(variable.kind, Discrete):
        words += ": one of " + ", ".join(f"{size:g}" for size in variable.kind.values)
    else:
        words += f": {variable.low:g} to {variable.high:g} in the runs"
    if variable.is_discrete:
        start = round(variable.start) + bool(levels)
        return _scalar(name, "input", words, "Integer", start=str(start))
    return _scalar(name, "input", words, "Real", **_scale(variable), start=repr(variable.start))


def _output(variable: Variable, error: float) -> Element:
    estimate = f": estimated RMS error {error:.2g}" if np.isfinite(error) else ""
    return _scalar(variable.name, "output", variable.column + estimate, "Real", **_scale(variable))


def _scale(variable: Variable) -> dict[str, str]:
    unit = {"unit": one_line(variable.unit)} if variable.unit else {}
    return unit | {"nominal": f"{variable.nominal:.3g}"}


def _scalar(name: str, causality: str, words: str, kind: str, **attributes: str) -> Element:
    element = Element(
        "ScalarVariable",
        name=name,
        description=one_line(words),
        causality=causality,
        variability="continuous" if kind == "Real" else "discrete",
    )
    SubElement(element, kind, attributes)
    return element
