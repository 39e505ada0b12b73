import io

import numpy as np
import pytest
from export_models import FUELS, rotor
from matplotlib.figure import Figure

import noiseless as nl
from noiseless import plots
from noiseless.plots.sweeps import Sweeps


@pytest.fixture
def ax():
    """Axes that are drawn afterwards, which is when a name read as a formula would fail."""
    figure = Figure()
    yield figure.subplots()
    figure.savefig(io.BytesIO(), format="svg")


pytestmark = pytest.mark.filterwarnings("ignore:Glyph")


def test_held_out_draws_every_run_and_marks_the_worst_by_row(named, ax):
    assert plots.held_out(named, 1, ax, errors=True) is ax
    drawn = np.vstack([line.get_xydata() for line in ax.lines[1:]])
    errors = named.held_out[:, 1] - named.y[:, 1]
    np.testing.assert_array_equal(np.sort(drawn[:, 1]), np.sort(errors))
    assert ax.texts[0].get_text() == str(101 + np.abs(errors).argmax())
    assert "107" in [text.get_text() for text in ax.texts]


def test_an_effect_is_the_model_and_its_band_the_interval(named, ax):
    plots.effect(named, named.inputs[0], 1, ax)
    t, drawn = ax.lines[-1].get_data()
    middle = Sweeps.of(named).start
    np.testing.assert_allclose(middle, (named.x.min(axis=0) + named.x.max(axis=0)) / 2, atol=1e-3)
    points = np.tile(middle, (len(t), 1))
    points[:, 0] = t
    np.testing.assert_allclose(drawn, named(points)[:, 1], rtol=1e-8)
    band, (low, high) = ax.collections[0].get_paths()[0].vertices[:, 1], named.interval(points)
    np.testing.assert_allclose([band.min(), band.max()], [low[:, 1].min(), high[:, 1].max()])
    assert ax.get_xlabel() == named.inputs[0]


def test_bars_are_the_indices_in_falling_order(named, ax):
    indices = named.sobol(effort="low")
    plots.sensitivity(indices, 1, ax)
    assert [label.get_text() for label in ax.get_yticklabels()] == list(named.inputs[::-1])
    widths = [bar.get_width() for bar in ax.patches]
    np.testing.assert_allclose(widths, [*indices.first[1, ::-1], *indices.total[1, ::-1]])


def test_a_legend_keeps_every_name(named, ax):
    plots.sensitivity_by_output(named.sobol(effort="low"), ax)
    assert {text.get_text() for text in ax.get_legend().get_texts()} == set(named.inputs)


def test_convergence_is_the_forecast_s_curve(named, ax):
    forecast = named.forecast(1e-4)
    plots.convergence(forecast, ax)
    np.testing.assert_array_equal(ax.lines[0].get_data(), [forecast.runs, forecast.errors])


def test_the_spectrum_is_that_of_the_gram_matrix(named, ax):
    plots.spectrum(named, 0, ax)
    eigenvalues = np.linalg.eigvalsh(nl.kernels.Gaussian(2.0)(named.x))[::-1]
    np.testing.assert_allclose(ax.lines[0].get_ydata(), eigenvalues / eigenvalues[0], atol=1e-14)


def test_sweeps_start_from_a_run_when_the_middle_is_off_the_runs():
    u = nl.Box([(0, 1)] * 2).sobol(256)
    u = u[u.sum(axis=1) < 1]
    x = np.column_stack([u, 1 - u.sum(axis=1)])  # a mixture
    sweeps = Sweeps.of(nl.fit(x, u[:, 0], kernel=nl.kernels.Matern(1.5)))
    assert sweeps.start.sum() == pytest.approx(1) and "run nearest" in sweeps.start_words


def test_an_output_must_be_named_if_there_are_several(named, ax):
    with pytest.raises(nl.InputError, match="output must name"):
        plots.held_out(named, ax=ax)


def test_the_wrong_kind_of_argument_is_named_with_its_source(named, tmp_path):
    for plot in (plots.sensitivity, plots.sensitivity_by_output):
        with pytest.raises(nl.InputError, match=r"s\.sobol\(\)"):
            plot(named)
    with pytest.raises(nl.InputError, match=r"s\.forecast"):
        plots.convergence(named)
    for plot in (
        plots.held_out,
        plots.spectrum,
        plots.effect,
        plots.effects,
        plots.error_by_output,
    ):
        with pytest.raises(nl.InputError, match=r"noiseless\.load"):
            plot("model.npz")
    with pytest.raises(nl.InputError, match=r"noiseless\.load"):
        plots.write_report("model.npz", tmp_path / "page.html")


def test_outputs_are_joined_only_if_they_are_a_curve_and_then_against_its_abscissa(ax):
    x, t = nl.Box([(0, 1)] * 2).sobol(10), np.array([0.5, 0.6, 0.8, 1.0, 1.1])
    y, kernel = np.sin(x[:, :1] * t) + x[:, 1:], nl.kernels.Gaussian(2.0)
    plots.error_by_output(nl.fit(x, y, kernel, outputs=[f"t={each}" for each in t]), ax)
    assert ax.get_xlabel() == "t" and ax.lines[0].get_xdata().tolist() == t.tolist()
    plots.error_by_output(nl.fit(x, y, kernel, outputs=["CL", "CD", "CM", "mass", "cost"]), ax)
    assert [line.get_linestyle() for line in ax.lines] == ["-", "-", "None", "None"]


def test_effects_show_levels_by_name_whole_numbers_and_quarter_turns():
    s = rotor(nl.kernels.Matern(2.5, 2.0))
    _, blades, fuel, yaw = plots.effects(s, figure=Figure())
    assert tuple(label.get_text() for label in fuel.get_xticklabels()) == FUELS
    assert fuel.lines[-1].get_linestyle() == "None"
    np.testing.assert_allclose(fuel.lines[-1].get_ydata(), s([[0.5, 4, f, 0] for f in FUELS]))
    assert blades.lines[-1].get_xdata().tolist() == [2, 3, 4, 5, 6]
    assert yaw.get_xticks().tolist() == [-180, -90, 0, 90, 180]


def test_an_effect_marks_what_lies_outside_the_runs(ax):
    x = nl.Box([(0, 1)] * 2).sobol(256)
    x = x[x.sum(axis=1) < 1.15]
    s = nl.fit(x, x[:, 0] * x[:, 1], kernel=nl.kernels.Matern(1.5))
    *_, dashed, solid = plots.effect(s, 0, ax=ax).lines
    outside = s.outside(Sweeps.of(s).line(0, Sweeps.of(s).start, 61))
    assert 5 < outside.sum() < 30 and dashed.get_linestyle() == "--"
    assert np.array_equal(np.isnan(solid.get_ydata()), outside)
    assert np.isfinite(dashed.get_ydata()[outside]).all()
