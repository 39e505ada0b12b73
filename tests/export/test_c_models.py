"""Exported C, compiled and called, against the surrogate and against independent truth."""

import shutil
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from export_models import MODELS, given, points, wave

import noiseless as nl
from noiseless import kernels
from noiseless.expansions.lowered import Affine, Blend, steps_to
from noiseless.export import to_c
from noiseless.export.lowering import lowered

EPS = np.finfo(float).eps


def assert_agrees(c, surrogate, x, tol=1e-12):
    """To `tol` of the size of each output, and of each output's largest slope."""
    values = surrogate(x).reshape(len(x), -1)
    slopes = surrogate.gradient(x).reshape(len(x), c.outputs, c.inputs)
    assert (np.abs(c(x) - values) <= tol * np.abs(values).max(axis=0)).all()
    assert (np.abs(c.gradient(x) - slopes).max((0, 2)) <= tol * np.abs(slopes).max((0, 2))).all()


@pytest.fixture(scope="module")
def built(compiled, fitted):
    return cache(lambda name: compiled(fitted(name), "-O1"))


@pytest.mark.parametrize("name", MODELS)
def test_every_kind_of_model_agrees_with_python(built, fitted, name):
    surrogate, c = fitted(name), built(name)
    assert (c.inputs, c.outputs) == (len(surrogate.inputs), len(surrogate.outputs))
    x = np.vstack([points(100, c.inputs, seed=1), surrogate.x[:20]])
    # A search may settle on weights that cancel, and then both sides carry that rounding.
    is_searched = name in ("learned", "field", "root and ratios")
    searched = 1e-3 * np.max(surrogate.report.error) * is_searched
    assert_agrees(c, surrogate, x, 1e-12 + searched)


def test_the_catalogue_holds_what_its_names_say(fitted):
    parts = [part for name in MODELS for part in fitted(name).fitted.response.parts]
    expansions = {type(part.expansion).__name__ for part in parts}
    assert expansions >= {"KernelSum", "LegendreSeries", "BrokenLine", "Patchwork"}
    assert fitted("double-double").report.precision == "double-double"
    assert fitted("float64").report.precision == "float64"
    assert fitted("learned").constants == {"x2": 0.5}
    assert any(isinstance(step, Affine) for step in steps_to(lowered(fitted("field"))))
    assert isinstance(blend := lowered(fitted("patchwork")), Blend)
    assert len(set(blend.choices)) > 1


@pytest.mark.parametrize("name", ["warped", "patchwork"])
def test_agreement_holds_far_outside_the_runs(built, fitted, name):
    """There a warp goes on along its tangent, and the outer patches have no outer faces."""
    assert_agrees(built(name), fitted(name), 8 * points(50, 2) - 4, 1e-9)


def test_double_double_reaches_the_function_itself(built):
    x = 0.1 + 0.8 * points(100, 2, seed=1)
    rise = np.exp(x.prod(axis=1))
    slopes = np.column_stack([3 * np.cos(3 * x[:, 0]) + x[:, 1] * rise, x[:, 0] * rise])
    c = built("double-double")
    np.testing.assert_allclose(c(x)[:, 0], wave(x), atol=1e-10, rtol=0)
    np.testing.assert_allclose(c.gradient(x)[:, 0], slopes, atol=1e-8, rtol=0)


def test_a_broken_line_is_linear_interpolation(built, fitted):
    runs, x = fitted("broken line"), np.linspace(0, 1.5, 200)
    order = np.argsort(runs.x[:, 0])
    expected = np.interp(x, [0, *runs.x[order, 0]], [0, *runs.y[order, 0]])
    np.testing.assert_allclose(built("broken line")(x)[:, 0], expected, rtol=16 * EPS)


@pytest.mark.parametrize("precision", ["float64", "double-double"])
def test_the_other_kernels_need_no_code_of_their_own(compiled, precision):
    factors = (
        kernels.BrownianBridge(),
        kernels.IteratedBrownian(1.5),
        kernels.Poisson(0.5) + kernels.VonMises(2.0),
        kernels.Mehler(0.3, power=0.8),
    )
    surrogate = given(kernels.Tensor(factors), 15, 4, precision=precision)
    assert_agrees(compiled(surrogate), surrogate, points(30, 4, seed=1))


@pytest.mark.parametrize("precision", ["float64", "double-double"])
def test_a_kernel_that_uses_neither_point_leaves_nothing_unused(compiled, precision):
    surrogate = nl.fit([0.1, 0.2], [3.0, 5.0], kernels.Constant(1.0), 1.0, precision=precision)
    c = compiled(surrogate)
    assert c([0.7]) == pytest.approx(2.0)  # the mean of y, over 1 + lambda
    assert c.gradient([0.7]) == 0


@pytest.mark.parametrize("name", ["learned", "broken line", "patchwork"])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_point_that_is_not_finite_gives_nan(built, name, bad):
    c = built(name)
    x = [*[0.5] * (c.inputs - 1), bad]
    assert np.isnan(c(x)).all()
    assert np.isnan(c.gradient(x)).all()


def test_fused_multiply_adds_do_no_harm(compiled, fitted):
    surrogate = fitted("double-double")
    c = compiled(surrogate, "-O3", "-march=native", "-ffp-contract=fast")
    assert_agrees(c, surrogate, points(50, 2, seed=1))


@pytest.mark.skipif(sys.platform != "linux", reason="needs the GNU linker's flags")
@pytest.mark.parametrize("flags", [["-O0"], ["-O2"], ["-O0", "-march=native"]])
def test_a_library_whose_fma_rounds_twice_does_no_harm(compiled, fitted, tmp_path, flags):
    (libm := tmp_path / "fma.c").write_text(
        "#include <math.h>\n"
        "double fma(double x, double y, double z) { volatile double p = x * y; return p + z; }\n"
    )
    c = compiled(fitted("warped"), *flags, "-Wl,-Bsymbolic", libm)
    assert_agrees(c, fitted("warped"), points(50, 2, seed=1))


def test_fast_math_is_refused_where_it_would_break_the_model(compiled, fitted):
    for name in ("double-double", "patchwork"):
        with pytest.raises(RuntimeError, match="fast-math would cancel"):
            compiled(fitted(name), "-O2", "-ffast-math")
    # Linked with fast-math's start-up file, the library would flush this process's subnormals.
    surrogate = fitted("float64")
    c = compiled(surrogate, "-O2", "-ffast-math", "-nostartfiles")
    assert_agrees(c, surrogate, points(50, 2, seed=1))


@pytest.mark.skipif(not shutil.which("clang"), reason="there is no Clang")
@pytest.mark.parametrize("target", [[], ["-march=native"]])
def test_clang_does_not_reassociate_under_flags_that_define_no_macro(compiled, fitted, target):
    surrogate, flags = fitted("warped"), ["-O2", "-funsafe-math-optimizations", "-nostartfiles"]
    try:
        c = compiled(surrogate, *flags, *target, compiler="clang")
    except RuntimeError as refusal:
        assert "fast-math would cancel" in str(refusal)
    else:
        assert_agrees(c, surrogate, points(50, 2, seed=1))


@pytest.mark.skipif(not shutil.which("gfortran"), reason="there is no gfortran")
def test_the_fortran_program_in_the_manual_calls_it(cc, fitted, tmp_path, pytestconfig):
    manual = (pytestconfig.rootpath / "docs" / "export.md").read_text(encoding="utf-8")
    (tmp_path / "main.f90").write_text(manual.split("```fortran\n")[1].split("```")[0])
    x = points(30, 4) * [0.06, 0.004, 80, 1000]
    y = np.column_stack([np.sin(x @ [30, 200, 0.01, 0.002]), x[:, 0] * x[:, 3]])
    surrogate = nl.fit(x, y, kernels.Gaussian([0.1, 0.01, 100, 2000]), precision="double-double")
    to_c(surrogate, tmp_path / "fin.c", prefix="fin")
    for command in (
        [cc, "-c", "fin.c"],
        ["gfortran", "-std=f2008", "-Wall", "-Werror", "main.f90", "fin.o", "-o", "main"],
    ):
        subprocess.run(command, cwd=tmp_path, check=True)
    printed = subprocess.run([tmp_path / "main"], capture_output=True, check=True).stdout
    point = [0.04, 0.002, 40, 600]
    expected = [*surrogate(point), *surrogate.gradient(point)[0]]
    np.testing.assert_allclose(np.array(printed.split(), float), expected, rtol=1e-13)
