"""Errors measured as ln(prediction / truth). Arrays have a column for each output."""

import numpy as np

_LEAST_RATIO = np.finfo(float).eps


def keeps_sign(y: np.ndarray) -> np.ndarray:
    return np.asarray((y > 0).all(axis=0) | (y < 0).all(axis=0))


@np.errstate(all="ignore")
def log_ratio(prediction: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """A prediction of the wrong sign has no logarithm, and counts as sixteen decades out."""
    return np.log(np.clip(prediction / truth, _LEAST_RATIO, 1 / _LEAST_RATIO))


@np.errstate(over="ignore")
def relative_std(std: np.ndarray, prediction: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The expected size of that logarithm, for a model of the runs y.

    A prediction that strays towards zero is taken to be as large as the smallest run.
    """
    size = np.maximum(np.abs(prediction), np.nanmin(np.abs(y), axis=0))
    return np.arcsinh(np.minimum(std / size, 1 / _LEAST_RATIO))
