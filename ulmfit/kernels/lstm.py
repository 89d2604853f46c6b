"""An LSTM layer with its gradient written out, for training on a CPU.

torch's own layer spends time on padding, and adds to the recurrent weight's gradient at every step. This one skips
most padding, and takes each weight's gradient in one large product. With gates i, f, g and o, a step is

    cell = f * previous cell + i * g
    hidden = o * tanh(cell)
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from ulmfit.kernels.dropout import WeightMask
from ulmfit.kernels.onednn import RepeatedProduct, linear

# Given a factor and the function's output, each writes the factor times the function's slope to `grad_input`.
sigmoid_slope, tanh_slope = torch.ops.aten.sigmoid_backward.grad_input, torch.ops.aten.tanh_backward.grad_input


def by_step(sizes: list[int], *packed: Tensor) -> Iterator[tuple[Any, ...]]:
    """For each step, its number of rows and a view of those rows in each tensor."""
    # "Unsafe" views are those that autograd does not track, and it records nothing in here.
    return zip(sizes, *(tensor.unsafe_split_with_sizes(sizes) for tensor in packed), strict=True)


def previous(states: Tensor, sizes: list[int]) -> Tensor:
    """For each token, the state that it starts from. `states` has the given state, then each token's new one."""
    if sizes[-1] == sizes[0]:
        return states[: -sizes[0]]
    # Token n leaves its state at `sizes[0] + n`, and its row's last state is one step's worth of tokens before that.
    behind = np.repeat([sizes[0], *sizes[:-1]], sizes)
    return states.index_select(0, torch.from_numpy(sizes[0] + np.arange(len(behind)) - behind))


class PackedLSTM(torch.autograd.Function):
    """Tokens are packed as in torch's `PackedSequence`: step after step, and in step t the top `sizes[t]` rows.

    It returns every token's hidden state, and the last cell. No gradient flows from that, or to the given state.
    The recurrent weight is masked afresh in each pass, since keeping it for every chunk of a long text is dear.
    """

    @staticmethod
    def forward(ctx: Any, sizes: list[int], mask: WeightMask, *tensors: Tensor) -> tuple[Tensor, Tensor]:
        inputs, hidden, cell, input_weight, recurrent, bias = tensors
        (first, width), recur = hidden.shape, RepeatedProduct(mask(recurrent), len(hidden))
        ctx.sizes, ctx.mask = sizes, mask
        ctx.from_zero = not hidden.any()  # A text's first step needs no recurrent product.
        gates = linear(inputs, input_weight, bias)  # The inputs' share, for all steps at once
        hiddens, cells = (inputs.new_empty(first + len(inputs), width) for _ in range(2))
        squashed = inputs.new_empty(len(inputs), width)  # tanh(cell)
        hiddens[:first], cells[:first] = hidden, cell
        steps = by_step(sizes, gates, *gates.chunk(4, 1), hiddens[first:], cells[first:], squashed)
        for step, (rows, step_gates, i, f, g, o, new_hidden, new_cell, new_squashed) in enumerate(steps):
            if rows < hidden.size(0):
                hidden, cell = hidden[:rows], cell[:rows]
            total = step_gates.clone() if step == 0 and ctx.from_zero else recur(step_gates, hidden)
            torch.sigmoid(total, out=step_gates)
            torch.tanh(total.narrow(1, 2 * width, width), out=g)
            cell = torch.mul(f, cell, out=new_cell).addcmul_(i, g)
            hidden = torch.mul(o, torch.tanh(cell, out=new_squashed), out=new_hidden)
        ctx.save_for_backward(inputs, input_weight, recurrent, gates, hiddens, cells, squashed)
        ctx.mark_non_differentiable(cell)
        return hiddens[first:], cell

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_hiddens: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        inputs, input_weight, recurrent, gates, hiddens, cells, squashed = ctx.saved_tensors
        sizes, mask, (i, f, g, o) = ctx.sizes, ctx.mask, gates.chunk(4, 1)

        # First what needs no later step: how the cell moves with i, f and g, and the hidden state with o and the cell.
        d_gates = torch.empty_like(gates)
        d_i, d_f, d_g, d_o = d_gates.chunk(4, 1)
        sigmoid_slope(g, i, grad_input=d_i)
        sigmoid_slope(previous(cells, sizes), f, grad_input=d_f)
        tanh_slope(i, g, grad_input=d_g)
        sigmoid_slope(squashed, o, grad_input=d_o)
        cell_slopes = tanh_slope(o, squashed, grad_input=torch.empty_like(squashed))

        # Then back through time, multiplying those slopes by the gradient that arrives.
        recur = RepeatedProduct(mask(recurrent).T, sizes[0])
        d_cells, d_later = torch.zeros_like(cells[: sizes[0]]), None
        d_ifg = d_gates.unflatten(1, (4, -1))[:, :3]
        steps = by_step(sizes, d_hiddens.contiguous(), cell_slopes, f, d_ifg, d_o, d_gates)
        for rows, d_hidden, cell_slope, step_f, step_d_ifg, step_d_o, step_d_gates in reversed(list(steps)):
            if d_later is not None:
                going_on = d_later.size(0)  # The other rows end at this step.
                arrived = recur(d_hidden[:going_on], d_later)
                d_hidden = arrived if going_on == rows else torch.cat([arrived, d_hidden[going_on:]])
            d_cell = d_cells[:rows].addcmul_(d_hidden, cell_slope)
            step_d_ifg.mul_(d_cell.unsqueeze(1))
            step_d_o.mul_(d_hidden)
            d_cell.mul_(step_f)
            d_later = step_d_gates

        wanted, skipped = ctx.needs_input_grad, sizes[0] if ctx.from_zero else 0
        d_inputs = linear(d_gates, input_weight.T) if wanted[2] else None
        d_input_weight = d_gates.T @ inputs if wanted[5] else None
        d_recurrent = mask(d_gates[skipped:].T @ previous(hiddens, sizes)[skipped:]) if wanted[6] else None
        return None, None, d_inputs, None, None, d_input_weight, d_recurrent, d_gates.sum(0) if wanted[7] else None
