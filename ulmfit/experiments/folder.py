"""A folder of runs. The records at its top are the current ones, with one setup for each row."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from ulmfit.atomic import check_writable, replacing
from ulmfit.errors import UsageError, require
from ulmfit.experiments.records import Record, Setup, Slot, digest

RECORD, STATUS, SUPERSEDED = ".run.json", "status.runs.json", "superseded"


@dataclass(frozen=True)
class Missing:
    """A run that has no record. If it has no `error` either, it has not been tried."""

    slot: Slot
    error: str | None = None


@dataclass(frozen=True)
class Status:
    """What the last command on a folder has left undone, and the `reference` and `split` that it asked for."""

    missing: list[Missing] = field(default_factory=list)
    view: dict[str, str | None] = field(default_factory=dict)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def has_runs(self) -> bool:
        return self.path.name != SUPERSEDED and ((self.path / STATUS).exists() or any(self.path.glob(f"*{RECORD}")))

    def current(self) -> dict[Path, Record]:
        return _records_in(self.path)

    def everything(self) -> list[Record]:
        return [*_records_in(self.path / SUPERSEDED).values(), *self.current().values()]

    def add(self, record: Record) -> None:
        record.write(self.path / f"{_stem(record.slot)}{RECORD}")

    def status(self) -> Status:
        path = self.path / STATUS
        try:
            saved = json.loads(path.read_bytes())
            return Status([Missing(Slot(**run["slot"]), run["error"]) for run in saved["missing"]], saved["view"])
        except FileNotFoundError:
            return Status()
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise UsageError(f"{path} is damaged ({error}). Delete it. It holds no results.") from error

    def set_status(self, status: Status) -> None:
        with replacing(self.path / STATUS) as new:
            new.write_text(json.dumps(asdict(status)))

    def check_study(self, slot: Slot) -> None:
        """Refuse runs of another experiment or scale, whose rows would take the names of those here."""
        for record in self.current().values():
            require(
                record.slot.study == slot.study,
                f"{self.path} holds {record.slot.study}. Give {slot.study} another folder with --out.",
            )

    def supersede(self, planned: Iterable[tuple[Slot, Setup]]) -> int:
        """Move aside, and count, the records whose data or settings differ from those now planned under their names."""
        setups = {slot.row: setup for slot, setup in planned}
        fingerprints = {data: setup.data_fingerprint for (data, *_), setup in setups.items()}
        moved = 0
        for path, record in self.current().items():
            slot, setup = record.slot, record.setup
            same_data = fingerprints.get(slot.data, setup.data_fingerprint) == setup.data_fingerprint
            if not (same_data and setups.get(slot.row, setup).key == setup.key):
                record.write(self.path / SUPERSEDED / f"{_stem(slot)}-{record.key[:8]}{RECORD}")
                path.unlink(missing_ok=True)
                moved += 1
        return moved


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Two comparisons in one folder would move each other's records aside."""
    check_writable(folder)
    try:
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout as error:
        raise UsageError(f"Another comparison is running in {folder}. Wait for it, or give another --out.") from error
    with lock:
        yield


def _records_in(folder: Path) -> dict[Path, Record]:
    return {path: Record.read(path) for path in sorted(folder.glob(f"*{RECORD}"))}


def _stem(slot: Slot) -> str:
    """A file name that can be read, and that no other slot has, even where case is ignored."""
    words = (slot.data, slot.labels, slot.recipe, f"seed{slot.seed}", digest(slot.row)[:6])
    return "_".join(re.sub(r"[^A-Za-z0-9+-]+", "-", str(word))[-40:].strip("-") for word in words if word)
