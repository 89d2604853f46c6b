"""The published archives cannot be fetched in tests, so stock fastai writes one of the same layout."""

import io
import os
import pickle
from pathlib import Path

import pytest
import stock
import torch
from fastai.text.data import TextDataLoaders
from fastai.text.learner import language_model_learner
from fastai.text.models.awdlstm import AWD_LSTM, awd_lstm_lm_config

import ulmfit
from ulmfit.models import wt103

WORDS = [
    "xxunk",
    "xxpad",
    "xxbos",
    "xxeos",
    "xxfld",
    "xxmaj",
    "xxup",
    "xxrep",
    "xxwrep",
    "the",
    "film",
    "good",
    "volcano",
]


class RunsCode:
    def __reduce__(self):
        return os.mkdir, ("ran",)


@pytest.fixture
def publish(server, monkeypatch):
    def publish(weights, words=WORDS, direction="fwd"):
        checkpoint = io.BytesIO()
        torch.save(weights, checkpoint, _use_new_zipfile_serialization=False)
        files = {f"lstm_{direction}.pth": checkpoint.getvalue(), "itos_wt103.pkl": pickle.dumps(words)}
        archive = server.publish(f"wt103-{direction}.tgz", {f"wt103-{direction}/{name}": files[name] for name in files})
        monkeypatch.setattr(wt103, "FORWARD" if direction == "fwd" else "BACKWARD", archive)
        return files

    return publish


@pytest.fixture
def weights():
    """With the stale copies of the recurrent weights that old fastai saved."""
    weights = stock.language_model(len(WORDS), emb_sz=8, n_hid=12).state_dict()
    weights["1.decoder.bias"].normal_()
    raw = [name for name in weights if name.endswith("_raw")]
    return weights | {name.replace("weight_hh_l0_raw", "module.weight_hh_l0"): -weights[name] for name in raw}


@pytest.mark.parametrize("with_optimizer", [False, True])
def test_it_loads_the_weights_that_stock_fastai_does(publish, weights, reviews, with_optimizer):
    def stock_learner(words):
        dls = TextDataLoaders.from_df(reviews, text_col="text", is_lm=True, text_vocab=words, bs=2, num_workers=0)
        config = awd_lstm_lm_config | {"emb_sz": 8, "n_hid": 12}
        return language_model_learner(dls, AWD_LSTM, config, pretrained=False)

    if with_optimizer:
        trained = stock_learner(WORDS)
        trained.fit_one_cycle(1)
        weights = torch.load(trained.save("lm"), weights_only=False)
    for name, content in publish(weights).items():
        Path(name).write_bytes(content)
    ours = ulmfit.lm_learner(reviews, "wt103")
    theirs = stock_learner(ours.dls.vocab).load_pretrained("lstm_fwd.pth", "itos_wt103.pkl")
    assert {"volcano", "lovely"} < set(ours.dls.vocab)
    torch.testing.assert_close(ours.model.state_dict(), theirs.model.state_dict())


def test_the_shape_is_read_from_the_checkpoint(publish, reviews):
    publish(stock.language_model(len(WORDS), emb_sz=8, n_hid=1150).state_dict())
    assert ulmfit.classifier_learner(reviews, "wt103").model.encoder.n_hid == 1150


def test_backward_weights_read_backward(publish, weights, reviews):
    publish(weights, direction="bwd")
    learn = ulmfit.classifier_learner(reviews, ulmfit.lm_learner(reviews, "wt103", backward=True))
    assert learn.predict("the film", with_input=True)[0] == "film the xxbos"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda weights: weights.pop("0.rnns.2.module.bias_hh_l0"), "0.rnns.2.module.bias_hh_l0"),
        (lambda weights: weights.update({"0.extra": torch.ones(1)}), "0.extra"),
        (lambda weights: weights.update({"0.rnns.1.module.bias_ih_l0": torch.ones(1)}), "another shape"),
        (lambda weights: weights.update({"0.encoder.weight": torch.ones(3, 8)}), "13 words but 3"),
    ],
)
def test_weights_that_do_not_fit_are_refused_by_name(publish, weights, reviews, change, message):
    change(weights)
    publish(weights)
    with pytest.raises(ulmfit.UsageError, match=message):
        ulmfit.lm_learner(reviews, "wt103")


@pytest.mark.parametrize("part", ["weights", "words"])
def test_code_in_the_archive_is_not_run(publish, weights, reviews, part):
    publish(**{"weights": weights, part: RunsCode()})
    with pytest.raises(ulmfit.UsageError, match="other than words and weights"):
        ulmfit.lm_learner(reviews, "wt103")
    assert not Path("ran").exists()
