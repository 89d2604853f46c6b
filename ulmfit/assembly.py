"""From tuned networks to one calibrated classifier, and its scores."""

from dataclasses import replace

from ulmfit.baselines import WordModel, decision_for
from ulmfit.classifier import Classifier
from ulmfit.data.dataset import TextData
from ulmfit.data.labels import Label, indicators
from ulmfit.decision import EXPECTED_SCALES
from ulmfit.recipes import Recipe
from ulmfit.results import Scores
from ulmfit.tuning import Tuned


def assemble(data: TextData, members: list[Tuned], words: WordModel | None, recipe: Recipe, seed: int) -> Classifier:
    """One classifier of these parts."""
    details = data.layout.to_json() | {"recipe": recipe.to_json(), "seed": seed}
    details["peak_rates"] = [member.peak_rates for member in members]
    networks, decision = [member.network for member in members], decision_for(data.rows("train")["label"])
    decision = replace(decision, scales=EXPECTED_SCALES[2 if words else 1])
    model = Classifier(networks, data.classes, details, recipe.precision, decision, words)
    model.history = members[0].history
    for number, member in enumerate(members[1:], start=2):
        only_backward = len(members) == 2 and member.network.vocabulary.backward
        model.history = model.history.then(member.history, "backward " if only_backward else f"model {number}: ")
    return model


def calibrate(model: Classifier, data: TextData) -> list[Label]:
    """Fit the model's scales on the validation texts, and give what it then predicts for them."""
    valid = data.rows("valid")
    evidence = model.evidence(list(valid["text"]))
    model.decision = model.decision.calibrated(evidence, indicators(list(valid["label"]), data.classes))
    return model.decision.labels(model.decision.probabilities(evidence), data.classes)


def held_out_predictions(model: Classifier, data: TextData, valid: list[Label] | None) -> dict[str, list[Label]]:
    """`valid` holds those for the validation texts, if calibration has made them already."""
    known = {"valid": valid}
    return {split: known.get(split) or model.predict(rows["text"]) for split, rows in data.held_out().items()}


def scores_of(predicted: dict[str, list[Label]], data: TextData) -> dict[str, Scores]:
    return {split: Scores.of(list(data.rows(split)["label"]), labels) for split, labels in predicted.items()}
