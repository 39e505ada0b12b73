"""Plain data on disk: a NumPy archive of arrays, and a JSON manifest that refers to them."""

import io
import json
import math
import os
import zipfile
from typing import Any

import numpy as np

from ..atomic import replacing


def write(data: Any, path: str | os.PathLike[str]) -> None:
    names: dict[int, str] = {}
    arrays: dict[str, Any] = {}

    def reference(array: np.ndarray) -> dict[str, str]:
        name = names.setdefault(id(array), f"a{len(names)}")  # an array used twice is stored once
        arrays[name] = array
        return {"array": name}

    manifest = np.frombuffer(json.dumps(data, default=reference).encode(), np.uint8)
    with replacing(path) as temporary, open(temporary, "wb") as file:
        np.savez(file, manifest=manifest, **arrays)


class Archive(zipfile.ZipFile):
    def manifest(self) -> Any:
        """With references in the place of arrays. Empty if there is none."""
        if "manifest.npy" not in self.namelist():
            return {}
        return json.loads(self._array("manifest").tobytes())

    def with_arrays(self, data: Any) -> Any:
        """Part of the manifest, with each reference replaced by its array."""
        arrays: dict[str, np.ndarray] = {}

        def filled(value: Any) -> Any:
            match value:
                case {"array": name}:
                    if name not in arrays:
                        arrays[name] = self._array(name)
                    return arrays[name]
                case dict():
                    return {key: filled(item) for key, item in value.items()}
                case list():
                    return list(map(filled, value))
            return value

        return filled(data)

    def _array(self, name: str) -> np.ndarray:
        """NumPy allocates what a header declares, so that is first compared with the bytes."""
        stream = io.BytesIO(content := self.read(f"{name}.npy"))
        np.lib.format.read_magic(stream)
        shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
        if math.prod(shape) * dtype.itemsize != (held := len(content) - stream.tell()):
            raise ValueError(f"array {name} declares shape {shape}, but holds {held} bytes")
        stream.seek(0)
        array = np.lib.format.read_array(stream, allow_pickle=False)
        return array.astype(dtype.newbyteorder("="), copy=False)
