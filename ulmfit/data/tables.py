"""From a table's columns to texts, labels and splits."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from ulmfit.data.cells import column_texts
from ulmfit.data.columns import SPLIT_COLUMNS, Columns, Names
from ulmfit.data.labels import read_labels
from ulmfit.errors import UsageError, require
from ulmfit.progress import note

SPLIT_WORDS = {"valid": "validation", "test": "test"}
HELD_OUT = tuple(SPLIT_WORDS)
COLUMNS = ["text", "label", "split"]
FIELD_MARKER = re.compile(r"xxfld \d+")


@dataclass(frozen=True)
class Layout:
    """Where a table keeps its texts and labels. What is None is to be found."""

    text: Names | None = None
    label: Names | None = None
    label_sep: str | None = None

    def to_json(self) -> dict[str, Any]:
        return {"columns": [self.text, self.label], "label_sep": self.label_sep}

    @property
    def names(self) -> list[str]:
        parts = [part.split(",") if isinstance(part, str) else part for part in (self.text, self.label)]
        return [str(name) for part in parts if isinstance(part, Sequence) for name in part]

    def marked(self, text: str) -> str:
        """Where texts have several columns, a plain text is taken as the last of them."""
        if self.text is None or isinstance(self.text, str) or FIELD_MARKER.match(text):
            return text
        return join_fields([*[""] * (len(self.text) - 1), text])


UNKNOWN = Layout()


@dataclass
class Examples:
    """What a source holds: a frame of `COLUMNS`, indexed by where each row came from, and how it was read."""

    frame: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    layout: Layout = field(default=Layout("text", "label"))


def join_fields(fields: Sequence[str]) -> str:
    """Several texts as one, with fastai's marker before each."""
    if len(fields) == 1 or not any(map(str.strip, fields)):
        return fields[0]
    return " ".join(f"xxfld {position} {text.strip()}".strip() for position, text in enumerate(fields, start=1))


def fields_of(text: str) -> list[str]:
    """The reverse of `join_fields`."""
    return FIELD_MARKER.split(text)[1:] if FIELD_MARKER.match(text) else [text]


def readable(text: str) -> str:
    """`text` for people, with bars in place of any field markers."""
    return " | ".join(filter(None, map(str.strip, fields_of(text)))) if FIELD_MARKER.match(text) else text


def joined_texts(table: pd.DataFrame, columns: list[Any], source: str) -> list[str]:
    return list(map(join_fields, zip(*(column_texts(table, column, source) for column in columns), strict=True)))


def table_texts(table: pd.DataFrame, usual: Layout) -> list[str]:
    """The texts of a DataFrame, for a model that was trained on the `usual` layout."""
    columns = Columns(table, "the DataFrame", [])
    chosen = columns.texts(None, usual.text, columns.present(usual.label))
    for sentence in columns.notes:
        note(sentence)
    return joined_texts(table, chosen, columns.source)


def table_examples(
    table: pd.DataFrame, source: str, asked: Layout = UNKNOWN, usual: Layout = UNKNOWN, split: str | None = None
) -> Examples:
    """The examples of a table. The `usual` layout is tried where none is `asked` for. `split` overrides the table's."""
    require(len(table), f"There are no rows in {source}.")
    columns = Columns(table, source, [])
    labels = columns.present(usual.label) if split == "unlabelled" else columns.named_labels(asked.label, usual.label)
    texts = columns.texts(asked.text, usual.text, labels)
    if asked.label is None:
        labels = [column for column in labels if column not in texts]
    if split == "unlabelled":
        labels = []
    elif not (labels or split):  # A table of one split has the training table's label column, or none.
        labels = columns.likely_labels(texts)
    for column in set(texts) & set(labels):
        raise UsageError(f'Column "{column}" of {source} cannot be both text and label.')
    separator = usual.label_sep if asked.label_sep is None else asked.label_sep
    splits = _splits(replace(columns, table=table.drop(columns=[*texts, *labels])))
    if split == "unlabelled":  # Rows that it marks as held out must not become text to learn from.
        splits = [own if own in HELD_OUT else split for own in splits]
    cells = {
        "text": joined_texts(table, texts, source),
        "label": read_labels(table, labels, separator, source),
        "split": splits if split in (None, "unlabelled") else split,
    }
    layout = Layout(_names(texts), _names(labels) or "label", separator)
    return Examples(pd.DataFrame(cells, index=table.index, dtype=object), columns.notes, layout)


def _names(columns: list[Any]) -> Names:
    return str(columns[0]) if len(columns) == 1 else list(map(str, columns))


def _splits(columns: Columns) -> list[str]:
    """Each row's split, from a `split` column or, where that says nothing, fastai's `is_valid`."""
    table, source, splits = columns.table, columns.source, [""] * len(columns.table)
    for name, meanings in SPLIT_COLUMNS.items():
        if (column := columns.find(name)) is not None:
            values = [value.strip().lower() for value in column_texts(table, column, source)]
            for row, value in zip(table.index, values, strict=True):
                if value not in meanings:
                    choices = ", ".join(filter(None, meanings))
                    raise UsageError(f'Row {row} of {source} has "{value}" as its {column}. Use one of: {choices}.')
            splits = [split or (value and meanings[value]) for split, value in zip(splits, values, strict=True)]
    return [split or "train" for split in splits]
