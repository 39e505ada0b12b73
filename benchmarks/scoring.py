"""One fit's error, its gain over a rival's, and how honest its estimate is."""

from typing import NamedTuple

import numpy as np


class Result(NamedTuple):
    name: str
    error: float  # RMSE over the standard deviation of the test outputs
    gain: float  # the rival's error over ours, capped at 100
    estimated: float  # the estimated error over the true one
    coverage: float  # of 95% intervals
    seconds: float

    @classmethod
    def of(cls, name, s, x, y, rival=np.nan, seconds=np.nan):
        error, (low, high) = np.sqrt(np.mean((s(x) - y) ** 2)), s.interval(x)
        gain, covered = min(rival * y.std() / error, 100), np.mean((low <= y) & (y <= high))
        return cls(name, error / y.std(), gain, s.report.absolute_error / error, covered, seconds)

    def shown(self):
        print(
            f"{self.name:32} error {self.error:.2e}  gain {self.gain:6.2f}  estimate / error "
            f"{self.estimated:5.2g}  coverage {self.coverage:.2f}  {self.seconds:5.1f} s",
            flush=True,
        )
        return self


def summary(results, remark):
    _, _, gains, estimated, coverage, _ = zip(*results, strict=True)
    print(f"Score {np.exp(np.mean(np.log(gains))):.2f}, least gain {min(gains):.2f} ({remark})")
    print(f"Least estimate / error {min(estimated):.2f} (target 1/3)")
    print(f"Least coverage {min(coverage):.2f} (target 0.8)")
