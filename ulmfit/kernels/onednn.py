"""The only use of torch's private operators: oneDNN's kernels, on weights that are laid out for them once.

The public operators lay the weights out again at every call, which for a few rows costs more than the arithmetic.
"""

import platform
from collections.abc import Sequence

import torch
from torch import Tensor

X86 = platform.machine().lower() in ("x86_64", "amd64") and torch.backends.mkldnn.is_available()
LSTM_MODE = 2


def handles(tensor: Tensor) -> bool:
    """Whether these kernels can work on `tensor`. Setting `torch.backends.mkldnn.enabled` to False turns them off."""
    usable = X86 and tensor.is_cpu and bool(torch.backends.mkldnn.enabled)
    return usable and (tensor.dtype == torch.float32 or torch.ops.mkldnn._is_mkldnn_bf16_supported())


def linear(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`rows @ weight.T + bias`. In fp32 torch would call MKL, which is slower on AMD's processors."""
    return torch.ops.mkldnn._linear_pointwise.default(rows, weight, bias, "none", [], "")


class RepeatedProduct:
    """`start + rows @ weight.T`, for a `weight` that is used many times on about `batch_size` rows."""

    def __init__(self, weight: Tensor, batch_size: int) -> None:
        self.weight = torch.ops.mkldnn._reorder_linear_weight.default(weight.contiguous(), batch_size)

    def __call__(self, start: Tensor, rows: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise.binary(rows, start, self.weight, None, "add")


class FixedLSTM:
    """`torch.lstm` for one layer whose weights will not change. It gives no gradient."""

    def __init__(self, weights: Sequence[Tensor]) -> None:
        input_weight, recurrent, input_bias, recurrent_bias = weights
        self.width = recurrent.size(1)
        input_weight, recurrent = torch.ops.mkldnn._reorder_mkldnn_rnn_layer_weight(
            input_weight, recurrent, self.width, reverse=False, has_biases=True, batch_first=False
        )
        self.weights = (input_weight, recurrent, input_bias, recurrent_bias)

    def __call__(self, inputs: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        # Not reversed, not packed, an LSTM, its width, one layer, biases, one direction, time first, no gradient
        settings: tuple = (False, [], LSTM_MODE, self.width, 1, True, False, False, False)
        return torch.ops.aten.mkldnn_rnn_layer.default(inputs.contiguous(), *self.weights, hidden, cell, *settings)[:3]
