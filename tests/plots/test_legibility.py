"""Nothing on a page is clipped or overprinted, however long its names and numbers are."""

import base64
import io
import re
from dataclasses import replace

import numpy as np
import pytest
from browsers import DESK, TABLET, in_one_browser
from matplotlib.figure import Figure
from pypdf import PdfReader
from scipy import stats

import noiseless as nl
from noiseless.plots import write_report
from noiseless.plots.ticks import mark

NARROW, SHEET = (360, 640), (700, 1000)
LEVELS = ["Inconel 718, solution treated and aged", "Ti-6Al-4V_annealed_per_AMS_4928_revision_W"]
DOMAIN = {
    "diffusion_coefficient_of_the_second_species_m2_per_s": (-9e-15, -1e-15),
    "Young's modulus of the casing at the design point [Pa]": (1e11, 2.1e11),
    "alloy": nl.Category(LEVELS),
    "Re": stats.loguniform(1.2e5, 2.8e5),
}
OUTPUTS = ["maximum_von_Mises_stress_in_the_casing_at_take_off_Pa", "leak through the seal, kg/s"]
TYPED = ["-5.1219971234567891e-15", "139000000000", LEVELS[1], "183000"]

# Each text that leaves its card, cell, plot or window, or lies on another label of its plot.
FAULTS = """
document.querySelectorAll("details").forEach((each) => (each.open = true));
const faults = [], labels = new Map(), range = document.createRange();
const width = document.documentElement.clientWidth;
const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
for (let node; (node = walker.nextNode()); ) {
  const parent = node.parentElement;
  if (!node.data.trim() || parent.closest("select") || !parent.checkVisibility()) continue;
  const frame = parent.closest("svg, td, th, .choice, .control, .profile, body");
  const plot = parent.closest("svg, .chart"), edges = frame.getBoundingClientRect();
  const left = Math.max(edges.left, 0), right = Math.min(edges.right, width);
  range.selectNodeContents(node);
  for (const box of range.getClientRects()) {
    if (box.left < left - 2 || box.right > right + 2) faults.push(`${node.data} is out of bounds`);
    if (!plot || parent.matches("tspan, [style*='#d2691e']")) continue; // marks of runs may meet
    const others = labels.get(plot) ?? [];
    for (const [other, text] of others) {
      const across = Math.min(box.right, other.right) - Math.max(box.left, other.left);
      const up = Math.min(box.bottom, other.bottom) - Math.max(box.top, other.top);
      if (across > 3 && up > 3) faults.push(`${node.data} is on ${text}`);
    }
    labels.set(plot, [...others, [box, node.data]]);
  }
  if (node.data.includes("…")) faults.push(`${node.data} is cut short`);
}
for (const each of document.querySelectorAll("input:not([type=range]), .choice, .chart span")) {
  if (each.scrollWidth > each.clientWidth + 1) faults.push(`${each.value} is clipped`);
}
return faults;"""
AS_PRINTED = """for (const rule of document.styleSheets[0].cssRules)
  if (rule.media?.mediaText === "print") rule.media.mediaText = "all";"""


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    """With an answer that has every table of an optimum."""
    x = nl.design(DOMAIN, 24, method="sobol").points
    d, e, re = x[:, [0, 1, 3]].astype(float).T
    y = np.column_stack([1e9 + 1e-4 * e + 1e6 * (x[:, 2] == LEVELS[0]), d * np.log(re)])
    s = nl.fit(x, y, domain=DOMAIN, outputs=OUTPUTS, effort="low")
    limit = {"output": OUTPUTS[1], "low": -1.234567e-13, "high": -1.234567e-14, "value": y[0, 1]}
    answer = {"question": "optimum", "objective": OUTPUTS[0], "sense": "minimize", "notes": []}
    answer |= {"x": dict(zip(DOMAIN, x[0], strict=True)), "value": y[0, 0], "limits": [limit]}
    answer |= {"feasible": True, "history": [{"run": 1, "value": y[0, 0], "feasible": True}]}
    path = tmp_path_factory.mktemp("long") / "page.html"
    s = nl.Surrogate(replace(s.fitted, answer=answer))
    write_report(s, path, outputs=[0], forecast=False, effort="low")
    return path


def test_no_text_is_clipped_on_any_screen_or_in_print(reader, page):
    reader.open(page).enter(*TYPED)
    assert reader.texts(".choice div") == [OUTPUTS[0], LEVELS[1]]
    for size in (DESK, TABLET, NARROW):
        reader.resize(size)
        assert reader.run(FAULTS) == [], size
    sheets = PdfReader(io.BytesIO(base64.b64decode(reader.driver.print_page()))).pages
    letters = re.sub(r"\s", "", "".join(sheet.extract_text() for sheet in sheets))
    assert TYPED[0] in letters and TYPED[1] in letters
    reader.resize(SHEET)
    assert reader.run(AS_PRINTED + FAULTS) == []


def test_on_a_phone_each_prediction_has_its_heading_and_focus_follows_a_link(reader, page):
    script = """return [...document.querySelectorAll("#predictions tr:last-child td:not(.text)")]
      .filter((cell) => getComputedStyle(cell, "::before").content !== "none")
      .map((cell) => cell.dataset.heading)"""
    assert reader.open(page, NARROW).run(script) == ["Prediction", "95% from", "to"]
    reader.click(".worst button")
    assert reader.run("return document.activeElement.closest('section').id") == "explorer"


@in_one_browser
def test_effects_are_tall_and_name_the_output_the_scale_and_what_is_held(reader, page):
    reader.open(page)
    assert reader.texts(".upright") == OUTPUTS[:1]
    key = f"alloy (1: {LEVELS[0]}; 2: {LEVELS[1]})"
    assert set(reader.texts(".panels p")) == {*list(DOMAIN)[:2], key, "Re (log scale)"}
    assert f"alloy = {reader.inputs()[2]}," in reader.texts(".effects figcaption")[0]
    heights = "return [...document.querySelectorAll('.panels clipPath rect')].map((e) => e.height)"
    assert min(reader.run(heights + ".map((each) => each.baseVal.value)")) > 100
    assert "log scale" in reader.texts(".control .caption")
    for chart in reader.all(".chart :is(.marks, .heights)"):
        assert len(chart.find_elements("css selector", "span")) > 1


@pytest.mark.parametrize(
    ("scale", "ends"),
    [
        *(("linear", ends) for ends in [(1e-15, 9e-15), (288.1001, 288.1009), (-3e11, 2e11)]),
        *(("log", ends) for ends in [(1.1, 2.8), (1.2e5, 9e5), (3.1, 29), (2, 190), (1e-9, 1e9)]),
    ],
)
def test_a_short_axis_has_two_ticks_that_say_where_they_are(scale, ends):
    ax = Figure((1.6, 1)).subplots()
    ax.set(xscale=scale, xlim=ends)
    mark(ax.xaxis)
    said = [float(each.get_text().replace("\N{MINUS SIGN}", "-")) for each in ax.get_xticklabels()]
    assert 2 <= len(said) <= 4 and ends[0] <= said[0] < said[-1] <= ends[1]
    np.testing.assert_allclose(said, ax.get_xticks(), rtol=1e-12)
