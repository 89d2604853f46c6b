import math
from collections import Counter
from itertools import product

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import ulmfit
from ulmfit import UsageError
from ulmfit.data.detokenizer import joined, unmarked
from ulmfit.data.tokenizer import SPECIAL_TOKENS, Tokenizer
from ulmfit.data.vocabulary import Vocabulary
from ulmfit.decoding import Rules, StepReader, beam_search, pick
from ulmfit.models.architecture import Architecture
from ulmfit.models.network import LSTMNetwork, Network


@pytest.fixture
def toy():
    """Large random weights, so that each word depends on those before it."""
    model = LSTMNetwork(Architecture(8, 12), Vocabulary((*SPECIAL_TOKENS, *"abc")), {}).language_model(precision="fp32")
    for param in model.parameters():
        torch.nn.init.normal_(param, std=0.9)
    return model.eval()


@torch.no_grad()
def log_probability(model, start, ids):
    """By reading the whole text at once, as training does."""
    model.reset()
    scores = model(torch.tensor([[*start, *ids[:-1]]]))[0][0, len(start) - 1 :].log_softmax(1)
    return scores[range(len(ids)), list(ids)].sum().item()


@pytest.mark.parametrize("penalty", [0, 1, 2])
def test_a_wide_beam_finds_the_best_of_all_sequences(toy, penalty):
    letters, end = [9, 10, 11], 2
    every = [*product(letters, repeat=4), *((*ids, end) for n in range(4) for ids in product(letters, repeat=n))]
    best = max(every, key=lambda ids: log_probability(toy, [2, 9], ids) / len(ids) ** penalty)
    reader = StepReader(toy)
    with torch.no_grad():
        reader.read(torch.tensor([[2, 9]]))
    found = beam_search(reader, Rules(4, set(range(9)) - {end}, end=end), len(every), penalty)
    assert found.ids == best
    assert found.log_probability == pytest.approx(log_probability(toy, [2, 9], best), abs=1e-4)


def test_a_beam_of_one_is_greedy_and_so_are_the_narrowest_samplers():
    greedy = ulmfit.generate("mini", "The river", 12, temperature=0)
    for options in ({"beam": 1}, {"top_k": 1}, {"top_p": 1e-6}):
        assert ulmfit.generate("mini", "The river", 12, **options).text == greedy.text
    assert greedy.text.startswith("The river ") and "xx" not in greedy.text
    assert sum(token not in SPECIAL_TOKENS for token in greedy.tokens) == 12


def test_a_seed_repeats_a_sample_whose_probability_is_the_models_own(toy):
    network = Network.of(toy)
    first, again, other = (ulmfit.generate(network, "a b", 30, seed=seed, precision="fp32") for seed in (1, 1, 2))
    assert first == again != other
    ids = network.vocabulary.lookup(first.tokens).tolist()
    assert first.log_probability == pytest.approx(log_probability(toy, [2, 9, 10], ids), abs=1e-3)


def test_the_unknown_token_is_never_written_however_likely(toy):
    toy[1].decoder.bias.data[:2] = 30
    for options in ({"temperature": 0}, {"temperature": 5}, {"beam": 3}):
        assert not {"xxunk", "xxpad"} & set(ulmfit.generate(Network.of(toy), words=20, **options).tokens)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"temperature": 1}, [0.1, 0.5, 0.15, 0.25]),
        ({"temperature": 0.5}, [0.029, 0.725, 0.065, 0.181]),
        ({"temperature": 1, "top_k": 2}, [0, 2 / 3, 0, 1 / 3]),
        ({"temperature": 1, "top_p": 0.8}, [0, 5 / 9, 1.5 / 9, 2.5 / 9]),
    ],
)
def test_words_are_sampled_in_the_right_proportions(options, expected):
    scores = torch.tensor([0.1, 0.5, 0.15, 0.25]).log()
    counts = Counter(pick(scores, **options) for _ in range(3000))
    assert [counts[word] / 3000 for word in range(4)] == pytest.approx(expected, abs=0.025)
    assert all(share or not counts[word] for word, share in enumerate(expected))


@pytest.mark.parametrize(
    "text",
    [
        "Wow !!! Good film, and NOT too long.",
        'She said "it isn\'t so so so bad" (twice), for $5.',
        "In 2000 I paid 1,000,000, sooo much.",
        "A well-made film.\nJohn's best",
    ],
)
def test_tokens_turn_back_into_their_text(text):
    assert joined(unmarked(Tokenizer()(text))) == text.replace(" !", "!")


@given(st.lists(st.sampled_from([*SPECIAL_TOKENS[1:], "a", "3", "1999", "!", "²"])))
def test_no_marker_is_left_and_no_repeat_is_huge(tokens):
    text = joined(unmarked(tokens))
    assert "xx" not in text.lower() and len(text) <= 100 * len(tokens)


def test_a_backward_model_writes_what_comes_before(tiny_backward):
    assert ulmfit.generate(tiny_backward, "the end", 5).text.endswith(" the end")


def test_a_learner_generates_and_is_left_as_it_was(lm):
    state = torch.get_rng_state()
    assert ulmfit.generate(lm, "the film", 3).text.startswith("the film")
    assert lm.model.training and torch.equal(state, torch.get_rng_state())


def test_perplexity_is_the_formulas_at_any_batch_size(toy, tmp_path):
    texts = ["a b c a", "c", "b a " * 700, "a zebra"]
    (tmp_path / "texts.txt").write_text("\n".join(texts))
    rows = [row.tolist() for row in toy.encoder.vocabulary.encode_texts(texts)]
    tokens = sum(len(row) - 1 for row in rows)
    expected = math.exp(-sum(log_probability(toy, row[:1], row[1:]) for row in rows) / tokens)
    for size in (1, 3, 64):
        found = ulmfit.perplexity(Network.of(toy), "texts.txt", batch_size=size)
        assert (found.perplexity, found.tokens, found.unknown) == (
            pytest.approx(expected, rel=1e-3),
            tokens,
            1 / tokens,
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [({"words": 0}, "words"), ({"beam": 2, "top_k": 3}, "does not sample"), ({"temperature": -1}, "temperature")],
)
def test_a_mistake_is_named(options, message, tiny):
    with pytest.raises(UsageError, match=message):
        ulmfit.generate(tiny, "a", **options)


def test_a_classifier_cannot_generate(learn):
    with pytest.raises(UsageError, match="needs a language model"):
        ulmfit.generate(learn)


def test_mini_has_a_trained_model_in_each_direction():
    forward, turned = "The city is the capital of the state.", "state the of capital the is city The."
    for backward in (False, True):
        likely, unlikely = (
            ulmfit.perplexity("mini", [text], backward=backward).perplexity for text in (forward, turned)
        )
        assert 3 * likely < unlikely
