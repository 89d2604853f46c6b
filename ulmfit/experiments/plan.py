"""The runs that a comparison asks for. Data and weights are read once, and only when a run needs them."""

import json
import os
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ulmfit.data.catalog import ARCHIVES
from ulmfit.data.dataset import TextData
from ulmfit.data.loading import Source, load
from ulmfit.errors import require
from ulmfit.experiments.records import Setup, Slot, digest, plain_numbers, run_key
from ulmfit.factories import check_trainable
from ulmfit.models.network import Network
from ulmfit.recipes import Recipe
from ulmfit.starting_points import origins, starting_point
from ulmfit.training import introduce
from ulmfit.tuning import completed


@dataclass(eq=False)
class Task:
    """A data set under the name that its records carry. `options` go to `load`."""

    name: str
    source: Source
    options: dict[str, Any]

    def __post_init__(self) -> None:
        if not self.downloaded:
            _ = self.data  # Even a dry run should say that a file is wrong.

    @property
    def downloaded(self) -> bool:
        return isinstance(self.source, str) and self.source in ARCHIVES

    def check_split(self, split: str) -> None:
        """Refuse now, and not after the training, to score a split that the data lacks."""
        require(self.downloaded or len(self.data.rows(split)), f"{self.name} has no {split} rows to score the runs on.")

    @cached_property
    def data(self) -> TextData:
        data = replace(load(self.source, **self.options), name=self.name)
        require(not data.multi_label, f"{self.name} has several labels to a text, and a comparison needs one.")
        introduce(data)
        return data


@dataclass
class Weights:
    """The starting points that have been read, so that rows share them."""

    networks: dict[tuple, Network] = field(default_factory=dict)

    def of(self, recipe: Recipe) -> list[Network]:
        return [self._read(*origin) for origin in origins(recipe)]

    def _read(self, pretrained: Any, *shape: Any) -> Network:
        key = (str(pretrained) if isinstance(pretrained, str | os.PathLike) else id(pretrained), *shape)
        if key not in self.networks:
            self.networks[key] = starting_point(pretrained, *shape)
        return self.networks[key]


@dataclass(eq=False)
class Row:
    """One recipe on one data set, with all its training labels or some number of them."""

    task: Task
    labels: int | None
    asked: Recipe
    weights: Weights

    @cached_property
    def starts(self) -> list[Network]:
        return self.weights.of(self.asked)

    @cached_property
    def recipe(self) -> Recipe:
        """With every default filled in, the same for each seed, and with its starting points as bare names."""
        data = with_labels(self.task.data, self.labels, seed=0)
        check_trainable(data)
        named = self.asked.to_json()
        forward, backward = (path and Path(path).name for path in (named["pretrained"], named["backward_pretrained"]))
        return replace(completed(self.asked, data, self.starts[0]), pretrained=forward, backward_pretrained=backward)

    @cached_property
    def setup(self) -> Setup:
        settings = json.loads(json.dumps(self.recipe.to_json()))  # As a record gives them back
        return Setup(settings, self.task.data.fingerprint, [start.fingerprint for start in self.starts])


@dataclass(frozen=True, eq=False)
class Run:
    slot: Slot
    row: Row
    out: Path  # The folder for its record

    @cached_property
    def key(self) -> str:
        return run_key(self.slot, self.row.setup)

    @cached_property
    def language_models(self) -> dict[str, Network]:
        """The start of each language model that it tunes, under a key that any run with the same one has too."""
        return {self._language_model_key(start): start for start in self.row.starts if self.row.recipe.lm}

    def _language_model_key(self, start: Network) -> str:
        settings = self.row.setup.settings
        used = {name: settings[name] for name in ("lm", "sampled_softmax", "precision", "labelled_only")}
        # A text whose label is hidden still reaches the language model, unless only labelled ones do.
        labels = self.slot.labels if settings["labelled_only"] else None
        return digest([plain_numbers(used), self.row.setup.data_fingerprint, start.fingerprint, labels, self.slot.seed])


def with_labels(data: TextData, labels: int | None, seed: int) -> TextData:
    """Each seed draws its own balanced set of labels, so that an interval covers the luck of that draw."""
    return data if labels is None else data.sample(labels, balanced=True, seed=seed)
