"""Writing an ONNX file, once a run of it has shown that float64 holds the model's accuracy."""

import os
from contextlib import suppress
from importlib.util import find_spec

import numpy as np

from ..arguments import number
from ..atomic import replacing
from ..compute.doubledouble import Precision
from ..errors import InputError
from ..expansions.base import rms
from ..region.probes import typical_points
from ..surrogate import Surrogate

_POINTS = 256
_SHARE = 0.1  # of the model's error; in quadrature, such a departure adds half a percent to it
_ROUNDING = 32 * Precision.FLOAT64.eps  # of the output's size: no float64 evaluation does better


def to_onnx(
    surrogate: Surrogate, path: str | os.PathLike[str], tol: float | None = None
) -> np.ndarray:
    """Writes the surrogate as an ONNX model from `x`, (k, d), to `y`, (k, m), atomically.

    ONNX computes in float64 at best, so the model is first run in onnxruntime against the
    surrogate. By default it may depart from it by a tenth of the surrogate's estimated error.
    A level of a category is passed as its position in the metadata's `levels`.

    Args:
        surrogate: What to export.
        path: The file to write.
        tol: A larger departure to accept, in standard deviations of each output.

    Returns:
        The measured RMS departure of each output, in its standard deviations.

    Raises:
        InputError: If the departure is too large, or ONNX cannot express this kind of model.
        ModuleNotFoundError: If the extra `onnx` is not installed.
    """
    accepted = 0.0 if tol is None else number(tol, "tol")
    for package in ("onnx", "onnxruntime"):
        if find_spec(package) is None:
            raise ModuleNotFoundError(
                f"Export to ONNX needs {package}: pip install onnx onnxruntime", name=package
            )
    from .onnx_graph import model_of

    model = model_of(surrogate).SerializeToString()
    x, expected = _trial_points(surrogate)
    spread = surrogate.fitted.deviations
    with np.errstate(invalid="ignore", over="ignore"):  # lost digits can overflow an exponential
        departure = rms(_run(model, x) - expected) / spread
    departure = np.where(np.isnan(departure), np.inf, departure)

    error = np.atleast_1d(surrogate.report.error)
    harmless = _SHARE * np.where(np.isfinite(error), error, 0) + _ROUNDING * rms(expected) / spread
    allowed = np.maximum(harmless, accepted)
    if (departure > allowed).any():
        worst = int(np.argmax(np.where(departure > allowed, departure, 0)))
        raise InputError(
            f"surrogate: float64, the most that ONNX has, cannot hold its accuracy. "
            f"{surrogate.outputs[worst]} has an estimated error of {error[worst]:.1e} standard "
            f"deviations, and rounding would add {departure[worst]:.1e}. Export to C, which keeps "
            f"every digit; or trade digits for a tamer model with s.compress(tol) (--compress TOL "
            f"on the command line), with a tolerance loose enough that its report says it was "
            f"compressed; or accept the loss with tol (--tol)."
        )
    with replacing(path) as temporary:
        temporary.write_bytes(model)
    return departure


def _trial_points(surrogate: Surrogate) -> tuple[np.ndarray, np.ndarray]:
    """Some of the runs and some points between them, with the surrogate's values there."""
    surrogate = surrogate.coded
    runs, domain = surrogate.x[surrogate.fitted.used], surrogate.fitted.settings.domain
    x = np.random.default_rng(0).permutation(runs)[:_POINTS]
    between = (
        domain.sobol(_POINTS) if domain else typical_points(surrogate.fitted.region(), _POINTS)
    )
    with suppress(InputError):  # a kernel on an interval or a sphere may not be defined at these
        surrogate(between)
        x = np.vstack([x, between])
    return x, surrogate(x).reshape(len(x), -1)


def _run(model: bytes, x: np.ndarray) -> np.ndarray:
    from onnxruntime import InferenceSession, SessionOptions

    options = SessionOptions()
    options.intra_op_num_threads = 1
    runtime = InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return runtime.run(["y"], {"x": x})[0]
