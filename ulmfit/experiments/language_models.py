"""Tuned language models on disk, so that runs share them, across restarts too."""

from dataclasses import asdict, dataclass
from pathlib import Path

from ulmfit import storage
from ulmfit.history import History
from ulmfit.tuning import Tuned

FOLDER = "language-models"


@dataclass(frozen=True)
class LanguageModels:
    """Each is an ordinary model folder, named by its key, inside the folder `out` of the runs."""

    out: Path

    def __contains__(self, key: str) -> bool:
        return all(any((self.out / FOLDER / key).glob(part)) for part in (storage.MANIFEST, "*.safetensors"))

    def __getitem__(self, key: str) -> Tuned:
        stored = storage.load(self.out / FOLDER / key)
        tuning = stored.details["tuning"]
        history = History.from_json(tuning["history"])
        return Tuned(stored.members[0], history, tuning["peak_rates"], seconds=tuning["seconds"])

    def __setitem__(self, key: str, tuned: Tuned) -> None:
        tuning = {"peak_rates": tuned.peak_rates, "seconds": tuned.seconds, "history": asdict(tuned.history)}
        stored = storage.Stored(storage.LANGUAGE_MODEL, [tuned.network], details={"tuning": tuning})
        storage.save(self.out / FOLDER / key, stored)
