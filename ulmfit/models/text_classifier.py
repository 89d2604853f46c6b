"""The classifier: the encoder run over a whole text (BPT3C), concat pooling, and two linear blocks."""

import numpy as np
import torch
import torch.nn.functional as F
from fastai.text.models.core import PoolingLinearClassifier, SentenceEncoder, SequentialRNN
from torch import Tensor, nn

from ulmfit.data.vocabulary import PAD_ID, Vocabulary
from ulmfit.kernels.pooling import masked_max
from ulmfit.models.architecture import Architecture, Dropouts
from ulmfit.models.encoder import Encoder, State
from ulmfit.models.lstm_layer import LSTMLayer

SECOND_BLOCK_DROPOUT = 0.1


class DocumentEncoder(SentenceEncoder):
    """Reads texts, padded on the right, a chunk at a time. The state crosses chunks, and the gradient does not.

    Chunks and the pooled window are measured on each text alone, so its batch-mates make no difference to it.
    """

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """The states in each text's window, in the encoder's number format, and a mask that is true at padding."""
        ids, layers = ids.as_subclass(Tensor), self.module.layers()
        lengths, state = (ids != PAD_ID).sum(1).cpu().numpy(), self.module.zero_state(len(ids))
        window, keep_start = self.max_len // self.bptt * self.bptt, self.module.architecture.keep_start
        if ids.size(1) > window and keep_start:
            skipped = np.maximum(lengths - window, 0)
            columns = np.arange(window) + (np.arange(window) >= keep_start) * skipped[:, None]
            ids, lengths = ids.gather(1, torch.from_numpy(columns).to(ids.device)), lengths - skipped
        elif ids.size(1) > window:
            starts = self.window_starts(lengths)
            state = self.read_up_to(layers, ids, starts)
            # Shift each row to the left, so that its window comes first.
            lengths = lengths - starts
            columns = np.minimum(starts[:, None] + np.arange(lengths.max()), ids.size(1) - 1)
            ids = ids.gather(1, torch.from_numpy(columns).to(ids.device))
        padding = np.arange(lengths.max()) >= lengths[:, None]
        states = self.read(layers, ids[:, : lengths.max()], lengths, state)
        return states, torch.from_numpy(padding).to(ids.device)

    def window_starts(self, lengths: np.ndarray) -> np.ndarray:
        """Where each text's window begins. It is the last chunks, as many as fit in `max_len`."""
        chunks = np.ceil(lengths / self.bptt).astype(int)
        return np.maximum(chunks - self.max_len // self.bptt, 0) * self.bptt

    def read(self, layers: list[LSTMLayer], ids: Tensor, lengths: np.ndarray, state: State) -> Tensor:
        """The output at every token."""
        if (lengths[1:] > lengths[:-1]).any():
            # With the longest text first, the rows still being read are always the top ones.
            order = np.argsort(-lengths, kind="stable")
            outputs = self.read(layers, ids[order], lengths[order], rows_of(state, order))
            return outputs.index_select(0, torch.from_numpy(order.argsort()).to(ids.device))
        chunks = []
        for vectors in self.module.embed(ids).split(self.bptt, dim=1):
            if lengths[-1] <= 0:
                lengths = lengths[lengths > 0]
                state = rows_of(state, slice(len(lengths)))
            output, state = self.module.run(layers, vectors[: len(lengths)], lengths, state)
            chunks.append(F.pad(output, (0, 0, 0, 0, 0, len(ids) - len(lengths))))
            lengths = lengths - self.bptt
        return torch.cat(chunks, dim=1)

    @torch.no_grad()
    def read_up_to(self, layers: list[LSTMLayer], ids: Tensor, stops: np.ndarray) -> State:
        """The state after each row's first `stops` tokens, a whole number of chunks. Nothing else is kept of them."""
        state = [(hidden.clone(), cell.clone()) for hidden, cell in self.module.zero_state(len(ids))]
        for start in range(0, stops.max(), self.bptt):
            live = np.flatnonzero(stops > start)
            vectors = self.module.embed(ids[live, start : start + self.bptt])
            _, new_state = self.module.run(layers, vectors, stops[live] - start, rows_of(state, live))
            for (hidden, cell), new in zip(state, new_state, strict=True):
                hidden[:, live], cell[:, live] = new
        return state


def rows_of(state: State, rows: slice | np.ndarray) -> State:
    return [(hidden[:, rows], cell[:, rows]) for hidden, cell in state]


def concat_pool(states: Tensor, padding: Tensor) -> Tensor:
    """[last state, maximum over time, mean over time] (Howard and Ruder 2018, eq. 4)."""
    lengths, real = (~padding).sum(1), (~padding[..., None]).to(states.dtype)
    last = states[torch.arange(len(states)), lengths - 1]
    mean = (states * real).sum(1).float() / lengths[:, None]
    return torch.cat([last, masked_max(states, real), mean], dim=1)


class Head(PoolingLinearClassifier):
    """Concat pooling, then fastai's blocks of batch norm, dropout and a linear layer."""

    def __init__(self, architecture: Architecture, classes: int, output_p: float) -> None:
        sizes = [3 * architecture.emb_sz, architecture.head_sz, classes]
        # fastai leaves out a dropout of zero, which would change the names of the weights after it.
        super().__init__(sizes, [Dropouts.output_p, SECOND_BLOCK_DROPOUT], architecture.bptt)
        self.layers[0][1].p = output_p
        self.layers[1][1].p = SECOND_BLOCK_DROPOUT if output_p else 0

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
        self.classes = classes

    @property
    def encoder(self) -> Encoder:
        return self[0].module

    def layer_groups(self) -> dict[str, list[nn.Parameter]]:
        """From the bottom up."""
        embedding = [self.encoder.encoder.weight]
        return {"embedding": embedding, **self.encoder.lstm_groups(), "head": list(self[1].parameters())}
