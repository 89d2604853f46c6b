"""Recipes: all that defines a run but the data and the seed."""

import os
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

import numpy as np
lazy import pandas as pd

from ulmfit.errors import UsageError, did_you_mean, is_count, is_positive, require
from ulmfit.markup import notebook_html
from ulmfit.schedules import DECAYS
from ulmfit.transfer_settings import TransferSettings

THAWINGS = ("full", "last", "freez", "chain-thaw", "seq")
SCHEDULES = ("stlr", "cos", "clr", "one-cycle")
NAME = re.compile(rf"({'|'.join(THAWINGS)})(\+discr)?(?:\+({'|'.join(SCHEDULES)}))?|features")
MONITORS = ("valid_loss", "accuracy")
FIXED_FORCINGS = {"teacher": 1, "free": 0}  # The share of true words among a language model's inputs
SOURCES = ("adapt_on", "tasks")  # The settings that hold data
GRAMMAR = (
    f"Join with + one of {', '.join(THAWINGS)}; then discr if you want it; then at most one of {', '.join(SCHEDULES)}."
)


class PapersFactor(float):
    """The 2.6 that `discr` in a name stands for. Unlike a 2.6 that was asked for, a deeper encoder may soften it."""


def check_dropout(factor: float, words: float | None) -> None:
    require(0 <= (words or 0) < 1, f"word_dropout is a probability, so it must be in [0, 1), not {words}.")
    require(0 <= factor < 2, f"dropout multiplies the paper's dropouts, so it must be in [0, 2), not {factor}.")


def check_classifier_batch(size: int) -> None:
    """The paper's head has batch norm, which one text cannot train."""
    require(size >= 2, f"A classifier needs a batch size of at least 2, not {size}.")


@dataclass(frozen=True)
class Stage:
    """How one model is tuned. A number left as None is chosen from the data, except as noted."""

    thawing: str = "full"
    discr: float | None = None  # The discriminative factor. None gives every group the same rate.
    schedule: str | None = None  # None keeps the rate constant.
    lr: float | str | tuple[float, ...] | None = None  # The top group's peak rate, "auto", or several to try
    epochs: int | None = None
    batch_size: int | None = None
    dropout: float | None = None  # Multiplies the paper's five dropouts
    word_dropout: float | None = None  # A classifier's dropout of whole words, in place of the multiplied one
    patience: int | None = None  # Epochs to wait for a better `monitor`. None never stops early.
    every: float | None = None  # Epochs between one phase of thawing and the next
    crop: int | None = None  # A classifier trains on random stretches of texts longer than this. 0 is whole texts.
    alpha: float | None = None  # AR
    beta: float | None = None  # TAR
    wd: float = 0.01
    monitor: str = "valid_loss"  # A classifier may watch its accuracy instead.
    body_scale: float = 1  # Scales chain-thaw's rate after the first phase
    keep_start: int | None = None  # A classifier reads this many tokens of a very long text, and then skips to its end.
    balance: float | None = None  # A classifier's rows all count the same at 0, and its classes do at 1.
    aux_lm: float | None = None  # The first weight of a language model's loss beside a classifier's. None has none.
    forcing: str | None = None  # A language model's inputs: teacher, free, or the decay of scheduled sampling

    def __post_init__(self) -> None:
        require(NAME.fullmatch(self.name), f'There is no stage "{self.name}". {GRAMMAR}')
        for name in ("epochs", "batch_size", "patience"):
            count = getattr(self, name)
            require(count is None or is_count(count), f"{name} must be 1 or more, not {count!r}.")
        for name in ("discr", "every", "body_scale"):
            value = getattr(self, name)
            require(value is None or is_positive(value), f"{name} must be a number above 0, not {value!r}.")
        require(
            self.lr in (None, "auto") or (self.rates and all(map(is_positive, self.rates))),
            f'lr must be a number above 0, several of them, or "auto", not {self.lr!r}.',
        )
        require(self.monitor in MONITORS, f'monitor must be {" or ".join(MONITORS)}, not "{self.monitor}".')
        for name in ("crop", "alpha", "beta", "wd", "aux_lm"):
            require((getattr(self, name) or 0) >= 0, f"{name} cannot be negative.")
        require(0 <= (self.balance or 0) <= 1, f"balance must be from 0 to 1, not {self.balance}.")
        forcings = (*FIXED_FORCINGS, *DECAYS)
        require(self.forcing in (None, *forcings), f'forcing is one of {", ".join(forcings)}, not "{self.forcing}".')
        check_dropout(self.dropout or 0, self.word_dropout)

    @classmethod
    def named(cls, name: str) -> Stage:
        """The stage called, for instance, `freez+discr+stlr`."""
        if not (match := NAME.fullmatch(name)):
            raise UsageError(
                f'There is no recipe "{name}".{did_you_mean(name, ("ulmfit", "scratch", *WITHOUT_LM))} {GRAMMAR}'
            )
        thawing, discr, schedule = match.groups()
        return cls(thawing or name, PapersFactor(2.6) if discr else None, schedule)

    @property
    def name(self) -> str:
        if self.thawing == "features":  # One convex fit, which has no rates
            return self.thawing
        return "+".join(filter(None, [self.thawing, "discr" if self.discr else None, self.schedule]))

    @property
    def rates(self) -> tuple[Any, ...]:
        """The values of `lr` to train with. Of several, the best on validation data is kept."""
        return self.lr if isinstance(self.lr, tuple) else (self.lr,)


ULMFIT_LM, ULMFIT_CLASSIFIER = Stage.named("full+discr+stlr"), Stage.named("freez+discr+stlr")
# The recipes that leave out the language-model stage
WITHOUT_LM = {"features": Stage("features"), "siatl": replace(Stage.named("seq+discr+stlr"), aux_lm=0.2)}


@dataclass(frozen=True)
class Recipe(TransferSettings):
    """A starting point, a language-model stage or none, and a classifier stage. The defaults are ULMFiT."""

    classifier: Stage = ULMFIT_CLASSIFIER
    lm: Stage | None = ULMFIT_LM
    pretrained: Any = "mini"
    size: str | None = None
    backward: bool | None = None
    sampled_softmax: bool = True
    precision: str = "auto"
    bidirectional: bool = False  # Train a forward and a backward model, and average them.
    backward_pretrained: Any = None  # The backward one's starting point, if `pretrained` has none
    labelled_only: bool = False  # Keep unlabelled rows from the vocabulary and the language model.
    lang: str | None = None  # The tokenizer's language, if not the starting point's
    blend: bool = False  # Add a TF-IDF model to the networks.
    calibrate: bool = True
    adapt: Stage | None = None  # How the language model is tuned on `adapt_on`

    def __post_init__(self) -> None:
        super().__post_init__()
        lm_stages = [stage for stage in (self.lm, self.adapt) if stage is not None]
        stages = all(isinstance(stage, Stage) for stage in (self.classifier, *lm_stages))
        require(stages, 'A Recipe is made of Stage objects. To use names, write Recipe.named("full", lm="none").')
        check_classifier_batch(self.classifier.batch_size or 2)
        for stage in lm_stages:
            require(stage.monitor == "valid_loss", "A language model can monitor only its valid_loss.")
            require(stage.thawing != "features" and not stage.aux_lm, "features and aux_lm are for a classifier.")
        require(not self.classifier.forcing, "forcing is for a language model. Give lm_forcing.")
        require(self.adapt is None or self.adapt_on is not None, "The adapt_ settings need --adapt-on.")
        require(
            self.tasks is None or not (self.classifier.aux_lm or self.classifier.thawing == "features"),
            "--tasks does not go with the recipes features and siatl.",
        )
        require(
            not (self.labelled_only and (self.nearness or self.self_label)),
            "--nearness and --self-label need the unlabelled rows that --labelled-only leaves out.",
        )
        require(not (self.both_ways and self.backward), "--backward does not go with --bidirectional or co-training.")
        require(self.both_ways or self.backward_pretrained is None, "--backward-pretrained needs --bidirectional.")
        require(self.calibrate or not self.blend, "--blend needs calibration, which chooses its weight.")

    @property
    def both_ways(self) -> bool:
        """Whether it trains a forward and a backward model."""
        return self.bidirectional or self.self_label == "co"

    @classmethod
    def named(cls, recipe: str | Stage | Recipe = "ulmfit", lm: str | Stage | None = None, **settings: Any) -> Recipe:
        """A recipe by name, with single fields changed.

        `settings` are fields of the recipe, of its classifier stage, or with `lm_` or `adapt_` in front, of those
        stages. One that is None changes nothing.
        """
        given = {
            name: value if name in SOURCES else _plain(value) for name, value in settings.items() if value is not None
        }
        if recipe == "scratch":
            require(
                given.get("pretrained", "none") == "none", "scratch means no pretraining. Use the recipe full instead."
            )
            base = cls(Stage(), lm=None, pretrained="none")
        elif isinstance(recipe, Recipe):
            base = recipe
        elif isinstance(recipe, str) and recipe in WITHOUT_LM:
            base = cls(WITHOUT_LM[recipe], lm=None)
        else:
            base = cls() if recipe == "ulmfit" else cls(_stage(recipe))

        own_fields = [field.name for field in fields(cls) if field.name not in ("classifier", "lm")]
        stage_fields = [field.name for field in fields(Stage)]
        own = _take(given, own_fields)
        classifier_changes, lm_changes = _take(given, stage_fields), _take(given, stage_fields, "lm_")
        if adapt_changes := _take(given, stage_fields, "adapt_"):
            own["adapt"] = replace(_stage(own.get("adapt") or base.adapt or ULMFIT_LM), **adapt_changes)
        elif "adapt" in own:
            own["adapt"] = _stage(own["adapt"])
        if given:
            unknown = next(iter(given))
            known = [
                "lm",
                *own_fields,
                *stage_fields,
                *(start + name for start in ("lm_", "adapt_") for name in stage_fields),
            ]
            raise UsageError(f'There is no setting "{unknown}".{did_you_mean(unknown, known)}')

        lm_stage = None if lm == "none" or lm_changes.get("epochs") == 0 else _stage(lm) if lm else base.lm
        return replace(
            base,
            classifier=replace(base.classifier, **classifier_changes),
            lm=replace(lm_stage, **lm_changes) if lm_stage else None,
            **own,
        )

    def _repr_html_(self) -> str:
        settings = self.to_json()
        stages = {name: stage for name in ("adapt", "lm", "classifier") if (stage := settings.pop(name))}
        chosen = ", ".join(f"{name} {value}" for name, value in settings.items() if value not in (None, False))
        table = pd.DataFrame(stages, dtype=object).dropna(how="all").fillna("")
        return notebook_html(f"Recipe: {chosen}", table, "What is not shown is off, or will be chosen from the data.")

    def to_json(self) -> dict[str, Any]:
        names = {name: _name(getattr(self, name), "a learner") for name in ("pretrained", "backward_pretrained")}
        names |= {name: _name(getattr(self, name), "a table") for name in SOURCES}
        return asdict(replace(self, **names))


def _name(source: Any, otherwise: str) -> Any:
    """What a source is called, and never what is in it."""
    several = isinstance(source, list | tuple | Mapping)
    names = [
        str(part) if isinstance(part, str | os.PathLike) else otherwise for part in (source if several else [source])
    ]
    return None if source is None else names if several else names[0]


def _plain(value: Any) -> Any:
    """NumPy numbers as Python ones, which JSON can store, and several as a tuple."""
    if isinstance(value, list | tuple | np.ndarray):
        return tuple(map(_plain, value))
    return value.item() if isinstance(value, np.generic) else value


def _stage(stage: str | Stage) -> Stage:
    return stage if isinstance(stage, Stage) else Stage.named(str(stage))


def _take(settings: dict[str, Any], names: list[str], prefix: str = "") -> dict[str, Any]:
    return {name: settings.pop(prefix + name) for name in names if prefix + name in settings}
