"""The ways in which a tuned model can be changed into one that might be better.

A move proposes families, each with a few starting points taken from the model that it changes.
To widen the search, write a move and add it to `MOVES`.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import compress, product

import numpy as np

from ....expansions.base import rms
from ...locations import STEEP
from ...target import Target
from .family import PROFILES, Family, Latent, Parameters, Term
from .places import principal_places, profiles_of
from .trial import Trial

Proposal = tuple[Family, list[Parameters]]
Move = Callable[[Trial], Iterator[Proposal]]

_LADDER = list(PROFILES)
_TRENDS = np.array([[0.0, 2], [2, 6], [8, 8]])
_SLIGHT_BEND = 2.0**-6
_MOST_PLACES = 150  # latent coordinates of levels, in all
_HIGHEST_RANK = 3
_SPARE_RUNS = 2  # that a level must have beyond its coordinates, so that they can be tested


def baseline(target: Target) -> Family:
    """The family that strays least between and beyond the runs."""
    terms = (Term(("Matérn 5/2",)),)
    return Family(target.t.shape[1], terms, scale=target.scales[0], charts=target.charts)


def openings(target: Target) -> Iterator[Proposal]:
    """One length scale for each input, from a scan of a common one: a rough and a smooth kernel."""
    rough = baseline(target)
    smooth = replace(rough, terms=(Term(("Gaussian",)),))
    lengths = np.log(np.sqrt(rough.dim) * np.array([0.04, 0.12, 0.35, 1]))
    starts = [{("ridge", 0): np.array(-14.0), ("length", 0): length} for length in lengths]
    if target.has_extra_input:
        # First the classical model: a multiple of the guide, which may vary, plus a difference.
        sized = [{**start, ("trend", 0): sizes} for start in starts for sizes in _TRENDS]
        yield from ((replace(each, trend=True, affine=True), sized) for each in (smooth, rough))
    yield smooth, starts
    yield rough, starts


def toggle_trend(trial: Trial) -> Iterator[Proposal]:
    """A multiple of the guiding input, and a plane; the first term then explains what is left."""
    if trial.target.has_extra_input:
        family = replace(trial.family, trend=not trial.family.trend)
        yield family, [{**trial.parameters, ("trend", 0): sizes} for sizes in _TRENDS]


def toggle_curvature(trial: Trial) -> Iterator[Proposal]:
    """Lets the output be a curved function of the guiding input, or keeps it straight."""
    if trial.target.has_extra_input:
        last = np.arange(trial.family.dim) == trial.family.dim - 1
        lengths = trial.parameters["length", 0]
        starts = [lengths, np.where(last, 0, lengths), np.where(last, -1, lengths + 1)]
        family = replace(trial.family, affine=not trial.family.affine)
        yield family, [{**trial.parameters, ("length", 0): each} for each in starts]


def with_gradient_ridges(trial: Trial, target: Target) -> Proposal:
    """With a ridge for the slopes in each input, from one that ignores them to a slight one."""
    slopes, p = target.standard.slopes, trial.parameters
    assert slopes
    fitted = np.sum(trial.fit.gradient(trial.target.t)[:, 0][slopes.run] * slopes.direction, axis=1)
    squares = np.bincount(slopes.input, slopes.values[:, 0] ** 2 + fitted**2)
    means = squares / (np.bincount(slopes.input).clip(1) * trial.point.variance)
    sizes, shared = np.round(np.log(means + 1e-20)), {("ridge", 0): p["ridge", 0].clip(max=-14)}
    starts = [{**p, **shared, ("slope ridge", 0): sizes - less} for less in (0, 5, 10)]
    return replace(trial.family, gradient_ridges=len(sizes)), starts


def toggle_gradient_ridges(trial: Trial) -> Iterator[Proposal]:
    """Gradients are often less exact than values, as those of an adjoint or of differences are."""
    if trial.family.gradient_ridges:
        yield replace(trial.family, gradient_ridges=0), [trial.parameters]
    elif trial.target.data.slopes:
        yield with_gradient_ridges(trial, trial.target)


def _with_first(family: Family, term: Term) -> Family:
    return replace(family, terms=(term, *family.terms[1:]))


def separate(trial: Trial) -> Iterator[Proposal]:
    """Learns each input's weight apart from its length scale, and a warp of each."""
    family, p = trial.family, trial.parameters
    if family.terms[0].tensor or family.terms[0].directions or family.dim == 1:
        return
    term, lengths = Term(family.terms[0].profiles * family.dim, tensor=True), p["length", 0]
    # An input that had a long length scale now has a small weight in its place.
    capped = [np.minimum(lengths, lengths.min() + 0.5) + shift for shift in (0, 0.7)]
    starts = [
        {**p, ("bend", 0): bend, ("length", 0): short, ("weight", 0): 2 * (short - lengths)}
        for short in capped
        for bend in _bends(trial)
    ]
    yield replace(_with_first(family, term), warped=True), starts


def _bends(trial: Trial) -> list[np.ndarray]:
    if trial.family.warped:
        return [trial.parameters["bend", 0]]
    return [np.array(_SLIGHT_BEND)]


def toggle_warps(trial: Trial) -> Iterator[Proposal]:
    family, p = trial.family, trial.parameters
    yield replace(family, warped=not family.warped), [{**p, ("bend", 0): b} for b in _bends(trial)]


def toggle_growth(trial: Trial) -> Iterator[Proposal]:
    """Lets the amplitude grow along some direction, as it does where a response is a product."""
    family = replace(trial.family, growing=not trial.family.growing)
    yield family, [{**trial.parameters, ("growth", 0): np.array(0.0)}]


def rescale(trial: Trial) -> Iterator[Proposal]:
    """Takes the logarithms of all the inputs that are positive and span much, or of none."""
    for scale in trial.target.scales:
        start = {**trial.parameters, ("bend", 0): np.array(_SLIGHT_BEND)}
        yield replace(trial.family, scale=scale), [start]


def take_root(trial: Trial) -> Iterator[Proposal]:
    """A power of the input in which the fit leaves zero most steeply, as diffusion does in time.

    A logarithm can pass through the same runs, but would be wrong and sure in their first gap.
    """
    family, t = trial.family, trial.target.t
    if not (inputs := [k for k in trial.target.from_zero if k not in family.roots]):
        return
    fit, p = trial.fit, trial.parameters

    def steepness(k: int) -> float:
        at_zero, usual = (fit.gradient(x)[:, 0, k] for x in (t * (np.arange(family.dim) != k), t))
        return float(rms(at_zero) / (np.abs(usual).mean() + 1e-300))

    if steepness(k := max(inputs, key=steepness)) > STEEP:
        unbent = {**p, ("bend", 0): np.where(own := np.arange(family.dim) == k, 0, *_bends(trial))}
        # From a square root. A far lower power would cut the runs at zero off from the rest.
        rooted = unbent | {("root", k): np.array(0.0)}
        starts = [rooted | _stretched(p, longer * own) for longer in (0, 1.5)]
        yield replace(family, roots=tuple(sorted([*family.roots, k]))), starts


def drop_root(trial: Trial) -> Iterator[Proposal]:
    """For a warp, which suits a response that is steep at zero but smooth."""
    family, p = trial.family, trial.parameters
    for k in family.roots:
        own, bends = np.arange(family.dim) == k, _bends(trial)[0]
        starts = [{**p, ("bend", 0): np.where(own, bend, bends)} for bend in (1, 2, 3, 4)]
        others = tuple(each for each in family.roots if each != k)
        yield replace(family, roots=others, warped=True), starts


def _stretched(p: Parameters, shift: np.ndarray | float, term: int = 0) -> Parameters:
    """The first term's parameters with its log length scales shifted, filed under `term`."""
    new = {(kind, term): p[kind, 0] for kind in ("weight", "direction", "apart") if (kind, 0) in p}
    if ("direction", term) in new:
        new["direction", term] = p["direction", 0] * np.exp(-np.max(shift))
    return new | {("length", term): p["length", 0] + shift}


def _reprofiled(trial: Trial, inputs: np.ndarray, rung: int) -> Proposal:
    """The first term with these inputs moved to another profile."""
    term, p = trial.family.terms[0], trial.parameters
    profiles = tuple(_LADDER[rung] if inputs[k] else old for k, old in enumerate(term.profiles))
    starts = [p | _stretched(p, shift * inputs) for shift in (-0.7, 0, 0.7, 1.5)]
    return _with_first(trial.family, replace(term, profiles=profiles)), starts


def _shift_smoothness(trial: Trial, steps: tuple[int, ...]) -> Iterator[Proposal]:
    rungs = {_LADDER.index(profile) for profile in trial.family.terms[0].profiles}
    for rung in (min(rungs) + step for step in steps if len(rungs) == 1):
        if 0 <= rung < len(_LADDER):
            yield _reprofiled(trial, np.ones(trial.family.dim, bool), rung)


def rougher(trial: Trial) -> Iterator[Proposal]:
    return _shift_smoothness(trial, (-1,))


def smoother(trial: Trial) -> Iterator[Proposal]:
    return _shift_smoothness(trial, (2, 1))


def single_out(trial: Trial) -> Iterator[Proposal]:
    """Gives its own smoothness to one input: rough to the busiest, or smooth to all the others."""
    term, p = trial.family.terms[0], trial.parameters
    if term.tensor:
        busiest = np.arange(trial.family.dim) == np.argmax(p["weight", 0] / 4 - p["length", 0])
        rung = _LADDER.index(term.profiles[busiest.argmax()])
        if rung > 1:
            yield _reprofiled(trial, busiest, min(rung - 1, 1))
        if rung < len(_LADDER) - 1:
            yield _reprofiled(trial, ~busiest, len(_LADDER) - 1)


def add_term(trial: Trial) -> Iterator[Proposal]:
    """A second, finer copy of the first term, about as large as what is not yet explained."""
    family, p = trial.family, trial.parameters
    k, unexplained = len(family.terms), -np.log(np.median(np.abs(trial.slope.diagonal)))
    if k < 3:
        starts = [
            p | _stretched(p, -finer, k) | {("amplitude", k): np.round(size)}
            for finer, size in ((1.5, unexplained), (0.8, unexplained), (0.8, unexplained / 2))
        ]
        yield replace(family, terms=(*family.terms, family.terms[0])), starts


def add_direction(trial: Trial) -> Iterator[Proposal]:
    """Lets a radial kernel vary along the direction in which the fit's gradient mostly lies."""
    family, p, term = trial.family, trial.parameters, trial.family.terms[0]
    if term.tensor or term.directions >= min(family.straight.sum() - 1, 3):
        return
    lengths, old = np.exp(p["length", 0]), p.get(("direction", 0), np.empty(0))
    slopes = trial.fit.gradient(trial.target.t)[:, 0]
    direction = np.linalg.svd(slopes, full_matrices=False)[2][term.directions]
    direction *= np.sign(direction[np.abs(direction).argmax()])
    direction = np.round(256 * direction * np.linalg.norm(direction / lengths)) / 256
    starts = [
        {
            **p,
            ("direction", 0): np.append(old, size * direction),
            ("length", 0): p["length", 0] + longer,
        }
        for size, longer in ((0.3, 0), (1, 0.5), (1.5, 1.5))
    ]
    yield _with_first(family, replace(term, directions=term.directions + 1)), starts


def place_levels(trial: Trial) -> Iterator[Proposal]:
    """Gives the levels of a category one more latent coordinate, guessed from how the fit differs
    between them. Levels that act alike then lie close, and share their runs.
    """
    family, t = trial.family, trial.target.t
    ranks = {each.input: each.rank for each in family.latents}
    for k, chart in enumerate(family.charts):
        if not chart.count or (rank := 1 + ranks.get(k, 0)) > _HIGHEST_RANK:
            continue
        placed = np.bincount(t[:, k].astype(int), minlength=chart.count) >= rank + _SPARE_RUNS
        others = sum(each.guess.size for each in family.latents if each.input != k)
        if rank + 2 <= placed.sum() <= (_MOST_PLACES - others) / rank:
            guess = principal_places(profiles_of(trial.fit.values, t, k, chart.count)[placed], rank)
            yield _placed(trial, Latent(k, rank, tuple(placed.tolist()), guess))


def _placed(trial: Trial, new: Latent) -> Proposal:
    family, p, k = trial.family, trial.parameters, new.input
    others = [each.input != k for each in family.latents]
    latents = sorted([*compress(family.latents, others), new], key=lambda each: each.input)
    places, starts = [new.guess.ravel()], []
    if new.rank > 1:
        old = np.array(family.charts_of(p, 0)[k].places)[:, new.placed]
        places.append(np.append(old, new.guess[-1]))
    for place, apart in product(places, (-1.2, -2.5, -4)):
        starts.append(start := {**p, ("place", k): place})
        for term in range(len(family.terms)):
            kept = np.compress(others, p.get(("apart", term), []))
            start["apart", term] = np.insert(kept, latents.index(new), apart)
            # Levels that were all a unit apart are now about half that.
            shorter = 0.7 * (np.arange(family.dim) == k) * (new.rank == 1)
            start["length", term] = p["length", term] - shorter
    return replace(family, latents=tuple(latents)), starts


MOVES: list[Move] = [
    separate,
    place_levels,
    rougher,
    smoother,
    add_term,
    toggle_warps,
    single_out,
    add_direction,
    rescale,
    take_root,
    drop_root,
    toggle_gradient_ridges,
    toggle_trend,
    toggle_curvature,
]
# Each adds a parameter for every input, or refines what few runs for each cannot show.
AMBITIOUS: list[Move] = [add_term, add_direction, toggle_growth, single_out]
