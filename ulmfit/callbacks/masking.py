"""Masked language modelling (Devlin et al. 2019)."""

import torch
from fastai.callback.core import Callback
from torch import Tensor

from ulmfit.data.subwords import Subwords

HIDDEN_SHARE = 0.15


def hide_words(ids: Tensor, vocabulary: Subwords, generator: torch.Generator | None = None) -> tuple[Tensor, Tensor]:
    """The ids with 15% of their words hidden, and a mask that is true at those.

    Of the hidden words, 80% become the mask token, 10% a random word, and 10% stay as they are.
    """
    markers = [number for number in vocabulary.special_ids if number != vocabulary.unknown_id]
    lots, fates = torch.rand((2, *ids.shape), generator=generator).to(ids.device)
    lots[torch.isin(ids, ids.new_tensor(markers))] = 1
    hidden = (lots < HIDDEN_SHARE) | (lots == lots.min()) & (ids != vocabulary.pad_id)  # A loss needs at least one.
    others = torch.randint(len(vocabulary), ids.shape, generator=generator).to(ids.device)
    stand_ins = torch.where((fates < 0.8) | (others == vocabulary.pad_id), vocabulary.mask_id, others)
    return torch.where(hidden & (fates < 0.9), stand_ins, ids), hidden


class HideWords(Callback):
    """Turns a batch of texts into one of blanks and answers. Every validation hides the same words."""

    order = 5

    def before_validate(self) -> None:
        self.fixed = torch.Generator().manual_seed(0)

    def before_batch(self) -> None:
        ids = self.learn.xb[0].as_subclass(Tensor)
        self.learn.xb = hide_words(
            ids, self.learn.model.encoder.vocabulary, None if self.learn.training else self.fixed
        )
        self.learn.yb = (ids[self.learn.xb[1]],)
