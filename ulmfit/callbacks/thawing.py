"""Callbacks that choose which layer groups train."""

from collections.abc import Container, Iterable

from fastai.callback.core import CancelFitException
from fastai.learner import Learner
from fastai.optimizer import clear_opt
from fastai.torch_core import norm_types

from ulmfit.callbacks.base import Steering
from ulmfit.callbacks.best import BestWeights, check_patience
from ulmfit.errors import require
from ulmfit.thawing import Phase, chain, gradual_phase, sequential_phase


def train_only(learn: Learner, trainable: Container[int]) -> None:
    """Let these groups learn, and hold every number in the others still. Frozen groups keep their dropout."""
    for number, group in enumerate(learn.opt.param_groups):
        for param in group["params"]:
            param.requires_grad_(number in trainable)
            if number not in trainable:
                param.grad = None  # fastai's optimizers decay whatever has a gradient, even one of zeros.
    for module in learn.model.modules():
        if isinstance(module, norm_types) and module.weight is not None:
            module.train(module.weight.requires_grad)  # Or its running statistics would move.


def check_every(every: float) -> None:
    require(every > 0, f"every is a number of epochs, so it must be above 0, not {every}.")


class Thawing(Steering):
    """Applies `phase()` before each batch. For a way of thawing of your own, subclass it and write that method."""

    job = "which groups train"
    applied: Phase | None = None

    def phase(self) -> Phase:
        raise NotImplementedError

    def opening(self) -> TrainOnly:
        """The first phase, held for good. The LR finder sweeps with it."""
        return TrainOnly([-1])

    @property
    def groups(self) -> int:
        return len(self.learn.opt.param_groups)

    def before_train(self) -> None:
        super().before_train()
        self.applied = None  # fastai has just put every norm layer back into training mode.

    def before_batch(self) -> None:
        if (phase := self.phase()) != self.applied:
            train_only(self.learn, phase.trainable)
            self.applied = phase
        super().before_batch()


class TrainOnly(Thawing):
    """Trains these groups throughout. They are numbered from the bottom, or with negative numbers from the top."""

    def __init__(self, numbers: Iterable[int]) -> None:
        self.numbers = list(numbers)

    def phase(self) -> Phase:
        return Phase(frozenset(range(self.groups)[number] for number in self.numbers), 0, self.steps)

    def opening(self) -> TrainOnly:
        return TrainOnly(self.numbers)


class GradualUnfreeze(Thawing):
    """Trains the top group, and adds the next one down after `every` epochs, which may be a fraction.

    Groups that are already training keep the optimizer's momentum.
    """

    def __init__(self, every: float = 1) -> None:
        check_every(every)
        self.every = every

    def phase(self) -> Phase:
        return gradual_phase(self.step, self.steps, self.groups, self.every * self.steps_per_epoch)


class SequentialUnfreeze(GradualUnfreeze):
    """Trains the top group for `every` epochs, then all but the embedding, and after four times `every`, that too."""

    def phase(self) -> Phase:
        return sequential_phase(self.step, self.steps, self.groups, self.every * self.steps_per_epoch)


class ChainThaw(Thawing):
    """Trains the top group, then each other group alone from the bottom, then all, each with a fresh optimizer.

    A phase lasts `every` epochs, and the last has the rest. With `patience`, a phase may instead use an equal share of
    the epochs left. It ends sooner once `monitor` has not improved for that many, and the best weights are reloaded.
    `body_scale` scales the rate after the first phase.
    """

    links: list[frozenset[int]]
    kept: BestWeights | None = None

    def __init__(
        self, patience: int | None = None, body_scale: float = 1, monitor: str = "valid_loss", every: float = 1
    ) -> None:
        check_patience(patience)
        check_every(every)
        require(body_scale > 0, f"body_scale must be above 0, not {body_scale}.")
        self.patience, self.body_scale, self.monitor, self.every = patience, body_scale, monitor, every
        self.before_fit()

    def before_fit(self) -> None:
        self.links, self.kept = [], None

    def before_train(self) -> None:
        super().before_train()
        if not self.links:
            self.links = chain(self.groups, self.learn.n_epoch - self.learn.epoch, self.every, self.patience)
            require(self.steps >= len(self.links), f"{self.steps} batches are too few for chain-thaw. Add epochs.")
            self.kept = BestWeights(self.learn.model, self.monitor) if self.patience else None
            self.begin(link=0, step=self.learn.epoch * self.steps_per_epoch)

    def begin(self, link: int, step: int) -> None:
        per_epoch, phases_left = self.steps_per_epoch, len(self.links) - link
        epochs = (self.steps - step) // per_epoch // phases_left if self.patience else self.every
        stop = self.steps if phases_left == 1 else step + max(1, round(epochs * per_epoch))
        stop = min(stop, self.steps - phases_left + 1)  # However the lengths round, every phase gets a step.
        self.link, self.current = link, Phase(self.links[link], step, stop)
        clear_opt(self.learn.opt)

    def phase(self) -> Phase:
        return self.current

    def after_batch(self) -> None:
        super().after_batch()
        if not self.patience and self.step + 1 == self.current.stop < self.steps:
            self.begin(self.link + 1, self.current.stop)

    def scale(self) -> float:
        return self.body_scale if self.link else 1

    def after_epoch(self) -> None:
        if not self.kept:
            return
        self.kept.offer(self.epoch_scores())
        next_step = (self.learn.epoch + 1) * self.steps_per_epoch
        if next_step == self.current.stop or self.kept.waited == self.patience:
            self.kept.restore()
            if self.link + 1 < len(self.links):
                self.begin(self.link + 1, next_step)
            elif next_step < self.current.stop:
                raise CancelFitException

    after_fit = before_fit
