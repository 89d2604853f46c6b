"""A model as plain data, which is the form in which it is stored, downloaded and passed from stage to stage."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from hashlib import blake2b

import torch
from torch import Tensor

from ulmfit.data.vocabulary import Vocabulary
from ulmfit.errors import require
from ulmfit.models.architecture import Architecture
from ulmfit.models.language_model import LanguageModel
from ulmfit.models.text_classifier import TextClassifier
from ulmfit.progress import some

EMBEDDING, DECODER_BIAS = "0.encoder.weight", "1.decoder.bias"
# The embedding's two other names, and old fastai's stale copy of each recurrent weight.
COPIES = re.compile(r"0\.encoder_dp\.emb\.weight|1\.decoder\.weight|0\.rnns\.\d+\.module\.weight_hh_l0")


def stored_once(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name: tensor for name, tensor in weights.items() if not COPIES.fullmatch(name)}


def named_tensors(model: LanguageModel | TextClassifier) -> dict[str, Tensor]:
    """A model's own tensors under the names of fastai's language model: `0.` is the encoder, and `1.` the head."""
    return stored_once(model.encoder.state_dict(prefix="0.") | model[1].state_dict(prefix="1."))


@dataclass(frozen=True)
class Network:
    """A shape, a vocabulary and weights. With no weights, it stands for a model that starts at random."""

    architecture: Architecture
    vocabulary: Vocabulary
    weights: dict[str, Tensor]

    @classmethod
    def of(cls, model: LanguageModel | TextClassifier) -> "Network":
        """A copy of `model` as it is now."""
        weights = {name: tensor.to("cpu", copy=True) for name, tensor in named_tensors(model).items()}
        return cls(model.encoder.architecture, model.encoder.vocabulary, weights)

    @cached_property
    def fingerprint(self) -> str:
        """Changes with the shape, the words, the direction or any weight."""
        digest = blake2b(json.dumps([asdict(self.architecture), self.vocabulary.to_json()]).encode(), digest_size=16)
        for name in sorted(self.weights):
            digest.update(self.weights[name].contiguous().numpy().data)
        return digest.hexdigest()

    def with_vocabulary(self, vocabulary: Vocabulary) -> "Network":
        """The same network for other words. Known words keep their vectors, and new ones get the mean vector."""
        old = {word: row for row, word in enumerate(self.vocabulary.words)}
        rows = torch.tensor([old.get(word, -1) for word in vocabulary.words])
        by_word = {name: self.weights[name] for name in (EMBEDDING, DECODER_BIAS) if name in self.weights}
        moved = {name: torch.cat([table, table.mean(0, keepdim=True)])[rows] for name, table in by_word.items()}
        return replace(self, vocabulary=vocabulary, weights=self.weights | moved)

    def load_into(self, model: LanguageModel | TextClassifier, head: bool) -> None:
        """Copy in the encoder's weights, and the head's if asked. Every name and shape must match."""
        prefixes = ("0.", "1.") if head else "0."
        wanted, given = (
            {name: tensor for name, tensor in tensors.items() if name.startswith(prefixes)}
            for tensors in (named_tensors(model), self.weights)
        )
        unmatched = sorted(wanted.keys() ^ given.keys())
        require(not unmatched, f"The weights do not fit the model. Missing or unexpected: {some(unmatched)}.")
        misshapen = [name for name in wanted if wanted[name].shape != given[name].shape]
        require(not misshapen, f"The weights do not fit the model. Of another shape: {some(misshapen)}.")
        for name, tensor in wanted.items():
            tensor.copy_(given[name])
