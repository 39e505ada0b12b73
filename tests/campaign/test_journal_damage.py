"""A damaged journal never passes for a sound one, and its sound runs can be had."""

import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import noiseless as nl
from noiseless.campaign.journal.journal import Journal
from noiseless.campaign.records import Outcome

HERE = Path(__file__).parent
RUNS = 30
PAGE = 4096


def growth(x):
    if 0.5 < x[0] < 0.53:
        raise RuntimeError("crash")
    return {"growth": np.exp(x[0])}


def campaign(path, f=growth, **options):
    options = {"tol": 1e-6, "max_runs": RUNS, "effort": "low", **options}
    return nl.approximate(f, {"time": (0, 1)}, journal=path, **options)


def never(x):
    pytest.fail("a run was made")


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """The bytes of a journal whose runs fill several pages, and the runs."""
    path = tmp_path_factory.mktemp("sound") / "runs.journal"
    campaign(path, max_runs=1)
    with Journal(path) as journal:
        for point in (0.51, 0.515):
            log = "né\0" * 3000  # longer than a page
            journal.end(journal.begin(np.array([point]), 1).number, Outcome(None, "crash", log))
    campaign(path)
    return path.read_bytes(), nl.read_journal(path)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "runs.journal"


def flipped(data, bit):
    changed = bytearray(data)
    changed[bit // 8] ^= 1 << bit % 8
    return bytes(changed)


def bits_all_over(data, count, seed):
    """As many in the file's header, at the heads of its pages, where it has text, and anywhere."""
    rng = np.random.default_rng(seed)
    heads = np.add.outer(np.arange(0, len(data), PAGE), np.arange(12)).ravel()
    groups = np.arange(112), heads, np.flatnonzero(np.frombuffer(data, np.uint8)), len(data)
    places = np.concatenate([rng.choice(group, count // 4) for group in groups])
    return (8 * places + rng.integers(8, size=len(places))).tolist()


def with_a_wrong_output(sound):
    data, runs = sound
    return flipped(data, 8 * (data.index(repr(float(runs.growth[5])).encode()) + 4))


def sound_runs_in(message):
    return int(re.search(r"is damaged .* holds (\d+) sound runs", str(message), re.DOTALL)[1])


def test_a_flipped_bit_is_harmless_or_reported_and_costs_at_most_one_run(sound, path):
    (data, runs), kept, reported = sound, Path(f"{path}.damaged"), 0
    for bit in bits_all_over(data, 120, seed=0):
        path.write_bytes(damaged := flipped(data, bit))
        try:
            assert nl.read_journal(path).equals(runs), bit
        except nl.InputError as error:
            reported += 1
            assert path.read_bytes() == damaged
            assert nl.salvage_journal(path) == sound_runs_in(error) >= RUNS - 1, bit
            saved = nl.read_journal(path)
            assert len(saved) == sound_runs_in(error) and saved.equals(runs.loc[saved.index]), bit
            assert kept.read_bytes() == damaged
            kept.unlink()
    assert reported > 50


def test_every_use_of_a_journal_refuses_the_same_damage(sound, path, tmp_path):
    (data, runs), table = sound, tmp_path / "runs.csv"
    uses = (
        lambda: nl.export_journal(path, table),
        lambda: campaign(path, never, max_runs=RUNS + 1),
        lambda: campaign(path, never, max_runs=RUNS + 1, start=([0.25], [np.exp(0.25)])),
    )
    # The last are the format version, the version that may write, and the count of tables.
    for bit in [*bits_all_over(data, 40, seed=1), 8 * 63, 8 * 63 + 2, 8 * 18 + 2, 8 * 104 + 2]:
        path.write_bytes(damaged := flipped(data, bit))
        try:
            nl.read_journal(path)
        except nl.InputError:
            for use in uses:
                with pytest.raises(nl.InputError, match=r"is damaged .* sound runs"):
                    use()
            assert path.read_bytes() == damaged and not table.exists()
        else:
            with Journal(path) as journal:
                journal.end(journal.begin(np.zeros(1), 1).number, Outcome.of(np.array(1.0)))
            assert nl.read_journal(path)[:RUNS].equals(runs), bit


def test_a_salvaged_campaign_resumes_and_pays_for_no_sound_run_again(sound, path, tmp_path):
    path.write_bytes(with_a_wrong_output(sound))
    assert nl.salvage_journal(path) == RUNS - 1
    nl.export_journal(path, table := tmp_path / "runs.csv")
    known, calls = np.genfromtxt(table, delimiter=",", names=True)["time"], []
    assert known.tolist() == sound[1].time.drop(5).tolist()

    s = campaign(path, lambda x: (calls.append(x[0]), growth(x))[1], max_runs=90)
    assert s.report.converged and s.outputs == ("growth",)
    assert len(calls) >= 20 and not np.isin(known, calls).any()
    assert campaign(None, start=table, max_runs=1).report.runs >= RUNS - 4
    with pytest.raises(nl.InputError, match="has changed"):
        campaign(path, version="another")


def test_salvage_overwrites_no_earlier_copy_and_leaves_other_files_alone(sound, path):
    for _ in range(2):
        path.write_bytes(with_a_wrong_output(sound))
        nl.salvage_journal(path)
    salvaged = path.read_bytes()
    assert nl.salvage_journal(path) == RUNS - 1 and path.read_bytes() == salvaged
    path.write_text("x,y\n" * 5000)
    with pytest.raises(nl.InputError, match="not a journal"):
        nl.salvage_journal(path)
    assert path.read_text() == "x,y\n" * 5000
    assert sorted(each.suffix for each in path.parent.glob("*.damaged*")) == [
        ".damaged",
        ".damaged2",
    ]


@pytest.mark.parametrize(
    "statement",
    ["DELETE FROM runs WHERE number = 30", "DELETE FROM rounds", "UPDATE runs SET log = '?'"],
)
def test_rows_that_are_lost_or_edited_are_noticed(sound, path, statement):
    path.write_bytes(sound[0])
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(statement)
    with pytest.raises(nl.InputError, match="is damaged"):
        nl.read_journal(path)


def test_runs_outlive_a_lost_page_or_a_lost_end(sound, path):
    data, runs = sound
    blanked = (data[:k] + bytes(PAGE) + data[k + PAGE :] for k in range(0, len(data), PAGE))
    for damaged in (*blanked, data[:-PAGE], data[:-100]):
        path.write_bytes(damaged)
        count = nl.salvage_journal(path)
        saved = nl.read_journal(path)
        assert len(saved) == count > 0 and saved.equals(runs.loc[saved.index])


def test_runs_outlive_both_copies_of_their_study(sound, path):
    path.write_bytes(sound[0].replace(b'"inputs"', b'"inputz"'))
    assert nl.salvage_journal(path) == RUNS
    assert nl.read_journal(path).x.tolist() == sound[1].time.tolist()
    assert campaign(path, never).outputs == ("growth",)


def test_a_change_writes_no_more_in_a_long_journal():
    with Journal(None) as journal:
        steps, counts = [], []
        journal._connection.set_progress_handler(lambda: steps.append(1), 1)
        for k in range(300):
            steps.clear()
            journal.end(journal.begin(np.array([k]), 1).number, Outcome.of(np.array(1.0)))
            counts.append(len(steps))
    assert counts[-1] == counts[10]


def test_damage_to_an_older_journal_is_not_sealed_in(path):
    shutil.copy(HERE / "version2.journal", path)
    data = path.read_bytes()
    path.write_bytes(damaged := flipped(data, 8 * (3 * PAGE + 4)))  # the count of its runs
    with pytest.raises(nl.InputError, match="damaged"):
        nl.approximate(never, [(0, 1)], gradients=True, journal=path)
    assert path.read_bytes() == damaged
