import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import torch

import ulmfit
from ulmfit import UsageError, storage
from ulmfit.callbacks.budget import SpendBudget
from ulmfit.data import corpus
from ulmfit.data.sources import FileTexts
from ulmfit.data.vocabulary import Vocabulary
from ulmfit.models.architecture import SIZES, Architecture


@pytest.fixture(autouse=True)
def text(monkeypatch):
    """Lines of one pattern, and a `mini` that is very small."""
    monkeypatch.setitem(SIZES, "mini", Architecture(32, 32, n_layers=2, bptt=12))
    Path("text.txt").write_text("".join(f"the cat {n % 21} sat on mat {n // 21}\n" for n in range(400)))


def interrupt(monkeypatch, owner, method, after):
    """Make `method` raise as a kill would, once `after(self)` holds."""
    original = getattr(owner, method)

    def wrapper(self, *args):
        result = original(self, *args)
        if after(self):
            monkeypatch.setattr(owner, method, original)
            raise KeyboardInterrupt
        return result

    monkeypatch.setattr(owner, method, wrapper)


def stop_at_a_checkpoint(monkeypatch, corpus="text.txt", **settings):
    interrupt(monkeypatch, SpendBudget, "after_batch", lambda budget: budget.spent.steps == 30 and not budget.store())
    with pytest.raises(KeyboardInterrupt):
        ulmfit.pretrain(corpus, "lm", **settings)
    assert not Path("lm").exists()


def network(folder):
    return storage.load(Path(folder)).members[0]


@pytest.mark.parametrize(("backward", "prompt", "word"), [(False, "the cat 3 sat", "on"), (True, "on mat 3", "sat")])
def test_it_learns_in_either_direction_and_can_be_a_starting_point(reviews, backward, prompt, word):
    result = ulmfit.pretrain("text.txt", "lm", backward=backward, epochs=5, lr=0.02, dropout=0)
    assert result["perplexity"] < 4
    assert result["tokens"] == pytest.approx(5 * 380 * 8, rel=0.01)
    assert ulmfit.lm_learner(reviews, "lm").next_words(prompt, 1).index[0] == word
    assert sorted(path.name for path in Path().iterdir()) == ["lm", "text.txt"]


def test_the_papers_size_with_a_budget_in_minutes():
    result = ulmfit.pretrain("text.txt", "lm", size="paper", minutes=0.01)
    assert result["seconds"] >= 0.6
    assert result["epochs"] is None
    assert network("lm").architecture == Architecture(400, 1152)


def test_a_resumed_run_ends_exactly_where_an_unbroken_one_does(monkeypatch, capsys):
    whole = ulmfit.pretrain("text.txt", "whole", epochs=2)
    stop_at_a_checkpoint(monkeypatch, epochs=2)
    resumed = ulmfit.pretrain("text.txt", "lm", epochs=2)
    assert "Resuming after" in capsys.readouterr().err
    assert (resumed["tokens"], resumed["perplexity"]) == (whole["tokens"], whole["perplexity"])
    torch.testing.assert_close(network("lm").weights, network("whole").weights, atol=0, rtol=0)


def test_a_checkpoint_is_neither_used_nor_lost_after_the_corpus_is_edited(monkeypatch):
    stop_at_a_checkpoint(monkeypatch)
    Path("text.txt").write_text("other text\n")
    with pytest.raises(UsageError, match="changed since: corpus"):
        ulmfit.pretrain("text.txt", "lm")
    assert Path("lm.checkpoint/training.pt").exists()


@pytest.mark.parametrize(("owner", "method"), [(Vocabulary, "lookup"), (corpus.TokenFile, "__getitem__")])
def test_interrupted_or_stale_tokens_are_not_reused(monkeypatch, owner, method):
    interrupt(monkeypatch, owner, method, lambda _: True)
    with pytest.raises(KeyboardInterrupt):
        ulmfit.pretrain("text.txt", "lm")
    Path("text.txt").write_text(Path("text.txt").read_text().replace("cat", "zebra"))
    ulmfit.pretrain("text.txt", "lm")
    assert {"cat", "zebra"} & set(network("lm").vocabulary.words) == {"zebra"}


def test_held_out_text_stays_out_of_training_wherever_it_recurs():
    Path("valid.txt").write_text("held out words\n")
    Path("more.jsonl").write_text('{"text": "Held out words"}\n' * 5)
    ulmfit.pretrain(["text.txt", "more.jsonl"], "lm", valid="valid.txt", epochs=0.1)
    assert "held" not in network("lm").vocabulary.words


def test_text_marked_as_held_out_and_the_runs_own_files_are_not_part_of_a_corpus(monkeypatch):
    Path("test").mkdir()
    Path("test/review.txt").write_text("zebra zebra\n")
    Path("marked.csv").write_text("text,split\nfirst,train\ntiger tiger,test\nhorse horse,train\n")
    stop_at_a_checkpoint(monkeypatch, corpus=".")
    ulmfit.pretrain(".", "lm")
    assert {"zebra", "tiger", "horse", "vocab_size"} & set(network("lm").vocabulary.words) == {"horse"}


def test_a_dataframe_or_loaded_data_is_a_corpus(reviews):
    assert ulmfit.pretrain(reviews[["text"]], "all")["tokens"] > ulmfit.pretrain(ulmfit.load(reviews), "some")["tokens"]


def test_a_diverged_run_can_be_repeated_with_a_lower_rate():
    with pytest.raises(ulmfit.DivergedError):
        ulmfit.pretrain("text.txt", "lm", lr=5)
    assert ulmfit.pretrain("text.txt", "lm")["perplexity"] < 30


def prepare(name, folder):
    Path(folder).mkdir()
    return corpus.Corpus.prepare([FileTexts(Path(name))], [], Vocabulary(), 100, Path(folder).resolve())


def test_blocks_and_workers_give_the_tokenizers_own_stream(monkeypatch):
    monkeypatch.setattr(corpus, "BLOCK_CHARACTERS", 300)
    monkeypatch.setattr(corpus, "PARALLEL_BYTES", 0)
    prepared = prepare("text.txt", "work")
    expected = prepared.vocabulary.encode_texts(Path("text.txt").read_text().splitlines())
    assert prepared.valid.tolist() == expected[0].tolist()
    assert prepared.train[:].tolist() == np.concatenate(expected[1:]).tolist()


def test_memory_does_not_grow_with_the_corpus(monkeypatch):
    monkeypatch.setattr(corpus, "BLOCK_CHARACTERS", 20_000)
    peaks = []
    for run, copies in enumerate((10, 10, 100)):  # The first run fills the tokenizer's cache.
        Path("long.txt").write_text(Path("text.txt").read_text() * copies)
        tracemalloc.start()
        prepare("long.txt", f"work{run}")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"corpus": "absent.txt"}, "no file"),
        ({"minutes": 0}, "minutes must be above 0"),
        ({"valid": "text.txt"}, "more distinct lines"),
        ({"out": "text.txt"}, "will not be replaced"),
        ({"lr": 1e4}, "diverged"),
    ],
)
def test_a_bad_request_saves_no_model(settings, message):
    with pytest.raises(UsageError, match=message):
        ulmfit.pretrain(**{"corpus": "text.txt", "out": "lm", **settings})
    assert not Path("lm").exists()


def test_it_can_go_on_from_an_earlier_model_and_add_words(reviews, tiny_backward):
    ulmfit.pretrain(reviews, "adapted", pretrained=tiny_backward, lr=1e-9)
    start, adapted = (storage.load(Path(folder)).members[0] for folder in (tiny_backward, "adapted"))
    known = len(start.vocabulary)
    assert (adapted.vocabulary.words[:known], adapted.vocabulary.backward) == (start.vocabulary.words, True)
    assert "lovely" in adapted.vocabulary.words[known:]
    for name, weights in start.weights.items():
        torch.testing.assert_close(adapted.weights[name][: len(weights)], weights)
