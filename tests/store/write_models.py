"""Writes small model files of many kinds, with what the release that wrote them answers.

    PYTHONPATH=tests python tests/store/write_models.py

They go to the folder of the installed release's format version. No file is ever overwritten.
"""

import json
import warnings
from pathlib import Path

import numpy as np
from scipy import stats
from scipy.stats import qmc

import noiseless as nl
from noiseless import kernels as k
from noiseless.kernels.structure import Growing

X = qmc.Halton(2, scramble=False).random(13)[1:]
Y = np.sin(3 * X[:, 0]) + X[:, 1] ** 2


def series():
    x = qmc.Halton(2, scramble=False).random(31)[1:]
    return nl.fit(x, 1 + x[:, 0] * x[:, 1] - x[:, 1] ** 2, effort="low")


def compressed():
    return nl.fit(X, Y, effort="low").compress(0.1)


def negative_logarithm():
    return nl.fit(X, -np.exp(4 * Y), transform="log", effort="low")


def curves():
    return nl.fit(X, np.exp(np.outer(Y, np.linspace(1, 2, 33))), transform="log", effort="low")


def box():
    domain = nl.Box({"b": (1, 2), "a": (1, 2)}, log=["a"])
    return nl.fit(1 + X, Y, domain=domain, inputs=["a", "b"], outputs=["höhe"], effort="low")


def normal():
    return nl.fit(X, Y, k.Mehler(0.5, 0.5, 0.2, 1.5), domain=nl.Normal([0.5, 0.4], 0.2))


def sphere():
    x = nl.Sphere().sobol(12)
    kernel = k.SphereExponential(2) + k.SphereInverseMultiquadric(0.4) * k.SphereDistance()
    return nl.fit(x, x[:, 0] * x[:, 2], kernel, domain=nl.Sphere())


def cloud():
    kernel = k.Tensor([k.BrownianBridge() + k.IteratedBrownian(1.5), k.PeriodicSobolev(2)])
    kernel += 0.5 * k.Poisson(0.3) * k.VonMises(2)
    return nl.fit(X, Y, kernel, domain=nl.Cloud(X[::2] / 2, ("p", "q")), precision="double-double")


def formula():
    kernel = k.Custom(lambda x, y: 1 / (1 + abs(x - y).sum()))
    kernel *= k.Tensor([k.Custom(lambda x, y: 1 + x @ y), k.Brownian()])
    return nl.fit(X, Y, kernel, ridge=1e-3, density=lambda x: 0.5 + x[:, 0])


def projected():
    kernel = k.Projected(k.Weighted(k.Gaussian(0.4), 1), np.array([[1.0, -1.0]]))
    kernel *= k.Tensor([Growing(0.5), Growing(-1.0)])
    return nl.fit(X, Y, kernel, ridge=1e-6, density=2.0)


def brownian():
    return nl.fit(X[:, 0], Y, k.Brownian(), ridge=1e-3)


def failures():
    x, y = np.vstack([X, X[:1], [[np.nan, 0.5]]]), np.column_stack([Y, Y**2])[[*range(12), 0, 1]]
    y[3, 0], y[5, 1], y[12] = np.nan, -999, 1.01 * y[12]
    return nl.fit(x, y, failed=-999, duplicates="average", rows=range(5, 19), effort="low")


def one_run():
    return nl.fit([[1.0, 2.0]], [3.0])


def campaign():
    return nl.approximate(lambda x: np.exp(x[0]), [(0, 1)], tol=1e-3, max_runs=20)


def on_a_grid():
    x = np.stack(np.meshgrid(*[np.linspace(0, 1, 4)] * 2), -1).reshape(-1, 2)
    return nl.fit(x, np.sin(3 * x[:, 0]) + x[:, 1] ** 3, effort="low")


def mixed():
    domain = {"T": (1, 2), "p": (1, 9), "n": nl.Integer(2, 6), "turn": nl.Angle(), "g": 9.81}
    domain |= {"fuel": nl.Category(["CH4", 2, False]), "E": stats.gamma(3), "v": stats.norm(5)}
    x = nl.design(domain := nl.Box(domain, log="p"), 12, method="sobol")
    return nl.fit(x, x.codes[:, 0] + x.codes[:, 5] ** 2, domain=domain, effort="low")


def constrained():
    domain = {"a": (0, 1), "b": (0, 1), "fuel": nl.Category(["CH4", "H2"])}
    domain = nl.Box(domain, constraint=["a + 2*b^2 <= 2", lambda x: x[2] == "H2" or x[0] < 0.7])
    x = nl.design(domain, 12, method="sobol")
    return nl.fit(x, x.codes @ [1, 2, 3], domain=domain, effort="low")


def correlated():
    inputs = {"E": stats.norm(2, 0.3), "fy": (1, 2), "t": nl.Discrete([0.5, 0.6, 0.8])}
    domain = nl.Correlated(inputs | {"a": (0, 1), "b": (0, 1)}, {("E", "fy"): 0.6})
    x = (domain := nl.Box(domain, constraint="a + b == 1")).sobol(12)
    return nl.fit(x, x @ [1, 2, 3, 4, 0], domain=domain, effort="low")


def stand_in():
    domain = nl.Box([(0, 1)], constraint=lambda x: float(x[0]) < 0.95)
    return nl.fit(X[:, 0], np.exp(X[:, 0]), domain=domain, effort="low")


def partly_blank():
    kind = ["plain", "finned"] * 6
    x = {"kind": kind, "height": np.where(np.equal(kind, "plain"), np.nan, X[:, 0]), "T": X[:, 1]}
    y = np.nan_to_num(x["height"]) + x["T"] ** 2
    return nl.fit(x, y, domain={"T": (0, 1)}, effort="low")


def shared_models():
    """Those that the exporters are tested on, which have every kind of expansion."""
    import export_models

    names = "damped learned_features levels_and_angle long_form patchwork with_slopes with_cheap"
    names += " corrected_field in_pieces sampled through_zero root_and_ratios curves_in_a_root"
    names += " steep_start"
    return [getattr(export_models, name) for name in names.split()]


MODELS = (
    *(on_a_grid, constrained, correlated, stand_in, partly_blank),
    *(series, compressed, negative_logarithm, curves),
    *(box, normal, sphere, cloud, mixed),
    *(formula, projected, brownian, failures, one_run, campaign),
)


def answers(s):
    """What every later release must answer too."""
    s, levelled = s.coded, [name in s.levels for name in s.inputs]
    runs = s.x[np.isfinite(s.x).all(axis=1)]
    points = np.where(levelled, runs[:3], (runs[:3] + runs[-3:]) / 2)
    if isinstance(s.fitted.settings.domain, nl.Sphere):
        points /= np.linalg.norm(points, axis=1, keepdims=True)
    domain = s.fitted.settings.domain
    arrays = {
        "points": points,
        "values": s(points),
        "std": s.std(points),
        "interval": s.interval(points, 0.9),
        "x": s.x,
        "y": s.y,
        "held_out": s.held_out,
        "domain": [] if domain is None else domain.from_unit(np.full((1, domain.dim), 0.3)),
    }
    plain = {name: np.asarray(array).tolist() for name, array in arrays.items()}
    return plain | {"inputs": s.inputs, "outputs": s.outputs, "report": s.report.to_dict()}


def version_written(scratch):
    one_run().save(scratch)
    with np.load(scratch) as archive:
        version = json.loads(archive["manifest"].tobytes())["version"]
    scratch.unlink()
    return version


if __name__ == "__main__":
    warnings.simplefilter("ignore", nl.AccuracyWarning)
    models = Path(__file__).parent / "models"
    folder = models / f"version-{version_written(models / 'scratch')}"
    folder.mkdir(exist_ok=True)
    for make in (*MODELS, *shared_models()):
        if not (path := folder / f"{make.__name__}.npz").exists():
            make().save(path)
    for path in folder.glob("*.npz"):
        if not (record := path.with_suffix(".answers.json")).exists():
            record.write_text(json.dumps(answers(nl.load(path))))
