"""A base for stand-ins that take the place of a posterior in a surrogate."""

import numpy as np

from noiseless.compute.expression import Untraceable
from noiseless.expansions.covariance import Covariance
from noiseless.expansions.spectrum import NO_SPECTRUM
from noiseless.expansions.structure import Structure


class Formless:
    """It tells nothing of its form. A subclass gives `values`, and `std` if that is asked for."""

    def cost(self):
        return 2e4

    def structure(self, x):
        return Structure()

    def spectrum(self):
        return NO_SPECTRUM

    def interval(self, x, deviations):
        values, reach = self.values(x), deviations * self.std(x)
        return values - reach, values + reach

    def lowered_interval(self, x, deviations):
        raise Untraceable("it has no lowered interval")

    def error_parts(self, x, pool):
        rest = pool(self.std(x))
        return Covariance.of_features(np.zeros((len(x), 0))), 0 * rest, rest
