"""Inputs that rise and fall together."""

from typing import Any

from .box import Box


class Correlated(Box):
    """Inputs that each keep their own law, joined by a Gaussian copula.

    `inputs` is what a `Box` takes. `correlation` is that of their normal scores: a dict such as
    {("E", "fy"): 0.6}, in which a pair that is left out has 0, or a matrix in the inputs' order.
    """

    def __init__(self, inputs: Any, correlation: Any, **options: Any) -> None:
        super().__init__(inputs, correlation=correlation, **options)
