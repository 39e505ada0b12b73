"""The keys of a study file, and what each may hold."""

import difflib
import re
from pathlib import PurePath
from typing import Annotated, Any, Literal, Self, TypeVar

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    WrapValidator,
    field_validator,
    model_validator,
)

from ...data.distributions import as_distribution, named_distribution
from ...data.kinds import Angle, Category, Discrete, Integer
from ...errors import InputError
from ..program.guard import STDOUT

_MOST_POINTS = 10_000  # of a curve, each of which is an output in the journal


def saying(rule: str) -> WrapValidator:
    """Puts one sentence in the place of whatever pydantic finds wrong with a value."""

    def check(value: Any, handler: Any) -> Any:
        try:
            return handler(value)
        except ValidationError:
            raise ValueError(f" {rule}, not {value!r}") from None

    return WrapValidator(check)


def _inside_run_folder(name: str) -> str:
    path = PurePath(name)
    if path.anchor or ".." in path.parts or not path.parts:
        raise ValueError(f": {name!r} must name a file inside the run's folder")
    return name


def _with_one_group(pattern: str) -> str:
    try:
        if re.compile(pattern).groups != 1:
            raise ValueError(" needs one group, in brackets, around the number")
    except re.error as error:
        raise ValueError(f" is not a regular expression: {error}") from None
    return pattern


Text = Annotated[str, Field(pattern=r"^[^\x00]+$"), saying("must be text in quotes")]
Word = Annotated[str, Field(pattern=r"^[^\x00]*$")]
File = Annotated[Text, AfterValidator(_inside_run_folder)]
Flag = Annotated[bool, saying("must be true or false")]
Count = Annotated[int, Field(ge=1), saying("must be a whole number of at least 1")]
Points = Annotated[
    int, Field(ge=2, le=_MOST_POINTS), saying(f"must be a whole number from 2 to {_MOST_POINTS:,}")
]
Finite = Annotated[float, Field(allow_inf_nan=False), saying("must be a finite number")]
Positive = Annotated[
    float, Field(gt=0, allow_inf_nan=False), saying("must be a finite number greater than 0")
]


class Keys(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _has_known_keys(cls, keys: Any) -> Any:
        known = list(cls.model_fields)
        for key in keys if isinstance(keys, dict) else ():
            if key not in known:
                close = difflib.get_close_matches(key, known, n=1)
                hint = f"did you mean {close[0]}?" if close else f"the keys are {', '.join(known)}"
                raise ValueError(f".{key} is not a known key; {hint}")
        return keys


Pair = Annotated[
    list[float], Field(min_length=2, max_length=2), saying("must be two numbers, [low, high]")
]
Level = bool | int | float | Word


class InputKeys(Keys):
    bounds: Pair | None = None
    log: Flag = False
    integer: Pair | None = None
    discrete: Annotated[list[float], saying("must be a list of numbers")] | None = None
    angle: Pair | None = None
    category: Annotated[list[Level], saying('must be a list, such as ["CH4", "H2"]')] | None = None
    weights: Annotated[list[float], saying("must be a list of numbers")] | None = None
    distribution: Text | None = None
    value: Annotated[Level, saying("must be a number, text, true or false")] | None = None

    @model_validator(mode="before")
    @classmethod
    def _may_be_short(cls, keys: Any) -> Any:
        """A list is the bounds, unless it holds no number. Anything else pins the input."""
        if not isinstance(keys, list):
            return keys if isinstance(keys, dict) else {"value": keys}
        are_levels = keys and all(isinstance(item, str | bool) for item in keys)
        return {"category" if are_levels else "bounds": keys}

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if len(self.model_fields_set - {"log", "weights"}) != 1:
            raise ValueError(
                " needs one of bounds, integer, discrete, angle, category, distribution, value"
            )
        for key, owner in (("log", "bounds"), ("weights", "category")):
            if getattr(self, key) and getattr(self, owner) is None:
                raise ValueError(f".{key} goes with {owner}")
        return self

    def entry(self, name: str) -> Any:
        """As a domain takes it."""
        if self.distribution:
            return as_distribution(named_distribution(self.distribution, name), name)
        if isinstance(self.value, str) and re.fullmatch(r"\w+\(.*\)", self.value):
            raise InputError(f'{name}: write {{ distribution = "{self.value}" }}, or a category')
        try:
            if self.category is not None:
                return Category(self.category, self.weights)
            if self.discrete is not None:
                return Discrete(self.discrete)
            if type(self.value) is int:  # a program that counts with it must not be given 5.0
                return Integer(self.value, self.value)
            if ends := self.integer or self.angle:
                kind: type = Integer if self.integer else Angle
                return kind(*ends)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        return self.bounds or self.value


class StepKeys(Keys):
    """Evenly spaced values, both ends included."""

    start: Finite
    stop: Finite
    count: Points
    log: Flag = False

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        if self.start == self.stop or (self.log and min(self.start, self.stop) <= 0):
            raise ValueError(" needs a start and a stop that differ, and with log are above 0")
        return self


class OutputKeys(Keys):
    file: File = STDOUT
    pattern: Annotated[Text, AfterValidator(_with_one_group)] | None = None
    key: Text | None = None
    column: Text | None = None
    rows: Points | None = None
    against: Text | None = None
    at: Annotated[list[Finite], Field(min_length=2, max_length=_MOST_POINTS)] | None = None

    @field_validator("at", mode="before")
    @classmethod
    def _may_be_steps(cls, at: Any) -> Any:
        if isinstance(at, dict):
            steps = StepKeys.model_validate(at)
            spaced = np.geomspace if steps.log else np.linspace
            return spaced(steps.start, steps.stop, steps.count).tolist()
        if not isinstance(at, list) or not 2 <= len(at) <= _MOST_POINTS:
            raise ValueError(
                f" must be a list of 2 to {_MOST_POINTS:,} numbers, or like "
                f"{{ start = 0, stop = 10, count = 41 }}"
            )
        return at

    @model_validator(mode="after")
    def _is_read_one_way(self) -> Self:
        given = self.model_fields_set
        if len(given & {"pattern", "key", "column"}) > 1:
            raise ValueError(" takes only one of pattern, key and column")
        curve = given - {"file", "pattern", "key", "column"}
        if curve and ("column" not in given or curve not in ({"rows"}, {"against", "at"})):
            raise ValueError(" reads a curve with column and rows, or with column, against and at")
        return self


class StudyFile(Keys):
    command: Annotated[
        Annotated[list[Word], Field(min_length=1)] | Word | None,
        saying('must hold only text in quotes, as in ["./solver", "{length}"]'),
    ] = None
    inputs: dict[str, InputKeys]
    constraint: Annotated[
        Text | list[Text] | None,
        saying('must be a formula such as "a + 2*b <= 1", or a list of them'),
    ] = None
    correlation: Annotated[
        dict[str, dict[str, float]], saying("must have a line for each pair, such as E.fy = 0.6")
    ] = {}
    outputs: dict[str, OutputKeys]
    goal: dict[str, Any] | None = None
    tol: Positive | None = None
    max_runs: Count | None = None
    relative: Flag = False
    templates: dict[File, Text] = {}
    timeout: Positive | None = None
    workers: Count | None = None
    scheduler: Text | None = None
    failed: Annotated[float | list[float], saying("must be a number or a list of numbers")] = []
    transform: Any = "auto"  # these two are checked as the arguments of a fit are
    bounds: Any = None
    effort: Annotated[
        Literal["low", "normal", "high"], saying("must be one of 'low', 'normal', 'high'")
    ] = "normal"
    seed: Annotated[int, Field(ge=0), saying("must be a whole number of at least 0")] = 0
    journal: Text | None = None
    folder: Text | None = None
    model: Text | None = None
    start: Text | None = None
    cheap: Text | None = None

    @field_validator("outputs", mode="before")
    @classmethod
    def _may_be_names(cls, outputs: Any) -> Any:
        are_names = isinstance(outputs, list) and all(isinstance(each, str) for each in outputs)
        return {name: {} for name in outputs} if are_names else outputs

    @model_validator(mode="after")
    def _suits_its_command(self) -> Self:
        """With none, the user makes the runs, and can stop at any time."""
        if self.command is not None and self.max_runs is None:
            raise ValueError("max_runs is missing; plain keys go above the first [section]")
        return self

    @model_validator(mode="after")
    def _has_inputs_and_outputs(self) -> Self:
        for noun, entries in (("input", self.inputs), ("output", self.outputs)):
            if not entries:
                raise ValueError(f"{noun}s must name at least one {noun}")
        misplaced = self.inputs.get("constraint")
        if misplaced and re.search("[<>=]", str(misplaced.value or misplaced.category)):
            raise ValueError(
                "constraint is under [inputs]; plain keys go above the first [section]"
            )
        return self

    @model_validator(mode="after")
    def _has_an_aim(self) -> Self:
        if self.tol is None and self.goal is None:
            raise ValueError(
                "tol is missing, and there is no [goal]; plain keys go above the first [section]"
            )
        return self


Table = TypeVar("Table", bound=Keys)


def checked(kind: type[Table], keys: dict[str, Any], within: tuple[str, ...] = ()) -> Table:
    """Raises an InputError that names the first faulty key."""
    try:
        return kind.model_validate(keys)
    except ValidationError as errors:
        error = errors.errors()[0]
    place = within + (error["loc"][:-2] if error["loc"][-1:] == ("[key]",) else error["loc"])
    if error["type"] == "value_error":  # its text goes on from the key
        complaint = str(error["ctx"]["error"])
    elif error["type"] == "missing":
        hint = "; plain keys go above the first [section]" if len(place) == 1 else ""
        complaint = f" is missing{hint}"
    else:
        complaint = f" must be a table of keys and values, not {error['input']!r}"
    raise InputError((".".join(map(str, place)) + complaint).lstrip("."))
