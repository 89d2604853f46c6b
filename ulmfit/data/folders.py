"""Data on disk: one table, a table for each split, or a folder for each class."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePath

import pandas as pd

from ulmfit.data.columns import SPLIT_NAMES
from ulmfit.data.download import members
from ulmfit.data.files import COMPRESSIONS, decode, file_format, visible
from ulmfit.data.formats import TABLE_FORMATS, read_table
from ulmfit.data.tables import COLUMNS, HELD_OUT, UNKNOWN, Examples, Layout, table_examples
from ulmfit.errors import require
from ulmfit.progress import some


def file_examples(path: Path, asked: Layout = UNKNOWN, usual: Layout = UNKNOWN, split: str | None = None) -> Examples:
    notes: list[str] = []
    examples = table_examples(read_table(path, notes, [*asked.names, *usual.names]), str(path), asked, usual, split)
    return replace(examples, notes=notes + examples.notes)


def folder_examples(folder: Path, asked: Layout, usual: Layout, split: str | None = None) -> Examples:
    """Tables such as `train.csv` and `test.csv` if the folder has them, and otherwise its text files."""
    tables = [path for path in visible(folder) if split_named(path) and file_format(path) in TABLE_FORMATS]
    if "train" in map(split_named, tables):
        return _split_tables(tables, asked, usual)
    files = [path for path in visible(folder, "**/*") if path.is_file()]
    texts = {path.relative_to(folder): path.read_bytes() for path in files if path.suffix.lower() == ".txt"}
    return _text_files([path.relative_to(folder) for path in files], texts, folder, split)


def archive_examples(archive: Path, split: str | None = None) -> Examples:
    """The text files of a `.tgz` archive, such as either edition of IMDB."""
    files = {PurePath(name): content for name, content in members(archive)}
    tops = {name.parts[0] for name in files}
    if len(tops) == 1 and (wrapper := tops.pop()).lower() not in SPLIT_NAMES:
        files = {name.relative_to(wrapper): content for name, content in files.items() if len(name.parts) > 1}
    texts = {name: content for name, content in files.items() if name.suffix.lower() == ".txt"}
    return _text_files(sorted(files), texts, archive, split)


def split_named(path: Path) -> str | None:
    """The split that a file or folder is named after: `valid` for `dev.csv.gz`, and none for `test.old.csv`."""
    name = path.stem if path.suffix.lower() in COMPRESSIONS else path.name
    return SPLIT_NAMES.get(Path(name).stem.lower())


def _split_tables(tables: list[Path], asked: Layout, usual: Layout) -> Examples:
    parts: dict[str | None, Examples] = {}
    for path in sorted(tables, key=lambda path: split_named(path) != "train"):
        split = split_named(path)
        require(split not in parts, f"{path.parent} has more than one {split} table, {path.name} among them. Keep one.")
        # The training table may mark validation rows of its own, and the others follow its layout.
        part = file_examples(path, asked, parts["train"].layout, split) if parts else file_examples(path, asked, usual)
        parts[split] = replace(part, frame=part.frame.rename(f"{{}} of {path.name}".format))
    others = [path.name for path in visible(tables[0].parent) if path not in tables]
    notes = [sentence for part in parts.values() for sentence in part.notes]
    notes += [f"Skipped what is not named after a split: {some(others)}."] if others else []
    return replace(parts["train"], frame=pd.concat(parts[split_named(path)].frame for path in tables), notes=notes)


def _text_files(names: Sequence[PurePath], texts: dict, source: Path, split: str | None = None) -> Examples:
    has_splits = any(SPLIT_NAMES.get(name.parts[0].lower()) == "train" for name in texts if len(name.parts) > 2)
    rows, skipped = {}, []
    recoded: list[str] = []
    for name in names:
        place = _place(name.parts[:-1], has_splits)
        if split:  # Unlabelled texts need no class's folder, but what is named as held out stays so.
            place = "", next((own for part in name.parts if (own := split_named(Path(part))) in HELD_OUT), split)
        if name in texts and place:
            rows[name.as_posix()] = (decode(texts[name], source / name, recoded), *place)
        else:
            skipped.append(name.as_posix())
    other_layout = "or a train.csv" if source.is_dir() else "so unpack it if it holds tables"
    require(rows, f"{source} holds no data. It needs a folder of .txt files for each class, {other_layout}.")
    notes = [f"Skipped what is not a .txt file in a class's folder: {some(skipped)}."] if skipped else []
    notes += [recoded[0] + f" {len(recoded) - 1:,} more files are not UTF-8." * (len(recoded) > 1)] if recoded else []
    return Examples(pd.DataFrame(list(rows.values()), index=list(rows), columns=COLUMNS, dtype=object), notes)


def _place(folders: Sequence[str], has_splits: bool) -> tuple[str, str] | None:
    """The label and split of a file in these nested folders."""
    splits = [SPLIT_NAMES.get(folder.lower()) for folder in folders]
    if "unlabelled" in splits:
        return "", "unlabelled"
    if has_splits:
        return (folders[1], splits[0]) if len(folders) > 1 and splits[0] else None
    return (folders[0], "train") if folders else None
