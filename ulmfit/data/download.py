"""Published archives: fetching them into a cache, and reading them without unpacking anything to disk."""

import gzip
import hashlib
import os
import tarfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import platformdirs
import requests

from ulmfit.atomic import replacing
from ulmfit.errors import UsageError, require
from ulmfit.progress import bar, note

MEBIBYTE = 2**20


def cache_folder() -> Path:
    return Path(os.environ.get("ULMFIT_CACHE") or platformdirs.user_cache_dir("ulmfit")).expanduser()


@dataclass(frozen=True)
class Archive:
    """An address, and the check that fastai publishes for it: the size, and the MD5 of the first mebibyte."""

    url: str
    size: int
    md5: str

    def fetch(self) -> Path:
        """The archive in the cache, downloaded first if it is not there."""
        path = cache_folder() / PurePosixPath(self.url).name
        if not path.exists():
            note(f"Downloading {self.url} ({self.size / 1e6:.0f} MB) to {path.parent}")
            with replacing(path) as partial:
                self._download(partial, path)
                require(self.matches(partial), f"The download of {self.url} failed its check. {self._by_hand(path)}")
        elif not self.matches(path):
            note(f"Using {path}, which is not the file published at {self.url}. Delete it to download that one.")
        return path

    def matches(self, path: Path) -> bool:
        with open(path, "rb") as file:
            digest = hashlib.md5(file.read(MEBIBYTE), usedforsecurity=False).hexdigest()
        return (path.stat().st_size, digest) == (self.size, self.md5)

    def _download(self, partial: Path, path: Path) -> None:
        try:
            with (
                requests.get(self.url, stream=True, timeout=30) as response,
                open(partial, "wb") as file,
                bar(desc=path.name, total=self.size, unit="B", unit_scale=True) as progress,
            ):
                response.raise_for_status()
                for chunk in response.iter_content(MEBIBYTE):
                    progress.update(file.write(chunk))
        except requests.RequestException as error:
            cause = f"HTTP {error.response.status_code}" if error.response is not None else "the connection failed"
            raise UsageError(f"Could not download {self.url} ({cause}). {self._by_hand(path)}") from error

    def _by_hand(self, path: Path) -> str:
        return f"Try again, or fetch it some other way and put it at {path}"


def members(path: Path) -> Iterator[tuple[PurePosixPath, bytes]]:
    """The name and content of each file in a `.tgz` archive, hidden ones apart."""
    try:
        with gzip.open(path) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
            for member in archive:
                name = PurePosixPath(member.name)
                hidden = any(part.startswith(".") for part in name.parts)
                if member.isfile() and not hidden and (file := archive.extractfile(member)):
                    yield name, file.read()
            stream.read()  # gzip tests its checksum, which covers every byte, on reaching the end.
    except (OSError, EOFError, tarfile.TarError, zlib.error) as error:
        raise UsageError(f"{path} is damaged, or is not a .tgz archive ({error}). Delete it or replace it.") from error


def member_ending(files: dict[PurePosixPath, bytes], ending: str, archive: Path) -> bytes:
    """The content of the one file whose name ends so."""
    found = [content for name, content in files.items() if name.name.endswith(ending)]
    require(len(found) == 1, f"{archive} should hold one *{ending} file, but it holds {len(found)}. Replace it.")
    return found[0]
