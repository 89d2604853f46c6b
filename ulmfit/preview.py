"""Seeing what a fit's rates and freezing will be, before any training."""

from collections.abc import Iterable
from copy import copy
from dataclasses import replace

import torch
from fastai.callback.core import Callback
from fastai.callback.progress import ProgressCallback
from fastai.callback.schedule import ParamScheduler
from fastai.learner import Learner
from fastai.optimizer import SGD
from fastcore.foundation import L
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from torch import Tensor, nn

from ulmfit.callbacks.base import Steering
from ulmfit.callbacks.thawing import ChainThaw
from ulmfit.callbacks.watching import RecordHistory
from ulmfit.history import History
from ulmfit.loaders import plain_loaders
from ulmfit.recipes import Recipe, Stage
from ulmfit.stages import fit_stage, stage_for


class StandIn(nn.Module):
    """A model with one number for each layer group. Its loss is their sum, which falls at every step."""

    def __init__(self, training: list[bool]) -> None:
        super().__init__()
        self.numbers = nn.ParameterList(nn.Parameter(torch.zeros(()), trains) for trains in training)

    def forward(self, _: Tensor) -> Tensor:
        return torch.stack(list(self.numbers)).sum()

    def groups(self) -> list[list[nn.Parameter]]:
        return [[number] for number in self.numbers]


def preview_schedule(
    learn: Learner,
    epochs: int,
    lr: float,
    cbs: Callback | Iterable[Callback] = (),
    recipe: str | Stage | Recipe | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Plot each group's rate and frozen spans in `learn.fit(epochs, lr, cbs=cbs)`, or in a recipe, without training."""
    return rehearse(learn, epochs, lr, cbs, recipe).plot_rates(ax)


def rehearse(
    learn: Learner, epochs: int, lr: float, cbs: Callback | Iterable[Callback], recipe: str | Stage | Recipe | None
) -> History:
    """Run the real callbacks over as many steps and groups as `learn` has, on a model that costs nothing."""
    groups = [group["params"] for group in learn.opt.param_groups] if learn.opt else learn.splitter(learn.model)
    groups = groups if isinstance(groups[0], list | L) else [groups]
    model = StandIn([any(param.requires_grad for param in group) for group in groups])
    batch = (torch.zeros(1), torch.zeros(1))
    dls = plain_loaders([batch] * len(learn.dls.train), [batch], torch.device("cpu"))
    names = vars(learn).get("groups") or [f"group {number}" for number in range(1, len(groups) + 1)]
    stand_in = Learner(dls, model, lambda total, _: total, SGD, splitter=StandIn.groups)
    stand_in.history, stand_in.stage = History(), getattr(learn, "stage", "training")
    stand_in.remove_cb(ProgressCallback).add_cb(RecordHistory(names))

    stage = replace(stage_for(learn, recipe or "full"), epochs=epochs, lr=lr, wd=0, monitor="valid_loss", forcing=None)
    callbacks = [
        copy(callback) for callback in [*learn.cbs, *L(cbs)] if isinstance(callback, Steering | ParamScheduler)
    ]
    for callback in callbacks:
        if isinstance(callback, ChainThaw):
            callback.monitor = "valid_loss"  # The stand-in has no other score.
    fit_stage(stand_in, stage, callbacks)
    return stand_in.history
