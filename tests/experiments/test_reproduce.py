import io
import pickle
from dataclasses import replace
from itertools import product
from pathlib import Path

import pytest
import stock
import torch

import ulmfit
from ulmfit import UsageError, builders, defaults, stages
from ulmfit.data import catalog
from ulmfit.data.tokenizer import SPECIAL_TOKENS
from ulmfit.experiments.paper import PAPER
from ulmfit.experiments.published import ERRORS
from ulmfit.experiments.report import comparisons_in
from ulmfit.experiments.scales import SCALES
from ulmfit.experiments.studies import EXPERIMENTS
from ulmfit.models import wt103
from ulmfit.models.architecture import SIZES, Architecture, Dropouts
from ulmfit.starting_points import starting_point


def rows(experiment, scale="paper", kind="short"):
    return {title: row.recipe(SCALES[scale], kind, None) for title, row in PAPER[experiment].rows.items()}


@pytest.mark.parametrize("scale", SCALES)
def test_no_row_leaves_a_setting_to_the_defaults(scale):
    for experiment, kind in product(PAPER.values(), SCALES[scale].recipes):
        for row, labels in product(experiment.rows.values(), experiment.labels):
            recipe = row.recipe(SCALES[scale], kind, labels)
            for amount in (
                defaults.Amount(50, 10**3, 10**4, (2, 48)),
                defaults.Amount(10**6, 10**9, 10**9),
            ):
                assert defaults.complete(recipe, amount, SIZES["mini"]) == recipe


def test_what_a_recipe_has_no_field_for_is_the_papers_too(reviews, tiny):
    """Records are not keyed by these, so a change in one would pass for the same experiment."""
    recipe = rows("table7")["ulmfit"]
    data, start = ulmfit.load(reviews), starting_point(tiny)
    for build, clip in ((builders.build_language_model, 0.3), (builders.build_classifier, 25)):
        learn = build(data, start, recipe)
        learn.create_opt()
        assert [learn.opt.param_groups[0][name] for name in ("mom", "sqr_mom", "eps")] == [0.7, 0.99, 1e-5]
        assert learn.gradient_clip.max_norm == clip
    assert Dropouts() == Dropouts(embed_p=0.05, input_p=0.4, weight_p=0.5, hidden_p=0.3, output_p=0.4)
    shapes = {name: stages.SCHEDULES[name]().shape for name in stages.SCHEDULES}
    assert [shapes["stlr"](step, 600) for step in (0, 60, 600)] == pytest.approx([1 / 32, 1, 1 / 32])
    assert [shapes["cos"](step, 600) for step in (0, 300)] == pytest.approx([1, 0.5])
    assert [shapes["clr"](step, 600) for step in (0, 100, 200)] == pytest.approx([1 / 4, 1, 1 / 4])


@pytest.mark.parametrize("kind", SCALES["laptop"].recipes)
def test_more_labels_never_get_fewer_steps(kind):
    counts, row = PAPER["figure3"].labels[:-1], PAPER["figure3"].rows["supervised"]
    tuned = [row.recipe(SCALES["laptop"], kind, labels).classifier for labels in counts]
    steps = [labels // stage.batch_size * stage.epochs for labels, stage in zip(counts, tuned, strict=True)]
    assert steps == sorted(steps)


def test_table_7_follows_the_papers_protocol():
    table = rows("table7")
    assert list(table) == [*list(ERRORS["table7"])[:-1], "freez+clr", "ulmfit"]
    for title, recipe in table.items():
        stage = recipe.classifier
        assert stage.name == {"scratch": "full", "ulmfit": "freez+discr+stlr"}.get(title, title)
        assert (stage.epochs, stage.batch_size, stage.dropout) == (50, 64, 1)
        assert stage.lr == (0.01 if "discr" in stage.name else 0.001)
        assert (stage.patience is None) == (title == "ulmfit")
    assert table["chain-thaw"].classifier.body_scale == 0.1
    assert (table["scratch"].pretrained, table["scratch"].lm) == ("none", None)
    assert (table["ulmfit"].pretrained, table["ulmfit"].lm.lr, table["ulmfit"].lm.epochs) == ("wt103", 0.004, 15)


@pytest.mark.parametrize("scale", SCALES)
def test_the_fair_tables_rows_differ_in_nothing_but_their_method(scale):
    tuned = [recipe.classifier for recipe in rows("table7-fair", scale).values()]
    (common,) = {replace(stage, thawing="full", discr=None, schedule=None) for stage in tuned}
    assert (len(common.lr), common.patience, PAPER["table7-fair"].split) == (4, common.epochs, "test")


def test_table_5s_plain_model_drops_nothing(reviews, tiny):
    recipe = replace(rows("table5")["vanilla-lm"], pretrained=tiny, size=None)
    assert (recipe.lm.dropout, recipe.classifier.epochs) == (0, 5)
    stage = recipe.classifier
    learn = ulmfit.classifier_learner(reviews, tiny, dropout=stage.dropout, word_dropout=stage.word_dropout)
    tokens, _ = learn.dls.one_batch()
    assert torch.equal(learn.model.train()(tokens)[0], learn.model(tokens)[0])


def test_every_published_figure_has_a_row():
    for name, figures in ERRORS.items():
        assert {key if isinstance(key, str) else key[0] for key in figures} <= PAPER[name].rows.keys()


def test_a_dry_run_of_the_whole_paper_downloads_and_writes_nothing():
    planned = ulmfit.reproduce_several("all", scale="paper", dry_run=True)
    assert list(planned) == list(PAPER)
    assert len(planned["table7"].missing) == 11 * (5 + 3 + 3)
    assert list(Path().iterdir()) == []


@pytest.fixture
def stand_ins(server, monkeypatch, reviews):
    """Small archives in place of the weights and the data that paper scale downloads, and fewer epochs."""
    monkeypatch.setitem(SIZES, "paper", Architecture(8, 12))
    words = [*SPECIAL_TOKENS, "the", "film", "was", "a", "plot", "and", "cast", "very", "good", "bad"]
    for name, direction in (("FORWARD", "fwd"), ("BACKWARD", "bwd")):
        torch.save(stock.language_model(len(words), emb_sz=8, n_hid=12).state_dict(), weights := io.BytesIO())
        files = {f"wt103/lstm_{direction}.pth": weights.getvalue(), "wt103/itos_wt103.pkl": pickle.dumps(words)}
        monkeypatch.setattr(wt103, name, server.publish(f"wt103-{direction}.tgz", files))

    splits = {"train": reviews[:40], "test": reviews[40:60]}
    imdb = {
        f"imdb/{split}/{row.label}/{row.Index}.txt": row.text for split in splits for row in splits[split].itertuples()
    }
    news = {
        f"ag/{split}.csv": "".join(f"{1 + row.Index % 2},Title,{row.text}\n" for row in part.itertuples())
        for split, part in splits.items()
    }
    for name, files in (("imdb", imdb), ("ag-news", news | {"ag/classes.txt": "World\nSports\n"})):
        monkeypatch.setitem(catalog.ARCHIVES, name, server.publish(f"{name}.tgz", files))

    for kind, recipe in SCALES["paper"].recipes.items():
        monkeypatch.setitem(SCALES["paper"].recipes, kind, ulmfit.Recipe.named(recipe, epochs=2, lm_epochs=1))
    monkeypatch.setitem(EXPERIMENTS, "figure3", replace(PAPER["figure3"], labels=(10, None)))


def test_every_experiment_runs_at_paper_scale_on_stand_ins(stand_ins, capsys):
    done = ulmfit.reproduce_several("all", "runs", scale="paper", data="imdb", seeds=1)
    for name, comparison in done.items():
        assert (comparison.recipes, comparison.missing) == (list(PAPER[name].rows), [])
    assert len({record.key for runs in done.values() for record in runs.records}) == 34
    assert "34 to run" in capsys.readouterr().err
    assert [len(record.peak_rates) for record in done["table2"].records] == [1, 2]
    assert list(done["table2"].table()["paper"]) == [5.3, 4.6]
    assert len(done["table2"].plot().axes) == 1
    assert len(done["table7"].plot().axes) == 2
    saved = {runs.title: runs.to_markdown() for runs in comparisons_in(Path("runs"), None, None)}
    assert saved == {runs.title: runs.to_markdown() for runs in done.values()}
    assert {runs.reference for runs in comparisons_in(Path("runs"), "full", None)} >= {"full", "ulmfit"}

    news = ulmfit.reproduce("table3", "news", scale="paper", data="ag-news", seeds=1)
    assert (news.table()["paper"].item(), news.records[0].classes) == (5.01, ["Sports", "World"])


def test_laptop_scale_runs_chosen_rows_on_a_users_file(reviews):
    reviews.to_csv("reviews.csv", index=False)
    runs = ulmfit.reproduce("table7", "out", data="reviews.csv", recipes="last,freez+discr+stlr", seeds=1)
    assert runs.recipes == ulmfit.Comparison.load("out").recipes == ["last", "ulmfit"]
    assert runs.records[1].setup.settings["pretrained"] == "mini"
    assert "paper" not in runs.table()
    with pytest.raises(UsageError, match="holds table7 at laptop scale"):
        ulmfit.reproduce("table4", "out", data="reviews.csv")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"experiment": "table9"}, "table7-fair"),
        ({"scale": "big"}, "laptop or paper"),
        ({"recipes": "one-cycle"}, "no row"),
        ({"experiment": "all"}, "reproduce_several"),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(UsageError, match=message):
        ulmfit.reproduce(**{"experiment": "table7", **options})


def test_data_with_no_test_rows_is_refused_for_a_table_of_test_errors(reviews):
    with pytest.raises(UsageError, match="no test rows"):
        ulmfit.reproduce("table7-fair", data=reviews)
