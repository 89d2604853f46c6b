import math
from collections import Counter
from itertools import groupby

import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import ulmfit
from ulmfit import Recipe, UsageError, builders, tuning
from ulmfit.data.combining import JointData
from ulmfit.starting_points import starting_point
from ulmfit.transfer.mixing import batches_each

TOPICS = ["volcano", "lava", "ash"]


@pytest.fixture
def tasks(reviews, texts_with, table):
    return {"mood": reviews, "topic": table(*((texts_with(12, [word]), word, "train") for word in TOPICS))}


def joint_learner(tasks, start, **settings):
    data, network = JointData.of(map(ulmfit.load, tasks.values())), starting_point(start)
    recipe = Recipe.named(tasks=tasks, batch_size=4, precision="fp32", **settings)
    return builders.build_classifier(data, network, tuning.completed(recipe, data, network))


def test_tasks_are_sampled_by_size_equally_or_between():
    shares = [batches_each([90, 10], sampling, 2) for sampling in ("natural", "uniform", "temperature")]
    assert shares == [[90, 10], [50, 50], [75, 25]]


@given(st.lists(st.integers(1, 10**5), min_size=2, max_size=9), st.floats(0.01, 100))
def test_an_epoch_keeps_its_length_and_has_every_task(sizes, temperature):
    counts = batches_each(sizes, "temperature", temperature)
    assert min(counts) >= 1 and abs(sum(counts) - sum(sizes)) <= len(sizes)


@pytest.mark.parametrize("batching", ["sequential", "alternate", "mixed"])
def test_each_batching_scheme_gives_every_batch_once(batching, tasks, tiny):
    loader = joint_learner(tasks, tiny, batching=batching).dls.train
    updates = [numbers for numbers, _, _ in loader]
    order = [number for numbers in updates for number in numbers]
    assert sorted(Counter(order).values()) == [8, 18] and len(updates) == len(loader)
    assert set(map(len, updates)) == {2 if batching == "mixed" else 1}
    assert (len(list(groupby(order))) == 2) == (batching == "sequential")


@pytest.mark.parametrize("weighting", ["equal", "muppet", "uncertainty"])
def test_the_weightings_are_their_formulas(weighting, tasks, tiny):
    learn = joint_learner(tasks, tiny, weighting=weighting, alpha=0, beta=0)
    learn.model[1].log_variances.data = s = torch.tensor([0.5, -1.0])
    batches = [next(iter(loader)) for loader in learn.dls.train.loaders]
    learn.pred, learn.yb = learn.model([0, 1], [ids for ids, _ in batches]), ([targets for _, targets in batches],)
    learn.weigh_tasks.after_loss()
    expected = 0
    for out, targets in zip(learn.pred, *learn.yb, strict=True):
        loss = torch.nn.functional.cross_entropy(out.scores, targets.as_subclass(torch.Tensor)).item()
        scaled = {
            "muppet": loss / math.log(out.scores.size(1)),
            "uncertainty": loss / s[out.task].exp() + s[out.task] / 2,
        }
        expected += float(scaled.get(weighting, loss)) / 2
    assert learn.loss_grad.item() == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("start", ["tiny", "bert"])
def test_each_task_gets_an_ordinary_classifier_on_one_encoder(start, tasks, request, table, texts_with):
    tasks["topic"] = table(*((texts_with(30, [word]), word, "train") for word in ("lovely", "dull", "great")))
    settings = {
        "lr": 0.02 if start == "tiny" else 3e-3,
        "epochs": 10,
        "batch_size": 8,
        "lm_epochs": 1,
        "precision": "fp32",
    }
    models = ulmfit.train_multitask(
        tasks, "full+stlr", pretrained=request.getfixturevalue(start), out="all", **settings
    )
    assert models.table()["valid"].min() > 0.85
    mood, topic = (ulmfit.Classifier.load(f"all/{name}") for name in tasks)
    assert (mood.predict("the film was good"), topic.predict("the film was dull")) == ("pos", "dull")
    torch.testing.assert_close(mood.members[0][0].state_dict(), topic.members[0][0].state_dict())
    for shared in (models, "all"):
        new = ulmfit.classifier_learner(tasks["mood"], pretrained=shared)
        assert not torch.equal(new.model[1].output.weight, mood.members[0][1].output.weight)
        torch.testing.assert_close(new.model[0].state_dict(), mood.members[0][0].state_dict())


def test_a_task_with_few_labels_learns_from_its_neighbour(reviews, tiny, texts_with, table):
    cues = {"no": ["bad", "awful", "dull"], "yes": ["good", "great", "lovely"]}
    parts = [(texts_with(12, words[:1]), label, split) for label, words in cues.items() for split in ("train", "valid")]
    small = table(*parts, *((texts_with(30, words[1:]), label, "test") for label, words in cues.items()))
    settings = {"pretrained": tiny, "lm": "none", "epochs": 15, "lr": 0.02, "batch_size": 12, "precision": "fp32"}
    alone, helped = (ulmfit.train(small, "full+stlr", tasks=other, **settings) for other in (None, [reviews]))
    assert helped.report.test.accuracy > 0.8 > 0.7 > alone.report.test.accuracy


def test_what_one_task_holds_out_no_task_trains_on(reviews):
    first, second = ulmfit.load(reviews), ulmfit.load(reviews, split_seed=1)
    joint = JointData.of([first, second])
    held_out = {*first.rows("valid")["text"], *second.rows("valid")["text"]}
    for rows in (joint.language_model_rows(), *(task.training_rows() for task in joint.tasks)):
        assert held_out.isdisjoint(rows["text"]) and len(rows) > 60


def test_a_comparison_trains_the_joint_model_once_for_all_its_tasks(tasks, quick, capsys):
    runs = ulmfit.compare(tasks, {"single": "ulmfit", "joint": Recipe(tasks=tasks)}, 1, **quick)
    assert (len(runs.records), capsys.readouterr().err.count("model of all the tasks")) == (4, 1)
    joint = ulmfit.train_multitask(tasks, **quick)
    assert [record.valid["accuracy"] for record in runs.records[1::2]] == list(joint.table()["valid"])


def test_known_classes_keep_their_head_when_one_is_added(reviews, quick, texts_with):
    old = ulmfit.train(reviews, **quick, out="old")
    more = pd.concat([reviews, pd.DataFrame({"text": texts_with(20), "label": "neutral"})], ignore_index=True)
    head = old.members[0][1].output.weight
    for start in (old, "old"):
        assert torch.equal(ulmfit.classifier_learner(more, start).model[1].output.weight[[0, 2]], head)
    through_both_stages = ulmfit.train(more, **quick | {"pretrained": "old", "lr": 1e-12})
    torch.testing.assert_close(through_both_stages.members[0][1].output.weight[[0, 2]], head)


@pytest.mark.parametrize(("names", "message"), [(["a"], "two different tasks"), (["a", "../b"], "becomes a folder")])
def test_a_mistake_is_named(names, message, reviews, quick):
    with pytest.raises(UsageError, match=message):
        ulmfit.train_multitask(dict.fromkeys(names, reviews), out="out", **quick)


def test_a_recipe_names_its_tasks_and_never_holds_their_texts():
    assert Recipe(tasks=[(["secret"], ["label"]), "b.csv"]).to_json()["tasks"] == ["a table", "b.csv"]
