"""Pictures of a surrogate: each on Matplotlib axes, or all together on one web page.

Every plot takes the axes to draw on, makes a new figure without them, and returns the axes.
`output` is a name or a position, and may be left out if there is only one.
"""

from .accuracy import convergence, error_by_output, held_out, spectrum
from .calibration import fit_to_data, posterior
from .inputs import effect, effects, sensitivity, sensitivity_by_output
from .optimum import front, history
from .page import write_report
from .risk import distribution, exceedance

__all__ = [
    "convergence",
    "distribution",
    "effect",
    "effects",
    "error_by_output",
    "exceedance",
    "fit_to_data",
    "front",
    "held_out",
    "history",
    "posterior",
    "sensitivity",
    "sensitivity_by_output",
    "spectrum",
    "write_report",
]
