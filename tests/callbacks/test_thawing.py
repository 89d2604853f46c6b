import pytest
import torch
from fastai.callback.core import Callback
from fastai.data.core import DataLoaders
from fastai.learner import Learner
from fastai.torch_core import params
from torch import nn

from ulmfit import ChainThaw, DiscriminativeLR, GradualUnfreeze, KeepBest, SlantedTriangularLR, UsageError

GROUPS = ["embedding", "lstm 1", "lstm 2", "lstm 3", "head"]


def flat(module):
    return torch.cat([tensor.flatten().float() for tensor in module.state_dict().values()])


class Moved(Callback):
    """Notes which of `modules` changed in each epoch, running statistics included."""

    def __init__(self, modules):
        self.watched, self.moved_in, self.ends = modules, [], []

    def before_train(self):
        self.starts = list(map(flat, self.watched))

    def after_train(self):
        self.ends.append(flat(self.learn.model))
        pairs = enumerate(zip(self.watched, self.starts, strict=True))
        self.moved_in.append([number for number, (module, start) in pairs if not torch.equal(flat(module), start)])


class Scripted(Callback):
    """Replaces each epoch's validation loss."""

    order = 51

    def __init__(self, losses):
        self.script = iter(losses)

    def after_epoch(self):
        self.learn.final_record[1] = next(self.script)


@pytest.fixture
def watch(learn):
    encoder = learn.model.encoder
    return Moved([encoder.encoder, *encoder.rnns, learn.model[1]])


def test_gradual_unfreezing_moves_exactly_one_more_group_in_each_epoch(learn, watch):
    learn.fit(1, 0.01)  # Leaves momentum behind in every group.
    learn.fit(6, 0.01, wd=0.1, cbs=[GradualUnfreeze(), watch])
    assert watch.moved_in == [list(range(first, 5)) for first in (4, 3, 2, 1, 0, 0)]
    frozen = [step.frozen for step in learn.history.steps[9:]]
    assert frozen == [tuple(GROUPS[:first]) for first in (4, 3, 2, 1, 0, 0) for _ in range(9)]


def test_groups_can_thaw_within_an_epoch(learn):
    learn.fit(1, cbs=GradualUnfreeze(every=1 / 3))
    assert [len(step.frozen) for step in learn.history.steps] == [4, 4, 4, 3, 3, 3, 2, 2, 2]


def test_chain_thaw_moves_one_group_at_a_time_and_then_all(learn, watch):
    learn.fit(7, 0.01, wd=0.1, cbs=[ChainThaw(body_scale=0.1), watch])
    assert watch.moved_in == [[4], [0], [1], [2], [3], [0, 1, 2, 3, 4], [0, 1, 2, 3, 4]]
    assert [step.rates["head"] for step in learn.history.steps] == pytest.approx([0.01] * 9 + [0.001] * 54)


@pytest.mark.parametrize(("epochs", "every", "lengths"), [(2, 1 / 3, [3] * 6), (1, 1 / 6, [2, 2, 2, 1, 1, 1])])
def test_a_chain_can_move_on_within_an_epoch_and_every_phase_gets_a_step(learn, epochs, every, lengths):
    learn.fit(epochs, cbs=ChainThaw(every=every))
    phases = [*([name] for name in ("head", *GROUPS[:-1])), GROUPS]
    expected = [phase for phase, length in zip(phases, lengths, strict=True) for _ in range(length)]
    assert [[name for name in GROUPS if name not in step.frozen] for step in learn.history.steps] == expected


def test_a_patient_chain_completes_even_if_every_epoch_improves(learn, watch):
    learn.fit(13, cbs=[ChainThaw(patience=1), watch, Scripted(range(99, 0, -1))])
    assert watch.moved_in == [[group] for group in (4, 0, 1, 2, 3) for _ in range(2)] + [[0, 1, 2, 3, 4]] * 3


def test_a_patient_chain_moves_on_and_undoes_phases_that_did_not_help(learn, watch):
    learn.fit(60, cbs=[ChainThaw(patience=1), watch, Scripted([2, 1] + [3] * 9)])
    assert watch.moved_in == [[4], [4], [4], [0], [1], [2], [3], [0, 1, 2, 3, 4]]
    assert torch.equal(flat(learn.model), watch.ends[1])


def test_chain_thaw_refuses_too_few_epochs(learn):
    with pytest.raises(UsageError, match="needs 6 epochs, not 5"):
        learn.fit(5, cbs=ChainThaw())


def test_fastais_own_freezing_is_exact_too(learn, watch):
    learn.fit(1, 0.01)
    learn.freeze_to(-2)
    learn.fit(1, 0.01, wd=0.1, cbs=watch)
    assert watch.moved_in == [[3, 4]]


def test_predicting_does_not_refreeze_or_add_to_the_history(learn):
    learn.add_cbs([GradualUnfreeze(), KeepBest()]).fit(5)
    weights = flat(learn.model)
    learn.predict("good film")
    learn.validate()
    assert all(param.requires_grad for param in learn.model.parameters())
    assert torch.equal(flat(learn.model), weights)
    assert (len(learn.history.steps), len(learn.history.epochs)) == (45, 5)


def test_the_callbacks_work_on_a_stock_vision_learner():
    blocks = [nn.Sequential(nn.Conv2d(size, 4, 3), nn.BatchNorm2d(4)) for size in (1, 4)]
    model = nn.Sequential(*blocks, nn.Sequential(nn.Flatten(), nn.Linear(4, 2)))
    batches = [(torch.randn(8, 1, 5, 5), torch.arange(8) % 2) for _ in range(3)]
    learn = Learner(
        DataLoaders(batches, batches), model, nn.CrossEntropyLoss(), splitter=lambda m: list(map(params, m))
    )
    learn.fit(1)
    for thawing, moved in ((GradualUnfreeze(), [[2], [1, 2], [0, 1, 2]]), (ChainThaw(), [[2], [0], [1]])):
        watch = Moved(list(model))
        learn.fit(4, 0.01, cbs=[thawing, DiscriminativeLR(), SlantedTriangularLR(), watch])
        assert watch.moved_in == [*moved, [0, 1, 2]]


@pytest.mark.parametrize(("patience", "epochs"), [(None, 6), (2, 4)])
def test_keep_best_ends_on_the_best_epoch(learn, watch, patience, epochs):
    learn.fit(6, cbs=[KeepBest("valid_loss", patience), watch, Scripted([3, 1, 2, 2, 5, 4])])
    assert len(watch.ends) == epochs
    assert torch.equal(flat(learn.model), watch.ends[1])


def test_keep_best_takes_the_highest_accuracy(learn):
    learn.fit(8, 0.02, cbs=KeepBest("accuracy"))
    scores = learn.history.scores()["accuracy"]
    assert learn.validate()[-1] == scores.max() > scores.min()


def test_keep_best_names_what_it_can_monitor(learn):
    with pytest.raises(UsageError, match="valid_loss, accuracy"):
        learn.fit(1, cbs=KeepBest("f1"))
