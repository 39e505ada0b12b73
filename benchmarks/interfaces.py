"""Pairs of jobs that should take about as long as each other, timed side by side."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np

import noiseless as nl

from .harness.benchmark import Benchmark, Group, at_least, at_most
from .harness.figure import Figure
from .harness.timing import best_in_a_row, peak_memory, timed
from .libraries import matern_with_noise
from .real import spans_decades
from .scoring import geometric_mean, rms
from .simulations import SETS


def against_a_process(simulation):
    """Of the table's first output. Times and errors are ours over scikit-learn's."""
    (train, test), inputs = simulation.tables(), list(simulation.inputs)
    y, true = train[simulation.outputs[0]], test[simulation.outputs[0]].to_numpy()

    scale = np.log if spans_decades(y) else np.asarray

    def error(model):
        return rms(scale(np.asarray(model(test[inputs]))) - scale(true))

    nl.fit(train[inputs][:30], y[:30])  # loads the compiled loops
    process, theirs = timed(matern_with_noise, simulation.in_unit_cube(train), scale(y))
    missed, found = rms(process.predict(simulation.in_unit_cube(test)) - scale(true)), {}
    for effort in ("low", "normal"):
        s, ours = timed(nl.fit, train[inputs], y, effort=effort)
        found |= {
            f"{effort}_time": ours / theirs,
            f"{effort}_gain": missed / error(s),
        }
    return found


def means(cases):
    return {f"mean_{name}": geometric_mean(cases[name]) for name in FITS}


def pair(seconds, usual):
    return {"seconds": seconds, "usual": usual, "ratio": seconds / usual}


def six_outputs(executor=None):
    x = nl.Box([(0, 1)] * 4).sobol(150)
    t = x @ np.random.default_rng(0).uniform(0, 1, (4, 6))
    y = np.column_stack([np.sin(2 * t[:, :3]) / (1 + t[:, 3:]), np.hypot(t[:, 3:] - 1, x[:, :3])])
    for each in {None, executor}:  # loads the compiled loops
        nl.fit(x[:100], y[:100], executor=each)
    together = timed(nl.fit, x, y, executor=executor)[1]
    return pair(together, sum(timed(nl.fit, x, column)[1] for column in y.T))


def in_processes():
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as executor:
        return six_outputs(executor)


def ringing(runs, times):
    x, t = np.random.default_rng(0).random((runs, 3)), np.linspace(0, 1, times)
    decay, pitch, drift = x.T[..., None]
    return x, t, np.exp(-(1 + 2 * decay) * t) * np.cos((3 + 2 * pitch) * t) + drift * t


def travelling(runs, times):
    x, t, _ = ringing(runs, times)
    place, bend, height = x.T[..., None]
    return x, t, (1 + height) * np.tanh(25 * (t - 0.2 - 0.4 * place - 0.2 * bend**2))


def long_table(curves=ringing):
    x, t, y = curves(100, 100)
    rows = np.column_stack([x.repeat(len(t), axis=0), np.tile(t, len(x))])
    return pair(timed(nl.fit, rows, y.ravel())[1], timed(nl.fit, x, y)[1])


def long_table_with_a_front():
    return long_table(travelling)


def one_of_a_field():
    found = []
    for size in (10_000, 100):
        x, _, y = ringing(60, size)
        level = np.quantile(y[:, size // 2], 0.9)
        question = partial(nl.fit(x, y).probability, size // 2, above=level)
        found.append((best_in_a_row(question, 3), peak_memory(question)))
    (large, memory), (small, usual) = found
    return pair(large, small) | {"memory": memory, "usual_memory": usual}


def integers():
    def f(x):
        return np.arange(1, 13) @ (x - np.arange(12) / 2 - 1.3) ** 2 + np.sin(x[0] * x[7] / 9)

    domains = ([nl.Integer(0, 9)] * count + [(0, 9)] * (12 - count) for count in (6, 0))
    return pair(*(timed(nl.minimize, f, domain, 40)[1] for domain in domains))


def levels():
    """Each level has three runs, so the model grows with them too."""
    rng, found = np.random.default_rng(0), []
    for count in (200, 20):
        level, (a, b) = np.arange(3 * count) % count, rng.random((2, 3 * count))
        effect, x = rng.normal(size=count)[level], {"a": a, "b": b, "m": [f"m{k}" for k in level]}
        s = nl.fit(x, {"y": a + effect + b**2, "z": b * effect + a}, effort="low")
        found.append(timed(s.calibrate, {"y": 0.8, "z": 0.6}, 0.05)[1])
    return pair(*found)


PAIRS = {
    "Six outputs at once, over one after another": (six_outputs, 0.65),
    "The same on processes that are running already": (in_processes, 0.65),
    "A long table of 100 runs by 100 times, over a wide one": (long_table, 10),
    "The same with a front that moves": (long_table_with_a_front, 10),
    "`probability` of one output of 10,000, over one of 100": (one_of_a_field, 2),
    "A campaign in 12 inputs with 6 integers, over none": (integers, 2),
    "`calibrate` with 200 levels, over 20": (levels, 15),
}
FITS = {
    "low_time": Figure('Time at `effort="low"`', better="lower", factor=1.4),
    "low_gain": Figure("Its gain", better="higher", factor=1.3),
    "normal_time": Figure("Time of the default fit", better="lower", factor=1.4),
    "normal_gain": Figure("Its gain", better="higher", factor=1.3),
}
TABLES = {name: partial(against_a_process, each) for name, each in SETS["third set"].items()}
WANTED = {
    "mean_low_time": at_most(0.5),
    "mean_low_gain": at_least(1.5),
    "mean_normal_time": at_most(2.5),
}
BENCHMARK = Benchmark(
    {
        "fits": Group(TABLES, means, WANTED),
        **{
            job.__name__: Group({name: job}, targets={"ratio": at_most(most)})
            for name, (job, most) in PAIRS.items()
        },
    },
    {
        **FITS,
        **{f"mean_{name}": each for name, each in FITS.items()},
        "seconds": Figure("Seconds", "{:.2f}", "lower", 1.6),
        "usual": Figure("The other's", "{:.2f}", "lower", 1.6),
        "ratio": Figure("Ratio", better="lower", factor=1.4),
        "memory": Figure("Memory, MB", "{:.0f}", "lower", 1.5),
        "usual_memory": Figure("The other's", "{:.0f}", "lower", 1.5),
    },
    smallest="comfort",
    is_timed=True,
)
