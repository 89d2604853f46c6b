"""Data kept as a folder per class, or as a table per split."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePath

import pandas as pd

from ulmfit.data.download import members
from ulmfit.data.files import TABLE_FORMATS, decode, file_format, visible
from ulmfit.data.tables import COLUMNS, SPLIT_NAMES, Examples, read_table, table_examples
from ulmfit.errors import require
from ulmfit.progress import some


def folder_examples(folder: Path, text: str | None, label: str | None, usual: tuple[str, str]) -> Examples:
    """Tables such as `train.csv` and `test.csv` if the folder has them, and otherwise its text files."""
    splits = {path: SPLIT_NAMES.get(path.name.split(".")[0].lower()) for path in visible(folder)}
    tables = {path: split for path, split in splits.items() if split and file_format(path) in TABLE_FORMATS}
    if "train" in tables.values():
        parts = [
            table_examples(read_table(path), str(path), text, label, split, usual) for path, split in tables.items()
        ]
        frames = [part.frame.rename(f"{{}} of {path.name}".format) for part, path in zip(parts, tables, strict=True)]
        return replace(parts[list(tables.values()).index("train")], frame=pd.concat(frames))
    files = [path for path in visible(folder, "**/*") if path.is_file()]
    texts = {path.relative_to(folder): path.read_bytes() for path in files if path.suffix.lower() == ".txt"}
    return _text_files([path.relative_to(folder) for path in files], texts, folder)


def archive_examples(archive: Path) -> Examples:
    """The text files of a `.tgz` archive of one folder, such as either edition of IMDB."""
    files = {PurePath(*name.parts[1:]): content for name, content in members(archive)}
    texts = {name: content for name, content in files.items() if name.suffix.lower() == ".txt"}
    return _text_files(sorted(files), texts, archive)


def _text_files(names: Sequence[PurePath], texts: dict, source: Path) -> Examples:
    has_splits = any(SPLIT_NAMES.get(name.parts[0].lower()) == "train" for name in texts if len(name.parts) > 2)
    rows, skipped = {}, []
    for name in names:
        if name in texts and (place := _place(name.parts[:-1], has_splits)):
            rows[name.as_posix()] = (decode(texts[name], source / name), *place)
        else:
            skipped.append(name.as_posix())
    require(rows, f"{source} holds no data. It needs a folder of .txt files for each class, or a train.csv.")
    notes = [f"Skipped what is not a .txt file in a class's folder: {some(skipped)}."] if skipped else []
    return Examples(pd.DataFrame(list(rows.values()), index=list(rows), columns=COLUMNS, dtype=object), notes)


def _place(folders: Sequence[str], has_splits: bool) -> tuple[str, str] | None:
    """The label and split of a file in these nested folders."""
    splits = [SPLIT_NAMES.get(folder.lower()) for folder in folders]
    if "unlabelled" in splits:
        return "", "unlabelled"
    if has_splits:
        return (folders[1], splits[0]) if len(folders) > 1 and splits[0] else None
    return (folders[0], "train") if folders else None
