"""The classifier: an encoder run over a whole text, and a head."""

from collections.abc import Sequence
from typing import Any

from fastai.text.models.core import SequentialRNN
from torch import nn


class TextClassifier(SequentialRNN):
    """Laid out as fastai's: `model[0].module` is the encoder and `model[1]` the head."""

    def __init__(self, body: nn.Module, head: nn.Module, classes: Sequence[str]) -> None:
        super().__init__(body, head)
        self.classes = tuple(classes)

    @property
    def encoder(self) -> Any:
        return self[0].module

    def layer_groups(self) -> dict[str, list[nn.Parameter]]:
        """From the bottom up."""
        return {**self.encoder.layer_groups(), "head": list(self[1].parameters())}
