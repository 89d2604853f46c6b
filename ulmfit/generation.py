"""`generate`: what a language model writes after a prompt."""

import math
from dataclasses import dataclass
from functools import partial

import torch
from fastai.text.core import EOS
from fastai.torch_core import default_device

from ulmfit.data.detokenizer import joined, unmarked
from ulmfit.data.tokenizer import SPECIAL_TOKENS
from ulmfit.data.vocabulary import PAD_ID, UNKNOWN_ID
from ulmfit.decoding import Rules, StepReader, beam_search, pick, sample
from ulmfit.errors import is_count, require
from ulmfit.models.inference import building
from ulmfit.models.language_model import LanguageModel
from ulmfit.starting_points import Pretrained, lstm_only, starting_point

TEMPERATURE = 0.8
MOST_WORDS, WIDEST_BEAM = 10_000, 1000


@dataclass(frozen=True)
class Generated:
    """The prompt with its continuation, the new `tokens`, and their total `log_probability` under the model."""

    text: str
    log_probability: float
    tokens: list[str]

    def __str__(self) -> str:
        return self.text


def generate(
    model: Pretrained,
    prompt: str = "",
    words: int = 50,
    *,
    temperature: float | None = None,
    top_k: int | None = None,
    top_p: float | None = None,
    beam: int | None = None,
    length_penalty: float = 1,
    seed: int = 0,
    backward: bool | None = None,
    precision: str = "auto",
) -> Generated:
    """Continue `prompt` by `words` words and punctuation marks, or until the model ends the text.

    It samples at `temperature`, among the `top_k` or `top_p` likeliest words if those are given. A temperature of 0 is
    greedy decoding, and `beam` searches instead. A backward model writes what comes before the prompt.
    """
    require(isinstance(prompt, str), f"The prompt must be a text, not a {type(prompt).__name__}.")
    require(is_count(words) and words <= MOST_WORDS, f"words must be from 1 to {MOST_WORDS:,}, not {words!r}.")
    require(beam is None or (is_count(beam) and beam <= WIDEST_BEAM), f"beam must be from 1 to {WIDEST_BEAM:,}.")
    require(0 <= (temperature or 0) < math.inf, f"temperature must be 0 or more, not {temperature}.")
    require(top_k is None or is_count(top_k), f"top_k must be 1 or more, not {top_k!r}.")
    require(top_p is None or 0 < top_p <= 1, f"top_p must be in (0, 1], not {top_p}.")
    require(0 <= length_penalty <= 10, f"length_penalty must be from 0 to 10, not {length_penalty}.")
    require(not (beam and (temperature or top_k or top_p)), "A beam does not sample. Leave out --beam, or the others.")

    writer = next_word_model(model, backward, precision)
    vocabulary, reader = writer.encoder.vocabulary, StepReader(writer)
    banned = [UNKNOWN_ID, PAD_ID, *vocabulary.lookup([EOS]).tolist()]
    rules = Rules(words, banned, set(vocabulary.lookup(SPECIAL_TOKENS).tolist()), vocabulary.boundary_id)
    with torch.no_grad():
        reader.read(torch.tensor(vocabulary.encode_starts([prompt])[0][None]))
    if beam:
        found = beam_search(reader, rules, beam, length_penalty)
    else:
        heat, generator = TEMPERATURE if temperature is None else temperature, torch.Generator().manual_seed(seed)
        found = sample(reader, rules, partial(pick, temperature=heat, top_k=top_k, top_p=top_p, generator=generator))

    tokens = [vocabulary.words[i] for i in (reversed(found.ids) if vocabulary.backward else found.ids)]
    text = joined(unmarked(tokens), **{"after" if vocabulary.backward else "before": prompt})
    return Generated(text, found.log_probability, tokens)


def next_word_model(model: Pretrained, backward: bool | None, precision: str) -> LanguageModel:
    """A copy of a trained language model, in evaluation mode."""
    network = lstm_only(starting_point(model, backward=backward), "It does not predict next words, but see fill_mask.")
    require(
        network.predicts_words,
        "This needs a language model: mini, wt103, a folder from `ulmfit pretrain`, or a learner from lm_learner. "
        "A classifier has lost the layer that predicts words.",
    )
    with building():
        return network.language_model(precision=precision).eval().to(default_device())
