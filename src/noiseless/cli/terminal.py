"""What the commands show: results on standard output, everything else on standard error."""

import io
import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import click

from noiseless import waiting
from noiseless.waiting import inert


def allow_any_character() -> None:
    """Make redirected text UTF-8, as tables are. Windows would use a code page with no Greek."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def show(text: str) -> None:
    """Print a result."""
    click.echo(inert(text))


def tell(text: str) -> None:
    """Print a message that is not part of the result."""
    # Looked up each time: a progress display swaps the stream in order to print above itself.
    click.echo(inert(text), file=sys.stderr)


def warn(text: str) -> None:
    tell(f"Warning: {' '.join(text.split())}")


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


progress_display = partial(waiting.progress_display, delay=0)
