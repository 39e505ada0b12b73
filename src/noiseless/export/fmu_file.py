"""A surrogate as a functional mock-up unit: the C file, FMI 2.0 around it, and a binary."""

import os
import platform
import shlex
import shutil
import subprocess
import sys
import uuid
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from ..atomic import replacing
from ..errors import InputError, warn
from ..surrogate import Surrogate
from .c_file import c_source, templates
from .c_syntax import identifier
from .fmu_description import description, one_line
from .variables import variables_of

_LIBRARY_SUFFIXES = {"Windows": ("win", ".dll"), "Darwin": ("darwin", ".dylib")}
# The binary is for other computers too, so it is not tuned to this processor.
_FLAGS = ["-std=c99", "-O2", "-shared", "-fPIC", "-DFMU_STANDALONE"]


def to_fmu(
    surrogate: Surrogate,
    path: str | os.PathLike[str],
    prefix: str | None = None,
    *,
    binary: bool = True,
) -> str | None:
    """Writes the surrogate as an FMI 2.0 unit for model exchange and co-simulation, atomically.

    The unit has the columns' names and units, directional derivatives, a Boolean output that says
    whether the inputs lie outside the runs, its C sources, and a page on how to build them.

    Args:
        surrogate: What to export.
        path: The file to write.
        prefix: FMI's model identifier, which starts the C names. By default the file's name.
        binary: Whether to build the sources for this platform, with the compiler that the
            environment variable CC names, or else cc, gcc or clang. If there is none, the unit
            holds only sources, and there is a warning.

    Returns:
        The binary's path within the unit, or None if it has none.

    Raises:
        InputError: If `to_c` would refuse the model, or the compiler fails.
    """
    prefix = _prefix_of(Path(path).stem) if prefix is None else prefix
    files = _files(surrogate, prefix)
    compiler, place = _compiler() if binary else [], None
    if compiler:
        place = _binary_path(prefix)
        files[place] = _built(compiler, files, Path(place).name)
    with replacing(path) as temporary, ZipFile(temporary, "w") as archive:
        for name, content in files.items():
            entry = ZipInfo(name)  # with no date, so that one model always gives one file
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, content, ZIP_DEFLATED)
    if binary and not compiler:
        warn(
            f"No C compiler was found, so {os.fspath(path)} holds sources and no binary. Name one "
            f"in the environment variable CC, or see documentation/index.html in the unit.",
            UserWarning,
        )
    return place


def _prefix_of(stem: str) -> str:
    """Some tools expect a unit's file and its identifier to agree."""
    name = identifier(stem)
    return name if name[:1].isalpha() else f"model_{name}"


def _files(surrogate: Surrogate, prefix: str) -> dict[str, bytes]:
    model = c_source(surrogate, prefix)
    variables = variables_of(surrogate, one_line, reserved=["time"])  # tools have their own
    guid = f"{{{uuid.uuid5(uuid.NAMESPACE_OID, model)}}}"
    sources = [f"{prefix}.c", f"{prefix}_fmi.c"]

    def rendered(template: str) -> bytes:
        details = {"prefix": prefix, "guid": guid, "variables": variables, "flags": _FLAGS}
        return templates().get_template(template).render(details).encode("ascii")

    return {
        "modelDescription.xml": description(surrogate, variables, prefix, guid, sources),
        f"sources/{sources[0]}": model.encode("ascii"),
        f"sources/{sources[1]}": rendered("fmi.c.jinja"),
        f"sources/{prefix}_fmi.h": rendered("fmi.h.jinja"),
        "documentation/index.html": rendered("fmi.html.jinja"),
    }


def _compiler() -> list[str]:
    if named := os.environ.get("CC", "").strip():
        return [named] if shutil.which(named) else shlex.split(named)
    return [*filter(None, map(shutil.which, ("cc", "gcc", "clang")))][:1]


def _binary_path(prefix: str) -> str:
    system, suffix = _LIBRARY_SUFFIXES.get(platform.system(), (platform.system().lower(), ".so"))
    return f"binaries/{system}{64 if sys.maxsize > 2**32 else 32}/{prefix}{suffix}"


def _built(compiler: list[str], files: dict[str, bytes], library: str) -> bytes:
    sources = {Path(name).name: text for name, text in files.items() if name.startswith("sources/")}
    units = [name for name in sources if name.endswith(".c")]
    with TemporaryDirectory() as folder:
        for name, text in sources.items():
            Path(folder, name).write_bytes(text)
        command = [*compiler, *_FLAGS, *units, "-o", library, "-lm"]
        try:
            subprocess.run(command, cwd=folder, check=True, capture_output=True, errors="replace")
            return Path(folder, library).read_bytes()
        except (OSError, subprocess.CalledProcessError) as error:
            reason = getattr(error, "stderr", None) or str(error)
            raise InputError(
                f"binary: {shlex.join(compiler)} could not build the unit. Name a compiler like "
                f"GCC or Clang in the environment variable CC, or export only the sources with "
                f"binary=False (--no-binary).\n{reason[:1000].strip()}"
            ) from error
