"""Our own runs of the experiments, and the pages that report them."""

import shutil
from itertools import product
from pathlib import Path

import pytest

import ulmfit
from ulmfit.data.catalog import bundled_path

NAMES = ["table2", "table4", "table5", "table6", "table7", "figure4"]
DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "results.md").read_text(encoding="utf-8")


def assert_reported(table, page):
    for row in table.itertuples():
        cells = [f"| `{row.recipe}` |", f"| {row.error:.2f} |"]
        if row.verdict != "reference":
            cells.append(f"| {row.gap:+.2f} ({row.low:+.2f} to {row.high:+.2f}), {row.verdict} |")
        assert any(all(cell in line for cell in cells) for line in page.splitlines()), cells


@pytest.mark.parametrize(
    ("names", "data"),
    [
        ([*NAMES, "figure3", "table7-fair"], "trec6"),
        ([*NAMES[1:], "figure3"], "imdb-sample"),
        (["tune-or-not"], None),
    ],
)
def test_the_records_are_whole_and_of_todays_data_weights_and_settings(names, data):
    for name in names:
        shutil.copytree(bundled_path("results") / name, Path("runs", name))
    found = ulmfit.reproduce_several(names, data=data, dry_run=True)
    assert {name: runs.missing for name, runs in found.items()} == {name: [] for name in names}


@pytest.mark.parametrize(
    ("name", "data"),
    [
        *product(NAMES, ["trec6"]),
        *product(NAMES[1:], ["imdb-sample"]),
        *product(["table2", "table7"], ["imdb"]),
    ],
)
def test_the_results_page_has_each_rows_errors_and_gaps(name, data):
    runs = ulmfit.Comparison.bundled(name).only(data)
    for split in ("valid", "test"):
        assert_reported(runs.table(split=split), PAGE)


@pytest.mark.parametrize("name", ["adaptation", "domains", "multitask", "tune-or-not"])
def test_the_transfer_page_has_each_rows_error_and_gap(name):
    assert_reported(ulmfit.Comparison.bundled(name).table(), (DOCS / "transfer.md").read_text(encoding="utf-8"))


@pytest.mark.parametrize(("data", "sizes"), [("trec6", 5), ("imdb-sample", 4)])
def test_the_results_page_has_figure_3s_errors(data, sizes):
    def cell(errors):
        return f"{errors.mean():.1f} ({', '.join(f'{error:.1f}' for error in errors)})"

    runs = ulmfit.Comparison.bundled("figure3").only(data).runs()
    cells = runs.pivot_table("error", "train_rows", "recipe", cell, sort=False)
    assert cells.shape == (sizes, 3)
    for labels, *row in cells.itertuples():
        assert f"| {labels:,} | {' | '.join(row)} |" in PAGE


def test_the_results_page_has_each_seed_and_gap_of_the_fair_table():
    runs = ulmfit.Comparison.bundled("table7-fair")
    assert_reported(runs.table(), PAGE)
    errors = runs.runs().groupby("recipe")["error"]
    assert errors.ngroups
    for recipe, by_seed in errors:
        assert f"| `{recipe}` | {', '.join(f'{error:.1f}' for error in by_seed)} |" in PAGE
