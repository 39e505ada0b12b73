"""From each earlier version of the model file to the next, on plain data.

Nothing here names a class. Arrays are already in place, so a new field can be worked out from them.
"""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

Data = dict[str, Any]


def _each_dict(data: Any, change: Callable[[Data], Data]) -> Any:
    """The tree with every dict in it changed, the innermost first."""
    if isinstance(data, list):
        return [_each_dict(item, change) for item in data]
    if isinstance(data, dict):
        return change({key: _each_dict(item, change) for key, item in data.items()})
    return data


def _record(name: str, /, **fields: Any) -> Data:
    return {"record": name, **fields}


# Version 1 called a record by the name of its class. The rest only change to snake case.
_RENAMED = {"Fitted": "model", "Account": "output_report", "Stacked": "stack", "Direct": "response"}


def _from_version_1(old: Data) -> Data:
    if "type" not in old:
        return old
    name = _RENAMED.get(old["type"]) or re.sub(r"\B([A-Z])", r"_\1", old["type"]).lower()
    new = _record(name, **old["fields"])
    match name:
        case "model":
            _add_errors_in_other_units(new)
        case "response":
            bars = {key: new.pop(key) for key in ("amplitude", "floor", "noise", "usual")}
            new["error_bars"] = _record("error_bars", **bars, local=None, levels=None, rare=None)
            new["limits"] = new["damping"] = new["bounds"] = None
        case "output_report":
            new["by_level"] = []
        case "settings":
            new |= {"bounds": [-np.inf, np.inf], "cheap": None}
        case "transform":
            new |= {"origin": 0.0, "span": np.inf}
        case "runs":
            new["rows"] = new["rows"].ravel()  # it could be a column
            new["gradients"] = None
            new |= {"kinds": [_record("real") for _ in new["inputs"]], "labels": []}
        case "projected":
            new["directions"] = np.asarray(new["directions"], float).tolist()
        case "weighted" if new["weight"] < 0 or new["weight"] > 1:
            new = _spelled_out(new["kernel"], float(new["weight"]))
    return new


@np.errstate(all="ignore")
def _add_errors_in_other_units(model: Data) -> None:
    """The relative error is that of the held-out runs, scaled as the estimate scales theirs."""
    y, held_out, start = model["runs"]["y"], model["held_out"], 0
    tested = np.isfinite(held_out)
    squares = np.where(tested, np.arcsinh((held_out - y) / y) ** 2, 0)
    keeps_sign = np.all((y > 0) | ~tested, axis=0) | np.all((y < 0) | ~tested, axis=0)
    relative = np.where(keeps_sign, np.sqrt(squares.sum(axis=0) / tested.sum(axis=0)), np.nan)
    for report in model["report"]["accounts"]:
        own, error = slice(start, start := start + len(report["outputs"])), report["error"]
        growth = np.where(report["held_out_error"] > 0, error / report["held_out_error"], 1)
        report["absolute_error"] = error * model["deviations"][own]
        report["relative_error"], report["where"] = relative[own] * growth, ""


def _spelled_out(kernel: Data, weight: float) -> Data:
    """1 + weight (kernel - 1), for a weight that `weighted` no longer takes."""
    one, minus_one, factor = (_record("formula", steps=[["constant", c]]) for c in (1, -1, weight))
    excess = _record("sum", parts=[kernel, minus_one])
    return _record("sum", parts=[one, _record("product", parts=[factor, excess])])


def _from_version_2(old: Data) -> Data:
    match old.get("record"):
        case "settings":
            return old | {"inferred": []}
        case "cloud":  # a stand-in for a constraint was stored as one too, and cannot be told apart
            return old | {"exact": False}
        case "box":
            return old | {"constraint": []}
        case "independent":
            kinds = [each["record"] for each in old["inputs"]]
            bounds = [
                [each["low"], each["high"]] if kind in ("uniform", "log_uniform") else each
                for kind, each in zip(kinds, old["inputs"], strict=True)
            ]
            log = [k for k, kind in enumerate(kinds) if kind == "log_uniform"]
            return _record("box", bounds=bounds, log=log, constraint=[], names=old["names"])
        case "runs":
            return old | {"conditions": [], "turns": None}
        case "response":
            return old | {"conditions": []}
        case "error_bars":
            return old | {"gaps": None}
        case "output_report":
            return old | {"typical_error": np.full(len(old["outputs"]), np.nan)}
    return old


def _from_version_3(old: Data) -> Data:
    added: dict[str, Data] = {"error_bars": {"steepening": 0.0}, "box": {"correlation": []}}
    return old | added.get(old.get("record", ""), {})


def _from_version_4(old: Data) -> Data:
    match old.get("record"):
        case "member":
            return old | {"chance": old["weight"]}
        case "warp":
            return old | {"turn": 0.1}
    return old


def _from_version_5(old: Data) -> Data:
    added: dict[str, Data] = {
        "damping": {"doubt": 0.5},
        "transform": {"odd": False},
        "legendre_series": {"further": 0},
    }
    return old | added.get(old.get("record", ""), {})


def _from_version_6(old: Data) -> Data:
    added: dict[str, Data] = {"transform": {"lowest": -np.inf, "highest": np.inf}}
    return old | added.get(old.get("record", ""), {})


def _from_version_7(old: Data) -> Data:
    match old.get("record"):
        case "warp" | "coordinate":
            return old | {"power": 1.0}
        case "scaling":
            return old | {"poles": np.zeros(len(old["low"]))}
        case "error_bars":
            return old | {"starts": None}
    return old


_STEPS = (
    _from_version_1,
    _from_version_2,
    _from_version_3,
    _from_version_4,
    _from_version_5,
    _from_version_6,
    _from_version_7,
)
VERSION = len(_STEPS) + 1


def migrated(model: Any, version: int) -> Any:
    """The model of a file of that version, as the present version would describe it."""
    for step in _STEPS[version - 1 :]:
        model = _each_dict(model, step)
    return model
