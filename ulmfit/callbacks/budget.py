"""Pretraining's clock: its budget, its schedule and its checkpoints."""

import time
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from fastai.optimizer import get_hypers, set_hyper

from ulmfit.atomic import replacing
from ulmfit.callbacks.base import TrainingCallback
from ulmfit.distributed import Team
from ulmfit.progress import bar, note
from ulmfit.schedules import trapezoid

# A rate that is far too high shows itself within this many steps, and its weights must not be resumed from.
FIRST_CHECKPOINT = 5


@dataclass
class Spent:
    steps: int = 0
    seconds: float = 0
    tokens: int = 0


class SpendBudget(TrainingCallback):
    """Counts towards `most_steps` or `most_seconds`, whichever ends first, resuming from `checkpoint` if it exists."""

    order = 70

    def __init__(self, most_steps: float, most_seconds: float, checkpoint: Path, team: Team) -> None:
        self.most_steps, self.most_seconds, self.checkpoint, self.team = most_steps, most_seconds, checkpoint, team
        self.spent = Spent()

    @property
    def used(self) -> float:
        return min(1, max(self.spent.steps / self.most_steps, self.spent.seconds / self.most_seconds))

    def before_train(self) -> None:
        if self.checkpoint.exists():
            self.restore()
            note(f"Resuming after {self.spent.tokens:,} tokens.")
        self.ticked, self.saved = time.monotonic(), self.spent.seconds
        layout = "{l_bar}{bar}| {elapsed}<{remaining}{postfix}"
        self.meter = bar(total=1, initial=self.used, desc="Pretraining", bar_format=layout)

    def before_batch(self) -> None:
        set_hyper(self.learn.opt, "lr", self.learn.lr * trapezoid(self.used))
        # A checkpoint holds only the CPU's generator, so a GPU's follows from that and the step.
        torch.cuda.manual_seed(hash((torch.initial_seed(), self.spent.steps)))

    def after_batch(self) -> None:
        spent, now = self.spent, time.monotonic()
        spent.steps += 1
        # The processes go by one clock, or they would disagree on the rate and on when to stop.
        tokens, seconds = zip(*self.team.gather((self.learn.xb[0].numel(), now - self.ticked)), strict=True)
        spent.tokens += sum(tokens)
        spent.seconds += seconds[0]
        self.ticked = now
        self.meter.set_postfix_str(f"{spent.tokens:,} tokens, loss {float(self.learn.smooth_loss):.3f}", refresh=False)
        self.meter.update(self.used - self.meter.n)
        # A kill loses at most five minutes, and less early in the run.
        if spent.steps >= FIRST_CHECKPOINT and spent.seconds - self.saved > min(300, 3 + spent.seconds / 5):
            self.store()

    def after_train(self) -> None:
        self.meter.close()

    def store(self) -> None:
        """The checkpoint is of the whole batch, so any number of processes can resume from it."""
        shares = self.team.gather([torch.stack(layer).cpu() for layer in self.learn.model.encoder.hidden])
        self.saved = self.spent.seconds
        if not self.team.leads:
            return
        state = {
            "spent": asdict(self.spent),
            "weights": self.learn.model.state_dict(),
            "hidden": [torch.cat(layer, dim=2).unbind() for layer in zip(*shares, strict=True)],
            "optimizer": self.learn.opt.state_dict()["state"],
            "random": torch.get_rng_state(),
        }
        with replacing(self.checkpoint) as new:
            torch.save(state, new)

    def restore(self) -> None:
        model, optimizer = self.learn.model, self.learn.opt
        state = torch.load(self.checkpoint, map_location=self.learn.dls.device, weights_only=True)
        self.spent = Spent(**state["spent"])
        model.load_state_dict(state["weights"])
        model.encoder.hidden = [
            tuple(part[:, self.team.rows(part.size(1))].to(model.encoder.dtype) for part in layer)
            for layer in state["hidden"]
        ]
        optimizer.load_state_dict({"state": state["optimizer"], "hypers": get_hypers(optimizer)})
        torch.set_rng_state(state["random"].cpu())
