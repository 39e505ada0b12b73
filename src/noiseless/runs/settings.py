"""The choices that a fit was made under, kept so that more runs can be fitted the same way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..arguments import choice, number, real_array, whole
from ..compute.doubledouble import Precision
from ..data.by_output import UNBOUNDED, as_bounds, as_transform, entry, in_order
from ..domains import Domain, as_domain
from ..errors import InputError
from ..kernels import Kernel
from ..kernels.custom import as_kernel


@dataclass(frozen=True, eq=False)
class Settings:
    """The arguments of `fit` that are not data, checked.

    `transform` and `bounds` may differ by output. Those of `of_output`, which are all that the
    learners see, are one string and one pair of floats.
    """

    kernel: Kernel | None = None
    ridge: float = 0.0
    density: Any = None  # a callable, or its values at the runs
    precision: str | None = None
    domain: Domain | None = None
    transform: Any = "auto"
    effort: str = "normal"
    duplicates: str = "refuse"
    failed: Any = ()
    seed: int = 0
    bounds: Any = UNBOUNDED
    cheap: Any = None  # the `Fitted` of a cheaper model
    inferred: tuple[int, ...] = ()  # the inputs that the domain left out, and took from the runs

    def __post_init__(self) -> None:
        choice(self.effort, "effort", ("low", "normal", "high"))
        choice(self.duplicates, "duplicates", ("refuse", "average"))
        if self.precision is not None:
            choice(self.precision, "precision", list(map(str, Precision)))
        checked: dict[str, Any] = {
            "kernel": None if self.kernel is None else as_kernel(self.kernel),
            "ridge": number(self.ridge, "ridge", closed=True),
            "domain": None if self.domain is None else as_domain(self.domain),
            "failed": () if self.failed is None else real_array(self.failed, "failed").ravel(),
            "seed": whole(self.seed, "seed", 0),
            "transform": as_transform(self.transform),
            "bounds": as_bounds(self.bounds),
        }
        if self.density is not None and not callable(self.density):
            checked["density"] = real_array(self.density, "density").copy()
        checked["failed"] = tuple(map(float, checked["failed"]))
        for name, value in checked.items():
            object.__setattr__(self, name, value)

        if self.kernel is None and (self.ridge or self.density is not None or self.precision):
            raise InputError(
                "ridge, density and precision go with a kernel; "
                "without one, the fit learns them from the runs"
            )
        if self.kernel is not None and self.cheap is not None:
            raise InputError(
                "cheap: with a kernel given, y is fitted as it is; leave the kernel out"
            )
        if self.kernel is not None and "log" in _entries(self.transform):
            raise InputError("transform: with a kernel given, y is fitted as it is; pass np.log(y)")
        if self.kernel is not None and np.isfinite(_entries(self.bounds)).any():
            raise InputError(
                "bounds: with a kernel given, y is fitted as it is; "
                "leave the kernel out, or clip the predictions"
            )

    def for_outputs(self, outputs: Sequence[str]) -> Self:
        """With what was given by name put in the order of these outputs."""
        transform = in_order(self.transform, outputs, "transform", "auto")
        bounds = in_order(self.bounds, outputs, "bounds", UNBOUNDED)
        return replace(self, transform=transform, bounds=bounds)

    def options(self, output: int) -> tuple[str, tuple[float, float]]:
        """The transform and bounds of one of the outputs that `for_outputs` was given."""
        return entry(self.transform, output, "auto"), entry(self.bounds, output, UNBOUNDED)

    def of_output(self, output: int) -> Self:
        transform, bounds = self.options(output)
        return replace(self, transform=transform, bounds=bounds)


def _entries(option: Any) -> list[Any]:
    return np.ravel(list(option.values()) if isinstance(option, Mapping) else option).tolist()
