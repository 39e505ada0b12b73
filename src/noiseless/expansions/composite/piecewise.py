"""Smooth pieces, joined at creases and jumps.

Each pair of pieces has a boundary, which gives the odds that a point is in one and not the other.
The chance of a piece is the product of its chances against all the others.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from itertools import combinations
from math import prod
from typing import Any, NamedTuple

import numpy as np
from propcache.api import cached_property

from ...compute.derivative import gradient
from ...compute.doubledouble import Precision
from ...compute.expression import (
    Expression,
    Op,
    as_expression,
    if_positive,
    maximum,
    minimum,
    symbols,
)
from ...compute.pairwise import Pairwise
from ..base import Expansion
from ..covariance import Covariance
from ..lowered import Step, applied
from ..spectrum import LearnedSpectrum
from ..transform import Transform

_CUT = 0.02  # a piece that is less likely has no part in a value, which so keeps all its digits
_REMOTE = 0.002  # and one less likely than this has none in an error bar, which so stays narrow
_BRIDGED = 16  # the power of the chance that two draws of a piece agree, which the pieces keep
_SUREST = 60.0  # log odds
_TINY = 1e-150


@dataclass(frozen=True, eq=False)
class Piece:
    expansion: Expansion  # of one function
    transform: Transform  # whose inverse takes that function to the whole's
    amplitude: float  # turns the root of the expansion's variance into a deviation
    noise: float  # a ridge, which adds to that variance


@dataclass(frozen=True, eq=False)
class Boundary:
    """Between a first piece and a second. At a crease, their difference also tells the side.

    A value should not cost a variance. So values take the deviation of `side` to be `width`
    everywhere, and give the sign of the difference fixed odds.
    """

    side: Expansion  # positive in the first, and with its variance in its own units
    scaling: float  # the variance of a factor on the whole of it, which changes no sign
    width: float
    crease: float  # log odds: positive if the greater piece rules, and 0 at a jump

    def quick_odds(self, side: Expression, gap: Expression) -> Expression:
        return _normal_odds(side / self.width) + if_positive(gap, self.crease, -self.crease)

    def odds(self, side: Expression, gap: Expression) -> Expression:
        """The logarithm, given the side and the difference in their own deviations.

        Where the two disagree one of them is misled, so neither is trusted far into its tail.
        """
        side = side / maximum(1 - self.scaling * side * side, 0.01).sqrt()
        gap = gap * float(np.sign(self.crease))
        return if_positive(-side * gap, _student_odds(side), _normal_odds(side)) + _student_odds(
            gap
        )


def _normal_odds(z: Expression) -> Expression:
    """The logarithm of Phi(z) / Phi(-z), nearly (Bowling and others 2009)."""
    z = minimum(maximum(z, -20), 20)
    return z * (1.5976 + 0.070566 * z * z)


def _student_odds(t: Expression) -> Expression:
    """The same for five degrees of freedom: 4 asinh(t / 2.5) is within a tenth of it to t = 10."""
    size = minimum(abs(t), 1e12) / 2.5
    return if_positive(t, 4, -4) * (size + (1 + size * size).sqrt()).log()


class _Mixture(NamedTuple):
    """The law of the truth at a point, as formulas."""

    chances: list[Expression]  # of the pieces
    shares: np.ndarray  # of the models: the chances, less those that are remote
    centres: list[Expression]  # of the models, about the value
    variances: list[Expression]  # of the models
    gains: list[Expression]  # on the root of each one's expansion's variance
    deviations: np.ndarray  # of the sides


@dataclass(frozen=True, eq=False)
class Piecewise(Expansion):
    """Its variance is that of a mixture of the pieces, so it is large where the side is unsure.

    Where the side is unsure and the response has no true jump, pieces that no run has shown may
    lie between. A smooth model of all the runs does better there, and may be the `bridge`.

    The formulas read the functions of the `parts`, and then their variances.
    """

    pieces: tuple[Piece, ...]
    boundaries: tuple[Boundary, ...]  # for the pairs (0, 1), (0, 2), ..., (1, 2), ...
    unit: float  # the size of the function, in which the variance is measured
    span: float  # the most by which it could miss, in that unit: a piece may run wild far from home
    bridge: Piece | None = None

    @property
    def models(self) -> list[Piece]:
        return [*self.pieces, self.bridge] if self.bridge else [*self.pieces]

    @property
    def parts(self) -> list[Expansion]:
        return [*(b.side for b in self.boundaries), *(p.expansion for p in self.models)]

    @property
    def pairs(self) -> list[tuple[int, int]]:
        return list(combinations(range(len(self.pieces)), 2))

    def _chances(self, log_odds: list[Expression]) -> list[Expression]:
        against: list[list[Expression]] = [[] for _ in self.pieces]
        for (first, second), each in zip(self.pairs, log_odds, strict=True):
            odds = minimum(maximum(each, -_SUREST), _SUREST).exp()
            against[first].append(odds / (1 + odds))
            against[second].append(1 / (1 + odds))
        return _shares([prod(each) for each in against])

    def _weighed(self, functions: Any) -> tuple[list[Expression], list[Expression]]:
        """The models' values, and their weights."""
        sides, z = np.split(np.array(functions), [len(self.boundaries)])
        y = [p.transform.formula(own) for p, own in zip(self.models, z, strict=True)]
        rules = zip(self.boundaries, sides, self.pairs, strict=True)
        chances = self._chances([b.quick_odds(side, y[i] - y[j]) for b, side, (i, j) in rules])
        weights = _shares([maximum(each - _CUT, 0) for each in chances])
        if not self.bridge:
            return y, weights
        sure = sum(each * each for each in weights) ** _BRIDGED
        return y, [*(sure * each for each in weights), 1 - sure]

    def _value(self, *functions: Expression) -> Expression:
        y, weights = self._weighed(functions)
        return np.sum([if_positive(w, w * own, 0) for w, own in zip(weights, y, strict=True)])

    def _mixture(self, *both: Expression) -> _Mixture:
        functions, variances = np.split(np.array(both), 2)
        (sides, z), (blurs, spreads) = (
            np.split(a, [len(self.boundaries)]) for a in (functions, variances)
        )
        y = [each / self.unit for each in self._weighed(functions)[0]]
        value = self._value(*functions) / self.unit
        gains = [
            abs(as_expression(p.transform.stretch_formula(own)) * (p.amplitude / self.unit))
            for p, own in zip(self.models, z, strict=True)
        ]
        own = [g * g * (v + p.noise) for g, v, p in zip(gains, spreads, self.models, strict=True)]
        deviations = np.sqrt(blurs + _TINY)
        rules = zip(self.boundaries, sides / deviations, self.pairs, strict=True)
        chances = self._chances(
            [b.odds(s, (y[i] - y[j]) / (own[i] + own[j] + _TINY).sqrt()) for b, s, (i, j) in rules]
        )
        likely = _shares([maximum(each - _REMOTE, 0) for each in chances])
        shares = np.array([*likely, 0.0][: len(y)])  # a bridge is far too sure of itself at a jump
        return _Mixture(chances, shares, [h - value for h in y], own, gains, deviations)

    def _within_span(self, gap: Expression) -> Expression:
        return minimum(maximum(gap, -self.span), self.span)

    def _branches(self, *both: Expression) -> np.ndarray:
        _, shares, y, own, *_ = self._mixture(*both)
        centres = [self._within_span(h) * self.unit for h in y]
        variances = [minimum(v, self.span**2) for v in own]
        return np.array([shares, centres, variances])[:, : len(self.pieces)]

    def _straddle(self, tail: float, *both: Expression) -> list[Expression]:
        shares, centres, variances = self._branches(*both)
        likely = [if_positive(p - tail, h, 0) for p, h in zip(shares, centres, strict=True)]
        ends = (reduce(pick, likely, as_expression(0)) for pick in (minimum, maximum))
        return [*ends, np.sum(shares * variances)]

    def _errors(self, *both: Expression) -> list[Expression]:
        """The variance, each piece's chance, and the factor on each part's own error."""
        chances, shares, y, own, gains, deviations = self._mixture(*both)
        misses = [minimum(v + h**2, self.span**2) for v, h in zip(own, y, strict=True)]
        steps = [self._within_span(y[i] - y[j]) for i, j in self.pairs]
        shifts = [
            (shares[i] * shares[j]).sqrt() * step / deviation
            for (i, j), step, deviation in zip(self.pairs, steps, deviations, strict=True)
        ]
        return [np.sum(shares * misses), *chances, *shifts, *(shares * gains)]

    @cached_property
    def _of_values(self) -> Pairwise:
        return Pairwise([self._value(*symbols(Op.Y, size := len(self.parts)))], size)

    @cached_property
    def _of_slopes(self) -> Pairwise:
        value = self._value(*symbols(Op.Y, size := len(self.parts)))
        return Pairwise(gradient(value, Op.Y, size), size)

    @cached_property
    def _of_errors(self) -> Pairwise:
        return Pairwise(self._errors(*symbols(Op.Y, size := 2 * len(self.parts))), size)

    @cached_property
    def _of_branches(self) -> Pairwise:
        return Pairwise([*self._branches(*symbols(Op.Y, size := 2 * len(self.parts))).flat], size)

    @cached_property
    def _of_weights(self) -> Pairwise:
        return Pairwise(self._weighed(symbols(Op.Y, size := len(self.parts)))[1], size)

    @cached_property
    def _of_stakes(self) -> Pairwise:
        """Positive for each model that has a part in the value or in its error bar."""
        both = symbols(Op.Y, 2 * (size := len(self.parts)))
        return Pairwise([*(self._mixture(*both).shares + self._weighed(both[:size])[1])], 2 * size)

    @cached_property
    def _deciding(self) -> set[int]:
        """The parts that tell the piece: the sides, and the pieces that meet at a crease."""
        count, each = len(self.boundaries), zip(self.boundaries, self.pairs, strict=True)
        return {*range(count), *(count + k for b, pair in each if b.crease for k in pair)}

    def _where_needed(self, x: np.ndarray, of_part: Callable, stakes: Pairwise) -> np.ndarray:
        """A table of what `of_part` gives. Any other part is left at zero where it has no stake."""
        first = {k: np.column_stack(of_part(self.parts[k], x)) for k in self._deciding}
        table = np.zeros((len(x), first[0].shape[1], len(self.parts)))
        for k, columns in first.items():
            table[..., k] = columns
        flat = table.reshape(len(x), table.shape[1] * table.shape[2])
        if len(first) < len(self.parts):
            for k, stake in enumerate(stakes.at(flat), len(self.boundaries)):
                if k not in first and (rows := stake != 0).any():
                    table[rows, :, k] = np.column_stack(of_part(self.parts[k], x[rows]))
        return flat

    def _functions(self, x: np.ndarray) -> np.ndarray:
        return self._where_needed(x, lambda part, at: [part.values(at)], self._of_weights)

    def _moments(self, x: np.ndarray) -> np.ndarray:
        return self._where_needed(x, lambda part, at: part.moments(at), self._of_stakes)

    def tabulated(self, x: np.ndarray) -> np.ndarray:
        """What the formulas read, with a row for each point."""
        z, variances = zip(*(part.moments(x) for part in self.parts), strict=True)
        return np.column_stack([*z, *variances])

    def likeliest(self, x: np.ndarray) -> np.ndarray:
        """The number of that piece at each point."""
        return self.joined(self.tabulated(x))[2].argmax(axis=1)

    def joined(self, table: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """From such rows: the values, the variance, and the chance of each piece as a column."""
        variance, *rest = self._of_errors.at(table)
        values = self._of_values.at(table[:, : len(self.parts)]).T
        return values, variance, np.transpose(rest[: len(self.pieces)])

    def values(self, x: np.ndarray) -> np.ndarray:
        return self._of_values.at(self._functions(x)).T

    def gradient(self, x: np.ndarray) -> np.ndarray:
        rates = self._of_slopes.at(self._functions(x))[:, :, None, None]
        return np.sum(rates * np.array([part.gradient(x) for part in self.parts]), axis=0)

    def variance(self, x: np.ndarray) -> np.ndarray:
        return self.moments(x)[1]

    def moments(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.joined(self._moments(x))[:2]

    def straddle(self, x: np.ndarray, tail: float) -> tuple[Any, Any, np.ndarray]:
        formulas = self._straddle(tail, *symbols(Op.Y, size := 2 * len(self.parts)))
        below, above, variance = Pairwise(formulas, size).at(self._moments(x))
        return below[:, None], above[:, None], variance

    def branches(self, x: np.ndarray) -> np.ndarray:
        return self._of_branches.at(self.tabulated(x)).reshape(3, len(self.pieces), len(x))

    def covariance(self, x: np.ndarray) -> Covariance:
        """A boundary that is out of place is so along a stretch, as its own covariance says."""
        variance, *rest = self._of_errors.at(self.tabulated(x))
        terms = list(
            zip(rest[len(self.pieces) :], [p.covariance(x) for p in self.parts], strict=True)
        )
        excess = np.maximum(Covariance.of_sum(terms).diagonal / (variance + _TINY), 1)
        return Covariance.of_sum([(factor / np.sqrt(excess), each) for factor, each in terms])

    def cost(self) -> float:
        return sum(part.cost() + 30 for part in self.parts)

    def lowered(self, x: Step) -> Step:
        return applied(self._value, *(part.lowered(x) for part in self.parts))

    def _lowered_table(self, x: Step) -> list[Step]:
        return [p.lowered(x) for p in self.parts] + [p.lowered_variance(x) for p in self.parts]

    def lowered_variance(self, x: Step) -> Step:
        return applied(lambda *both: self._errors(*both)[0], *self._lowered_table(x))

    def lowered_straddle(self, x: Step, tail: float) -> tuple[Step, Step, Step]:
        def one(k: int) -> Step:
            return applied(lambda *both: self._straddle(tail, *both)[k], *self._lowered_table(x))

        return one(0), one(1), one(2)

    @property
    def precision(self) -> Precision:
        return min((piece.expansion.precision for piece in self.pieces), key=lambda p: p.eps)

    def spectrum(self) -> LearnedSpectrum:
        first = self.pieces[0].expansion.spectrum()
        return first._replace(words=f"for the largest piece, {first.words}")


def _shares(sizes: list[Any]) -> list[Expression]:
    whole = np.sum(sizes)
    return [each / whole for each in sizes]
