"""Extreme points, judged by the half-spaces that they reach."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

import noiseless as nl
from noiseless.sampling.extremes import chance_of_visit, extremes


def found(domain, count=16, taken=None, **options):
    taken = np.empty((0, domain.dim)) if taken is None else np.array(taken, float)
    return extremes(domain, taken, count, np.random.default_rng(0), **options)


def reached(domain, points, share):
    """Of random half-spaces that hold this share of the domain, those with a point in them."""
    directions = np.random.default_rng(1).normal(size=(domain.dim, 400))
    offsets = np.quantile(domain.sample(20_000, 2) @ directions, 1 - share, axis=0)
    return np.mean((points @ directions).max(axis=0) >= offsets)


@pytest.mark.parametrize("dim", [1, 2, 3, 4])
def test_those_of_a_small_box_are_its_corners(dim):
    points = found(nl.Box([(-1, 3)] * dim), 100)
    assert sorted(map(tuple, points)) == list(product([-1, 3], repeat=dim))


def test_taking_some_leaves_the_rest():
    box = nl.Box([(0, 1)] * 7)
    points = found(box)
    np.testing.assert_array_equal(found(box, 11, points[:5]), points[5:])
    assert not len(found(box, 0))


@pytest.mark.parametrize(
    ("domain", "least"),
    [
        (nl.Box([(0, 1)] * 2, constraint=lambda x: x.sum() < 1.5), 1),
        (nl.Normal([0, 0]), 1),
        (nl.Box([stats.norm(), (0, 4), nl.Integer(0, 4)]), 0.95),
        (nl.Cloud(np.random.default_rng(3).normal(size=(1000, 2))), 1),
        (nl.Box([(0, 1)] * 8), 0.8),  # as many random points reach 0.15
        (nl.Box([(0, 1)] * 30), 0.7),
    ],
)
def test_they_reach_small_regions_beyond_planes_and_say_how_many(domain, least):
    points = found(domain)
    assert domain.contains(points).all() and len(np.unique(points, axis=0)) == len(points) <= 16
    assert (truth := reached(domain, points, 0.01)) >= least
    said = chance_of_visit(domain, points, 0.01, np.random.default_rng(4))
    assert said == pytest.approx(truth, abs=0.08)


def test_tails_are_followed_only_as_far_as_they_matter():
    assert 3 < np.abs(found(nl.Normal())).min() <= np.abs(found(nl.Normal())).max() < 5


def test_every_level_is_visited_unless_it_cannot_occur():
    weights = [1] * 20 + [1e-7, 0]
    domain = nl.Box([nl.Category(range(22), weights), (0, 1)])
    assert set(found(domain, 4)[:, 0]) == set(range(21))
    cloud = nl.Cloud(np.array([["common" if k else "rare", k % 7] for k in range(9000)], object))
    assert set(found(cloud, 0)[:, 0]) == {0, 1}


def test_an_angle_has_no_ends_and_a_sphere_no_corners():
    turn = np.sort(found(nl.Box([nl.Angle()]), 8)[:, 0])
    assert np.diff(turn, append=turn[0] + 360).max() < 60
    assert nl.Sphere().contains(found(nl.Sphere())).all()


def test_only_usable_points_are_given():
    box = nl.Box([(0, 1)] * 2)
    points = found(box, usable=lambda x: x[:, 0] < 0.6)
    assert 0.55 < points[:, 0].max() < 0.6 and [0, 1] in points.tolist()
    assert not len(found(box, usable=lambda x: x[:, 0] < 0))
