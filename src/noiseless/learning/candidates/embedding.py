"""Categories and angles for the models that know only numbers: series, networks and patches."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from propcache.api import cached_property

from ...expansions.composite.embedded import Embedded, Embedding
from ...kernels.charts import Levels
from ...region.neighbours import tree_of
from ...region.scaling import charts_of
from ..assessment.error_bars import Assessment
from ..locations import RunLocations
from ..model import Model
from ..task import Task
from .base import Candidate, best_kernel
from .kernel.candidates import searched_kernels

# For one input: the levels' places, (coordinates, levels).
Placing = Callable[[Task, list[Assessment], int], np.ndarray]

_FEW_LEVELS = 8
_MOST_COORDINATES = 40
_MOST_SEARCHED = 16  # coordinates


def by_indicators(task: Task, ranking: list[Assessment], k: int) -> np.ndarray:
    """A coordinate for each level or, for many levels, the places that a kernel has learned."""
    seen, count = task.sites.region.levels_of(k), len(task.sites.kinds[k].levels)
    trial = best_kernel(ranking)
    for latent in trial.family.latents if trial and len(seen) > _FEW_LEVELS else ():
        if trial and latent.input == k and sum(latent.placed) == len(seen):
            learned = np.array(trial.family.charts_of(trial.parameters, 0)[k].places)
            return learned - learned.min(axis=1, keepdims=True)
    places = np.full((len(seen), count), 1 / len(seen))  # a level without runs is their mean
    places[:, seen] = np.eye(len(seen))
    return places[:1] if len(seen) == 2 else places


def in_a_row(task: Task, ranking: list[Assessment], k: int) -> np.ndarray:
    """Evenly spaced by their mean outputs. Patches need few coordinates, and have runs to spare."""
    seen, codes = task.sites.region.levels_of(k), task.x[:, k].astype(int)
    means = np.bincount(codes, task.y[:, 0])[seen] / np.bincount(codes)[seen]
    places = np.full((1, len(task.sites.kinds[k].levels)), 0.5)
    places[0, seen[np.argsort(means, kind="stable")]] = np.linspace(0, 1, len(seen))
    return places


def encoded(
    task: Task, ranking: list[Assessment], placing: Placing = by_indicators, least: int = 0
) -> tuple[Task, Callable[[Model], Model]] | None:
    """The task with a cosine and a sine for each angle and places for the levels, and the way back
    from a model of that. There is none with fewer than `least` runs for each of a category's
    coordinates.
    """
    if not task.sites.scaling.charts:
        return task, lambda model: model
    charts = [*charts_of([task.sites.kind(k) for k in range(len(task.inputs))])]
    for k in task.sites.region.categories:
        places = placing(task, ranking, k)
        if task.size() < least * len(places):
            return None
        charts[k] = Levels(charts[k].count, tuple(map(tuple, places.tolist())), 0.0)
    if len((embedding := Embedding(tuple(charts))).columns) > _MOST_COORDINATES:
        return None
    back = partial(Model.inside, wrap=partial(Embedded, charts=embedding.charts))
    return _task_in(embedding, task), back


def with_encoded_inputs(
    candidate: Candidate, placing: Placing = by_indicators, least: int = 0
) -> Candidate:
    return partial(_asked, candidate, placing, least)


def _asked(
    candidate: Candidate, placing: Placing, least: int, task: Task, ranking: list[Assessment]
) -> Iterator[Model]:
    if found := encoded(task, ranking, placing, least):
        inner, back = found
        yield from map(back, candidate(inner, ranking))


def kernels_in_numbers(task: Task, ranking: list[Assessment]) -> Iterator[Model]:
    """A second search, in which each coordinate has a length scale and may join a direction.

    So a level can shift the effect of another input, and an angle can act through one component.
    """

    def searched(inner: Task, ranking: list[Assessment]) -> Iterable[Model]:
        suits = len(inner.inputs) <= _MOST_SEARCHED and inner.size() <= inner.effort.searched
        return searched_kernels(inner, ranking) if suits else ()

    if task.sites.scaling.charts and task.effort.rounds:
        yield from with_encoded_inputs(searched)(task, ranking)


@dataclass(frozen=True, eq=False)
class _EmbeddedSites(RunLocations):
    """Nothing will be asked off a circle or between levels."""

    @cached_property
    def _trees(self) -> list[Any]:
        points = self.probes if len(self.probes) else self.x
        return [tree_of(np.unique(points[:, columns], axis=0)) for columns in self.groups]

    def possible(self, x: np.ndarray) -> np.ndarray:
        x = x.copy()
        for columns, tree in zip(self.groups, self._trees, strict=True):
            x[:, columns] = tree.data[tree.query(x[:, columns])[1]]
        return x


def _task_in(embedding: Embedding, task: Task) -> Task:
    x, probes = embedding(task.x), embedding(task.sites.probes)
    groups = (np.equal(embedding.sources, k) for k in np.flatnonzero(~task.sites.scaling.straight))
    sites = _EmbeddedSites(x, probes, task.sites.seed, groups=tuple(groups))
    return task.in_coordinates(sites, embedding.sources, embedding.rates(task.x))
