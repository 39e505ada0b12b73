"""What a campaign is to make least or greatest, before the names of its outputs are known."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from ...arguments import number, one_key, whole
from ...domains import Domain
from ...errors import InputError
from ...questions.optimum.objective import ConstrainedObjective, problems_of, ranges_of
from ...questions.robust.design import checked_risk
from ...questions.robust.split import Roles
from ...wording import counted

_TOLERANCES = {"optimum": 1e-6, "robust optimum": 2e-3, "front": 2e-4}


@dataclass(frozen=True)
class Aim:
    aims: tuple[tuple[Any, int], ...]  # each an output or None, and the sign that makes it a cost
    constraints: int
    subject_to: Any
    noise: Any
    risk: float | None
    asked_tol: float | None

    @classmethod
    def of(
        cls,
        domain: Domain,
        outputs: Any,
        aims: Sequence[tuple[Any, int]],
        constraints: Any = 0,
        subject_to: Any = None,
        noise: Any = None,
        risk: Any = None,
        tol: Any = None,
    ) -> Self:
        """What can be checked before the first run is checked here."""
        if noise is None:
            domain.check_choosable()
        else:
            noise = Roles.of(domain, noise, domain.names).varying
        aims = tuple((one_key(name, "objective"), sign) for name, sign in aims)
        constraints = whole(constraints, "constraints", 0)
        is_named = not aims or aims[0][0] is not None
        if not is_named and subject_to is not None:
            raise InputError(
                "subject_to needs objective= too, to name the output that is optimised"
            )
        if is_named and constraints:
            raise InputError("give constraints=, or objective= with subject_to=, but not both")
        risk = checked_risk(noise, risk, subject_to or constraints)
        tol = None if tol is None else number(tol, "tol")
        aim = cls(aims, constraints, subject_to, noise, risk, tol)
        if isinstance(outputs, list | tuple):
            aim.on(outputs)
        else:
            ranges_of(subject_to)
            keys = [*dict.fromkeys(str(name) for name, _ in aims)]
            problems_of(keys, [(str(name), sign) for name, sign in aims], None, noise)
        return aim

    @property
    def kind(self) -> str:
        return "front" if self.aims[1:] else "optimum" if self.noise is None else "robust optimum"

    @property
    def tol(self) -> float:
        return self.asked_tol or _TOLERANCES[self.kind]

    @property
    def identity(self) -> dict[str, Any]:
        (objective, sign), *others = self.aims
        asked = sign, self.constraints, objective, self.subject_to
        more = {"others": others or None, "noise": self.noise, "risk": self.risk}
        return {"goal": self.kind, "problem": repr(asked), "tol": self.tol} | more

    def on(self, names: Sequence[str]) -> list[ConstrainedObjective]:
        """One problem for each objective, on outputs with these names."""
        if (objective := self.aims[0])[0] is not None:
            return problems_of(names, self.aims, self.subject_to, self.noise)
        if len(names) != 1 + self.constraints:
            raise InputError(
                f"f gives {counted(len(names), 'value')}, but constraints={self.constraints} needs "
                f"{1 + self.constraints}: the objective, and then each constraint. Or name one "
                f"with objective="
            )
        limits = dict.fromkeys(range(1, len(names)), (None, 0))
        return [ConstrainedObjective.of(names, 0, objective[1], limits)]
