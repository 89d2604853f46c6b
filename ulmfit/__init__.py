"""ULMFiT (Howard and Ruder 2018) on fastai: pretrain a language model, tune it on a task, then tune a classifier.

Names are imported on first use, so that reading data or asking for help never waits for torch.
"""

import warnings
from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_MODULES = {
    "blanks": ["fill_mask"],
    "callbacks.best": ["KeepBest"],
    "callbacks.drift": ["TrackDrift"],
    "callbacks.forcing": ["ScheduledSampling", "TrackFreeRun"],
    "callbacks.rates": ["CosineLR", "CyclicalLR", "DiscriminativeLR", "ScheduleLR", "SlantedTriangularLR"],
    "callbacks.thawing": ["ChainThaw", "GradualUnfreeze", "SequentialUnfreeze", "Thawing", "TrainOnly"],
    "checkup": ["check"],
    "classifier": ["Classifier"],
    "data.combining": ["combine"],
    "data.dataset": ["TextData"],
    "data.loading": ["load"],
    "data.tokenizer": ["Tokenizer"],
    "embedding": ["embed"],
    "errors": ["DivergedError", "UsageError"],
    "experiments.compare": ["compare"],
    "experiments.comparison": ["Comparison"],
    "experiments.reproduce": ["reproduce", "reproduce_several"],
    "explanation": ["Explanation"],
    "factories": ["classifier_learner", "lm_learner"],
    "generation": ["generate"],
    "history": ["History"],
    "labs": ["copy_labs"],
    "likelihood": ["perplexity"],
    "lr_finder": ["find_lr"],
    "multitask": ["train_multitask"],
    "pretraining": ["pretrain"],
    "preview": ["preview_schedule"],
    "recipes": ["Recipe", "Stage"],
    "results": ["Report", "Scores"],
    "sweeps": ["Sweep"],
    "thawing": ["Phase"],
    "training": ["train"],
    "transfer.domains": ["distance"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOMES)

# Importing fastai sets this off, and a user can do nothing about it.
warnings.filterwarnings("ignore", "`torch.jit.script` is (deprecated|not supported)")
# In a notebook, importing `transformers` sets this off, about a progress bar that is never shown.
warnings.filterwarnings("ignore", "IProgress not found")


def __getattr__(name: str) -> Any:
    if name == "sklearn":
        return import_module("ulmfit.sklearn")
    if name not in _HOMES:
        raise AttributeError(f"module 'ulmfit' has no attribute {name!r}")
    return getattr(import_module(f"ulmfit.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
