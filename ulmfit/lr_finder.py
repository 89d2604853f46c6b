"""The LR finder: train briefly at a rising rate, and see where learning starts and where it breaks down."""

import math
from collections.abc import Iterable

import numpy as np
import pandas as pd
import torch
from fastai.callback.core import Callback
from fastai.callback.progress import ProgressCallback
from fastai.callback.schedule import ParamScheduler, minimum, slide, steep, valley
from fastai.learner import Learner
from fastcore.foundation import L

from ulmfit.callbacks.rates import ScheduleLR
from ulmfit.callbacks.sweep import RaiseRate
from ulmfit.callbacks.thawing import Thawing
from ulmfit.callbacks.watching import StopIfDiverged
from ulmfit.errors import require
from ulmfit.learners import check_sweep
from ulmfit.models.transformer import TransformerEncoder
from ulmfit.recipes import Recipe, Stage
from ulmfit.snapshot import restored
from ulmfit.stages import stage_callbacks, stage_for
from ulmfit.sweeps import Sweep

METHODS = ("exponential", "linear")
RANGE_TEST_POINTS = 20
# These would override the sweep's rates or its freezing, cut it short, or show it as a fit.
SET_ASIDE = (ScheduleLR, ParamScheduler, Thawing, StopIfDiverged, ProgressCallback)


def find_lr(
    learn: Learner,
    cbs: Callback | Iterable[Callback] = (),
    recipe: str | Stage | Recipe | None = None,
    *,
    method: str = "exponential",
    start: float | None = None,
    end: float | None = None,
    steps: int | None = None,
) -> Sweep:
    """Sweep the top group's rate from `start` to `end` in `steps` batches, and leave `learn` as it was.

    Give the `cbs` or the `recipe` that you will train with. The sweep keeps their ratios between the groups and
    their first phase of freezing, and takes the place of their schedule. `method` is `exponential`, as in fastai,
    or `linear`, the range test of Smith 2017.
    """
    require(method in METHODS, f'There is no method "{method}". Choose {" or ".join(METHODS)}.')
    require(len(learn.dls.train), "The learner has no training batches to sweep with. Use a smaller batch size.")
    callbacks = [*L(cbs), *(stage_callbacks(stage_for(learn, recipe)) if recipe else [])]
    return (_exponential if method == "exponential" else _linear)(learn, callbacks, start, end, steps)


def automatic_rate(learn: Learner, stage: Stage) -> float:
    """The rate that `lr="auto"` stands for: a tenth of that at which the loss leaves its floor."""
    callbacks = stage_callbacks(stage)
    phases = [callbacks]
    if stage.thawing in ("freez", "seq", "chain-thaw"):  # One rate serves the head alone and, later, every layer.
        phases.append([callback for callback in callbacks if not isinstance(callback, Thawing)])
    start, steps = (1e-6, 98) if isinstance(learn.model.encoder, TransformerEncoder) else (1e-4, 70)
    edge = min(floor_edge(find_lr(learn, phase, start=start, steps=steps).curve) for phase in phases)
    return edge / (10 if stage.schedule else 20)  # A schedule averages about half of its peak.


def floor_edge(curve: pd.DataFrame) -> float:
    """The highest rate whose loss is within 3% of the lowest. Where the floor is long, the lowest itself is luck."""
    settled = curve[len(curve) // 5 :]
    return float(settled["lr"][settled["loss"] <= settled["loss"].min() + 0.03 * abs(settled["loss"].min())].max())


def _exponential(
    learn: Learner, callbacks: list[Callback], start: float | None, end: float | None, steps: int | None
) -> Sweep:
    start, end, steps = _checked(1e-7 if start is None else start, 10 if end is None else end, steps, 100)
    rates = np.geomspace(start, end, steps, endpoint=False)
    losses = _run(learn, callbacks, rates, validations=0).losses
    curve = pd.DataFrame({"lr": rates[: len(losses)], "loss": losses})
    # As in fastai, the suggestions ignore the first losses, which average too few batches, and the last few.
    settled = curve[steps // 10 : -5 if len(losses) == steps else -4]
    _check_length(settled, start)
    points = torch.tensor(settled["lr"].tolist()), torch.tensor(settled["loss"].tolist()), steps
    suggestions = {
        "valley": valley(*points),
        "slide": slide(*points, lr_diff=min(15, len(settled) // 3)),
        "steep": steep(*points),
        "minimum": minimum(*points),
    }
    return Sweep("exponential", curve, {name: rate for name, (rate, _) in suggestions.items()})


def _linear(
    learn: Learner, callbacks: list[Callback], start: float | None, end: float | None, steps: int | None
) -> Sweep:
    require(len(learn.dls.valid), "The range test scores validation data, and the learner has none.")
    if end is None:  # Up to the lowest point of the exponential sweep, where training is about to break down
        end = 10 * _exponential(learn, callbacks, None, None, None).suggestions["minimum"]
    three_epochs = min(max(3 * len(learn.dls.train), 100), 1000)
    start, end, steps = _checked(end / 1000 if start is None else start, end, steps, three_epochs)
    rates = np.linspace(start, end, steps - steps % RANGE_TEST_POINTS)
    scores = pd.DataFrame(_run(learn, callbacks, rates, RANGE_TEST_POINTS).scores)
    _check_length(scores, start)
    score = "accuracy" if "accuracy" in scores else "valid_loss"
    gains = scores[score] if score == "accuracy" else -scores[score]
    return Sweep("linear", scores[["lr", score]], cyclical_bounds(scores["lr"], gains))


def cyclical_bounds(rates: pd.Series, gains: pd.Series) -> dict[str, float]:
    """Smith's bounds: `base` where the score starts to rise, and `max` where it stalls.

    Those are read as a tenth and nine tenths of the smoothed rise. The base is at most a quarter of the
    maximum, which is Smith's rule of thumb, and serves when the score rises at once.
    """
    smooth = gains.rolling(3, center=True, min_periods=1).mean()
    rise = smooth - smooth.iloc[0]
    base, peak = (float(rates[rise >= share * rise.max()].iloc[0]) for share in (0.1, 0.9))
    return {"base": min(base, peak / 4), "max": peak}


def _run(learn: Learner, callbacks: list[Callback], rates: np.ndarray, validations: int) -> RaiseRate:
    openings = [callback.opening() for callback in [*learn.cbs, *callbacks] if isinstance(callback, Thawing)]
    kept = [callback for callback in callbacks if not isinstance(callback, SET_ASIDE)]
    attached = [callback for callback in learn.cbs if isinstance(callback, SET_ASIDE)]
    sweep = RaiseRate(rates, validate=validations > 0)
    with sweep.meter, restored(learn), learn.removed_cbs(attached), learn.no_logging():
        learn.fit(validations or 1, cbs=[sweep, *openings, *kept])
    return sweep


def _checked(start: float, end: float, steps: int | None, usual_steps: int) -> tuple[float, float, int]:
    require(0 < start < end < math.inf, f"A sweep must rise from a rate above 0, not go from {start:g} to {end:g}.")
    steps = usual_steps if steps is None else steps
    check_sweep(steps)
    return start, end, steps


def _check_length(curve: pd.DataFrame, start: float) -> None:
    require(len(curve) >= 3, f"The loss blew up almost at once. Sweep over lower rates, from below {start:g}.")
