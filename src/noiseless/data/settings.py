"""The choices that a fit was made under, kept so that more runs can be fitted the same way."""

from dataclasses import dataclass
from typing import Any

from ..arguments import choice, number, real_array, whole
from ..compute.doubledouble import Precision
from ..domains import Domain, as_domain
from ..errors import InputError
from ..kernels import Kernel
from ..kernels.custom import as_kernel


@dataclass(frozen=True, eq=False)
class Settings:
    """The arguments of `fit` that are not data, checked."""

    kernel: Kernel | None = None
    ridge: float = 0.0
    density: Any = None  # a callable, or its values at the runs
    precision: str | None = None
    domain: Domain | None = None
    transform: str = "auto"
    effort: str = "normal"
    duplicates: str = "refuse"
    failed: Any = ()
    seed: int = 0

    def __post_init__(self) -> None:
        choice(self.transform, "transform", ("auto", "log", "none"))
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
        if self.kernel is not None and self.transform == "log":
            raise InputError("transform: with a kernel given, y is fitted as it is; pass np.log(y)")
