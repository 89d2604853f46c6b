"""A language model's loss, added to a classifier's so that it forgets less (SiATL; Chronopoulou et al. 2019)."""

import numpy as np
import torch.nn.functional as F
from torch import Tensor, nn

from ulmfit.callbacks.base import TrainingCallback
from ulmfit.callbacks.masking import hide_words
from ulmfit.callbacks.sampled_softmax import SampledSoftmax


class AuxiliaryLoss(TrainingCallback):
    """Adds `weight` times the language model's loss on the same batch. The weight decays to half over the fit."""

    order = 3

    def __init__(self, weight: float) -> None:
        self.weight = weight

    def after_loss(self) -> None:
        if self.learn.rnn.raw_out.requires_grad:  # While the encoder is frozen, there is nothing for it to steer.
            ids = self.learn.model[0].window(self.learn.xb[0].as_subclass(Tensor))
            self.learn.loss_grad += self.weight * 0.5 ** (self.step / self.steps) * self.word_loss(ids)

    def word_loss(self, ids: Tensor) -> Tensor:
        raise NotImplementedError


class NextWords(AuxiliaryLoss):
    """For an LSTM. The classifier's own states predict each next word, through the embedding and a fixed `bias`."""

    def __init__(self, weight: float, bias: Tensor, counts: np.ndarray) -> None:
        super().__init__(weight)
        self.bias, self.sampler = bias, SampledSoftmax(counts)

    def word_loss(self, ids: Tensor) -> Tensor:
        followed = ~self.learn.model[1].padding[:, 1:]
        states, targets = self.learn.rnn.raw_out[:, :-1][followed], ids[:, 1:][followed]
        vectors, bias = self.learn.model.encoder.encoder.weight, self.bias.to(ids.device)
        if drawn := self.sampler.shortlist(targets):
            words, offsets, targets = drawn
            vectors, bias = F.embedding(words, vectors), bias[words] + offsets
        scores = F.linear(states, vectors.to(states.dtype), bias.to(states.dtype)).float()
        return F.cross_entropy(scores, targets, reduction="sum") / max(1, len(targets))


class HiddenWords(AuxiliaryLoss):
    """For a transformer. The encoder reads the batch again with blanks, which a fixed pretrained `head` fills."""

    def __init__(self, weight: float, head: nn.Module) -> None:
        super().__init__(weight)
        self.head = head.requires_grad_(False).eval()

    def word_loss(self, ids: Tensor) -> Tensor:
        encoder = self.learn.model.encoder
        blanked, hidden = hide_words(ids, encoder.vocabulary)
        return F.cross_entropy(self.head.to(ids.device)(encoder(blanked)[0][hidden]), ids[hidden])
