import csv
import re
from dataclasses import replace
from pathlib import Path

import pytest
from made_up import records

from ulmfit import Comparison, Recipe, Stage, UsageError

MISTAKES = {"last": [40, 42, 44], "full": [9, 14, 10], "ulmfit": [10, 12, 8]}


@pytest.fixture
def runs():
    return Comparison.of(records(MISTAKES))


def test_the_table_of_a_worked_example(runs):
    table = runs.table()
    assert list(table["error"]) == pytest.approx([21, 5.5, 5])
    assert list(table["gap"][:2]) == pytest.approx([16, 0.5])
    assert list(table["verdict"]) == ["worse", "inconclusive", "reference"]
    assert list(table["seconds"]) == [11] * 3
    assert list(runs.table("last", "test")["gap"][1:]) == pytest.approx([-31, -32])


def test_more_rows_widen_an_interval(runs):
    few, many = runs.only(recipes=["last", "ulmfit"]).table().iloc[0], runs.table().iloc[0]
    assert many["low"] < few["low"] < few["high"] < many["high"]


def test_a_gap_is_over_the_seeds_that_both_rows_have():
    runs = Comparison.of(records({"full": [20], "ulmfit": [10, 100]}))
    assert runs.table()["gap"][0] == pytest.approx(5)
    assert "With one seed" in repr(runs)


def test_without_ulmfit_the_first_row_is_the_reference():
    assert Comparison.of(records({"last": [3], "full": [2]})).reference == "last"


def test_each_data_set_has_its_own_reference_and_published_figure():
    slot = {"experiment": "table7", "scale": "laptop"}
    runs = Comparison.of(records(MISTAKES, **slot) + records({"full": [30], "ulmfit": [2]}, data="imdb", **slot))
    table = runs.table()
    assert table["gap"][3] == pytest.approx(14)
    assert list(table["paper"]) == [16.09, 6.86, 5.69, 6.87, 5.00]
    assert runs.to_json()["runs"][0]["paper"] == {"accuracy": 0.8391, "error_percent": 16.09}


def test_each_format_holds_the_table(runs):
    for name in ("t.md", "t.csv", "t.tex"):
        runs.save(name)
        runs.save(name)
    assert "| trec6 | last | 21.00 | +16.00 |" in Path("t.md").read_text()
    assert "trec6 & last & 21.00 & +16.00 &" in Path("t.tex").read_text()
    assert [row["error"] for row in csv.DictReader(Path("t.csv").read_text().splitlines())] == ["21", "5.5", "5"]


def test_a_users_names_stay_text_in_every_format():
    name = r"=<b>a|b_$\x$ 100%&"
    runs = Comparison.of(records({name: [1], "_ulmfit": [2]}, data=name))
    for path in ("t.md", "t.csv", "t.tex", "t.html"):
        runs.save(path)
    assert next(csv.DictReader(Path("t.csv").read_text().splitlines()))["recipe"] == f"'{name}"
    assert r"=\<b\>a\|b\_\$\\x\$ 100%\&" in Path("t.md").read_text()
    assert r"=\textless{}b\textgreater{}a\textbar{}b\_\$\textbackslash x\$ 100\%\&" in Path("t.tex").read_text()
    assert "<b>" not in Path("t.html").read_text()
    assert len(runs.plot_time().axes[0].get_legend().texts) == 2


def test_the_page_needs_no_other_file(runs):
    runs.save("report.html")
    sources = re.findall(r'(?:src|href)="([^,]*)', Path("report.html").read_text())
    assert sources == ["data:image/svg+xml;base64"] * 5


@pytest.mark.parametrize(("name", "start"), [("p.png", b"\x89PNG"), ("p.svg", b"<?xml"), ("p.pdf", b"%PDF")])
def test_a_plot_is_saved_in_the_format_of_its_name(runs, name, start):
    runs.save(name, "curves")
    runs.save(name, "time")
    assert Path(name).read_bytes().startswith(start)


@pytest.mark.parametrize("name", ["mine.csv", "mine.md", "mine.tex", "mine.html", "mine.pdf", "mine.png", "mine.svg"])
def test_a_file_that_is_not_ours_is_not_replaced(runs, name):
    Path(name).write_text("mine\n")
    with pytest.raises(UsageError, match="would overwrite"):
        runs.save(name)
    assert Path(name).read_text() == "mine\n"


def test_records_of_format_1_still_open():
    runs = Comparison.load(Path(__file__).parents[1] / "format-1" / "runs")
    for record in runs.records:
        assert record.error("valid") == pytest.approx(100 * (1 - record.valid["accuracy"]))
        # If today's recipe with these settings had another key, every stored run would be done again.
        settings = record.setup.settings
        today = Recipe(**settings | {name: Stage(**settings[name]) for name in ("classifier", "lm")}).to_json()
        assert replace(record.setup, settings=today).key == record.setup.key
    runs.save("report.html")
    assert Path("report.html").read_text().count("<figure>") == 5
