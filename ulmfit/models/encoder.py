"""fastai's AWD-LSTM (Merity et al. 2017), with the same parameters and results and a quicker forward pass."""

import warnings
from typing import Any

import torch
from fastai.text.models.awdlstm import AWD_LSTM, WeightDropout, dropout_mask
from torch import Tensor, nn

from ulmfit.data.vocabulary import PAD_ID, Vocabulary
from ulmfit.errors import require
from ulmfit.models.architecture import Architecture, Dropouts
from ulmfit.models.hardware import check_precision, compute_dtype

# Each layer's hidden and cell state, shaped (1, batch, width).
State = list[tuple[Tensor, Tensor]]


class Encoder(AWD_LSTM):
    """Word ids to one vector a token. As in fastai, a call carries on from the state that the last one left."""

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
        self.register_state_dict_post_hook(_attach_vocabulary)
        self.register_load_state_dict_pre_hook(_check_vocabulary)

    @property
    def dtype(self) -> torch.dtype:
        return compute_dtype(self.precision, self.encoder.weight.device)

    def lstm_groups(self) -> dict[str, list[nn.Parameter]]:
        return {f"lstm {depth}": list(rnn.parameters()) for depth, rnn in enumerate(self.rnns, start=1)}

    def reset(self) -> None:
        self.hidden: State = []

    def zero_state(self, batch_size: int) -> State:
        widths = (rnn.module.hidden_size for rnn in self.rnns)
        zeros = (self.encoder.weight.new_zeros(1, batch_size, width, dtype=self.dtype) for width in widths)
        return [(zero, zero) for zero in zeros]

    def forward(self, inp: Tensor, from_embeds: bool = False) -> Tensor:
        if not self.hidden or self.hidden[0][0].size(1) != len(inp):
            self.hidden = self.zero_state(len(inp))
        output, self.hidden = self.run(inp if from_embeds else self.embed(inp), self.hidden)
        return output.contiguous().float()

    def embed(self, ids: Tensor) -> Tensor:
        """Word vectors. A dropped word is zero wherever it occurs; only the rows in use are multiplied."""
        ids = ids.as_subclass(Tensor)
        vectors = self.encoder(ids)
        if self.training and self.encoder_dp.embed_p:
            vectors = vectors * dropout_mask(vectors, (self.encoder.num_embeddings, 1), self.encoder_dp.embed_p)[ids]
        return vectors

    def run(self, vectors: Tensor, state: State) -> tuple[Tensor, State]:
        """Run the LSTMs over (batch, time, features). No gradient flows back through the state returned."""
        output, new_state = self.input_dp(vectors).to(self.dtype), []
        for depth, (rnn, layer_state) in enumerate(zip(self.rnns, state, strict=True)):
            if depth:
                output = self.hidden_dps[depth - 1](output)
            output, hidden, cell = run_lstm(rnn, output, layer_state)
            new_state.append((hidden.detach(), cell.detach()))
        return output, new_state


def _attach_vocabulary(encoder: Encoder, weights: dict, prefix: str, metadata: dict[str, Any]) -> None:
    """Saved weights carry their words in torch's metadata, which leaves the keys as stock fastai expects them."""
    metadata.update(encoder.vocabulary.to_json())


def _check_vocabulary(encoder: Encoder, weights: dict, prefix: str, metadata: dict[str, Any], *_: object) -> None:
    require(
        "vocabulary" not in metadata or Vocabulary.from_json(metadata) == encoder.vocabulary,
        "These weights were saved with another vocabulary or direction. To match them word by word, "
        "use save_encoder and load_encoder, or give the first learner to the second as pretrained=.",
    )


def run_lstm(rnn: WeightDropout, inputs: Tensor, state: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor, Tensor]:
    """One weight-dropped layer, in the number format of its inputs."""
    lstm, recurrent = rnn.module, rnn.weight_hh_l0_raw
    if rnn.training and rnn.weight_p:
        recurrent = drop_weights(recurrent, rnn.weight_p)
    weights = [weight.to(inputs.dtype) for weight in (lstm.weight_ih_l0, recurrent, lstm.bias_ih_l0, lstm.bias_hh_l0)]
    # With gradients off the kernel saves nothing for a backward pass, which makes frozen layers quicker.
    learning = torch.is_grad_enabled() and any(tensor.requires_grad for tensor in (inputs, *weights))
    with torch.set_grad_enabled(learning), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "RNN module weights are not part")  # cuDNN: they are new at each call.
        return torch.lstm(
            inputs,
            state,
            weights,
            has_biases=True,
            num_layers=1,
            dropout=0.0,
            train=learning,
            bidirectional=False,
            batch_first=True,
        )


def drop_weights(weight: Tensor, p: float) -> Tensor:
    """Dropout that cuts four random numbers from each 64-bit draw, since the draws are most of its cost."""
    bits = weight.new_empty(weight.numel() // 4, dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
    return weight * (bits.view_as(weight) >= round(p * 2**16) - 2**15).to(weight.dtype).div_(1 - p)
