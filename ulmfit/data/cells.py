"""A table's cells as text."""

import numbers
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any, Self

import pandas as pd

from ulmfit.errors import require

Row = dict[str, Any]
NumberedCells = tuple[int, list[Any]]  # A row's number as a spreadsheet shows it, and its cells


class Decimal(float):
    """A number from JSON that remembers how it was written, so that the labels 1.1 and 1.10 stay apart."""

    written: str

    @classmethod
    def parse(cls, written: str) -> Self:
        number = cls(written)
        number.written = written
        return number


def is_blank(value: Any) -> bool:
    return not value.strip() if isinstance(value, str) else pd.api.types.is_scalar(value) and bool(pd.isna(value))


def cell_text(value: Any, place: str = "A cell") -> str:
    """A cell as the text that a person would see in it."""
    if isinstance(value, str):
        return value.encode(errors="replace").decode()  # JSON can hold half an emoji, which nothing else accepts.
    if isinstance(value, Decimal):
        return value.written
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    require(pd.api.types.is_scalar(value), f"{place} must hold a single text or number, not a {type(value).__name__}.")
    if pd.isna(value):
        return ""
    # One blank cell makes pandas turn a column of whole numbers into floats.
    whole = isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral) and float(value).is_integer()
    return str(int(value) if whole else value)


def column_texts(table: pd.DataFrame, column: Any, source: str) -> list[str]:
    return [cell_text(value, f'Row {row}, column "{column}" of {source}') for row, value in table[column].items()]


def plain_name(name: Any) -> str:
    """What two spellings of a column's name have in common."""
    return " ".join(str(name).casefold().split())


def listed_texts(texts: str | Iterable[Any]) -> list[str]:
    """One text or many, as a list in one Unicode form."""
    listable = isinstance(texts, Iterable) and not isinstance(texts, Mapping)
    require(listable, f"Give a text, a list or a DataFrame, not a {type(texts).__name__}.")
    listed = enumerate([texts] if isinstance(texts, str) else texts)
    return [unicodedata.normalize("NFC", cell_text(text, f"Text {number}")) for number, text in listed]
