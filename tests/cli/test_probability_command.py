import json

import pytest
from scipy import stats

# drag = a - b / 2, and these make it normal with mean 0.25 and deviation 0.05.
LAWS = ("a=norm(0.5, 0.04)", "b=norm(0.5, 0.06)", "--of", "drag")


def test_a_probability_as_json(run, model):
    risk = json.loads(run("probability", model, *LAWS, "--above", 0.5, "--json").stdout)
    assert risk["low"] <= stats.norm.sf(5) <= risk["high"] < 1.05 * risk["low"]
    assert (risk["output"], risk["above"]) == ("drag", 0.5)


def test_a_quantile_in_words_and_as_a_picture(run, model, tmp_path):
    result = run("probability", model, *LAWS, "--quantile", 0.975, "--plot", "drag.svg")
    assert result.stdout.startswith("The 0.975 quantile of drag is 0.34")
    assert "chance of exceeding" in (tmp_path / "drag.svg").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--of", "drag"), "Give one of --above"),
        (("--of", "drag", "--above", 1, "--quantile", 0.5), "Give one of --above"),
        (("--above", 1), "--of must name one of lift, drag"),
        (("--of", "thrust", "--above", 1), "lift, drag"),
        (("--of", "drag", "--quantile", 99), "--quantile must be"),
        (("--of", "drag", "--above", 1, "--plot", "runs.csv"), "--plot must end in"),
    ],
)
def test_mistakes_are_named(run, model, arguments, message):
    result = run("probability", model, *arguments)
    assert result.exit_code == 2
    assert message in result.output
