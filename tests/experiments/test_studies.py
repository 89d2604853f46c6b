import re
import shutil
from dataclasses import replace
from itertools import product
from pathlib import Path

import pandas as pd
import pytest

import ulmfit
from ulmfit import UsageError, defaults
from ulmfit.data.catalog import bundled_path
from ulmfit.experiments.arranging import Given
from ulmfit.experiments.studies import EXPERIMENTS, STUDIES
from ulmfit.models.architecture import SIZES, Transformer


@pytest.mark.parametrize("name", STUDIES)
def test_no_row_leaves_a_setting_to_the_defaults(name):
    study = STUDIES[name]
    for row, kind in product(study.rows.values(), study.scale.recipes):
        recipe = row.recipe(
            study.scale, kind, None, **{key: "x" for key, value in row.changes.items() if type(value) is Given}
        )
        shape = SIZES["mini"] if recipe.size == "mini" else Transformer("{}", 64, 2, 512, 0)
        assert defaults.complete(recipe, defaults.Amount(50, 10**3, 10**4, (2, 48)), shape) == recipe


@pytest.fixture
def run(monkeypatch, tiny, tiny_backward, bert):
    """Runs a study on tiny models, for an epoch."""

    def run(name, data, recipes=None):
        study = STUDIES[name]
        rows = {}
        for title, row in study.rows.items():
            start = tiny if study.scale.recipes["short"].size == "mini" else bert
            quick = {"pretrained": start, "epochs": 1, "batch_size": 8, "lm_epochs": 1, "keep_start": 4}
            backward = {"backward_pretrained": tiny_backward} if title == "co-training" else {}
            rows[title] = replace(row, changes=row.changes | quick | backward)
        unsized = {kind: replace(recipe, size=None) for kind, recipe in study.scale.recipes.items()}
        monkeypatch.setitem(EXPERIMENTS, name, replace(study, rows=rows, scale=replace(study.scale, recipes=unsized)))
        runs = ulmfit.reproduce(name, "out", data=data, seeds=1, recipes=recipes)
        assert not runs.missing, runs.missing
        return ulmfit.Comparison.load("out")

    return run


@pytest.fixture
def others(reviews):
    return reviews.assign(text="volcano " + reviews["text"])


def test_adaptation_tests_on_rows_that_it_has_drawn(run, reviews, others):
    wrong = pd.DataFrame({"text": [f"magma {n} cools" for n in range(50)]})
    runs = run("adaptation", {"task": reviews, "domain": others, "wrong-domain": wrong})
    assert runs.recipes == list(STUDIES["adaptation"].rows) and {record.test["n"] for record in runs.records} == {24}
    assert len(list(Path("out/language-models").iterdir())) == 8


def test_domains_records_each_targets_distance_and_rounds(run, reviews, others):
    runs = run("domains", {"a": reviews, "b": others}, "source-only,selected,co-training")
    assert "Jensen-Shannon divergence is 0.0" in " ".join(runs.caption())
    assert [len(record.history["rounds"]) for record in runs.records[:3]] == [0, 0, 2]
    assert runs.records[1].train_rows == pytest.approx(runs.records[0].train_rows / 2, abs=1)
    assert len(runs.plot_distance().axes[0].lines) == 3


def test_domains_refuses_labels_that_differ(run, reviews, others):
    with pytest.raises(UsageError, match="a has neg, pos; b has NEG, POS"):
        run("domains", {"a": reviews, "b": others.assign(label=others["label"].str.upper())})


def test_multitask_has_a_row_for_each_task_and_introduces_each_once(run, reviews, others, capsys):
    runs = run("multitask", {"a": reviews, "b": others}, "single,mixed+uncertainty")
    assert re.findall(r"^(\w): \d+ train", capsys.readouterr().err, re.MULTILINE) == ["a", "b"]
    assert list(runs.table()["data"]) == [*"aabb"]
    assert [bool(record.epochs("classifier")) for record in runs.records] == [True, False] * 2


def test_tune_or_not_holds_the_encoder_still_in_its_first_two_rows(run, reviews):
    runs = run("tune-or-not", {"reviews": reviews.assign(split=["train", "train", "train", "test"] * 20)})
    assert runs.recipes == ["features", "last", "siatl", "ulmfit"]
    assert [any(record.drift.values()) for record in runs.records[:2]] == [False, False]
    assert runs.records[2].setup.settings["classifier"]["aux_lm"] == 0.2


def test_teacher_forcing_shows_perplexity_and_the_free_run(run, reviews):
    runs = run("teacher-forcing", {"reviews": reviews})
    assert [len(axis.lines) for axis in runs.plot_language_models().axes] == [3, 3]
    assert sum("validation perplexity of" in sentence for sentence in runs.caption()) == 3


def test_cross_lingual_tests_both_tasks_on_the_second_language(run, reviews, others):
    runs = run("cross-lingual", {"english": reviews, "persian": others}, "features")
    crossed, direct = runs.records
    assert (crossed.slot.data, direct.slot.data) == ("english to persian", "persian")
    assert crossed.truth["test"] == direct.truth["test"] and len(crossed.measures) == 1


def test_table_7_runs_on_a_transformer(run, reviews):
    assert run("table7-distilbert", {"reviews": reviews}, "chain-thaw,ulmfit").recipes == ["chain-thaw", "ulmfit"]


@pytest.mark.parametrize("name", ["adaptation", "domains", "multitask", "cross-lingual"])
def test_a_study_says_what_data_it_needs(name):
    with pytest.raises(UsageError, match="This study needs"):
        ulmfit.reproduce(name)


def test_distilberts_recorded_recipe_is_its_default_on_trec6():
    recipe = defaults.complete(
        ulmfit.Recipe(lm=None), defaults.Amount(4911, 0, 64_000), Transformer("{}", 768, 6, 512, 0)
    )
    (record, *_) = ulmfit.Comparison.bundled("table7-distilbert").only(recipes=["ulmfit"]).records
    unused = {"monitor": "accuracy", "body_scale": 0.1}  # They matter only to early stopping and chain-thaw.
    assert recipe.to_json()["classifier"] | unused == record.setup.settings["classifier"]


@pytest.mark.parametrize("name", ["cross-lingual", "encoders", "table7-distilbert", "teacher-forcing"])
def test_the_bundled_records_are_whole_and_of_todays_weights(name):
    runs, study = ulmfit.Comparison.bundled(name), STUDIES[name]
    assert (runs.recipes, runs.missing) == (list(study.rows), [])
    assert set(runs.table()["seeds"]) == {study.scale.seeds["short"]}
    if name == "teacher-forcing":  # A dry run finds a record only if its data, weights and settings are today's.
        shutil.copytree(bundled_path("results") / name, "copy")
        assert not ulmfit.reproduce(name, "copy", dry_run=True).missing
