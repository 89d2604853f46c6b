"""From a table's columns to texts, labels and splits."""

import numbers
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from ulmfit.data.files import read_rows
from ulmfit.errors import UsageError, did_you_mean, require

SPLIT_NAMES = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["valid", "validation", "val", "dev"], "valid"),
    "test": "test",
    **dict.fromkeys(["unlabelled", "unlabeled", "unsup"], "unlabelled"),
}
# The columns that can mark a row's split, and what their values mean. The second is fastai's.
SPLIT_COLUMNS = {
    "split": SPLIT_NAMES | {"": "train"},
    "is_valid": dict.fromkeys(["true", "1", "yes"], "valid") | dict.fromkeys(["false", "0", "no", ""], "train"),
}
HELD_OUT = ("valid", "test")
COLUMNS = ["text", "label", "split"]


@dataclass
class Examples:
    """What a source holds: a frame of `COLUMNS`, in which a missing label is "", and how it was read."""

    frame: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    text_column: str = "text"
    label_column: str = "label"


def read_table(path: Path) -> pd.DataFrame:
    """A table file, indexed by row number."""
    rows = dict(read_rows(path))
    require(rows, f"{path} has no rows of data.")
    return pd.DataFrame(list(rows.values()), index=list(rows), dtype=object)


def find_column(table: pd.DataFrame, name: str) -> Any:
    """The column called `name`, or else the first called so in another case, or else None."""
    alike = (column for column in table.columns if str(column).strip().lower() == name.strip().lower())
    return name if name in table.columns else next(alike, None)


def choose_column(table: pd.DataFrame, source: str, role: str, asked: str | None, usual: str | None = None) -> Any:
    """The column that the user asked for, or else the `usual` one, or else the one named after its role."""
    names = [str(asked)] if asked is not None else [usual or role, role]
    for name in names:
        if (column := find_column(table, name)) is not None:
            return column
    columns = list(map(str, table.columns))
    hint = did_you_mean(names[0], columns, f"--{role} ") or f" Name the right one with --{role} ({role}= in Python)."
    raise UsageError(f'{source} has no column "{names[0]}". Its columns are: {", ".join(columns)}.{hint}')


def cell_text(value: Any, place: str) -> str:
    """A cell as the text that a person would see in it."""
    if isinstance(value, str):
        return value.encode(errors="replace").decode()  # JSON can hold half an emoji, which nothing else accepts.
    require(pd.api.types.is_scalar(value), f"{place} must hold a single text or number, not a {type(value).__name__}.")
    if pd.isna(value):
        return ""
    # One blank cell makes pandas turn a column of whole numbers into floats.
    whole = isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral) and float(value).is_integer()
    return str(int(value) if whole else value)


def column_texts(table: pd.DataFrame, column: Any, source: str) -> list[str]:
    """Each cell of a column, as text."""
    require(list(table.columns).count(column) == 1, f'{source} has several columns named "{column}". Rename them.')
    return [cell_text(value, f'Row {row}, column "{column}" of {source}') for row, value in table[column].items()]


def table_texts(table: pd.DataFrame, source: str, asked: str | None, usual: str, role: str = "text") -> list[str]:
    """The cells of the column that `choose_column` picks."""
    return column_texts(table, choose_column(table, source, role, asked, usual), source)


def table_examples(
    table: pd.DataFrame,
    source: str,
    text: str | None = None,
    label: str | None = None,
    split: str | None = None,
    usual: tuple[str, str] = ("text", "label"),
) -> Examples:
    """The examples of a table. `split` overrides the table's own splits, and `usual` names the columns to try first."""
    text_column = choose_column(table, source, "text", text, usual[0])
    if split == "unlabelled":
        label_column, labels = usual[1], [""] * len(table)
    else:
        label_column = choose_column(table, source, "label", label, usual[1])
        require(label_column != text_column, f'Column "{text_column}" of {source} cannot be both text and label.')
        labels = column_texts(table, label_column, source)
    columns = {
        "text": column_texts(table, text_column, source),
        "label": labels,
        "split": split or _splits(table.drop(columns=[text_column, label_column]), source),
    }
    frame = pd.DataFrame(columns, index=table.index, dtype=object)
    return Examples(frame, [], str(text_column), str(label_column))


def _splits(table: pd.DataFrame, source: str) -> list[str] | str:
    """Each row's split, from a `split` column or fastai's `is_valid`."""
    for name, meanings in SPLIT_COLUMNS.items():
        if (column := find_column(table, name)) is not None:
            values = [value.strip().lower() for value in column_texts(table, column, source)]
            for row, value in zip(table.index, values, strict=True):
                if value not in meanings:
                    choices = ", ".join(filter(None, meanings))
                    raise UsageError(f'Row {row} of {source} has "{value}" as its {column}. Use one of: {choices}.')
            return [meanings[value] for value in values]
    return "train"
