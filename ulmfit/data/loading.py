"""`load`: from a name, a file, a folder or a table to split data."""

import os
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from ulmfit.data import catalog
from ulmfit.data.columns import Names
from ulmfit.data.dataset import TextData, among, by_main_key, main_keys
from ulmfit.data.duplicates import text_key
from ulmfit.data.folders import archive_examples, file_examples, folder_examples
from ulmfit.data.labels import class_counts, names_in, tidied
from ulmfit.data.objects import is_sequence, table_of
from ulmfit.data.splits import validation_keys
from ulmfit.data.tables import HELD_OUT, SPLIT_WORDS, UNKNOWN, Examples, Layout, table_examples
from ulmfit.errors import UsageError, did_you_mean, require
from ulmfit.progress import some

type Source = str | os.PathLike[str] | pd.DataFrame | TextData | Collection


def load(
    source: Source,
    text: Names | None = None,
    label: Names | Collection | None = None,
    label_sep: str | None = None,
    *,
    unlabelled: Source | None = None,
    valid_fraction: float = 0.1,
    split_seed: int = 0,
    usual: Layout = UNKNOWN,
) -> TextData:
    """Read texts and labels from a data set's name, a file, a folder, a DataFrame, lists or a Hugging Face data set.

    `text` and `label` each name one or several of a table's columns. Without them, the `usual` ones of a trained model
    are tried, and then they are found. Beside a list of texts, `label` may be the list of labels. `label_sep` stands
    between a text's several labels. `unlabelled` adds texts for the language model. If the source marks no
    validation rows, `valid_fraction` of each class is held out, chosen by `split_seed` and no other seed.
    """
    if not isinstance(source, TextData):
        require(0 < valid_fraction < 1, f"valid_fraction must be between 0 and 1, not {valid_fraction}.")
        require(split_seed >= 0, f"split_seed cannot be negative, and it is {split_seed}.")
        source = list(source) if isinstance(source, Iterator) else source
        if is_sequence(source) and all(map(pd.api.types.is_scalar, source)):  # type: ignore[arg-type]
            labels = next((given for given in (label, text) if is_sequence(given)), None)
            source, text, label = (source, text, label) if labels is None else ((source, labels), None, None)
        name = _name(source)
        examples = _read(source, name, Layout(text, label, label_sep), usual)  # type: ignore[arg-type]
        source = _split(name, examples, valid_fraction, split_seed)
    return source if unlabelled is None else _with_unlabelled(source, unlabelled)


def _name(source: Source) -> str:
    if isinstance(source, str | os.PathLike):
        return str(source)
    return "the DataFrame" if isinstance(source, pd.DataFrame) else "the data"


def _read(source: Any, name: str, asked: Layout, usual: Layout, split: str | None = None) -> Examples:
    if not isinstance(source, str | os.PathLike):
        return table_examples(table_of(source, name), name, asked, usual, split)
    if source in catalog.NAMES:
        return catalog.named_examples(name)
    path = Path(source).expanduser()
    if not (name and os.path.exists(path)):
        hint = did_you_mean(name, catalog.NAMES) or f" The data sets are: {', '.join(catalog.NAMES)}."
        raise UsageError(f'There is no file, folder or data set "{name}".{hint}')
    if path.is_dir():
        return folder_examples(path, asked, usual, split)
    if path.name.endswith((".tgz", ".tar.gz")):
        return archive_examples(path, split)
    return file_examples(path, asked, usual, split)


def _split(name: str, examples: Examples, valid_fraction: float, seed: int) -> TextData:
    frame, notes = _tidy(examples, name), examples.notes
    no_label = frame["label"].isna() & (frame["split"] != "unlabelled")
    if no_label.any() and not no_label.all():
        rows = some(frame["row"][no_label])
        notes.append(f"Rows with no label ({no_label.sum():,}) serve only as text for a language model: {rows}.")
    frame.loc[no_label, "split"] = "unlabelled"
    train = frame["split"] == "train"
    if drawn := not (frame["split"] == "valid").any():
        keyed = by_main_key(frame)
        frame.loc[train & keyed["key"].isin(validation_keys(keyed[train], valid_fraction, seed)), "split"] = "valid"
    return TextData(name, frame, [*notes, *_split_notes(frame)], examples.layout, drawn)


def _tidy(examples: Examples, name: str) -> pd.DataFrame:
    """The rows that can be used, each with its text in one Unicode form, its key, and its place in the source."""
    read, notes = examples.frame, examples.notes
    texts = [unicodedata.normalize("NFC", text).strip() for text in read["text"]]
    require(any(texts), f"There are no texts in {name}.")
    labels = tidied([None if row.split == "unlabelled" else row.label for row in read.itertuples()], notes)
    if any(isinstance(label, tuple) for label in labels):  # One table of a folder may have had no row with several.
        labels = [None if label is None else tuple(names_in(label)) for label in labels]
    columns = {"text": texts, "label": labels, "split": list(read["split"]), "row": list(read.index)}
    frame = pd.DataFrame(columns | {"key": list(map(text_key, texts))}, dtype=object)

    blank = frame["text"] == ""
    # These cannot be scored, and as unlabelled rows they would reach the language model.
    unscorable = frame["split"].isin(HELD_OUT) & frame["label"].isna() & ~blank
    for skipped, reason in ((blank, "rows that have no text"), (unscorable, "held-out rows that have no label")):
        if skipped.any():
            notes.append(f"Skipped the {reason}: {some(frame['row'][skipped])}.")
    return frame[~(blank | unscorable)].reset_index(drop=True)


def _with_unlabelled(data: TextData, source: Source) -> TextData:
    """`data` and the texts of `source`, less any that `source` holds out."""
    if isinstance(source, TextData):
        name, rows, notes = source.name, source.language_model_rows(), []
    else:
        examples = _read(source, name := _name(source), UNKNOWN, data.layout, "unlabelled")
        rows, notes = _tidy(examples, name), examples.notes
    rows = rows[~rows["split"].isin(HELD_OUT)]
    rows = rows.assign(text=rows["text"].map(data.layout.marked))  # As a classifier will read them
    added = rows.assign(label=None, split="unlabelled", row=[f"{row} of {name}" for row in rows["row"]])
    frame = pd.concat([data.frame, added.astype(object)], ignore_index=True)
    notes = [*data.notes, *notes, f"Added {len(rows):,} unlabelled texts from {name}."]
    return replace(data, frame=frame, notes=notes, added=data.added + len(rows), _tokens={})


def _split_notes(frame: pd.DataFrame) -> Iterator[str]:
    train, unlabelled = (frame[frame["split"] == split] for split in ("train", "unlabelled"))
    counts = class_counts(frame["label"])
    if len(counts) < len(frame) / 4:  # A slip, or a row of totals, makes a class of its own.
        rows = zip(frame["row"], frame["label"], strict=True)
        if lone := [f"{name} (row {row})" for row, label in rows for name in names_in(label) if counts[name] == 1]:
            yield f"These labels occur only once, so check them: {some(lone)}."
    keys = {"training": set(main_keys(train)), "unlabelled": set(main_keys(unlabelled))}
    for split, word in SPLIT_WORDS.items():
        held_out = frame[frame["split"] == split]
        for other_word, others in keys.items():
            if shared := int(among(held_out, others).sum()):
                yield (
                    f"Overlap: {shared:,} of the {word} texts are also among the {other_word} texts. The splits are "
                    "kept as given, but those texts stay out of the vocabulary and the language model."
                )
        if len(train) and (unseen := sorted(class_counts(held_out["label"]).keys() - class_counts(train["label"]))):
            yield f"Some {word} labels have no training rows, so they cannot be learned: {some(unseen)}."
