"""What each setting of `effort` allows."""

from dataclasses import dataclass, replace
from math import isqrt

from ..compute import memory
from ..compute.doubledouble import Precision
from ..expansions.kernel.solve import bytes_needed


@dataclass(frozen=True)
class Effort:
    budget: float  # of the kernel search on 500 runs, in its units of work
    steps: int  # Newton steps for one family
    searched: int  # runs that the search sees
    solved: int  # runs in one dense solve
    terms: int  # of a Legendre series
    rounds: int  # of cross-validation, each of which trains a network for every fold
    probes: int = 6000  # points over which the error estimate is averaged

    @staticmethod
    def of(name: str) -> "Effort":
        """The setting, cut down to the machine's memory. What is free would vary between fits."""
        effort = _EFFORTS[name]
        per_entry = 6 * bytes_needed(1, Precision.DOUBLE_DOUBLE)  # several trials are alive at once
        most = max(500, isqrt(int(memory.capacity() / per_entry)) // 500 * 500)
        return replace(
            effort,
            searched=min(effort.searched, most),
            solved=min(effort.solved, most),
            terms=min(effort.terms, most // 2),
        )

    def budget_for(self, n: int) -> float:
        return self.budget * max(1, min(n, self.searched) / 500) ** 2


_EFFORTS = {
    "low": Effort(1.2e10, steps=12, searched=500, solved=1500, terms=500, rounds=0, probes=2048),
    "normal": Effort(7e10, steps=40, searched=1000, solved=3000, terms=1200, rounds=6),
    "high": Effort(8e11, steps=150, searched=2000, solved=6000, terms=4000, rounds=18),
}
