import numpy as np
import pytest
from scipy.special import expit

from ulmfit import Explanation
from ulmfit.explanation import MOST_PIECES


def counting(texts):
    """A model whose log-odds are two for each "good", less one for each "bad"."""
    return expit(np.array([2.0 * text.count("good") - text.count("bad") for text in texts]))


def test_a_words_weight_is_what_it_adds_to_the_log_odds():
    explanation = Explanation.of("a good film, bad cast", "pos", counting)
    assert explanation.weights == pytest.approx([0, 2, 0, -1, 0])
    assert repr(explanation) == "pos (73%), from: good (+2.0)"
    assert "\x1b[1;97;44mgood\x1b[0m" in explanation.for_terminal()


def test_a_long_text_is_explained_in_a_bounded_number_of_pieces():
    text = "so " * 5000 + "good " + "so " * 5000
    explanation = Explanation.of(text, "pos", counting)
    assert ("".join(explanation.pieces), len(explanation.pieces) <= MOST_PIECES) == (text, True)
    assert "good" in explanation.pieces[np.argmax(explanation.weights)]


def test_a_users_text_stays_text():
    explanation = Explanation.of("<script> good\x1b[2J", "<i>", counting)
    assert not any(tag in explanation._repr_html_() for tag in ("<script>", "<i>"))
    assert "\x1b[2J" not in explanation.for_terminal() + repr(explanation)
