"""The runs that a comparison asks for. Data and weights are read once, and only when a run needs them."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

from ulmfit.builders import DOMAIN, usable
from ulmfit.data.catalog import ARCHIVES
from ulmfit.data.combining import JointData
from ulmfit.data.dataset import LABELLED, TextData, main_keys
from ulmfit.data.loading import Source, load
from ulmfit.data.naming import load_each
from ulmfit.data.sources import corpus_sources, digest_of, read_texts
from ulmfit.errors import require
from ulmfit.experiments.records import Setup, Slot, digest, run_key, significant
from ulmfit.factories import check_trainable
from ulmfit.learners import CLASSIFIER, LANGUAGE_MODEL
from ulmfit.models.hub import PREFIX
from ulmfit.models.network import Network
from ulmfit.recipes import Recipe
from ulmfit.starting_points import origins, starting_point
from ulmfit.training import introduce, joined
from ulmfit.transfer.adaptation import domain_text
from ulmfit.tuning import completed

T = TypeVar("T")

JOINT = "model of all the tasks"
# The settings that each stage which runs can share depends on
DEPENDS_ON = {
    DOMAIN: ("adapt", "adapt_on", "select", "k", "sampled_softmax", "precision", "labelled_only"),
    LANGUAGE_MODEL: ("lm", "sampled_softmax", "precision", "labelled_only"),
    JOINT: ("classifier", "batching", "sampling", "temperature", "weighting", "precision", "labelled_only"),
    CLASSIFIER: ("classifier", "precision", "labelled_only"),
}


@dataclass(eq=False)
class Task:
    """A data set under the name that its records carry. `options` go to `load`, and `measures` into the records."""

    name: str
    source: Source
    options: dict[str, Any]
    inputs: Inputs
    measures: dict[str, float] = field(default_factory=dict)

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
        self.inputs.introduce(data)
        return data


@dataclass
class Inputs:
    """What has been read or worked out, so that rows share it."""

    kept: dict[tuple, Any] = field(default_factory=dict)

    def once(self, work: Callable[[], T], *about: Any) -> T:
        """`about` holds all that the result depends on. What is not plain is known by its identity."""
        plain = str | os.PathLike | int | None
        key = tuple(part if isinstance(part, plain) else id(part) for part in about)
        if key not in self.kept:
            self.kept[key] = work(), about  # While an object is kept, no other has its identity.
        return self.kept[key][0]

    def introduce(self, data: TextData) -> None:
        self.once(partial(introduce, data), "introduction", data.name, data.fingerprint)

    def starts(self, recipe: Recipe) -> list[Network]:
        return [self.once(partial(starting_point, *origin), "start", *origin) for origin in origins(recipe)]


@dataclass(eq=False)
class Row:
    """One recipe on one data set, with all its training labels or some number of them."""

    task: Task
    labels: int | None
    asked: Recipe

    @property
    def inputs(self) -> Inputs:
        return self.task.inputs

    @cached_property
    def starts(self) -> list[Network]:
        return self.inputs.starts(self.asked)

    @cached_property
    def others(self) -> list[TextData]:
        """The tasks that are learned beside its own."""
        if self.asked.tasks is None:
            return []
        own, layout = _labelled(self.task.data), self.task.data.layout
        read = partial(load_each, self.asked.tasks, usual=layout)
        tasks = self.inputs.once(read, "tasks", self.asked.tasks, repr(layout)).values()
        for task in tasks:
            self.inputs.introduce(task)
        return [task for task in tasks if _labelled(task) != own]

    def own(self, seed: int) -> TextData:
        """Each seed draws its own balanced set of labels, so that an interval covers the luck of that draw."""
        return self.task.data if self.labels is None else self.task.data.sample(self.labels, balanced=True, seed=seed)

    def whole(self, seed: int) -> TextData:
        """All the labelled data that it trains on."""
        if self.asked.tasks is None:
            return self.own(seed)
        about = self.task, self.asked.tasks, self.labels, seed if self.labels else None
        return self.inputs.once(lambda: joined([self.own(seed), *self.others]), "joint", *about)

    def domain(self, seed: int) -> TextData:
        """The text that it adapts on."""
        recipe, task = replace(self.recipe, adapt_on=self.asked.adapt_on), usable(self.whole(seed), self.recipe)
        drawn = recipe.select == "random" or (recipe.labelled_only and self.labels)
        about = [self.task, self.asked.tasks, recipe.adapt_on, recipe.select, recipe.k, recipe.labelled_only]
        about += [self.labels, seed] if drawn else []
        return self.inputs.once(lambda: domain_text(task, recipe, seed), "domain", *about)

    @cached_property
    def recipe(self) -> Recipe:
        """With every default filled in, the same for each seed, and with bare names for what it reads."""
        check_trainable(self.own(seed=0))
        named = self.asked.to_json()
        names = {name: _bare(named[name]) for name in ("pretrained", "backward_pretrained", "size")}
        if (corpus := self.asked.adapt_on) is not None:
            texts = self.inputs.once(lambda: digest_of(read_texts(corpus_sources(corpus, False))), "corpus", corpus)
            names["adapt_on"] = f"{_bare(named['adapt_on'])} ({texts[:12]})"
        if self.others:
            names["tasks"] = ", ".join(sorted(f"{task.name} ({task.fingerprint[:12]})" for task in self.others))
        return replace(completed(self.asked, self.whole(seed=0), self.starts[0]), **names)

    @cached_property
    def setup(self) -> Setup:
        settings = json.loads(json.dumps(self.recipe.to_json()))  # As a record gives them back
        return Setup(settings, self.task.data.fingerprint, [start.fingerprint for start in self.starts])


@dataclass(frozen=True)
class Step:
    """A stage whose result is kept, under a key that it has in any run with the same result."""

    kind: str
    key: str

    @property
    def classifies(self) -> bool:
        return self.kind in (JOINT, CLASSIFIER)


@dataclass(frozen=True, eq=False)
class Run:
    slot: Slot
    row: Row
    out: Path  # The folder for its record

    @cached_property
    def key(self) -> str:
        return run_key(self.slot, self.row.setup)

    @cached_property
    def chains(self) -> list[list[Step]]:
        """For each of its row's starts, the stages that it may share with other runs, in order."""
        recipe, settings, whole = self.row.recipe, self.row.setup.settings, self.row.whole(self.slot.seed)
        plain = not (recipe.tasks or recipe.nearness or recipe.self_label)
        used = {DOMAIN: recipe.adapt, LANGUAGE_MODEL: recipe.lm, JOINT: recipe.tasks, CLASSIFIER: plain}
        text = whole.fingerprint if isinstance(whole, JointData) else self.row.setup.data_fingerprint
        chains: list[list[Step]] = []
        for start in self.row.starts:
            chains.append([])
            key = start.fingerprint
            for kind in filter(used.get, used):
                own = significant({name: settings[name] for name in DEPENDS_ON[kind]})
                # A text whose label is hidden still reaches the language model, unless only labelled ones do.
                labels = self.slot.labels if recipe.labelled_only or kind == CLASSIFIER else None
                chains[-1].append(Step(kind, key := digest([own, text, key, labels, self.slot.seed])))
        return chains

    def text_for(self, step: Step) -> TextData:
        return (self.row.domain if step.kind == DOMAIN else self.row.whole)(self.slot.seed)


def _labelled(data: TextData) -> set[tuple]:
    """What makes a task the same one, whatever its splits and its unlabelled rows."""
    rows = data.rows(*LABELLED)
    return set(zip(main_keys(rows), rows["label"], strict=True))


def _bare(name: Any) -> Any:
    """Without the folders, which are one machine's."""
    if isinstance(name, list):
        return ", ".join(map(_bare, name))
    on_the_hub = name and name.startswith(PREFIX) and not Path(name.removeprefix(PREFIX)).expanduser().exists()
    return name if on_the_hub or not name else Path(name).name
