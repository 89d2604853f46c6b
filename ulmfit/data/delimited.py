"""CSV and its kin, with any of the usual separators."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from ulmfit.data.cells import NumberedCells
from ulmfit.data.files import open_text
from ulmfit.errors import UsageError

SEPARATORS = "\t;|,"  # Of two that fit as well, the one that is rarer in sentences comes first.
EXCEL_HINT = re.compile(r'"?sep=(.)"?[\s,;]*')
LONGEST_CELL = 2**28
SAMPLE_LINES = 200


def first_lines(path: Path) -> list[str]:
    with open_text(path, []) as file:
        return list(islice(file, SAMPLE_LINES))


def separator_of(lines: list[str], usual: str) -> str:
    """The separator that gives the most rows one width, if it does so for half of them, or else the `usual` one."""
    if lines and (hint := EXCEL_HINT.fullmatch(lines[0])):
        return hint[1]
    best = max(SEPARATORS, key=lambda separator: evenness(lines, separator))
    return best if evenness(lines, best) >= 0.5 else usual


def evenness(lines: list[str], separator: str) -> float:
    """The share of rows that have the most common number of cells, not counting one. Tabs may come with no quoting."""
    shares = [0.0]
    for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_NONE) if separator == "\t" else (csv.QUOTE_MINIMAL,):
        widths = [len(cells) for cells in _reader(lines, separator, quoting=quoting) if cells]
        shares += [count / len(widths) for width, count in Counter(widths).items() if width > 1]
    return max(shares)


def delimited_cells(path: Path, separator: str, notes: list[str]) -> Iterator[NumberedCells]:
    unquoted = separator == "\t" and _has_no_quoting(path)
    with open_text(path, notes) as file:
        # A spreadsheet obeys this line, and gives it no row.
        lines = (line for number, line in enumerate(file) if number or not EXCEL_HINT.fullmatch(line))
        yield from _unquoted(lines) if unquoted else quoted_cells(lines, path, separator)


def quoted_cells(lines: Iterable[str], path: Path, separator: str) -> Iterator[NumberedCells]:
    rows, number = _reader(lines, separator, strict=True), 0
    try:
        for number, cells in enumerate(rows, start=1):
            yield number, cells
    except csv.Error as error:
        raise UsageError(f"Cannot read row {number + 1} of {path} ({error}). Check its double quotes.") from error


def first_cells(lines: list[str], separator: str) -> list[str]:
    return next(_reader(filter(str.strip, lines), separator), [])


def _reader(lines: Iterable[str], separator: str, **options: Any) -> Iterator[list[str]]:
    csv.field_size_limit(LONGEST_CELL)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, **options)


def _unquoted(lines: Iterable[str]) -> Iterator[NumberedCells]:
    return enumerate((line.rstrip("\n").split("\t") if line != "\n" else [] for line in lines), start=1)


def _has_no_quoting(path: Path) -> bool:
    """Many programs write tabs with no quoting. A text that opens with a quote then swallows the rows below it."""
    try:
        with open_text(path, []) as file:
            for number, cells in quoted_cells(file, path, "\t"):
                if any("\t" in cell and "\n" in cell for cell in cells):
                    raise UsageError(f"A double quote in row {number} of {path} runs on into other rows. Delete it.")
    except UsageError:
        with open_text(path, []) as file:
            # If a line has no tab, it is a title above the rest, or else part of a quoted cell.
            widths = (len(cells) for _, cells in _unquoted(file) if cells)
            width = next((width for width in widths if width > 1), 1)
            if any(other != width for other in widths):
                raise
        return True
    return False
