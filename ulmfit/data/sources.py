"""The texts of a pretraining corpus, read one at a time."""

import heapq
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from hashlib import blake2b
from itertools import chain
from pathlib import Path
from random import Random
from typing import IO, Any

import pandas as pd

from ulmfit.data import catalog
from ulmfit.data.cells import cell_text, plain_name
from ulmfit.data.columns import SPLIT_COLUMNS
from ulmfit.data.dataset import TextData
from ulmfit.data.files import file_format, open_text, visible
from ulmfit.data.folders import split_named
from ulmfit.data.formats import TABLE_FORMATS, has_text_column, read_rows
from ulmfit.data.loading import Source, load
from ulmfit.data.tables import HELD_OUT
from ulmfit.errors import UsageError, require
from ulmfit.progress import note, some

LONGEST_LINE = 20_000
PASSAGE_WORDS = 300


@dataclass(frozen=True)
class FileTexts:
    """The `text` column of a table, or the lines of any other file."""

    path: Path
    keep_held_out: bool = True

    def __str__(self) -> str:
        return str(self.path)

    @property
    def size(self) -> float:
        return self.path.stat().st_size

    @property
    def stamp(self) -> str:
        """What changes when the texts do."""
        return f"{self.path.resolve()}, {self.size} bytes, changed at {self.path.stat().st_mtime_ns}"

    def __iter__(self) -> Iterator[str]:
        notes: list[str] = []
        if not (table := file_format(self.path) in TABLE_FORMATS):
            with open_text(self.path, notes) as file:
                if not (table := has_text_column(first := file.readline(LONGEST_LINE))):
                    yield from chain([first], lines_of(file))
        if table:
            yield from _table_texts(read_rows(self.path, notes), str(self), self.keep_held_out)
        for sentence in dict.fromkeys(notes):
            note(sentence)


@dataclass(frozen=True)
class LoadedTexts:
    """Texts that are in memory already."""

    name: str
    texts: list[str]

    def __str__(self) -> str:
        return self.name

    @property
    def size(self) -> float:
        return sum(map(len, self.texts))

    @property
    def stamp(self) -> str:
        return digest_of(self.texts)

    def __iter__(self) -> Iterator[str]:
        return iter(self.texts)


type Sources = list[FileTexts | LoadedTexts]


def corpus_sources(corpus: Source | Iterable[Source], keep_held_out: bool, ignore: Iterable[Path] = ()) -> Sources:
    """The parts of a corpus. A folder stands for the files in it, less those under `ignore`.

    What is marked as validation or test text, by a column or by its name within a folder, is left out unless kept.
    """
    sources: Sources = []
    for part in [corpus] if isinstance(corpus, str | os.PathLike | pd.DataFrame | TextData) else corpus:
        if isinstance(part, pd.DataFrame):
            rows = enumerate(part.to_dict("records"))
            sources.append(LoadedTexts("the DataFrame", list(_table_texts(rows, "the DataFrame", keep_held_out))))
        elif isinstance(part, TextData) or part in catalog.NAMES:
            data = load(part)
            sources.append(LoadedTexts(data.name, list(data.language_model_rows()["text"])))
        elif not isinstance(part, str | os.PathLike):
            raise UsageError(f"A corpus is files or tables, not a {type(part).__name__}.")
        else:
            path = Path(part).expanduser()
            require(path.exists(), f'There is no file, folder or data set "{part}".')
            files = _files_in(path, keep_held_out, ignore) if path.is_dir() else [path]
            sources += [FileTexts(file, keep_held_out) for file in files]
    require(sources, "The corpus has no files. Give text files, or a folder of them.")
    return sources


def read_texts(sources: Sources) -> Iterator[str]:
    """The texts that are not blank."""
    return (text for source in sources for text in source if text.strip())


def lines_of(file: IO[str]) -> Iterator[str]:
    return iter(partial(file.readline, LONGEST_LINE), "")


def digest_of(texts: Iterable[str]) -> str:
    digest = blake2b(digest_size=16)
    for text in texts:
        digest.update(f"{text}\0".encode(errors="replace"))
    return digest.hexdigest()


def passages_of(text: str) -> list[str]:
    """A long text in equal parts, and a short one as it is."""
    words = text.split()
    if (parts := -(-len(words) // PASSAGE_WORDS)) <= 1:
        return [text.strip()]
    return [" ".join(words[part * len(words) // parts : (part + 1) * len(words) // parts]) for part in range(parts)]


def sample_texts(texts: Iterable[str], most: int) -> list[str]:
    """A random sample in a random order, the same each time. Only the sample is held in memory."""
    lots = Random(0)
    return heapq.nsmallest(most, texts, key=lambda _: lots.random())


def _files_in(folder: Path, keep_held_out: bool, ignore: Iterable[Path]) -> list[Path]:
    held_out = [] if keep_held_out else [path for path in visible(folder) if split_named(path) in HELD_OUT]
    if held_out:
        note(f"Left out of the corpus, as held-out text: {some(held_out)}.")
    left_out = [path.resolve() for path in (*held_out, *ignore)]
    files = filter(Path.is_file, visible(folder, "**/*"))
    return [file for file in files if not any(map(file.resolve().is_relative_to, left_out))]


def _table_texts(rows: Iterable[tuple[int, Mapping[Any, Any]]], source: str, keep_held_out: bool) -> Iterator[str]:
    for number, row in rows:
        cells = {plain_name(name): value for name, value in row.items()}
        require("text" in cells, f'Row {number} of {source} has no column "text". It has: {some(row)}.')
        splits = (meanings.get(str(cells.get(name)).strip().lower()) for name, meanings in SPLIT_COLUMNS.items())
        if keep_held_out or not any(split in HELD_OUT for split in splits):
            yield cell_text(cells["text"], f"The text in row {number} of {source}")
