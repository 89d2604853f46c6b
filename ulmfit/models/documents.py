"""The LSTM run over whole texts (BPT3C)."""

import numpy as np
import torch
import torch.nn.functional as F
from fastai.text.models.core import SentenceEncoder
from torch import Tensor

from ulmfit.data.vocabulary import PAD_ID
from ulmfit.models.encoder import State, rows_of
from ulmfit.models.lstm_layer import LSTMLayer
from ulmfit.models.reading import both_ends, lengths_of


class DocumentEncoder(SentenceEncoder):
    """Reads texts, padded on the right, a chunk at a time. The state crosses chunks, and the gradient does not.

    Chunks and the pooled window are measured on each text alone, so its batch-mates make no difference to it.
    """

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """The states in each text's window, in the encoder's number format, and a mask that is true at padding."""
        ids, layers = ids.as_subclass(Tensor), self.module.layers()
        if ids.size(1) > self.width and not self.module.architecture.keep_start:
            state = self.read_up_to(layers, ids, self.window_starts(lengths_of(ids)))
        else:
            state = self.module.zero_state(len(ids))
        ids = self.window(ids)
        lengths = lengths_of(ids)
        ids = ids[:, : lengths.max()]
        return self.read(layers, ids, lengths, state), ids == PAD_ID

    @property
    def width(self) -> int:
        return self.max_len // self.bptt * self.bptt

    def window(self, ids: Tensor) -> Tensor:
        """The tokens whose states are kept."""
        if ids.size(1) <= self.width:
            return ids
        if keep_start := self.module.architecture.keep_start:
            return both_ends(ids, self.width, keep_start)
        # Shift each row to the left, so that its window comes first.
        lengths = lengths_of(ids)
        starts = self.window_starts(lengths)
        columns = np.minimum(starts[:, None] + np.arange((lengths - starts).max()), ids.size(1))
        return F.pad(ids, (0, 1), value=PAD_ID).gather(1, torch.from_numpy(columns).to(ids.device))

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
            vectors = self.module.embed(ids[torch.from_numpy(live), start : start + self.bptt])
            _, new_state = self.module.run(layers, vectors, stops[live] - start, rows_of(state, live))
            for (hidden, cell), new in zip(state, new_state, strict=True):
                hidden[:, live], cell[:, live] = new
        return state
