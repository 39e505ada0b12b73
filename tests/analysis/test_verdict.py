from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

import noiseless as nl
from noiseless.model.card import card, verdict

X = np.linspace(0.05, 1, 12)


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (0.0, "15 digits"),
        (3e-7, "about 6 digits"),
        (0.02, "1 digit: its error at new points is estimated at 2.0e-02 "),
        (0.3, "in outline only"),
        (1.1, "little better than its mean"),
        (np.inf, "cannot be estimated"),
    ],
)
def test_the_verdict_follows_the_error(error, words):
    report = nl.fit(X, X**2, kernel=nl.kernels.Brownian()).report
    account = replace(report.accounts[0], error=np.array([error]))
    assert words in verdict(replace(report, accounts=(account,)))


def test_a_notebook_shows_names_as_text():
    s = nl.fit(X, X**2, kernel=nl.kernels.Brownian(), inputs=["<i>a"], outputs=["<u>R&D</u>"])
    card = ElementTree.fromstring(s._repr_html_())
    assert card.find(".//td").text == "<u>R&D</u>"
    assert card.find(".//u") is None and card.find(".//i") is None


def test_the_spectrum_of_brownian_motion():
    x = (np.arange(400) + 0.5) / 400
    s = nl.fit(x, np.sin(x), kernel=nl.kernels.Brownian())
    values = s.fitted.response.parts[0].expansion.spectrum().values
    np.testing.assert_allclose(values[:10], 1 / np.arange(1, 20, 2) ** 2, rtol=1e-3)


def test_a_notebook_shows_the_error_in_each_measure_and_where_it_lies():
    s = nl.fit(X, {"up": 100 * X**2, "through": X**2 - 0.3}, kernel=nl.kernels.Matern(1.5, 1.0))
    fields = {"absolute_error": np.array([3.0, 3.0]), "where": "near x < 1"}
    for relative, shown in (([0.02, 0.02], "2.0e-02"), ([0.02, np.nan], None)):
        account = replace(s.report.accounts[0], relative_error=np.array(relative), **fields)
        html = ElementTree.fromstring(card(replace(s.report, accounts=(account,))))
        row = {h.text: d.text for h, d in zip(html.iter("th"), html.iter("td"), strict=True)}
        assert (row["In its own units"], row["Relative to its value"]) == ("3.0e+00", shown)
        assert "up, through: near x < 1." in [each.text for each in html.iter("p")]
