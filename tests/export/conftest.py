import ctypes
import shutil
import subprocess
from functools import cache
from itertools import count

import numpy as np
import pytest
from export_models import MODELS

from noiseless.export import to_c

STRICT = [
    "-std=c99",
    "-pedantic",
    "-Wall",
    "-Wextra",
    "-Wshadow",
    "-Wmissing-prototypes",
    "-Werror",
]


@pytest.fixture(scope="session")
def fitted():
    """Each model of the catalogue by name, fitted once."""
    return cache(lambda name: MODELS[name]())


@pytest.fixture(scope="session")
def cc():
    return shutil.which("cc") or pytest.skip("there is no C compiler")


class Compiled:
    """An exported surrogate in a shared library, called as a C program would call it."""

    def __init__(self, path, prefix="noiseless"):
        self.library, self.prefix = ctypes.CDLL(str(path)), prefix
        self.inputs, self.outputs = (
            ctypes.c_int.in_dll(self.library, f"{prefix}_{kind}_count").value
            for kind in ("input", "output")
        )

    def _call(self, function, x, shape):
        x = np.ascontiguousarray(x, float).reshape(-1, self.inputs)
        results = np.full((len(x), *shape), 12345.0)
        for point, result in zip(x, results, strict=True):
            self.library[f"{self.prefix}_{function}"](point.ctypes, result.ctypes)
        return results

    def __call__(self, x):
        return self._call("predict", x, [self.outputs])

    def gradient(self, x):
        return self._call("gradient", x, [self.outputs, self.inputs])

    def outside(self, x):
        function = self.library[f"{self.prefix}_outside"]
        return np.array([function(point.ctypes) for point in np.ascontiguousarray(x, float)])


@pytest.fixture(scope="session")
def strict():
    return STRICT


@pytest.fixture(scope="session")
def compiled(cc, tmp_path_factory):
    """Exports a surrogate, builds it with every warning an error, and loads it."""
    folder, numbers = tmp_path_factory.mktemp("c"), count()

    def build(surrogate, *flags, prefix="noiseless", compiler=cc):
        source = folder / f"model{next(numbers)}.c"
        library = source.with_suffix(".so")
        to_c(surrogate, source, prefix)
        command = [compiler, *STRICT, *flags, "-shared", "-fPIC", source, "-o", library, "-lm"]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode:
            raise RuntimeError(result.stderr)
        return Compiled(library, prefix)

    return build
