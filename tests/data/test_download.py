import ast
import dataclasses
from pathlib import Path

import fastai.data
import pytest
from fastai.data.external import URLs

import ulmfit
from ulmfit import UsageError
from ulmfit.data import catalog
from ulmfit.data.download import cache_folder

NEWS = {
    "ag_news_csv/classes.txt": "World\nSports\n",
    "ag_news_csv/train.csv": '"1","Talks","They met."\n"2","Final","They ""won""."\n',
    "ag_news_csv/test.csv": '"2","Draw","No goals."\n',
}
IMDB = {"train/pos/1.txt": "good", "train/neg/2.txt": "bad", "test/neg/3.txt": "poor", "README": "about"}


@pytest.fixture
def publish(server, monkeypatch):
    def publish(name, files):
        archive = server.publish(Path(catalog.ARCHIVES[name].url).name, files)
        monkeypatch.setitem(catalog.ARCHIVES, name, archive)
        return archive

    return publish


def test_addresses_and_checks_are_fastais():
    checks = ast.literal_eval((Path(fastai.data.__file__).parent / "download_checks.py").read_text())
    urls = [URLs.IMDB, URLs.AG_NEWS, URLs.DBPEDIA, URLs.YELP_REVIEWS_POLARITY, URLs.YELP_REVIEWS, URLs.WIKITEXT]
    assert list(map(dataclasses.astuple, catalog.ARCHIVES.values())) == [(url, *checks[url]) for url in urls]


@pytest.mark.parametrize("name", ["ag-news", "dbpedia"])
def test_titled_sets_are_downloaded_once(publish, server, capsys, name):
    publish(name, NEWS)
    for _ in range(2):
        assert ulmfit.load(name).to_frame().to_numpy().tolist() == [
            ["xxfld 1 Talks xxfld 2 They met.", "World", "train"],
            ['xxfld 1 Final xxfld 2 They "won".', "Sports", "train"],
            ["xxfld 1 Draw xxfld 2 No goals.", "Sports", "test"],
        ]
    assert ulmfit.load(name).layout.marked("No goals.") == "xxfld 1 xxfld 2 No goals."
    assert server.requests == 1
    assert "Downloading" in capsys.readouterr().err


@pytest.mark.parametrize(("name", "labels"), [("yelp-bi", ["pos", "neg"]), ("yelp-full", ["2", "1"])])
def test_yelp(publish, name, labels):
    publish(name, {"yelp/train.csv": '"2","Nice"\n', "yelp/test.csv": '"1","Cold"\n'})
    frame = ulmfit.load(name).to_frame()
    assert (list(frame["text"]), list(frame["label"])) == (["Nice", "Cold"], labels)


def test_imdbs_unlabelled_reviews_feed_the_language_model(publish):
    publish("imdb", {f"imdb/{name}": text for name, text in (IMDB | {"unsup/4.txt": "odd"}).items()})
    data = ulmfit.load("imdb")
    assert data.classes == ["neg", "pos"]
    assert sorted(data.language_model_rows()["text"]) == ["bad", "good", "odd"]


def test_the_authors_imdb_archive_in_the_cache_needs_no_download(publish, server):
    publish("imdb", {f"aclImdb/{name}": text for name, text in (IMDB | {"train/unsup/4.txt": "odd"}).items()})
    cache_folder().mkdir()
    (cache_folder() / "aclImdb_v1.tar.gz").write_bytes(server.files["imdb.tgz"])
    assert list(ulmfit.load("imdb").rows("unlabelled")["text"]) == ["odd"]
    assert server.requests == 0


def test_wikitext_is_a_corpus_without_its_test_articles(publish):
    articles = "".join(f'" = Title {number} = \n the cat sat"\n' for number in range(30))
    publish("wikitext-103", {"wikitext-103/train.csv": articles, "wikitext-103/test.csv": '"zebra zebra"\n'})
    assert len(ulmfit.load("wikitext-103").rows("unlabelled")) == 30
    ulmfit.pretrain("wikitext-103", "lm")
    manifest = Path("lm/model.json").read_text()
    assert '"cat"' in manifest
    assert "zebra" not in manifest


def test_an_interrupted_download_leaves_nothing_and_can_be_repeated(publish, server):
    publish("ag-news", NEWS)
    server.hang_up = True
    with pytest.raises(UsageError, match="Could not download"):
        ulmfit.load("ag-news")
    assert list(cache_folder().iterdir()) == []
    server.hang_up = False
    assert len(ulmfit.load("ag-news")) == 3


def test_a_download_that_fails_its_check_is_thrown_away(publish, server):
    publish("ag-news", NEWS)
    server.files["ag_news_csv.tgz"] = server.files["ag_news_csv.tgz"][::-1]
    with pytest.raises(UsageError, match="failed its check"):
        ulmfit.load("ag-news")
    assert list(cache_folder().iterdir()) == []


def test_offline_the_message_says_where_to_put_the_archive(publish, server):
    archive = publish("ag-news", NEWS)
    server.stop()
    with pytest.raises(UsageError, match=archive.url) as error:
        ulmfit.load("ag-news")
    place = Path(str(error.value).rpartition("put it at ")[2])
    place.write_bytes(server.files["ag_news_csv.tgz"][:-6])
    with pytest.raises(UsageError, match="damaged"):
        ulmfit.load("ag-news")
    place.write_bytes(server.files["ag_news_csv.tgz"])
    assert len(ulmfit.load("ag-news")) == 3
