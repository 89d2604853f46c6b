"""Trying something on a learner, and leaving no trace of it."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy

from fastai.learner import Learner
from fastai.torch_core import get_random_states, set_random_states
from fastcore.foundation import L


@contextmanager
def restored(learn: Learner) -> Iterator[None]:
    """Put back the weights, the freezing, the optimizer, the callbacks and the random state, however it ends."""
    model, optimizer = learn.model, learn.opt
    weights = {name: tensor.clone() for name, tensor in model.state_dict().items()}
    params = [(param, param.requires_grad, deepcopy(param.grad)) for param in model.parameters()]
    modes = [(module, module.training) for module in model.modules()]
    optimizer_state = optimizer and deepcopy(optimizer.state_dict())
    random, shuffler = get_random_states(), deepcopy(learn.dls.train.rng)
    recorded, callbacks = dict(vars(learn.recorder)), list(learn.cbs)
    try:
        yield
    finally:
        model.load_state_dict(weights)
        for param, requires_grad, gradient in params:
            param.requires_grad, param.grad = requires_grad, gradient
        for module, training in modes:
            module.training = training
        learn.opt = optimizer
        if optimizer:
            optimizer.load_state_dict(optimizer_state)
        set_random_states(**random)
        learn.dls.train.rng = shuffler
        vars(learn.recorder).update(recorded)
        learn.cbs = L(callbacks)
