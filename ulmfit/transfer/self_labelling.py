"""Learning from unlabelled texts by labelling them: self-training, co-training and tri-training.

Each method yields its models after every round. A round trains them afresh, from the same language models.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ulmfit.assembly import assemble, calibrate
from ulmfit.data.dataset import TextData
from ulmfit.history import Round
from ulmfit.progress import note
from ulmfit.recipes import Recipe
from ulmfit.tuning import Tuned, tune_classifier

LEAST_EPOCHS = 5


def self_labelled(data: TextData, starts: list[Tuned], recipe: Recipe, seed: int) -> Iterator[list[Tuned]]:
    return (_tri_training if recipe.self_label == "tri" else _self_training)(data, starts, recipe, seed)


def _self_training(data: TextData, starts: list[Tuned], recipe: Recipe, seed: int) -> Iterator[list[Tuned]]:
    """The models learn from their own confident labels or, in co-training, each from the other's."""
    members, rounds = list[Tuned](), list[Round]()
    for start in starts:
        yield (members := [*members, tune_classifier(data, start, recipe, seed)])
    for number in range(1, (recipe.rounds or 0) + 1):
        teachers = [[member] for member in reversed(members)] if recipe.self_label == "co" else [members]
        guesses = [_guesses(data, data.pool(), teacher, recipe, seed) for teacher in teachers]
        offers = [confident(each, data.training_rows()["label"], recipe.confidence or 0, number) for each in guesses]
        offers *= len(members) // len(offers)
        rounds += [_noted(number, model, offer) for model, offer in enumerate(offers)]
        members = [
            _retrained(data, offer, start, recipe, seed) if len(offer) else member
            for member, start, offer in zip(members, starts, offers, strict=True)
        ]
        yield _with_rounds(members, rounds)
        if not any(map(len, offers)):
            return


def confident(guesses: pd.DataFrame, labels: pd.Series, least: float, times: int) -> pd.DataFrame:
    """The most confident guesses, up to `times` as many of a class as it has `labels`, so that none takes over."""
    sure = guesses[guesses["confidence"] >= least].sort_values("confidence", ascending=False, kind="stable")
    counts = labels.value_counts().to_dict()
    return sure[sure.groupby("label").cumcount() < [times * counts.get(label, 0) for label in sure["label"]]]


def _tri_training(data: TextData, starts: list[Tuned], recipe: Recipe, seed: int) -> Iterator[list[Tuned]]:
    """Three models, from resamples of the labels. Each learns from what the other two agree on (Zhou and Li 2005)."""
    starts, seeds = (starts * 3)[:3], np.random.SeedSequence(seed).generate_state(3).tolist()
    members: list[Tuned] = []
    for start, own in zip(starts, seeds, strict=True):
        yield (members := [*members, tune_classifier(_resampled(data, own), start, recipe, own)])
    labelled, pool, rounds = data.training_rows(), data.pool(), list[Round]()
    errors, sizes = [0.5] * 3, [0] * 3
    for number in range(1, (recipe.rounds or 0) + 1):
        guesses = [_guesses(data, pd.concat([labelled, pool]), [member], recipe, seed) for member in members]
        members = list(members)
        for model in range(3):
            one, other = guesses[:model] + guesses[model + 1 :]
            agreed = one.assign(confidence=(one["confidence"] + other["confidence"]) / 2)[
                one["label"] == other["label"]
            ]
            checked, offer = (agreed[agreed.index.isin(rows.index)] for rows in (labelled, pool))
            error = (checked["label"] != labelled["label"][checked.index]).mean()
            offer = offer.sample(accepted(len(offer), error, sizes[model], errors[model]), random_state=seeds[model])
            rounds.append(_noted(number, model, offer))
            if len(offer):
                members[model] = _retrained(data, offer, starts[model], recipe, seeds[model])
                errors[model], sizes[model] = error, len(offer)
        yield _with_rounds(members, rounds)
        if not any(each.count for each in rounds[-3:]):
            return


def accepted(offered: int, error: float, last_size: int, last_error: float) -> int:
    """How many of the offered labels to take: more than last time, but with fewer expected to be wrong."""
    if not error < last_error or offered <= last_size:
        return 0
    # The paper's first round takes about 0.5 / error labels, a few dozen with good teachers. This takes all.
    if not last_size or error * offered < last_error * last_size:
        return offered
    return math.ceil(last_error * last_size / error - 1) if last_size > error / (last_error - error) else 0


def _resampled(data: TextData, seed: int) -> TextData:
    """A bootstrap sample of each class, with a row's weight as the number of times that it was drawn."""
    drawn = data.training_rows().groupby("label").sample(frac=1, replace=True, random_state=seed)
    counts = np.bincount(drawn.index, minlength=len(data))
    return replace(data, weights=counts * (1 if data.weights is None else data.weights))


def _guesses(data: TextData, rows: pd.DataFrame, members: list[Tuned], recipe: Recipe, seed: int) -> pd.DataFrame:
    """The label that these models give each row, and its calibrated confidence."""
    model = assemble(data, members, None, recipe, seed)
    calibrate(model, data)
    answers = model.answers(list(rows["text"]))
    labels = [label if isinstance(label, str) else tuple(label) for label in answers.labels]
    return pd.DataFrame({"label": pd.Series(labels, rows.index, object), "confidence": answers.confidences})


def _retrained(data: TextData, offer: pd.DataFrame, start: Tuned, recipe: Recipe, seed: int) -> Tuned:
    """With more rows, it takes fewer epochs to make as many steps."""
    frame, stage = data.frame.copy(), recipe.classifier
    frame.loc[offer.index, "label"], frame.loc[offer.index, "split"] = offer["label"], "train"
    if stage.epochs and stage.every and not (stage.thawing == "chain-thaw" and stage.patience):
        share = len(data.training_rows()) / (len(data.training_rows()) + len(offer))
        epochs = min(stage.epochs, max(LEAST_EPOCHS, round(stage.epochs * share)))
        stage = replace(stage, epochs=epochs, every=stage.every * epochs / stage.epochs)
    return tune_classifier(replace(data, frame=frame), start, replace(recipe, classifier=stage), seed)


def _noted(number: int, model: int, offer: pd.DataFrame) -> Round:
    confidence = float(offer["confidence"].mean()) if len(offer) else None
    sure = f", with a mean confidence of {confidence:.1%}" if confidence else ""
    note(f"\nRound {number}: model {model + 1} gets {len(offer):,} pseudo-labels{sure}.")
    return Round(number, model + 1, len(offer), confidence)


def _with_rounds(members: list[Tuned], rounds: Sequence[Round]) -> list[Tuned]:
    def own(number: int) -> list[Round]:
        return [each for each in rounds if each.model == number]

    return [replace(each, history=replace(each.history, rounds=own(n))) for n, each in enumerate(members, start=1)]
