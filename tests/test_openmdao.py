"""The component inside OpenMDAO's own problems, drivers and checks."""

import numpy as np
import openmdao.api as om
import pytest
from export_models import FUELS, points, rotor

import noiseless as nl
from noiseless.kernels import Gaussian, Matern
from noiseless.openmdao import SurrogateComponent, _known_unit


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def can():
    x = [2, 4] + points(70, 2) * [5, 10]
    r, h = x.T
    y = np.column_stack([2 * np.pi * r * (r + h), np.pi * r**2 * h])
    names = {"inputs": ["radius (cm)", "height [cm]"], "outputs": ["tin area (cm²)", "V (cm3)"]}
    return nl.fit(x, y, Gaussian(20.0), **names)


def problem_of(surrogate, **options):
    problem = om.Problem(reports=False)
    problem.model.add_subsystem("part", SurrogateComponent(surrogate, **options), promotes=["*"])
    return problem


def test_a_driver_finds_the_can_whose_height_is_its_diameter(can):
    problem = problem_of(can)
    problem.driver = om.ScipyOptimizeDriver(optimizer="SLSQP", tol=1e-12, disp=False)
    problem.model.add_design_var("radius", lower=2.5, upper=6.5)
    problem.model.add_design_var("height", lower=5, upper=13)
    problem.model.add_objective("tin_area", ref=100)
    problem.model.add_constraint("V", lower=0.33, units="L")
    problem.setup()
    assert problem.run_driver().success
    radius = (330e-6 / (2 * np.pi)) ** (1 / 3)
    assert problem.get_val("radius", "m") == pytest.approx(radius, 1e-5)
    assert problem.get_val("height", "m") == pytest.approx(2 * radius, 1e-5)
    assert problem["outside"] == 0


@pytest.mark.parametrize("mode", ["fwd", "rev"])
def test_several_points_have_the_closed_form_s_derivatives(can, mode):
    problem = problem_of(can, vec_size=3).setup(mode=mode)
    r, h = problem["radius"], problem["height"] = np.array([[3, 5, 7.1], [6, 12, 9]])
    problem.run_model()
    np.testing.assert_allclose(problem["V"], np.pi * r**2 * h, 1e-6)
    assert problem["outside"].tolist() == [0, 0, 1]
    totals = problem.compute_totals(["tin_area", "V"], ["radius", "height"], return_format="array")
    exact = np.block(
        [[np.diag(4 * r + 2 * h), np.diag(2 * r)], [np.diag(2 * r * h), np.diag(r**2)]]
    )
    np.testing.assert_allclose(totals, np.pi * exact, 1e-5)


def test_a_complex_step_finds_the_slopes(can):
    problem = problem_of(can, vec_size=2).setup(force_alloc_complex=True)
    problem["radius"] = [3, 5]
    problem.run_model()
    checks = problem.check_partials(method="cs", out_stream=None)["part"]
    for pair in (("V", "radius"), ("tin_area", "height")):
        np.testing.assert_allclose(checks[pair]["J_fd"], checks[pair]["J_fwd"], 1e-12)

    problem = problem_of(can)
    problem.model.approx_totals(method="cs")
    problem.setup(force_alloc_complex=True).run_model()
    totals = problem.compute_totals(["tin_area", "V"], ["radius", "height"], return_format="array")
    np.testing.assert_allclose(
        totals, can.gradient([*problem["radius"], *problem["height"]]), 1e-12
    )


def test_two_components_share_a_model_once_a_flag_is_renamed(can):
    x = points(9, 1)
    cost = nl.fit(300 * x, x, Matern(1.5), inputs=["tin area (cm²)"], outputs=["cost"])
    problem = problem_of(can)
    renamed = ["*", ("outside", "cost_outside")]
    problem.model.add_subsystem("price", SurrogateComponent(cost), promotes=renamed)
    problem.setup()
    problem["radius"] = 6
    problem.run_model()
    assert (problem["outside"], problem["cost_outside"]) == (0, 1)


@pytest.mark.parametrize(
    ("heading", "meant"),
    [
        *dict.fromkeys(["W/m·K", "W/(m K)", "W/m/K", "W m-1 K-1"], "W/(m*degK)").items(),
        *{"J/kg K": "J/(kg*degK)", "kg/m² s": "kg/(s*m**2)", "(kg/s)*m": "kg*m/s"}.items(),
        *{"deg C": "degC", "° F": "degF", "ms": "ms", "kN m": "kN*m", "psi": "psi"}.items(),
        *dict.fromkeys(["C", "F", "R", "PS", "Ma", "mph", "kph", "kt", "pu"]).items(),
        *dict.fromkeys(["W/mK", "kg/ms", "ms-1", "W/m C"]).items(),
    ],
)
def test_a_unit_means_what_the_heading_does_or_is_left_off(heading, meant):
    unit = _known_unit(heading)
    assert om.convert_units(2, unit, meant) == pytest.approx(2) if meant and unit else unit == meant


def test_names_are_respelled_and_only_plain_units_are_passed_on():
    expected = {
        "h [W/(m2 K)]": ("h", "W/m**2/degK"),
        "T.in (°C)": ("T_in", "degC"),
        "rho (kg m-3)": ("rho", "kg/m**3"),
        "gap (µm)": ("gap", "um"),
        "u[0]": ("u_0_", None),
        "load (bananas)": ("load", None),
        "a (m.name())": ("a", None),
        "b (m*9**9)": ("b", None),
        "c": ("c", "Pa"),
    }
    x = points(12, len(expected))
    surrogate = nl.fit(x, x[:, 0], Matern(1.5), inputs=list(expected), outputs=["outside"])
    problem = problem_of(surrogate, units={"c": "Pa"}).setup()
    problem.run_model()
    found = problem.model.part.get_io_metadata("input", ["units"])
    assert [(name, each["units"]) for name, each in found.items()] == list(expected.values())
    assert problem["outside"] == pytest.approx(problem["h"]) and problem["outside_"] == 0


def test_a_category_is_a_discrete_input():
    surrogate = rotor(Matern(2.5, (1, 5, 2, 200)))
    problem = problem_of(surrogate).setup()
    problem["chord"], problem["blades"], problem["yaw"] = 0.3, 4, 400
    for fuel in FUELS:
        problem["fuel"] = fuel
        problem.run_model()
        assert problem["thrust"] == pytest.approx(surrogate([0.3, 4, fuel, 40]))
        totals = problem.compute_totals("thrust", ["chord", "yaw"], return_format="array")
        assert totals[0] == pytest.approx(surrogate.gradient([0.3, 4, fuel, 40])[[0, 3]])
    problem["fuel"] = "coal"
    with pytest.raises(nl.InputError, match="no level 'coal'"):
        problem.run_model()


def test_mistakes_are_named(can):
    with pytest.raises(nl.InputError, match="surrogate must come from"):
        SurrogateComponent("can.npz")
    with pytest.raises(nl.InputError, match=r"'width' is not among radius"):
        problem_of(can, units={"width": "m"}).setup()
