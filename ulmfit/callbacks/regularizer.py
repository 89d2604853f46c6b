"""AR and TAR (Merity et al. 2017) for texts of unequal length."""

from fastai.callback.rnn import RNNRegularizer
from torch import Tensor


class MaskedRegularizer(RNNRegularizer):
    """Penalises large states (`alpha`) and quickly changing ones (`beta`). fastai's would count padding too."""

    def after_loss(self) -> None:
        self.learn.loss_grad += penalty(self.learn.rnn.raw_out, self.learn.model[1].padding, self.alpha, self.beta)


def penalty(states: Tensor, padding: Tensor, alpha: float, beta: float) -> Tensor | float:
    large = alpha and alpha * mean_square(states, ~padding)
    return large + (beta and beta * mean_square(states.diff(dim=1), ~padding[:, 1:]))


def mean_square(values: Tensor, real: Tensor) -> Tensor:
    return (values.square().sum(-1).float() * real).sum() / (real.sum().clamp(min=1) * values.size(-1))
