"""Notes and progress bars. Outside a notebook they go to standard error, which leaves standard output to results."""

import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TextIO

from tqdm import tqdm

QUIET = ContextVar("quiet", default=False)
LOG_SECONDS = 60  # Between the updates that a log file gets


def in_notebook() -> bool:
    return type(sys.stderr).__module__.startswith("ipykernel")


def on_screen() -> bool:
    return sys.stderr.isatty() or in_notebook()


def stream() -> TextIO:
    """A notebook paints standard error red, as if something had gone wrong, and pipes its output nowhere."""
    return sys.stdout if in_notebook() else sys.stderr


def note(message: str, even_if_quiet: bool = False) -> None:
    """Tell the user something without breaking a bar that is on screen."""
    if even_if_quiet or not QUIET.get():
        tqdm.write(message, file=stream())


@contextmanager
def quiet() -> Iterator[None]:
    """Drop the notes of work that is one part of something larger. Its bars still show."""
    earlier = QUIET.set(True)
    try:
        yield
    finally:
        QUIET.reset(earlier)


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def some(items: Iterable[object], most: int = 10) -> str:
    """The first few of `items`, for a message."""
    names = list(map(str, items))
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def bar(**options: Any) -> tqdm:
    """A bar that clears itself when done. A log file, which cannot be cleared, gets an update a minute."""
    pace = {"mininterval": 0.2} if on_screen() else dict.fromkeys(("delay", "mininterval", "maxinterval"), LOG_SECONDS)
    columns, rows = shutil.get_terminal_size()  # tqdm hides its bar on a terminal that reports no size.
    return tqdm(file=stream(), leave=False, ncols=columns - 1, nrows=rows, **pace, **options)
