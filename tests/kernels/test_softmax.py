import pytest
import torch
import torch.nn.functional as F

from ulmfit.kernels.softmax import CrossEntropy
from ulmfit.models.language_model import NextWordLoss


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.01)])
@pytest.mark.parametrize("spread", [1, 200])
def test_losses_and_gradients_are_torchs_even_for_hopeless_targets(dtype, tolerance, spread):
    scores = (spread * torch.randn(40, 300)).to(dtype).requires_grad_()
    targets, weights = torch.randint(300, (40,)), torch.rand(40)
    both = CrossEntropy.apply(scores, targets), F.cross_entropy(scores.float(), targets, reduction="none")
    torch.testing.assert_close(*both, atol=tolerance, rtol=1e-5)
    gradients = [torch.autograd.grad(losses, scores, weights) for losses in both]
    torch.testing.assert_close(*gradients, atol=tolerance, rtol=0)


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
def test_the_next_word_loss_reduces_as_torchs_does(reduction):
    scores, targets, loss = torch.randn(2, 3, 9), torch.randint(9, (2, 3)), NextWordLoss()
    loss.reduction = reduction
    expected = F.cross_entropy(scores.flatten(0, 1), targets.flatten(), reduction=reduction)
    torch.testing.assert_close(loss(scores, targets), expected)
