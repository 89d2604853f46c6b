"""Leaving a batch's padding out of an LSTM layer's work."""

import numpy as np
import torch
from torch import Tensor

from ulmfit.kernels.dropout import WeightMask
from ulmfit.kernels.lstm import PackedLSTM

# oneDNN generates and keeps a kernel for each new shape, which costs more than reading a little padding does.
ROWS_TO, TOKENS_TO = 8, 128


def step_sizes(lengths: np.ndarray, steps: int) -> np.ndarray:
    """How many of the top rows to read at each step: all that have not ended, and a few more to round the shapes."""
    sizes = (np.arange(steps)[:, None] < lengths).sum(1)
    sizes = np.minimum(sizes + -sizes % ROWS_TO, len(lengths))
    # The earliest steps that have room take the rest, so the sizes still never rise.
    added = np.minimum((len(lengths) - sizes).cumsum(), -sizes.sum() % TOKENS_TO)
    return sizes + np.diff(added, prepend=0)


def packed_lstm(
    inputs: Tensor, lengths: np.ndarray | None, state: tuple[Tensor, Tensor], weights: list[Tensor], mask: WeightMask
) -> tuple[Tensor, Tensor, Tensor]:
    """`torch.lstm` on (time, batch, features), for rows that are longest first and a top row that is full.

    `mask` drops recurrent weights. Outputs at padding mean nothing, and the last state may leave out ended rows.
    """
    steps, rows, _ = inputs.shape
    sizes = np.full(steps, rows) if lengths is None else step_sizes(lengths, steps)
    tokens, padded = inputs.contiguous().flatten(0, 1), sizes[-1] < rows
    if padded:
        places = torch.from_numpy(np.flatnonzero(np.arange(rows) < sizes[:, None]))
        tokens = tokens.index_select(0, places)
    input_weight, recurrent, input_bias, recurrent_bias = weights
    hiddens, cell = PackedLSTM.apply(
        sizes.tolist(),
        mask,
        tokens,
        *(part[0].contiguous() for part in state),
        *(input_weight, recurrent, input_bias + recurrent_bias),
    )
    output = hiddens.new_zeros(steps * rows, hiddens.size(1)).index_add_(0, places, hiddens) if padded else hiddens
    return output.unflatten(0, (steps, rows)), hiddens[None, -sizes[-1] :], cell[None]
