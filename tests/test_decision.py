import numpy as np
import pytest
from scipy.special import expit, softmax

from ulmfit.decision import Decision


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("scales", [[0.3], [2.5], [0.2, 3]])
def test_calibration_finds_the_scales_that_the_labels_were_drawn_with(multi_label, scales):
    random = np.random.default_rng(0)
    evidence = random.normal(0, 1.5, (len(scales), 30_000, 4))
    logits = np.tensordot(scales, evidence, 1)
    if multi_label:
        truth = random.random(logits.shape) < expit(logits)
    else:
        truth = random.multinomial(1, softmax(logits, axis=1)).astype(bool)
    assert Decision(multi_label).calibrated(evidence, truth).scales == pytest.approx(scales, rel=0.15)


def test_a_few_texts_with_no_mistake_do_not_make_it_certain():
    evidence = np.log([[[0.8, 0.2], [0.2, 0.8]]])
    decision = Decision().calibrated(evidence, np.eye(2, dtype=bool))
    assert 0.8 < decision.probabilities(evidence).max() < 0.95


def test_a_text_gets_no_label_only_if_a_training_text_had_none():
    probabilities = np.array([[0.9, 0.6], [0.1, 0.4]])
    assert Decision(True).labels(probabilities, "ab") == [["a", "b"], ["b"]]
    assert Decision(True, may_have_none=True).labels(probabilities, "ab") == [["a", "b"], []]
    assert Decision(True).confidence(probabilities, probabilities > 0.5) == pytest.approx([0.54, 0.54])
