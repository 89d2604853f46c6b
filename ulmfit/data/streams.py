"""Cutting a long stream of ids into a language model's batches."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

# Validation scores every word at every position, so a few rows already make a large tensor.
VALID_BATCH_SIZE = 8


class Stream(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, span: slice, /) -> np.ndarray: ...


@dataclass(frozen=True)
class StreamBatches:
    """The stream laid out in `batch_size` long rows, and read `bptt` columns at a time.

    A row of one batch continues the same row of the batch before, so the model's state carries over.
    The rows are equally long, which leaves out fewer than `batch_size` tokens at the end.
    """

    stream: Stream
    batch_size: int
    bptt: int

    @property
    def rows(self) -> int:
        return max(1, min(self.batch_size, (len(self.stream) - 1) // self.bptt))

    @property
    def columns(self) -> int:
        return max(0, len(self.stream) - 1) // self.rows

    def __len__(self) -> int:
        return -(-self.columns // self.bptt)

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor]]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, step: int) -> tuple[Tensor, Tensor]:
        """The tokens, and the token that follows each."""
        first = step * self.bptt
        width = min(self.bptt, self.columns - first)
        starts = range(first, self.rows * self.columns, self.columns)
        ids = torch.from_numpy(np.stack([self.stream[start : start + width + 1] for start in starts])).long()
        return ids[:, :-1].contiguous(), ids[:, 1:].contiguous()
