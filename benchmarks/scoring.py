"""A fit's error, its gain over a rival's, and how honest its estimate is."""

import numpy as np

from .harness import figure
from .harness.figure import Figure

FLOOR = 1e-14  # errors below this are rounding, and count as equal
MOST_GAIN = 100

FIGURES = {
    "runs": figure.setting("Runs"),
    "error": figure.error("Error"),
    "estimate": figure.error("Estimate", factor=2),
    "ratio": Figure("Estimate / error", factor=2),
    "coverage": Figure("Coverage", better="higher", margin=0.04),
    "rival": figure.label("Best rival"),
    "rival_error": figure.error("Its error"),
    "gain": Figure("Gain", "{:.3g}", "higher", 1.5),
    "fit_seconds": Figure("CPU-seconds", "{:.1f}", "lower", 2, 1),
    # Of a group:
    "count": figure.setting("Cases"),
    "score": Figure("Score", better="higher", factor=1.07),
    "losses": figure.count("Losses", "lower"),
    "least_gain": Figure("Least gain", better="higher", factor=1.3),
    "within_3": figure.count("Estimate within 3 times", "higher"),
    "too_low": Figure("At worst too low by", "{:.1f}", "lower", 1.5),
    "least_coverage": Figure("Least coverage", better="higher", margin=0.04),
    "mean_seconds": figure.seconds("CPU-seconds each"),
}


def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(values))))


def relative_error(predicted, true):
    """The RMSE over the standard deviation, both pooled over any outputs."""
    return rms(predicted - true) / rms(np.std(true, axis=0))


def coverage(interval, true):
    low, high = interval
    return np.mean((low <= true) & (true <= high))


def assessed(s, new, true, floor=FLOOR):
    """The figures of a model of one output, at new points."""
    error, estimate = relative_error(s(new), true), s.report.absolute_error / true.std()
    return {
        "error": error,
        "estimate": estimate,
        "ratio": max(estimate, floor) / max(error, floor),
        "coverage": coverage(s.interval(new), true),
    }


def against(rival, rival_error, error):
    gain = min(max(rival_error, FLOOR) / max(error, FLOOR), MOST_GAIN)
    return {"rival": rival, "rival_error": rival_error, "gain": gain}


def summary(cases):
    figures = {"count": len(cases)}
    if "gain" in cases:
        figures["score"] = geometric_mean(cases.gain)
        figures |= {"losses": sum(cases.gain < 1), "least_gain": cases.gain.min()}
    return figures | {
        "within_3": sum(cases.ratio.between(1 / 3, 3)),
        "too_low": 1 / cases.ratio.min(),
        "least_coverage": cases.coverage.min(),
        "mean_seconds": cases.fit_seconds.mean(),
    }
