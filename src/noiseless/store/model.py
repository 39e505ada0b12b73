"""The model file: a NumPy archive of arrays and one JSON manifest. It holds no code."""

import dataclasses
import json
import os
import warnings
import zipfile
import zlib
from typing import Any

import numpy as np

from .. import domains, kernels
from ..atomic import replacing
from ..compute.doubledouble import DoubleDouble
from ..compute.expression import Untraceable
from ..data.runs import Runs
from ..data.settings import Settings
from ..errors import AccuracyWarning, InputError
from ..expansions.dense import KernelSum
from ..expansions.legendre import LegendreSeries
from ..expansions.partition import Partition, Tree
from ..expansions.patches import Patchwork
from ..expansions.reduced import Compressed, Reduced
from ..expansions.tridiagonal import BrokenLine
from ..model.fitted import Fitted
from ..model.report import Account, Report
from ..model.response import Direct, Stacked, Transform

FORMAT = "noiseless model"
VERSION = 1

# The only types that a file can name. Their names and fields are the format.
_TYPES: dict[str, type] = {
    kind.__name__: kind
    for kind in (
        *(Fitted, Runs, Settings, Report, Account),
        *(Stacked, Direct, Transform),
        *(BrokenLine, KernelSum, LegendreSeries),
        *(Patchwork, Partition, Tree, Reduced, Compressed),
        *(domains.Box, domains.Normal, domains.Sphere, domains.Cloud),
        *(getattr(kernels, name) for name in kernels.__all__ if name not in ("Kernel", "Custom")),
    )
}
_POINTS_FOR_A_CONSTRAINT = 8192


def write(fitted: Fitted, path: str | os.PathLike[str]) -> None:
    arrays: dict[str, Any] = {}
    model = _encode(_without_callables(fitted), arrays, len(fitted.response.active))
    manifest = json.dumps({"format": FORMAT, "version": VERSION, "model": model})
    with replacing(path) as temporary, open(temporary, "wb") as file:
        np.savez(file, manifest=np.frombuffer(manifest.encode(), np.uint8), **arrays)


def _without_callables(fitted: Fitted) -> Fitted:
    settings = fitted.settings
    if callable(settings.density):
        values = np.full(len(fitted.used), np.nan)
        placed = np.isfinite(fitted.runs.x).all(axis=1)
        values[placed] = np.ravel(settings.density(fitted.runs.x[placed]))
        settings = dataclasses.replace(settings, density=values)
    if isinstance(box := settings.domain, domains.Box) and box.constraint:
        warnings.warn(
            f"a model file cannot hold the domain's constraint, so it holds "
            f"{_POINTS_FOR_A_CONSTRAINT} points that satisfy it",
            AccuracyWarning,
            stacklevel=4,
        )
        cloud = domains.Cloud(box.sobol(_POINTS_FOR_A_CONSTRAINT), box.names)
        settings = dataclasses.replace(settings, domain=cloud)
    return dataclasses.replace(fitted, settings=settings)


def _encode(value: Any, arrays: dict[str, Any], dim: int) -> Any:
    if isinstance(value, np.ndarray):
        name = next((name for name, array in arrays.items() if array is value), f"a{len(arrays)}")
        arrays[name] = value
        return {"array": name}
    if isinstance(value, DoubleDouble):
        return {"hi": _encode(value.hi, arrays, dim), "lo": _encode(value.lo, arrays, dim)}
    if isinstance(value, tuple | list):
        return [_encode(item, arrays, dim) for item in value]
    if _TYPES.get(type(value).__name__) is type(value):
        dim = 1 if type(value) is kernels.Tensor else dim
        assert dataclasses.is_dataclass(value)
        fields = {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.init}
        encoded = {name: _encode(field, arrays, dim) for name, field in fields.items()}
        return {"type": type(value).__name__, "fields": encoded}
    if isinstance(value, kernels.Kernel):
        try:
            return _encode(kernels.Formula.of(value, dim), arrays, dim)
        except Untraceable as error:
            raise InputError(
                f"this model cannot be saved: its kernel is Python code that could not be traced "
                f"({error}), and a model file holds data only"
            ) from error
    return value.item() if isinstance(value, np.generic) else value


def read(path: str | os.PathLike[str]) -> Fitted:
    with open(path, "rb") as file:
        if not b"PK\x03\x04".startswith(file.read(4)):
            raise InputError(
                f"{path} is not a noiseless model file, or is damaged; "
                "`noiseless fit` makes one from a table of runs"
            )
        file.seek(0)
        try:
            with np.load(file, allow_pickle=False) as archive:
                manifest = (
                    json.loads(archive["manifest"].tobytes()) if "manifest" in archive else {}
                )
                version = manifest["version"] if manifest.get("format") == FORMAT else None
                model = _decode(manifest["model"], archive) if version == VERSION else None
        except (
            *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
            *(ValueError, LookupError, TypeError, AttributeError),
        ) as error:
            raise InputError(f"{path} is damaged ({error}); restore it or fit again") from error
    if isinstance(version, int) and version > VERSION:
        raise InputError(
            f"{path} was written by a newer noiseless, in format version {version}; "
            f"this one reads up to version {VERSION}, so upgrade it"
        )
    if not isinstance(model, Fitted):
        raise InputError(f"{path} is not a noiseless model file, or is damaged")
    return model


def _decode(value: Any, archive: Any) -> Any:
    match value:
        case list():
            return tuple(_decode(item, archive) for item in value)
        case {"array": name}:
            return archive[name]
        case {"hi": hi, "lo": lo}:
            return DoubleDouble(_decode(hi, archive), _decode(lo, archive))
        case {"type": name, "fields": fields}:
            return _TYPES[name](**{key: _decode(field, archive) for key, field in fields.items()})
    return value
