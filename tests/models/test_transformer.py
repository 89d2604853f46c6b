import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tiny_transformers
import torch
import transformers

import ulmfit
from ulmfit import UsageError
from ulmfit.callbacks.masking import hide_words
from ulmfit.models import hub, transformer
from ulmfit.starting_points import starting_point

WORDS = ["the", "film", "was", "good", "bad", "plot"]
TEXTS = ["the film was good", "bad", "the plot was bad the film was good"]


@pytest.mark.parametrize("family", transformer.FAMILIES)
def test_each_family_gives_the_librarys_own_states_and_guesses(family, tmp_path, reviews):
    folder = tiny_transformers.save(tmp_path / family, WORDS, family)
    theirs = transformers.AutoModelForMaskedLM.from_pretrained(folder).eval()
    tokenize = transformers.AutoTokenizer.from_pretrained(folder)
    for text, vectors in zip(TEXTS, ulmfit.embed(TEXTS, folder, per_token=True, precision="fp32"), strict=True):
        ids = torch.tensor([tokenize(text)["input_ids"]])
        assert list(vectors.index) == ["[CLS]", *text.split(), "[SEP]"]
        np.testing.assert_allclose(vectors, theirs.base_model(ids).last_hidden_state[0].detach(), atol=1e-4)
    chances = theirs(torch.tensor([tokenize("the [MASK] was good")["input_ids"]])).logits[0, 2].softmax(0)
    guesses = ulmfit.fill_mask("the ___ was good", f"hf:{folder}", n=6)
    np.testing.assert_allclose(guesses[WORDS], chances[5:].detach(), rtol=0.03)

    for learn in (ulmfit.lm_learner(reviews, folder), ulmfit.classifier_learner(reviews, folder)):
        grouped = [param for group in learn.model.layer_groups().values() for param in group]
        assert sorted(map(id, grouped)) == sorted(map(id, learn.model.parameters()))
        assert learn.groups == ["embedding", "block 1", *["block 2"] * (family != "albert"), "head"]
        assert learn.model.encoder.architecture.blocks == len(learn.groups) - 2


@pytest.mark.parametrize("recipe", ["ulmfit", "chain-thaw+cos", "full+one-cycle", "siatl", "features"])
def test_a_recipe_learns_and_its_folder_predicts_without_the_original(recipe, reviews, bert, monkeypatch):
    model = ulmfit.train(reviews, recipe, pretrained=bert, out="model", lr=1e-2, epochs=6, precision="fp32")
    assert model.evaluate(reviews, split="train").accuracy > 0.85
    monkeypatch.setattr(hub, "load_transformer", None)
    pd.testing.assert_frame_equal(
        ulmfit.Classifier.load("model", "fp32").predict_proba(TEXTS), model.predict_proba(TEXTS)
    )
    assert str(bert.parent) not in json.dumps(json.loads(Path("model/model.json").read_text())["members"])


def test_the_defaults_follow_the_depth_but_a_given_factor_stands(reviews, bert):
    def factor(**settings):
        model = ulmfit.train(reviews, pretrained=bert, lm="none", epochs=1, **settings)
        rates = model.history.steps[-1].rates
        return rates["head"] / rates["block 2"]

    assert factor() == pytest.approx(2.6 ** (1 / 2), abs=1e-3)
    assert factor(discr=2.6) == pytest.approx(2.6)


def test_the_language_model_is_tuned_if_there_is_unlabelled_text_or_it_is_asked_for(reviews, bert):
    def stages(data, **settings):
        return list(ulmfit.train(data, pretrained=bert, epochs=1, **settings).history.scores()["stage"])

    assert stages(reviews) == ["classifier"]
    assert stages(reviews, lm_epochs=1) == stages(ulmfit.load(reviews).sample(30)) == ["language model", "classifier"]


def test_a_frozen_block_does_not_move_and_nor_do_its_norm_layers(reviews, bert):
    learn = ulmfit.classifier_learner(reviews, bert)
    before = {name: tensor.clone() for name, tensor in learn.model[0].state_dict().items()}
    learn.freeze()
    learn.fit(1, 1e-2)
    assert all(torch.equal(before[name], tensor) for name, tensor in learn.model[0].state_dict().items())


def test_a_long_text_keeps_its_start_and_its_end_whatever_its_batch(bert):
    text = " ".join(["good"] * 20 + ["the"] * 100 + ["bad"] * 22)
    alone, (_, together) = (
        ulmfit.embed(texts, bert, per_token=True, precision="fp32") for texts in (text, ["a", text])
    )
    assert list(alone.index) == ["[CLS]", *["good"] * 6, *["bad"] * 22, "[SEP]"]
    np.testing.assert_allclose(alone, together, atol=1e-5)


def test_a_cropped_text_keeps_its_markers(reviews, bert):
    for ids, _ in ulmfit.classifier_learner(reviews, bert, crop=2).dls.train:
        assert ids.size(1) <= 6 and (ids[:, 0] == 0).all() and (ids == 1).sum(1).tolist() == [1] * len(ids)


def test_a_model_folder_with_a_stray_config_is_still_ours(tiny):
    folder = shutil.copytree(tiny, "copy")
    Path(folder, "config.json").write_text("{}")
    assert starting_point(folder).fingerprint == starting_point(tiny).fingerprint


def test_a_text_that_spells_out_a_marker_is_only_text(bert):
    assert "[PAD]" not in ulmfit.embed("good [PAD] \ud83d", bert, per_token=True).index


def test_a_batch_run_in_parts_has_the_same_gradient(reviews, bert, monkeypatch):
    learn = ulmfit.classifier_learner(reviews, bert, dropout=0, precision="fp32")
    ids, gradients = learn.dls.one_batch()[0], []
    for most in (10_000, 20):
        monkeypatch.setattr(transformer, "MOST_TOKENS", most)
        gradients.append(torch.autograd.grad(learn.model(ids)[0].square().sum(), list(learn.model.parameters())))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)


def test_bf16_is_near_fp32(bert):
    np.testing.assert_allclose(*(ulmfit.embed(TEXTS, bert, precision=kind) for kind in ("bf16", "fp32")), atol=0.05)


def test_words_are_hidden_in_berts_proportions(bert):
    vocabulary = starting_point(bert).vocabulary
    ids = torch.tensor([[0, *[9] * 98, 1, 3]] * 1000)
    blanked, hidden = hide_words(ids, vocabulary)
    assert hidden[:, 1:99].float().mean() == pytest.approx(0.15, abs=0.005)
    assert not hidden[ids != 9].any() and torch.equal(blanked[~hidden], ids[~hidden])
    assert (blanked[hidden] == vocabulary.mask_id).float().mean() == pytest.approx(0.8, abs=0.015)
    assert (blanked[hidden] == 9).float().mean() == pytest.approx(0.1, abs=0.015)


def test_the_masked_language_model_learns_and_hands_on_its_encoder(reviews, bert):
    lm = ulmfit.lm_learner(reviews, bert, batch_size=8)
    before = lm.validate()
    assert lm.validate() == before
    lm.fit(4, 3e-3)
    assert lm.recorder.values[-1][0] < np.log(len(lm.model.encoder.vocabulary))
    lm.path.joinpath("models").mkdir(exist_ok=True)
    lm.save_encoder("tuned")
    for learn in (
        ulmfit.classifier_learner(reviews, lm),
        ulmfit.classifier_learner(reviews, bert).load_encoder("tuned"),
    ):
        torch.testing.assert_close(learn.model.encoder.state_dict(), lm.model.encoder.state_dict())


def test_an_encoder_with_no_head_for_words_skips_that_stage(reviews, tmp_path, capsys):
    folder = tiny_transformers.save(tmp_path / "bare", WORDS, kind=transformers.AutoModel)
    assert ulmfit.train(reviews, pretrained=folder, epochs=1).details["recipe"]["lm"] is None
    assert "no language-model stage" in capsys.readouterr().err
    with pytest.raises(UsageError, match="without its head"):
        ulmfit.fill_mask("the ___", folder)


def test_the_finder_explanations_adaptation_and_comparisons_work(reviews, bert):
    assert ulmfit.find_lr(ulmfit.classifier_learner(reviews, bert), recipe="ulmfit", steps=30).suggestions["valley"] > 0
    corpus = pd.DataFrame({"text": [f"the {'film ' * length}" for length in range(60)]})
    model = ulmfit.train(reviews, pretrained=bert, adapt_on=corpus, lr=3e-3, epochs=6, precision="fp32")
    assert list(model.history.scores()["stage"].unique()) == ["domain's language model", "language model", "classifier"]
    assert model.explain("the film was awful").to_frame().set_index("words")["weight"].idxmax() == "awful"
    runs = ulmfit.compare({"reviews": reviews}, "scratch,ulmfit", 1, pretrained=bert, epochs=1)
    assert [list(record.history["rates"]["classifier"]["groups"])[1] for record in runs.records] == ["block 1"] * 2


def test_selection_and_self_labelling_work(reviews, bert):
    data = ulmfit.load(reviews).sample(30)
    model = ulmfit.train(data, pretrained=bert, lm="none", epochs=1, nearness="weight", self_label="tri", rounds=1)
    assert len(model.members) == len(model.history.pseudo_labels()) == 3


def test_code_that_comes_with_a_model_is_never_run(tmp_path):
    folder = tiny_transformers.save(tmp_path / "model", WORDS)
    (folder / "own.py").write_text("open('ran', 'w')")
    config = json.loads((folder / "config.json").read_text()) | {"auto_map": {"AutoModelForMaskedLM": "own.Model"}}
    (folder / "config.json").write_text(json.dumps(config))
    assert "auto_map" not in starting_point(folder).architecture.config
    (folder / "config.json").write_text(json.dumps(config | {"model_type": "own"}))
    with pytest.raises(UsageError, match="encoders that work"):
        starting_point(folder)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda bert, data: ulmfit.train(data, pretrained=bert, bidirectional=True), "both ways at once"),
        (lambda bert, data: ulmfit.pretrain(data, "out", pretrained=bert), "--adapt-on"),
        (lambda bert, data: ulmfit.train(data, pretrained=bert, lm_forcing="free"), "for an LSTM"),
        (lambda bert, data: ulmfit.generate(bert), "fill_mask"),
        (lambda bert, data: ulmfit.fill_mask("no blank", bert), "one blank"),
        (lambda bert, data: ulmfit.fill_mask("a ___", "mini"), "cannot fill"),
        (lambda bert, data: ulmfit.embed("a", "hf:./nowhere/at/all"), "Cannot read"),
    ],
)
def test_a_mistake_is_named(call, message, bert, reviews):
    with pytest.raises(UsageError, match=message):
        call(bert, reviews)


def test_without_the_extra_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(UsageError, match=r'pip install ".\[transformers\]"'):
        starting_point("hf:any")
