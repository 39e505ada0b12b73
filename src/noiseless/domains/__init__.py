"""Where the inputs live. A domain carries its probability measure rho."""

from .base import Domain, Independent, default_names
from .box import Box, as_domain
from .normal import Normal
from .sets import Cloud, Sphere

__all__ = [
    "Box",
    "Cloud",
    "Domain",
    "Independent",
    "Normal",
    "Sphere",
    "as_domain",
    "default_names",
]
