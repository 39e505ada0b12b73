"""Elementary functions of an array in either precision. The root is `linalg.sqrt`."""

from collections.abc import Callable

import numpy as np

from ..compute.doubledouble import Array, DoubleDouble, elementwise
from ..compute.expression import Op

PI = DoubleDouble(np.pi, 1.2246467991473532e-16)


def _in_either_precision(op: Op, plain: np.ufunc) -> Callable[[Array], Array]:
    return lambda x: elementwise(op, x) if isinstance(x, DoubleDouble) else plain(x)


exp = _in_either_precision(Op.EXP, np.exp)
log = _in_either_precision(Op.LOG, np.log)
sin = _in_either_precision(Op.SIN, np.sin)
cos = _in_either_precision(Op.COS, np.cos)
