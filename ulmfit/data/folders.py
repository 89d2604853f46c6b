"""Data kept as a folder per class, or as a table per split."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePath

import pandas as pd

from ulmfit.data.download import members
from ulmfit.data.files import COMPRESSIONS, TABLE_FORMATS, decode, file_format, visible
from ulmfit.data.tables import COLUMNS, SPLIT_NAMES, Examples, read_table, table_examples
from ulmfit.errors import require
from ulmfit.progress import some


def folder_examples(folder: Path, text: str | None, label: str | None, usual: tuple[str, str]) -> Examples:
    """Tables such as `train.csv` and `test.csv` if the folder has them, and otherwise its text files."""
    tables = [path for path in visible(folder) if file_format(path) in TABLE_FORMATS and split_named(path)]
    if "train" in map(split_named, tables):
        return _split_tables(tables, text, label, usual)
    files = [path for path in visible(folder, "**/*") if path.is_file()]
    texts = {path.relative_to(folder): path.read_bytes() for path in files if path.suffix.lower() == ".txt"}
    return _text_files([path.relative_to(folder) for path in files], texts, folder)


def archive_examples(archive: Path) -> Examples:
    """The text files of a `.tgz` archive, such as either edition of IMDB."""
    files = {PurePath(name): content for name, content in members(archive)}
    tops = {name.parts[0] for name in files}
    if len(tops) == 1 and (wrapper := tops.pop()).lower() not in SPLIT_NAMES:
        files = {name.relative_to(wrapper): content for name, content in files.items() if len(name.parts) > 1}
    texts = {name: content for name, content in files.items() if name.suffix.lower() == ".txt"}
    return _text_files(sorted(files), texts, archive)


def split_named(path: Path) -> str | None:
    """The split that a file or folder is named after: `valid` for `dev.csv.gz`, and none for `test.old.csv`."""
    name = path.stem if path.suffix.lower() in COMPRESSIONS else path.name
    return SPLIT_NAMES.get(Path(name).stem.lower())


def _split_tables(tables: list[Path], text: str | None, label: str | None, usual: tuple[str, str]) -> Examples:
    parts: dict[str | None, Examples] = {}
    for path in tables:
        split = split_named(path)
        require(split not in parts, f"{path.parent} has more than one {split} table, {path.name} among them. Keep one.")
        # The training table may mark validation rows of its own.
        part = table_examples(read_table(path), str(path), text, label, None if split == "train" else split, usual)
        parts[split] = replace(part, frame=part.frame.rename(f"{{}} of {path.name}".format))
    others = [path.name for path in visible(tables[0].parent) if path not in tables]
    notes = [f"Skipped what is not named after a split: {some(others)}."] if others else []
    return replace(parts["train"], frame=pd.concat(part.frame for part in parts.values()), notes=notes)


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
