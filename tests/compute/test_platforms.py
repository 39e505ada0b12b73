"""Upgrades, read-only installs, containers and forks."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import noiseless
from noiseless.compute import control_groups, memory, threads

linux = pytest.mark.skipif(sys.platform != "linux", reason="this is about Linux")


def python(script, **options):
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture
def install(tmp_path):
    """A copy of the package, with a small loop that takes a number from another file."""
    package = tmp_path / "noiseless"
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(noiseless.__file__).parent, package, ignore=ignore)
    (package / "compute" / "answer.py").write_text("ANSWER = 1\n")
    (package / "compute" / "loop.py").write_text(
        "from .answer import ANSWER\n"
        "from .jit import compiled\n"
        "@compiled\n"
        "def loop():\n"
        "    return ANSWER\n"
    )
    return package


def run_loop(install, more="", **settings):
    """The loop's result, how often it came from the cache, and what was said."""
    places = ("NUMBA_", "XDG_", "MPL")
    environment = {name: text for name, text in os.environ.items() if not name.startswith(places)}
    environment |= {"PYTHONPATH": str(install.parent), "PYTHONDONTWRITEBYTECODE": "1", **settings}
    script = "from noiseless.compute.loop import loop; print(loop(), len(loop.stats.cache_hits))\n"
    done = python(script + more, env=environment, cwd=install.parent)
    return *map(int, done.stdout.split()), done.stderr


def test_a_change_in_another_file_never_runs_the_old_code(install):
    assert run_loop(install)[:2] == (1, 0)
    assert run_loop(install) == (1, 1, "")
    (install / "compute" / "answer.py").write_text("ANSWER = 2\n")
    assert run_loop(install)[:2] == (2, 0)


@linux
def test_no_cache_is_needed(install):
    """A file stands where each folder would be made, which stops the superuser too."""
    for blocked in (install / "compute" / "__pycache__", home := install.parent / "home"):
        blocked.touch()
    drawing = (
        "import noiseless.surrogate, noiseless.plots.page, matplotlib.figure\n"
        "figure = matplotlib.figure.Figure(); figure.text(0, 0, 'drag'); figure.savefig('a.png')"
    )
    result, hits, said = run_loop(install, drawing, HOME=str(home))
    assert (result, hits) == (1, 0)
    assert "at every start" in said
    assert (install.parent / "a.png").stat().st_size


def test_the_native_loop_is_for_the_processor_that_numba_is_told_of():
    script = """
import sys, llvmlite.binding as llvm
from noiseless.compute import native
native.cpu_target.target_context.codegen()
llvm.Target.create_target_machine = lambda _, *processor, **__: sys.exit(print(processor))
native.Native(None)
"""
    told = python(script, env=os.environ | {"NUMBA_CPU_NAME": "generic"}).stdout
    assert told.strip() == "('generic', '')"


def lay_out(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.fixture
def join_groups(tmp_path, monkeypatch):
    monkeypatch.setattr(control_groups, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(control_groups, "_MOUNT", tmp_path)
    return lambda membership, files: lay_out(tmp_path, {"membership": membership, **files})


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/\n", {"cpu.max": "250000 100000\n"}),
        ("0::/job/step\n", {"job/cpu.max": "250000 100000\n", "job/step/cpu.max": "max 100000\n"}),
        (
            "5:cpu,cpuacct:/docker/c0ffee\n",
            {"cpu/cpu.cfs_quota_us": "250000\n", "cpu/cpu.cfs_period_us": "100000\n"},
        ),
    ],
)
def test_a_cpu_quota_limits_the_cores(join_groups, monkeypatch, membership, files):
    monkeypatch.delenv("NOISELESS_THREADS", raising=False)
    monkeypatch.setattr(psutil.Process, "cpu_affinity", lambda _: range(48), raising=False)
    assert threads.core_count() == 48
    join_groups(membership, files)
    assert threads.core_count() == threads.thread_count() == 3


def test_counting_the_cores_leaves_joblib_its_own_workers():
    script = """
import multiprocessing, joblib
from noiseless.compute import threads
context = multiprocessing.get_context("loky")
threads.core_count()
assert multiprocessing.get_context("loky") is context
"""
    python(script)


@pytest.mark.parametrize("setting", ["0", "-1", "auto", "1.5"])
def test_an_odd_number_of_threads_is_named(monkeypatch, setting):
    monkeypatch.setenv("NOISELESS_THREADS", setting)
    with pytest.raises(noiseless.InputError, match=f"NOISELESS_THREADS must be .* not '{setting}'"):
        threads.thread_count()


def test_blas_keeps_to_the_cores():
    script = """
import threadpoolctl
from noiseless.compute import threads
threadpoolctl.threadpool_limits(8, "blas")
threads.core_count = lambda: 3
def counts():
    blas = threadpoolctl.ThreadpoolController().select(user_api="blas")
    return {library["num_threads"] for library in blas.info()}
with threads.serial_blas():
    threads.spread(abs, [1, 2])
    print(counts())
print(counts())
"""
    assert python(script).stdout.split() == ["{1}", "{3}"]


MB = 10**6
VERSION_1 = f"cache {900 * MB}\nrss 1\ntotal_rss {9_900 * MB}\ntotal_shmem {30 * MB}\n"
VERSION_2 = f"anon {9_900 * MB}\nfile {900 * MB}\nshmem {30 * MB}\n"
LIMIT = f"{10_000 * MB}\n"


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/\n", {"memory.max": LIMIT, "memory.stat": VERSION_2}),
        (
            "0::/job/step:1\n",
            {"job/memory.max": LIMIT, "job/memory.stat": VERSION_2, "job/step:1/memory.max": "max"},
        ),
        (  # a container sees its own group at the root, under the name that the host gives it
            "5:cpu,cpuacct:/docker/c0ffee\n4:memory:/docker/c0ffee\n0::/\n",
            {"memory/memory.limit_in_bytes": LIMIT, "memory/memory.stat": VERSION_1},
        ),
        (
            "4:memory:/slurm/job\n",
            {
                "memory/memory.limit_in_bytes": "9223372036854771712\n",
                "memory/slurm/job/memory.limit_in_bytes": LIMIT,
                "memory/slurm/job/memory.stat": VERSION_1,
            },
        ),
    ],
)
def test_memory_is_what_the_group_has_left(join_groups, membership, files):
    join_groups(membership, files)
    assert memory.available_bytes() == 70 * MB
    with pytest.raises(noiseless.InputError, match=r"0\.07 GB is free"):
        memory.require(80 * MB, "this job", "use fewer runs")


@linux
def test_a_child_fits_whatever_another_thread_held_at_the_fork():
    script = """
import os, signal, sys, threading, time
import numpy as np
from numba.core.compiler_lock import global_compiler_lock
import noiseless as nl
from noiseless.compute import threads

x = np.random.default_rng(0).random((12, 1))
threads.spread(abs, [1, 2])
fit = nl.fit

def hold(context):
    with context:
        held.set()
        time.sleep(0.2)

def fill_the_pool():
    threads.spread(lambda _: hold(threads.serial_blas()), range(4 * threads.thread_count()))

def first_fit():
    sys.addaudithook(lambda event, about: event == "import" and "stats." in about[0] and held.set())
    fit(x, x, nl.kernels.Matern(1.5))

assert "scipy.stats" not in sys.modules
locks = [lambda: hold(global_compiler_lock), lambda: hold(threads._blas.lock)]
for work in (first_fit, *locks, fill_the_pool):
    held = threading.Event()
    other = threading.Thread(target=work)
    other.start()
    held.wait()
    if not (child := os.fork()):
        signal.alarm(120)
        with threads.serial_blas():
            fit(x, np.sin(x), nl.kernels.Matern(1.5))(np.linspace(0, 1, 100_000))
        os._exit(0)
    print(os.waitpid(child, 0)[1])
    other.join()
"""
    assert python(script).stdout.split() == ["0"] * 4
