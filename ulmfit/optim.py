"""fastai's Adam, with torch's fused kernel doing the arithmetic."""

from collections.abc import Iterable
from typing import Any

import torch
from fastai.optimizer import Optimizer
from torch import Tensor
from torch.optim.adamw import adamw


class FusedAdam(Optimizer):
    """Adam with decoupled weight decay. The momenta default to the paper's, and the rest to fastai's."""

    def __init__(
        self,
        params: Iterable[Any],
        lr: Any,
        mom: float = 0.7,
        sqr_mom: float = 0.99,
        eps: float = 1e-5,
        wd: float = 0.01,
    ) -> None:
        super().__init__(params, [], lr=lr, mom=mom, sqr_mom=sqr_mom, eps=eps, wd=wd)

    def zero_grad(self) -> None:
        # fastai fills gradients with zeros, so decay and momentum go on moving a group after it is frozen.
        for group in self.param_lists:
            for param in group:
                param.grad = None

    @torch.no_grad()
    def step(self, closure: None = None) -> None:
        for group in self.param_groups:
            live = [param for param in group["params"] if param.requires_grad and param.grad is not None]
            for decays in (True, False):
                params = [param for param in live if self.state[param].get("do_wd", True) == decays]
                if params:
                    self._update(params, group, group["wd"] if decays else 0)

    def _update(self, params: list[Tensor], hypers: dict[str, Any], decay: float) -> None:
        states = [self.state[param] for param in params]
        for param, state in zip(params, states, strict=True):
            if "step" not in state:
                state.update(
                    step=param.new_zeros(()), grad_avg=torch.zeros_like(param), sqr_avg=torch.zeros_like(param)
                )
        adamw(
            params,
            grads=[param.grad for param in params if param.grad is not None],
            exp_avgs=[state["grad_avg"] for state in states],
            exp_avg_sqs=[state["sqr_avg"] for state in states],
            max_exp_avg_sqs=[],
            state_steps=[state["step"] for state in states],
            fused=True,
            amsgrad=False,
            beta1=float(hypers["mom"]),
            beta2=float(hypers["sqr_mom"]),
            lr=float(hypers["lr"]),
            weight_decay=float(decay),
            eps=float(hypers["eps"]),
            maximize=False,
        )


def transformer_adam(params: Iterable[Any], lr: Any, **options: float) -> FusedAdam:
    """With the momentum and the epsilon that BERT was trained with."""
    return FusedAdam(params, lr, **{"mom": 0.9, "eps": 1e-6} | options)
