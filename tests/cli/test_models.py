import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest


@pytest.fixture
def trained(run, reviews, tiny):
    """The JSON from training `reviews-model`."""
    reviews.assign(split=["train"] * 60 + ["test"] * 20).rename(columns={"text": "review"}).to_csv("reviews.csv")
    options = ["--text", "review", "--pretrained", tiny, "--epochs", 2, "--lm-epochs", 1, "--json"]
    return json.loads(run("train", "reviews.csv", *options).out)


def test_evaluate_repeats_the_test_score_of_train(run, trained):
    assert (trained["valid"]["n"], trained["test"]["n"], trained["model"]) == (6, 20, "reviews-model")
    assert json.loads(run("evaluate", "reviews-model", "reviews.csv", "--json").out) == trained["test"]
    assert "on 80 texts" in run("evaluate", "reviews-model", "reviews.csv", "--split", "all").out


def test_predict_prints_a_line_for_each_text_in_order(run, trained, reviews):
    Path("lines.txt").write_text("bad\n\ngood\n")
    lines = run("predict", "reviews-model", "first", "--file", "lines.txt", "--json").out.splitlines()
    answers = list(map(json.loads, lines))
    assert [answer["text"] for answer in answers] == ["first", "bad", "", "good"]
    for answer in answers:
        assert answer["probabilities"][answer["label"]] == max(answer["probabilities"].values())
    plain = run("predict", "reviews-model", "--file", "reviews.csv").out.splitlines()
    assert [line.split("\t")[2] for line in plain] == list(reviews["text"])


def test_a_text_written_to_a_spreadsheet_stays_text(run, trained):
    run("predict", "reviews-model", "first try", "--out", "labels.csv")
    run("predict", "reviews-model", "--out", "labels.csv", "--", "=1+1", "-1+1", "-1", "plain, text")
    table = pd.read_csv("labels.csv")
    assert list(table.columns) == ["text", "label", "p_neg", "p_pos"]
    assert list(table["text"]) == ["'=1+1", "'-1+1", "-1", "plain, text"]


def test_pretrain(run, reviews):
    reviews.to_csv("corpus.csv.gz")
    result = json.loads(run("pretrain", "corpus.csv.gz", "--out", "lm", "--json").out)
    assert 1 < result["perplexity"] < 100
    assert result["tokens"] > 400


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train absent.csv", "absent.csv"),
        ("train trec6 --recipe fancy", "fancy"),
        ("train trec6 --batch-size 1", "at least 2"),
        ("train trec6 --out mine.csv", "will not be replaced"),
        ("predict absent text", "no model folder absent"),
        ("predict absent", "nothing to label"),
        ("predict absent text --out mine.csv", "would overwrite"),
    ],
)
def test_a_mistake_exits_with_2_and_one_message(run, arguments, message):
    Path("mine.csv").write_text("text\nmine\n")
    printed = run(*arguments.split(), status=2)
    assert printed.out == ""
    assert message in printed.err
    assert printed.err.count("\n") == 1


def test_help_does_not_import_the_heavy_libraries():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "ulmfit", "--help"], capture_output=True, text=True
    )
    assert "pretrain" in done.stdout
    assert not {"torch", "pandas", "numpy"} & {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
