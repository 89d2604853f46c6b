"""A trained classifier, ready to predict, be scored, and be saved."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ulmfit import storage
from ulmfit.baselines import WordModel, decision_for
from ulmfit.data.cells import listed_texts
from ulmfit.data.columns import Names
from ulmfit.data.labels import Label, indicators
from ulmfit.data.loading import Source, load
from ulmfit.data.tables import Layout, table_texts
from ulmfit.decision import Decision
from ulmfit.errors import require
from ulmfit.evaluation import evaluate
from ulmfit.explanation import Explanation
from ulmfit.history import History
from ulmfit.learners import ClassifierLearner
from ulmfit.models.inference import for_prediction, mean_probabilities
from ulmfit.models.network import Network
from ulmfit.progress import some
from ulmfit.results import Report, Scores

type Texts = str | Iterable[str] | pd.DataFrame
ONE_LABEL = Decision()


@dataclass(frozen=True)
class Answers:
    """For each text, its label, the chance that this is right, and each class's probability."""

    labels: list[Label]
    confidences: np.ndarray
    probabilities: np.ndarray


class Classifier:
    """One network, or several whose probabilities are averaged, and perhaps a blended model of `words`.

    A model that has just been trained also has a `history`, and one from `train` has a `report`.
    """

    def __init__(
        self,
        members: list[Network],
        classes: list[str],
        details: dict[str, Any],
        precision: str = "auto",
        decision: Decision = ONE_LABEL,
        words: WordModel | None = None,
    ) -> None:
        self.classes, self.details, self.decision, self.words = classes, details, decision, words
        self.members = [for_prediction(replace(each, classes=tuple(classes)), classes, precision) for each in members]
        self.history: History | None = None
        self.report: Report | None = None

    def __repr__(self) -> str:
        return f"Classifier of {some(self.classes)}"

    @property
    def layout(self) -> Layout:
        """The columns that the model was trained on. They are looked for first in other tables."""
        text, label = self.details["columns"]
        return Layout(text, label, self.details.get("label_sep"))

    @classmethod
    def from_learner(cls, learn: ClassifierLearner) -> Classifier:
        """A copy of the learner's model, which further training does not change."""
        require(isinstance(learn, ClassifierLearner), "from_learner needs a learner made by ulmfit.classifier_learner.")
        train, precision = learn.dls.train_ds, learn.model.encoder.precision
        details = learn.dls.layout.to_json() | {"recipe": None}
        decision = decision_for(train.label(target) for _, target in train.items)
        model = cls([Network.of(learn.model)], list(train.classes), details, precision, decision)
        model.history = learn.history.copy()
        return model

    @classmethod
    def load(cls, folder: str | os.PathLike[str], precision: str = "auto") -> Classifier:
        stored = storage.load(Path(folder).expanduser())
        require(
            stored.kind == storage.CLASSIFIER,
            f"{folder} is a {stored.kind}, which cannot label texts. Train from it with --pretrained {folder}.",
        )
        return cls(stored.members, stored.classes, stored.details, precision, stored.decision, stored.words)

    def networks(self) -> list[Network]:
        return [Network.of(member) for member in self.members]

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a model folder. It replaces an earlier classifier there, but nothing else."""
        stored = storage.Stored(
            storage.CLASSIFIER, self.networks(), self.classes, self.details, self.decision, self.words
        )
        storage.save(Path(folder).expanduser(), stored)

    def predict(self, texts: Texts) -> Any:
        """Each text's label, or list of labels. A lone string gives a lone answer, and a blank text an empty one."""
        strings = self._strings(texts)
        labels = self.decision.labels(self._probabilities(strings), self.classes)
        labels = [label if text.strip() else label[:0] for text, label in zip(strings, labels, strict=True)]
        return labels[0] if isinstance(texts, str) else labels

    def predict_proba(self, texts: Texts) -> pd.DataFrame:
        """A row for each text, in the order given, and a column for each class."""
        index = texts.index if isinstance(texts, pd.Series | pd.DataFrame) else None
        return pd.DataFrame(self._probabilities(self._strings(texts)), index=index, columns=self.classes)

    def answers(self, texts: Texts) -> Answers:
        probabilities = self._probabilities(self._strings(texts))
        labels = self.decision.labels(probabilities, self.classes)
        return Answers(labels, self.decision.confidence(probabilities, indicators(labels, self.classes)), probabilities)

    def explain(self, text: str, label: str | None = None) -> Explanation:
        """How much each word speaks for `label`, which is the likeliest class unless given."""
        require(isinstance(text, str), f"explain takes one text, not a {type(text).__name__}.")
        require(label in (None, *self.classes), f'There is no class "{label}". Choose from: {some(self.classes)}.')
        (text,) = self._strings(text)
        column = int(self._probabilities([text]).argmax()) if label is None else self.classes.index(label)
        return Explanation.of(text, self.classes[column], lambda texts: self._probabilities(texts)[:, column])

    def evaluate(
        self,
        data: Source,
        text: Names | None = None,
        label: Names | None = None,
        split: str | None = None,
        label_sep: str | None = None,
    ) -> Scores:
        """Scores on the source's own test rows, or else its own validation rows, or else all its labelled rows.

        `split` asks for `train`, `valid`, `test` or `all` instead.
        """
        return evaluate(self, load(data, text, label, label_sep, usual=self.layout), split)

    def evidence(self, texts: list[str]) -> np.ndarray:
        """What each source says of each text and class, in the form that a `Decision` takes."""
        networks = self.decision.evidence_of(mean_probabilities(self.members, texts, self.decision.multi_label))
        return np.stack([networks, self.words.scores(texts)]) if self.words else networks[None]

    def _probabilities(self, texts: list[str]) -> np.ndarray:
        return self.decision.probabilities(self.evidence(texts))

    def _strings(self, texts: Texts) -> list[str]:
        if isinstance(texts, pd.DataFrame):
            texts = table_texts(texts, self.layout)
        return list(map(self.layout.marked, listed_texts(texts)))
