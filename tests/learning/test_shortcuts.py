"""Work that is spared or shared out must change no answer."""

from concurrent.futures import ThreadPoolExecutor
from pickle import dumps, loads

import numpy as np
import pytest
from threadpoolctl import threadpool_info

import noiseless as nl
from noiseless.compute.threads import serial_blas

X, NEW = nl.Box([(0, 1)] * 3).sobol(40), np.random.default_rng(0).random((50, 3))


def ringing(x, t):
    return np.exp(-(1 + 2 * x[:, :1]) * t) * np.cos((3 + 2 * x[:, 1:2]) * t) + x[:, 2:] * t


class Elsewhere(ThreadPoolExecutor):
    """Everything travels as it would to another process."""

    jobs = 0

    def submit(self, *job):
        work, *arguments = loads(dumps(job))
        self.jobs += 1
        return super().submit(lambda: loads(dumps(work(*arguments))))


def test_outputs_go_to_an_executor_and_progress_only_moves_forward():
    y, done = ringing(X, np.array([0.3, 1.0])), []
    with Elsewhere(2) as executor:
        s = nl.fit(X, y, effort="low", executor=executor, progress=lambda _, f: done.append(f))
    assert executor.jobs == 2 and done == sorted(done) and 0.5 in done
    assert np.array_equal(s.interval(NEW), nl.fit(X, y, effort="low").interval(NEW))


def test_any_thread_can_keep_blas_to_itself():
    def counts():
        with serial_blas():
            return {e["num_threads"] for e in threadpool_info() if e["user_api"] == "blas"}

    with ThreadPoolExecutor(1) as other:
        assert counts() == other.submit(counts).result() == {1}


@pytest.mark.parametrize("form", ["field", "compressed", "given kernel", "grid"])
def test_one_output_alone_is_its_column_of_the_whole(form):
    x = np.mgrid[:4, :4, :4].reshape(3, -1).T / 3 if form == "grid" else X
    kernel = nl.kernels.Gaussian(0.7) if form == "given kernel" else None
    s = nl.fit(x, ringing(x, np.linspace(0.1, 1, 120)), kernel, effort="low")
    s = s.compress(1e-2) if form == "compressed" else s
    one = s.fitted.posterior_of(77)
    assert one.values(NEW)[:, 0] == pytest.approx(s(NEW)[:, 77], rel=1e-12, abs=1e-14)
    assert one.std(NEW)[:, 0] == pytest.approx(s.std(NEW)[:, 77], rel=1e-12)
    assert one.gradient(NEW)[:, 0] == pytest.approx(s.gradient(NEW)[:, 77], rel=1e-9, abs=1e-12)


def test_some_rows_of_a_very_long_table_stand_for_all_and_the_rest_test_them():
    def front(rows):
        return np.tanh(12 * (rows[:, 2] - 0.2 - 0.5 * rows[:, 0])) + rows[:, 1]

    x, t, new = nl.Box([(0, 1)] * 2).sobol(20), np.linspace(0, 1, 80), 0.1 + 0.8 * NEW
    rows = np.column_stack([x.repeat(len(t), axis=0), np.tile(t, len(x))])
    s = nl.fit(rows, front(rows), effort="low")
    assert s.report.accounts[0].runs <= 500 and "spread evenly" in " ".join(str(s).split())
    assert np.sqrt(np.mean((s(new) - front(new)) ** 2)) < 3 * s.report.absolute_error < 0.1


def test_a_long_table_of_smooth_curves_is_not_fitted_row_by_row_too():
    t, said = np.linspace(0, 1, 40), []
    x = nl.Box([(0, 1)] * 3).sobol(90)
    rows = np.column_stack([x.repeat(len(t), axis=0), np.tile(t, len(x))])
    s = nl.fit(rows, ringing(x, t).ravel(), progress=lambda text, _: said.append(text))
    assert "90 curves" in str(s) and not any("local kernels" in text for text in said)
    assert s(np.insert(NEW, 3, 0.37, axis=1)) == pytest.approx(ringing(NEW, 0.37)[:, 0], abs=1e-5)
