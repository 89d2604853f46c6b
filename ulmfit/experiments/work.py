"""The two jobs that a run is made of. They take and give plain data, so they can run on another machine."""

import platform
import time
from typing import Any

import torch
from fastai.torch_core import default_device

from ulmfit import storage, tuning
from ulmfit.assembly import assemble, calibrate, held_out_predictions, scores_of
from ulmfit.baselines import WordModel
from ulmfit.data.dataset import TextData
from ulmfit.experiments.plan import CLASSIFIER, DOMAIN, JOINT, LANGUAGE_MODEL, Step
from ulmfit.experiments.records import Record, Setup, Slot, outline
from ulmfit.history import History
from ulmfit.models.hardware import compute_dtype
from ulmfit.progress import quiet
from ulmfit.recipes import Recipe
from ulmfit.training import classifiers
from ulmfit.transfer.nearness import toward_target
from ulmfit.tuning import Tuned

TUNERS = {
    DOMAIN: tuning.adapt,
    LANGUAGE_MODEL: tuning.tune_language_model,
    JOINT: tuning.tune_classifier,
    CLASSIFIER: tuning.tune_classifier,
}


@quiet()
def step_job(step: Step, data: TextData, start: Tuned, recipe: Recipe, seed: int) -> Tuned:
    return TUNERS[step.kind](data, start, recipe, seed)


@quiet()
def record_job(
    data: TextData,
    whole: TextData,
    slot: Slot,
    recipe: Recipe,
    setup: Setup,
    measures: dict,
    starts: list[Tuned],
    trained: bool,
) -> Record:
    """`starts` are what the shared steps have made, of the `whole` data that the task's `data` is part of.

    They are `trained` if they are classifiers already.
    """
    began = time.monotonic()
    if trained:
        members = [tuning.for_task(start, whole, data) for start in starts]
    else:
        data = toward_target(data, recipe, slot.seed)
        *_, members = classifiers(data, starts, recipe, slot.seed)
    seconds = sum(start.seconds for start in starts) + time.monotonic() - began
    model = assemble(data, members, WordModel.fit_to_save(data) if recipe.blend else None, recipe, slot.seed)

    truth = {split: list(rows["label"]) for split, rows in data.held_out().items()}
    predicted = held_out_predictions(model, data, calibrate(model, data) if recipe.calibrate else None)
    scores = {split: found.to_json() for split, found in scores_of(predicted, data).items()}
    classes = sorted({*data.classes, *truth.get("test", [])})
    numbers: dict[Any, int] = {name: number for number, name in enumerate(classes)}
    return Record(
        slot,
        setup,
        valid=scores["valid"],
        test=scores.get("test"),
        seconds=round(seconds, 1),
        train_rows=len(data.training_rows()),
        peak_rates=model.details["peak_rates"],
        drift=members[0].drift,
        versions=storage.versions(),
        machine=_machine(recipe.precision),
        classes=classes,
        truth={split: [numbers[name] for name in names] for split, names in truth.items()},
        predictions={split: [numbers[name] for name in names] for split, names in predicted.items()},
        history=outline(model.history or History()),
        measures=measures,
    )


def _machine(precision: str) -> dict[str, str | int]:
    device = default_device()
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else f"{platform.machine()} {device.type}"
    return {
        "device": name,
        "threads": torch.get_num_threads(),
        "precision": "bf16" if compute_dtype(precision, device) == torch.bfloat16 else "fp32",
    }
