"""Records of runs that never happened, with errors that a test chooses."""

from ulmfit import Recipe
from ulmfit.experiments.records import Record, Setup, Slot, outline
from ulmfit.history import Epoch, History, Step

EXAMPLES = 200


def record(recipe, mistakes, seed=0, data="trec6", **slot):
    """A run that gets its first `mistakes` validation texts wrong, and twice as many test texts."""
    wrong = {"valid": mistakes, "test": 2 * mistakes}
    scores = {split: {"accuracy": 1 - count / EXAMPLES, "n": EXAMPLES} for split, count in wrong.items()}
    rates = {"lstm 1": 0.01, "head": 0.026}
    steps = [Step("classifier", step // 5, 1.0, rates, ("lstm 1",) * (step < 5)) for step in range(10)]
    accuracies = (0.5, scores["valid"]["accuracy"])
    ends = [Epoch("classifier", epoch, 5 * epoch + 5, {"accuracy": score}) for epoch, score in enumerate(accuracies)]
    return Record(
        Slot(data, recipe, seed, **slot),
        Setup(Recipe().to_json(), data, []),
        **scores,
        seconds=10.0 + seed,
        train_rows=slot.get("labels") or 1000,
        peak_rates=[{"classifier": 0.026}],
        drift={"embedding": mistakes / 1000, "lstm 1": mistakes / 100},
        versions={"ulmfit": "0"},
        machine={"device": "none"},
        classes=["a", "b"],
        truth={split: [0] * EXAMPLES for split in wrong},
        predictions={split: [1] * count + [0] * (EXAMPLES - count) for split, count in wrong.items()},
        history=outline(History(steps, ends)),
    )


def records(mistakes, **slot):
    """A run for each recipe and seed, from `{recipe: [mistakes for each seed]}`."""
    return [
        record(recipe, count, seed, position=position, **slot)
        for position, (recipe, counts) in enumerate(mistakes.items())
        for seed, count in enumerate(counts)
    ]
