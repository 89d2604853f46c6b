"""Teacher forcing, free running, and what lies between them."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ulmfit import schedules
from ulmfit.callbacks.base import EpochNote, TrainingCallback
from ulmfit.decoding import Reader, draw
from ulmfit.errors import require
from ulmfit.history import Epoch
from ulmfit.models.language_model import LanguageModel


class ScheduledSampling(TrainingCallback):
    """Feeds a language model its own sampled words in place of some of the true ones (Bengio et al. 2015).

    The share of true words falls from 1 to `end` over the fit, by the `decay` `linear`, `exponential` or
    `inverse-sigmoid`. A number is a fixed share: 1 is teacher forcing, which is ordinary training, and 0 free running.
    """

    order = 10

    def __init__(self, decay: str | float = "inverse-sigmoid", end: float = 0.5) -> None:
        fixed = isinstance(decay, int | float) and 0 <= decay <= 1
        names = ", ".join(schedules.DECAYS)
        require(fixed or decay in schedules.DECAYS, f"decay is a share from 0 to 1, or one of {names}, not {decay!r}.")
        require(0 <= end <= 1, f"end is the last share of true words, so it must be from 0 to 1, not {end}.")
        self.decay, self.end = decay, end

    def before_train(self) -> None:
        require(isinstance(self.learn.model, LanguageModel), "ScheduledSampling is for an LSTM from ulmfit.lm_learner.")

    def true_share(self) -> float:
        if isinstance(self.decay, str):
            return schedules.true_share(0 if self.sweeping else self.step, self.steps, self.decay, self.end)
        return self.decay

    def before_batch(self) -> None:
        if (share := self.true_share()) < 1:
            ids = self.learn.xb[0].as_subclass(Tensor)
            self.learn.xb = (self.mixed(ids, torch.rand(ids.shape, device=ids.device) >= share),)

    @torch.no_grad()
    def mixed(self, ids: Tensor, own: Tensor) -> Tensor:
        """`ids`, with the model's own word wherever `own` is true.

        Each depends on those before it, so they are drawn in a pass of their own, a step at a time and without
        dropout. The training pass then reads them as it would any text, and no gradient flows through the choice.
        """
        model, ids = self.learn.model.eval(), ids.clone()
        reader = Reader(model, model.encoder.hidden)
        for step in range(ids.size(1)):
            if reader.state and own[:, step].any():  # The first word of an epoch follows nothing.
                ids[own[:, step], step] = draw(reader.log_probabilities(own[:, step]).exp())
            reader.read(ids[:, step : step + 1])
        model.train()
        return ids


class TrackFreeRun(EpochNote):
    """Adds to `learn.history` how a language model's error builds up once it is fed its own words.

    It reads `prompt` true tokens of validation text. Then, at each of `steps` steps, its loss on the true token is
    taken, and it is fed one that it has sampled. So the first loss is the teacher-forced one.
    """

    MOST_RUNS = 256

    def __init__(self, steps: int = 12, prompt: int = 12) -> None:
        self.free_steps, self.prompt = steps, prompt

    def annotate(self, epoch: Epoch) -> None:
        epoch.free_run.extend(self.losses())

    @torch.no_grad()
    def losses(self) -> list[float]:
        stream, length = self.learn.dls.valid.in_order.stream, self.prompt + self.free_steps
        if not (runs := min(self.MOST_RUNS, len(stream) // length)):
            return []
        texts = torch.from_numpy(stream[: runs * length]).long().view(runs, length).to(self.learn.dls.device)
        reader, generator, losses = Reader(self.learn.model.eval()), torch.Generator().manual_seed(0), []
        reader.read(texts[:, : self.prompt])
        for truth in texts[:, self.prompt :].T:
            scores = reader.log_probabilities()
            losses.append(F.nll_loss(scores, truth).item())
            reader.read(draw(scores.exp(), generator)[:, None])
        return losses
