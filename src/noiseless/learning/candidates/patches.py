"""Models that solve locally: a patchwork, with a kernel chosen for each patch."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from propcache.api import cached_property

from ...compute import memory
from ...compute.doubledouble import Precision, concatenate
from ...compute.threads import distribute, slices
from ...domains import Box
from ...expansions.base import Expansion, Solution, rms
from ...expansions.kernel.system import least_ridge
from ...expansions.partition import Partition, Tree
from ...expansions.patches import Patch, Patchwork, solve_patch
from ...expansions.transform import Transform
from ...kernels import InverseQuadratic, Kernel, Matern
from ...region.neighbours import tree_of
from ...wording import counted
from ..assessment.error_bars import ROUNDING_LEVEL, Assessment
from ..locations import Fold
from ..model import Model
from ..target import transforms_for
from ..task import Task
from .base import best_kernel
from .kernel.candidates import search_kernels
from .kernel.trial import Trial

# Runs in a cell and in its patch, by the number of inputs.
_SIZES = {1: (40, 80), 2: (80, 190), 3: (140, 420)}
_SIZES_BEYOND = (400, 1000)
_SAMPLED = 10  # patches on which the options are raced
_PROBES = 16


class Option(NamedTuple):
    """A local kernel. `stretch` is its length scale in patch widths; 0 marks the learned one."""

    rough: bool
    stretch: float
    ridge: float


class Local(NamedTuple):
    """All that the solve of one patch needs, so that it can be sent elsewhere."""

    x: np.ndarray
    z: np.ndarray
    own: int
    probes: np.ndarray
    options: list[tuple[Kernel, float]]


def _solve_best(local: Local, enough: float) -> tuple[int, Patch]:
    """The options in turn, until one's held-out error is small enough; then the best so far."""
    solved = []
    for k, (kernel, ridge) in enumerate(local.options):
        if patch := solve_patch(kernel, ridge, *local[:4]):
            solved.append((k, patch))
            if patch.error <= enough:
                break
    return min(solved, key=lambda pair: pair[1].error)


def _solve_batch(batch: tuple[list[Local], float]) -> list[tuple[int, Patch]]:
    return [_solve_best(local, batch[1]) for local in batch[0]]


@dataclass(frozen=True, eq=False)
class Tiling:
    """The runs cut into cells, each with a patch of its own runs and those nearest to it."""

    task: Task
    lengths: np.ndarray | float = 1.0  # over which the output changes, as fractions of the ranges

    @property
    def low(self) -> np.ndarray:
        return self.task.sites.scaling.low

    @property
    def width(self) -> np.ndarray:
        return self.task.sites.scaling.high - self.low

    @cached_property
    def rates(self) -> np.ndarray:
        """A factor for each input that makes the output change alike along all of them."""
        return np.maximum(np.min(self.lengths) / self.lengths, 1e-3) / self.width

    @cached_property
    def scale(self) -> np.ndarray:
        """The factors by which nearness is measured: `rates`, but such that no step between levels
        is longer than the runs' mean spacing. A patch then takes in several levels of each input.
        """
        sites, scale = self.task.sites, self.rates * self.width
        steps = np.zeros(len(scale))
        steps[list(sites.levels)] = [1 / ranks.max() for ranks in sites.levels.values()]
        for _ in range(20):
            spacing = np.exp(np.mean(np.log(scale)) - np.log(len(sites)) / len(scale))
            scale = scale / np.maximum(scale * steps / spacing, 1)
        return scale / scale.max() / self.width

    @cached_property
    def sizes(self) -> tuple[int, int]:
        return _SIZES.get(len(self.scale), _SIZES_BEYOND)

    @cached_property
    def t(self) -> np.ndarray:
        return (self.task.x - self.low) * self.scale

    @cached_property
    def cells(self) -> tuple[Tree, list[np.ndarray]]:
        return Tree.over(self.t, -(-len(self.t) // self.sizes[0]))

    @cached_property
    def _neighbours(self) -> Any:
        return tree_of(self.t)

    @cached_property
    def _pattern(self) -> np.ndarray:
        return Box([(0, 1)] * len(self.scale)).sobol(self.sizes[1])

    def patch(self, cell: int) -> tuple[np.ndarray, np.ndarray, float, float]:
        """The patch's runs, probes of its cell, its margin, and the probes' distance from runs."""
        own, size = self.cells[1][cell], self.sizes[1]
        low, high = np.clip(self.cells[0].cells[cell], 0, self.width * self.scale)
        width = np.linalg.norm(high - low) + 1e-12
        # Runs at the cell's own scale come first: the very nearest may all lie in one cluster.
        collar = width * ((size / len(own)) ** (1 / len(low)) - 1) / (2 * np.sqrt(len(low)))
        around = low - collar + self._pattern * (high - low + 2 * collar)
        near = self._neighbours.query((low + high) / 2, min(size + size // 4, len(self.t)))[1]
        gaps = np.linalg.norm(self.t[near] - np.clip(self.t[near], low, high), axis=1)
        wanted = np.concatenate([own, self._neighbours.query(around)[1], near[np.argsort(gaps)]])
        members = wanted[np.sort(np.unique(wanted, return_index=True)[1])[:size]]
        probes = low + self._pattern[:_PROBES] * (high - low)
        probes = self.task.sites.possible(self.low + probes / self.scale)
        reach = rms(self._neighbours.query((probes - self.low) * self.scale)[0]) + 1e-12
        # The weight must have faded well before the patch runs out of data.
        return members, probes, 0.35 * collar, reach


class Patches:
    """Races the local kernels on a few patches, and if that promises enough, solves them all."""

    def __init__(self, task: Task, transform: Transform, trial: Trial | None) -> None:
        self.task, self.transform, self.trial = task, transform, trial
        self.tiling = tiling = Tiling(task, trial.lengths if trial else 1.0)
        self.z = transform.forward(self.task.y[:, 0])
        self.kernels: dict[tuple[bool, float], Kernel] = {}
        least = least_ridge(tiling.sizes[1], Precision.DOUBLE_DOUBLE)
        self.options = [Option(False, stretch, least) for stretch in (16, 4)]
        if trial:
            self.kernels[False, 0] = trial.kernel(self.tiling.low, self.task.sites.scaling.high)
            least *= trial.prior_variance
            ridges = {max(np.exp(trial.theta[0]), least), least}
            self.options += [Option(False, 0, ridge) for ridge in ridges]
            if len(tiling.scale) in _SIZES:
                self.options += [Option(False, 4, ridge) for ridge in (1e-20, 1e-14, 1e-8)]
                self.options += [Option(False, 1, least), Option(False, 1, 1e-4)]
        self.fallback = Option(True, 2, 1e-20)
        self._race()

    def _race(self) -> None:
        cells = len(self.tiling.cells[1])
        sampled = _SAMPLED if len(self.tiling.scale) in _SIZES else 3
        rng = np.random.default_rng(self.task.settings.seed)
        options = [*self.options, self.fallback]
        errors = []
        for cell in rng.choice(cells, min(sampled, cells), replace=False):
            self.task.progress("trying local kernels", 0)
            local = self._local(cell, self.tiling.patch(cell), options)
            patches = [solve_patch(kernel, ridge, *local[:4]) for kernel, ridge in local.options]
            errors.append([patch.error if patch else np.inf for patch in patches])
        self.rounding = 4 * Precision.FLOAT64.eps * float(rms(self.z))
        table = np.maximum(errors, self.rounding) * 1.05 ** np.arange(len(options))
        order = np.argsort(np.log(table).mean(axis=0), kind="stable")
        winners = [order[0], *(k for k in order if (2 * table[:, k] < table[:, order[0]]).any())]
        # The fallback always solves, and copes with a kink that the sample may have missed.
        self.options = list(dict.fromkeys([*(options[k] for k in winners[:3]), self.fallback]))
        self.typical = float(np.median(table.min(axis=1)))
        self.promise = float(rms(table.min(axis=1)) / rms(self.z - self.z.mean()))

    def _key(self, option: Option, members: np.ndarray) -> tuple[bool, float]:
        if not option.stretch:
            return False, 0
        # Widths go by powers of two, so that all the patches share a few kernels.
        width = np.linalg.norm(np.ptp(self.task.x[members], axis=0) * self.tiling.rates)
        key = option.rough, option.stretch * 2.0 ** np.round(np.log2(width))
        if key not in self.kernels:
            lengths = key[1] / self.tiling.rates
            self.kernels[key] = Matern(1.5, lengths) if option.rough else InverseQuadratic(lengths)
        return key

    def _local(self, cell: int, patch: tuple, options: list[Option]) -> Local:
        members, probes = patch[:2]
        kernels = [(self.kernels[self._key(option, members)], option.ridge) for option in options]
        own = len(self.tiling.cells[1][cell])
        return Local(self.task.x[members], self.z[members], own, probes, kernels)

    def model(self) -> Model:
        tiling, task = self.tiling, self.task
        (tree, own), size = tiling.cells, tiling.sizes[1]
        needed = 60 * size * len(own)
        memory.require(needed, f"a patchwork of {len(task.x):,} runs", "use fewer runs")
        enough, solved, kernels = max(3 * self.typical, 5 * self.rounding), [], []
        shapes: list[tuple] = []
        for cells in slices(len(own), max(16, 2**25 // size**2)):
            task.progress("solving patches", cells.start / len(own))
            shapes += map(tiling.patch, range(cells.start, cells.stop))
            jobs = [self._local(k, shapes[k], self.options) for k in range(cells.start, cells.stop)]
            batches = [(jobs[some], enough) for some in slices(len(jobs), max(1, len(jobs) // 16))]
            results = list(chain.from_iterable(distribute(_solve_batch, batches, task.executor)))
            kernels += [job.options[k] for job, (k, _) in zip(jobs, results, strict=True)]
            solved += [patch for _, patch in results]

        distinct = list({id(kernel): kernel for kernel, _ in kernels}.values())
        position = {id(kernel): k for k, kernel in enumerate(distinct)}
        members, _, margins, reaches = zip(*shapes, strict=True)
        accuracy = [(p.level, p.noise, reach) for p, reach in zip(solved, reaches, strict=True)]
        patchwork = Patchwork(
            partition=Partition(tree, np.array(margins)),
            origin=tiling.low,
            scale=tiling.scale,
            centres=task.x,
            members=np.array(members, np.int32),
            kernels=tuple(distinct),
            choices=np.array([position[id(kernel)] for kernel, _ in kernels]),
            weights=concatenate([patch.weights for patch in solved]),
            offsets=concatenate([patch.offset for patch in solved]),
            accuracy=np.array(accuracy),
        )
        solution = Solution(
            expansion=patchwork,
            solver=f"{len(own):,} overlapping patches of {size} runs, blended smoothly",
            precision=Precision.DOUBLE_DOUBLE,
            residuals=np.concatenate([patch.residuals for patch in solved])[:, None],
            held_out=np.concatenate([patch.held_out for patch in solved])[:, None],
            held_out_variance=np.concatenate([patch.held_out_variance for patch in solved]),
            amplitude=np.ones(1),
            freedom=len(task.y),
        )
        rough = sum(isinstance(kernel, Matern) for kernel, _ in kernels)
        return Model(
            np.concatenate(own),
            solution,
            self.transform,
            f"a kernel and a ridge for each patch (the median ridge is shown); "
            f"{counted(rough, 'cell')} needed the rough Matérn 3/2",
            self._relearn,
            ridge=float(np.median([ridge for _, ridge in kernels])),
            is_rough=rough > 0,
        )

    def _relearn(self, fold: Fold) -> Expansion | None:
        rest = self.task.only(np.flatnonzero(~fold.held))
        if len(rest.y) < self.tiling.sizes[1]:
            return None
        return Patches(rest, self.transform, self.trial).model().solution.expansion


def smooth_patches(task: Task, ranking: list[Assessment]) -> Iterator[Model]:
    """Many runs of a smooth response in a few inputs reach rounding with no kernel searched for."""
    if task.has_many_runs and task.x.shape[1] in _SIZES:
        patches = Patches(task, transforms_for(task)[0], None)
        if patches.promise < ROUNDING_LEVEL:
            yield patches.model()


def tuned_patches(task: Task, ranking: list[Assessment]) -> Iterator[Model]:
    trial = best_kernel(ranking)
    if task.has_many_runs and trial:
        if trial.family.charts:  # it is a kernel of angles and levels, not of their coordinates
            rows = task.subset(task.effort.searched // 2)
            trial = search_kernels(task, rows, [trial.target.transform], share=0.3)[0]
        patches = Patches(task, trial.target.transform, trial)
        if patches.promise < ranking[0].error[0]:
            yield patches.model()
