import json
from pathlib import Path

import pytest


@pytest.fixture
def flags(reviews, tiny):
    reviews.rename(columns={"text": "review"}).to_csv("reviews.csv", index=False)
    return ["--text", "review", "--pretrained", tiny, "--epochs", 2, "--lm-epochs", 1]


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ([], ["valley", "slide", "steep", "minimum"]),
        (["--language-model"], ["valley", "slide", "steep", "minimum"]),
        (["--method", "linear", "--steps", 20], ["base", "max"]),
    ],
)
def test_lr_find_prints_its_suggestions_and_writes_its_plot(run, flags, options, names):
    found = json.loads(run("lr-find", "reviews.csv", *flags, *options, "--json").out)
    assert list(found["suggestions"]) == names
    assert Path(found["plot"]).read_bytes().startswith(b"\x89PNG")


def test_report_repeats_what_compare_printed(run, flags):
    command = ["compare", "films=reviews.csv", *flags, "--recipes", "full,ulmfit", "--seeds", "4,7", "--json"]
    assert [each["status"] for each in json.loads(run(*command, "--dry-run").out)["runs"]] == ["to do"] * 4
    compared = json.loads(run(*command).out)
    assert [(each["data"], each["recipe"], each["seed"], each["valid"]["n"]) for each in compared["runs"]] == [
        ("films", recipe, seed, 8) for recipe in ("full", "ulmfit") for seed in (4, 7)
    ]
    assert json.loads(run("report", "runs", "--json").out) == compared
    assert "<table" in Path("runs/report.html").read_text()
    assert "inconclusive" in run("report", "runs", "--out", "drift.svg", "--plot", "drift").out


def test_a_failed_run_exits_with_1_and_can_still_be_reported(run, flags):
    assert "diverged" in run("compare", "reviews.csv", *flags, "--lr", "1e30", "--seeds", 1, status=1).out
    run("report", "runs")
    assert "diverged" in Path("runs/report.html").read_text()


def test_reproduce_gives_the_papers_figure_for_each_row(run):
    command = "reproduce table7 --data trec6 --recipes last,freez+clr --seeds 1 --dry-run --json"
    runs = json.loads(run(*command.split()).out)["runs"]
    assert [each["paper"] for each in runs] == [{"accuracy": 0.8391, "error_percent": 16.09}, None]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("lr-find trec6 --out plot.jpg", ".png"),
        ("compare trec6 --seeds many", "--seeds"),
        ("compare trec6 --lr fast", "A rate must be a number"),
        ("compare trec6 trec6", "one name"),
        ("reproduce table9", "table9"),
        ("report absent", "no folder"),
        ("report .", "no records"),
    ],
)
def test_a_mistake_exits_with_2_and_one_message(run, arguments, message):
    printed = run(*arguments.split(), status=2)
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert message in printed.err


def test_distance_prints_each_pair_and_draws_a_heat_map(run, reviews, tiny):
    reviews.to_csv("a.csv", index=False)
    Path("b.txt").write_text("volcano erupts\nlava flows")
    found = json.loads(run("distance", "a.csv", "hot=b.txt", "--pretrained", tiny, "--json").out)
    (pair,) = found["pairs"]
    assert (pair["a"], pair["b"], pair["overlap"], pair["js"]) == ("a.csv", "hot", 0, pytest.approx(1))
    assert Path(found["plot"]).is_file()


def test_labs_copies_the_notebooks_and_never_replaces_a_students_work(run):
    copied = json.loads(run("labs", "course", "--json").out)["copied"]
    assert {"README.md", "01_ulmfit.ipynb"} < {Path(file).name for file in copied}
    Path("course/01_ulmfit.ipynb").write_text("my answers")
    assert "left alone" in run("labs", "course").err and Path("course/01_ulmfit.ipynb").read_text() == "my answers"
