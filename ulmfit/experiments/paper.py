"""The paper's tables and figures, as data. docs/reproducing.md gives the protocol and each departure from it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from ulmfit.experiments.scales import Scale, Variant


@dataclass(frozen=True)
class Experiment:
    """`rows` are compared with `reference` on `split`, and `plot` names the figure that shows them best."""

    title: str
    rows: dict[str, Variant]
    remark: str
    laptop_data: tuple[str, ...] = ("trec6", "imdb-sample")
    paper_data: tuple[str, ...] = ("trec6", "imdb", "ag-news")
    split: str = "valid"
    reference: str = "ulmfit"
    labels: tuple[int | None, ...] = (None,)
    plot: str = "recipes"
    scale: Scale | None = None  # The only one that it has, if it is not the paper's
    arrange: Callable[..., Any] | None = None  # Makes its tasks from data that the user must give


NOT_PRETRAINED = {"pretrained": "none"}
NO_DROPOUT = {"lm_dropout": 0, "dropout": 0, "word_dropout": 0}
LARGE_SETS = ("ag-news", "dbpedia", "yelp-bi", "yelp-full")
EARLY_STOPPING = "As in the paper, every row but ulmfit stops early on the split that is reported, which flatters it."

ULMFIT = Variant(stopping="never")
BOTH_DIRECTIONS = replace(ULMFIT, changes={"bidirectional": True})
TUNINGS = ("full", "full+discr", "last", "chain-thaw", "freez", "freez+discr", "freez+stlr", "freez+cos", "freez+clr")
TABLE_7 = {
    "scratch": Variant("full", lm=None, changes=NOT_PRETRAINED),
    **{name: Variant(name) for name in TUNINGS},
    "ulmfit": ULMFIT,
}

PAPER = {
    "table2": Experiment(
        "Table 2: IMDb and TREC-6",
        {"forward": ULMFIT, "ulmfit": BOTH_DIRECTIONS},
        "ulmfit averages a forward and a backward model.",
        paper_data=("trec6", "imdb"),
        split="test",
    ),
    "table3": Experiment(
        "Table 3: AG, DBpedia and Yelp",
        {"ulmfit": BOTH_DIRECTIONS},
        "ulmfit averages a forward and a backward model.",
        laptop_data=LARGE_SETS,
        paper_data=LARGE_SETS,
        split="test",
    ),
    "table4": Experiment(
        "Table 4: pretraining",
        {"no-pretraining": Variant(changes=NOT_PRETRAINED), "ulmfit": ULMFIT},
        f"no-pretraining still trains a language model on the task's text. {EARLY_STOPPING}",
    ),
    "table5": Experiment(
        "Table 5: the language model's quality",
        {"vanilla-lm": Variant(changes=NO_DROPOUT | {"epochs": 5}), "ulmfit": ULMFIT},
        f"vanilla-lm is tuned with no dropout at all, and its classifier for five epochs. {EARLY_STOPPING}",
    ),
    "table6": Experiment(
        "Table 6: tuning the language model",
        {
            "no-lm-tuning": Variant(lm=None),
            "lm-full": Variant(lm="full"),
            "lm-full+discr": Variant(lm="full+discr"),
            "ulmfit": ULMFIT,
        },
        f"At laptop scale, the rows with discriminative rates also have a higher peak rate. {EARLY_STOPPING}",
    ),
    "table7": Experiment(
        "Table 7: tuning the classifier",
        TABLE_7,
        f"Rows with discriminative rates also have ten times the rate. {EARLY_STOPPING}",
    ),
    "table7-fair": Experiment(
        "Table 7, on equal terms",
        {name: replace(row, stopping="best", rates=(0.04, 0.125, 0.4, 1.25)) for name, row in TABLE_7.items()},
        "Every row tries the same four rates, and keeps the rate and the epoch that are best on validation data.",
        laptop_data=("trec6",),
        split="test",
    ),
    "figure3": Experiment(
        "Figure 3: few labels",
        {
            "scratch": Variant("full", lm=None, stopping="never", changes=NOT_PRETRAINED | {"labelled_only": True}),
            "supervised": replace(ULMFIT, changes={"labelled_only": True}),
            "semi-supervised": ULMFIT,
        },
        "The supervised language model reads the labelled texts alone. The paper's values are read from its figure.",
        reference="semi-supervised",
        labels=(100, 300, 1000, 3000, 10_000, None),
        plot="labels",
    ),
    "figure4": Experiment(
        "Figure 4: forgetting",
        {"full": Variant("full", stopping="never"), "ulmfit": ULMFIT},
        "No row stops early. The paper's values are read from the ends of its curves.",
        plot="curves",
    ),
}
