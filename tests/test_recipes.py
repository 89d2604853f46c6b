import pytest

from ulmfit import Recipe, Stage, UsageError, defaults
from ulmfit.models.architecture import SIZES


def test_ulmfit_and_scratch_mean_what_the_paper_does():
    ulmfit, scratch = Recipe.named("ulmfit"), Recipe.named("scratch")
    assert (ulmfit.pretrained, ulmfit.lm.name, ulmfit.classifier.name) == (
        "mini",
        "full+discr+stlr",
        "freez+discr+stlr",
    )
    assert (scratch.pretrained, scratch.lm, scratch.classifier.name) == ("none", None, "full")


def test_keywords_change_single_fields():
    recipe = Recipe.named("last+cos", lm="full", epochs=3, lm_epochs=7, lm_lr=0.5, size="mini", lr=None)
    assert recipe == Recipe(Stage("last", schedule="cos", epochs=3), Stage(epochs=7, lr=0.5), size="mini")
    assert Recipe.named(recipe, lm="none") == Recipe(recipe.classifier, None, size="mini")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"recipe": "freeze"}, 'no recipe "freeze"'),
        ({"recipe": "full+stlr+cos"}, "at most one of"),
        ({"recipe": "discr"}, "one of full"),
        ({"lm": "ful"}, 'no recipe "ful"'),
        ({"epoch": 3}, "Did you mean epochs"),
        ({"epochs": 0}, "epochs must be"),
        ({"lr": float("nan")}, "lr must be"),
        ({"dropout": 2}, "dropout"),
        ({"recipe": "scratch", "pretrained": "mini"}, "no pretraining"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(UsageError, match=message):
        Recipe.named(**settings)


@pytest.mark.parametrize("rows", [18, 200, 5_000, 25_000, 500_000])
@pytest.mark.parametrize("length", [12, 300])
def test_defaults_give_every_group_time_to_train_at_any_size(rows, length):
    amount = defaults.Amount(rows, rows * length, rows * length)
    recipe = defaults.complete(Recipe(), amount, SIZES["mini"])
    stage = recipe.classifier
    assert 2 <= stage.batch_size <= rows
    assert stage.epochs * (rows // stage.batch_size) >= 100
    assert 4 * stage.every <= 0.7 * stage.epochs
    assert max(stage.epochs, recipe.lm.epochs) * rows * length <= max(50e6, 2 * rows * length)
    assert defaults.complete(Recipe.named("chain-thaw"), amount, SIZES["mini"]).classifier.epochs >= 6


@pytest.mark.parametrize(("rows", "length", "crop"), [(2000, 300, 144), (2000, 30, 0), (25_000, 300, 0)])
def test_only_few_long_texts_are_cropped(rows, length, crop):
    amount = defaults.Amount(rows, rows * length, rows * length)
    assert defaults.complete(Recipe(), amount, SIZES["mini"]).classifier.crop == crop


def test_the_papers_model_gets_the_papers_rates():
    recipe = defaults.complete(Recipe(), defaults.Amount(5000, 10**7, 10**6), SIZES["paper"])
    assert (recipe.lm.lr, recipe.classifier.lr) == (4e-3, 1e-2)


def test_defaults_leave_given_settings_alone():
    recipe = Recipe.named(epochs=3, lr=0.5, dropout=0, batch_size=5)
    stage = defaults.complete(recipe, defaults.Amount(10**6, 10**8, 10**8), SIZES["mini"]).classifier
    assert (stage.epochs, stage.lr, stage.dropout, stage.batch_size, stage.every) == (3, 0.5, 0, 5, 1)
