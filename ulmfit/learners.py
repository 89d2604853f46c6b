"""fastai's two text learners, mended where they would load the wrong weights or lose time."""

import tempfile
from collections.abc import Callable
from typing import Any, Self

import fastai.callback.all  # noqa: F401  (It adds fit_one_cycle, lr_find and summary to Learner.)
import pandas as pd
import torch
from fastai.learner import Learner
from fastai.text.core import BOS
from fastai.text.learner import LMLearner, TextLearner, decode_spec_tokens
from fastcore.xtras import join_path_file
from torch import Tensor, nn

from ulmfit.callbacks.watching import PlainLosses, RecordHistory
from ulmfit.data.batches import TextLoaders
from ulmfit.data.vocabulary import PAD_ID, UNKNOWN_ID, Vocabulary
from ulmfit.errors import require
from ulmfit.history import History
from ulmfit.models.hardware import reuse_freed_memory
from ulmfit.models.network import Network, stored_once
from ulmfit.optim import FusedAdam
from ulmfit.starting_points import Coverage, starting_point

SHORTEST_SWEEP = 20


def check_sweep(steps: int) -> None:
    require(steps >= SHORTEST_SWEEP, f"A sweep of {steps} steps is too short. Give it {SHORTEST_SWEEP} or more.")


def split_groups(model: Any) -> list[list[nn.Parameter]]:
    return list(model.layer_groups().values())


class UlmfitLearner(TextLearner):
    """A fastai `TextLearner` with named layer `groups`, a `history` and its vocabulary's `coverage`."""

    stage = ""
    model_dir: str

    def __init__(self, dls: TextLoaders, model: Any, coverage: Coverage, history: History, **options: Any) -> None:
        reuse_freed_memory()
        super().__init__(dls, model.to(dls.device), splitter=split_groups, **{"opt_func": FusedAdam, **options})
        self.groups, self.coverage, self.history = list(model.layer_groups()), coverage, history
        self.add_cbs([PlainLosses(), RecordHistory(self.stage, self.groups)])

    # The text learner's own `load` can run code from the file, and ignores `with_opt`.
    load = Learner.load

    def load_encoder(self, file: str, device: Any = None) -> Self:
        """Load what `save_encoder` wrote, matching word vectors by word, and freeze all but the top group."""
        path = join_path_file(file, self.path / self.model_dir, ext=".pth")
        require(path.is_file(), f"There is no encoder at {path}. Write one with save_encoder.")
        saved = torch.load(path, map_location="cpu", weights_only=True)
        words = getattr(saved, "_metadata", {}).get("", {})
        require("vocabulary" in words, f"{path} has no vocabulary with it. Save it from one of ulmfit's learners.")
        encoder = self.model.encoder
        weights = stored_once({f"0.{name}": tensor for name, tensor in saved.items()})
        network = Network(encoder.architecture, Vocabulary.from_json(words), weights)
        network = starting_point(network, backward=encoder.vocabulary.backward)
        network.with_vocabulary(encoder.vocabulary).load_into(self.model, head=False)
        self.freeze()
        return self

    def lr_find(self, start_lr: float = 1e-7, end_lr: float = 10, num_it: int = 100, *args: Any, **options: Any) -> Any:
        """fastai's finder, with its checkpoint kept out of the working folder, which may be read-only."""
        check_sweep(num_it)
        model_dir = self.model_dir
        with tempfile.TemporaryDirectory() as self.model_dir:
            try:
                return super().lr_find(start_lr, end_lr, num_it, *args, **options)
            finally:
                self.model_dir = model_dir


class ClassifierLearner(UlmfitLearner):
    """What `classifier_learner` returns."""

    stage = "classifier"


class LanguageModelLearner(UlmfitLearner, LMLearner):
    """What `lm_learner` returns."""

    stage = "language model"

    def get_preds(self, *args: Any, **options: Any) -> tuple[Tensor, ...]:
        # Rows here are stretches of one stream, so there is no order of texts to restore.
        return Learner.get_preds(self, *args, **options | {"concat_dim": 1, "reorder": False})

    def next_words(self, text: str, n: int = 5) -> pd.Series:
        """The `n` tokens likeliest to follow `text`, with their probabilities. A backward model's come before it."""
        probabilities = self._read(self._start(text)).softmax(0)
        probabilities[UNKNOWN_ID] = 0
        top = probabilities.topk(n)
        words = [self.model.encoder.vocabulary.words[i] for i in top.indices.tolist()]
        return pd.Series(top.values.tolist(), index=words, name="probability")

    def predict(
        self,
        text: str,
        n_words: int = 1,
        no_unk: bool = True,
        temperature: float = 1.0,
        min_p: float | None = None,
        no_bar: bool = False,
        decoder: Callable[[list[str]], list[str]] = decode_spec_tokens,
    ) -> str:
        """`text` and `n_words` sampled tokens, as in fastai, but with each token read once."""
        require(temperature > 0, f"temperature must be above 0, not {temperature}.")
        ids = self._start(text)
        for drawn in range(n_words):
            scores = self._read(ids[-1:] if drawn else ids)
            scores[[PAD_ID, UNKNOWN_ID] if no_unk else [PAD_ID]] = -torch.inf
            scores[(scores.softmax(0) < (min_p or 0)) & (scores < scores.max())] = -torch.inf
            ids.append(int(torch.multinomial((scores / temperature).softmax(0), 1)))
        vocabulary = self.model.encoder.vocabulary
        tokens = [vocabulary.words[i] for i in (reversed(ids) if vocabulary.backward else ids)]
        return " ".join(decoder([token for token in tokens if token != BOS]))

    def _start(self, text: str) -> list[int]:
        """Forget what was read before, and encode a prompt."""
        self.model.eval().reset()
        vocabulary = self.model.encoder.vocabulary
        ids = vocabulary.encode_texts([text])[0].tolist()
        # Read backward, a text ends with `xxbos`, and a prompt is a text that has not ended.
        return ids[-1:] + ids[:-1] if vocabulary.backward else ids

    @torch.no_grad()
    def _read(self, ids: list[int]) -> Tensor:
        """Read on through `ids`, and score every word as the next."""
        states = self.model.encoder(torch.tensor([ids], device=self.dls.device))
        return self.model[1](states[:, -1:])[0].flatten().cpu()
