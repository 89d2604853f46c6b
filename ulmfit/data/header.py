"""Finding the row that names a table's columns, if there is one, and giving each row below it those names."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import chain, count, islice

from ulmfit.data.cells import NumberedCells, Row, cell_text, is_blank, plain_name
from ulmfit.errors import UsageError
from ulmfit.progress import some

SAMPLE_ROWS, DEEPEST_HEADER = 1000, 20
NUMBER = re.compile(r"[-+]?\d[\d.,:/ -]*")  # Dates and times too


def named_rows(
    rows: Iterator[NumberedCells], source: str, names: Collection[str], notes: list[str]
) -> Iterator[tuple[int, Row]]:
    """The rows below the header, blank ones too. A row that has one of `names` is the likeliest header."""
    start = list(islice(rows, SAMPLE_ROWS))
    shown = [(number, [cell_text(cell).strip() for cell in cells]) for number, cells in start]
    filled = [(number, cells) for number, cells in shown if any(cells)]
    if not filled:
        return
    if (top := header_position(filled, names)) is None:
        first, header = 0, None
        columns = _column_names([""] * Counter(len(cells) for _, cells in filled).most_common(1)[0][0])
        notes.append(f"{source} has no header, so its columns go by number.")
    else:
        first = filled[top][0]
        header = dict(start)[first]
        columns = _column_names(filled[top][1])
        if not any(plain_name(column) in names for column in columns):
            notes.append(f"Took row {first} of {source} as the names of its columns: {some(columns)}.")
        if top:
            notes.append(f"Skipped the rows above the header of {source}: {some(row for row, _ in filled[:top])}.")
    for number, cells in _to_last_cell(chain(start, rows)):
        if number > first and cells == header:
            notes.append(f"Skipped row {number} of {source}, which repeats the header.")
        elif number > first:
            if not all(map(is_blank, cells[len(columns) :])):
                raise UsageError(
                    f"Row {number} of {source} has {len(cells)} cells, but the table has {len(columns)} columns. "
                    "Each column needs a name, and a text with the separator in it needs double quotes around it."
                )
            yield number, dict(zip(columns, cells + [""] * len(columns), strict=False))


def header_position(rows: list[tuple[int, list[str]]], names: Collection[str]) -> int | None:
    """Which of these rows, none of them blank, is the header: the likeliest of those above the first row of data."""
    counts = [sum(map(bool, cells)) for _, cells in rows]
    width = sorted(counts)[len(counts) // 2]
    ranks: dict[int, tuple] = {}
    for position, (number, cells) in enumerate(rows[:DEEPEST_HEADER]):
        if cells == list(map(str, range(len(cells)))) and len(cells) > 1:  # As pandas names unnamed columns
            return position
        if any(cells == rows[earlier][1] for earlier in ranks):
            break
        below = [other for _, other in rows[position + 1 :] if other != cells]
        columns = ([row[i] for row in below if any(row[i : i + 1])] for i in range(len(cells)))
        signs = Counter(_sign(cell, column, names) for cell, column in zip(cells, columns, strict=True) if cell)
        full = counts[position] >= min(2, width) and counts[position] > width / 2  # A title seldom is.
        set_off = position + 1 < len(rows) and rows[position + 1][0] > number + 1  # A title often is.
        known = signs["known"] >= max(1, signs["data"]) and len(cells) >= width
        if full and not known and (signs["data"] or (signs["sentence"] and not signs["name"])):
            if ranks or position > 2 or not set_off:
                break
        elif known or (full and counts[position] > 1):
            ranks[position] = (signs["known"] > 1, full, signs["known"], counts[position], not set_off)
    return max(ranks, key=ranks.__getitem__, default=None)


def _sign(cell: str, below: list[str], names: Collection[str]) -> str:
    """What a cell looks like beside the filled ones below it."""
    if plain_name(cell) in names and below.count(cell) <= 1:
        return "known"
    numeric = sum(bool(NUMBER.fullmatch(other)) for other in below) > len(below) / 2
    if cell in below or (numeric and NUMBER.fullmatch(cell)):
        return "data"
    if numeric or (below and len(set(below)) <= len(below) / 2):
        return "name"
    return "sentence" if len(cell.split()) > 3 else "unclear"


def _column_names(header: list[str]) -> list[str]:
    """A blank name becomes `column 3`, and the second `body` becomes `body (2)`."""
    names: dict[str, None] = {}
    for position, cell in enumerate(header, start=1):
        name = cell or f"column {position}"
        spellings = chain([name], (f"{name} ({number})" for number in count(2)))
        names[next(spelling for spelling in spellings if spelling not in names)] = None
    return list(names)


def _to_last_cell(rows: Iterator[NumberedCells]) -> Iterator[NumberedCells]:
    """`rows`, less the empty lines at their end."""
    last = 0
    for number, cells in rows:
        if cells:
            yield from ((empty, []) for empty in range(last + 1, number))
            yield number, cells
            last = number
