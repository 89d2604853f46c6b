"""Which task each batch is of, and which batches share an update (MUPPET; Aghajanyan et al. 2021)."""

from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from random import Random
from typing import Any

import numpy as np

Update = tuple[list[int], list, list]  # For each of its batches: the task's number, the texts and the targets


def batches_each(natural: Sequence[int], sampling: str, temperature: float) -> list[int]:
    """An epoch's batches, shared out in proportion to each task's own number to the power 1 / temperature."""
    power = {"natural": 1, "uniform": 0, "temperature": 1 / temperature}[sampling]
    shares = (np.array(natural) / max(natural)) ** power
    return [max(1, round(count)) for count in shares / shares.sum() * sum(natural)]


class TaskMixer:
    """A fastai loader of updates, from a loader for each task. A task that runs out of batches starts again.

    `sequential` finishes one task before the next, and `alternate` shuffles all the batches. Both update on each.
    `mixed` shuffles them too, and updates on as many batches at once as there are tasks.
    """

    n_inp = 2

    def __init__(self, loaders: Sequence[Any], counts: Sequence[int], batching: str) -> None:
        self.loaders, self.counts, self.batching = loaders, counts, batching
        self.bs, self.rng = max(loader.bs for loader in loaders), Random(loaders[0].rng.getrandbits(64))
        self.per_update = len(loaders) if batching == "mixed" else 1

    def __len__(self) -> int:
        return -(-sum(self.counts) // self.per_update)

    def order(self) -> list[int]:
        """The task of each batch of an epoch."""
        tasks = self.rng.sample(range(len(self.counts)), len(self.counts))
        order = [task for task in tasks for _ in range(self.counts[task])]
        return order if self.batching == "sequential" else self.rng.sample(order, len(order))

    def __iter__(self) -> Iterator[Update]:
        supplies, order = [chain.from_iterable(repeat(loader)) for loader in self.loaders], self.order()
        for start in range(0, len(order), self.per_update):
            tasks = order[start : start + self.per_update]
            texts, targets = zip(*(next(supplies[task]) for task in tasks), strict=True)
            yield tasks, list(texts), list(targets)
