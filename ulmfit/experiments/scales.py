"""Every number that the experiments are run with. Nothing here follows the defaults of `train`."""

from dataclasses import dataclass, field, replace
from typing import Any

from ulmfit.recipes import Recipe, Stage

SPLITTING = {"valid_fraction": 0.1, "split_seed": 0}
PATIENCE = 5  # The paper gives none. This is chain-thaw's own (Felbo et al. 2017).
EVEN_LM_RATE = 4e-3  # The paper's, at any scale for a language model whose groups all get the same rate
CHAIN_THAW_EPOCHS = 6  # At least one for each of the five groups, and one for all of them
EVERY_STAGE: dict[str, Any] = {"discr": 2.6, "schedule": "stlr", "every": 1, "wd": 0.01, "body_scale": 0.1}
KINDS = ("short", "long", "large", "huge")


def kind_of(rows: int, mean_words: float) -> str:
    """The kind of a data set, by its training texts. TREC-6 is short, the IMDB sample long, IMDB large, and AG huge."""
    return "huge" if rows >= 100_000 else "large" if rows >= 10_000 else "long" if mean_words > 100 else "short"


@dataclass(frozen=True)
class Scale:
    """ULMFiT's recipe for each kind of data. An experiment's rows are changes to it."""

    recipes: dict[str, Recipe]
    seeds: dict[str, int]  # By kind
    least_batches: int  # With few labels, batches shrink until an epoch has this many.


def _ulmfit(pretrained: str, size: str, sampled_softmax: bool, lm: dict, classifier: dict) -> Recipe:
    classifier = {"alpha": 2, "beta": 1, "keep_start": 0, "balance": 0} | EVERY_STAGE | classifier
    return Recipe(
        classifier=Stage("freez", monitor="accuracy", **classifier),
        lm=Stage("full", monitor="valid_loss", **EVERY_STAGE | lm),
        pretrained=pretrained,
        size=size,
        backward=False,
        sampled_softmax=sampled_softmax,
        precision="auto",
        bidirectional=False,
        backward_pretrained=None,
        labelled_only=False,
        lang=None,
        blend=False,
        calibrate=False,
    )


def _paper(lm_epochs: int) -> Recipe:
    lm = {"lr": 4e-3, "epochs": lm_epochs, "batch_size": 64, "dropout": 1, "alpha": 2, "beta": 1}
    classifier = {"lr": 1e-2, "epochs": 50, "batch_size": 64, "dropout": 1, "word_dropout": 0.05, "every": 1, "crop": 0}
    return _ulmfit("wt103", "paper", False, lm, classifier)


def _laptop(lm: dict, **classifier: float) -> Recipe:
    return _ulmfit("mini", "mini", True, lm, {"lr": 2.5e-2, "dropout": 0.5} | classifier)


LITTLE_TEXT = {"lr": 1e-2, "epochs": 3, "batch_size": 16, "dropout": 0.25, "alpha": 2, "beta": 1}
MUCH_TEXT = {"lr": 1.5e-2, "epochs": 3, "batch_size": 64, "dropout": 0.15, "alpha": 0, "beta": 0}
FOUR_PASSES = MUCH_TEXT | {"epochs": 4, "batch_size": 128}
ONE_PASS = MUCH_TEXT | {"epochs": 1}

SCALES = {
    "laptop": Scale(
        recipes={
            "short": _laptop(LITTLE_TEXT, epochs=12, every=1, batch_size=64, word_dropout=0.1, crop=0),
            "long": _laptop(MUCH_TEXT, epochs=6, every=0.4, batch_size=32, word_dropout=0.2, crop=144),
            "large": _laptop(FOUR_PASSES, epochs=6, every=0.4, batch_size=64, word_dropout=0.1, crop=0),
            "huge": _laptop(ONE_PASS, epochs=2, every=0.15, batch_size=64, word_dropout=0.1, crop=0),
        },
        seeds={"short": 5, "long": 3, "large": 1, "huge": 1},
        least_batches=12,
    ),
    "paper": Scale(
        recipes={"short": _paper(15), "long": _paper(15), "large": _paper(50), "huge": _paper(25)},
        seeds={"short": 5, "long": 3, "large": 3, "huge": 3},
        least_batches=1,
    ),
}


def _for_every_kind(recipe: Recipe) -> Scale:
    return Scale(dict.fromkeys(KINDS, recipe), dict.fromkeys(KINDS, 3), least_batches=12)


def _transformer(name: str, discr: float, **classifier: float) -> Scale:
    both = {"discr": discr, "dropout": 1, "alpha": 0, "beta": 0}
    lm, reading = both | {"lr": 1e-4, "epochs": 1, "batch_size": 32}, {"word_dropout": 0, "crop": 0, "keep_start": 128}
    return _for_every_kind(_ulmfit(name, name, True, lm, both | reading | classifier))


# The studies have one scale each.
LAPTOP = replace(SCALES["laptop"], seeds=dict.fromkeys(KINDS, 3))
ON_DOMAIN = SCALES["laptop"].recipes["huge"].lm  # One pass over much text
FEW_LABELS = _for_every_kind(_laptop(MUCH_TEXT, epochs=12, every=1, batch_size=16, word_dropout=0.2, crop=144))
MANY_TASKS = _for_every_kind(
    _laptop(MUCH_TEXT | {"batch_size": 32}, epochs=8, every=0.5, batch_size=32, word_dropout=0.1, crop=144)
)
DISTILBERT = _transformer("hf:distilbert/distilbert-base-uncased", 1.173, lr=2e-4, epochs=2, every=0.143, batch_size=32)
MULTILINGUAL = _transformer(
    "hf:sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    1.083,
    lr=1e-4,
    epochs=5,
    every=0.192,
    batch_size=16,
)


@dataclass(frozen=True)
class Variant:
    """A row of an experiment, as a change to a scale's recipe.

    `stopping` is `never`; `early`, the paper's rule for its baselines; or `best`, which runs every epoch and keeps the
    best. `rates` are multiples of the scale's rate, and several are a search.
    """

    classifier: str = "freez+discr+stlr"
    lm: str | None = "full+discr+stlr"
    stopping: str = "early"
    rates: tuple[float, ...] | None = None
    changes: dict[str, Any] = field(default_factory=dict)  # Settings, as `Recipe.named` takes them

    def recipe(self, scale: Scale, kind: str, labels: int | None, **given: Any) -> Recipe:
        """`given` takes the place of some of its changes."""
        base = scale.recipes[kind]
        classifier = _as_named(base.classifier, self.classifier)
        if labels and classifier.batch_size:
            batch_size = min(classifier.batch_size, max(2, labels // scale.least_batches))
            classifier = replace(classifier, batch_size=batch_size)
        # In the paper, a row without discriminative rates gets a tenth of the rate.
        shares = self.rates or (1 if classifier.discr else 0.1,)
        rates = tuple(round(base.classifier.rates[0] * share, 10) for share in shares)
        epochs = max(classifier.epochs or 0, CHAIN_THAW_EPOCHS if classifier.thawing == "chain-thaw" else 1)
        patience = {"never": None, "early": PATIENCE, "best": epochs}[self.stopping]
        classifier = replace(classifier, lr=rates if len(rates) > 1 else rates[0], epochs=epochs, patience=patience)
        lm = _as_named(base.lm, self.lm) if base.lm and self.lm else None
        if lm and not lm.discr:
            lm = replace(lm, lr=EVEN_LM_RATE)
        return Recipe.named(replace(base, classifier=classifier, lm=lm), **self.changes | given)


def _as_named(stage: Stage, name: str) -> Stage:
    named = Stage.named(name)
    return replace(stage, thawing=named.thawing, discr=named.discr and stage.discr, schedule=named.schedule)
