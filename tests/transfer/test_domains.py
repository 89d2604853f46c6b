import math
from collections import Counter
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd
import pytest
import torch

import ulmfit
from ulmfit import Recipe, UsageError
from ulmfit.transfer.domains import wasserstein, word_distances
from ulmfit.transfer.nearness import toward_target


def test_word_distances_on_a_worked_example():
    found = word_distances(Counter(cat=2, dog=1, the=1), Counter(cat=2, fish=1, the=1))
    assert (found["overlap"], found["js"]) == (0.5, pytest.approx(0.25))
    assert found["kl"] == pytest.approx((1.5 * math.log2(3) + 0.5 * math.log2(1 / 3)) / 6)


def test_the_wasserstein_distance_of_a_shift_is_its_mean_shadow():
    cloud = np.random.default_rng(0).normal(size=(50, 2))
    assert wasserstein(cloud, cloud + np.array([3, 0])) == pytest.approx(3 * 2 / math.pi, rel=0.1)


def test_like_domains_are_nearer_by_every_measure(texts_with, tiny):
    texts = {"a": texts_with(60, ["good"]), "b": texts_with(60, ["good"]), "far": [f"volcano {n}" for n in range(60)]}
    found = ulmfit.distance({name: pd.DataFrame({"text": part}) for name, part in texts.items()}, tiny)
    near, far = (found.pairs.iloc[row] for row in (0, 1))
    assert near["overlap"] > far["overlap"] and all(near[name] < far[name] for name in ("js", "kl", "wasserstein"))
    assert found.matrix("kl").loc["far", "a"] == far["kl_reverse"] and len(found.plot().axes) == 4


@pytest.fixture
def two_sources(texts_with, table):
    """The larger source has its cues the other way round from the source that is like the target."""
    near, far = ["volcano"], ["story"]
    parts = [(texts_with(40, ["good", "bad"], near), None, "unlabelled")]
    for label, cue, other in (("pos", "good", "bad"), ("neg", "bad", "good")):
        parts += [(texts_with(count, [cue], near), label, split) for count, split in ((30, "train"), (8, "valid"))]
        parts += [(texts_with(60, [other], far), label, "train"), (texts_with(30, [cue], far), label, "test")]
    return table(*parts)


def test_the_nearest_rows_of_each_class_are_selected(two_sources):
    data = toward_target(ulmfit.load(two_sources), Recipe(nearness="select", keep=1 / 3), 0)
    kept = data.training_rows()
    assert list(kept["label"].value_counts()) == [30, 30] and kept["text"].str.contains("volcano").all()


def test_selection_helps_where_it_must_and_a_random_one_does_not(two_sources, tiny):
    settings = {
        "pretrained": tiny,
        "lm": "none",
        "epochs": 8,
        "lr": 0.03,
        "batch_size": 10,
        "keep": 1 / 3,
        "precision": "fp32",
    }
    chosen, control = (ulmfit.train(two_sources, "full", nearness=way, **settings) for way in ("select", "random"))
    assert chosen.report.test.accuracy > 0.85 > 0.6 > control.report.test.accuracy


def test_weighting_helps_where_it_must(table, tiny):
    """The far source outvotes the near one. To the model, each text's address is just an unknown word."""
    numbers = iter(range(2000))

    def texts(size, cue, place):
        return [f"{cue} {place}.n{number}.org" for number in islice(numbers, size)]

    parts = [(texts(20, "the", "volcano"), None, "unlabelled")]
    for label, cue, other in (("pos", "good", "bad"), ("neg", "bad", "good")):
        for size, split in ((200, "train"), (5, "valid"), (9, "test")):
            parts += [(texts(size, cue, "volcano"), label, split)]
        parts += [(texts(300, other, "story"), label, "train")]
    settings = {"pretrained": tiny, "lm": "none", "epochs": 12, "lr": 0.03, "batch_size": 100, "dropout": 0}
    weighted, plain = (
        ulmfit.train(table(*parts), "full+stlr", nearness=way, word_dropout=0, precision="fp32", **settings)
        for way in ("weight", None)
    )
    assert weighted.report.test.accuracy > 0.85 > 0.6 > plain.report.test.accuracy


def test_weights_multiply_each_texts_loss(reviews, tiny):
    data = ulmfit.load(reviews)
    data = replace(data, weights=np.random.default_rng(0).random(len(data)))
    learn = ulmfit.classifier_learner(data, tiny, batch_size=72, dropout=0, alpha=0, beta=0, precision="fp32")
    loader, layer = learn.dls.train, learn.model[1].output
    (ids, targets), weights = next(iter(loader)), loader.dataset.weights[loader.positions]
    losses = torch.nn.functional.cross_entropy(learn.model(ids)[0], targets.as_subclass(torch.Tensor), reduction="none")
    (expected,) = torch.autograd.grad((losses * torch.tensor(weights / weights.mean())).mean(), layer.weight)
    seen = []
    layer.weight.register_hook(seen.append)
    learn.fit(1, 0)
    torch.testing.assert_close(seen[0], expected, atol=1e-5, rtol=1e-3)


def test_combined_sources_keep_their_splits_and_a_target_loses_its_labels(table):
    first = table((["a", "b", "shared"], "Pos", "train"), (["c"], "neg", "valid"), (["old test"], "neg", "test"))
    second = table((["d", "e"], "neg", "train"), (["shared"], "pos", "valid"))
    target = table((["f"], "pos", "train"), (["g"], "neg", "valid"))
    rows = ulmfit.combine([first, second], target).to_frame().set_index("text")
    expected = {"train": "a b d e", "valid": "c shared", "unlabelled": "f", "test": "g"}
    assert {split: " ".join(part.index) for split, part in rows.groupby("split")} == expected
    assert rows["label"]["f"] is None and rows["label"]["a"] == rows["label"]["shared"]


def test_nearness_needs_a_target(reviews, quick):
    with pytest.raises(UsageError, match="--unlabelled"):
        ulmfit.train(reviews, nearness="weight", **quick)


def test_the_target_is_the_added_text_and_not_the_sources_own_unlabelled_rows(two_sources):
    assert list(ulmfit.load(two_sources, unlabelled=["a story", "the end"]).target()["text"]) == ["a story", "the end"]


def test_a_test_file_is_not_combined_into_the_training_rows():
    with pytest.raises(UsageError, match="is held out"):
        ulmfit.combine(["train.csv", "test.csv"])
