"""Choosing a language model's next tokens: by sampling, greedily, or by beam search."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ulmfit.models.encoder import State, rows_of
from ulmfit.models.language_model import LanguageModel
from ulmfit.models.lstm_layer import LSTMLayer

MOST_TOKENS_A_WORD = 4  # Stops a model that writes nothing but markers


class Reader:
    """A model in evaluation mode, and the state that it has reached in each of some texts. No token is read twice."""

    def __init__(self, model: LanguageModel, state: State | None = None) -> None:
        self.encoder, self.state = model.encoder, state or []
        self.decoder = [
            param.detach().to(self.encoder.dtype) for param in (model[1].decoder.weight, model[1].decoder.bias)
        ]
        self.layers = [LSTMLayer(rnn, self.encoder.dtype, fixed=True) for rnn in self.encoder.rnns]

    def read(self, ids: Tensor) -> Tensor:
        """Go on through (texts, tokens), and give the top layer's states."""
        vectors = self.encoder.embed(ids.to(self.encoder.encoder.weight.device))
        states, self.state = self.encoder.run(
            self.layers, vectors, None, self.state or self.encoder.zero_state(len(ids))
        )
        return states

    def log_probabilities(self, texts: Tensor | slice = slice(None)) -> Tensor:
        """Of each word as the next one. The top layer's hidden state is its last output."""
        return self.after(self.state[-1][0][0, texts])

    def after(self, states: Tensor) -> Tensor:
        """The log-probability of each word after each of these states."""
        return F.linear(states, *self.decoder).float().log_softmax(1)

    def keep(self, texts: Tensor) -> None:
        """Go on with these texts, which may repeat."""
        self.state = [(hidden.contiguous(), cell.contiguous()) for hidden, cell in rows_of(self.state, texts)]


class StepReader(Reader):
    """A `Reader` for a few texts, a token at a time.

    That is bound by reading the weights from memory, which the library does about three times as fast when they are
    stored transposed, and the LSTM's own kernel has no such layout.
    """

    def __init__(self, model: LanguageModel) -> None:
        super().__init__(model)
        self.decoder[0] = self.decoder[0].T.contiguous().T
        weights = [layer.weights for layer in self.layers]
        self.steps = [(torch.cat([new.T, old.T]), new_bias + old_bias) for new, old, new_bias, old_bias in weights]

    def read(self, ids: Tensor) -> Tensor:
        if ids.size(1) > 1 or not self.state:
            return super().read(ids)
        output = self.encoder.embed(ids[:, 0].to(self.decoder[0].device)).to(self.encoder.dtype)
        for depth, ((weight, bias), (hidden, cell)) in enumerate(zip(self.steps, self.state, strict=True)):
            i, f, g, o = torch.addmm(bias, torch.cat([output, hidden[0]], dim=1), weight).chunk(4, dim=1)
            cell = f.sigmoid() * cell + i.sigmoid() * g.tanh()
            output = o.sigmoid() * cell[0].tanh()
            self.state[depth] = output[None], cell
        return output[:, None]


@dataclass(frozen=True)
class Continuation:
    ids: tuple[int, ...] = ()
    log_probability: float = 0  # Under the model itself, whatever way the tokens were chosen
    words: int = 0


@dataclass(frozen=True)
class Rules:
    """A continuation stops at `words` tokens that are not `markers`, or at the token `end`. It has none of `banned`."""

    words: int
    banned: Collection[int] = ()
    markers: Collection[int] = ()
    end: int | None = None

    def allowed(self, reader: Reader) -> Tensor:
        scores = reader.log_probabilities().cpu()
        scores[:, list(self.banned)] = -torch.inf
        return scores

    def extended(self, so_far: Continuation, token: int, log_probability: float) -> Continuation:
        words = so_far.words + (token not in self.markers)
        return Continuation((*so_far.ids, token), so_far.log_probability + log_probability, words)

    def finished(self, so_far: Continuation) -> bool:
        full = so_far.words >= self.words or len(so_far.ids) >= MOST_TOKENS_A_WORD * self.words
        return full or so_far.ids[-1:] == (self.end,)


def draw(weights: Tensor, generator: torch.Generator | None = None) -> Tensor:
    """A column for each row, in proportion to its weight. `torch.multinomial` would draw a number for every column."""
    totals = weights.cumsum(1)
    lots = (1 - torch.rand(len(totals), 1, generator=generator)).to(totals.device)  # Above 0, so no weight of 0 wins.
    return torch.searchsorted(totals, lots * totals[:, -1:])[:, 0]


def pick(
    scores: Tensor,
    temperature: float,
    top_k: int | None = None,
    top_p: float | None = None,
    generator: torch.Generator | None = None,
) -> int:
    """Sample among the `top_k` likeliest words, and among the fewest that hold `top_p` of what is left."""
    if not temperature:
        return int(scores.argmax())
    words = torch.arange(len(scores))
    if top_k or top_p:
        scores, words = scores.topk(min(top_k or len(scores), len(scores)))
    chances = ((scores - scores.max()).double() / temperature).softmax(0)
    if top_p:
        chances[chances.cumsum(0) - chances >= top_p] = 0
    return int(words[draw(chances[None], generator)])


@torch.no_grad()
def sample(reader: Reader, rules: Rules, choose: Callable[[Tensor], int]) -> Continuation:
    """Go on from the one text that `reader` has read. `choose` takes the words' log-probabilities to one word."""
    so_far = Continuation()
    while not rules.finished(so_far):
        (scores,) = rules.allowed(reader)
        token = choose(scores)
        so_far = rules.extended(so_far, token, scores[token].item())
        reader.read(torch.tensor([[token]]))
    return so_far


@torch.no_grad()
def beam_search(reader: Reader, rules: Rules, width: int, length_penalty: float) -> Continuation:
    """Keep the `width` likeliest continuations at each step. One that finishes keeps its place in the beam.

    The winner has the highest log-probability divided by its length to the power `length_penalty`.
    """
    live, finished = [Continuation()], list[Continuation]()
    while live:
        scores = rules.allowed(reader)
        totals = (
            scores + torch.tensor([each.log_probability for each in live], dtype=torch.float64)[:, None]
        ).flatten()
        best = totals.topk(min(width - len(finished), int(totals.isfinite().sum()))).indices
        earlier, live, rows = live, [], []
        for row, token in (divmod(place, scores.size(1)) for place in best.tolist()):
            longer = rules.extended(earlier[row], token, scores[row, token].item())
            if rules.finished(longer):
                finished.append(longer)
            else:
                live.append(longer)
                rows.append(row)
        if live:
            reader.keep(torch.tensor(rows))
            reader.read(torch.tensor([each.ids[-1:] for each in live]))
    return max(finished, key=lambda each: each.log_probability / len(each.ids) ** length_penalty)
