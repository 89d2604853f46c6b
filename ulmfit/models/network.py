"""A model as plain data, which is the form in which it is stored, downloaded and passed from stage to stage.

There are two kinds, the AWD-LSTM and the transformer. Each knows how to build its own encoder, head and language model.
"""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from hashlib import blake2b
from typing import Any, Self

import torch
from torch import Tensor, nn

from ulmfit.data.subwords import Subwords
from ulmfit.data.vocabulary import PAD_ID, Vocabulary
from ulmfit.errors import require
from ulmfit.models import transformer
from ulmfit.models.architecture import Architecture, Dropouts, Transformer
from ulmfit.models.documents import DocumentEncoder
from ulmfit.models.encoder import Encoder
from ulmfit.models.heads import Head, LinearHead, Pooled, concat_pool, mean_pool
from ulmfit.models.language_model import LanguageModel
from ulmfit.models.text_classifier import TextClassifier
from ulmfit.progress import some
from ulmfit.recipes import check_dropout

ENCODER, HEAD, CLASSIFIER_HEAD = "0.", "1.", "1.layers."  # How the names of their weights begin
EMBEDDING, DECODER_BIAS = "0.encoder.weight", "1.decoder.bias"
# The embedding's two other names, and old fastai's stale copy of each recurrent weight.
COPIES = re.compile(r"0\.encoder_dp\.emb\.weight|1\.decoder\.weight|0\.rnns\.\d+\.module\.weight_hh_l0")


def stored_once(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Tied weights under their first name only."""
    kept = {name: tensor for name, tensor in weights.items() if not COPIES.fullmatch(name)}
    first_names = {tensor.data_ptr(): name for name, tensor in reversed(kept.items())}
    return {name: tensor for name, tensor in kept.items() if first_names[tensor.data_ptr()] == name}


def named_tensors(model: Any) -> dict[str, Tensor]:
    """A model's own tensors under the names of fastai's language model: `0.` is the encoder, and `1.` the head."""
    return stored_once(model.encoder.state_dict(prefix=ENCODER) | model[1].state_dict(prefix=HEAD))


@dataclass(frozen=True)
class Network(ABC):
    """A shape, a vocabulary and weights. With no weights, it stands for a model that starts at random."""

    architecture: Architecture | Transformer
    vocabulary: Vocabulary | Subwords
    weights: dict[str, Tensor]
    classes: tuple[str, ...] = ()  # Those of its classifier head, if it has one

    @staticmethod
    def of(model: Any) -> Network:
        """A copy of `model` as it is now."""
        weights = {name: tensor.to("cpu", copy=True) for name, tensor in named_tensors(model).items()}
        kind = TransformerNetwork if isinstance(model.encoder.architecture, Transformer) else LSTMNetwork
        return kind(model.encoder.architecture, model.encoder.vocabulary, weights, getattr(model, "classes", ()))

    @staticmethod
    def from_json(saved: dict[str, Any], weights: dict[str, Tensor], classes: Sequence[str]) -> Network:
        shape, classes = saved["architecture"], tuple(classes)
        if "subwords" in saved:
            return TransformerNetwork(Transformer(**shape), Subwords.from_json(saved), weights, classes)
        return LSTMNetwork(Architecture(**shape), Vocabulary.from_json(saved), weights, classes)

    def to_json(self) -> dict[str, Any]:
        return {"architecture": asdict(self.architecture), **self.vocabulary.to_json()}

    @cached_property
    def fingerprint(self) -> str:
        """Changes with the shape, the words, the direction, the classes or any weight."""
        described = [asdict(self.architecture), self.vocabulary.to_json(), *self.classes]
        digest = blake2b(json.dumps(described).encode(), digest_size=16)
        for name in sorted(self.weights):
            digest.update(self.weights[name].contiguous().numpy().data)
        return digest.hexdigest()

    @abstractmethod
    def new_body(self, dropout: float, word_dropout: float | None, precision: str) -> nn.Module:
        """What takes a batch of texts to their states and a mask that is true at padding. No weights are loaded."""

    @abstractmethod
    def new_head(self, classes: int, dropout: float) -> Pooled: ...

    @abstractmethod
    def language_model(self, dropout: float = 1, precision: str = "auto") -> Any:
        """With these weights."""

    @abstractmethod
    def with_vocabulary(self, vocabulary: Any) -> Self: ...

    @property
    def predicts_words(self) -> bool:
        """Whether it has a language model's head."""
        return any(name.startswith(HEAD) and not name.startswith(CLASSIFIER_HEAD) for name in self.weights)

    @property
    def tunable(self) -> bool:
        """Whether its language model can be trained on."""
        return True

    def shaped(self, **changes: Any) -> Self:
        return replace(self, architecture=replace(self.architecture, **changes))

    def without_classes(self) -> Self:
        weights = {name: tensor for name, tensor in self.weights.items() if not name.startswith(CLASSIFIER_HEAD)}
        return replace(self, weights=weights, classes=())

    def with_classes_of(self, other: Network) -> Self:
        """With the classifier head of `other` as well, if that has one."""
        head = {name: tensor for name, tensor in other.weights.items() if name.startswith(CLASSIFIER_HEAD)}
        return replace(self, weights=self.weights | head, classes=other.classes)

    def classifier(
        self, classes: Sequence[str], dropout: float = 1, word_dropout: float | None = None, precision: str = "auto"
    ) -> TextClassifier:
        """With this encoder. If this network knows any of the classes, they keep its head, and the others join it."""
        body, head = self.new_body(dropout, word_dropout, precision), self.new_head(len(classes), dropout)
        model = TextClassifier(body, head, classes)
        old_rows = {name: row for row, name in enumerate(self.classes)}
        known = {row: old_rows[name] for row, name in enumerate(classes) if name in old_rows}
        weights = dict(self.weights)
        for name, fresh in head.state_dict(prefix=HEAD, keep_vars=True).items():
            if known and model.classes != self.classes and any(fresh is param for param in head.output.parameters()):
                weights[name] = fresh.detach().index_copy(0, torch.tensor([*known]), weights[name][[*known.values()]])
        replace(self, weights=weights).load_into(model, head=bool(known))
        return model

    def load_into(self, model: Any, head: bool) -> None:
        """Copy in the encoder's weights, if there are any, and the head's if asked. Names and shapes must match."""
        if not self.weights:
            return
        classifying = isinstance(model, TextClassifier)

        def needed(name: str) -> bool:
            return name.startswith(ENCODER) or (head and name.startswith(CLASSIFIER_HEAD) == classifying)

        wanted, given = (
            {name: tensor for name, tensor in tensors.items() if needed(name)}
            for tensors in (named_tensors(model), self.weights)
        )
        unmatched = sorted(wanted.keys() ^ given.keys())
        require(not unmatched, f"The weights do not fit the model. Missing or unexpected: {some(unmatched)}.")
        misshapen = [name for name in wanted if wanted[name].shape != given[name].shape]
        require(not misshapen, f"The weights do not fit the model. Of another shape: {some(misshapen)}.")
        for name, tensor in wanted.items():
            tensor.copy_(given[name])


@dataclass(frozen=True)
class LSTMNetwork(Network):
    architecture: Architecture
    vocabulary: Vocabulary

    def new_body(self, dropout: float, word_dropout: float | None, precision: str) -> DocumentEncoder:
        encoder = Encoder(self.vocabulary, self.architecture, Dropouts().scaled(dropout, word_dropout), precision)
        return DocumentEncoder(self.architecture.bptt, encoder, PAD_ID, self.architecture.max_len)

    def new_head(self, classes: int, dropout: float) -> Pooled:
        shape, output_p = self.architecture, Dropouts.output_p * dropout
        if shape.head_sz:
            return Head(shape, classes, output_p)
        return LinearHead(concat_pool, 3 * shape.emb_sz, classes, output_p)

    def without_classes(self) -> Self:
        return super().without_classes().shaped(head_sz=self.architecture.head_sz or Architecture.head_sz)

    def language_model(self, dropout: float = 1, precision: str = "auto") -> LanguageModel:
        model = LanguageModel(self.vocabulary, self.architecture, Dropouts().scaled(dropout), precision)
        self.load_into(model, head=self.predicts_words)
        return model

    def with_vocabulary(self, vocabulary: Vocabulary) -> Self:
        """The same network for other words. Known words keep their vectors, and new ones get the mean vector."""
        old = {word: row for row, word in enumerate(self.vocabulary.words)}
        rows = torch.tensor([old.get(word, -1) for word in vocabulary.words])
        by_word = {name: self.weights[name] for name in (EMBEDDING, DECODER_BIAS) if name in self.weights}
        moved = {name: torch.cat([table, table.mean(0, keepdim=True)])[rows] for name, table in by_word.items()}
        return replace(self, vocabulary=vocabulary, weights=self.weights | moved)


@dataclass(frozen=True)
class TransformerNetwork(Network):
    architecture: Transformer
    vocabulary: Subwords

    @property
    def tunable(self) -> bool:
        # Its head for words has layers of its own, and random ones would send noise into a trained encoder.
        return self.predicts_words or not self.weights

    def new_body(self, dropout: float, word_dropout: float | None, precision: str) -> transformer.TransformerEncoder:
        check_dropout(dropout, word_dropout)
        base = transformer.build(self.architecture, dropout, at_random=not self.weights).base_model
        return transformer.TransformerEncoder(base, self.vocabulary, self.architecture, word_dropout or 0, precision)

    def new_head(self, classes: int, dropout: float) -> Pooled:
        return LinearHead(mean_pool, self.architecture.width, classes, 0.1 * dropout)

    def language_model(self, dropout: float = 1, precision: str = "auto") -> transformer.MaskedLanguageModel:
        check_dropout(dropout, None)
        require(self.tunable, "This encoder was saved without its head for words, so it is no language model.")
        whole = transformer.build(self.architecture, dropout, at_random=not self.weights)
        model = transformer.MaskedLanguageModel(whole, self.vocabulary, self.architecture, precision)
        self.load_into(model, head=True)
        return model

    def with_vocabulary(self, vocabulary: Subwords) -> Self:
        require(vocabulary == self.vocabulary, "These weights belong to another tokenizer.")
        return self
