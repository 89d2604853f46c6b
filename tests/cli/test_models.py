import json
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from ulmfit.data.catalog import bundled_path


def test_check_describes_the_data(run):
    Path("a.csv").write_text("note,team\ngood film,x\n\nGood  film,y\nbad film,x\ndull film,y\n")
    assert "rows 2, 4 (x, y): good film" in run("check", "a.csv").out
    assert json.loads(run("check", "a.csv", "--json").out)["columns"] == {"text": "note", "label": "team"}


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
        ("train trec6 --lr -0.1", "above 0"),
        ("train trec6 --recipe ulmfti", "Did you mean ulmfit"),
        ("train one.csv", "two classes"),
        ("train empty.csv", "no rows"),
        ("train picture.csv", "not text"),
        ("predict . text", "not a model folder"),
        ("predict cut text", "damaged"),
        ("predict absent text --out mine.csv", "would overwrite"),
    ],
)
def test_a_mistake_exits_with_2_and_one_message(run, arguments, message):
    Path("mine.csv").write_text("gene,label,p_value\nmine,x,1\n")
    Path("one.csv").write_text("text,label\na,x\nb,x\n")
    Path("empty.csv").touch()
    plt.figure().savefig("picture.csv", format="png")
    Path("cut").mkdir()
    Path("cut/model.json").write_text('{"ulmfit_format": 2, "ki')
    printed = run(*arguments.split(), status=2)
    assert printed.out == ""
    assert message in printed.err
    assert printed.err.count("\n") == 1


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"torch", "pandas", "numpy"}),
        (["report", bundled_path("results") / "table4", "--out", "table.md"], {"torch", "sklearn"}),
    ],
)
def test_a_light_command_does_not_import_the_heavy_libraries(arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "ulmfit", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "pretrain" in done.stdout
    assert not unwanted & {line.split("|")[-1].strip() for line in done.stderr.splitlines()}


def test_train_takes_several_sources_and_the_transfer_flags(run, reviews, tiny):
    reviews[:40].to_csv("a.csv", index=False)
    reviews[40:].to_csv("b.csv", index=False)
    Path("new.txt").write_text("\n".join(f"volcano {text}" for text in reviews["text"]))
    flags = ["--pretrained", tiny, "--epochs", 1, "--lm-epochs", 1, "--unlabelled", "new.txt", "--nearness", "weight"]
    flags += ["--adapt-on", "new.txt", "--select", "knn", "--k", 2, "--self-label", "self", "--rounds", 1]
    assert json.loads(run("train", "a.csv", "b.csv", *flags, "--json").out)["valid"]["n"] == 8
    recipe = json.loads(Path("a-model/model.json").read_text())["recipe"]
    assert (recipe["adapt_on"], recipe["k"], recipe["confidence"], recipe["tasks"]) == (["new.txt"], 2, 0.9, None)
