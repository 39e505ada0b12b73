"""A warning points at the user's line, however deep in the package it arises."""

import numpy as np
import pytest

import noiseless as nl


def test_a_warning_blames_the_caller():
    x = np.linspace(0, 1, 8)
    with pytest.warns(nl.AccuracyWarning) as caught:
        nl.fit(x, np.where(x == 1, 1e30, x), effort="low").mean([(0, 9)])
        nl.failure_probability(lambda x: 1.0, [(0, 1)], max_runs=3)
    assert len(caught) >= 3 and {each.filename for each in caught} == {__file__}
