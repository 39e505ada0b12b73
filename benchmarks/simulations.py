"""The tables of real simulators' runs, which simulators/README.md describes."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

FOLDER = Path(__file__).parent / "simulators"


@dataclass(frozen=True)
class Simulation:
    name: str
    folder: Path
    inputs: dict  # a range, with "log" if it was sampled in the logarithm, or a category's levels
    outputs: list

    def path(self, part):
        return self.folder / f"{self.name}_{part}.csv"

    def tables(self):
        """The runs to fit, and those to test on."""
        return pd.read_csv(self.path("train")), pd.read_csv(self.path("test"))

    def one_hot(self, table):
        """The inputs in their own units, with a column for each level of a category."""
        return self._encoded(table, lambda column, span: column)

    def in_unit_cube(self, table):
        """The inputs as rivals get them: one-hot, and evenly spread from 0 to 1."""

        def scaled(column, span):
            scale = np.log if "log" in span else np.asarray
            low, high = scale(span[:2])
            return (scale(column) - low) / (high - low)

        return self._encoded(table, scaled)

    def _encoded(self, table, encode_number):
        columns = []
        for name, span in self.inputs.items():
            if isinstance(span[0], str):
                columns += [1.0 * (table[name] == level) for level in span]
            else:
                columns.append(encode_number(table[name], span))
        return np.column_stack(columns)


def _listed(path):
    return {
        name: Simulation(name, path.parent, problem["inputs"], problem["outputs"])
        for name, problem in json.loads(path.read_text()).items()
    }


SETS = {
    "first set": _listed(FOLDER / "problems.json"),
    "second set": _listed(FOLDER / "unseen.json"),
    "third set": _listed(FOLDER / "more" / "problems.json"),
}
SIMULATIONS = {name: each for members in SETS.values() for name, each in members.items()}


def battery_curves():
    """Inputs and voltages to fit, and inputs and voltages to test on."""
    tables = (pd.read_csv(FOLDER / f"battery_curve_{part}.csv") for part in ("train", "test"))
    return [(table.iloc[:, :4], table.iloc[:, 4:]) for table in tables]
