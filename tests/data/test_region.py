import numpy as np
from designs import fresh, halton

from noiseless.region.probes import typical_points
from noiseless.region.region import Region


def test_a_filled_box_flags_only_what_lies_beyond_it():
    region = Region(halton(200, 6))
    assert not region.outside(fresh(2000, 6, 0.03)).any()
    assert region.outside(np.array([[0.5] * 5 + [1.01]])).all()


def test_a_corner_that_the_runs_avoid_is_outside():
    x = halton(600)
    region = Region(x[x.sum(axis=1) < 1.2])
    assert region.outside(np.array([[0.9, 0.1], [0.9, 0.9]])).tolist() == [False, True]
    assert not region.outside(region.x).any()
    assert typical_points(region, 512).sum(axis=1).max() < 1.3


def test_typical_points_keep_to_a_switch_and_fill_in_a_grid():
    x = np.stack(np.meshgrid([0.0, 1.0], np.linspace(2, 3, 5)), -1).reshape(-1, 2)
    switch, level = typical_points(Region(x), 256).T
    assert set(switch) == {0, 1}
    assert np.allclose(np.sort(level), np.linspace(2, 3, 256), 0, 0.01)
