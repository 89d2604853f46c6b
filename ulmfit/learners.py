"""fastai's text learners, mended where they would load the wrong weights or lose time."""

import tempfile
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NoReturn, Self

import fastai.callback.all  # noqa: F401  (It adds fit_one_cycle, lr_find and summary to Learner.)
import pandas as pd
import torch
from fastai.data.core import DataLoaders
from fastai.learner import Learner
from fastai.text.core import BOS
from fastai.text.learner import LMLearner, TextLearner
from fastcore.xtras import join_path_file
from fastprogress import fastprogress
from torch import Tensor, nn

from ulmfit.callbacks.memory import PlainLosses, ReturnFreedMemory
from ulmfit.callbacks.watching import RecordHistory
from ulmfit.data.detokenizer import unmarked
from ulmfit.data.vocabulary import PAD_ID, UNKNOWN_ID, Coverage
from ulmfit.decoding import Reader, Rules, pick, sample
from ulmfit.errors import UsageError, is_count, require
from ulmfit.history import History
from ulmfit.models.hardware import reuse_freed_memory
from ulmfit.models.network import Network, stored_once
from ulmfit.models.transformer import TransformerEncoder
from ulmfit.optim import FusedAdam, transformer_adam

SHORTEST_SWEEP = 20
LANGUAGE_MODEL, CLASSIFIER = "language model", "classifier"  # The names of the stages in a history

# The table of epochs has near-white stripes, which hide a dark theme's white text. A clear grey suits both themes.
fastprogress.html_styles = fastprogress.html_styles.replace("#f8f9fa", "#8882")


def check_sweep(steps: int) -> None:
    require(steps >= SHORTEST_SWEEP, f"A sweep of {steps} steps is too short. Give it {SHORTEST_SWEEP} or more.")


def split_groups(model: Any) -> list[list[nn.Parameter]]:
    return list(model.layer_groups().values())


class UlmfitLearner(TextLearner):
    """A fastai `TextLearner` with named layer `groups`, a `history` and its vocabulary's `coverage`."""

    stage = LANGUAGE_MODEL
    model_dir: str

    def __init__(self, dls: DataLoaders, model: Any, coverage: Coverage, history: History, **options: Any) -> None:
        reuse_freed_memory()
        usual: dict[str, Any] = {"opt_func": FusedAdam}
        if isinstance(model.encoder, TransformerEncoder):  # fastai would keep training a frozen block's norm layers.
            usual = {"opt_func": transformer_adam, "train_bn": False, "moms": (0.95, 0.85, 0.95), "lr": 5e-5}
        super().__init__(dls, model.to(dls.device), splitter=split_groups, **usual | options)
        self.groups, self.coverage, self.history = list(model.layer_groups()), coverage, history
        self.add_cbs([PlainLosses(), ReturnFreedMemory(), RecordHistory(self.groups)])

    # The text learner's own `load` can run code from the file.
    load = Learner.load

    def load_encoder(self, file: str, device: Any = None) -> Self:
        """Load what `save_encoder` wrote, matching word vectors by word, and freeze all but the top group."""
        path = join_path_file(file, self.path / self.model_dir, ext=".pth")
        require(path.is_file(), f"There is no encoder at {path}. Write one with save_encoder.")
        saved, own = torch.load(path, map_location="cpu", weights_only=True), Network.of(self.model)
        words = getattr(saved, "_metadata", {}).get("", {})
        require(
            own.vocabulary.to_json().keys() <= words.keys(),
            f"{path} has no vocabulary for this kind of encoder. Save it from one of ulmfit's learners.",
        )
        vocabulary = own.vocabulary.from_json(words)
        require(
            vocabulary.backward == own.vocabulary.backward,
            f"The encoder in {path} reads {vocabulary.direction}, and cannot be turned round.",
        )
        weights = stored_once({f"0.{name}": tensor for name, tensor in saved.items()})
        replace(own, vocabulary=vocabulary, weights=weights).with_vocabulary(own.vocabulary).load_into(
            self.model, False
        )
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

    stage = CLASSIFIER


class MaskedLanguageModelLearner(UlmfitLearner):
    """What `lm_learner` returns for a transformer."""

    def get_preds(self, *args: Any, **options: Any) -> tuple[Tensor, ...]:
        # There is a row for each hidden word, so there is no order of texts to restore.
        return super().get_preds(*args, **options | {"reorder": False})

    def predict(self, *args: Any, **options: Any) -> NoReturn:
        raise UsageError('A masked language model fills in blanks. Use ulmfit.fill_mask("It was ___.", learn).')


class LanguageModelLearner(UlmfitLearner, LMLearner):
    """What `lm_learner` returns for an LSTM."""

    def get_preds(self, *args: Any, **options: Any) -> tuple[Tensor, ...]:
        # Rows here are stretches of one stream, so there is no order of texts to restore.
        return Learner.get_preds(self, *args, **options | {"concat_dim": 1, "reorder": False})

    @torch.no_grad()
    def next_words(self, text: str, n: int = 5) -> pd.Series:
        """The `n` tokens likeliest to follow `text`, with their probabilities. A backward model's come before it."""
        require(is_count(n), f"n must be 1 or more, not {n!r}.")
        probabilities = self._after(text)[0].log_probabilities()[0].exp()
        probabilities[UNKNOWN_ID] = 0
        top = probabilities.topk(min(n, len(probabilities)))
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
        decoder: Callable[[list[str]], Iterable[str]] = unmarked,
    ) -> str:
        """`text` and `n_words` sampled tokens, as in fastai, but with each token read once. See also `generate`."""
        require(temperature > 0, f"temperature must be above 0, not {temperature}.")

        def choose(scores: Tensor) -> int:
            unlikely = (scores.softmax(0) < (min_p or 0)) & (scores < scores.max())
            return pick(scores.masked_fill(unlikely, -torch.inf), temperature)

        reader, ids = self._after(text)
        ids += sample(reader, Rules(n_words, [PAD_ID, UNKNOWN_ID] if no_unk else [PAD_ID]), choose).ids
        vocabulary = self.model.encoder.vocabulary
        tokens = [vocabulary.words[i] for i in (reversed(ids) if vocabulary.backward else ids)]
        return " ".join(decoder([token for token in tokens if token != BOS]))

    @torch.no_grad()
    def _after(self, text: str) -> tuple[Reader, list[int]]:
        reader, ids = Reader(self.model.eval()), self.model.encoder.vocabulary.encode_starts([text])[0].tolist()
        reader.read(torch.tensor([ids]))
        return reader, ids
