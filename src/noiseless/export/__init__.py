"""A surrogate as a file that other software evaluates without Python."""

from .c_file import to_c
from .fmu_file import to_fmu
from .onnx_file import to_onnx

__all__ = ["to_c", "to_fmu", "to_onnx"]
