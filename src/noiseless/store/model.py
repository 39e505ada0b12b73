"""Saving and loading a model. The file holds data only, which is checked both ways."""

import dataclasses
import os
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from ..compute.expression import Untraceable
from ..data.origin import Origin
from ..domains import Cloud, StandIn
from ..domains.tracing import Predicate
from ..errors import InputError, warn
from ..model.fitted import Fitted
from ..runs.settings import Settings
from . import archive
from .migrations import VERSION, migrated
from .notation import Mismatch
from .schema import SCHEMA

FORMAT = "noiseless model"

_POINTS_FOR_A_CONSTRAINT = 8192


def write(fitted: Fitted, path: str | os.PathLike[str]) -> None:
    try:
        model = SCHEMA.describe(_without_callables(fitted), "model()")
    except Untraceable as error:
        raise InputError(
            f"this model cannot be saved: its kernel is Python code that could not be traced "
            f"({error}), and a model file holds data only"
        ) from error
    except Mismatch as error:
        raise InputError(f"this model cannot be saved ({error})") from error
    asides = {"answer": fitted.answer, "origin": fitted.origin and fitted.origin._asdict()}
    asides = {key: value for key, value in asides.items() if value}
    archive.write({"format": FORMAT, "version": VERSION, "model": model, **asides}, path)


def _without_callables(fitted: Fitted) -> Fitted:
    settings = fitted.settings
    if settings.cheap:
        settings = dataclasses.replace(settings, cheap=_without_callables(settings.cheap))
    if callable(settings.density):
        values = np.full(len(fitted.used), np.nan)
        placed = np.isfinite(fitted.runs.x).all(axis=1)
        values[placed] = np.ravel(settings.density(fitted.runs.x[placed]))
        settings = dataclasses.replace(settings, density=values)
    domain = settings.domain
    if domain and any(isinstance(each, Predicate) for each in domain.constraint):
        warn(
            f"The domain's constraint is Python code that could not be traced, so the file holds "
            f"{_POINTS_FOR_A_CONSTRAINT:,} points that satisfy it. After loading, averages and "
            f"probabilities take those for draws, and other questions need the domain again. "
            f'A formula, as in constraint="a + 2*b <= 1", is stored exactly.'
        )
        points = StandIn(domain.sobol(_POINTS_FOR_A_CONSTRAINT), domain.names)
        settings = dataclasses.replace(settings, domain=points, inferred=())
    return dataclasses.replace(fitted, settings=settings)


def read(path: str | os.PathLike[str]) -> Fitted:
    foreign = InputError(
        f"{path} is not a noiseless model file, or is damaged; "
        "`noiseless fit` makes one from a table of runs"
    )
    with open(path, "rb") as file:
        if not b"PK\x03\x04".startswith(file.read(4)):
            raise foreign
        with _blaming(path):
            stored = archive.Archive(file)
            manifest = stored.manifest()
            version = manifest["version"] if manifest.get("format") == FORMAT else None
        if type(version) is not int or version < 1:
            raise foreign
        if version > VERSION:
            raise InputError(
                f"{path} was written by a newer noiseless, in format version {version}; "
                f"this one reads up to version {VERSION}, so upgrade it"
            )
        with _blaming(path):
            fitted = SCHEMA.build(migrated(stored.with_arrays(manifest["model"]), version))
            SCHEMA.describe(fitted, "model()")
            answer = dict(manifest.get("answer", {})) or None
            texts = {key: str(text) for key, text in manifest.get("origin", {}).items()}
            origin = Origin(**texts) if texts else None
            settings = _with_kinds(fitted)
            return dataclasses.replace(fitted, settings=settings, answer=answer, origin=origin)


def _with_kinds(fitted: Fitted) -> Settings:
    """A cloud is stored in the codes of the runs."""
    if not isinstance(cloud := fitted.settings.domain, Cloud):
        return fitted.settings
    cloud = cloud.of_codes(cloud.points, cloud.names, fitted.runs.kinds, cloud.exact)
    return dataclasses.replace(fitted.settings, domain=cloud)


@contextmanager
def _blaming(path: str | os.PathLike[str]) -> Iterator[None]:
    """Damage can make ZIP, JSON, NumPy or a constructor raise almost anything."""
    try:
        yield
    except MemoryError:
        raise  # no more is allocated than the file holds, so the machine is short of memory
    except Exception as error:
        raise InputError(f"{path} is damaged ({error}); restore it or fit again") from error
