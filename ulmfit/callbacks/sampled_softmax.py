"""Training a language model without scoring its whole vocabulary at every position."""

import numpy as np
import torch
from fastai.callback.core import Callback
from torch import Tensor

# Kernels are generated for each new shape, so shortlists come in only a few lengths.
ROUND_TO = 256


class SampledSoftmax(Callback):
    """Scores only a shortlist: the batch's targets and about `extra` words drawn at random (Jean et al. 2015).

    A word that makes the list with chance q stands for 1 / q words like it, so log q is taken off its score.
    `counts` says how often each word occurs in the training text. Validation always scores every word.
    """

    order, run_valid = 20, False

    def __init__(self, counts: np.ndarray, extra: int = 1024) -> None:
        self.extra = extra
        self.frequency = torch.from_numpy(counts / counts.sum())
        # Flatter than the frequencies, so that rare and unseen words are pushed down now and then.
        self.draw_weight = torch.from_numpy(counts + 1.0).sqrt()

    def before_batch(self) -> None:
        if drawn := self.shortlist(self.learn.yb[0]):
            self.learn.model[1].shortlist, self.learn.yb = drawn[:2], drawn[2:]

    def shortlist(self, targets: Tensor) -> tuple[Tensor, Tensor, Tensor] | None:
        """The words, an offset for each one's score, and the targets' places among them. None if all are as few."""
        distinct, positions = targets.cpu().unique(return_inverse=True)
        size = -(-(len(distinct) + self.extra) // ROUND_TO) * ROUND_TO
        if size >= len(self.frequency):
            return None
        words, chance = self.draw(distinct, size, targets.numel())
        return words.to(targets.device), -chance.log().float().to(targets.device), positions.to(targets.device)

    def draw(self, targets: Tensor, size: int, batch_tokens: int) -> tuple[Tensor, Tensor]:
        """A list of `size` words that starts with `targets`, and the chance that each had of being on it."""
        # Priority sampling (Duffield et al. 2007): the words with the lowest keys, and the next key as a cut-off.
        keys = torch.rand_like(self.draw_weight) / self.draw_weight
        keys[targets] = torch.inf
        lowest, drawn = keys.topk(size - len(targets) + 1, largest=False)
        words = torch.cat([targets, drawn[:-1]])
        not_drawn = (1 - self.draw_weight[words] * lowest[-1]).clamp(min=0)
        not_a_target = (1 - self.frequency[words]) ** batch_tokens
        return words, 1 - not_drawn * not_a_target

    def after_pred(self) -> None:
        self.learn.model[1].shortlist = None

    # An interrupt may have come between the two events above.
    before_train = after_pred
