"""Notes and progress bars. Both go to standard error, which leaves standard output to results."""

import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from tqdm import tqdm

QUIET = ContextVar("quiet", default=False)


def note(message: str) -> None:
    """Tell the user something without breaking a bar that is on screen."""
    if not QUIET.get():
        tqdm.write(message, file=sys.stderr)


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
    on_screen = sys.stderr.isatty() or "ipykernel" in sys.modules
    pace = {"mininterval": 0.2} if on_screen else {"delay": 60, "mininterval": 60, "maxinterval": 60}
    columns, rows = shutil.get_terminal_size()  # tqdm hides its bar on a terminal that reports no size.
    return tqdm(leave=False, ncols=columns - 1, nrows=rows, **pace, **options)
