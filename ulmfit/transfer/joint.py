"""One encoder, trained with a head for each of several tasks."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from fastai.callback.rnn import RNNCallback
from fastai.learner import Learner, Metric
from fastai.losses import BaseLoss
from torch import Tensor, nn

from ulmfit.callbacks.base import TrainingCallback
from ulmfit.callbacks.regularizer import penalty
from ulmfit.data.combining import JointData
from ulmfit.history import History
from ulmfit.learners import ClassifierLearner
from ulmfit.loaders import labelled_loaders, plain_loaders
from ulmfit.losses import classifier_loss
from ulmfit.metrics import accuracy
from ulmfit.models.network import CLASSIFIER_HEAD, ENCODER, HEAD, Network
from ulmfit.models.text_classifier import TextClassifier
from ulmfit.recipes import Recipe
from ulmfit.starting_points import transfer
from ulmfit.transfer.mixing import TaskMixer, batches_each


class Output(NamedTuple):
    """What the model makes of one batch."""

    task: int
    scores: Tensor
    states: Tensor
    padding: Tensor


class Heads(nn.Module):
    def __init__(self, heads: Sequence[nn.Module]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(heads)
        self.log_variances = nn.Parameter(torch.zeros(len(heads)))  # For weighting by uncertainty


class JointClassifier(TextClassifier):
    """`model[1]` holds all the heads, which form one layer group."""

    def forward(self, tasks: list[int], batches: list[Tensor]) -> list[Output]:
        encoded = zip(tasks, map(self[0], batches), strict=True)
        return [Output(task, self[1].layers[task](read)[0], *read) for task, read in encoded]


class TaskLosses:
    """The mean of an update's losses, each by its own task's loss function."""

    def __init__(self, functions: Sequence[BaseLoss]) -> None:
        self.functions = functions

    def each(self, outputs: list[Output], targets: list[Tensor]) -> Tensor:
        pairs = zip(outputs, targets, strict=True)
        return torch.stack([self.functions[out.task](out.scores, target).as_subclass(Tensor) for out, target in pairs])

    def __call__(self, outputs: list[Output], targets: list[Tensor]) -> Tensor:
        return self.each(outputs, targets).mean()


class WeighTasks(TrainingCallback):
    """Trains on the tasks' weighted losses, with AR and TAR. The loss that is logged stays the plain mean.

    `muppet` divides a task's loss by the log of its number of classes. `uncertainty` learns s = log variance for each
    task, and trains on exp(-s) * loss + s / 2 (Kendall et al. 2018).
    """

    def __init__(self, weighting: str, classes: Sequence[int], alpha: float, beta: float) -> None:
        self.weighting, self.sizes, self.alpha, self.beta = weighting, classes, alpha, beta

    def after_loss(self) -> None:
        outputs = self.learn.pred
        tasks, losses = [out.task for out in outputs], self.learn.loss_func.each(outputs, *self.learn.yb)
        if self.weighting == "muppet":
            losses = losses / losses.new_tensor([math.log(self.sizes[task]) for task in tasks])
        if self.weighting == "uncertainty":
            log_variances = self.learn.model[1].log_variances[tasks]
            losses = losses * torch.exp(-log_variances) + log_variances / 2
        penalties = sum(penalty(out.states, out.padding, self.alpha, self.beta) for out in outputs)
        self.learn.loss_grad = losses.mean() + penalties / len(outputs)


class MeanAccuracy(Metric):
    """Over the tasks, so that a small one counts as much as a large one."""

    name = "accuracy"

    def reset(self) -> None:
        self.totals: dict[int, Tensor] = {}

    def accumulate(self, learn: Learner) -> None:
        for out, targets in zip(learn.pred, learn.yb[0], strict=True):
            right_and_all = torch.tensor([accuracy(out.scores, targets).item(), 1]) * len(targets)
            self.totals[out.task] = self.totals.get(out.task, 0) + right_and_all

    @property
    def value(self) -> float:
        return float(sum(right / count for right, count in self.totals.values()) / len(self.totals))


def joint_learner(data: JointData, network: Network, recipe: Recipe) -> ClassifierLearner:
    """`recipe` must be complete."""
    stage, (network, coverage) = recipe.classifier, transfer(network, data)
    network = network.without_classes().shaped(keep_start=stage.keep_start)
    loaders = [
        labelled_loaders(task, network.vocabulary, stage.batch_size or 0, stage.crop or 0) for task in data.tasks
    ]
    train, valid = [each.train for each in loaders], [each.valid for each in loaders]
    counts = batches_each(list(map(len, train)), recipe.sampling or "natural", recipe.temperature or 1)
    dls = plain_loaders(
        TaskMixer(train, counts, recipe.batching or "mixed"), TaskMixer(valid, list(map(len, valid)), "sequential")
    )

    dropout, sizes = stage.dropout or 0, [len(task.classes) for task in data.tasks]
    body = network.new_body(dropout, stage.word_dropout, recipe.precision)
    model = JointClassifier(body, Heads([network.new_head(size, dropout) for size in sizes]), classes=())
    network.load_into(model, head=False)
    losses = TaskLosses([classifier_loss(task, stage.balance or 0) for task in data.tasks])
    learn = ClassifierLearner(
        dls, model, coverage, History(), alpha=0, beta=0, loss_func=losses, metrics=MeanAccuracy()
    )
    weigh = WeighTasks(recipe.weighting or "equal", sizes, stage.alpha or 0, stage.beta or 0)
    return learn.remove_cb(RNNCallback).add_cb(weigh)


def one_task(joint: Network, number: int, classes: Sequence[str]) -> Network:
    """The shared encoder with one task's head: an ordinary classifier."""
    own = f"{CLASSIFIER_HEAD}{number}."
    head = {HEAD + name.removeprefix(own): tensor for name, tensor in joint.weights.items() if name.startswith(own)}
    encoder = {name: tensor for name, tensor in joint.weights.items() if name.startswith(ENCODER)}
    return replace(joint, weights=encoder | head, classes=tuple(classes))
