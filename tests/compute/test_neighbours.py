import numpy as np

from noiseless.compute.neighbours import nearest


def test_equally_distant_points_of_a_grid_are_each_found_once():
    grid = np.array([(a, b) for a in range(6) for b in range(6)], float)
    x = np.vstack([grid, grid + 0.5])
    order = np.argsort(np.sum((x[:, None] - grid) ** 2, axis=2), axis=1, kind="stable")
    np.testing.assert_array_equal(nearest(x, grid, 9)[1], order[:, :9])
