"""Reading an Excel workbook."""

import warnings
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

lazy from openpyxl import load_workbook
lazy from openpyxl.utils.escape import unescape

from ulmfit.data.cells import NumberedCells, is_blank
from ulmfit.data.files import open_bytes
from ulmfit.errors import UsageError
from ulmfit.progress import some

SAMPLE_ROWS = 1000


def workbook_cells(path: Path, notes: list[str]) -> Iterator[NumberedCells]:
    """The rows of the longest visible sheet, or of the first to have a thousand. A formula gives its value."""
    with open_bytes(path) as file:
        try:
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # Of styles, which are not needed
                book = load_workbook(file, read_only=True, data_only=True)
            shown = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            starts = {sheet: [row for row in islice(_rows(sheet), SAMPLE_ROWS) if row] for sheet in shown}
            chosen = max(starts, key=lambda sheet: len(starts[sheet]))
            if others := [sheet.title for sheet in shown if starts[sheet] and sheet is not chosen]:
                notes.append(f'Read the sheet "{chosen.title}" of {path}, and not: {some(others)}.')
            width = max(map(len, starts[chosen]), default=0)
            for number, cells in enumerate(_rows(chosen), start=1):
                yield number, cells and cells + [None] * (width - len(cells))
        except (BadZipFile, KeyError, SyntaxError, ValueError) as error:
            raise UsageError(
                f"{path} is not a whole .xlsx workbook, or it has a password. Open it, and save it again with none."
            ) from error


def _rows(sheet: Any) -> Iterator[list[Any]]:
    """Each row up to its last filled cell."""
    sheet.reset_dimensions()  # Some programs state too small a size, and the rest would go unread.
    for row in sheet.iter_rows(values_only=True):
        cells = [unescape(cell).replace("\r\n", "\n") if isinstance(cell, str) else cell for cell in row]
        while cells and is_blank(cells[-1]):
            cells.pop()
        yield cells
