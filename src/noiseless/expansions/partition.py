"""A smooth partition of unity on the cells of a k-d tree."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from propcache.api import cached_property


@dataclass(frozen=True, eq=False)
class Tree:
    """Boxes that tile space, each with about the same number of points.

    Node k cuts along axes[k]. Its children are nodes, or cells if negative: ~child is the cell.
    """

    axes: np.ndarray
    children: np.ndarray  # (nodes, 2)
    cells: np.ndarray  # (cells, 2, d): lower and upper corners, infinite on the outside

    @classmethod
    def over(cls, t: np.ndarray, count: int) -> tuple[Self, list[np.ndarray]]:
        """At least two cells, and which of the points lie in each."""
        axes: list[int] = []
        children, cells, members = [], [], []

        def split(rows: np.ndarray, box: np.ndarray, parts: int) -> int:
            if parts == 1:
                cells.append(box)
                members.append(rows)
                return ~(len(cells) - 1)
            points = np.ascontiguousarray(t[rows].T)
            axis, middle = np.ptp(points, axis=1).argmax(), len(rows) * (parts // 2) // parts
            order = np.argpartition(points[axis], [middle - 1, middle])
            left, right, node = box.copy(), box.copy(), len(axes)
            left[1, axis] = right[0, axis] = points[axis, order[middle - 1 : middle + 1]].mean()
            axes.append(axis)
            children.append([0, 0])
            children[node][0] = split(rows[order[:middle]], left, parts // 2)
            children[node][1] = split(rows[order[middle:]], right, parts - parts // 2)
            return node

        split(np.arange(len(t)), np.outer([-np.inf, np.inf], np.ones(t.shape[1])), max(count, 2))
        return cls(np.array(axes), np.array(children), np.array(cells)), members


@dataclass(frozen=True, eq=False)
class Partition:
    """Weights that sum to one and have two continuous derivatives.

    A cell's weight fades across each of its faces, from a margin inside to a margin outside.
    """

    tree: Tree
    margins: np.ndarray  # (cells,)

    @cached_property
    def reach(self) -> np.ndarray:
        """For each node, how far up its left child's weights extend, and down its right child's."""
        tree = self.tree
        supports = tree.cells + self.margins[:, None, None] * [[-1], [1]]
        hulls = np.empty((len(tree.axes), *supports.shape[1:]))
        reach = np.empty((2, len(tree.axes)))
        for node in reversed(range(len(tree.axes))):  # children come after their parent
            left, right = (supports[~k] if k < 0 else hulls[k] for k in tree.children[node])
            hulls[node] = np.minimum(left[0], right[0]), np.maximum(left[1], right[1])
            reach[:, node] = left[1, tree.axes[node]], right[0, tree.axes[node]]
        return reach

    def _candidates(self, t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of a point and a cell that may reach it. All points descend the tree together."""
        (up, down), (left, right), found = self.reach, self.tree.children.T, []
        points, nodes = np.arange(len(t)), np.zeros(len(t), int)
        while len(points):
            position = t[points, self.tree.axes[nodes]]
            low, high = np.flatnonzero(position < up[nodes]), np.flatnonzero(position > down[nodes])
            points = np.concatenate([points[low], points[high]])
            nodes = np.concatenate([left[nodes[low]], right[nodes[high]]])
            if (arrived := nodes < 0).any():
                found.append([points[arrived], ~nodes[arrived]])
                points, nodes = points[~arrived], nodes[~arrived]
        return tuple(np.hstack(found))

    def weights(self, t: np.ndarray, slopes: bool = False) -> tuple[np.ndarray, ...]:
        """Points, cells and weights of the pairs that have any, sorted by cell.

        With `slopes`, also the gradient of each weight's logarithm before normalisation.
        """
        points, cells = self._candidates(t)
        width = 2 * self.margins[cells, None, None]
        depth = (t[points, None] - self.tree.cells[cells]) * [[1], [-1]] / width + 0.5
        inside = np.flatnonzero((depth > 1e-30).reshape(len(depth), -1).all(axis=1))
        inside = inside[np.argsort(cells[inside], kind="stable")]
        points, cells, s = points[inside], cells[inside], np.minimum(depth[inside], 1)
        cubic_part = 10 + s * (6 * s - 15)
        weights = (s * s * s * cubic_part).reshape(len(s), -1).prod(axis=1)
        weights /= np.bincount(points, weights)[points]
        if not slopes:
            return points, cells, weights
        rates = 30 * (1 - s) ** 2 / (s * cubic_part * width[inside])
        return points, cells, weights, rates[:, 0] - rates[:, 1]
