"""Categories and angles for the models that know only numbers: series, networks and patches."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from ..data.scaling import charts_of
from ..data.sites import Fold, Sites
from ..expansions.base import Expansion
from ..expansions.embedded import Embedded, Embedding
from ..kernels.charts import Chart, Levels
from .assessment import Assessment
from .models import Model
from .task import Task

# It is given the models so far, the best first, and proposes none if it cannot rival them.
Candidate = Callable[[Task, list[Assessment]], Iterable[Model]]
Placing = Callable[[Task, list[Assessment], int], np.ndarray]  # (coordinates, levels) of one input

_FEW_LEVELS = 8
_MOST_COORDINATES = 40


def by_indicators(task: Task, ranking: list[Assessment], k: int) -> np.ndarray:
    """A coordinate for each level or, for many levels, the places that a kernel has learned."""
    seen, count = task.sites.region.levels_of(k), len(task.sites.kinds[k].levels)
    trial = next((each.model.trial for each in ranking if each.model.trial), None)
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


def in_numbers(candidate: Candidate, placing: Placing = by_indicators) -> Candidate:
    """The candidate, asked with a cosine and a sine for each angle and places for the levels."""

    def asked(task: Task, ranking: list[Assessment]) -> Iterator[Model]:
        if not task.sites.scaling.charts:
            yield from candidate(task, ranking)
            return
        charts = (_chart(task, ranking, k, placing) for k in range(len(task.inputs)))
        embedding = Embedding(tuple(charts))
        if len(embedding.columns) <= _MOST_COORDINATES:
            for model in candidate(_task_in(embedding, task), ranking):
                yield _embedded(model, embedding.charts)

    return asked


def _chart(task: Task, ranking: list[Assessment], k: int, placing: Placing) -> Chart:
    (chart,) = charts_of([task.sites.kind(k)])
    if chart.count:
        return Levels(chart.count, tuple(map(tuple, placing(task, ranking, k).tolist())), 0.0)
    return chart


def _task_in(embedding: Embedding, task: Task) -> Task:
    sites = Sites(embedding(task.x), embedding(task.sites.probes), task.sites.seed)
    return task.in_coordinates(sites, embedding.sources, embedding.rates(task.x))


def _embedded(model: Model, charts: tuple[Chart, ...]) -> Model:
    def relearn(fold: Fold) -> Expansion | None:
        inner = model.without(fold)
        return inner and Embedded(inner, charts)

    solution = replace(model.solution, expansion=Embedded(model.solution.expansion, charts))
    return replace(model, solution=solution, relearn=relearn)
