"""The manual's figures are the recorded ones, and the harness keeps and compares them properly."""

import sys
from math import inf, nan
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1]))  # the benchmarks are not installed

from benchmarks import __main__ as command
from benchmarks import rivals
from benchmarks.harness import comparison, pages, results
from benchmarks.harness.benchmark import NAMES, load
from benchmarks.harness.figure import Figure
from benchmarks.harness.results import SUMMARY, WHOLE, Result

RECORDED = results.read(results.RECORDED)


@pytest.mark.parametrize("page", pages.PAGES, ids=lambda page: page.stem)
def test_the_page_shows_the_recorded_results(page):
    text = page.read_text("utf-8")
    assert len(pages.BLOCK.findall(text)) == text.count("<!-- results") > 0
    assert text == pages.filled(text, RECORDED), "run: python -m benchmarks --pages"


def test_every_benchmark_is_on_the_page():
    text = (results.ROOT / "docs" / "benchmarks.md").read_text("utf-8")
    shown = {request.split()[1] for request in pages.BLOCK.findall(text) if " " in request}
    assert shown == set(NAMES) >= set(RECORDED)


@pytest.mark.parametrize("name", NAMES)
def test_what_is_recorded_is_still_measured(name):
    benchmark = load(name)
    assert benchmark.smallest in benchmark.cases
    assert len(benchmark.cases) == sum(len(group.cases) for group in benchmark.groups.values())
    for group in benchmark.groups.values():
        assert set(group.targets) <= set(benchmark.figures)
    for (group, case), figures in RECORDED.get(name, Result("")).rows.items():
        if (group, case) != WHOLE:
            assert case.startswith((SUMMARY, *benchmark.groups[group].cases))
            assert set(figures) <= set(benchmark.figures)


def test_every_fit_has_a_rival():
    from benchmarks import few_runs, simulations

    for name, tables in {"real": simulations.SIMULATIONS, "few_runs": few_runs.TABLES}.items():
        for table in tables.values():
            assert all(rivals.recorded(name, f"{table.name} {each}") for each in table.outputs)
    assert all(rivals.recorded("textbook", case) for case in load("textbook").cases)


@pytest.mark.parametrize(
    ("old", "new", "change"),
    [
        (1.0, 1.5, None),
        (1.5, 1.0, None),
        (1.0, 1.7, "worse"),
        (1.7, 1.0, "better"),
        (0.0, 0.1, None),
        (1.0, inf, "worse"),
        (inf, inf, None),
        (1.0, nan, "moved"),
    ],
)
def test_only_a_change_beyond_the_scatter_is_shown(old, new, change):
    assert Figure("Error", better="lower", factor=1.5, margin=0.1).change(old, new) == change


def trial(commit, true, is_whole=True):
    rows = {("required", "probability_from_draws"): {"true": true}}
    return Result(commit, rows | {WHOLE: {"seconds": 1.0, "is_whole": is_whole}})


def test_a_fall_and_a_missed_target_are_named():
    claims, old, new = load("claims"), trial("old", 0.95), trial("new", 0.5)
    assert "worse   probability_from_draws: true 95% -> 50%" in comparison.changes(claims, old, new)
    assert len(list(comparison.missed_targets(claims, new))) == 1
    assert not list(comparison.missed_targets(claims, old))


@pytest.fixture
def recorded(tmp_path, monkeypatch):
    """The path of a recorded table, in place of the real one."""
    monkeypatch.setattr(command, "LATEST", tmp_path / "latest.csv")
    monkeypatch.setattr(command, "RECORDED", tmp_path / "recorded.csv")
    monkeypatch.setattr(command, "publish", lambda with_picture: None)
    results.update(command.RECORDED, {"optima": Result("old", {WHOLE: {"seconds": 2.0}})})
    return command.RECORDED


def test_recording_outlives_a_crash_and_keeps_the_rest(recorded, monkeypatch):
    def run(name, *_):
        if name == "optima":
            raise MemoryError
        return trial("new", 0.95), []

    monkeypatch.setattr(command.runner, "run", run)
    assert "Failed: optima" in command.main(["optima", "claims", "--record"])
    after = results.read(recorded)
    assert after["optima"].commit == "old"
    assert after["claims"] == trial("new", 0.95)


def test_part_of_a_benchmark_is_never_recorded(recorded):
    results.update(command.LATEST, {"claims": trial("new", 1.0, is_whole=False)})
    assert "Failed: claims" in command.main(["claims", "--saved", "--record"])
    assert "claims" not in results.read(recorded)
    with pytest.raises(SystemExit):
        command.main(["claims", "--seeds", "20:40", "--record"])
