from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

import ulmfit
from ulmfit import Recipe, UsageError
from ulmfit.transfer import adaptation, neighbours
from ulmfit.transfer.adaptation import domain_text


def adapted_on(data, corpus, seed=0, **settings):
    recipe = Recipe.named(adapt_on=pd.DataFrame({"text": corpus}), **settings)
    return list(domain_text(ulmfit.load(data), recipe, seed).language_model_rows()["text"])


@pytest.mark.parametrize("k", [1, 7])
def test_the_neighbours_are_those_of_a_full_search(k, monkeypatch):
    random = np.random.default_rng(0)
    texts = [" ".join(f"w{word}" for word in random.integers(0, 600, random.integers(5, 25))) for _ in range(1030)]
    queries, corpus = texts[:30], texts[30:]
    monkeypatch.setattr(neighbours, "PAIRS_AT_ONCE", 1)
    tfidf = TfidfVectorizer(sublinear_tf=True).fit(texts)
    cosines = (tfidf.transform(queries) @ tfidf.transform(corpus).T).toarray()
    found, total = neighbours.nearest(queries, corpus, k)
    assert (list(found), total) == (sorted(set(np.argsort(-cosines)[:, :k].ravel())), 1000)


def test_knn_takes_the_domain_and_its_control_as_many_at_random(reviews):
    corpus = [*(f"a lovely and awful film {n}" for n in range(20)), *(f"magma cools to basalt {n}" for n in range(80))]
    near = adapted_on(reviews, corpus, select="knn", k=10)
    control, other = (adapted_on(reviews, corpus, seed, select="random", k=10) for seed in (0, 1))
    assert len(near) == len(control) >= 10 and all("film" in text for text in near)
    assert control != other and any("magma" in text for text in control)


def test_held_out_text_is_not_adapted_on_whole_or_in_passages(table):
    long = " ".join(f"secret{n}" for n in range(700))
    data = table((["a b", "c d"], "x", "train"), (["Held out", "Two\nlines"], "x", "valid"), ([long], "x", "test"))
    assert adapted_on(data, ["held  OUT", "lines", long, "fine", "fine"]) == ["fine"]


def test_adapting_on_the_right_domain_lowers_the_tasks_perplexity(reviews, quick, texts_with):
    def perplexity(corpus):
        model = ulmfit.train(reviews, adapt_on=pd.DataFrame({"text": corpus}), adapt_epochs=3, adapt_lr=0.05, **quick)
        assert model.details["recipe"]["adapt_on"] == "a table"
        return model.history.scores()["perplexity"][2]

    assert 2 * perplexity(texts_with(300, ["good", "bad"])) < perplexity([f"volcano {n} volcano" for n in range(300)])


def test_rows_share_the_adapted_model_and_a_changed_corpus_is_run_again(reviews, quick, capsys):
    Path("domain.txt").write_text("\n".join(f"the film was very {'good ' * n}" for n in range(40)))
    rows = {"dapt": Recipe.named(lm="none"), "both": "ulmfit"}

    def tunings():
        runs = ulmfit.compare({"reviews": reviews}, rows, 1, adapt_on=Path("domain.txt").resolve(), **quick)
        assert not runs.missing and runs.records[0].setup.settings["adapt_on"].startswith("domain.txt (")
        return capsys.readouterr().err.count("Tuning the domain's")

    assert [tunings(), tunings()] == [1, 0]
    Path("domain.txt").write_text(Path("domain.txt").read_text() + "\nthe plot")
    assert tunings() == 1


def test_too_much_text_is_refused(reviews, monkeypatch):
    monkeypatch.setattr(adaptation, "MOST_CHARACTERS", 10)
    with pytest.raises(UsageError, match="--select knn"):
        adapted_on(reviews, ["one text", "and another"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"select": "knn"}, "--select needs --adapt-on"),
        ({"adapt_on": "a", "k": 5}, "--k needs --select"),
        ({"adapt_epochs": 2}, "need --adapt-on"),
        ({"self_label": "three"}, "one of self, co, tri"),
        ({"self_label": "tri", "confidence": 0.5}, "needs --self-label self or co"),
        ({"nearness": "select", "keep": 2}, "keep must be"),
        ({"tasks": ["a"], "self_label": "self"}, "does not go with"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(settings, message):
    with pytest.raises(UsageError, match=message):
        Recipe.named(**settings)


@pytest.mark.parametrize(
    "content",
    [
        "text\tlabel\nheld out\tx\nfine\ty\n",
        "label,text,split\nx,held out,\ny,kept back,test\ny,fine,\n",
        "label|text\nx|held out\ny|fine\n",
        '{"text": "held out", "label": "x"}\n{"text": "fine"}\n',
        "held out\tx\nfine",
    ],
)
def test_a_table_that_is_saved_as_plain_text_gives_no_held_out_text(table, content):
    Path("corpus.txt").write_text(content)
    data = ulmfit.load(table((["a b", "c d"], "x", "train"), (["held out"], "x", "valid")))
    assert list(domain_text(data, Recipe.named(adapt_on="corpus.txt"), 0).language_model_rows()["text"]) == ["fine"]
