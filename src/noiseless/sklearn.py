"""`noiseless.fit` as a scikit-learn regressor."""

from typing import Any, Self

import numpy as np
import pandas as pd
from narwhals.dependencies import is_into_dataframe

from .arguments import by_name, whole, with_names
from .data.by_output import as_transform, in_order
from .domains import default_names
from .frames import named_columns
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
        self.output_transform = output_transform
        self.bounds = bounds
        self.effort = effort
        self.duplicates = duplicates
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Fits inputs X, (n, d), and outputs y, (n,) or (n, m). All must be finite."""
        y, outputs = with_names(y, "y") if named_columns(y, "y") else (y, None)
        if _has_hidden_names(X):
            points, inputs = with_names(X, "X")
            X = pd.DataFrame(points, columns=inputs)
        X, y = validate_data(self, X, y, dtype=np.float64, multi_output=True, y_numeric=True)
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
        if _has_hidden_names(X):
            inputs = getattr(self, "feature_names_in_", None)
            points = by_name(X, self.surrogate_.inputs, "X", or_position=inputs is None)
            X = pd.DataFrame(np.atleast_2d(points), columns=inputs)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        values = self.surrogate_(X)
        return (values, self.surrogate_.std(X)) if return_std else values

    def _seed(self) -> int:
        """A whole number is the seed itself, so that the fit is that of `noiseless.fit`."""
        state = self.random_state
        if state is None or isinstance(state, np.random.RandomState):
            return int(check_random_state(state).randint(2**31 - 1))
        return whole(state, "random_state", 0)


def _has_hidden_names(X: Any) -> bool:
    """Whether X has names that scikit-learn would not see. It checks those of a frame itself."""
    return not is_into_dataframe(X) and named_columns(X, "X") is not None
