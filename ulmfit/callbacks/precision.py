"""Keeping bf16 away from losses that do not expect it."""

from fastai.callback.core import Callback
from fastai.callback.rnn import RNNCallback

from ulmfit.models.language_model import NextWordLoss


class FloatScores(Callback):
    """In training, the decoder's scores may be bf16. Any loss function but ours gets them in fp32."""

    order = RNNCallback.order + 1

    def after_pred(self) -> None:
        if not isinstance(self.learn.loss_func, NextWordLoss):
            self.learn.pred = self.learn.pred.float()
