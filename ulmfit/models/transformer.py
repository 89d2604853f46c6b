"""A BERT-family encoder from Hugging Face's `transformers`, and its masked language model (Devlin et al. 2019)."""

import json
from contextlib import nullcontext
from functools import partial
from typing import Any, Self

import torch
import torch.nn.functional as F
from fastai.text.models.core import SequentialRNN
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint
lazy from transformers import AutoModelForMaskedLM
lazy from transformers.initialization import no_init_weights
lazy from transformers.modeling_outputs import BaseModelOutput

from ulmfit.data.subwords import Subwords
from ulmfit.errors import import_extra, require
from ulmfit.models.architecture import Transformer
from ulmfit.models.hardware import autocast, check_precision
from ulmfit.models.reading import both_ends, save_with_vocabulary

# A larger batch is run in parts, and each part again in the backward pass, so that memory stays at that of one part.
MOST_TOKENS = 4096
FAMILIES = ("albert", "bert", "camembert", "distilbert", "electra", "modernbert", "mpnet", "roberta", "xlm-roberta")
NOT_KEPT = {
    *("auto_map", "attn_implementation", "experts_implementation", "quantization_config"),  # They can name code.
    *("transformers_version", "architectures", "id2label", "label2id"),  # They describe the checkpoint.
    *("return_dict", "output_hidden_states", "output_attentions", "gradient_checkpointing", "torchscript"),
}


def kept_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Those that give the encoder its shape."""
    return {key: value for key, value in settings.items() if key not in NOT_KEPT and not key.startswith("_")}


def configuration(settings: dict[str, Any], name: str) -> Any:
    family = settings.get("model_type")
    require(family in FAMILIES, f'{name} is of the type "{family}". The encoders that work are: {", ".join(FAMILIES)}.')
    return import_extra("transformers", "transformers").AutoConfig.for_model(**kept_settings(settings))


def build(architecture: Transformer, dropout: float, at_random: bool) -> Any:
    """The library's masked language model. Unless `at_random`, its weights are left unset, which saves seconds."""
    config = configuration(json.loads(architecture.config), "The model")
    with nullcontext() if at_random else no_init_weights():
        whole = AutoModelForMaskedLM.from_config(config, trust_remote_code=False)
    whole.tie_weights()
    for module in whole.modules():
        if isinstance(module, nn.Dropout):
            module.p *= dropout
    return whole


class TransformerEncoder(nn.Module):
    """Ids, padded on the right, to one vector a token. A text that is too long loses its middle."""

    def __init__(
        self, base: nn.Module, vocabulary: Subwords, architecture: Transformer, word_dropout: float, precision: str
    ) -> None:
        super().__init__()
        check_precision(precision)
        self.base, self.vocabulary, self.architecture = base, vocabulary, architecture
        self.word_dropout, self.precision = word_dropout, precision
        save_with_vocabulary(self)

    @property
    def module(self) -> Self:
        """fastai's name for the encoder inside a classifier."""
        return self

    def layer_groups(self) -> dict[str, list[nn.Parameter]]:
        """The embeddings, then each block. What follows the last block goes with it."""
        stacks = [module for module in self.base.modules() if isinstance(module, nn.ModuleList)]
        blocks = max(stacks, key=lambda stack: sum(param.numel() for param in stack.parameters()))
        starts = {next(block.parameters()): f"block {depth}" for depth, block in enumerate(blocks, start=1)}
        groups: dict[str, list[nn.Parameter]] = {}
        name = "embedding"
        for param in self.base.parameters():
            name = starts.get(param, name)
            groups.setdefault(name, []).append(param)
        return groups

    def window(self, ids: Tensor) -> Tensor:
        """The tokens that are read. The first marker is always one of them."""
        shape = self.architecture
        return both_ends(ids.as_subclass(Tensor), shape.max_len, shape.keep_start or 1, self.vocabulary.pad_id)

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """The top block's states, and a mask that is true at padding."""
        ids = self.window(ids)
        padding = ids == self.vocabulary.pad_id
        if self.training and self.word_dropout:
            ids = ids.masked_fill(torch.rand(ids.shape, device=ids.device) < self.word_dropout, self.vocabulary.mask_id)
        if ids.numel() <= MOST_TOKENS:
            return self.read(ids, padding), padding
        read = partial(checkpoint, self.read, use_reentrant=False) if torch.is_grad_enabled() else self.read
        rows = max(1, MOST_TOKENS // ids.size(1))
        return torch.cat(list(map(read, ids.split(rows), padding.split(rows), strict=True))), padding

    def read(self, ids: Tensor, padding: Tensor) -> Tensor:
        width = int((~padding).sum(1).max())
        with autocast(self.precision, ids.device):
            states = self.base(input_ids=ids[:, :width], attention_mask=~padding[:, :width]).last_hidden_state
        return F.pad(states.float(), (0, 0, 0, ids.size(1) - width))


class GivenStates(nn.Module):
    """Takes the encoder's place inside the library's model, so that calling that model runs only its head."""

    def forward(self, *_: Any, inputs_embeds: Tensor, **__: Any) -> Any:
        return BaseModelOutput(last_hidden_state=inputs_embeds)


class WordHead(nn.Module):
    """Scores every word for each of some states. It is given only the hidden positions, a seventh of them all."""

    def __init__(self, whole: Any, precision: str) -> None:
        super().__init__()
        setattr(whole, whole.base_model_prefix, GivenStates())
        self.words, self.precision = whole, precision

    def forward(self, states: Tensor) -> Tensor:
        with autocast(self.precision, states.device):
            return self.words(inputs_embeds=states[None]).logits[0].float()


class MaskedLanguageModel(SequentialRNN):
    """`model[0]` is the encoder, and `model[1]` guesses the words at the `hidden` positions."""

    def __init__(self, whole: Any, vocabulary: Subwords, architecture: Transformer, precision: str) -> None:
        encoder = TransformerEncoder(whole.base_model, vocabulary, architecture, 0, precision)
        super().__init__(encoder, WordHead(whole, precision))

    @property
    def encoder(self) -> TransformerEncoder:
        return self[0]

    def forward(self, ids: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        states, _ = self.encoder(ids)
        return self[1](states[hidden]), states, states

    def layer_groups(self) -> dict[str, list[nn.Parameter]]:
        """From the bottom up. The head's output layer is the embedding, which stays at the bottom."""
        shared = set(self.encoder.parameters())
        return {**self.encoder.layer_groups(), "head": [param for param in self[1].parameters() if param not in shared]}
