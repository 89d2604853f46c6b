"""What `pretrained=` can be, and carrying its vocabulary over to a task."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

from fastai.learner import Learner

from ulmfit import storage
from ulmfit.data.catalog import bundled_path
from ulmfit.data.dataset import TextData
from ulmfit.data.vocabulary import Vocabulary
from ulmfit.errors import UsageError, require
from ulmfit.models.architecture import architecture_of
from ulmfit.models.language_model import LanguageModel
from ulmfit.models.network import Network
from ulmfit.models.text_classifier import TextClassifier
from ulmfit.models.wt103 import load_wt103
from ulmfit.recipes import Recipe

Pretrained: TypeAlias = str | os.PathLike[str] | Learner | Network

LEAST_COVERAGE = 0.4


def starting_point(
    pretrained: Pretrained, size: str | None = None, backward: bool | None = None, lang: str | None = None
) -> Network:
    """The network that `pretrained` names. A `size` or a direction that it does not have is an error."""
    network = _network(pretrained, size, bool(backward))
    name = pretrained if isinstance(pretrained, str | os.PathLike) else "The pretrained model"
    shape = network.architecture
    require(
        size is None or shape == architecture_of(size),
        f'{name} is {shape.emb_sz} / {shape.n_hid} wide, which is not size "{size}". '
        "Leave the size out, or start from random weights with --pretrained none.",
    )
    require(
        backward in (None, network.vocabulary.backward),
        f"{name} reads {network.vocabulary.direction}, and cannot be turned round. "
        "wt103 has both directions, and `ulmfit pretrain` makes either. "
        "With --bidirectional, give the backward model as --backward-pretrained.",
    )
    return network if lang is None else replace(network, vocabulary=network.vocabulary.for_language(lang))


def origins(recipe: Recipe) -> list[tuple[Pretrained, str | None, bool | None, str | None]]:
    """The arguments of `starting_point` for each model that `recipe` trains."""
    if not recipe.bidirectional:
        return [(recipe.pretrained, recipe.size, recipe.backward, recipe.lang)]
    backward = recipe.pretrained if recipe.backward_pretrained is None else recipe.backward_pretrained
    return [(recipe.pretrained, recipe.size, False, recipe.lang), (backward, recipe.size, True, recipe.lang)]


def _network(pretrained: Pretrained, size: str | None, backward: bool) -> Network:
    if isinstance(pretrained, Network):
        return pretrained
    if isinstance(pretrained, Learner) and isinstance(pretrained.model, LanguageModel | TextClassifier):
        return Network.of(pretrained.model)
    if pretrained == "none":
        return Network(architecture_of(size or "mini"), Vocabulary(backward=backward), weights={})
    if pretrained == "wt103":
        return load_wt103(backward)
    if pretrained == "mini":
        pretrained = bundled_path("mini")
    if not (isinstance(pretrained, str | os.PathLike) and Path(pretrained).expanduser().is_dir()):
        raise UsageError(
            f"Cannot start from {pretrained!r}. Give mini, wt103, none, a model folder or one of ulmfit's learners."
        )
    members = storage.load(Path(pretrained).expanduser()).members
    members = [member for member in members if member.vocabulary.backward == backward] or members
    require(len(members) == 1, f"{pretrained} is an ensemble of {len(members)} models. Start from a single one.")
    return members[0]


@dataclass(frozen=True)
class Coverage:
    """The share of a task's running words that have an id, before and after the task's own words are added."""

    pretrained: float
    extended: float
    kept: int
    added: int

    def __str__(self) -> str:
        return (
            f"Vocabulary: the {self.kept:,} starting words cover {self.pretrained:.1%} of the training text. "
            f"With {self.added:,} new words, they cover {self.extended:.1%}."
        )


def coverage_problem(pretrained: Pretrained, network: Network, data: TextData) -> str | None:
    """Why an English model will not do for these training texts, if it will not."""
    if pretrained not in ("mini", "wt103") or not data.classes:
        return None
    share = network.vocabulary.coverage(data.tokens(network.vocabulary.tokenizer, data.rows("train")))
    if share >= LEAST_COVERAGE:
        return None
    return (
        f"{pretrained} is English, and knows only {share:.0%} of this text's words, so it would make a poor model. "
        "Train with --pretrained none --recipe scratch --blend, or first make a language model with `ulmfit pretrain` "
        "on text in this language. Give either the language's code, such as --lang fa."
    )


def transfer(network: Network, data: TextData) -> tuple[Network, Coverage]:
    """`network` with the task's words added to its own."""
    old = network.vocabulary
    tokens = data.tokens(old.tokenizer, data.language_model_rows().drop_duplicates("key"))
    new = old.extended(tokens)
    coverage = Coverage(old.coverage(tokens), new.coverage(tokens), len(old), len(new) - len(old))
    return network.with_vocabulary(new), coverage
