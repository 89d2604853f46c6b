"""From a model's evidence to probabilities and labels.

Evidence is an array of (sources, texts, classes). The networks are the first source, and give log-probabilities, or
log-odds if a text can have several labels. A blended word model is the second, and gives its SVM's scores.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize, special

from ulmfit.data.labels import Label

# The scales to expect, by the number of sources. An SVM's scores are small, since its margin is 1.
EXPECTED_SCALES = {1: (1.0,), 2: (0.5, 2.0)}
TINY = 1e-15


def total_loss(logits: np.ndarray, truth: np.ndarray, multi_label: bool) -> float:
    """The negative log-likelihood of the classes that `truth` marks."""
    if multi_label:
        return -special.log_expit(np.where(truth, logits, -logits)).sum()
    return -special.log_softmax(logits, axis=1)[truth].sum()


@dataclass(frozen=True)
class Decision:
    """`scales` multiply the sources before they are added. For networks alone, the scale is 1 / temperature."""

    multi_label: bool = False
    may_have_none: bool = False  # Some training text had no class at all.
    scales: Sequence[float] = (1.0,)

    def evidence_of(self, probabilities: np.ndarray) -> np.ndarray:
        clipped = probabilities.clip(TINY, 1 - TINY)
        return special.logit(clipped) if self.multi_label else np.log(clipped)

    def logits(self, evidence: np.ndarray) -> np.ndarray:
        return np.einsum("s,stc->tc", np.asarray(self.scales), evidence)

    def probabilities(self, evidence: np.ndarray) -> np.ndarray:
        logits = self.logits(evidence)
        return special.expit(logits) if self.multi_label else special.softmax(logits, axis=1)

    def labels(self, probabilities: np.ndarray, classes: Sequence[str]) -> list[Label]:
        """The likeliest class. Or each that is likelier than not, and if there must be one, at least the likeliest."""
        if not self.multi_label:
            return [classes[best] for best in probabilities.argmax(1)]
        chosen = probabilities > 0.5
        if not self.may_have_none:
            chosen[np.arange(len(chosen)), probabilities.argmax(1)] = True
        return [[classes[column] for column in np.flatnonzero(row).tolist()] for row in chosen]

    def confidence(self, probabilities: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """The probability that a text's label is right, or all its labels. `chosen` marks them."""
        if self.multi_label:
            return np.where(chosen, probabilities, 1 - probabilities).prod(1)
        return (probabilities * chosen).sum(1)

    def calibrated(self, evidence: np.ndarray, truth: np.ndarray) -> Decision:
        """With the scales under which held-out `truth` is likeliest (temperature scaling; Guo et al. 2017).

        A log-normal prior keeps them near those expected when there are few texts, or no mistakes.
        """
        expected = np.array(EXPECTED_SCALES[len(evidence)])

        def cost(shifts: np.ndarray) -> float:
            logits = replace(self, scales=expected * np.exp(shifts)).logits(evidence)
            return shifts @ shifts / 2 + total_loss(logits, truth, self.multi_label)

        shifts = optimize.minimize(cost, np.zeros(len(expected)), bounds=[(-5, 5)] * len(expected)).x
        return replace(self, scales=(expected * np.exp(shifts)).tolist())
