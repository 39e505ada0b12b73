"""`noiseless.fit` as a scikit-learn regressor."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from narwhals.dependencies import is_into_dataframe

from .arguments import by_name, cell_array, whole, with_names
from .data.by_output import as_transform, in_order
from .domains import default_names
from .frames import categorical_columns, named_columns
from .surrogate import fit

try:
    from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
    from sklearn.utils import check_random_state
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "noiseless.sklearn needs scikit-learn 1.6 or later: pip install -U scikit-learn",
        name="sklearn",
    ) from error

__all__ = ["NoiselessRegressor"]


class NoiselessRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """A surrogate of a deterministic simulation, for pipelines and model selection.

    The parameters are those of `noiseless.fit`, with three differences. `transform` is called
    `output_transform`, since scikit-learn takes anything with a `transform` for a transformer.
    `seed` is called `random_state`. Repeated inputs are averaged by default, since an earlier
    step of a pipeline may make distinct runs coincide.

    Attributes:
        surrogate_: The fitted `noiseless.Surrogate`, with its report, intervals and gradient.
        n_features_in_: The number of inputs.
        feature_names_in_: Their names, if X had any.
    """

    def __init__(
        self,
        kernel: Any = None,
        ridge: float = 0.0,
        *,
        precision: str | None = None,
        domain: Any = None,
        categories: Sequence[str] = (),
        output_transform: Any = "auto",
        bounds: Any = None,
        effort: str = "normal",
        duplicates: str = "average",
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.kernel = kernel
        self.ridge = ridge
        self.precision = precision
        self.domain = domain
        self.categories = categories
        self.output_transform = output_transform
        self.bounds = bounds
        self.effort = effort
        self.duplicates = duplicates
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Fits inputs X, (n, d), and outputs y, (n,) or (n, m). All must be finite, or levels."""
        y, outputs = with_names(y, "y") if named_columns(y, "y") else (y, None)
        declared = [self.categories] if isinstance(self.categories, str) else self.categories
        categories = [*declared, *(categorical_columns(X, "X") if named_columns(X, "X") else ())]
        X = _in_pandas(X)
        X, y = validate_data(self, X, y, dtype=_type_of(X), multi_output=True, y_numeric=True)
        names = outputs or default_names("y", y[0].size)
        transform = as_transform(self.output_transform, "output_transform")
        transform = in_order(transform, names, "output_transform", "auto")
        self.surrogate_ = fit(
            X,
            y,
            self.kernel,
            self.ridge,
            precision=self.precision,
            domain=self.domain,
            categories=categories,
            transform=transform,
            bounds=self.bounds,
            effort=self.effort,
            duplicates=self.duplicates,
            seed=self._seed(),
            inputs=getattr(self, "feature_names_in_", None),
            outputs=outputs,
        )
        return self

    def predict(
        self, X: Any, return_std: bool = False
    ) -> np.ndarray | tuple[np.ndarray, np.ndarray]:
        """The predictions, shaped like y, and if asked an estimate of their error's deviation."""
        check_is_fitted(self, "surrogate_")
        inputs = getattr(self, "feature_names_in_", None)
        if not is_into_dataframe(X) and named_columns(X, "X"):  # a frame must keep its order
            names = self.surrogate_.inputs if inputs is None else inputs
            points = by_name(X, names, "X", or_position=inputs is None, read=cell_array)
            X = pd.DataFrame(np.atleast_2d(points), columns=inputs)
        X = _in_pandas(X)
        X = validate_data(self, X, dtype=_type_of(X), reset=False)
        if inputs is not None:
            X = X[:, np.isin(inputs, self.surrogate_.inputs)]  # the fit has left out any labels
        values = self.surrogate_(X)
        return (values, self.surrogate_.std(X)) if return_std else values

    def _seed(self) -> int:
        """A whole number is the seed itself, so that the fit is that of `noiseless.fit`."""
        state = self.random_state
        if state is None or isinstance(state, np.random.RandomState):
            return int(check_random_state(state).randint(2**31 - 1))
        return whole(state, "random_state", 0)


def _type_of(X: Any) -> Any:
    """Objects if X holds text or truth values, which must reach the surrogate as they are."""
    if isinstance(X, np.ndarray) and X.dtype.kind in "iufc":
        return np.float64
    cells = np.asarray(X, object)
    first = cells[:1].ravel() if cells.ndim == 2 else ()
    return object if any(isinstance(cell, str | bool) for cell in first) else np.float64


def _in_pandas(X: Any) -> Any:
    """X, if it has names, as the one kind of frame in which every scikit-learn sees them."""
    if isinstance(X, pd.DataFrame) or not named_columns(X, "X"):
        return X
    points, names = with_names(X, "X", read=cell_array)
    return pd.DataFrame(points, columns=names)
