"""An FMU's binaries for other platforms. `make test-platforms` installs the cross-compiler."""

import os
import re
import shlex
import shutil
import struct
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import fmpy
import numpy as np
import pytest
from export_models import points

from noiseless.export import to_fmu


def elf(width, machine):
    return struct.pack("<4sB13xH", b"\x7fELF", width, machine)


def pe(machine, magic):
    return struct.pack("<2s58xI4sH18xH", b"MZ", 64, b"PE", machine, magic)


@pytest.mark.parametrize(
    ("header", "places"),
    [
        (pe(0x8664, 0x20B), ["win64/a.dll"]),
        (pe(0x14C, 0x10B), ["win32/a.dll"]),
        (elf(2, 62), ["linux64/a.so"]),
        (elf(1, 3), ["linux32/a.so"]),
        (elf(2, 183), ["linux64/a.so", "aarch64-linux/a.so"]),
        (struct.pack("<2I", 0xFEEDFACF, 0x1000007), ["darwin64/a.dylib"]),
        (struct.pack("<2I", 0xFEEDFACF, 0x100000C), ["darwin64/a.dylib", "aarch64-darwin/a.dylib"]),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_a_binary_goes_in_its_own_platform_s_folder(fitted, tmp_path, monkeypatch, header, places):
    compiler = f"import sys; open(sys.argv[sys.argv.index('-o') + 1], 'wb').write({header})"
    monkeypatch.setenv("CC", shlex.join([sys.executable, "-S", "-c", compiler]))
    built = to_fmu(fitted("broken line"), tmp_path / "a.fmu")
    assert built == [f"binaries/{place}" for place in places]
    assert {ZipFile(tmp_path / "a.fmu").read(place) for place in built} == {header}


@pytest.fixture(scope="module")
def unit(fitted, tmp_path_factory):
    """The folder of a double-double model's unit for every platform."""
    pytest.importorskip("ziglang")
    path = tmp_path_factory.mktemp("platforms") / "a.fmu"
    assert len(to_fmu(fitted("double-double"), path, platforms="all")) == 4
    return Path(fmpy.extract(path, path.with_suffix("")))


def test_the_binary_for_linux_needs_no_recent_glibc(unit):
    versions = re.findall(rb"GLIBC_2\.(\d+)", (unit / "binaries/linux64/a.so").read_bytes())
    assert max(map(int, versions)) <= 17


def test_the_binary_for_macos_holds_both_processors(unit):
    both = (unit / "binaries/darwin64/a.dylib").read_bytes()
    assert struct.unpack_from(">2I", both) == (0xCAFEBABE, 2)
    for k, expected in enumerate([0x1000007, 0x100000C]):
        processor, _, start, size, alignment = struct.unpack_from(">5I", both, 8 + 20 * k)
        assert processor == expected and start % 2**alignment == 0
        assert struct.unpack_from("<2I", both, start) == (0xFEEDFACF, expected)
    assert both[start : start + size] == (unit / "binaries/aarch64-darwin/a.dylib").read_bytes()


def test_the_binary_for_this_platform_gives_python_s_values(fitted, unit):
    last = fmpy.simulate_fmu(str(unit), start_values={"x1": 0.3, "x2": 0.6}, stop_time=1)[-1]
    assert last[1] == pytest.approx(fitted("double-double")([0.3, 0.6]), 1e-14)


ON_WINDOWS = r"""
#include <stdio.h>
#include <windows.h>
#include "sources/a_fmi.h"

#define CALL(result, name, ...) ((result (*)(__VA_ARGS__))GetProcAddress(library, name))

int main(int count, char **words)
{
    HMODULE library = LoadLibraryA("binaries\\win64\\a.dll");
    fmi2CallbackFunctions host = {NULL, calloc, free, NULL, NULL};
    void *unit = CALL(void *, "fmi2Instantiate", char *, int, char *, char *, void *, int, int)(
        "a", fmi2CoSimulation, words[1], "", &host, 0, 0);
    unsigned references[] = {0, 1, 2};
    for (int k = 2; k < count; k += 2) {
        double x[] = {atof(words[k]), atof(words[k + 1])}, y;
        CALL(int, "fmi2SetReal", void *, unsigned *, size_t, double *)(unit, references, 2, x);
        CALL(int, "fmi2GetReal", void *, unsigned *, size_t, double *)(unit, references + 2, 1, &y);
        printf("%.17g ", y);
    }
}
"""


@pytest.mark.skipif(not shutil.which("wine"), reason="there is no Wine")
def test_the_binary_for_windows_gives_python_s_values(fitted, unit, tmp_path):
    (unit / "main.c").write_text(ON_WINDOWS)
    zig = [sys.executable, "-m", "ziglang", "cc", "-O2", "-target", "x86_64-windows-gnu"]
    subprocess.run([*zig, "main.c", "-o", "main.exe"], cwd=unit, check=True)
    x, guid = points(5, 2, seed=3), fmpy.read_model_description(unit).guid
    # Without the overrides, a new prefix offers to download Mono and Gecko.
    wine = {"WINEPREFIX": str(tmp_path), "WINEDEBUG": "-all", "WINEDLLOVERRIDES": "mscoree,mshtml="}
    command = ["wine", "main.exe", guid, *map(str, x.ravel())]
    values = subprocess.check_output(command, cwd=unit, env=os.environ | wine, timeout=300)
    np.testing.assert_allclose([*map(float, values.split())], fitted("double-double")(x), 1e-14)
