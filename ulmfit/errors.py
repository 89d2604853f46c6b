"""The errors that ulmfit raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches


class UsageError(ValueError):
    """A mistake that the user can mend. The message names the file, row or setting and says what to do."""


class DivergedError(UsageError):
    """Training blew up, so its weights are worthless."""


def did_you_mean(word: str, choices: Iterable[str], prefix: str = "") -> str:
    """A sentence that offers the choice nearest to `word`, or nothing if none is near."""
    folded = {choice.casefold(): choice for choice in choices}
    matches = get_close_matches(word.casefold(), folded, n=1)
    return f" Did you mean {prefix}{folded[matches[0]]}?" if matches else ""


def require(condition: object, message: str) -> None:
    """Raise a `UsageError` with `message` unless `condition` holds."""
    if not condition:
        raise UsageError(message)
