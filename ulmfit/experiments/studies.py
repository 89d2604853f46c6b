"""Our own experiments, as data. docs/transfer.md and docs/transformers.md describe them."""

from dataclasses import replace

from ulmfit.experiments import arranging
from ulmfit.experiments.arranging import Given
from ulmfit.experiments.paper import PAPER, TABLE_7, ULMFIT, Experiment
from ulmfit.experiments.scales import (
    DISTILBERT,
    FEW_LABELS,
    KINDS,
    LAPTOP,
    MANY_TASKS,
    MULTILINGUAL,
    ON_DOMAIN,
    Variant,
)
from ulmfit.recipes import WITHOUT_LM


def _ulmfit(lm: str | None = ULMFIT.lm, **changes: object) -> Variant:
    return replace(ULMFIT, lm=lm, changes=changes)


def _adapted(corpus: str, lm: str | None = None, **changes: object) -> Variant:
    return _ulmfit(lm, adapt=ON_DOMAIN, adapt_on=Given(corpus), **changes)


def _joint(batching: str, weighting: str) -> Variant:
    return _ulmfit(tasks=Given("tasks"), batching=batching, sampling="natural", weighting=weighting)


def _forced(forcing: str) -> Variant:
    return Variant("features", stopping="never", changes={"lm_forcing": forcing})


def _twelve_blocks(name: str) -> Variant:
    return _ulmfit(None, pretrained=name, size=name, lr=1e-4, discr=1.083, every=0.077)


# Without discriminative rates, a row gets about the mean of the blocks' rates with them. A head alone needs more.
DISTILBERT_TABLE_7 = {
    name: replace(row, lm=None, stopping="never", rates=(1 if "discr" in row.classifier else 0.5,))
    for name, row in TABLE_7.items()
    if name != "freez+clr"  # The paper's own ten
}
DISTILBERT_TABLE_7 |= {
    "last": Variant("last", None, "never", rates=(50,)),
    "chain-thaw": Variant("chain-thaw", None, "never", rates=(5,), changes={"epochs": 2, "every": 0.125}),
}

STUDIES = {
    "adaptation": Experiment(
        "Adaptive pretraining",
        {
            "none": _ulmfit(None),
            "tapt": ULMFIT,
            "dapt": _adapted("domain"),
            "wrong-domain": _adapted("wrong-domain"),
            "dapt+tapt": _adapted("domain", ULMFIT.lm),
            "knn": _adapted("pool", ULMFIT.lm, select="knn", k=5),
            "random": _adapted("pool", ULMFIT.lm, select="random", k=5),
        },
        "knn and random adapt on equally many passages from both corpora, and then on the task's text. "
        "If the wrong domain is Wikipedia, which mini was pretrained on, that row shows only what more of it does.",
        reference="tapt",
        split="test",
        labels=(400,),
        scale=FEW_LABELS,
        arrange=arranging.with_corpora,
    ),
    "domains": Experiment(
        "From two domains to a third",
        {
            "source-only": ULMFIT,
            "selected": _ulmfit(nearness="select", keep=0.5),
            "random-half": _ulmfit(nearness="random", keep=0.5),
            "weighted": _ulmfit(nearness="weight"),
            "self-training": _ulmfit(self_label="self", rounds=1, confidence=0.9),
            "co-training": _ulmfit(self_label="co", rounds=1, confidence=0.9),
            "tri-training": _ulmfit(self_label="tri", rounds=1),
        },
        "Each data set is the target, with no labels of its own. Every language model reads its unlabelled texts. "
        "co-training averages two models, and tri-training three.",
        reference="source-only",
        split="test",
        scale=LAPTOP,
        arrange=arranging.each_as_target,
    ),
    "multitask": Experiment(
        "Several tasks through one encoder",
        {
            "single": ULMFIT,
            **{batching: _joint(batching, "equal") for batching in ("sequential", "alternate", "mixed")},
            **{f"mixed+{weighting}": _joint("mixed", weighting) for weighting in ("muppet", "uncertainty")},
        },
        "A few tasks are far fewer than MUPPET needed before sharing paid. A joint row's time is for all the tasks.",
        reference="single",
        split="test",
        scale=MANY_TASKS,
        arrange=arranging.as_tasks,
    ),
    "tune-or-not": Experiment(
        "To tune or not to tune",
        {
            "features": Variant("features", lm=None, stopping="never"),
            "last": Variant("last", stopping="never", rates=(1,)),
            "siatl": Variant(WITHOUT_LM["siatl"].name, lm=None, stopping="never", changes={"aux_lm": 0.2}),
            "ulmfit": ULMFIT,
        },
        "features and siatl have no language-model stage.",
        split="test",
        scale=LAPTOP,
    ),
    "teacher-forcing": Experiment(
        "Teacher forcing, scheduled sampling and free running",
        {"teacher": _forced("teacher"), "scheduled": _forced("inverse-sigmoid"), "free": _forced("free")},
        "The rows differ in how the language model is tuned. The error is that of a linear head on its features.",
        laptop_data=("trec6",),
        reference="teacher",
        plot="language-models",
        scale=LAPTOP,
    ),
    "table7-distilbert": Experiment(
        "Table 7 on DistilBERT",
        DISTILBERT_TABLE_7,
        "Every row has two epochs, and no language-model stage. scratch is DistilBERT's shape with random weights.",
        laptop_data=("trec6",),
        scale=DISTILBERT,
    ),
    "encoders": Experiment(
        "Which encoder, and which recipe",
        {
            "distilbert": _ulmfit(None),
            "slower-thaw": _ulmfit(None, every=0.25),
            "lm+half-rate": _ulmfit(lr=1e-4),
            "bert": _twelve_blocks("hf:google-bert/bert-base-uncased"),
            "roberta": _twelve_blocks("hf:FacebookAI/roberta-base"),
        },
        "slower-thaw and lm+half-rate are changes to distilbert. The other two are twice as deep, at half the rate.",
        laptop_data=("trec6",),
        reference="distilbert",
        scale=replace(DISTILBERT, seeds=dict.fromkeys(KINDS, 1)),
    ),
    "cross-lingual": Experiment(
        "From one language to another",
        {"features": Variant("features", lm=None, stopping="never"), "ulmfit": _ulmfit(None)},
        "Both data sets are tested on the second language. The first is not tuned on any of it.",
        split="test",
        scale=MULTILINGUAL,
        arrange=arranging.across_languages,
    ),
}
EXPERIMENTS = PAPER | STUDIES
