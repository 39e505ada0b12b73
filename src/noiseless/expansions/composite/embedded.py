"""An expansion in the coordinates that charts give to angles and to the levels of categories."""

from dataclasses import dataclass, replace

import numpy as np
from propcache.api import cached_property

from ...compute.derivative import gradient
from ...compute.doubledouble import Precision
from ...compute.expression import Expression, Op, symbols
from ...compute.pairwise import Pairwise
from ...kernels import Warp
from ...kernels.charts import Chart
from ..base import Expansion
from ..covariance import Covariance
from ..lowered import Step, applied, joined
from ..spectrum import LearnedSpectrum


@dataclass(frozen=True)
class Embedding:
    """Each input's first coordinate keeps its place, and all further ones follow."""

    charts: tuple[Chart, ...]

    @cached_property
    def columns(self) -> list[tuple[int, int]]:
        """The input of each, and which of that input's coordinates it is."""
        x = symbols(Op.Y, len(self.charts))
        widths = [len(chart.coordinates(t)) for chart, t in zip(self.charts, x, strict=True)]
        further = [(k, j) for k, width in enumerate(widths) for j in range(1, width)]
        return [(k, 0) for k in range(len(widths))] + further

    @property
    def sources(self) -> list[int]:
        return [k for k, _ in self.columns]

    def formulas(self, x: np.ndarray) -> list[Expression]:
        each = [chart.coordinates(t) for chart, t in zip(self.charts, x, strict=True)]
        return [each[k][j] for k, j in self.columns]

    @cached_property
    def _programs(self) -> tuple[Pairwise, Pairwise]:
        dim = len(self.charts)
        formulas = self.formulas(symbols(Op.Y, dim))
        slopes = [gradient(f, Op.Y, dim)[k] for f, k in zip(formulas, self.sources, strict=True)]
        return Pairwise(formulas, dim), Pairwise(slopes, dim)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        if not len(x):
            return np.empty((0, len(self.columns)))
        return np.ascontiguousarray(self._programs[0].at(x).T)

    def rates(self, x: np.ndarray) -> np.ndarray:
        """Each coordinate's derivative in its own input."""
        return self._programs[1].at(x).T

    def lowered(self, x: Step) -> Step:
        return joined(
            *(
                applied(lambda t, k=k, j=j: self.charts[k].coordinates(t)[j], x[k])
                for k, j in self.columns
            )
        )


@dataclass(frozen=True, eq=False)
class Embedded(Expansion):
    inner: Expansion
    charts: tuple[Chart, ...]

    @cached_property
    def embedding(self) -> Embedding:
        return Embedding(self.charts)

    @property
    def width(self) -> int:
        """Of the points that the inner expansion takes."""
        return len(self.embedding.columns)

    def values(self, x: np.ndarray) -> np.ndarray:
        return self.inner.values(self.embedding(x))

    def gradient(self, x: np.ndarray) -> np.ndarray:
        slopes = self.inner.gradient(self.embedding(x)) * self.embedding.rates(x)[:, None]
        return slopes @ np.eye(len(self.charts))[self.embedding.sources]

    def variance(self, x: np.ndarray) -> np.ndarray:
        return self.inner.variance(self.embedding(x))

    def lowered_variance(self, x: Step) -> Step:
        return self.inner.lowered_variance(self.embedding.lowered(x))

    def covariance(self, x: np.ndarray) -> Covariance:
        return self.inner.covariance(self.embedding(x))

    def cost(self) -> float:
        return self.inner.cost() + 10 * self.width

    def lowered(self, x: Step) -> Step:
        return self.inner.lowered(self.embedding.lowered(x))

    def spectrum(self) -> LearnedSpectrum:
        return self.inner.spectrum()

    @property
    def precision(self) -> Precision:
        return self.inner.precision

    def input_warps(self) -> tuple[Warp, ...]:
        pairs = zip(self.inner.input_warps(), self.charts, strict=False)
        return tuple(warp if chart.is_straight else replace(warp, bend=0) for warp, chart in pairs)

    def size_in_words(self) -> str:
        return self.inner.size_in_words()
