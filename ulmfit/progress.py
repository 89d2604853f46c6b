"""Notes and progress bars. Both go to standard error, which leaves standard output to results."""

import shutil
import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def note(message: str) -> None:
    """Tell the user something without breaking a bar that is on screen."""
    tqdm.write(message, file=sys.stderr)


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
