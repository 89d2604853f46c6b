"""`fill_mask`: the words that a masked language model would put in a blank."""

import re

import pandas as pd
import torch
from fastai.torch_core import default_device

from ulmfit.errors import UsageError, is_count, require
from ulmfit.models.inference import building
from ulmfit.models.network import TransformerNetwork
from ulmfit.starting_points import Pretrained, starting_point

BLANK = re.compile(r"\[MASK\]|<mask>|_{3,}", re.IGNORECASE)


def fill_mask(text: str, pretrained: Pretrained = "hf:distilbert/distilbert-base-uncased", n: int = 5) -> pd.Series:
    """The `n` likeliest words for the one blank in `text`, with their probabilities. Write it as ___ or [MASK]."""
    require(isinstance(text, str) and len(BLANK.findall(text)) == 1, "The text needs one blank, written ___ or [MASK].")
    require(is_count(n), f"n must be 1 or more, not {n!r}.")
    network = starting_point(pretrained)
    if not isinstance(network, TransformerNetwork):
        raise UsageError("An LSTM reads one way, so it cannot fill a blank. Give hf:NAME, or use ulmfit.generate.")
    vocabulary, most = network.vocabulary, network.architecture.max_len
    ids = torch.tensor([vocabulary.encode_around_mask(*BLANK.split(text))], device=default_device())
    require(ids.size(1) <= most, f"The text has {ids.size(1):,} tokens, and this encoder reads {most}. Shorten it.")
    with building():
        model = network.language_model().eval().to(ids.device)
    with torch.inference_mode():
        probabilities = model(ids, ids == vocabulary.mask_id)[0][0].softmax(0)[: len(vocabulary)]
        probabilities[vocabulary.special_ids] = 0
    top = probabilities.topk(min(n, len(probabilities)))
    words = [vocabulary.engine.decode([number]).strip() for number in top.indices.tolist()]
    return pd.Series(top.values.tolist(), index=words, name="probability")
