"""Writing a file or folder so that an interruption leaves the old one, or none, but never half of one."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ulmfit.errors import UsageError, require


def check_writable(folder: Path) -> None:
    """Refuse, before any work is done, a folder that cannot be made or written in."""
    nearest = next(place for place in [folder.resolve(), *folder.resolve().parents] if os.path.exists(place))
    require(nearest.is_dir() and os.access(nearest, os.W_OK), f"Cannot write in {nearest}. Choose another folder.")


def check_replaceable(file: Path, content: str, ours: Callable[[BinaryIO], bool]) -> None:
    """Refuse to overwrite a file unless it is empty or `ours`."""
    require(not file.is_dir(), f"{file} is a folder. Give the name of a file.")
    if file.exists() and file.stat().st_size:
        require(os.access(file, os.R_OK), f"Cannot read {file}, so it will not be replaced. Choose another file.")
        with open(file, "rb") as stream:
            require(ours(stream), f"--out would overwrite {file}, which does not hold {content}. Choose another file.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a path beside `path` to write to. It takes the place of `path` if the block ends well."""
    path = path.resolve()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as scratch:
            new, old = Path(scratch, "new"), Path(scratch, "old")
            yield new
            try:
                if path.is_dir() and new.is_dir():  # A rename cannot replace a folder that has files in it.
                    path.rename(old)
                new.replace(path)
            finally:
                if old.exists() and not path.exists():
                    old.rename(path)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror or error}.") from error
