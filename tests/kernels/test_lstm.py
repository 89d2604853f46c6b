"""Each LSTM kernel gives what torch's own layer gives."""

import pickle

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import ulmfit
from ulmfit.kernels import onednn
from ulmfit.kernels.dropout import WeightMask
from ulmfit.kernels.packing import packed_lstm, step_sizes

pytestmark = pytest.mark.skipif(not onednn.X86, reason="These kernels are for x86 processors.")
batches = st.lists(st.integers(1, 30), min_size=1, max_size=40).map(lambda lengths: np.sort(lengths)[::-1])


def plain_lstm(inputs, lengths, state, weights, mask):
    return torch.lstm(inputs, state, [weights[0], mask(weights[1]), *weights[2:]], True, 1, 0.0, True, False, False)


def results(layer, lengths, dtype=torch.float32, learning=range(5), start=torch.randn):
    """The real tokens' outputs, the top row's last state, and the gradients of the tensors that learn."""
    torch.manual_seed(0)
    steps, rows = lengths[0], len(lengths)
    tensors = [torch.randn(steps, rows, 6), *(weight.detach() for weight in torch.nn.LSTM(6, 8).parameters())]
    learners = [tensors[number].requires_grad_() for number in learning]
    inputs, *weights = (tensor.to(dtype) for tensor in tensors)
    state = tuple(start(2, 1, rows, 8).to(dtype))
    output, hidden, cell = layer(inputs, lengths, state, weights, WeightMask(weights[1], 0.3))
    real = output[np.arange(steps)[:, None] < lengths].float()
    gradients = torch.autograd.grad(real, learners, torch.randn(real.shape))
    return real, hidden[0, 0].float(), cell[0, 0].float(), *gradients


@given(batches, st.sets(st.integers(0, 4), min_size=1), st.sampled_from([torch.randn, torch.zeros]))
def test_outputs_and_gradients_whichever_tensors_learn(lengths, learning, start):
    ours, theirs = (results(layer, lengths, learning=learning, start=start) for layer in (packed_lstm, plain_lstm))
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)


def test_a_stream_needs_no_lengths():
    ours = results(lambda inputs, _, *rest: packed_lstm(inputs, None, *rest), np.full(5, 9))
    torch.testing.assert_close(ours, results(plain_lstm, np.full(5, 9)), atol=1e-4, rtol=1e-4)


def test_bf16_is_within_two_percent_of_fp32():
    if not onednn.handles(torch.zeros(1, dtype=torch.bfloat16)):
        pytest.skip("This processor has no bf16.")
    lengths = np.arange(72, 12, -2)
    for ours, exact in zip(results(packed_lstm, lengths, torch.bfloat16), results(plain_lstm, lengths), strict=True):
        assert (ours - exact).norm() < 0.02 * exact.norm()


@given(batches)
def test_steps_hold_every_real_token_and_little_else(lengths):
    sizes, real = step_sizes(lengths, lengths[0]), (np.arange(lengths[0])[:, None] < lengths).sum(1)
    assert ((real <= sizes) & (sizes <= len(lengths))).all()
    assert (np.diff(sizes) <= 0).all()
    assert sizes.sum() % 128 == 0 or sizes[-1] == len(lengths)
    assert sizes.sum() < real.sum() + 8 * len(sizes) + 128


def test_a_training_step_is_the_same_without_the_kernels(reviews, tiny, monkeypatch):
    reviews["text"] = [" ".join([text] * (1 + number % 25)) for number, text in enumerate(reviews["text"])]
    model = (learn := ulmfit.classifier_learner(reviews, tiny, batch_size=64, precision="fp32")).model
    ids, gradients = learn.dls.one_batch()[0], []
    for enabled in (True, False):
        monkeypatch.setattr(torch.backends.mkldnn, "enabled", enabled)
        torch.manual_seed(0)
        gradients.append(torch.autograd.grad(model(ids)[0].square().mean(), list(model.parameters())))
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_fixed_weights_predict_the_same_and_survive_pickling(reviews, tiny, precision):
    learn = ulmfit.classifier_learner(reviews, tiny, precision=precision)
    model, texts = ulmfit.Classifier.from_learner(learn), ["good", "the film was bad " * 400, "a plot " * 50]
    expected = learn.get_preds(dl=learn.dls.test_dl(texts))[0]
    for classifier in (model, pickle.loads(pickle.dumps(model))):
        np.testing.assert_allclose(classifier.predict_proba(texts), expected, atol=1e-5)


def test_a_classifier_follows_changes_to_its_weights_and_still_gives_gradients(reviews, tiny):
    with torch.inference_mode():
        model = ulmfit.Classifier.from_learner(ulmfit.classifier_learner(reviews, tiny))
    learn, member = ulmfit.classifier_learner(reviews, tiny), model.members[0]
    learn.fit(1, 0.1)
    before = model.predict_proba("a good film")
    member.load_state_dict(learn.model.state_dict())
    assert not before.equals(after := model.predict_proba("a good film"))
    assert after.equals(ulmfit.Classifier.from_learner(learn).predict_proba("a good film"))
    member(learn.dls.one_batch()[0])[0][0, 0].backward()
    assert member.encoder.encoder.weight.grad.any()


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_a_callers_autocast_does_not_change_predictions(reviews, tiny, precision):
    model = ulmfit.Classifier.from_learner(ulmfit.classifier_learner(reviews, tiny, precision=precision))
    with torch.autocast("cpu", torch.bfloat16):
        inside = model.predict_proba("a good film")
    assert inside.equals(model.predict_proba("a good film"))


def test_fp32_is_chosen_when_the_kernels_are_off(reviews, tiny, monkeypatch):
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)
    assert ulmfit.classifier_learner(reviews, tiny).model.encoder.cpu().dtype == torch.float32
