"""The record of one finished run. docs/comparing.md has the format."""

import json
from dataclasses import asdict, dataclass, field, replace
from hashlib import blake2b
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ulmfit import __version__
from ulmfit.atomic import replacing
from ulmfit.errors import UsageError, require
from ulmfit.history import History

FORMAT_VERSION = 2
# These name the starting point, which the fingerprint of its weights pins down wherever it is kept.
NAMING_SETTINGS = ("pretrained", "backward_pretrained", "size", "backward")
STEPS_KEPT = 60


def digest(content: Any) -> str:
    return blake2b(json.dumps(content, sort_keys=True).encode(), digest_size=16).hexdigest()


def significant(settings: Any) -> Any:
    """`settings` as a digest should see them. 1 and 1.0 are the same, and so are None and an absent setting."""
    if isinstance(settings, dict):
        return {name: significant(value) for name, value in settings.items() if value is not None}
    return float(settings) if type(settings) is int else settings


@dataclass(frozen=True)
class Slot:
    """A run's place in a comparison. `recipe` is its row's label, and `position` is where the row was listed."""

    data: str
    recipe: str
    seed: int
    labels: int | None = None  # How many training labels were kept, if not all
    position: int = 0
    experiment: str | None = None
    scale: str | None = None

    @property
    def row(self) -> tuple[str, int | None, str]:
        return self.data, self.labels, self.recipe

    @property
    def order(self) -> tuple:
        return self.data, self.labels is None, self.labels, self.position, self.recipe, self.seed

    @property
    def study(self) -> str:
        return f"{self.experiment} at {self.scale} scale" if self.experiment else "a comparison of your own"

    @property
    def task(self) -> str:
        return self.data if self.labels is None else f"{self.data}, {self.labels:,} labels"

    def __str__(self) -> str:
        return f"{self.task}, {self.recipe}, seed {self.seed}"


@dataclass(frozen=True)
class Setup:
    """All that decides a run's result, but for its seed and its number of labels."""

    settings: dict[str, Any]  # The complete recipe
    data_fingerprint: str
    weights_fingerprints: list[str]

    @property
    def key(self) -> str:
        settings = {name: value for name, value in self.settings.items() if name not in NAMING_SETTINGS}
        return digest([significant(settings), self.data_fingerprint, self.weights_fingerprints])


def run_key(slot: Slot, setup: Setup) -> str:
    """The same for any two runs that must give the same result."""
    return digest([setup.key, slot.labels, slot.seed])


@dataclass(frozen=True, repr=False)
class Record:
    """`truth` and `predictions` hold, for each held-out split, each text's class as its position in `classes`."""

    slot: Slot
    setup: Setup
    valid: dict[str, Any]
    test: dict[str, Any] | None
    seconds: float
    train_rows: int
    peak_rates: list[dict[str, float]]
    drift: dict[str, float]
    versions: dict[str, str]
    machine: dict[str, Any]
    classes: list[str]
    truth: dict[str, list[int]]
    predictions: dict[str, list[int]]
    history: dict[str, Any]
    measures: dict[str, float] = field(default_factory=dict)  # Facts that a study has found about the data

    def __repr__(self) -> str:
        return f"Record of {self.slot}"

    @property
    def key(self) -> str:
        return run_key(self.slot, self.setup)

    def wrong(self, split: str) -> np.ndarray:
        require(split in self.truth, f"{self.slot.data} has no {split} rows. Use the split valid.")
        return np.not_equal(self.truth[split], self.predictions[split])

    def error(self, split: str) -> float:
        """In percent, as the paper gives it."""
        return 100 * float(self.wrong(split).mean())

    def summary(self) -> dict[str, Any]:
        scores = {name: getattr(self, name) for name in ("valid", "test", "seconds", "train_rows", "peak_rates")}
        return asdict(self.slot) | scores

    def in_slot(self, slot: Slot) -> Record:
        return replace(self, slot=slot)

    def epochs(self, stage: str) -> list[dict[str, Any]]:
        """A classifier of several tasks has none of its own, since its scores are the mean over the tasks."""
        shared = stage == "classifier" and self.setup.settings.get("tasks")
        return [] if shared else [end for end in self.history["epochs"] if end["stage"] == stage]

    def steps(self) -> pd.DataFrame:
        """The steps that `outline` kept, in the form of `History.to_frame`."""
        rows = [
            (step, stage, group, rate, not rate)
            for stage, kept in self.history["rates"].items()
            for group, rates in kept["groups"].items()
            for step, rate in zip(kept["steps"], rates, strict=True)
        ]
        return pd.DataFrame(rows, columns=["step", "stage", "group", "lr", "frozen"])

    def write(self, path: Path) -> None:
        content = asdict(self)
        content = {"ulmfit_record": FORMAT_VERSION, **content.pop("slot"), **content.pop("setup"), **content}
        lines = (f'"{name}": {json.dumps(value, separators=(",", ":"))}' for name, value in content.items())
        with replacing(path) as new:
            new.write_text("{\n" + ",\n".join(lines) + "\n}\n")

    @classmethod
    def read(cls, path: Path) -> Record:
        try:
            content = json.loads(path.read_bytes())
            newer = content.pop("ulmfit_record") > FORMAT_VERSION
            if not newer:
                slot, setup = (
                    {name: content.pop(name) for name in part.__dataclass_fields__} for part in (Slot, Setup)
                )
                record = cls(Slot(**slot), Setup(**setup), **content)
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise UsageError(f"The record {path} is damaged ({error}). Delete it, and its run is redone.") from error
        require(not newer, f"{path} was written by a newer ulmfit than this one ({__version__}). Upgrade to open it.")
        return record


def outline(history: History) -> dict[str, Any]:
    """Every epoch, and enough steps to draw each stage's rates. A frozen group's rate is given as 0."""
    rates = {}
    for stage, rows in history.to_frame().groupby("stage", sort=False):
        table = rows.assign(lr=rows["lr"].mask(rows["frozen"], 0)).pivot(index="step", columns="group", values="lr")
        thaws = ((table == 0) != (table == 0).shift()).any(axis=1)
        spaced = np.arange(len(table)) % (1 + len(table) // STEPS_KEPT) == 0
        kept = table[spaced | thaws | thaws.shift(-1, fill_value=True)]
        groups = {group: list(map(_rounded, kept[group])) for group in rows["group"].unique()}
        rates[stage] = {"steps": kept.index.tolist(), "groups": groups}
    epochs = [
        {"stage": end.stage, "epoch": end.epoch, "step": end.step}
        | {name: _rounded(score) for name, score in end.scores.items()}
        | {"drift": {group: _rounded(moved) for group, moved in end.drift.items()}}
        | ({"free_run": list(map(_rounded, end.free_run))} if end.free_run else {})
        for end in history.epochs
    ]
    return {"epochs": epochs, "rates": rates, "rounds": list(map(asdict, history.rounds))}


def _rounded(number: float) -> float:
    return float(f"{number:.4g}")
