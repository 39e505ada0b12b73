"""A surrogate as a functional mock-up unit: the C file, FMI 2.0 around it, and a binary."""

import os
import uuid
from collections.abc import Iterable
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from ..atomic import replacing
from ..errors import InputError, warn
from ..surrogate import Surrogate
from .c_file import c_source, templates
from .c_syntax import identifier
from .fmu_binaries import FLAGS, binaries, cross_compilers, local_compilers
from .fmu_description import RESERVED, ascii_name, description
from .variables import variables_of


def to_fmu(
    surrogate: Surrogate,
    path: str | os.PathLike[str],
    prefix: str | None = None,
    *,
    binary: bool = True,
    platforms: str | Iterable[str] = (),
) -> list[str]:
    """Writes the surrogate as an FMI 2.0 unit for model exchange and co-simulation, atomically.

    The unit has the columns' names, as identifiers, and their units, directional derivatives, a
    Boolean output that says whether the inputs lie outside the runs, its C sources, and a page on
    how to build them.

    Args:
        surrogate: What to export.
        path: The file to write.
        prefix: FMI's model identifier, which starts the C names. By default the file's name.
        binary: Whether to build the sources for this platform, with the compiler that the
            environment variable CC names, or else cc, gcc or clang. If there is none, the unit
            holds only sources, and there is a warning.
        platforms: Any of "windows", "linux" and "macos", or "all", to build for in place of this
            platform. This needs the extra `fmu`, and no other compiler.

    Returns:
        The paths of the binaries within the unit.

    Raises:
        InputError: If `to_c` would refuse the model, the compiler fails, or the extra is missing.
    """
    if platforms and not binary:
        raise InputError("a platform does not go with binary=False (--no-binary)")
    compilers = cross_compilers(platforms) if platforms else local_compilers() if binary else []
    prefix = _prefix_of(Path(path).stem) if prefix is None else prefix
    files = _files(surrogate, prefix)
    sources = {Path(name).name: text for name, text in files.items() if name.startswith("sources/")}
    built = binaries(compilers, sources, prefix)
    with replacing(path) as temporary, ZipFile(temporary, "w") as archive:
        for name, content in (files | built).items():
            entry = ZipInfo(name)  # with no date, so that one model always gives one file
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, content, ZIP_DEFLATED)
    if binary and not built:
        warn(
            f"No C compiler was found, so {os.fspath(path)} holds sources and no binary. Name one "
            f"in the environment variable CC, or see documentation/index.html in the unit.",
            UserWarning,
        )
    return list(built)


def _prefix_of(stem: str) -> str:
    """Some tools expect a unit's file and its identifier to agree."""
    name = identifier(stem)
    return name if name[:1].isalpha() else f"model_{name}"


def _files(surrogate: Surrogate, prefix: str) -> dict[str, bytes]:
    model = c_source(surrogate, prefix)
    variables = variables_of(surrogate, ascii_name, RESERVED)
    guid = f"{{{uuid.uuid5(uuid.NAMESPACE_OID, model)}}}"
    sources = [f"{prefix}.c", f"{prefix}_fmi.c"]

    def rendered(template: str) -> bytes:
        details = {"prefix": prefix, "guid": guid, "variables": variables, "flags": FLAGS}
        return templates().get_template(template).render(details).encode("ascii")

    return {
        "modelDescription.xml": description(surrogate, variables, prefix, guid, sources),
        f"sources/{sources[0]}": model.encode("ascii"),
        f"sources/{sources[1]}": rendered("fmi.c.jinja"),
        f"sources/{prefix}_fmi.h": rendered("fmi.h.jinja"),
        "documentation/index.html": rendered("fmi.html.jinja"),
    }
