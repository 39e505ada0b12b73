"""Small inputs that are known to break kernel surrogates."""

import subprocess
import sys
import tracemalloc
import warnings
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_all_start_methods, get_context

import numpy as np
import pandas as pd
import pytest
from designs import fresh, halton, relative_error, smooth, table

import noiseless as nl
from noiseless.kernels import Gaussian

NEW = fresh(200, margin=0.05)


@pytest.fixture(autouse=True)
def no_unexpected_warnings():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        yield


@pytest.fixture(scope="module")
def plain():
    return nl.fit(*table(30))


def text(s):
    return " ".join(str(s.report).split())


def grid(*axes):
    return np.stack(np.meshgrid(*axes), -1).reshape(-1, len(axes))


def test_equal_rows_are_merged(plain):
    x, y = table(30)
    s = nl.fit(np.vstack([x, x[:1]]), np.append(y, y[0]))
    assert "Merged 1 duplicate row" in text(s)
    assert np.array_equal(s(NEW), plain(NEW))


def test_conflicting_rows_are_refused_unless_averaging_is_asked_for():
    x, y = table(30)
    x, y = np.vstack([x, x[:1]]), np.append(y, y[0] + 0.1)
    with pytest.raises(ValueError, match=r"rows 1 and 31 .* differs by 0\.1\b"):
        nl.fit(x, y)
    s = nl.fit(x, y, kernel=Gaussian(0.3), duplicates="average")
    assert s(x[0]) == pytest.approx(y[0] + 0.05)
    assert "averaging" in text(s)


def test_a_dense_grid_gives_a_sound_model(capfd):
    x = grid(np.linspace(0, 1, 29), np.linspace(0, 1, 29))
    s = nl.fit(x, smooth(x), kernel=Gaussian(0.5))
    assert relative_error(s(NEW), smooth(NEW)) < 1e-11
    assert s.report.ridge > 0
    assert capfd.readouterr().out == ""


def test_a_hopeless_length_scale_is_caught_by_its_residual():
    with pytest.warns(nl.AccuracyWarning, match="residual"):
        nl.fit(*table(30), kernel=Gaussian(100))


def test_a_flat_but_sound_fit_is_silent():
    x = halton(20)
    assert relative_error(nl.fit(x, (x**2).sum(axis=1))(NEW), (NEW**2).sum(axis=1)) < 1e-9


def test_the_search_does_as_well_as_any_length_scale_that_can_be_trusted():
    x, new = np.linspace(0, 1, 8), np.linspace(0, 1, 101)
    scan = [nl.fit(x, np.exp(x), kernel=Gaussian(length)) for length in np.geomspace(0.01, 10, 10)]
    best = min(relative_error(s(new), np.exp(new)) for s in scan)
    assert relative_error(nl.fit(x, np.exp(x), transform="none")(new), np.exp(new)) < 10 * best


def test_float32_input_is_solved_in_float64():
    x, new = np.linspace(0, 1, 300, dtype=np.float32), np.linspace(0, 1, 1001)
    s = nl.fit(x, np.sin(40 * x**3), effort="low")
    assert s(new).dtype == np.float64
    assert relative_error(s(new), np.sin(40 * new**3)) < 1e-5


def test_a_constant_column_is_dropped_and_watched(plain):
    x, y = table(30)
    s = nl.fit(np.c_[x, np.full(30, 7)], y)
    assert "x3 = 7" in text(s)
    assert np.array_equal(s(np.c_[NEW, np.full(200, 7)]), plain(NEW))
    assert s.outside([[0.5, 0.5, 7], [0.5, 0.5, 7.1]]).tolist() == [False, True]
    assert s.gradient([0.5, 0.5, 7])[2] == 0


def test_a_thin_grid_determines_only_so_much():
    x = grid(0.01 * np.arange(10), np.arange(3.0))
    new = NEW * [0.09, 2]
    assert relative_error(nl.fit(x, smooth(x))(new), smooth(new)) < 1e-6


def test_collinear_inputs_work_on_their_subspace_and_flag_the_rest():
    x, y = table(30)
    s = nl.fit(np.c_[x, x.sum(axis=1)], y)
    assert relative_error(s(np.c_[NEW, NEW.sum(axis=1)]), smooth(NEW)) < 1e-2
    assert s.outside([[0.4, 0.5, 0.9], [0.4, 0.5, 1.0]]).tolist() == [False, True]
    assert "linear relation" in text(s)


@pytest.mark.parametrize("n", [1, 10])
def test_a_constant_output(n):
    s = nl.fit(halton(n), np.full(n, 4.2))
    assert (s(NEW) == 4.2).all()
    assert np.isfinite([*s.std(NEW), s.report.error]).all()
    assert not s.gradient(NEW).any()
    assert "the constant 4.2" in text(s)


@pytest.mark.parametrize(("unit", "offset"), [([1e11, 1e-6], 0), ([1, 5], [1000, -3])])
def test_units_and_offsets_of_inputs_do_not_matter(plain, unit, offset):
    x, y = table(30)
    assert np.allclose(nl.fit(x * unit + offset, y)(NEW * unit + offset), plain(NEW), 0, 1e-9)


@pytest.mark.parametrize("factor", [1e6, 1e-12, -1e200])
def test_mean_and_deviation_scale_with_the_output(factor):
    x, y = table(15)
    s, scaled = nl.fit(x, y), nl.fit(x, factor * y)
    assert np.allclose(scaled(NEW) / factor, s(NEW), 1e-10, 0)
    assert np.allclose(scaled.std(NEW) / abs(factor), s.std(NEW), 1e-6, 0)


def test_a_huge_offset_only_shifts_the_predictions(plain):
    x, y = table(30)
    # The shifted outputs are rounded to 1e-7, so the two fits cannot agree much closer.
    assert np.allclose(nl.fit(x, y + 1e9)(NEW) - 1e9, plain(NEW), 0, 1e-5)


@pytest.mark.parametrize("kernel", [None, Gaussian(0.4)])
def test_variance_is_never_negative_among_near_twins(kernel):
    x = np.vstack([halton(40), halton(5) + 1e-7])
    deviations = nl.fit(x, smooth(x), kernel=kernel).std(x)
    assert ((deviations >= 0) & (deviations < 1e-7)).all()


def test_the_default_fit_interpolates():
    x = np.arange(6.0)
    s = nl.fit(x, x**3)
    assert np.allclose(s(x), x**3, 0, 1e-10)
    assert s.std(x).max() < 1e-8


def test_prediction_memory_does_not_grow_with_the_points():
    s = nl.fit(*table(200), kernel=Gaussian(0.05))
    extra = []
    for points in (fresh(700_000), fresh(2_000_000)):
        tracemalloc.start()
        results = s(points), s.std(points)
        extra.append(tracemalloc.get_traced_memory()[1] - sum(r.nbytes for r in results))
        tracemalloc.stop()
    assert extra[1] < min(1.1 * extra[0], 1e8)


def test_a_solve_too_large_for_memory_is_refused_at_no_cost():
    x, y = table(400_000)
    tracemalloc.start()
    with pytest.raises(ValueError, match=r"GB of memory.*give no kernel"):
        nl.fit(x, y, kernel=Gaussian(0.3))
    assert tracemalloc.get_traced_memory()[1] < 2e8
    tracemalloc.stop()


@pytest.mark.skipif(sys.platform != "linux", reason="needs an enforced address-space limit")
def test_a_memory_cap_is_respected():
    script = """
import resource, numpy as np, psutil, noiseless as nl
x = np.random.default_rng(0).random((9000, 2))
nl.fit(x[:300], x[:300, 0], kernel=nl.kernels.Gaussian(0.1))
cap = psutil.Process().memory_info().vms + 400_000_000
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
huge = np.broadcast_to(0.0, (10_000_000, 20))
for x, kernel in [(x, nl.kernels.Gaussian(0.1)), (huge, None)]:
    try:
        nl.fit(x, x[:, 0], kernel=kernel)
    except ValueError as error:
        print(error)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.count("GB of memory") == 2, done.stderr


@pytest.mark.parametrize("shape", [(20_000_001, 1), (5, 201)])
def test_sizes_past_the_limits_are_refused(shape):
    with pytest.raises(ValueError, match="limits"):
        nl.fit(np.broadcast_to(0.0, shape), np.broadcast_to(0.0, shape[0]))


@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & set(get_all_start_methods())))
def test_process_pools_after_threads_have_run(plain, method):
    warnings.filterwarnings("ignore", "This process .* is multi-threaded")
    many = fresh(60_000)
    expected = plain(many)
    with ProcessPoolExecutor(1, get_context(method)) as pool:
        assert np.array_equal(pool.submit(plain, many).result(120), expected)


def test_threads_may_fit_and_predict_at_once(plain):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: nl.fit(*table(30))(fresh(30_000)), range(4)))
    assert all(np.array_equal(result, plain(fresh(30_000))) for result in results)


def test_fits_repeat_whatever_the_global_seed_and_the_row_order():
    (x, y), results = table(25), []
    for seed, rows in [(1, slice(None)), (2, slice(None)), (2, slice(None, None, -1))]:
        np.random.seed(seed)  # noqa: NPY002
        results.append(nl.fit(x[rows], y[rows])(NEW))
        assert np.random.random() == np.random.RandomState(seed).random()  # noqa: NPY002
    assert np.array_equal(results[0], results[1])
    assert np.array_equal(results[0], results[2])


def test_one_seed_governs_the_choice_of_centres():
    first, second = (nl.fit(*table(60), kernel=Gaussian(0.5), seed=3).compress(0.02) for _ in "ab")
    assert "Compressed" in text(first)
    assert np.array_equal(first(NEW), second(NEW))


def test_repeated_points_determine_only_a_low_degree():
    s = nl.fit([0, 1, 1, 2, 2], [0, 1, 1, 8, 8])
    assert s.report.runs == 3
    assert np.allclose(s([0, 1, 2]), [0, 1, 8], 0, 1e-9)


@pytest.mark.parametrize(("value", "failed"), [(np.nan, ()), (np.inf, ()), (None, ()), (-1, -1)])
def test_failed_runs_are_left_out_and_listed(value, failed):
    x, y = table(30)
    s = nl.fit(x, [*y[:4], value, *y[5:]], failed=failed)
    assert s.report.left_out == (5,)
    assert "row 5" in text(s)
    assert np.array_equal(s(NEW), nl.fit(np.delete(x, 4, 0), np.delete(y, 4))(NEW))


@pytest.mark.parametrize(("value", "left_out"), [(-1, ()), (1e30, (5,))])
def test_a_suspected_failure_code_is_pointed_out(value, left_out):
    x, y = table(30)
    y[4] = value
    with pytest.warns(nl.AccuracyWarning, match="row 5.*failure code"):
        assert nl.fit(x, y).report.left_out == left_out


def test_several_outputs_are_each_as_if_alone_and_keep_their_shape():
    x, y = table(20)
    both = np.c_[y, 1e6 * np.cos(9 * x[:, 1])]
    both[6, 1] = np.nan
    s = nl.fit(x, both)
    assert np.array_equal(s(NEW), np.transpose([nl.fit(x, column)(NEW) for column in both.T]))
    assert s.report.error.shape == (2,)
    for k in (1, 2, 7):
        assert s(NEW[:k]).shape == s.std(NEW[:k]).shape == s.interval(NEW[:k])[0].shape == (k, 2)
        assert s.gradient(NEW[:k]).shape == (k, 2, 2)


@pytest.mark.parametrize("transform", ["auto", "log"])
def test_a_positive_output_stays_positive(transform):
    x, new = np.linspace(0, 1, 9), np.linspace(0, 1, 101)
    s = nl.fit(x, np.exp(-25 * x), transform=transform)
    assert s.report.transform == "log"
    assert (s.interval(new)[0] > 0).all()
    assert np.allclose(s.gradient(new)[:, 0], -25 * np.exp(-25 * new), 1e-6, 0)


def test_input_types_do_not_matter():
    x = grid(np.arange(4), np.arange(4))
    y = x[:, 0] ** 2 - 3 * (x[:, 1] % 3)
    expected = nl.fit(x.astype(float), y.astype(float))(3 * NEW)
    for convert in (np.asarray, np.ndarray.tolist, np.float32, np.asfortranarray):
        assert np.array_equal(nl.fit(convert(x), convert(y))(3 * NEW), expected)


def test_inputs_are_neither_written_to_nor_kept(plain):
    (x, y), new = table(30), NEW.copy()
    for array in (x, y, new):
        array.flags.writeable = False
    s = nl.fit(x, y)
    x.flags.writeable = y.flags.writeable = True
    x[:], y[:] = 0, 0
    assert np.array_equal(s(new), plain(NEW))
    assert np.array_equal(s.std(new), plain.std(NEW))


def test_data_frames_are_matched_by_name(plain):
    x, y = table(30)
    s = nl.fit(pd.DataFrame(x, columns=["Speed", "Load"]), pd.Series(y, name="Drag"))
    assert (s.inputs, s.outputs) == (("Speed", "Load"), ("Drag",))
    shuffled = pd.DataFrame({"note": "a", "LOAD": NEW[:, 1], "speed": NEW[:, 0]})
    assert np.array_equal(s(shuffled), plain(NEW))
    with pytest.raises(ValueError, match="'Load'"):
        s(shuffled.drop(columns="LOAD"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: nl.fit(halton(5), np.ones(4)), "5 rows but y has 4"),
        (lambda s: nl.fit([], []), "x must have one row"),
        (lambda s: nl.fit([[1, 2], [3, "four"]], [1, 2]), "row 2, column 2 is 'four'"),
        (lambda s: nl.fit([[1, 2], [3]], [1, 2]), "x must hold real numbers"),
        (lambda s: nl.fit([1, 2], [1j, 2]), "y must hold real numbers"),
        (lambda s: nl.fit([1, 2], [np.nan, np.nan]), "No usable run of y"),
        (lambda s: nl.fit([1, 2], [-1, 1], transform="log"), "keep one sign"),
        (lambda s: nl.fit([1, 2], [1, 2], effort="max"), "effort"),
        (lambda s: s(np.ones((4, 3))), r"shape \(n, 2\)"),
        (lambda s: s([[0, 0], [0, np.nan]]), "row 2, column 2"),
        (lambda s: s.interval(NEW, 95), "level"),
        (lambda s: s.add([[0.1, 0.2]], [1, 2]), "x and y must hold"),
    ],
)
def test_bad_input_names_its_cause(plain, call, message):
    with pytest.raises(ValueError, match=message):
        call(plain)


def test_a_domain_is_matched_to_the_inputs_by_name():
    x, y = table(20)
    frame, box = pd.DataFrame(x * [1, 50], columns=["a", "b"]), {"a": (0, 1), "b": (0, 50)}
    s, swapped = (nl.fit(frame, y, domain=d) for d in (box, dict(reversed(box.items()))))
    assert swapped.report.error == s.report.error
    with pytest.raises(ValueError, match="domain names a, c"):
        nl.fit(frame, y, domain={"a": (0, 1), "c": (0, 50)})


def test_data_frames_that_do_not_pair_up_are_refused():
    frame = pd.DataFrame(np.column_stack(table(9)), columns=["a", "b", "y"])
    with pytest.raises(ValueError, match="different orders"):
        nl.fit(frame[["a", "b"]], frame["y"][::-1])
    with pytest.raises(ValueError, match="y is a column of both"):
        nl.fit(frame, frame["y"])
    with pytest.raises(ValueError, match="not 'y'"):
        nl.fit(frame, "y")
