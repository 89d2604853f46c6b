"""Runs the manual's examples as they are written, with tiny stand-ins for the files and models that they name."""

import doctest
import re
import shlex
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
import tiny_transformers
from conftest import FILLER, save_tiny
from typer.testing import CliRunner

import ulmfit
from ulmfit import tuning
from ulmfit.cli import app
from ulmfit.data import catalog
from ulmfit.experiments import compare, estimate, reproduce
from ulmfit.models.architecture import SIZES
from ulmfit.stages import fit_stage
from ulmfit.starting_points import starting_point

ROOT = Path(__file__).parents[1]
# `mini.md` has only the commands that made the bundled weights.
PAGES = [
    ROOT / "README.md",
    ROOT / "notebooks/README.md",
    *sorted(set(ROOT.glob("docs/*.md")) - {ROOT / "docs/mini.md"}),
]
TABLES = "tickets.xlsx new.xlsx questions.xlsx last-month.xlsx books.csv dvd.csv electronics.csv new-task.csv"
CORPORA = "inbox.txt reviews.txt articles.txt articles/a.txt manuals/a.txt"
# The two studies are pinned to encoders of full size, and `imdb` is a download.
DRY_RUNS = {name: ["--dry-run"] for name in ("table7-distilbert", "encoders", "imdb")}
SHORTENING = {"pretrain": ["--epochs", "1"], **DRY_RUNS}


def examples(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def commands(block):
    """Those of ulmfit's own that need no cluster and no published data."""
    for line in re.split(r"\n|&&", block):
        words = shlex.split(line, comments=True)
        if words[:1] == ["ulmfit"] and not re.search(r"--scheduler|reproduce.*(--data.*){2}", line):
            yield [*words[1:], *(option for word in words for option in SHORTENING.get(word, []))]


@pytest.fixture
def names(monkeypatch, tmp_path, reviews):
    """Writes the stand-ins, and gives the variables that examples take for granted."""
    bundle = tmp_path / "bundle"
    bundle.mkdir()
    save_tiny(bundle / "mini", False, "bank")
    save_tiny(bundle / "mini-backward", True, "bank")
    (bundle / "results").symlink_to(catalog.bundled_path("results"))
    for name in catalog.BUNDLED:
        reviews.assign(split=["train", "train", "train", "test", "train"] * 16).to_csv(
            bundle / f"{name}.csv.xz", index=False
        )
    monkeypatch.setattr(catalog, "files", lambda _: bundle)
    monkeypatch.setitem(SIZES, "mini", starting_point("mini").architecture)
    tiny_transformers.save(Path("distilbert/distilbert-base-uncased"), [*FILLER, "bank"])

    def other(word):
        return reviews.assign(text=reviews["text"] + f" {word}")

    other("it").set_axis(["body", "team"], axis=1).to_csv("tickets.csv", index=False)
    reviews.assign(label=["neg", "pos", "neutral", "pos"] * 20).to_csv("reviews-with-neutral.csv", index=False)
    for name, word in zip(TABLES.split(), FILLER, strict=False):
        getattr(pd.concat([other(word), other(f"{word} {word}")]), "to_csv" if name.endswith("csv") else "to_excel")(
            name, index=False
        )
    for name in map(Path, CORPORA.split()):
        name.parent.mkdir(exist_ok=True)
        name.write_text("\n".join(other("volcano")["text"]))
    for name in ("more.jsonl.gz", "forums.jsonl.gz"):
        other("magma")[["text"]].to_json(name, orient="records", lines=True)

    def briefly(learn, stage, callbacks):
        fit_stage(
            learn, replace(stage, epochs=6 if stage.thawing == "chain-thaw" else 1, every=0.1, patience=None), callbacks
        )

    monkeypatch.setattr(tuning, "fit_stage", briefly)
    monkeypatch.setattr(estimate, "measure_pace", lambda *_: estimate.Pace(1, 1))
    for module in (compare, reproduce):
        monkeypatch.setattr(module, "seed_list", lambda _: [0])
    learn = ulmfit.classifier_learner(reviews)
    learn.fit(1)
    for name in ("trec6-model", "reviews-model"):
        ulmfit.Classifier.from_learner(learn).save(name)
    return {
        "ulmfit": ulmfit,
        "pd": pd,
        "learn": learn,
        "texts": list(reviews["text"]),
        "labels": list(reviews["label"]),
    }


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "ulmfit" in str(examples(page))], ids=lambda page: page.stem
)
def test_a_pages_examples_run(page, names):
    for language, block in examples(page):
        if block.startswith(">>>"):
            test = doctest.DocTestParser().get_doctest(block, names, page.name, None, None)
            assert doctest.DocTestRunner().run(test).failed == 0
        elif language == "python":
            exec(block, names)
        for words in commands(block) if language == "sh" else ():
            result = CliRunner().invoke(app, words)
            assert result.exit_code == 0, f"ulmfit {shlex.join(words)}\n{result.output}{result.exception!r}"
