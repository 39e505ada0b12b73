"""Checks of what a plot is given. Some take a surrogate, and some one of its results."""

from ..analysis.results import Sobol
from ..errors import InputError
from ..questions.calibration.result import Calibration
from ..sampling.forecast import Forecast
from ..surrogate import Surrogate

_SOURCES: dict[type, str] = {
    Surrogate: "s must come from noiseless.fit or noiseless.load",
    Sobol: "indices must come from s.sobol()",
    Calibration: "post must come from s.calibrate or noiseless.calibrate",
    Forecast: "forecast must come from s.forecast(tol)",
}


def require(value: object, kind: type) -> None:
    if not isinstance(value, kind):
        raise InputError(f"{_SOURCES[kind]}, not be a {type(value).__name__}")
