"""The classifier: the encoder run over a whole text (BPT3C), concat pooling, and two linear blocks."""

import torch
import torch.nn.functional as F
from fastai.text.models.core import PoolingLinearClassifier, SentenceEncoder, SequentialRNN
from torch import Tensor, nn

from ulmfit.data.vocabulary import PAD_ID, Vocabulary
from ulmfit.models.architecture import Architecture, Dropouts
from ulmfit.models.encoder import Encoder, State

SECOND_BLOCK_DROPOUT = 0.1


class DocumentEncoder(SentenceEncoder):
    """Reads texts, padded on the right, a chunk at a time. The state crosses chunks, and the gradient does not.

    Chunks and the pooled window are measured on each text alone, so its batch-mates make no difference to it.
    """

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """The states in each text's window, and a mask that is true at padding."""
        # With the longest text first, the rows still being read are always the top ones.
        lengths, order = (ids.as_subclass(Tensor) != PAD_ID).sum(1).cpu().sort(descending=True, stable=True)
        ids = ids.as_subclass(Tensor)[order]
        chunks = (lengths + self.bptt - 1) // self.bptt
        before_window = (chunks - self.max_len // self.bptt).clamp(min=0) * self.bptt
        lengths = lengths - before_window

        state = self.read_up_to(ids, before_window)
        columns = torch.arange(int(lengths.max()))
        window = ids.gather(1, (before_window[:, None] + columns).clamp(max=ids.size(1) - 1).to(ids.device))
        outputs = []
        for chunk, vectors in enumerate(self.module.embed(window).split(self.bptt, dim=1)):
            live = int((lengths > chunk * self.bptt).sum())
            output, state = self.module.run(vectors[:live], top_rows(state, live))
            outputs.append(F.pad(output, (0, 0, 0, 0, 0, len(ids) - live)))

        unsort = order.argsort()
        return torch.cat(outputs, dim=1)[unsort].float(), (columns >= lengths[unsort, None]).to(ids.device)

    @torch.no_grad()
    def read_up_to(self, ids: Tensor, stops: Tensor) -> State:
        """The state after each row's first `stops` tokens. Nothing else is kept of them."""
        state = [(hidden.clone(), cell.clone()) for hidden, cell in self.module.zero_state(len(ids))]
        for start in range(0, int(stops[0]), self.bptt):
            live = int((stops > start).sum())
            vectors = self.module.embed(ids[:live, start : start + self.bptt])
            for (hidden, cell), new in zip(state, self.module.run(vectors, top_rows(state, live))[1], strict=True):
                hidden[:, :live], cell[:, :live] = new
        return state


def top_rows(state: State, rows: int) -> State:
    return [(hidden[:, :rows], cell[:, :rows]) for hidden, cell in state]


def concat_pool(states: Tensor, padding: Tensor) -> Tensor:
    """[last state, maximum over time, mean over time] (Howard and Ruder 2018, eq. 4)."""
    lengths = (~padding).sum(1)
    last = states[torch.arange(len(states)), lengths - 1]
    maximum = states.masked_fill(padding[..., None], -torch.inf).max(1).values
    mean = states.masked_fill(padding[..., None], 0).sum(1) / lengths[:, None]
    return torch.cat([last, maximum, mean], dim=1)


class Head(PoolingLinearClassifier):
    """Concat pooling, then fastai's blocks of batch norm, dropout and a linear layer."""

    def __init__(self, architecture: Architecture, classes: int, output_p: float) -> None:
        sizes = [3 * architecture.emb_sz, architecture.head_sz, classes]
        # fastai leaves out a dropout of zero, which would change the names of the weights after it.
        super().__init__(sizes, [Dropouts.output_p, SECOND_BLOCK_DROPOUT], architecture.bptt)
        self.layers[0][1].p = output_p

    def forward(self, encoded: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        states, self.padding = encoded  # AR and TAR need the mask too.
        return self.layers(concat_pool(states, self.padding)), states, states


class TextClassifier(SequentialRNN):
    """Laid out as fastai's: `model[0].module` is the encoder and `model[1]` the head."""

    def __init__(
        self, vocabulary: Vocabulary, classes: int, architecture: Architecture, dropouts: Dropouts, precision: str
    ) -> None:
        encoder = Encoder(vocabulary, architecture, dropouts, precision)
        head = Head(architecture, classes, dropouts.output_p)
        super().__init__(DocumentEncoder(architecture.bptt, encoder, PAD_ID, architecture.max_len), head)

    @property
    def encoder(self) -> Encoder:
        return self[0].module

    def layer_groups(self) -> dict[str, list[nn.Parameter]]:
        """From the bottom up."""
        embedding = [self.encoder.encoder.weight]
        return {"embedding": embedding, **self.encoder.lstm_groups(), "head": list(self[1].parameters())}
