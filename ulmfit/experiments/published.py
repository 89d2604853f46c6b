"""The error rates, in percent, of Howard and Ruder 2018 (arXiv:1801.06146v5), under our names for its rows."""

# The paper's name for each of our data sets. It has nothing like `imdb-sample`, so that is shown beside IMDb.
COLUMNS = {
    "trec6": "TREC-6",
    "imdb": "IMDb",
    "imdb-sample": "IMDb",
    "ag-news": "AG",
    "dbpedia": "DBpedia",
    "yelp-bi": "Yelp-bi",
    "yelp-full": "Yelp-full",
}


def _ablation(imdb: float, trec: float, ag: float) -> dict[str, float]:
    return {"IMDb": imdb, "TREC-6": trec, "AG": ag}


ULMFIT = _ablation(5.00, 5.69, 5.38)

# By experiment, then by row or by (row, labels), then by column
ERRORS: dict[str, dict[str | tuple[str, int], dict[str, float]]] = {
    "table2": {"forward": {"IMDb": 5.30}, "ulmfit": {"IMDb": 4.6, "TREC-6": 3.6}},
    "table3": {"ulmfit": {"AG": 5.01, "DBpedia": 0.80, "Yelp-bi": 2.16, "Yelp-full": 29.98}},
    "table4": {"no-pretraining": _ablation(5.63, 10.67, 5.52), "ulmfit": ULMFIT},
    "table5": {"vanilla-lm": _ablation(5.98, 7.41, 5.76), "ulmfit": ULMFIT},
    "table6": {
        "no-lm-tuning": _ablation(6.99, 6.38, 6.09),
        "lm-full": _ablation(5.86, 6.54, 5.61),
        "lm-full+discr": _ablation(5.55, 6.36, 5.47),
        "ulmfit": ULMFIT,
    },
    "table7": {
        "scratch": _ablation(9.93, 13.36, 6.81),
        "full": _ablation(6.87, 6.86, 5.81),
        "full+discr": _ablation(5.57, 6.21, 5.62),
        "last": _ablation(6.49, 16.09, 8.38),
        "chain-thaw": _ablation(5.39, 6.71, 5.90),
        "freez": _ablation(6.37, 6.86, 5.81),
        "freez+discr": _ablation(5.39, 5.86, 6.04),
        "freez+stlr": _ablation(5.04, 6.02, 5.35),
        "freez+cos": _ablation(5.70, 6.38, 5.29),
        "ulmfit": ULMFIT,
    },
    # The two figures print no numbers, so these are read from their curves.
    "figure3": {
        ("scratch", 100): _ablation(48, 69, 68),
        ("supervised", 100): _ablation(22, 40, 19),
        ("semi-supervised", 100): _ablation(11, 35, 14),
        ("scratch", 1000): _ablation(24, 28, 30),
        ("supervised", 1000): _ablation(12, 11, 12),
        ("semi-supervised", 1000): _ablation(8, 11, 10),
    },
    "figure4": {"full": _ablation(9, 9, 6.4), "ulmfit": _ablation(5, 6.3, 5.4)},
}


def published_error(experiment: str | None, data: str, recipe: str, labels: int | None) -> float | None:
    row = ERRORS.get(experiment or "", {}).get(recipe if labels is None else (recipe, labels), {})
    return row.get(COLUMNS.get(data, ""))
