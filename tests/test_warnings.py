"""A warning points at the user's line, however deep in the package it arises."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest
from scipy import stats

import noiseless as nl
from noiseless.data.distributions import ScipyDistribution


def test_a_warning_blames_the_caller():
    x = np.linspace(0, 1, 8)
    with pytest.warns(nl.AccuracyWarning) as caught:
        nl.fit(x, np.where(x == 1, 1e30, x), effort="low").mean([(0, 9)])
        nl.failure_probability(lambda x: 1.0, [(0, 1)], max_runs=3)
    assert len(caught) >= 3 and {each.filename for each in caught} == {__file__}


def test_threads_that_end_in_the_order_they_began_leave_the_filters_alone():
    def start(pool):
        law, begun, may_end = stats.gamma(2), Event(), Event()

        def quantile(tail):
            begun.set()
            may_end.wait(10)
            warnings.warn("far out in a tail", RuntimeWarning, stacklevel=1)
            return tail

        law.ppf = quantile
        future = pool.submit(ScipyDistribution(law).from_score, np.array([-1.0]))
        begun.wait(10)
        return may_end, future

    before = list(warnings.filters)
    with ThreadPoolExecutor(2) as pool:
        for may_end, future in [start(pool), start(pool)]:
            may_end.set()
            future.result()
    assert warnings.filters == before
