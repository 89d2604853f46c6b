"""The processes that `torchrun` starts for one pretraining run. Without `torchrun`, the team is this process alone."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor

PATIENCE = timedelta(days=1)  # The others wait while the leader tokenizes the corpus.

Item = TypeVar("Item")


@dataclass(frozen=True)
class Team:
    """This process is number `rank` of `size`. The first leads: it alone writes files and talks to the user."""

    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def rows(self, count: int) -> slice:
        """This process's share of a batch's rows."""
        return slice(count * self.rank // self.size, count * (self.rank + 1) // self.size)

    def gather(self, item: Item) -> list[Item]:
        """Every process's `item`, in order of rank. It waits for all of them."""
        items: list[Any] = [item] * self.size
        if self.size > 1:
            dist.all_gather_object(items, item)
        return items

    def add_up(self, tensors: list[Tensor]) -> None:
        """Replace each tensor with its sum over the processes."""
        for work in [dist.all_reduce(tensor, async_op=True) for tensor in tensors]:
            work.wait()

    @contextmanager
    def leader_first(self) -> Iterator[None]:
        """The others enter the block once the leader has left it."""
        if not self.leads:
            self.gather(None)
        yield
        if self.leads:
            self.gather(None)


def this_team() -> Team:
    launched = dist.is_available() and dist.is_torchelastic_launched()
    return Team(int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])) if launched else Team()


@contextmanager
def joined() -> Iterator[None]:
    """Connect to the other processes, if there are any, and give each a GPU of its own, if there are any."""
    team = this_team()
    with ExitStack() as stack:
        if team.size > 1:
            if torch.cuda.is_available():
                torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
            dist.init_process_group("nccl" if torch.cuda.is_available() else "gloo", timeout=PATIENCE)
            stack.callback(dist.destroy_process_group)
        if not team.leads:
            stack.enter_context(redirect_stderr(stack.enter_context(open(os.devnull, "w"))))
        yield
