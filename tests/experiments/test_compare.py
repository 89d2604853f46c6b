import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import ulmfit
from ulmfit import Comparison, Recipe, UsageError, tuning
from ulmfit.experiments.compare import _with_settings
from ulmfit.experiments.folder import locked
from ulmfit.experiments.plan import Inputs


@pytest.fixture
def compare(reviews, quick):
    """A comparison on `reviews.csv`."""
    reviews.assign(split=["train"] * 50 + ["valid"] * 15 + ["test"] * 15).to_csv("reviews.csv", index=False)

    def compare(recipes=("full", "ulmfit"), seeds=2, out="runs", **settings):
        return ulmfit.compare("reviews.csv", recipes, seeds, out, **quick | settings)

    return compare


@pytest.fixture
def fits(monkeypatch):
    """The stage of each fit so far. Once there are `fits.limit` of them, the next is interrupted."""

    class Fits(list):
        limit = None

    def fit_stage(learn, *arguments):
        if len(fits) == fits.limit:
            raise KeyboardInterrupt
        fits.append(learn.stage)
        original(learn, *arguments)

    fits, original = Fits(), tuning.fit_stage
    monkeypatch.setattr(tuning, "fit_stage", fit_stage)
    return fits


def results(comparison):
    return {str(record.slot): (record.predictions, record.history) for record in comparison.records}


def test_a_run_is_what_train_gives_with_that_seed(compare, quick):
    (record,) = compare("ulmfit", seeds=[3]).records
    model = ulmfit.train("reviews.csv", **quick, seed=3)
    for split in ("valid", "test"):
        rows = ulmfit.load("reviews.csv").rows(split)
        assert [record.classes[number] for number in record.truth[split]] == list(rows["label"])
        assert [record.classes[number] for number in record.predictions[split]] == model.predict(rows["text"])
        assert getattr(record, split) == model.report.to_json()[split]
    losses = [end["valid_loss"] for end in record.history["epochs"]]
    assert losses == pytest.approx(list(model.history.scores()["valid_loss"]), rel=1e-3)


def test_each_seed_tunes_its_language_model_once_and_a_rerun_does_only_what_is_missing(compare, fits, capsys):
    first = compare()
    assert fits == ["language model", "classifier", "classifier"] * 2
    assert "4 to run, in about" in capsys.readouterr().err
    assert len(list(Path("runs").glob("*.run.json"))) == 4
    fits.clear()
    assert results(compare()) == results(first) == results(Comparison.load("runs"))
    assert not fits
    compare(["full", "last", "ulmfit"])
    assert fits == ["classifier"] * 2


@pytest.mark.parametrize("limit", [1, 2, 4])
def test_a_stopped_comparison_resumes_to_the_same_numbers(compare, fits, limit):
    whole = compare(out="whole")
    fits.clear()
    fits.limit = limit
    with pytest.raises(KeyboardInterrupt):
        compare()
    fits.limit = None
    assert results(compare()) == results(whole)
    assert len(fits) == 6


def test_the_numbers_do_not_depend_on_the_other_rows(compare):
    assert results(compare("ulmfit", seeds=[1], out="alone")).items() <= results(compare()).items()


@pytest.mark.parametrize(
    ("change", "redone"), [({"lr": 0.003}, ["classifier"]), ({"lm_lr": 0.003}, ["language model", "classifier"])]
)
def test_a_changed_setting_is_run_again_and_the_old_record_is_kept(compare, fits, change, redone):
    first = compare("ulmfit", 1)
    fits.clear()
    changed = compare("ulmfit", 1, **change)
    assert results(Comparison.load("runs")) == results(changed) != results(first)
    assert results(compare("ulmfit", 1)) == results(Comparison.load("runs")) == results(first)
    assert fits == redone


def test_changed_data_reuses_nothing_and_is_never_tabled_beside_the_old(compare, fits):
    compare(seeds=1)
    fits.clear()
    Path("reviews.csv").write_text(Path("reviews.csv").read_text().replace("good", "fine", 1))
    compare("ulmfit", 1)
    assert fits == ["language model", "classifier"]
    assert Comparison.load("runs").recipes == ["ulmfit"]


def test_a_row_left_from_other_settings_is_pointed_out(compare):
    compare(seeds=1)
    compare("ulmfit", 1, epochs=3)
    assert "full differs from ulmfit in lr 0.0025 (not 0.025), epochs 2 (not 3)." in repr(Comparison.load("runs"))


def test_records_of_one_name_and_two_settings_are_not_averaged(compare):
    compare("ulmfit", [0])
    compare("ulmfit", [1], "other", epochs=3)
    shutil.copy(next(Path("other").glob("*.run.json")), "runs")
    with pytest.raises(UsageError, match="2 versions of the row ulmfit"):
        Comparison.load("runs")


def test_renamed_data_is_not_run_again(compare, fits, quick):
    compare("ulmfit", 1)
    fits.clear()
    assert ulmfit.compare({"films": "reviews.csv"}, "ulmfit", 1, **quick).records[0].slot.data == "films"
    assert not fits


def test_an_unfinished_folder_shows_what_is_left_as_it_was_asked_for(compare, fits):
    fits.limit = 3
    with pytest.raises(KeyboardInterrupt):
        compare(reference="full", split="test")
    runs = Comparison.load("runs")
    assert ([run.slot.seed for run in runs.missing], runs.reference, runs.split) == ([1, 1], "full", "test")


def test_a_folder_in_use_is_refused(compare):
    with locked(Path("runs")), pytest.raises(UsageError, match="Another comparison is running"):
        compare()


def test_a_starting_point_is_known_by_its_weights_and_not_its_place(compare, fits, reviews, quick):
    for seed, folder in enumerate(["start", "other"]):
        ulmfit.train(reviews, **quick, seed=seed, out=folder)
    fits.clear()
    compare("full", 1, pretrained="start", lm="none")
    compare("full", 1, pretrained=Path("start").rename("moved"), lm="none")
    assert len(fits) == 1
    compare("full", 1, pretrained=Path("other").rename("start"), lm="none")
    assert len(fits) == 2
    compare("last", 1, pretrained=Path("moved").rename(Path("runs/start")), lm="none")
    assert "not all start from the same weights of start" in repr(Comparison.load("runs"))


def test_a_language_model_whose_weights_were_deleted_is_tuned_again(compare, fits):
    compare("full", 1)
    next(Path("runs").glob("language-models/*/*.safetensors")).unlink()
    assert compare("last", 1).records
    assert fits.count("language model") == 2


@pytest.mark.parametrize("setting", ["lr", "lm_lr"])
def test_a_failed_run_loses_no_other_and_is_tried_again(compare, setting):
    runs = compare({"wild": Recipe.named(**{setting: 1e30}), "ulmfit": "ulmfit"})
    assert [run.slot.recipe for run in runs.failed] == ["wild"] * 2
    assert list(runs.table()["recipe"]) == ["ulmfit"]
    assert "diverged" in repr(Comparison.load("runs"))
    compare({"wild": "full", "ulmfit": "ulmfit"})
    assert (len(Comparison.load("runs").records), Comparison.load("runs").failed) == (4, [])


def test_a_dry_run_lists_what_is_left_and_writes_nothing(compare):
    assert len(compare(dry_run=True).missing) == 4
    assert not Path("runs").exists()
    compare(seeds=1)
    assert "To do: reviews.csv, full, seed 1\nTo do: reviews.csv, ulmfit, seed 1" in repr(compare(dry_run=True))


def test_fewer_labels_share_a_language_model_unless_it_reads_only_labelled_texts(compare, fits):
    recipes = {"semi": "ulmfit", "supervised": Recipe.named(labelled_only=True)}
    runs = compare(recipes, 1, labels=np.array([20, 40]))
    assert list(runs.runs()["train_rows"]) == [20, 20, 40, 40]
    assert fits.count("language model") == 3
    assert results(compare({"semi": "ulmfit"}, 1, "alone", labels=[40])).items() <= results(runs).items()


def test_scratch_stays_unpretrained_beside_other_rows(compare):
    scratch, full = compare("scratch,full", 1).records
    assert (scratch.setup.settings["pretrained"], scratch.setup.settings["lm"]) == ("none", None)
    assert (bool(scratch.drift), bool(full.drift)) == (False, True)


def test_scratch_takes_the_size_of_the_other_rows_without_a_download():
    recipes = _with_settings({"scratch": "scratch", "big": Recipe(pretrained="wt103")}, {}, Inputs())
    assert (recipes["scratch"].size, list(Path().iterdir())) == ("paper", [])


@pytest.fixture
def both(tiny_backward):
    return Recipe.named(bidirectional=True, backward_pretrained=tiny_backward)


def test_one_direction_and_two_share_the_forward_models_and_keep_their_numbers(compare, fits, both, quick):
    forward, two = compare({"forward": "ulmfit", "both": both}, 1).records
    assert fits == ["language model", "classifier"] * 2
    (alone,) = compare("ulmfit", 1, "alone").records
    assert (forward.predictions, forward.history, forward.drift) == (alone.predictions, alone.history, alone.drift)
    assert not Path("alone/classifiers").exists()
    model = ulmfit.train("reviews.csv", both, **quick)
    assert two.test == model.report.to_json()["test"]
    losses = [end["valid_loss"] for end in two.history["epochs"]]
    assert losses == pytest.approx(list(model.history.scores()["valid_loss"]), rel=1e-3)


def test_a_run_that_is_stopped_in_its_second_direction_keeps_its_first(compare, fits, both):
    fits.limit = 3
    with pytest.raises(KeyboardInterrupt):
        compare({"both": both}, 1)
    fits.limit = None
    compare({"forward": "ulmfit"}, 1)
    assert len(fits) == 3
    compare({"both": both}, 1, labels=["all", 20])
    assert fits[3:] == ["classifier"] * 3


def test_a_kept_direction_is_a_starting_point_and_no_finished_classifier(compare, both, reviews):
    compare({"both": both}, 1)
    folder = next(Path("runs/classifiers").iterdir())
    with pytest.raises(ulmfit.UsageError, match="stage of a comparison, which cannot label texts"):
        ulmfit.Classifier.load(folder)
    assert list(ulmfit.classifier_learner(reviews, pretrained=folder).dls.train_ds.classes) == ["neg", "pos"]


def test_a_record_holds_no_text_and_no_path(compare, tiny):
    compare("ulmfit", 1)
    (path,) = Path("runs").glob("*.run.json")
    assert not any(word in path.read_text() for word in ("lovely", str(tiny.parent), str(Path.cwd())))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [(lambda text: text[:100], "damaged"), (lambda text: json.dumps({"ulmfit_record": 99}), "newer ulmfit")],
)
def test_a_record_that_cannot_be_read_is_named_and_left_alone(compare, spoil, message):
    compare("ulmfit", 1)
    (path,) = Path("runs").glob("*.run.json")
    path.write_text(spoiled := spoil(path.read_text()))
    with pytest.raises(UsageError, match=message):
        compare("ulmfit", 1)
    assert path.read_text() == spoiled


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"recipes": "full,fancy"}, "fancy"),
        ({"recipes": []}, "no recipes"),
        ({"recipes": [Recipe()]}, "a label"),
        ({"seeds": 0}, "seeds"),
        ({"seeds": [-1]}, "whole numbers"),
        ({"reference": "last"}, "not one of"),
        ({"split": "train"}, "valid or test"),
        ({"labels": "few"}, "labels must"),
        ({"labels": [999]}, "cannot keep"),
        ({"recipes": "full,chain-thaw"}, "needs 6 epochs"),
        ({"out": "reviews.csv"}, "Cannot write"),
    ],
)
def test_a_mistake_is_refused_before_any_training(compare, fits, options, message):
    with pytest.raises(UsageError, match=message):
        compare(**options)
    assert not fits
