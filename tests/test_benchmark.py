"""The benchmark runs, and its table is worked out correctly. No speed is tested."""

import importlib
import json
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[1] / "scripts" / "benchmark.py"


def test_both_sides_run_and_a_logged_run_is_resumed(reviews):
    reviews.to_csv("reviews.csv", index=False)
    options = "--rows short --sizes mini --short reviews.csv --autocast-repeats 0 --log log.jsonl --repeats"

    def table(repeats):
        command = [sys.executable, SCRIPT, *options.split(), str(repeats)]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    assert "| `mini` | 80 |" in table(1)
    stock, ours = map(json.loads, Path("log.jsonl").read_text().splitlines())
    times = [(stock, [9, 30, 6]), (ours, [2, 1, 3])]
    runs = [run | {"repeat": i, "seconds": value} for run, values in times for i, value in enumerate(values)]
    Path("log.jsonl").write_text("\n".join(map(json.dumps, runs)))
    assert "| 9 (6-30) | 2 (1-3) | **4.50** |" in table(3)


@pytest.mark.parametrize("copied", [False, True])
def test_growth_is_measured_on_ten_times_the_words(reviews, monkeypatch, copied):
    monkeypatch.syspath_prepend(SCRIPT.parent)
    scaling = importlib.import_module("scaling")
    monkeypatch.setattr(
        scaling, "measure", lambda side, job, _: {"seconds": job.copies * len(job.texts), "memory": 1e9}
    )
    reviews.assign(text=[f"review number {i}" for i in range(len(reviews))]).to_csv(f"{copied}.csv", index=False)
    row = scaling.growth(scaling.Row("Work", "predict_all", "many", {"mini": 4}, copied=copied), f"{copied}.csv")
    assert (row["Words"], row["Times as long"]) == ("12 / 120", "**10.0**")
