"""Where a table of runs came from, so that a run can be found there again."""

from typing import NamedTuple

import numpy as np


class Origin(NamedTuple):
    file: str = ""  # its name, without the folder
    noun: str = "row"  # what `Runs.rows` counts
    heading: str = ""  # of the column that labels the runs, if one does
    labels: str = ""  # a line for each run

    def places(self, rows: np.ndarray, runs: np.ndarray) -> list[str]:
        """Such as "line 81, run 80", for the runs at these positions."""
        labels = dict(enumerate(self.labels.split("\n")))
        return [
            f"{self.noun} {rows[k]}" + (f", {self.heading} {labels[k]}" if labels.get(k) else "")
            for k in runs.tolist()
        ]
