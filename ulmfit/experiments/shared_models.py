"""Tuned models on disk, so that runs share them, across restarts too."""

from dataclasses import asdict, dataclass
from pathlib import Path

from ulmfit import storage
from ulmfit.experiments.plan import CLASSIFIER, JOINT, Step
from ulmfit.history import History
from ulmfit.tuning import Tuned

FOLDERS = {JOINT: "multitask-models", CLASSIFIER: "classifiers"}
# Neither is stored as a classifier, since it is not calibrated and does not know its columns.
KINDS = {JOINT: JOINT, CLASSIFIER: "stage of a comparison"}


@dataclass(frozen=True)
class SharedModels:
    """Each is a model folder, named by its key, inside the folder `out` of the runs."""

    out: Path

    def _folder(self, step: Step) -> Path:
        return self.out / FOLDERS.get(step.kind, "language-models") / step.key

    def __contains__(self, step: Step) -> bool:
        return all(any(self._folder(step).glob(part)) for part in (storage.MANIFEST, "*.safetensors"))

    def __getitem__(self, step: Step) -> Tuned:
        stored = storage.load(self._folder(step))
        tuning = stored.details["tuning"]
        return Tuned(stored.members[0], **tuning | {"history": History.from_json(tuning["history"])})

    def __setitem__(self, step: Step, tuned: Tuned) -> None:
        tuning = {name: getattr(tuned, name) for name in ("peak_rates", "drift", "seconds")}
        details = {"tuning": tuning | {"history": asdict(tuned.history)}}
        kind = KINDS.get(step.kind, storage.LANGUAGE_MODEL)
        storage.save(self._folder(step), storage.Stored(kind, [tuned.network], [*tuned.network.classes], details))

    def lacking(self, chain: list[Step]) -> list[Step]:
        """The steps after the last one that is here."""
        done = [number for number, step in enumerate(chain, start=1) if step in self]
        return chain[max(done, default=0) :]
