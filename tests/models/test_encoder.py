import copy

import pytest
import torch

import ulmfit
from ulmfit.callbacks.regularizer import MaskedRegularizer
from ulmfit.models import hardware
from ulmfit.models.heads import concat_pool


def test_the_five_dropouts_are_the_papers(reviews, tiny):
    for factory in (ulmfit.lm_learner, ulmfit.classifier_learner):
        model = factory(reviews, tiny, dropout=1).model
        encoder = model.encoder
        output = model[1].output_dp if factory is ulmfit.lm_learner else model[1].layers[0][1]
        inner = (encoder.encoder_dp.embed_p, encoder.input_dp.p, encoder.rnns[0].weight_p, encoder.hidden_dps[0].p)
        assert (*inner, output.p) == (0.05, 0.4, 0.5, 0.3, 0.4)


@pytest.mark.parametrize("name", ["embed_p", "weight_p", "p"])
def test_each_dropout_acts_in_training_only(reviews, tiny, name):
    model = ulmfit.lm_learner(reviews, tiny, dropout=0).model
    ids = torch.randint(2, 20, (4, 9))

    def scores(training):
        model.train(training).reset()
        return model(ids)[0]

    plain = scores(training=False)
    for module in [module for module in model.modules() if name in vars(module)]:
        setattr(module, name, 0.5)
        # fastai makes a dropout for the last layer's output too, and never uses it.
        assert torch.equal(scores(training=True), plain) == (module is model.encoder.hidden_dps[-1])
        assert torch.equal(scores(training=False), plain)
        setattr(module, name, 0)


def test_a_dropped_word_is_dropped_wherever_it_occurs(lm):
    lm.model.encoder.encoder_dp.embed_p = 0.5
    dropped = (lm.model.train().encoder.embed(torch.arange(2, 22).repeat(3, 1)) == 0).all(-1)
    assert 0 < dropped[0].sum() < 20
    assert (dropped == dropped[0]).all()


def test_concat_pooling_ignores_padding():
    states = torch.tensor([[[-1.0], [-5.0], [-3.0], [99.0]]])
    assert concat_pool(states, torch.tensor([[False, False, False, True]])).tolist() == [[-3, -1, -3]]


def test_ar_and_tar_ignore_padding(learn):
    states = torch.tensor([[[1.0], [3.0], [99.0]]])
    learn.rnn.raw_out, learn.model[1].padding = states, torch.tensor([[False, False, True]])
    learn.loss_grad = torch.zeros(())
    next(cb for cb in learn.cbs if isinstance(cb, MaskedRegularizer)).after_loss()
    assert learn.loss_grad == 2 * (1 + 9) / 2 + 1 * (3 - 1) ** 2


def test_a_trained_model_can_be_copied(learn):
    learn.fit(1)
    torch.testing.assert_close(copy.deepcopy(learn.model).state_dict(), learn.model.state_dict())


@pytest.mark.parametrize(
    ("has", "dtype"),
    [
        ({"cpu_name": "AMD EPYC", "avx512_bf16": True}, torch.bfloat16),
        ({"cpu_name": "AMD EPYC", "avx512_bf16": False}, torch.float32),
        ({"cpu_name": "Intel Xeon", "avx512_bf16": True, "amx_bf16": True}, torch.bfloat16),
        ({"cpu_name": "Intel Xeon", "avx512_bf16": True, "amx_bf16": False}, torch.float32),
    ],
)
def test_bf16_is_chosen_only_where_the_processor_is_quick_at_it(has, dtype, monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512")
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: True)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: has)
    assert hardware.compute_dtype("auto", torch.device("cpu")) == dtype
    assert hardware.compute_dtype("auto", torch.device("mps")) == torch.float32
