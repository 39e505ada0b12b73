"""From what the user asked to export to its lowered form."""

from ..compute.expression import Untraceable
from ..errors import InputError
from ..expansions.lowered import Inputs, Step
from ..surrogate import Surrogate

SHRINK = "Export a smaller model: s.compress(tol), or --compress TOL on the command line."


def lowered(surrogate: Surrogate) -> Step:
    if not isinstance(surrogate, Surrogate):
        raise InputError(
            f"surrogate must come from noiseless.fit or noiseless.load, "
            f"not be a {type(surrogate).__name__}"
        )
    try:
        return surrogate.fitted.response.lowered(Inputs(len(surrogate.inputs)))
    except Untraceable as error:
        raise InputError(
            "surrogate: its kernel is Python code that could not be traced to a formula, so there "
            "is nothing to export. Write the kernel with arithmetic, abs, and NumPy's sum, dot, "
            "sqrt, exp, log, sin and cos."
        ) from error
