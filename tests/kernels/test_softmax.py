import pytest
import torch
import torch.nn.functional as F

from ulmfit.kernels.softmax import CrossEntropy


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.01)])
@pytest.mark.parametrize("spread", [1, 200])
def test_losses_and_gradients_are_torchs_even_for_hopeless_targets(dtype, tolerance, spread):
    scores = (spread * torch.randn(40, 300)).to(dtype).requires_grad_()
    targets, weights = torch.randint(300, (40,)), torch.rand(40)
    both = CrossEntropy.apply(scores, targets), F.cross_entropy(scores.float(), targets, reduction="none")
    torch.testing.assert_close(*both, atol=tolerance, rtol=1e-5)
    gradients = [torch.autograd.grad(losses, scores, weights) for losses in both]
    torch.testing.assert_close(*gradients, atol=tolerance, rtol=0)
