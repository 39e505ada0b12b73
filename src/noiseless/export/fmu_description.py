"""An FMU's modelDescription.xml.

The value references are 0 to d - 1 for the inputs, then the outputs, then the flag.
"""

from importlib.metadata import version
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from ..surrogate import Surrogate
from ..wording import distinct
from .variables import Variable, Variables

_CAPABILITIES = dict.fromkeys(
    ["canGetAndSetFMUstate", "canSerializeFMUstate", "providesDirectionalDerivative"], "true"
)
_INTERFACES = {
    "ModelExchange": _CAPABILITIES,
    "CoSimulation": _CAPABILITIES | {"canHandleVariableCommunicationStepSize": "true"},
}


def one_line(text: str) -> str:
    """XML cannot hold control characters at all, and FMI allows no tab or new line in a name."""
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
    categories = [each for each in variables.inputs if each.kind.levels]
    taken = [*(each.name for each in every), variables.flag]  # a type may not share their names
    names = distinct((f"{each.name}_levels" for each in categories), taken)
    types = dict(zip(categories, names, strict=True))
    _add_list(root, "TypeDefinitions", [_enumeration(*pair) for pair in types.items()])
    _add_list(root, "LogCategories", [Element("Category", name="logStatusError")])

    errors, constants = np.atleast_1d(surrogate.report.absolute_error), surrogate.constants
    scalars = [
        *(_input(each, types.get(each), each.column in constants) for each in variables.inputs),
        *map(_output, variables.outputs, errors),
        _scalar(variables.flag, "output", "Whether the inputs lie outside the runs", "Boolean"),
    ]
    for reference, scalar in enumerate(scalars):
        scalar.set("valueReference", str(reference))
    _add_list(root, "ModelVariables", scalars)

    structure = SubElement(root, "ModelStructure")
    indices = range(len(variables.inputs) + 1, len(scalars) + 1)  # these count from 1
    for kind in ("Outputs", "InitialUnknowns"):
        _add_list(structure, kind, [Element("Unknown", index=str(k)) for k in indices])
    indent(root)
    return tostring(root, "UTF-8", xml_declaration=True)


def _add_list(parent: Element, tag: str, children: list[Element]) -> None:
    """The schema allows no empty list."""
    if children:
        SubElement(parent, tag).extend(children)


def _enumeration(variable: Variable, name: str) -> Element:
    """Numbered from 1, as every enumeration in Modelica is."""
    element = Element("SimpleType", name=name)
    levels = enumerate(distinct(one_line(str(level)) for level in variable.kind.levels), 1)
    items = [Element("Item", name=level, value=str(value)) for value, level in levels]
    _add_list(element, "Enumeration", items)
    return element


def _input(variable: Variable, enumeration: str | None, is_ignored: bool) -> Element:
    """The runs' range is given in words, since a tool may clip a value to `min` and `max`."""
    name, words = variable.name, variable.column
    if is_ignored:
        words += ": constant in the runs, and ignored"
    elif not enumeration:
        words += f": {variable.low:g} to {variable.high:g} in the runs"
    if enumeration:
        start = str(round(variable.start) + 1)
        return _scalar(name, "input", words, "Enumeration", declaredType=enumeration, start=start)
    if variable.is_discrete:
        return _scalar(name, "input", words, "Integer", start=str(round(variable.start)))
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
