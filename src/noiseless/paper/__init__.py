"""The paper's experiment, and five more that it invites, written with the public library only.

Each is a module with a `TITLE` and three functions: `measure` gives its numbers, and `findings`
and `draw` turn those into rows of a table and a figure.
"""

import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from matplotlib import rc_context

from ..arguments import choice, whole
from ..atomic import replacing
from . import random_features, rates, sampling, sandwich, saturation, spectral
from .common import STYLE

EXPERIMENTS = {
    "figure1": rates,
    "spectral": spectral,
    "bounds": sandwich,
    "saturation": saturation,
    "sampling": sampling,
    "features": random_features,
}


def reproduce(
    folder: str | os.PathLike[str],
    only: Sequence[str] = (),
    seed: int = 0,
    quick: bool = False,
    progress: Callable[[str, float], None] = lambda message, fraction: None,
) -> str:
    """Writes NAME.json, .png and .pdf for each experiment, and summary.md, which it returns."""
    names = [choice(name, "only", EXPERIMENTS) for name in dict.fromkeys(only or EXPERIMENTS)]
    seed, folder = whole(seed, "seed", least=0), Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    caveat = "Quick run: few trials and small sizes, so the figures are rough.\n"
    sections = [caveat] if quick else []
    for done, name in enumerate(names):
        experiment = EXPERIMENTS[name]
        progress(experiment.TITLE, done / len(names))
        numbers = experiment.measure(np.random.default_rng(seed), quick)
        _write(folder / f"{name}.json", json.dumps(numbers, indent=1) + "\n")
        with rc_context(STYLE):
            figure = experiment.draw(numbers)
            for axes in figure.axes:
                axes.minorticks_off()
            for suffix in ("png", "pdf"):
                with replacing(folder / f"{name}.{suffix}") as temporary:
                    figure.savefig(temporary, dpi=150)
                figure.set_layout_engine("none")  # laying it out once is enough, and slow
        rows = [("Quantity", "Predicted", "Measured"), ("---",) * 3, *experiment.findings(numbers)]
        table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
        sections.append(f"## {experiment.TITLE}\n\n{table}")
    summary = "\n".join(sections)
    _write(folder / "summary.md", summary)
    return summary


def _write(path: Path, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")
