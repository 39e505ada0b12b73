"""A surrogate taken apart into the few shapes that every exporter writes."""

from dataclasses import dataclass

from ..compute.expression import Expression, Untraceable
from ..errors import InputError
from ..expansions.base import Expansion
from ..expansions.reduced import Compressed, Reduced
from ..kernels import Kernel
from ..model.response import Direct, Transform
from ..surrogate import Surrogate


@dataclass(frozen=True)
class Part:
    """Neighbouring outputs: transform.back(z), where z is core(x), or core(x) @ modes + mean."""

    core: Expansion
    field: Reduced | None  # holds the modes and the mean
    transform: Transform
    first: int  # the position of its first output among all
    count: int

    @property
    def rank(self) -> int:
        """How many functions the core has."""
        return len(self.field.modes) if self.field else self.count


def parts_of(surrogate: Surrogate) -> list[Part]:
    if not isinstance(surrogate, Surrogate):
        raise InputError(
            f"surrogate must come from noiseless.fit or noiseless.load, "
            f"not be a {type(surrogate).__name__}"
        )
    parts, first = [], 0
    responses, accounts = surrogate.fitted.response.parts, surrogate.report.accounts
    for response, account in zip(responses, accounts, strict=True):
        assert isinstance(response, Direct)
        expansion, count = _evaluated(response.expansion), len(account.outputs)
        field = expansion if isinstance(expansion, Reduced) else None
        core = _evaluated(field.coefficients) if field else expansion
        parts.append(Part(core, field, response.transform, first, count))
        first += count
    return parts


def _evaluated(expansion: Expansion) -> Expansion:
    """A compressed model keeps its original only for the intervals, which are not exported."""
    return expansion.quick if isinstance(expansion, Compressed) else expansion


def formula_of(kernel: Kernel, dim: int) -> Expression:
    try:
        return kernel.expression(dim)
    except Untraceable as error:
        raise InputError(
            "surrogate: its kernel is Python code that could not be traced to a formula, so there "
            "is nothing to export. Write the kernel with arithmetic, abs, and NumPy's sum, dot, "
            "sqrt, exp, log, sin and cos."
        ) from error
