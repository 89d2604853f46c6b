"""Opening files, compressed or not, in whatever encoding they were saved."""

import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TextIO

import chardet
import fsspec

from ulmfit.errors import UsageError, require

COMPRESSIONS = (".gz", ".bz2", ".xz", ".zip")
ENCODING_BYTES = 2**24  # The encoding is judged from this much of a file's start.
# With every encoding allowed, a Windows file with few accents is taken for a rarer kind.
ENCODINGS = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_MAC


def file_format(path: Path) -> str:
    """The suffix that names the format: `.csv` for both `a.csv` and `a.csv.gz`."""
    suffix = path.suffix.lower()
    if suffix == ".zip":
        return Path(_zip_member(path)).suffix.lower()
    return Path(path.stem).suffix.lower() if suffix in COMPRESSIONS else suffix


def visible(folder: Path, pattern: str = "*") -> list[Path]:
    """What `pattern` matches in `folder`, in a fixed order, less hidden files and folders such as `.DS_Store`."""
    paths = folder.glob(pattern)
    return sorted(path for path in paths if not any(part.startswith(".") for part in path.relative_to(folder).parts))


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a failure to read into a message that names the file."""
    try:
        yield
    except UnicodeError as error:
        raise UsageError(f"{path} is not in one encoding throughout. Save it as UTF-8 and try again.") from error
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise UsageError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    with reading(path):
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive, archive.open(_zip_member(path)) as file:
                yield file
        else:
            with fsspec.open(path, compression="infer", expand=False) as file:
                yield file


@contextmanager
def open_text(path: Path, notes: list[str]) -> Iterator[TextIO]:
    with open_bytes(path) as file:
        encoding = _encoding(file.read(ENCODING_BYTES + 1), path, notes)
    with open_bytes(path) as file:
        yield io.TextIOWrapper(file, encoding)


def decode(content: bytes, path: Path, notes: list[str]) -> str:
    with reading(path):
        # Judging the encoding of each of a corpus's many small files would take most of its loading time.
        return content.decode("ascii" if content.isascii() else _encoding(content, path, notes))


def _zip_member(path: Path) -> str:
    with reading(path), zipfile.ZipFile(path) as archive:
        files = [
            item for item in archive.infolist() if not item.is_dir() and not Path(item.filename).name.startswith(".")
        ]
    require(len(files) == 1, f"{path} holds {len(files):,} files. Unzip it, and give the one to read, or the folder.")
    require(not files[0].flag_bits & 1, f"{path} has a password. Unzip it first.")
    return files[0].filename


def _encoding(start: bytes, path: Path, notes: list[str]) -> str:
    name = chardet.detect(start, max_bytes=ENCODING_BYTES, encoding_era=ENCODINGS)["encoding"] or ""
    require(name, f"{path} is not text. It may be a picture, or another kind of file under the wrong name.")
    if not name.lower().startswith(("ascii", "utf")):
        notes.append(f"Read {path} as {name}. If its accents come out wrong, save it as UTF-8.")
    return "utf-8" if name == "ascii" else name
