"""Our own runs of the paper's experiments, and the page that reports them."""

import shutil
from pathlib import Path

import pytest

import ulmfit
from ulmfit.data.catalog import bundled_path

NAMES = ["table2", "table4", "table5", "table6", "table7", "figure4"]
PAGE = (Path(__file__).parents[2] / "docs/results.md").read_text(encoding="utf-8")


def test_the_records_are_whole_and_of_todays_data_weights_and_settings():
    for name in NAMES:
        shutil.copytree(bundled_path("results") / name, Path("runs", name))
    found = ulmfit.reproduce_several(NAMES, data="trec6", dry_run=True)
    assert {name: runs.missing for name, runs in found.items()} == {name: [] for name in NAMES}


@pytest.mark.parametrize("name", NAMES)
def test_the_results_page_has_each_rows_errors_and_gaps(name):
    runs = ulmfit.Comparison.bundled(name).only("trec6")
    for split in ("valid", "test"):
        for row in runs.table(split=split).itertuples():
            cells = [f"| `{row.recipe}` |", f"| {row.error:.2f} |"]
            if row.verdict != "reference":
                cells.append(f"| {row.gap:+.2f} ({row.low:+.2f} to {row.high:+.2f}), {row.verdict} |")
            assert any(all(cell in line for cell in cells) for line in PAGE.splitlines()), cells


def test_the_results_page_has_figure_3s_errors():
    def cell(errors):
        return f"{errors.mean():.1f} ({', '.join(f'{error:.1f}' for error in errors)})"

    cells = ulmfit.Comparison.bundled("figure3").runs().pivot_table("error", "train_rows", "recipe", cell, sort=False)
    assert cells.shape == (5, 3)
    for labels, *row in cells.itertuples():
        assert f"| {labels:,} | {' | '.join(row)} |" in PAGE
