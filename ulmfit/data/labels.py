"""Labels. A row's label is a string, or a sorted tuple of them if a text can have several, or else None."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ulmfit.data.cells import cell_text, column_texts, is_blank
from ulmfit.data.columns import NO, YES
from ulmfit.data.objects import is_sequence
from ulmfit.errors import require
from ulmfit.markup import one_line
from ulmfit.progress import some

type Label = str | Sequence[str]

SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|(DIV/0|VALUE|REF|NUM|NULL)!)")


def read_labels(table: pd.DataFrame, columns: list[Any], separator: str | None, source: str) -> list[Label | None]:
    """From one column of names, of lists, or of names with `separator` between them, or from several 0/1 columns."""
    require(separator != "", "The label separator is empty.")
    if len(columns) > 1:
        return _from_flags(table, columns, source)
    if not columns:
        return [None] * len(table)
    cells = table[columns[0]]
    if not separator and not any(map(is_sequence, cells)):
        return column_texts(table, columns[0], source)  # type: ignore[return-value]

    def names(row: Any, cell: Any) -> list[str]:
        place = f'Row {row}, column "{columns[0]}" of {source}'
        if is_sequence(cell):
            return [cell_text(name, place) for name in cell]
        return cell_text(cell, place).split(separator) if separator else [cell_text(cell, place)]

    return [None if is_blank(cell) else tuple(names(row, cell)) for row, cell in cells.items()]


def _from_flags(table: pd.DataFrame, columns: list[Any], source: str) -> list[Label | None]:
    """A row of zeros has no class, which is an answer. A row of blanks has not been labelled."""
    flags = [[cell.strip().lower() for cell in column_texts(table, column, source)] for column in columns]
    labels: list[Label | None] = []
    for row, *values in zip(table.index, *flags, strict=True):
        for column, value in zip(columns, values, strict=True):
            require(
                value in (*YES, *NO, ""),
                f'Row {row} of {source} has "{value}" under {column}. With several label columns, each holds 0 or 1.',
            )
        chosen = (str(column) for column, value in zip(columns, values, strict=True) if value in YES)
        labels.append(tuple(chosen) if any(values) else None)
    return labels


def names_in(label: Label | None) -> Sequence[str]:
    return [label] if isinstance(label, str) else label or ()


def class_counts(labels: Iterable[Label | None]) -> Counter[str]:
    return Counter(name for label in labels for name in names_in(label))


def renamed(label: Label | None, names: Mapping[str, str]) -> Label | None:
    """`label` with each name changed as `names` says. A name that becomes empty is no label."""
    if label is None or isinstance(label, str):
        return names.get(label or "", label) or None
    lost = [name for name in label if name.strip() and names.get(name) == ""]
    kept = tuple(sorted({names.get(name, name) for name in label} - {""}))
    return None if lost and not kept else kept


def folded(name: str) -> str:
    """What two spellings of one class have in common. Case, a full stop and the letters' width are left out."""
    return unicodedata.normalize("NFKC", name).casefold().removesuffix(".")


def spellings(labels: Iterable[Label | None], classes: Iterable[str]) -> dict[str, str]:
    """For each name among `labels`, how a model with these `classes` spells it, or else the name itself."""
    known = {folded(name): name for name in classes}
    return {name: known.get(folded(name), name) for name in class_counts(labels)}


def tidied(labels: Sequence[Label | None], notes: list[str]) -> list[Label | None]:
    """`labels` with one spelling for each class, its most common, and with no stray spaces."""
    plain = {name: one_line(unicodedata.normalize("NFC", name)) for name in class_counts(labels)}
    if failed := [name for name in plain if SPREADSHEET_ERROR.fullmatch(plain[name])]:
        notes.append(f"Took a spreadsheet's errors as no label: {some(failed)}.")
        plain |= dict.fromkeys(failed, "")
    labels = [renamed(label, plain) for label in labels]
    commonest_first = [name for name, _ in class_counts(labels).most_common()]
    usual = {folded(name): name for name in reversed(commonest_first)}
    if merged := {name: usual[folded(name)] for name in commonest_first if usual[folded(name)] != name}:
        notes.append(f"Merged labels that are nearly the same: {some(map(' into '.join, merged.items()))}.")
    notes.extend(_separator_hints(usual))
    return [renamed(label, merged) for label in labels]


def _separator_hints(classes: Mapping[str, str]) -> Iterator[str]:
    for separator in ";|,":
        for plain, name in classes.items():
            if separator in plain and all(part.strip() in classes for part in plain.split(separator)):
                yield f'"{name}" is taken as one class. If it is several labels, give --label-sep "{separator}".'
                return


def indicators(labels: Sequence[Label | None], classes: Sequence[str]) -> np.ndarray:
    """A row for each text and a column for each class, true where the text has that class."""
    columns = {name: column for column, name in enumerate(classes)}
    table = np.zeros((len(labels), len(classes)), bool)
    for row, label in zip(table, labels, strict=True):
        row[[columns[name] for name in names_in(label) if name in columns]] = True
    return table


def shown(label: Label | None, separator: str = "; ") -> str:
    return separator.join(names_in(label))
