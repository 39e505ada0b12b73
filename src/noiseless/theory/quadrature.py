"""Rules for integrating against a domain's measure."""

import numpy as np

from ..data.quadrature import Rule, panels
from ..domains import Domain


def rule(domain: Domain, size: int, kinks: np.ndarray | None = None) -> Rule:
    """The domain's rule, except that on an interval, panels end at the `kinks` of the integrand."""
    if kinks is None or not is_interval(domain):
        return domain.rule(size)
    nodes, weights = panels(np.unique([0, 1, *np.clip(domain.to_unit(kinks)[:, 0], 0, 1)]), size)
    return Rule(domain.from_unit(nodes[:, None]), weights)


def is_interval(domain: Domain) -> bool:
    return domain.dim == domain.intrinsic_dim == 1 and domain.is_product and domain.is_bounded
