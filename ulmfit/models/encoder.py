"""fastai's AWD-LSTM (Merity et al. 2017), with the same parameters and results and a quicker forward pass."""

from typing import Any

import numpy as np
import torch
from fastai.text.models.awdlstm import AWD_LSTM, dropout_mask
from torch import Tensor, nn

from ulmfit.data.vocabulary import PAD_ID, Vocabulary
from ulmfit.models.architecture import Architecture, Dropouts
from ulmfit.models.hardware import check_precision, compute_dtype
from ulmfit.models.lstm_layer import LSTMLayer, raw_weights
from ulmfit.models.reading import save_with_vocabulary

# Each layer's hidden and cell state, shaped (1, batch, width).
State = list[tuple[Tensor, Tensor]]


class Encoder(AWD_LSTM):
    """Word ids to one vector a token. As in fastai, a call carries on from the state that the last one left."""

    for_prediction = False  # If set, the LSTMs are kept ready from one batch to the next.
    kept: tuple[list, list[LSTMLayer]] | None = None

    def __init__(
        self, vocabulary: Vocabulary, architecture: Architecture, dropouts: Dropouts, precision: str = "auto"
    ) -> None:
        check_precision(precision)
        self.vocabulary, self.architecture, self.precision = vocabulary, architecture, precision
        # fastai keeps a copy of each recurrent weight. Made with a gradient, it would break `deepcopy`.
        with torch.no_grad():
            super().__init__(
                len(vocabulary),
                architecture.emb_sz,
                architecture.n_hid,
                architecture.n_layers,
                pad_token=PAD_ID,
                hidden_p=dropouts.hidden_p,
                input_p=dropouts.input_p,
                embed_p=dropouts.embed_p,
                weight_p=dropouts.weight_p,
            )
        save_with_vocabulary(self)

    @property
    def dtype(self) -> torch.dtype:
        return compute_dtype(self.precision, self.encoder.weight.device)

    def lstm_groups(self) -> dict[str, list[nn.Parameter]]:
        return {f"lstm {depth}": list(rnn.parameters()) for depth, rnn in enumerate(self.rnns, start=1)}

    def layer_groups(self) -> dict[str, list[nn.Parameter]]:
        return {"embedding": [self.encoder.weight], **self.lstm_groups()}

    def layers(self) -> list[LSTMLayer]:
        """The LSTMs, ready for a batch."""
        if not self.for_prediction or self.training or torch.is_grad_enabled():
            self.kept = None
            return [LSTMLayer(rnn, self.dtype) for rnn in self.rnns]
        versions = [(weight.data_ptr(), weight._version) for rnn in self.rnns for weight in raw_weights(rnn)]
        if not self.kept or self.kept[0] != versions:  # The weights have been loaded, edited or moved.
            self.kept = versions, [LSTMLayer(rnn, self.dtype, fixed=True) for rnn in self.rnns]
        return self.kept[1]

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"kept": None}  # They are laid out for this processor.

    def reset(self) -> None:
        self.hidden: State = []

    def zero_state(self, batch_size: int) -> State:
        widths = [*[self.n_hid] * (self.n_layers - 1), self.emb_sz]
        like = {"dtype": self.dtype, "device": self.encoder.weight.device}
        return [(torch.zeros(1, batch_size, width, **like),) * 2 for width in widths]

    def forward(self, inp: Tensor, from_embeds: bool = False) -> Tensor:
        if not self.hidden or self.hidden[0][0].size(1) != len(inp):
            self.hidden = self.zero_state(len(inp))
        output, self.hidden = self.run(self.layers(), inp if from_embeds else self.embed(inp), None, self.hidden)
        return output.contiguous().float()

    def embed(self, ids: Tensor) -> Tensor:
        """Word vectors. A dropped word is zero wherever it occurs; only the rows in use are multiplied."""
        ids = ids.as_subclass(Tensor)
        vectors = self.encoder(ids)
        if self.training and self.encoder_dp.embed_p:
            vectors = vectors * dropout_mask(vectors, (self.encoder.num_embeddings, 1), self.encoder_dp.embed_p)[ids]
        return vectors

    def run(
        self, layers: list[LSTMLayer], vectors: Tensor, lengths: np.ndarray | None, state: State
    ) -> tuple[Tensor, State]:
        """Run the LSTMs over (batch, time, features), longest row first. No gradient flows back through the state.

        Past a row's length, its outputs and its state mean nothing. A stream has no padding, and no `lengths`.
        """
        output, new_state = self.input_dp(vectors).to(self.dtype), []
        for depth, (layer, layer_state) in enumerate(zip(layers, state, strict=True)):
            if depth:
                output = self.hidden_dps[depth - 1](output)
            output, hidden, cell = layer(output.transpose(0, 1), lengths, layer_state)
            output = output.transpose(0, 1)
            new_state.append((hidden.detach(), cell.detach()))
        return output, new_state


def rows_of(state: State, rows: slice | np.ndarray | Tensor) -> State:
    return [(hidden[:, rows], cell[:, rows]) for hidden, cell in state]
