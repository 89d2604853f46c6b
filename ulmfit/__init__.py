"""ULMFiT (Howard and Ruder 2018) on fastai: pretrain a language model, tune it on a task, then tune a classifier.

Names are imported on first use, so that reading data or asking for help never waits for torch.
"""

import warnings

lazy import ulmfit.sklearn as sklearn  # noqa: F401
lazy from ulmfit.blanks import fill_mask
lazy from ulmfit.callbacks.best import KeepBest
lazy from ulmfit.callbacks.drift import TrackDrift
lazy from ulmfit.callbacks.forcing import ScheduledSampling, TrackFreeRun
lazy from ulmfit.callbacks.rates import CosineLR, CyclicalLR, DiscriminativeLR, ScheduleLR, SlantedTriangularLR
lazy from ulmfit.callbacks.thawing import ChainThaw, GradualUnfreeze, SequentialUnfreeze, Thawing, TrainOnly
lazy from ulmfit.checkup import check
lazy from ulmfit.classifier import Classifier
lazy from ulmfit.data.combining import combine
lazy from ulmfit.data.dataset import TextData
lazy from ulmfit.data.loading import load
lazy from ulmfit.data.tokenizer import Tokenizer
lazy from ulmfit.embedding import embed
lazy from ulmfit.errors import DivergedError, UsageError
lazy from ulmfit.experiments.compare import compare
lazy from ulmfit.experiments.comparison import Comparison
lazy from ulmfit.experiments.reproduce import reproduce, reproduce_several
lazy from ulmfit.explanation import Explanation
lazy from ulmfit.factories import classifier_learner, lm_learner
lazy from ulmfit.generation import generate
lazy from ulmfit.history import History
lazy from ulmfit.labs import copy_labs
lazy from ulmfit.likelihood import perplexity
lazy from ulmfit.lr_finder import find_lr
lazy from ulmfit.multitask import train_multitask
lazy from ulmfit.pretraining import pretrain
lazy from ulmfit.preview import preview_schedule
lazy from ulmfit.recipes import Recipe, Stage
lazy from ulmfit.results import Report, Scores
lazy from ulmfit.sweeps import Sweep
lazy from ulmfit.thawing import Phase
lazy from ulmfit.training import train
lazy from ulmfit.transfer.domains import distance

__version__ = "0.1.0"
__all__ = [
    "ChainThaw",
    "Classifier",
    "Comparison",
    "CosineLR",
    "CyclicalLR",
    "DiscriminativeLR",
    "DivergedError",
    "Explanation",
    "GradualUnfreeze",
    "History",
    "KeepBest",
    "Phase",
    "Recipe",
    "Report",
    "ScheduleLR",
    "ScheduledSampling",
    "Scores",
    "SequentialUnfreeze",
    "SlantedTriangularLR",
    "Stage",
    "Sweep",
    "TextData",
    "Thawing",
    "Tokenizer",
    "TrackDrift",
    "TrackFreeRun",
    "TrainOnly",
    "UsageError",
    "check",
    "classifier_learner",
    "combine",
    "compare",
    "copy_labs",
    "distance",
    "embed",
    "fill_mask",
    "find_lr",
    "generate",
    "lm_learner",
    "load",
    "perplexity",
    "pretrain",
    "preview_schedule",
    "reproduce",
    "reproduce_several",
    "train",
    "train_multitask",
]

# In a notebook, importing `transformers` sets this off, about a progress bar that is never shown.
warnings.filterwarnings("ignore", "IProgress not found")
