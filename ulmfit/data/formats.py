"""The rows of a file in any format that holds a table, read one at a time."""

import json
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
lazy from pyarrow import ArrowException
lazy from pyarrow.parquet import ParquetFile

from ulmfit.data.cells import Decimal, Row, is_blank, plain_name
from ulmfit.data.columns import FAMILIAR_NAMES
from ulmfit.data.delimited import SEPARATORS, delimited_cells, evenness, first_cells, first_lines, separator_of
from ulmfit.data.files import file_format, open_bytes, open_text
from ulmfit.data.header import named_rows
from ulmfit.data.objects import table_of
from ulmfit.data.workbooks import workbook_cells
from ulmfit.errors import UsageError, require

USUAL_SEPARATORS = {".csv": ",", ".tsv": "\t", ".tab": "\t"}
JSON_FORMATS = (".json", ".jsonl", ".ndjson")
WORKBOOKS = (".xlsx", ".xlsm")
TABLE_FORMATS = (*USUAL_SEPARATORS, *JSON_FORMATS, *WORKBOOKS, ".parquet")
OTHER_DOCUMENTS = (".xls", ".xlsb", ".ods", ".numbers", ".pdf", ".doc", ".docx", ".rtf")
MOST_BYTES, MOST_ROWS = 2 * 10**9, 5_000_000

Rows = Iterator[tuple[int, Row]]


def read_rows(path: Path, notes: list[str], names: Collection[str] = ()) -> Rows:
    """Each row, with its number as a spreadsheet or an editor shows it. `names` are columns to expect.

    A file with no table in it gives its lines, in a column `text`.
    """
    kind, expected = file_format(path), {"text", *map(plain_name, names)}
    require(kind not in OTHER_DOCUMENTS, f"Cannot read a table from {path}. Save it as CSV or .xlsx.")
    if kind == ".parquet":
        return _parquet_rows(path)
    if kind in WORKBOOKS:
        return named_rows(workbook_cells(path, notes), str(path), {*FAMILIAR_NAMES, *expected}, notes)
    lines = first_lines(path)
    if kind in JSON_FORMATS or (kind not in USUAL_SEPARATORS and _starts_as_json(lines)):
        return _json_rows(path, lines, notes)
    if lines and plain_name(lines[0]) in expected:  # One column. Unless its commas are all quoted, it was typed.
        if evenness(lines, ","):
            return islice(_lines(path, notes, lines[0].strip()), 1, None)
        separator = ","
    else:
        separator = separator_of(lines, USUAL_SEPARATORS.get(kind, "\t"))
        if kind not in USUAL_SEPARATORS and not _is_table(lines, separator, expected):
            return _lines(path, notes)
    return named_rows(delimited_cells(path, separator, notes), str(path), {*FAMILIAR_NAMES, *expected}, notes)


def has_text_column(first_line: str) -> bool:
    """Whether a file that begins so is a table with a column `text`, whatever its suffix says."""
    header = any("text" in map(plain_name, first_cells([first_line], separator)) for separator in SEPARATORS)
    return header or (_starts_as_json([first_line]) and '"text"' in first_line)


def read_table(path: Path, notes: list[str], names: Collection[str] = ()) -> pd.DataFrame:
    """The rows that are not blank, indexed by their numbers."""
    too_large = f"{path} has over {MOST_BYTES / 1e9:g} GB or {MOST_ROWS:,} rows, the most that is loaded. Use a sample."
    require(path.stat().st_size <= MOST_BYTES, too_large)
    rows, size = {}, 0
    for number, row in read_rows(path, notes, names):
        if not all(map(is_blank, row.values())):
            rows[number] = row
            size += sum(len(cell) for cell in row.values() if isinstance(cell, str))
            require(size <= MOST_BYTES and len(rows) <= MOST_ROWS, too_large)
    require(rows, f"{path} has no rows of data.")
    return pd.DataFrame(list(rows.values()), index=list(rows), dtype=object)


def _is_table(lines: list[str], separator: str, expected: Collection[str]) -> bool:
    """Sentences have commas too, so lines are a table only under a known header, or with tabs all the way down."""
    top = set(map(plain_name, first_cells(lines, separator)))
    if not top.isdisjoint(expected) or len(top.intersection(FAMILIAR_NAMES)) > 1:
        return evenness(lines, separator) >= 0.5
    return separator == "\t" and evenness(lines, separator) >= 0.9


def _lines(path: Path, notes: list[str], column: str = "text") -> Rows:
    with open_text(path, notes) as file:
        for number, line in enumerate(file, start=1):
            yield number, {column: line.rstrip("\n")}


def _starts_as_json(lines: list[str]) -> bool:
    return "".join("".join(lines[:3]).split()).removeprefix("[").startswith('{"')


def _json_rows(path: Path, lines: list[str], notes: list[str]) -> Rows:
    """JSON Lines or one JSON document, whatever the file's suffix says."""
    start = [line.strip() for line in lines if line.strip()]
    by_line = len(start) > 1 and start[0].startswith("{") and start[0].endswith("}")
    with open_text(path, notes) as file:
        if not by_line:
            require(path.stat().st_size <= MOST_BYTES, f"{path} is too large for one JSON document. Use JSON Lines.")
            if start:
                table = table_of(_parsed(file.read(), 1, path), str(path))
                rows = table.itertuples(index=False, name=None)  # `to_dict` would forget how a number was written.
                yield from enumerate((dict(zip(table.columns, row, strict=True)) for row in rows), start=1)
            return
        for number, line in enumerate(file, start=1):
            if line.strip():
                row = _parsed(line.strip(), number, path)
                require(isinstance(row, dict), f'Line {number} of {path} must be an object, such as {{"text": "..."}}.')
                yield number, row


def _parsed(text: str, first_line: int, path: Path) -> Any:
    try:
        return json.loads(text, parse_float=Decimal.parse)
    except (ValueError, RecursionError) as error:
        line, cause = first_line + getattr(error, "lineno", 1) - 1, getattr(error, "msg", error)
        raise UsageError(f"Line {line} of {path} is not JSON ({cause}). Mend or delete it.") from error


def _parquet_rows(path: Path) -> Rows:
    with open_bytes(path) as file:
        try:
            batches = ParquetFile(file, buffer_size=2**20, pre_buffer=False).iter_batches(4096)
            yield from enumerate((row for batch in batches for row in batch.to_pylist()), start=1)
        except ArrowException as error:
            raise UsageError(f"{path} is not a whole Parquet file ({error}).") from error
