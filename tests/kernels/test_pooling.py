import torch
from hypothesis import given
from hypothesis import strategies as st

from ulmfit.kernels.pooling import masked_max


@given(st.lists(st.integers(1, 20), min_size=1, max_size=6), st.integers(1, 40))
def test_the_maximum_and_its_gradient_are_those_of_each_text_alone(lengths, width):
    torch.manual_seed(0)
    states = (torch.randn(len(lengths), max(lengths), width) - 2).requires_grad_()
    real = (torch.arange(max(lengths)) < torch.tensor(lengths)[:, None])[..., None].float()
    ours = masked_max(states, real)
    plain = torch.stack([text[:length].max(0).values for text, length in zip(states, lengths, strict=True)])
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(*(torch.autograd.grad(maxima.square().sum(), states) for maxima in (ours, plain)))
