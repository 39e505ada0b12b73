"""Tensor-product basis functions from tables of their one-dimensional factors."""

import numpy as np

from .jit import compiled
from .threads import slices, spread


@compiled
def _multiply_out(tables: np.ndarray, degrees: np.ndarray, out: np.ndarray) -> None:
    for term in range(len(degrees)):
        row = out[term]
        for i in range(len(row)):
            row[i] = 1.0
        for k in range(len(tables)):
            if degrees[term, k]:
                factor = tables[k, degrees[term, k]]
                for i in range(len(row)):
                    row[i] *= factor[i]


def products(tables: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    """The product over k of tables[k, degrees[t, k], i], at [t, i]. Degree 0 stands for 1."""
    tables, degrees = np.ascontiguousarray(tables), np.array(degrees, np.int64, order="C")
    out = np.empty((len(degrees), tables.shape[2]))
    tasks = slices(len(degrees), 1 + 2**19 // (tables.shape[2] + 1))
    spread(lambda terms: _multiply_out(tables, degrees[terms], out[terms]), tasks)
    return out
