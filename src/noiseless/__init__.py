"""Surrogates for expensive deterministic simulations.

The public names are listed in `__init__.pyi` and imported on first use, so that the command line
starts without loading Numba.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

# `from noiseless import *` must neither need the extras nor hide them.
_OF_EXTRAS = ("openmdao", "SurrogateComponent", "sklearn", "NoiselessRegressor")
__all__ = [name for name in __all__ if name not in _OF_EXTRAS]
