"""Writing labelled rows as CSV, an Excel workbook or JSON Lines. A user's text stays text in each."""

import csv
import datetime
import json
import re
import zipfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

lazy from openpyxl import Workbook
lazy from openpyxl.cell import WriteOnlyCell

from ulmfit.atomic import check_replaceable, check_writable, replacing
from ulmfit.data.cells import cell_text
from ulmfit.data.labels import shown
from ulmfit.errors import require
from ulmfit.markup import as_text
from ulmfit.predictions.labelled import Labelled, free_names

FORMATS = (".csv", ".xlsx", ".jsonl")
CREATOR = "Predictions by ulmfit"
SHEET_ROWS, CELL_CHARACTERS = 1_048_576, 32_767  # Excel's limits
OUR_FIRST_LINE = re.compile(
    rb'label,(predicted_)*confidence,"?(predicted_)*p_|confidence": [^,]+, "\w*probabilities": \{'
)
NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def check_out(out: Path, source: Path | None) -> None:
    """Refuse a file that is in an unknown format, or that holds anything but earlier predictions."""
    require(out.suffix.lower() in FORMATS, f"--out must end in {', '.join(FORMATS)}, and {out} does not.")
    require(not source or source.resolve() != out.resolve(), f"--out would overwrite {out}, which is the input.")
    check_writable(out.parent)
    check_replaceable(out, "predictions", _holds_predictions)


def _holds_predictions(file: BinaryIO) -> bool:
    if zipfile.is_zipfile(file):
        book = zipfile.Path(file, "docProps/core.xml")
        # A spreadsheet program that saves the file, with a user's corrections in it, adds this name.
        return book.exists() and CREATOR.encode() in book.read_bytes() and b"lastModifiedBy" not in book.read_bytes()
    file.seek(0)
    return bool(OUR_FIRST_LINE.search(file.readline()))


def write(out: Path, labelled: Iterator[Labelled], classes: list[str], separator: str, explained: bool) -> None:
    """Every row and column, and then the predictions. `separator` goes between a text's several labels."""
    with replacing(out) as new:
        if out.suffix.lower() == ".xlsx":
            _write_workbook(new, _table(labelled, classes, separator, explained))
            return
        with open(new, "w", encoding="utf-8", errors="replace", newline="") as file:
            if out.suffix.lower() == ".jsonl":
                file.writelines(map(_json_line, labelled))
            else:
                rows = _table(labelled, classes, separator, explained)
                csv.writer(file).writerows(map(_csv_cell, row) for row in rows)


def _json_line(item: Labelled) -> str:
    answer = item.answer()
    names, values = [*item.columns, *free_names(answer, item.columns)], [*item.cells(), *answer.values()]
    return json.dumps(dict(zip(names, values, strict=True)), default=str) + "\n"


def _table(labelled: Iterator[Labelled], classes: list[str], separator: str, explained: bool) -> Iterator[list[Any]]:
    first = next(labelled)
    added = ["label", "confidence", *(f"p_{name}" for name in classes), *["explanation"] * explained]
    yield [*first.columns, *free_names(added, first.columns)]
    for item in chain([first], labelled):
        chances = [item.confidence, *map(item.probabilities.get, classes)]
        reasons = [item.explanation and item.explanation.strongest()] * explained
        yield [*item.cells(), shown(item.label, separator), *(p and round(p, 6) for p in chances), *reasons]


def _csv_cell(cell: Any) -> Any:
    return cell if type(cell) is float else as_text(_text(cell))


def _text(cell: Any) -> str:
    return json.dumps(cell, ensure_ascii=False, default=str) if isinstance(cell, list | dict) else cell_text(cell)


def _write_workbook(path: Path, rows: Iterator[list[Any]]) -> None:
    def stored(value: Any, number: int) -> Any:
        exact = isinstance(value, float) or (isinstance(value, int) and abs(value) < 10**15)
        if value is None or exact or (isinstance(value, datetime.date) and not getattr(value, "tzinfo", None)):
            return value
        text = NOT_IN_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", _text(value))
        require(len(text) <= CELL_CHARACTERS, f"Row {number} has a text too long for Excel. Write .csv or .jsonl.")
        if not text.startswith(("=", "#")):  # openpyxl takes these for a formula and an error.
            return text
        cell = WriteOnlyCell(sheet, text)
        cell.data_type = "s"
        return cell

    book = Workbook(write_only=True)
    book.properties.creator = CREATOR
    sheet = book.create_sheet("predictions")
    try:
        for number, row in enumerate(rows, start=1):
            require(number <= SHEET_ROWS, f"Excel holds at most {SHEET_ROWS:,} rows. Write .csv or .jsonl.")
            sheet.append([stored(value, number) for value in row])
    finally:
        book.save(path)  # This also deletes openpyxl's temporary copy of the texts.
