"""Letting some training texts count for more than others."""

from ulmfit.callbacks.base import TrainingCallback


class WeighTexts(TrainingCallback):
    """Multiplies each text's loss by its weight in the data set.

    A text's loss depends on its own scores alone, so scaling their gradient does that for any loss function.
    The loss that is logged stays unweighted.
    """

    order = 2

    def after_pred(self) -> None:
        loader, scores = self.learn.dls.train, self.learn.pred
        weights = scores.new_tensor(loader.dataset.weights[loader.positions] / loader.dataset.weights.mean())
        scores.register_hook(lambda gradient: gradient * weights[:, None])
