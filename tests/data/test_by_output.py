"""Transforms and bounds that differ by output."""

from math import inf

import numpy as np
import pytest

import noiseless as nl
from noiseless.data.fields import MOST_SEPARATE, fields_among
from noiseless.learning import fit as fitting
from noiseless.learning import outputs as parts
from noiseless.runs.settings import Settings

X = np.linspace(0, 1, 14)
Y = {"rise": np.exp(3 * X), "wave": np.sin(3 * X), "share": X**2}


@pytest.fixture
def learners(monkeypatch):
    """The outputs, transform and bounds of each task that reaches a learner."""
    seen = []

    def watch(name):
        learner = getattr(parts, name)

        def watched(tasks, *rest):
            for task in tasks if name == "choose" else [tasks]:
                seen.append((task.outputs, task.settings.transform, task.settings.bounds))
            return learner(tasks, *rest)

        monkeypatch.setattr(parts, name, watched)

    watch("choose")
    watch("assessed_field")
    return seen


@pytest.mark.parametrize(
    "options",
    [
        {"transform": {"share": "none", "rise": "log"}, "bounds": {"share": (0, 1)}},
        {"transform": np.array(["log", "auto", "none"]), "bounds": [None, (None, inf), [0, 1]]},
    ],
)
def test_each_output_is_learned_under_its_own_options(learners, options):
    s = nl.fit(X, Y, effort="low", **options)
    assert sorted(set(learners)) == [
        (("rise",), "log", (-inf, inf)),
        (("share",), "none", (0.0, 1.0)),
        (("wave",), "auto", (-inf, inf)),
    ]
    assert s.report.transform[[0, 2]].tolist() == ["log", "none"]


def test_options_outlast_a_file_more_runs_and_a_forecast(learners, tmp_path):
    y = {name: Y[name] for name in ("rise", "share")}
    s = nl.fit(X, y, effort="low", transform={"rise": "log"}, bounds={"share": (0, None)})
    s.save(tmp_path / "model.npz")
    s, expected = nl.load(tmp_path / "model.npz"), set(learners)
    for again in (lambda: s.add([0.3], [[np.exp(0.9), 0.09]]), lambda: s.forecast(1e-15)):
        learners.clear()
        again()
        assert set(learners) == expected
    with pytest.raises(nl.InputError, match=r"share is -0\.5 in row 15"):
        s.add([0.3], [[1.0, -0.5]])


def test_a_field_is_cut_where_its_options_change(learners):
    curve = np.exp(np.outer(X, np.linspace(1, 2, 40)))
    s = nl.fit(X, np.c_[curve, X - 0.5], effort="low", transform=["log"] * 40 + ["none"])
    assert [(len(names), transform) for names, transform, _ in learners] == [
        (40, "log"),
        (1, "none"),
    ]
    assert np.allclose(s(0.4), np.r_[np.exp(0.4 * np.linspace(1, 2, 40)), -0.1], rtol=1e-3)


@pytest.mark.parametrize("seed", range(30))
def test_groups_are_few_outputs_or_alike_ones_that_failed_together(seed):
    rng = np.random.default_rng(seed)
    lengths = rng.choice([1, 2, 5, 20, 32, 33, 50], rng.integers(1, 8))
    transform = np.repeat(rng.choice(["log", "none"], len(lengths)), lengths)
    y = np.repeat(rng.choice([1.0, np.nan], (1, len(lengths)), p=[0.8, 0.2]), lengths, axis=1)
    settings = Settings(transform=transform).for_outputs(range(len(transform)))
    runs = y * np.arange(1, 5)[:, None]
    fields = list(fields_among([f"y{k}" for k in range(y.size)], runs, settings.options))
    groups = list(fitting._groups(runs, None, fields))
    assert [k for group in groups for k in range(group.start, group.stop)] == [*range(y.size)]
    for group in groups:
        assert len(set(np.isnan(y[0, group]))) == 1
        assert group not in fields or len(set(transform[group])) == 1
    for length, start in zip(lengths, np.cumsum(lengths) - lengths, strict=True):
        if length > MOST_SEPARATE and np.isfinite(y[0, start]):
            assert any(each.start <= start and start + length <= each.stop for each in fields)
    if y.size <= MOST_SEPARATE:
        assert len(groups) == 1 + np.count_nonzero(np.diff(np.isnan(y[0])))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"transform": {"rice": "log"}}, "transform: .* named 'rice'; use one of rise, wave"),
        ({"transform": {"rise": "sqrt"}}, "transform of rise must be one of .* not 'sqrt'"),
        ({"transform": ["log"]}, "transform has a sequence of 1 for 3 outputs"),
        ({"transform": []}, "transform has a sequence of 0 for 3 outputs"),
        ({"transform": {"share": "log"}}, "needs share to keep one sign"),
        ({"bounds": {"lift": (0, 1)}}, "bounds: there is no output named 'lift'"),
        ({"bounds": {"share": (1, 0)}}, r"bounds of share must be \(low, high\)"),
        ({"bounds": (np.nan, 1)}, r"bounds must be \(low, high\)"),
        ({"bounds": 0}, r"bounds must be \(low, high\)"),
        ({"bounds": ("0", "1")}, r"bounds must be \(low, high\)"),
        ({"bounds": [(0, 1), (0, 1)]}, "bounds has a sequence of 2 for 3 outputs"),
        (
            {"bounds": {"share": (None, 0.8)}},
            "bounds: share .* row 13, .* above .* 1 more row.*Wid",
        ),
        ({"bounds": (0.001, None)}, "bounds: wave is 0.0 in row 1, .* below .*failed=0.0"),
        ({"bounds": {"share": (0, 1)}, "kernel": nl.kernels.Gaussian(1.0)}, "bounds: with a kern"),
        ({"transform": {"rise": "log"}, "kernel": nl.kernels.Gaussian(1.0)}, "transform: with a"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(nl.InputError, match=message):
        nl.fit(X, Y, effort="low", **options)


def test_rounding_past_a_bound_is_undone_and_reported_and_failures_are_exempt():
    y = np.r_[-1e-12, X[1:5] ** 2, -999, X[6:] ** 2]
    s = nl.fit(X, y, effort="low", bounds=(0, 1), failed=-999)
    assert "Moved y onto a bound in row 1: rounding had taken it past by up to 1.0e-12" in " ".join(
        s.report.notes
    )
    assert s.report.left_out == (6,)
    assert s.y[0] == -1e-12
