"""One weight-dropped LSTM layer, run by whichever kernel suits the device and the job."""

import warnings

import numpy as np
import torch
from fastai.text.models.awdlstm import WeightDropout
from torch import Tensor

from ulmfit.kernels import onednn
from ulmfit.kernels.dropout import WeightMask
from ulmfit.kernels.packing import packed_lstm

NARROW = 512  # Up to this width, the backward pass of torch's bf16 layer stays in the cache.


def raw_weights(rnn: WeightDropout) -> tuple[Tensor, ...]:
    """A layer's parameters before any dropout, in the order that `torch.lstm` takes them."""
    lstm = rnn.module
    return lstm.weight_ih_l0, rnn.weight_hh_l0_raw, lstm.bias_ih_l0, lstm.bias_hh_l0


class LSTMLayer:
    """A layer's weights as they are now, in the number format of its products. It serves for one batch.

    With `fixed`, it serves for as long as the weights do not change, and gives no gradient.
    """

    def __init__(self, rnn: WeightDropout, dtype: torch.dtype, fixed: bool = False) -> None:
        self.weights = [(weight.detach() if fixed else weight).to(dtype) for weight in raw_weights(rnn)]
        self.weight_p = rnn.weight_p if rnn.training else 0
        self.kernel = onednn.FixedLSTM(self.weights) if fixed and onednn.handles(self.weights[0]) else None

    def __call__(
        self, inputs: Tensor, lengths: np.ndarray | None, state: tuple[Tensor, Tensor]
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The outputs for (time, batch, features), then the last hidden state and cell. Each call has a new mask."""
        if self.kernel:
            return self.kernel(inputs, *state)
        input_weight, recurrent, *biases = weights = self.weights
        mask = WeightMask(recurrent, self.weight_p)
        learning = torch.is_grad_enabled() and any(tensor.requires_grad for tensor in (inputs, *weights))
        # A language model's batches are full and of one shape. There torch's layer is the quicker, unless it is wide.
        wide = inputs.dtype == torch.bfloat16 and recurrent.size(1) > NARROW
        classifying = lengths is not None
        if learning and onednn.handles(inputs) and (classifying or wide):
            return packed_lstm(inputs, lengths, state, weights, mask)
        # With gradients off the kernel saves nothing for a backward pass, which makes frozen layers quicker.
        with torch.set_grad_enabled(learning), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "RNN module weights are not part")  # cuDNN: they are new at each call.
            return torch.lstm(
                inputs,
                state,
                [input_weight, mask(recurrent), *biases],
                has_biases=True,
                num_layers=1,
                dropout=0.0,
                train=learning,
                bidirectional=False,
                batch_first=False,
            )
