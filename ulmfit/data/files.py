"""Reading files, compressed or not, a row at a time."""

import csv
import json
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import fsspec

from ulmfit.errors import UsageError, require

DELIMITERS = {".csv": ",", ".tsv": "\t"}
TABLE_FORMATS = (*DELIMITERS, ".jsonl", ".ndjson")
COMPRESSIONS = (".gz", ".bz2", ".xz", ".zip")
ENCODING = "utf-8-sig"  # UTF-8, with or without the mark that Excel puts first
LONGEST_CELL = 2**28

Row = dict[str, Any]


def file_format(path: Path) -> str:
    """The suffix that names the format: `.csv` for both `a.csv` and `a.csv.gz`."""
    suffix = path.suffix.lower()
    return Path(path.stem).suffix.lower() if suffix in COMPRESSIONS else suffix


def visible(folder: Path, pattern: str = "*") -> list[Path]:
    """What `pattern` matches in `folder`, in a fixed order, less hidden files and folders such as `.DS_Store`."""
    paths = folder.glob(pattern)
    return sorted(path for path in paths if not any(part.startswith(".") for part in path.relative_to(folder).parts))


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a failure to read into a message that names the file."""
    try:
        yield
    except UnicodeError as error:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8 and try again.") from error
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise UsageError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    with reading(path), fsspec.open(path, "rt", compression="infer", encoding=ENCODING, expand=False) as file:
        yield file


def decode(content: bytes, path: Path) -> str:
    with reading(path):
        return content.decode(ENCODING)


def read_rows(path: Path) -> Iterator[tuple[int, Row]]:
    """Each row of a table, with its number as a spreadsheet or an editor shows it. Numbers stay text."""
    kind = file_format(path)
    require(kind in TABLE_FORMATS, f"Cannot read a table from {path}. Save it as CSV, TSV or JSON Lines (.jsonl).")
    with open_text(path) as file:
        yield from _delimited_rows(file, path, DELIMITERS[kind]) if kind in DELIMITERS else _json_rows(file, path)


def delimited_cells(file: TextIO, path: Path, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The number and cells of each row that is not blank."""
    csv.field_size_limit(LONGEST_CELL)
    number = 0
    try:
        for number, cells in enumerate(csv.reader(file, delimiter=delimiter, strict=True), start=1):
            if any(cell.strip() for cell in cells):
                yield number, cells
    except csv.Error as error:
        raise UsageError(f"Cannot read row {number + 1} of {path} ({error}). Check its double quotes.") from error


def _delimited_rows(file: TextIO, path: Path, delimiter: str) -> Iterator[tuple[int, Row]]:
    rows = delimited_cells(file, path, delimiter)
    header = [cell.strip() for cell in next(rows, (0, []))[1]]
    other = set(",;\t") & set(header[0]) if len(header) == 1 else set()
    require(not other, f"The cells of {path} are separated by {''.join(other)!r}. Save it with {delimiter!r} instead.")
    repeated = {name for name in header if name and header.count(name) > 1}
    require(not repeated, f"{path} has several columns named {', '.join(sorted(repeated))}. Rename them.")
    for number, cells in rows:
        if any(cells[len(header) :]):
            raise UsageError(
                f"Row {number} of {path} has {len(cells)} cells, but its header has {len(header)}. The first row "
                f"must name the columns, and a text with {delimiter!r} in it needs double quotes around it."
            )
        if delimiter == "\t" and any("\t" in cell and "\n" in cell for cell in cells):
            raise UsageError(f"A double quote in row {number} of {path} runs on into the rows below. Save it as CSV.")
        yield number, dict(zip(header, cells + [""] * len(header), strict=False))


def _json_rows(file: TextIO, path: Path) -> Iterator[tuple[int, Row]]:
    for number, line in enumerate(file, start=1):
        if not line.strip():
            continue
        try:
            row = json.loads(line, parse_int=str, parse_float=str)
        except json.JSONDecodeError as error:
            raise UsageError(f"Line {number} of {path} is not JSON ({error.msg}). Mend or delete it.") from error
        require(isinstance(row, dict), f'Line {number} of {path} must be an object, such as {{"text": "..."}}.')
        yield number, row
