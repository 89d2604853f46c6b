"""Rows to label, in blocks of bounded size."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ulmfit.data.cells import Row
from ulmfit.data.columns import Columns, Names
from ulmfit.data.files import decode, file_format, reading, visible
from ulmfit.data.formats import USUAL_SEPARATORS, WORKBOOKS, Rows, read_rows
from ulmfit.data.tables import Layout, joined_texts
from ulmfit.errors import require
from ulmfit.progress import note

# Enough rows for batches of nearly one length, and few enough that their memory is small beside the model's
BLOCK_ROWS, BLOCK_CHARACTERS = 8192, 4_000_000


@dataclass(frozen=True)
class Block:
    columns: list[str]  # Those of the whole table
    rows: list[Row]
    texts: list[str]


def blocks_of(texts: list[str], file: Path | None, asked: Names | None, usual: Layout) -> Iterator[Block]:
    """`texts`, and then the rows of `file`, which is standard input if it is `-`."""
    for number, block in enumerate(_file_blocks(file, asked, usual) if file else [Block(["text"], [], [])]):
        if texts and not number:
            columns = list(dict.fromkeys(["text", *block.columns]))
            yield Block(columns, [{"text": text} for text in texts], texts)
        yield block


def _file_blocks(file: Path, asked: Names | None, usual: Layout) -> Iterator[Block]:
    if file.is_dir():
        notes: list[str] = []
        yield from _table_blocks(_folder_rows(file, notes), ["file", "text"], str(file), notes, "text", usual)
    elif str(file) != "-" and (file.is_file() or not file.exists()):
        yield from _path_blocks(file, asked, usual)
    else:  # A pipe can be read only once, and finding its encoding and its layout takes several looks.
        with tempfile.TemporaryDirectory() as scratch:
            copy = Path(scratch, "standard-input")
            with open(copy, "wb") as spool:
                shutil.copyfileobj(sys.stdin.buffer if str(file) == "-" else file.open("rb"), spool)
            yield from _path_blocks(copy, asked, usual)


def _folder_rows(folder: Path, notes: list[str]) -> Rows:
    for number, path in enumerate(filter(Path.is_file, visible(folder, "**/*.[tT][xX][tT]")), start=1):
        with reading(path):
            text = decode(path.read_bytes(), path, notes)
        yield number, {"file": path.relative_to(folder).as_posix(), "text": text}


def _path_blocks(path: Path, asked: Names | None, usual: Layout) -> Iterator[Block]:
    notes: list[str] = []
    expected = [*Layout(asked).names, *usual.names]
    # A JSON row names its own columns, so only a first pass can list them all.
    has_header = file_format(path) in (*USUAL_SEPARATORS, *WORKBOOKS, ".parquet")
    names = [] if has_header else list({name: None for _, row in read_rows(path, [], expected) for name in row})
    return _table_blocks(read_rows(path, notes, expected), names, str(path), notes, asked, usual)


def _table_blocks(
    table_rows: Rows, names: list[str], source: str, notes: list[str], asked: Names | None, usual: Layout
) -> Iterator[Block]:
    chosen = None
    for rows in _bounded(table_rows):
        names = names or list(next(iter(rows.values())))
        table = pd.DataFrame(list(rows.values()), index=list(rows), columns=names, dtype=object)
        if chosen is None:
            columns = Columns(table, source, notes)
            chosen = columns.texts(asked, usual.text, columns.present(usual.label))
        while notes:
            note(notes.pop(0))
        yield Block(names, list(rows.values()), joined_texts(table, chosen, source))
    require(chosen, f"There are no rows to label in {source}.")


def _bounded(rows: Rows) -> Iterator[dict[int, Row]]:
    block, characters = {}, 0
    for number, row in rows:
        block[number] = row
        characters += sum(len(cell) for cell in row.values() if isinstance(cell, str))
        if len(block) == BLOCK_ROWS or characters >= BLOCK_CHARACTERS:
            yield block
            block, characters = {}, 0
    if block:
        yield block
