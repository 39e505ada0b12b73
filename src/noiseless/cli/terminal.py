"""What the commands show: results on standard output, everything else on standard error."""

import io
import logging
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def allow_any_character() -> None:
    """Make redirected text UTF-8, as tables are. Windows would use a code page with no Greek."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def show(text: str) -> None:
    """Print a result."""
    click.echo(_inert(text))


def tell(text: str) -> None:
    """Print a message that is not part of the result."""
    # Looked up each time: a progress display swaps the stream in order to print above itself.
    click.echo(_inert(text), file=sys.stderr)


def warn(text: str) -> None:
    tell(f"Warning: {' '.join(text.split())}")


def _inert(text: str) -> str:
    """Names come from users' files, and must not be able to steer the terminal."""
    return _CONTROL_CHARACTERS.sub("\N{REPLACEMENT CHARACTER}", text)


class _PlainHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())


@contextmanager
def plain_warnings() -> Iterator[None]:
    """Show the library's warnings and log records as one line each, without source locations."""
    logger, handler = logging.getLogger("noiseless"), _PlainHandler(logging.WARNING)
    logger.addHandler(handler)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: warn(str(message))
            yield
    finally:
        logger.removeHandler(handler)


@contextmanager
def progress_display(
    message: str, enabled: bool = True
) -> Iterator[Callable[[str, float | None], None]]:
    """Yield a function of a message and the fraction done. Only a terminal shows them."""
    if not (enabled and sys.stderr.isatty()):
        yield lambda message, fraction: None
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    with Progress(
        BarColumn(bar_width=24),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
        console=Console(stderr=True, markup=False, highlight=False, emoji=False),
        transient=True,
        redirect_stdout=False,
    ) as display:
        task = display.add_task(_inert(message), total=None)

        def advance(message: str, fraction: float | None) -> None:
            total = None if fraction is None else 1.0
            display.update(task, description=_inert(message), completed=fraction, total=total)

        yield advance
