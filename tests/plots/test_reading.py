"""A colleague with only the page, held against `noiseless predict`."""

import base64
import io
import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from browsers import DESK, PHONE, TABLET, in_one_browser
from click.testing import CliRunner
from export_models import points
from pypdf import PdfReader
from selenium.webdriver import Keys
from selenium.webdriver.support.ui import Select

import noiseless as nl
from noiseless.cli import main
from noiseless.kernels import Matern
from noiseless.plots import write_report
from noiseless.plots.sweeps import Sweeps

INPUTS = ["mach", "altitude", "blades", "fuel", "yaw"]
FUELS = ["<b>H2", "Jet A-1", "CH4"]


def invoke(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture(scope="module")
def deck(tmp_path_factory):
    """A table, its model and its page. No run is both slow and high, and run 80 is spoilt."""
    folder, u = tmp_path_factory.mktemp("deck"), points(170, 5)
    u = u[u[:, 1] < u[:, 0] + 0.3]
    mach, altitude, blades, fuel = (
        0.9 * u[:, 0],
        43000 * u[:, 1],
        2 + 5 * u[:, 2] // 1,
        3 * u[:, 3] // 1,
    )
    thrust = (
        1400
        + 90 * mach
        - altitude / 900
        + 5 * blades
        + 7 * fuel**2
        + 9 * np.cos(2 * np.pi * u[:, 4])
    )
    columns = [mach, altitude, blades, np.take(FUELS, fuel.astype(int)), 360 * u[:, 4]]
    table = pd.DataFrame({"run": 1 + np.arange(len(u)), **dict(zip(INPUTS, columns, strict=True))})
    table["thrust"], table["flow"] = thrust, np.exp(3 * mach) + 0.1 * fuel + (table["run"] == 80)
    table.to_csv(folder / "deck.csv", index=False)
    invoke(
        *("fit", folder / "deck.csv", "--outputs", "thrust,flow", "--effort", "low"),
        *("--domain", "blades=2:6:int", "--domain", "yaw=0:360:angle", "-o", folder / "deck.npz"),
    )
    invoke("report", folder / "deck.npz", "--effort", "low", "--no-forecast")
    return folder / "deck.html"


def predicted(page, inputs):
    """By the command, for inputs as text."""
    model, asked = page.with_suffix(".npz"), page.with_name("asked.csv")
    pd.DataFrame([inputs], columns=nl.load(model).inputs).to_csv(asked, index=False)
    return pd.read_csv(io.StringIO(invoke("predict", model, asked))).iloc[0]


def assert_reads(texts, result, output):
    """Plain digits, each of them right, and enough to tell the three numbers apart."""
    truth = [result[output + end] for end in ("", "_low", "_high")]
    for text, value in zip(texts, truth, strict=True):
        assert re.fullmatch(r"-?\d+(\.\d+)?", text)
        unit = 10.0 ** Decimal(text).as_tuple().exponent
        assert abs(float(text) - value) <= 0.7 * unit + 1e-15 * abs(value)
        fifteen_digits = 1e-14 * abs(value)  # all that a double holds
        assert unit <= max(min((truth[2] - truth[1]) / 20, abs(value) / 100), fifteen_digits)


def assert_agrees(reader, page):
    result = predicted(page, reader.inputs())
    assert_reads(reader.readout(), result, Select(reader.one("#output")).first_selected_option.text)
    for name, *texts in np.reshape(reader.texts("#predictions td"), (-1, 4)):
        assert_reads(texts, result, name)
    assert reader.is_flagged() == bool(result["outside"])


@pytest.mark.parametrize("size", [DESK, PHONE])
def test_what_is_typed_or_dragged_gives_what_predict_gives(reader, deck, size):
    reader.open(deck, size)
    assert_agrees(reader, deck)
    assert reader.one("#agreement").get_attribute("class") == ""

    reader.enter("0.612345678", "1.2e4", "3", FUELS[0], "-30")
    assert reader.inputs() == ["0.612345678", "1.2e4", "3", FUELS[0], "-30"]
    assert not reader.is_flagged() and not reader.all("b")
    assert_agrees(reader, deck)

    for k in (0, 2):
        reader.one(f"#slider-{k}").send_keys(Keys.RIGHT)
    reader.click("#predictions tr:nth-child(2) button")
    mach, _, blades, *_ = reader.inputs()
    assert re.fullmatch(r"0\.61\d{1,2}", mach) and blades == "4"
    assert reader.one("#slider-0").get_attribute("aria-valuetext") == mach
    assert_agrees(reader, deck)


def test_a_corner_without_runs_is_flagged_on_the_curves_too(reader, deck):
    reader.open(deck).enter("0.1", "40000")
    assert reader.is_flagged()
    assert_agrees(reader, deck)
    card = "//*[@id='input-0']/ancestor::div[1]//*[@class='{}']"
    shade, band, dashes = (
        reader.driver.find_element("xpath", card.format(name)).get_attribute("d")
        for name in ("outside", "band", "curve extrapolated")
    )
    s, (_, *others) = nl.load(deck.with_suffix(".npz")), reader.inputs()
    mach = np.linspace(s.x[:, 0].min(), s.x[:, 0].max(), 201)
    edge = 100 * s.outside([[each, *others] for each in mach]).mean()
    assert float(re.fullmatch(r"M\S+ 0V100H(\S+)V0Z", shade)[1]) == pytest.approx(edge, abs=1.5)
    assert band.count("L") > 100 and dashes


def test_text_that_is_no_number_gives_no_prediction(reader, deck):
    reader.open(deck).enter("0,5")
    assert reader.readout() == ["", "", ""] and "number for mach" in reader.one("#missing").text
    reader.click("#reset")
    assert_agrees(reader, deck)


def test_back_and_reload_return_to_the_point(reader, deck):
    def state():
        reader.wait()
        thumbs = [each.get_attribute("value") for each in reader.all("[type=range]")]
        return reader.inputs(), reader.readout(), thumbs

    reader.open(deck)
    start = state()
    reader.one("#slider-0").send_keys(Keys.PAGE_UP)
    moved = state()
    reader.driver.get(deck.with_suffix(".npz").parent.as_uri())
    reader.driver.back()
    assert state() == moved != start
    reader.driver.refresh()
    assert state() == moved


@pytest.mark.parametrize("size", [PHONE, TABLET])
def test_a_narrow_window_is_usable(reader, deck, size):
    seen = reader.open(deck, size).run(
        """const all = (css) => [...document.querySelectorAll(css)];
        const root = document.documentElement;
        const size = (text) => parseFloat(getComputedStyle(text).fontSize) *
          Math.hypot(text.getScreenCTM().a, text.getScreenCTM().b);
        const lines = (node) => {
          const range = document.createRange();
          range.selectNodeContents(node);
          return new Set([...range.getClientRects()].map((box) => box.top)).size;
        };
        return {
          overflow: root.scrollWidth - root.clientWidth,
          readout: document.getElementById("readout").offsetHeight / innerHeight,
          lines: all("td:not(.text), .number, #value, #low, #high").map(lines),
          letters: all("figure text:not(:has(tspan))").map(size),
        };"""
    )
    assert seen["overflow"] <= 0 and seen["readout"] < 0.16
    assert set(seen["lines"]) == {1} and min(seen["letters"]) > 9.5


def test_the_worst_run_can_be_found_in_its_file_and_explored(reader, deck):
    reader.open(deck)
    assert "The worst runs in deck.csv" in reader.texts("h3")
    place, *_, inputs = reader.texts("#output-2 .worst tbody:first-of-type td")
    run = pd.read_csv(deck.with_suffix(".csv")).iloc[79]
    assert place == "line 81, run 80"
    assert f"mach = {run['mach']:.7g}," in inputs and f"fuel = {run['fuel']}," in inputs
    reader.click("#output-2 .worst button")
    assert [float(each) for each in reader.inputs()[:3]] == pytest.approx(
        run[INPUTS[:3]].tolist(), 1e-15
    )
    assert_agrees(reader, deck)


def test_the_error_is_shown_for_each_level(reader, deck):
    (levels,) = nl.load(deck.with_suffix(".npz")).report.accounts[1].by_level
    rows = zip(levels.levels, levels.errors[:, 0], strict=True)
    cells = [cell for name, error in rows for cell in (name, f"{error:.1e}")]
    assert reader.open(deck).texts("#output-2 .levels td") == cells


def test_a_printed_page_is_whole(reader, deck):
    printed = PdfReader(io.BytesIO(base64.b64decode(reader.open(deck).driver.print_page())))
    sheets = [sheet.extract_text() for sheet in printed.pages]
    letters = re.sub(r"\s", "", "".join(sheets))
    report = str(nl.load(deck.with_suffix(".npz")).report)
    for text in (*reader.readout(), *report.splitlines()):
        assert re.sub(r"\s", "", text) in letters
    assert not {sheet.strip().splitlines()[-1] for sheet in sheets} & set(reader.texts("h2, h3"))


def saved_with_page(s, folder, **options):
    s.save(folder / "model.npz")
    write_report(s, folder / "model.html", forecast=False, effort="low", **options)
    return folder / "model.html"


@pytest.fixture(scope="module")
def curve(tmp_path_factory):
    x, t = points(12, 2), np.linspace(1, 30, 1200) ** 2
    names = [f"T at time={each:.2f}" for each in t]
    s = nl.fit(x, 2 + np.sin(x[:, :1] * t / 300 + x[:, 1:]), outputs=names, effort="low")
    return saved_with_page(s, tmp_path_factory.mktemp("curve"))


def test_a_curve_is_drawn_against_its_abscissa_and_can_be_read(reader, curve):
    reader.open(curve)
    s = nl.load(curve.with_suffix(".npz"))
    assert reader.texts("#profile .marks span") == ["200", "400", "600", "800"]
    assert reader.texts("#profile .caption") == ["time"] and reader.all("#profile .heights span")
    assert reader.texts("#field svg text").count("time") == 2
    assert reader.one("#profile .band").get_attribute("d").count("L") > 1990
    details = reader.texts(".output h2")
    assert (
        2 <= len(details) <= 3 and f"{s.outputs[s.report.error.argmax()]} largest error" in details
    )
    reader.click("#profile .chart")
    chosen = reader.one("#profile input").get_attribute("aria-valuetext")
    assert float(chosen.split("=")[1]) == pytest.approx(450, abs=3)
    assert_reads(reader.readout(), predicted(curve, reader.inputs()), chosen)


def test_unrelated_outputs_are_a_table(reader, tmp_path):
    x, names = points(12, 1), list("abcdefghijklmn")
    y = np.cos(x * np.arange(1, 15)) * 10.0 ** (np.arange(14) % 5)
    page = saved_with_page(nl.fit(x, y, Matern(1.5, 0.3), outputs=names), tmp_path, outputs=["c"])
    reader.open(page, PHONE)
    assert reader.texts("#predictions button") == reader.texts("#summary td:first-child") == names
    assert not reader.all("#profile, #field")
    assert_agrees(reader, page)


def test_a_wide_interval_hides_no_digits_and_a_narrow_one_shows_more(reader, deck):
    cases = [[1446.4, 1446.32, 1446.48], [22.2, -6977.8, 7022.2], [2e-9, 1e-9, 3e-9], [7, 7, 7]]
    script = "return arguments[0].map((each) => window.withInterval(...each))"
    assert reader.open(deck).run(script, cases) == [
        ["1446.400", "1446.320", "1446.480"],
        ["22.2", "-6978", "7022"],
        ["2.00e-9", "1.00e-9", "3.00e-9"],
        ["7.00000000000000"] * 3,
    ]


@in_one_browser
def test_curves_are_drawn_beside_other_outputs_and_on_one_scale_throughout(reader, tmp_path):
    x, f = points(12, 2), np.geomspace(1, 1e4, 14)
    gain = 1 / (1 + (1 + x[:, :1]) * np.log(f))
    y = np.column_stack([x[:, 1], gain, 40 + x[:, 1:] * np.sqrt(f)])
    names = ["mass", *(f"{stem} f={each:.4g}" for stem in ("gain", "phase") for each in f)]
    s = nl.fit(x, y, Matern(2.5, 2.0), outputs=names)
    reader.open(page := saved_with_page(s, tmp_path, outputs=["mass"]))
    assert reader.texts("#predictions button") == ["mass"]
    assert reader.texts("#profile .caption") == 2 * ["f (log scale)"]
    assert reader.texts("#field svg text").count("f (log scale)") == 4
    reader.all("#profile input")[1].send_keys(Keys.END)
    reader.wait()
    assert reader.texts("#readout .choice div") == names[-1:]
    assert_agrees(reader, page)


@in_one_browser
def test_sliders_keep_to_a_blend_and_a_catalogue(reader, tmp_path):
    parts = {"Cu": (0.5, 1), "Zn": (0, 0.4), "Sn": (0, 0.2), "t": nl.Discrete([0.5, 0.8, 1.2])}
    alloy = nl.Box(parts, constraint="Cu + Zn + Sn == 1")
    x = alloy.sobol(24)
    s = nl.fit(x, x @ [9, 3, 25, 2], domain=alloy, effort="low")
    start = np.array(reader.open(page := saved_with_page(s, tmp_path)).inputs(), float)
    for k in (1, 3):
        reader.one(f"#slider-{k}").send_keys(Keys.PAGE_UP)
    reader.wait()
    *shares, t = np.array(reader.inputs(), float)
    assert sum(shares) == pytest.approx(1, abs=1e-11) and shares[1] > start[1] + 0.01
    assert start[3] < t and t in parts["t"].values and not reader.is_flagged()
    assert_agrees(reader, page)
    line = Sweeps.of(s).line(1, start, 9)
    np.testing.assert_allclose(line[:, :3].sum(axis=1), 1)
    mean = re.search(r"the mean is (\S+)", " ".join(reader.texts(".output .caption")))[1]
    assert float(mean) == pytest.approx(alloy.sobol(2**14).mean(axis=0) @ [9, 3, 25, 2], rel=1e-3)
