"""A trained classifier, ready to predict, be scored, and be saved."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeAlias, overload

import numpy as np
import pandas as pd
import torch
from fastai.torch_core import default_device

from ulmfit import storage
from ulmfit.data.batches import pad
from ulmfit.data.dataset import TextData
from ulmfit.data.loading import Source, load
from ulmfit.data.tables import cell_text, table_texts
from ulmfit.errors import require
from ulmfit.history import History
from ulmfit.learners import ClassifierLearner
from ulmfit.models.architecture import Dropouts
from ulmfit.models.hardware import reuse_freed_memory
from ulmfit.models.network import Network
from ulmfit.models.text_classifier import TextClassifier
from ulmfit.progress import note, some
from ulmfit.results import Report, Scores

MOST_BATCH_ROWS, MOST_BATCH_TOKENS = 128, 65_536

Texts: TypeAlias = str | Iterable[str] | pd.DataFrame


class Classifier:
    """One network, or several whose probabilities are averaged.

    A model that has just been trained also has a `history`, and one from `train` has a `report`.
    """

    def __init__(
        self, members: list[Network], classes: list[str], details: dict[str, Any], precision: str = "auto"
    ) -> None:
        reuse_freed_memory()
        self.classes, self.details = classes, details
        self.members = [_for_prediction(network, len(classes), precision) for network in members]
        self.history: History | None = None
        self.report: Report | None = None

    def __repr__(self) -> str:
        return f"Classifier of {some(self.classes)}"

    @property
    def columns(self) -> tuple[str, str]:
        """The text and label columns that the model was trained on. They are looked for first in other tables."""
        return tuple(self.details["columns"])

    @classmethod
    def from_learner(cls, learn: ClassifierLearner) -> "Classifier":
        """A copy of the learner's model, which further training does not change."""
        require(isinstance(learn, ClassifierLearner), "from_learner needs a learner made by ulmfit.classifier_learner.")
        details = {"columns": learn.dls.columns, "recipe": None}
        model = cls([Network.of(learn.model)], list(learn.dls.train_ds.classes), details, learn.model.encoder.precision)
        model.history = learn.history.copy()
        return model

    @classmethod
    def load(cls, folder: str | os.PathLike[str], precision: str = "auto") -> "Classifier":
        stored = storage.load(Path(folder).expanduser())
        require(
            stored.kind == storage.CLASSIFIER,
            f"{folder} is a {stored.kind}, which has no classes. Train from it with --pretrained {folder}.",
        )
        return cls(stored.members, stored.classes, stored.details, precision)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a model folder. It replaces an earlier classifier there, but nothing else."""
        networks = [Network.of(member) for member in self.members]
        storage.save(
            Path(folder).expanduser(), storage.Stored(storage.CLASSIFIER, networks, self.classes, self.details)
        )

    @overload
    def predict(self, texts: str) -> str: ...  # type: ignore[overload-overlap]
    @overload
    def predict(self, texts: Iterable[str] | pd.DataFrame) -> list[str]: ...
    def predict(self, texts: Texts) -> str | list[str]:
        """The likeliest class of each text. A lone string gives a lone label."""
        labels = [self.classes[best] for best in self._probabilities(texts).argmax(1)]
        return labels[0] if isinstance(texts, str) else labels

    def predict_proba(self, texts: Texts) -> pd.DataFrame:
        """A row for each text, in the order given, and a column for each class."""
        index = texts.index if isinstance(texts, pd.Series | pd.DataFrame) else None
        return pd.DataFrame(self._probabilities(texts), index=index, columns=self.classes)

    def evaluate(
        self, data: Source, text: str | None = None, label: str | None = None, split: str | None = None
    ) -> Scores:
        """Scores on the source's own test rows, or else its own validation rows, or else all its labelled rows.

        `split` asks for `train`, `valid`, `test` or `all` instead.
        """
        data = load(data, text, label, usual_columns=self.columns)
        rows = _rows_to_score(data, split)
        spellings = {name.casefold(): name for name in self.classes}
        truth = [spellings.get(name.casefold(), name) for name in rows["label"]]
        unknown = sorted(set(truth) - set(self.classes))
        mismatch = (
            f"{data.name} has labels that the model does not know: {some(unknown)}. It knows: {some(self.classes)}."
        )
        require(set(truth) & set(self.classes), mismatch)
        for sentence in [*data.notes, *([f"{mismatch} Those rows count as mistakes."] if unknown else [])]:
            note(sentence)
        return Scores.of(truth, self.predict(rows["text"]))

    @torch.inference_mode()
    def _probabilities(self, texts: Texts) -> np.ndarray:
        if isinstance(texts, pd.DataFrame):
            texts = table_texts(texts, "the DataFrame", None, self.columns[0])
        require(
            isinstance(texts, Iterable), f"Give a text, a list of texts or a DataFrame, not a {type(texts).__name__}."
        )
        strings = [cell_text(text, f"Text {i}") for i, text in enumerate([texts] if isinstance(texts, str) else texts)]
        tokenizers = {member.encoder.vocabulary.tokenizer for member in self.members}
        tokens = {tokenizer: tokenizer.pack(strings) for tokenizer in tokenizers}
        total = np.zeros((len(strings), len(self.classes)))
        for member in self.members:
            vocabulary, device = member.encoder.vocabulary, member.encoder.encoder.weight.device
            rows = vocabulary.encode(tokens[vocabulary.tokenizer])
            for batch in _batches(np.array([len(row) for row in rows])):
                with torch.autocast(device.type, enabled=False):  # The model chooses its own number formats.
                    scores = member(pad([rows[i] for i in batch]).to(device))[0]
                total[batch] += scores.softmax(1).cpu().numpy()
        return total / len(self.members)


@torch.inference_mode(False)  # Weights made in that mode keep no count of their changes.
def _for_prediction(network: Network, classes: int, precision: str) -> TextClassifier:
    with torch.random.fork_rng(devices=[]):  # The initial weights are thrown away, so they should use no one's seed.
        model = TextClassifier(network.vocabulary, classes, network.architecture, Dropouts(), precision)
    network.load_into(model, head=True)
    model.encoder.for_prediction = True
    return model.eval().to(default_device())


def _batches(lengths: np.ndarray) -> Iterator[np.ndarray]:
    """The texts' positions, longest first, in batches of bounded size."""
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        size = min(MOST_BATCH_ROWS, max(1, MOST_BATCH_TOKENS // lengths[order[0]]))
        yield order[:size]
        order = order[size:]


def _rows_to_score(data: TextData, split: str | None) -> pd.DataFrame:
    if split is None:
        split = "test" if len(data.rows("test")) else "all" if data.valid_was_drawn else "valid"
    labelled = ("train", "valid", "test")
    require(split in (*labelled, "all"), f'There is no split "{split}" to score. Choose train, valid, test or all.')
    rows = data.rows(*labelled) if split == "all" else data.rows(split)
    require(len(rows), f'{data.name} has no labelled rows to score in "{split}".')
    return rows
