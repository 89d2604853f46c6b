"""Tables from Python's own containers, and from Hugging Face data sets."""

from collections.abc import Collection, Mapping
from typing import Any

import pandas as pd

from ulmfit.data.cells import plain_name
from ulmfit.data.columns import SPLIT_NAMES, TEXT_NAMES
from ulmfit.errors import require
from ulmfit.progress import some


def is_sequence(value: Any) -> bool:
    return pd.api.types.is_list_like(value) and not isinstance(value, Mapping | pd.DataFrame)


def is_hugging_face(value: Any) -> bool:
    return hasattr(type(value), "to_pandas") and hasattr(value, "features")


def table_of(value: Any, source: str) -> pd.DataFrame:
    """A table from texts, `(texts, labels)`, rows, a dictionary of columns or of splits, or a `Dataset`."""
    if isinstance(value, pd.DataFrame):
        return value
    if is_hugging_face(value):
        return _from_hugging_face(value)
    if isinstance(value, Mapping):
        return _from_mapping(value, source)
    require(is_sequence(value), f"Data must be a name, a path, a table or lists, not a {type(value).__name__}.")
    items = list(value)
    if len(items) == 2 and all(map(is_sequence, items)) and (isinstance(value, tuple) or len(items[0]) > 2):
        return _from_columns(dict(zip(("text", "label"), items, strict=True)), source)
    if items and all(isinstance(item, Mapping) for item in items):
        return pd.DataFrame(items, dtype=object)
    if items and all(map(is_sequence, items)):
        return pd.DataFrame(map(list, items), dtype=object).rename(columns=lambda place: f"column {place + 1}")
    return _from_columns({"text": items}, source)


def _from_mapping(value: Mapping, source: str) -> pd.DataFrame:
    if {"columns", "data"} <= value.keys():  # pandas' "split"
        return pd.DataFrame(value["data"], columns=value["columns"], dtype=object)
    if any(plain_name(name) == "text" and isinstance(cell, str) for name, cell in value.items()):
        return pd.DataFrame([value], dtype=object)  # A single row, whatever its other cells hold
    tables = {name: table_of(part, source) for name, part in value.items() if _holds_rows(part)}
    if any(plain_name(name) in SPLIT_NAMES for name in tables):
        parts = (table if name == "train" else table.assign(split=name) for name, table in tables.items())
        return pd.concat(parts, ignore_index=True)
    if tables:
        require(len(tables) == 1, f"There are several tables in {source}: {some(tables)}. Save the right one alone.")
        return tables.popitem()[1]
    if any(plain_name(name) in TEXT_NAMES and isinstance(cell, str) for name, cell in value.items()):
        return pd.DataFrame([value], dtype=object)  # A single row
    if value and all(isinstance(column, Mapping) for column in value.values()):  # pandas' "columns" or "index"
        table = pd.DataFrame(value, dtype=object)
        return table.T if all(str(name).isdigit() for name in value) else table
    return (
        _from_columns(value, source) if any(map(is_sequence, value.values())) else pd.DataFrame([value], dtype=object)
    )


def _holds_rows(part: Any) -> bool:
    listed = isinstance(part, list) and part and all(isinstance(row, Mapping) for row in part)
    return bool(listed) or isinstance(part, pd.DataFrame) or is_hugging_face(part)


def _from_columns(columns: Mapping[Any, Collection], source: str) -> pd.DataFrame:
    lengths = {name: len(column) if is_sequence(column) else None for name, column in columns.items()}
    sizes = ", ".join(f"{name} has {length or 'none'}" for name, length in lengths.items())
    require(len(set(lengths.values())) == 1, f"The lists of {source} must be of one length, but {sizes}.")
    return pd.DataFrame({name: pd.Series(list(column), dtype=object) for name, column in columns.items()})


def _from_hugging_face(dataset: Any) -> pd.DataFrame:
    """Its classes are stored as numbers, with -1 for none."""
    table = dataset.to_pandas()
    for column, feature in dataset.features.items():
        if names := getattr(getattr(feature, "feature", feature), "names", None):
            named = dict(enumerate(names)).get
            table[column] = [list(map(named, cell)) if is_sequence(cell) else named(cell) for cell in table[column]]
    return table
