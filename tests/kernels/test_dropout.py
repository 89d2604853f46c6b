import pytest
import torch

from ulmfit.kernels.dropout import WeightMask


def drop_weights(weight, p):
    return WeightMask(weight, p)(weight)


@pytest.mark.parametrize("p", [0.05, 0.5])
def test_it_drops_its_share_of_every_column_and_keeps_the_mean(p):
    dropped = drop_weights(torch.ones(100_000, 4), p)
    assert (dropped == 0).float().mean(0).tolist() == pytest.approx([p] * 4, abs=0.01)
    assert dropped.mean() == pytest.approx(1, abs=0.01)


def test_it_can_drop_everything():
    assert not drop_weights(torch.ones(8, 4), 1).any()


def test_each_mask_is_new_and_follows_torchs_seed():
    torch.manual_seed(0)
    first, second = (drop_weights(torch.ones(100, 4), 0.5) for _ in range(2))
    torch.manual_seed(0)
    assert torch.equal(drop_weights(torch.ones(100, 4), 0.5), first)
    assert not torch.equal(first, second)
