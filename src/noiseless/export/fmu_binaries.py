"""An FMU's shared libraries: built from its sources, and put where importers look for them."""

import os
import shlex
import shutil
import struct
import subprocess
import sys
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from ..errors import InputError

# The binary is for other computers too, so it is not tuned to this processor.
FLAGS = ["-std=c99", "-O2", "-shared", "-fPIC", "-DFMU_STANDALONE"]

# Zig's names. The glibc is that of CentOS 7, and a later one loads what was built for it.
_TARGETS = {
    "windows": ["x86_64-windows-gnu"],
    "linux": ["x86_64-linux-gnu.2.17"],
    "macos": ["x86_64-macos.11.0", "aarch64-macos.11.0"],
}
_SUFFIXES = {"win": ".dll", "darwin": ".dylib", "linux": ".so"}

Command = list[str]


def local_compilers() -> list[Command]:
    """The one that CC names, or else the first that is found, or none."""
    if named := os.environ.get("CC", "").strip():
        return [[named] if shutil.which(named) else shlex.split(named)]
    return [[found] for name in ("cc", "gcc", "clang") if (found := shutil.which(name))][:1]


def cross_compilers(platforms: str | Iterable[str]) -> list[Command]:
    names = [platforms] if isinstance(platforms, str) else list(platforms)
    for name in names:
        if name not in (*_TARGETS, "all"):
            raise InputError(f"a platform is {', '.join(_TARGETS)} or all, not {name!r}")
    if not find_spec("ziglang"):
        raise InputError(
            "Building for a named platform needs the Zig compiler: pip install ziglang"
        )
    targets = (each for name in _TARGETS if {name, "all"} & {*names} for each in _TARGETS[name])
    return [[sys.executable, "-m", "ziglang", "cc", "-s", "-target", each] for each in targets]


def binaries(compilers: list[Command], sources: dict[str, bytes], prefix: str) -> dict[str, bytes]:
    """What the compilers build, by its path within the unit."""
    found: dict[str, list[bytes]] = {}
    for compiler in compilers:
        library = _built(compiler, sources, prefix)
        for place in _places(library, prefix):
            found.setdefault(place, []).append(library)
    return {place: _universal(every) if every[1:] else every[0] for place, every in found.items()}


def _built(compiler: Command, sources: dict[str, bytes], prefix: str) -> bytes:
    library = f"{prefix}.dll"  # only Windows' linkers mind the suffix
    with TemporaryDirectory() as folder:
        for name, text in sources.items():
            Path(folder, name).write_bytes(text)
        units = [name for name in sources if name.endswith(".c")]
        command = [*compiler, *FLAGS, *units, "-o", library, "-lm"]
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


def _places(library: bytes, prefix: str) -> list[str]:
    """By the library's own header, since the compiler may be for another platform.

    FMI 2.0.4 gave Arm folders of its own. FMPy and others still look in those of x86-64.
    """
    if library.startswith(b"MZ"):
        header = library[int.from_bytes(library[60:64], "little") :]
        system, is_wide, is_arm = "win", header[24:26] == b"\x0b\x02", header[4:6] == b"\x64\xaa"
    elif library.startswith(b"\x7fELF"):
        system, is_wide, is_arm = "linux", library[4] == 2, library[18:20] == b"\xb7\x00"
    else:
        system, is_wide, is_arm = "darwin", True, library[4:8] == b"\x0c\x00\x00\x01"
    folders = [f"{system}{64 if is_wide else 32}"]
    if is_arm:
        folders.append(f"aarch64-{'windows' if system == 'win' else system}")
    return [f"binaries/{folder}/{prefix}{_SUFFIXES[system]}" for folder in folders]


def _universal(libraries: list[bytes], alignment: int = 14) -> bytes:
    """Mach-O libraries for several processors as one file, from which macOS takes its own."""
    header, body, page = struct.pack(">2I", 0xCAFEBABE, len(libraries)), b"", 2**alignment
    for library in libraries:
        body += bytes(-len(body) % page)
        processor = struct.unpack_from("<2I", library, 4)
        header += struct.pack(">5I", *processor, page + len(body), len(library), alignment)
        body += library
    return header.ljust(page, b"\0") + body
