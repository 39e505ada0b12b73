"""Inputs that follow one of SciPy's continuous distributions, or a table of its quantiles."""

import ast
import difflib
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
from propcache.api import cached_property
from scipy import special

from ..errors import InputError, ignoring
from .inputs import ByScore, Input, LogUniform, NormalInput, Uniform, normal_score

DEEPEST = 8  # the last score whose probability is told from 1, as some quantile functions need
_SCORES = np.linspace(-DEEPEST, DEEPEST, 2049)


@dataclass(frozen=True, eq=False)
class ScipyDistribution(ByScore):
    """A frozen distribution of the old style, or a random variable of the new."""

    law: Any

    @cached_property
    def ends(self) -> tuple[float, float]:
        low, high = self.law.support()
        return float(low), float(high)

    @cached_property
    def _tails(self) -> tuple[Any, Any, Any, Any]:
        """The probability below and above a value, and their inverses."""
        old = ("cdf", "sf", "ppf", "isf")
        names = old if hasattr(self.law, "ppf") else ("cdf", "ccdf", "icdf", "iccdf")
        below, above, lower, upper = (getattr(self.law, name) for name in names)
        return below, above, lower, upper

    @np.errstate(all="ignore")
    def from_score(self, z: np.ndarray) -> np.ndarray:
        """Each tail from its own side, where its probability keeps its digits."""
        (_, _, lower, upper), x = self._tails, np.empty(np.shape(z))
        tail = special.ndtr(-np.minimum(np.abs(z), DEEPEST))
        for side, quantile in ((z <= 0, lower), (~(z <= 0), upper)):
            # Boost warns where it misses the last digits of a quantile far out in a tail.
            with ignoring(RuntimeWarning):
                x[side] = quantile(tail[side]) if side.any() else ()
        return np.clip(x, *self.ends)

    @np.errstate(all="ignore")
    def to_score(self, x: np.ndarray) -> np.ndarray:
        if not np.size(x):
            return np.empty(np.shape(x))
        below, above = (tail(x) for tail in self._tails[:2])
        return np.where(below < above, normal_score(below), -normal_score(above))

    @cached_property
    def tabulated(self) -> "Quantiles":
        """As data, which a file can hold."""
        return _table_of(self.from_score(_SCORES), self.ends)

    def __reduce__(self) -> tuple[Any, ...]:
        """Many random variables of the new style cannot be pickled."""
        return Quantiles, astuple(self.tabulated)


@dataclass(frozen=True, eq=False)
class Quantiles(ByScore):
    """A distribution known by its values at rising normal scores, and by cubics between them."""

    scores: np.ndarray
    values: np.ndarray
    support: tuple[float, float]

    @property
    def ends(self) -> tuple[float, float]:
        return self.support

    @cached_property
    def _curves(self) -> tuple[Any, Any]:
        return _rising(self.scores, self.values), _rising(self.values, self.scores)

    def from_score(self, z: np.ndarray) -> np.ndarray:
        return np.clip(self._curves[0](np.clip(z, *self.scores[[0, -1]])), *self.support)

    def to_score(self, x: np.ndarray) -> np.ndarray:
        return self._curves[1](np.clip(x, *self.values[[0, -1]]))


def shifted(law: Input, mean: float, spread: float) -> Input:
    """The law of an input whose normal score has this mean and standard deviation."""
    if (mean, spread) == (0, 1):
        return law
    if isinstance(law, NormalInput):
        return NormalInput(float(law.mean + law.std * mean), float(law.std * spread))
    return _table_of(law.from_score(mean + spread * _SCORES), law.ends)


def _table_of(values: np.ndarray, support: tuple[float, float]) -> Quantiles:
    values = np.fmax.accumulate(np.where(np.isfinite(values), values, np.nan))
    known = np.flatnonzero(np.isfinite(values))
    distinct = known[np.unique(values[known], return_index=True)[1]]
    return Quantiles(_SCORES[distinct], values[distinct], support)


@np.errstate(all="ignore")
def _rising(x: np.ndarray, y: np.ndarray) -> Any:
    """A cubic spline whose slopes are limited, as Fritsch and Carlson did, so that it rises."""
    from scipy.interpolate import CubicHermiteSpline, CubicSpline  # slow to import

    steps = np.arange(len(x))  # x may span decades, but both are smooth in the index
    slopes = CubicSpline(steps, y)(steps, 1) / CubicSpline(steps, x)(steps, 1)
    secants = np.pad(np.diff(y) / np.diff(x), 1, mode="edge")
    steepest = 3 * np.minimum(secants[:-1], secants[1:])
    return CubicHermiteSpline(x, y, np.nan_to_num(np.clip(slopes, 0, steepest)))


def named_distribution(text: str, name: str) -> Any:
    """SciPy's distribution from text such as "lognorm(0.1, scale=2e11)", which is never run."""
    from scipy import stats  # slow to import

    try:
        call = ast.parse(text.strip(), mode="eval").body
        if not isinstance(call, ast.Call):
            raise ValueError
        given = [float(ast.literal_eval(each)) for each in call.args]
        keywords = {str(each.arg): float(ast.literal_eval(each.value)) for each in call.keywords}
    except (SyntaxError, ValueError, TypeError, OverflowError, RecursionError):
        raise InputError(
            f"{name}: {text!r:.80} is not a distribution with numbers for its parameters, such as "
            f"norm(300, 20) or lognorm(0.1, scale=2e11)"
        ) from None
    word = ast.unparse(call.func)
    families = {
        key: law for key, law in vars(stats).items() if isinstance(law, stats.rv_continuous)
    }
    if word not in families:
        close = difflib.get_close_matches(word.lower(), families, n=1)
        raise InputError(
            f"{name}: {word} is not one of the continuous distributions of scipy.stats"
            + (f"; did you mean {close[0]}?" if close else ", such as norm, lognorm or weibull_min")
        )
    try:
        return families[word](*given, **keywords)
    except TypeError:
        shapes = f"{families[word].shapes}, " if families[word].shapes else ""
        raise InputError(f"{name}: write its parameters as {word}({shapes}loc, scale)") from None


def is_distribution(value: Any) -> bool:
    return callable(getattr(value, "cdf", None))


def as_distribution(law: Any, name: str) -> Input:
    """Laws that have an input of their own become it, and so keep their closed forms."""
    from scipy import stats  # slow to import, but the caller has done so

    family = getattr(law, "dist", law)
    is_family = isinstance(law, type | stats.rv_continuous | stats.rv_discrete)
    if is_family and not isinstance(law, stats.rv_histogram):
        raise InputError(f"{name}: call a continuous distribution with its parameters: norm(0, 1)")
    with np.errstate(all="ignore"):
        if not callable(getattr(law, "support", None)) or np.shape(law.support()) != (2,):
            raise InputError(f"{name}: a distribution must be of one number; give one per input")
        given = ScipyDistribution(law)
        quartiles = given.from_score(np.array([-0.7, 0.0, 0.7]))
        if isinstance(family, stats.rv_discrete) or np.isinf(law.pdf(quartiles[[0, 2]])).all():
            raise InputError(
                f"{name}: the distribution is discrete; give Integer(low, high), or "
                f"Category(values, weights)"
            )
    if not quartiles[0] < quartiles[2] or not np.isfinite(quartiles).all():
        raise InputError(
            f"{name}: the distribution's parameters are not valid; check that its scale and "
            f"shapes are within the ranges that SciPy gives for them"
        )
    if isinstance(family, type(stats.norm) | stats.Normal):
        spread = law.std() if hasattr(law, "std") else law.standard_deviation()
        return NormalInput(float(law.mean()), float(spread))
    if isinstance(family, type(stats.uniform) | stats.Uniform):
        return Uniform(*given.ends)
    is_unshifted = isinstance(family, type(stats.loguniform)) and np.isclose(
        quartiles[1] ** 2, np.prod(given.ends), rtol=1e-12, atol=0
    )
    return LogUniform(*given.ends) if is_unshifted else given
