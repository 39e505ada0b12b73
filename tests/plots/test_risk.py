import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import noiseless as nl

N = stats.norm()


def test_the_plots_show_the_distribution_and_the_bounds():
    x = np.linspace(-6, 6, 8)[:, None]  # so far out that nothing unknown widens the bounds
    linear = nl.fit(x, x[:, 0], domain=nl.Normal(), effort="low")
    for result in (linear.probability(below=3), linear.quantile(1e-3)):
        left, right = Figure().subplots(1, 2)
        density, edges, _ = nl.plots.distribution(result, left).patches[0].get_data()
        np.testing.assert_allclose(density, np.diff(N.cdf(edges)) / np.diff(edges), atol=0.02)
        curve, _, bounds, _ = nl.plots.exceedance(result, right).lines
        for line in (curve, bounds):
            values, chances = line.get_data()
            truth = N.sf(values) if result.distribution.upper else N.cdf(values)
            np.testing.assert_allclose(chances, truth, rtol=0.15)
    with pytest.raises(nl.InputError, match=r"result must come from s\.probability"):
        nl.plots.distribution(linear)


def test_a_constant_output_can_be_drawn():
    s = nl.fit([0, 1, 2], [5, 5, 5])
    for result in (s.probability(above=6), s.quantile(0.5)):
        left, right = Figure().subplots(1, 2)
        assert nl.plots.distribution(result, left).get_xlim()[0] < 5 < left.get_xlim()[1]
        assert nl.plots.exceedance(result, right).texts[0].get_text() == "y does not vary"
