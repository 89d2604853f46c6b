"""The errors that ulmfit raises on purpose."""

import math
from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from importlib.util import find_spec
from numbers import Integral, Real
from typing import Any


class UsageError(ValueError):
    """A mistake that the user can mend. The message names the file, row or setting and says what to do."""


class DivergedError(UsageError):
    """Training blew up, so its weights are worthless."""


def did_you_mean(word: str, choices: Iterable[str], prefix: str = "") -> str:
    """A sentence that offers the choice nearest to `word`, or nothing if none is near."""
    folded = {choice.casefold(): choice for choice in choices}
    matches = get_close_matches(word.casefold(), folded, n=1)
    return f" Did you mean {prefix}{folded[matches[0]]}?" if matches else ""


def is_count(value: Any) -> bool:
    return isinstance(value, Integral) and int(value) >= 1


def is_positive(value: Any) -> bool:
    return isinstance(value, Real) and 0 < float(value) < math.inf


def require(condition: object, message: str) -> None:
    """Raise a `UsageError` with `message` unless `condition` holds."""
    if not condition:
        raise UsageError(message)


def import_extra(module: str, extra: str) -> Any:
    """A library that comes with one of this package's extras."""
    require(find_spec(module), f'This needs the library {module}. From a clone, run: pip install ".[{extra}]"')
    return import_module(module)
