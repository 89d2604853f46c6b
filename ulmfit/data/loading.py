"""`load`: from a name, a file, a folder or a DataFrame to split data."""

import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from ulmfit.data import catalog
from ulmfit.data.dataset import TextData
from ulmfit.data.duplicates import text_key
from ulmfit.data.folders import archive_examples, folder_examples
from ulmfit.data.splits import validation_keys
from ulmfit.data.tables import HELD_OUT, Examples, read_table, table_examples
from ulmfit.errors import UsageError, did_you_mean, require
from ulmfit.progress import some

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame | TextData


def load(
    source: Source,
    text: str | None = None,
    label: str | None = None,
    *,
    valid_fraction: float = 0.1,
    split_seed: int = 0,
    usual_columns: tuple[str, str] = ("text", "label"),
) -> TextData:
    """Read labelled texts from a data set's name, a table, a folder or a DataFrame.

    `text` and `label` name a table's columns; without them, `usual_columns` are tried. If the source marks no
    validation rows, `valid_fraction` of each class is held out, chosen by `split_seed` and no other seed.
    """
    if isinstance(source, TextData):
        return source
    require(0 < valid_fraction < 1, f"valid_fraction must be between 0 and 1, not {valid_fraction}.")
    require(split_seed >= 0, f"split_seed cannot be negative, and it is {split_seed}.")
    name = "the DataFrame" if isinstance(source, pd.DataFrame) else str(source)
    examples = _read(source, name, text, label, usual_columns)
    frame, notes = examples.frame, examples.notes

    blank = frame["text"].map(lambda cell: not cell.strip()).to_numpy(bool)
    require(not blank.all(), f"There are no texts in {name}.")
    # These cannot be scored, and as unlabelled rows they would reach the language model.
    unscorable = (frame["split"].isin(HELD_OUT) & (frame["label"].str.strip() == "")).to_numpy() & ~blank
    for skipped, reason in ((blank, "rows that have no text"), (unscorable, "held-out rows that have no label")):
        if skipped.any():
            notes.append(f"Skipped the {reason}: {some(frame.index[skipped])}.")
    frame = _tidy(frame[~(blank | unscorable)].reset_index(drop=True))
    if respelled := _respellings(frame["label"]):
        frame["label"] = frame["label"].replace(respelled)
        notes.append(f"Merged labels that differ only in case: {some(map(' into '.join, respelled.items()))}.")
    if no_label := int((frame["label"].isna() & (frame["split"] != "unlabelled")).sum()):
        notes.append(f"Rows with no label ({no_label:,}) are used for the language model only.")
    frame.loc[frame["label"].isna(), "split"] = "unlabelled"

    drawn = not (frame["split"] == "valid").any()
    if drawn:
        train = frame["split"] == "train"
        frame.loc[train & frame["key"].isin(validation_keys(frame[train], valid_fraction, split_seed)), "split"] = (
            "valid"
        )
    return TextData(name, frame, [*notes, *_split_notes(frame)], examples.text_column, examples.label_column, drawn)


def _read(source: Source, name: str, text: str | None, label: str | None, usual: tuple[str, str]) -> Examples:
    if isinstance(source, pd.DataFrame):
        return table_examples(source, name, text, label, usual=usual)
    if not isinstance(source, str | os.PathLike):
        raise UsageError(f"Data must be a data set's name, a path or a DataFrame, not a {type(source).__name__}.")
    if source in catalog.NAMES:
        return catalog.named_examples(name)
    path = Path(source).expanduser()
    if not (name and path.exists()):
        hint = did_you_mean(name, catalog.NAMES) or f" The data sets are: {', '.join(catalog.NAMES)}."
        raise UsageError(f'There is no file, folder or data set "{name}".{hint}')
    if path.is_dir():
        return folder_examples(path, text, label, usual)
    if path.name.endswith((".tgz", ".tar.gz")):
        return archive_examples(path)
    return table_examples(read_table(path), name, text, label, usual=usual)


def _tidy(frame: pd.DataFrame) -> pd.DataFrame:
    """Give each text one Unicode form and its key, and each missing label the value None."""
    texts = [unicodedata.normalize("NFC", text) for text in frame["text"]]
    labels = [
        None if split == "unlabelled" else unicodedata.normalize("NFC", label).strip() or None
        for label, split in zip(frame["label"], frame["split"], strict=True)
    ]
    columns = {"text": texts, "label": labels, "split": frame["split"], "key": list(map(text_key, texts))}
    return pd.DataFrame(columns, dtype=object)


def _respellings(labels: pd.Series) -> dict[str, str]:
    """The most common spelling of each label that is spelled in another."""
    commonest_first = labels.value_counts(sort=False).sort_values(ascending=False, kind="stable").index
    usual = {label.casefold(): label for label in reversed(commonest_first)}
    return {label: usual[label.casefold()] for label in commonest_first if usual[label.casefold()] != label}


def _split_notes(frame: pd.DataFrame) -> Iterator[str]:
    train, unlabelled = (frame[frame["split"] == split] for split in ("train", "unlabelled"))
    for split, word in (("valid", "validation"), ("test", "test")):
        held_out = frame[frame["split"] == split]
        for others, other_word in ((train, "training"), (unlabelled, "unlabelled")):
            if shared := int(held_out["key"].isin(set(others["key"])).sum()):
                yield (
                    f"Overlap: {shared:,} of the {word} texts are also among the {other_word} texts. The splits are "
                    "kept as given, but those texts stay out of the vocabulary and the language model."
                )
        if len(train) and (unseen := sorted(set(held_out["label"]) - set(train["label"]))):
            yield f"Some {word} labels have no training rows, so they cannot be learned: {some(unseen)}."
