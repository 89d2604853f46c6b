import numpy as np
import pytest
import torch

import ulmfit
from ulmfit.callbacks.sampled_softmax import SampledSoftmax


def test_the_corrected_shortlist_estimates_the_whole_normaliser():
    counts = 10_000 // np.arange(1, 3001)
    sampler, scores, estimates = SampledSoftmax(counts), torch.randn(3000), []
    for _ in range(300):
        targets = torch.multinomial(sampler.frequency, 200, replacement=True).unique()
        words, chance = sampler.draw(targets, 512, 200)
        assert len(words.unique()) == 512
        assert torch.equal(words[: len(targets)], targets)
        estimates.append((scores[words].exp() / chance).sum().item())
    assert np.mean(estimates) == pytest.approx(scores.exp().sum().item(), rel=0.02)


def test_it_trains_about_as_well_as_the_exact_loss_and_validates_exactly(tiny):
    frame, perplexities = ulmfit.load("trec6").to_frame()[:2500], []
    for sampled in (False, True):
        lm = ulmfit.lm_learner(frame, tiny, batch_size=4, sampled_softmax=sampled)
        if sampled:
            lm.sampled_softmax.extra = 128
        lm.fit(2, 0.01)
        scores, targets = lm.get_preds()
        assert scores.shape[-1] == len(lm.dls.vocab) > 1000
        perplexities.append(lm.history.scores()["perplexity"].iloc[-1])
        assert perplexities[-1] == pytest.approx(
            (-scores.gather(2, targets[..., None]).log().mean()).exp().item(), rel=1e-3
        )
    assert perplexities[0] != perplexities[1] < 1.1 * perplexities[0]
