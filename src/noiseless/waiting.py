"""What a person sees while long work goes on. Only a terminal or a notebook shows it."""

import re
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import wraps
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")
Display = Callable[[str, float | None], None]  # of a message, and the fraction done if it is known

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_PATIENCE = 2.0  # seconds, before a call from Python shows anything
_TICK = 0.5
_showing = threading.Lock()  # work within other work shows nothing of its own


def inert(text: str) -> str:
    """Names come from users' files, and must not be able to steer the terminal."""
    return _CONTROL_CHARACTERS.sub("\N{REPLACEMENT CHARACTER}", text)


def unseen(message: str, fraction: float | None) -> None:
    """The display that nobody watches."""


@contextmanager
def progress_display(
    message: str, enabled: bool = True, delay: float = _PATIENCE
) -> Iterator[Display]:
    """It appears once the work has taken `delay` seconds, and is gone when that ends."""
    is_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    is_watched = is_notebook or (sys.stderr is not None and sys.stderr.isatty())
    if not (enabled and is_watched and _showing.acquire(blocking=False)):
        yield unseen
        return
    latest: list[tuple[str, float | None]] = [(message, None)]
    ended = threading.Event()

    def update(message: str, fraction: float | None) -> None:
        latest[0] = message, fraction

    def draw(screen: AbstractContextManager[Display]) -> None:
        if delay and ended.wait(delay):
            return
        with screen as show:
            while True:
                is_last = ended.is_set()
                show(inert(" ".join(latest[0][0].split())), latest[0][1])
                if is_last:
                    return
                ended.wait(_TICK)

    thread = threading.Thread(target=draw, args=[_line() if is_notebook else _bar()], daemon=True)
    with ExitStack() as stack:
        for step in (_showing.release, thread.join, ended.set):
            stack.callback(step)
        thread.start()
        yield update


def shown(message: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """For a function that may take long."""

    def decorated(function: Callable[P, R]) -> Callable[P, R]:
        @wraps(function)
        def watched(*arguments: P.args, **keywords: P.kwargs) -> R:
            with progress_display(message):
                return function(*arguments, **keywords)

        return watched

    return decorated


@contextmanager
def _bar() -> Iterator[Display]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    with Progress(
        BarColumn(bar_width=24),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
        console=Console(stderr=True, markup=False, highlight=False, emoji=False),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task("", total=None)
        yield lambda text, done: bar.update(
            task, description=text, completed=done, total=None if done is None else 1.0
        )


@contextmanager
def _line() -> Iterator[Display]:
    """A notebook cannot move its cursor, but does write over a line."""
    start, width = time.monotonic(), 0

    def write(text: str) -> None:
        nonlocal width
        print(f"\r{text:{(width := max(width, len(text)))}}", end="", file=sys.stderr, flush=True)

    yield lambda text, done: write(f"{time.monotonic() - start:.0f} s  {text}")
    write("")
