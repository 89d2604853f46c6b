import unicodedata
from itertools import product
from string import ascii_lowercase

import pandas as pd
import pytest
import spacy
from fastai.text.core import TokenizeWithRules, WordTokenizer
from hypothesis import given
from hypothesis import strategies as st

import ulmfit
from ulmfit.data import tokenizer as module
from ulmfit.data.tokenizer import piece_splitter, pieces
from ulmfit.data.vocabulary import PAD_ID, UNKNOWN_ID, Vocabulary

tokenize = ulmfit.Tokenizer()
stock = TokenizeWithRules(WordTokenizer())
PIECES = [
    "The",
    "FILM",
    "isn't",
    "I",
    "U.S.",
    "sooo",
    "no",
    "no ",
    " ",
    "  ",
    "\n",
    "\t",
    "<br />",
    "/",
    "!",
    "&amp;",
    "é",
]


def test_a_worked_example():
    expected = "xxbos xxmaj it is n't xxup that go od xxrep 3 ! xxwrep 3 no"
    assert tokenize("It isn't THAT go od!!! no no no") == expected.split()


@pytest.mark.parametrize("name", ["trec6", "imdb-sample"])
def test_real_texts_get_fastais_tokens(name):
    texts = list(ulmfit.load(name).rows("train")["text"][:150])
    assert list(map(tokenize, texts)) == list(map(list, stock(texts)))


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join))
def test_awkward_texts_get_fastais_tokens(text):
    assert tokenize(text) == list(next(stock([text])))


def test_line_ends_and_unicode_form_make_no_difference():
    assert tokenize(unicodedata.normalize("NFD", "café\r\nnoël")) == tokenize("café\nnoël")


def test_spacy_never_sees_a_long_word_so_time_is_linear(monkeypatch):
    split, pieces = module.piece_splitter("en"), []
    monkeypatch.setattr(module, "piece_splitter", lambda lang: lambda piece: pieces.append(piece) or split(piece))
    text = "!?" * 20_000 + "a"
    assert "".join(tokenize(text)[1:]) == text
    assert max(map(len, pieces)) == module.LONGEST_WORD


def test_the_padding_token_in_a_text_is_an_unknown_word():
    ids = Vocabulary().encode_texts(["xxpad"])[0]
    assert PAD_ID not in ids
    assert ids[-1] == UNKNOWN_ID


def test_a_backward_vocabulary_reverses_each_text():
    forward, backward = (Vocabulary(backward=way).encode_texts(["Hi THERE", "no"]) for way in (False, True))
    assert [row.tolist() for row in backward] == [row.tolist()[::-1] for row in forward]


def test_a_text_is_tokenized_once_for_both_learners(reviews, tiny, monkeypatch):
    seen = []
    monkeypatch.setattr("ulmfit.data.tokenizer.pieces", lambda text: seen.append(text) or pieces(text))
    data = ulmfit.load(reviews)
    ulmfit.classifier_learner(data, ulmfit.lm_learner(data, tiny)).fit(2)
    assert seen == list(reviews["text"])


def test_only_words_from_two_training_texts_join_the_vocabulary(tiny):
    rows = [
        *[("shared secret secret", "a", "train")] * 2,
        ("shared pooled", "b", "train"),
        ("pooled", None, "unlabelled"),
        *[("Leaked text", "a", split) for split in ("train", "unlabelled", "test")],
        *[(f"heldout {number}", "a", split) for number in range(2) for split in ("valid", "test")],
    ]
    lm = ulmfit.lm_learner(pd.DataFrame(rows, columns=["text", "label", "split"]), tiny)
    assert lm.dls.vocab[-3:] == ["volcano", "pooled", "shared"]
    assert len(lm.dls.train_ds) == 4
    assert (lm.coverage.pretrained, lm.coverage.extended, lm.coverage.added) == (0, 4 / 6, 2)


def test_the_shortcut_for_plain_words_agrees_with_spacy():
    nlp = spacy.blank("en")
    words = {*filter(str.isalpha, (rule.lower().strip(".") for rule in nlp.tokenizer.rules)), *ascii_lowercase, "film"}
    for parts in product(["", "(", '"'], sorted(words), ["", *',.!?;:")']):
        piece = "".join(parts)
        assert list(piece_splitter("en")(piece)) == [token.text for token in nlp.tokenizer(piece)]
