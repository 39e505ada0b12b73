"""Where the inputs may lie, and how likely each place is."""

from .box import Box, as_domain
from .correlated import Correlated
from .domain import Domain, default_names
from .normal import Normal
from .sets import Cloud, Sphere, StandIn

__all__ = [
    "Box",
    "Cloud",
    "Correlated",
    "Domain",
    "Normal",
    "Sphere",
    "StandIn",
    "as_domain",
    "default_names",
]
