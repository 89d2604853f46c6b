"""What `pretrained=` can be, and carrying its vocabulary over to a task."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Protocol, runtime_checkable

from fastai.learner import Learner

from ulmfit import storage
from ulmfit.data.catalog import bundled_path
from ulmfit.data.dataset import TextData, by_main_key
from ulmfit.data.vocabulary import Coverage, Vocabulary
from ulmfit.errors import UsageError, require
from ulmfit.learners import UlmfitLearner
from ulmfit.models.architecture import architecture_of, size_of
from ulmfit.models.hub import load_transformer, names_transformer
from ulmfit.models.network import LSTMNetwork, Network
from ulmfit.models.wt103 import load_wt103
from ulmfit.progress import note
from ulmfit.recipes import Recipe


@runtime_checkable
class Trained(Protocol):
    """A `Classifier`, or what `train_multitask` returns."""

    def networks(self) -> list[Network]: ...


type Pretrained = str | os.PathLike[str] | Learner | Trained | Network

LEAST_COVERAGE = 0.4


def starting_point(
    pretrained: Pretrained, size: str | None = None, backward: bool | None = None, lang: str | None = None
) -> Network:
    """The network that `pretrained` names. A `size` or a direction that it does not have is an error."""
    network = _network(pretrained, size, bool(backward))
    name = pretrained if isinstance(pretrained, str | os.PathLike) else "The pretrained model"
    if size is not None and size != pretrained and network.weights:
        require(
            network.architecture == _network("none", size, backward=False).architecture,
            f'{name} is of {size_of(network.architecture) or "its own"} size, which is not size "{size}". '
            "Leave the size out, or start from random weights with --pretrained none.",
        )
    if backward:
        lstm_only(
            network, "It reads both ways at once, so it has no backward model for --bidirectional or co-training."
        )
    require(
        backward in (None, network.vocabulary.backward),
        f"{name} reads {network.vocabulary.direction}, and cannot be turned round. "
        "mini and wt103 have both directions, and `ulmfit pretrain` makes either. "
        "With --bidirectional, give the backward model as --backward-pretrained.",
    )
    return network if lang is None else replace(network, vocabulary=network.vocabulary.for_language(lang))


def lstm_only(network: Network, advice: str) -> LSTMNetwork:
    if not isinstance(network, LSTMNetwork):
        raise UsageError(f"This needs an LSTM, and the model is a transformer. {advice}")
    return network


def origins(recipe: Recipe) -> list[tuple[Pretrained, str | None, bool | None, str | None]]:
    """The arguments of `starting_point` for each model that `recipe` trains."""
    if not recipe.both_ways:
        return [(recipe.pretrained, recipe.size, recipe.backward, recipe.lang)]
    backward = recipe.pretrained if recipe.backward_pretrained is None else recipe.backward_pretrained
    return [(recipe.pretrained, recipe.size, False, recipe.lang), (backward, recipe.size, True, recipe.lang)]


def _network(pretrained: Pretrained, size: str | None, backward: bool) -> Network:
    if isinstance(pretrained, Network):
        return pretrained
    if isinstance(pretrained, UlmfitLearner):
        return Network.of(pretrained.model)
    if isinstance(pretrained, Trained):
        return _one_of(pretrained.networks(), backward)
    if pretrained == "none" and names_transformer(size):
        return load_transformer(str(size), weights=False)
    if pretrained == "none":
        return LSTMNetwork(architecture_of(size or "mini"), Vocabulary(backward=backward), weights={})
    if pretrained == "wt103":
        return load_wt103(backward)
    if pretrained == "mini":
        pretrained = bundled_path("mini-backward" if backward else "mini")
    if names_transformer(pretrained):
        return load_transformer(str(pretrained))
    if not (isinstance(pretrained, str | os.PathLike) and Path(pretrained).expanduser().is_dir()):
        raise UsageError(
            f"Cannot start from {pretrained!r}. Give mini, wt103, hf:NAME, none, a model folder, "
            "or one of ulmfit's learners or classifiers."
        )
    return _one_of(_networks_in(Path(pretrained).expanduser()), backward)


def _networks_in(folder: Path) -> list[Network]:
    """Those of a model folder, or the shared encoder of the tasks' folders that `train_multitask` has written in it."""
    inner = [] if (folder / storage.MANIFEST).exists() else sorted(folder.glob(f"*/{storage.MANIFEST}"))
    tasks = [storage.load(manifest.parent) for manifest in inner[:1]]
    if tasks and (tasks[0].details.get("recipe") or {}).get("tasks"):
        return [network.without_classes() for network in tasks[0].members]
    return storage.load(folder).members


def _one_of(members: list[Network], backward: bool) -> Network:
    members = [member for member in members if member.vocabulary.backward == backward] or members
    if len(members) > 1:
        note(f"The pretrained model is an ensemble of {len(members)}. Starting from the first.")
    return members[0]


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
    tokens = data.tokens(old.tokenizer, by_main_key(data.language_model_rows()).drop_duplicates("key"))
    new = old.extended(tokens)
    coverage = Coverage(old.coverage(tokens), new.coverage(tokens), len(old), len(new) - len(old))
    return network.with_vocabulary(new), coverage
