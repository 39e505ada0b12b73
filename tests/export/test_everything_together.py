import numpy as np
from export_models import points

import noiseless as nl

METALS = {"steel": 1.0, "brass": 0.6, "titanium": 1.3}


def runs(n, seed, dear):
    u = points(n, 3, seed)
    a, b, metal = u[:, 0], u[:, 1], np.take(list(METALS), (3 * u[:, 2]).astype(int))
    k = np.array([METALS[name] for name in metal])
    y = np.sin(5 * k * a + b) * (1 + 0.2 * dear) + dear * b * b
    slope = np.cos(5 * k * a + b) * (1 + 0.2 * dear)
    gradients = {"dy/da": 5 * k * slope, "dy/db": slope + 2 * dear * b}
    return {"a": a, "metal": metal, "b": b}, y, gradients


def test_a_category_gradients_and_a_cheap_model_go_through_a_file_and_c(compiled, tmp_path):
    x, y, gradients = runs(9, 0, dear=1)
    s = nl.fit(x, y, gradients=gradients, cheap=runs(45, 1, dear=0), effort="low")
    report = " ".join(str(s.report).split())
    assert "follows the 18 derivatives" in report
    assert "takes the error at held-out runs" in report
    s.save(tmp_path / "s.npz")
    loaded, (new, truth, _) = nl.load(tmp_path / "s.npz"), runs(200, 2, dear=1)
    assert np.array_equal(loaded(new), s(new))
    assert np.std(loaded(new) - truth) < 0.02 * np.std(truth)

    codes = [loaded.levels["metal"].index(name) for name in new["metal"]]
    c, coded = compiled(loaded, "-O1"), np.column_stack([new["a"], codes, new["b"]])
    assert np.allclose(c(coded)[:, 0], s(new), 0, 1e-8)
    assert np.allclose(c.gradient(coded)[:, 0], s.gradient(new), 0, 1e-7)
