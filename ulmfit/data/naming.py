"""Names for several sources that are given at once."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from ulmfit.data.dataset import TextData
from ulmfit.data.loading import Source, load
from ulmfit.data.objects import is_hugging_face, is_sequence
from ulmfit.errors import require

type Sources = Source | Iterable[Source] | Mapping[str, Source]


def named_sources(data: Sources) -> dict[str, Source]:
    """A file or folder goes by its own name, or by its whole path if another has that name too."""
    if isinstance(data, Mapping):
        named = {str(name): source for name, source in data.items()}
    else:
        pair = isinstance(data, tuple) and all(map(is_sequence, data)) and not any(map(is_hugging_face, data))
        one = pair or isinstance(data, str | os.PathLike | pd.DataFrame | TextData) or is_hugging_face(data)
        sources: list[Any] = [data] if one else list(data)  # type: ignore[arg-type]
        paths = [_path(source, number) for number, source in enumerate(sources, start=1)]
        names = [Path(path).resolve().name for path in paths]
        short = [name if names.count(name) == 1 else path for name, path in zip(names, paths, strict=True)]
        require(len(set(short)) == len(short), f"Two data sets have one name: {', '.join(short)}. Name each one.")
        named = dict(zip(short, sources, strict=True))
    require(named, "No data was given.")
    return named


def load_each(data: Sources, **options: Any) -> dict[str, TextData]:
    """`options` go to `load`."""
    return {name: replace(load(source, **options), name=name) for name, source in named_sources(data).items()}


def _path(source: Source, number: int) -> str:
    name = source.name if isinstance(source, TextData) else source
    return (
        str(name)
        if isinstance(name, str | os.PathLike) and name not in ("the DataFrame", "the data")
        else f"table {number}"
    )
