"""What a journal records of the study that its runs depend on, and how two such records differ.

Each key is written out here, so no change to a class can alter a record. A key that is absent
counts as null, so a new one that is null by default leaves old journals as they are.
"""

import hashlib
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ...data.coding import Kinds
from ...data.inputs import REAL, Fixed, Input, LogUniform, NormalInput, Uniform
from ...data.kinds import Angle, Category, Discrete, Integer
from ...domains import Box, Cloud, Domain, Normal, Sphere
from ...runs.settings import Settings
from ...wording import listed

Record = dict[str, Any]

_READER_KEYS = ("file", "pattern", "key", "column")
_JOINT = {"constraint": "constraint", "equations": "constraint", "correlation": "correlation"}
_PRODUCT = "product of inputs"
_QUANTILES = np.array([0.01, 0.25, 0.5, 0.75, 0.99])  # by which any other distribution is known


def of_function(domain: Domain, outputs: Sequence[str] | None, version: str) -> Record:
    return _record(domain, outputs, version=version)


def of_program(
    domain: Domain,
    command: Sequence[str],
    templates: Mapping[str, str],
    readers: Mapping[str, Any],
) -> Record:
    return _record(
        domain,
        list(readers),
        command=command,
        templates={
            name: _digest(text.encode(errors="surrogateescape")) for name, text in templates.items()
        },
        readers={
            name: {key: getattr(reader, key) for key in _READER_KEYS}
            for name, reader in readers.items()
        },
    )


def of_measure(goal: Record, settings: Settings) -> Record:
    """What the figures in a journal's rounds depend on besides the runs. Defaults are left out."""
    record = {**goal, "transform": settings.transform, "bounds": settings.bounds}
    record["cheap"] = settings.cheap and _array_digest(settings.cheap.runs.y)
    defaults = {"relative": False, "transform": "auto", "bounds": (-math.inf, math.inf)}
    return json.loads(json.dumps({k: v for k, v in record.items() if v != defaults.get(k)}))


def kinds_of(study: Record) -> Kinds:
    """Those of its inputs. A journal's points hold each level as its position."""
    entries = study.get("domain", {}).get("inputs") or [{}] * len(study.get("inputs", ()))
    return tuple(map(_kind, entries))


def changes(old: Record, new: Record) -> list[str]:
    """A clause for each way in which the study differs from what it was."""
    return [*domain_changes(old, new), *_simulator_changes(old, new)]


def domain_changes(old: Record, new: Record) -> list[str]:
    """Those that concern the points, and not how a run is made at one."""
    if old["inputs"] != new["inputs"]:
        return [f"the inputs were {listed(old['inputs'])} and are now {listed(new['inputs'])}"]
    names, was, now = new["inputs"], old["domain"], new["domain"]
    if was["kind"] != now["kind"] and {was["kind"], now["kind"]} != {"Box", _PRODUCT}:
        return [f"the domain was a {was['kind']} and is now a {now['kind']}"]
    found = [
        f"{name} was {before} and is now {after}"
        for k, name in enumerate(names)
        if (before := _input_in_words(was, k)) != (after := _input_in_words(now, k))
    ]
    for key, noun in _JOINT.items():
        if was.get(key) != now.get(key):
            found.append(f"the {noun} {_fate(was.get(key), now.get(key))}")
    if was.get("points") != now.get("points"):
        found.append("the cloud has other points")
    return list(dict.fromkeys(found))


def _record(domain: Domain, outputs: Sequence[str] | None, **simulator: Any) -> Record:
    record = {"inputs": domain.names, "outputs": outputs, "domain": _domain(domain), **simulator}
    return json.loads(json.dumps(record))  # as it will read back


def _domain(domain: Domain) -> Record:
    """A constraint or a cloud is known by a digest of the points that it allows."""
    if isinstance(domain, Normal):
        return {"kind": "Normal", "mean": domain.mean, "std": domain.std}
    if isinstance(domain, Box):
        if all(isinstance(entry, tuple) for entry in domain.bounds):
            form = {"kind": "Box", "bounds": domain.bounds, "log": domain.log}
        else:
            form = {"kind": _PRODUCT, "inputs": list(map(_input, domain.inputs))}
        planes = [each.plane for each in domain.blends if each.plane.is_equation]
        joint = {
            "correlation": domain.correlation,
            "equations": [[f"{a:.12g}" for a in (*each.row, each.level)] for each in planes],
        }
        return form | {"constraint": _allowed(domain)} | {k: v for k, v in joint.items() if v}
    if isinstance(domain, Cloud):
        kinds = [_input(kind) if kind.levels else {} for kind in domain.kinds]
        levels = {"inputs": kinds} if any(kinds) else {}
        return {"kind": "Cloud", "points": _array_digest(domain.points), **levels}
    if isinstance(domain, Sphere):
        return {"kind": "Sphere"}
    raise TypeError(f"a journal has no record for a domain of type {type(domain).__name__}")


def _allowed(domain: Domain) -> str | None:
    lattice = np.outer(np.arange(1, 257), np.sqrt(np.arange(domain.dim) + math.e)) % 1
    return _array_digest(domain.contains(domain.designs(lattice))) if domain.constraint else None


def _input(each: Input) -> Record:
    match each:
        case Category():
            return {"kind": "Category", "levels": each.levels, "weights": each.weights}
        case Integer():
            return {"kind": "Integer", "bounds": (each.low, each.high)}
        case Discrete():
            return {"kind": "Discrete", "values": each.values}
        case Angle():
            return {"kind": "Angle", "bounds": each.ends}
        case Uniform() | LogUniform():
            return {"kind": "Range", "bounds": each.ends, "log": each.is_logarithmic}
        case NormalInput():
            return {"kind": "Normal", "mean": each.mean, "std": each.std}
        case Fixed():
            return {"kind": "Pinned", "value": each.value}
    return {"kind": "Distribution", "quantiles": each.from_unit(_QUANTILES).tolist()}


def _kind(entry: Record) -> Input:
    if entry.get("kind") == "Category":
        return Category(entry["levels"])
    if entry.get("kind") == "Discrete":
        return Discrete(entry["values"])
    bounded = {"Integer": Integer, "Angle": Angle}.get(entry.get("kind", ""))
    return bounded(*entry["bounds"]) if bounded else REAL


def _array_digest(array: np.ndarray) -> str:
    return _digest(array.astype("<f8").tobytes())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _input_in_words(domain: Record, k: int) -> str:
    if domain["kind"] == "Box":
        return _in_words(
            {"kind": "Range", "bounds": domain["bounds"][k], "log": k in domain["log"]}
        )
    if domain["kind"] == "Normal":
        return _in_words({"kind": "Normal", "mean": domain["mean"][k], "std": domain["std"][k]})
    return _in_words(domain["inputs"][k]) if "inputs" in domain else ""


def _in_words(entry: Record) -> str:
    match entry:
        case {"kind": "Integer" | "Angle" as kind, "bounds": [low, high]}:
            return f"an {kind.lower()} from {low} to {high}"
        case {"kind": "Range", "bounds": [low, high], "log": log}:
            return f"from {low + 0.0} to {high + 0.0}{' on a log scale' if log else ''}"
        case {"kind": "Normal", "mean": mean, "std": std}:
            return f"{mean + 0.0} with standard deviation {std}"
        case {"kind": "Discrete", "values": values}:
            return f"one of the numbers {values}"
        case {"kind": "Pinned", "value": value}:
            return f"pinned at {value + 0.0}"
        case {"kind": "Category", "levels": levels, "weights": weights}:
            return f"one of {levels}" + ("" if set(weights) == {1} else f" with weights {weights}")
        case {"kind": "Distribution", "quantiles": quantiles}:
            # Their last digits may change with SciPy's version.
            return f"distributed with quantiles {listed(f'{q:.9g}' for q in quantiles)}"
    return ""


def _simulator_changes(old: Record, new: Record) -> Iterator[str]:
    if ("command" in old) != ("command" in new):
        was, now = ("a program" if "command" in each else "a function" for each in (old, new))
        yield f"the simulator was {was} and is now {now}"
        return
    if old["outputs"] != new["outputs"]:
        was, now = (listed(each["outputs"] or ["not named"]) for each in (old, new))
        yield f"the outputs were {was} and are now {now}"
    if old.get("version") != new.get("version"):
        yield f"the version was {old['version']!r} and is now {new['version']!r}"
    if old.get("command") != new.get("command"):
        was, now = (" ".join(map(_quoted, each["command"])) for each in (old, new))
        yield f"the command was `{was}` and is now `{now}`"
    before, after = old.get("templates", {}), new.get("templates", {})
    for name in before | after:
        if before.get(name) != after.get(name):
            yield f"the template of {name} {_fate(before.get(name), after.get(name))}"
    before, after = old.get("readers", {}), new.get("readers", {})
    for name in (name for name in before if name in after):
        if (was := _reader_in_words(before[name])) != (now := _reader_in_words(after[name])):
            yield f"{name} was read from {was} and is now read from {now}"


def _reader_in_words(reader: Record) -> str:
    ways = [f"the {key} '{reader[key]}'" for key in _READER_KEYS[1:] if reader.get(key) is not None]
    return f"{' and '.join(ways) or 'the last number'} in {reader['file']}"


def _quoted(word: str) -> str:
    return word if word.split() == [word] else repr(word)


def _fate(before: object, after: object) -> str:
    return "is new" if before is None else "is gone" if after is None else "has changed"
