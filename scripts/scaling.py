"""Time ulmfit at one size of input and at ten times that, then time its start-up. docs/performance.md explains it."""

import subprocess
import sys
import timeit
from functools import partial
from statistics import median
from typing import Annotated

import typer
from benchmarking.process import measure
from benchmarking.rows import Row, job_for

from ulmfit.markup import markdown

GROWING = [
    Row("Raw text to first batch", "first_batch", "many", {"mini": 2250}),
    Row("Classifier epoch from the raw table, short texts", "epoch_from_table", "many", {"mini": 2250}, cut=True),
    Row("Classifier epoch from the raw table, long texts", "epoch_from_table", "many", {"mini": 256}),
    Row("Whole run, short texts", "whole_run", "many", {"mini": 1000}, cut=True),
    Row("Predicting short texts at once", "predict_all", "many", {"mini": 2500}, cut=True),
    Row("Predicting texts joined into one", "predict_joined", "many", {"mini": 450}),
    Row("Tokenizing a corpus, then 12 s of pretraining", "pretraining", "many", {"mini": 22_500}, copied=True),
]
STARTS = {"ulmfit --help": ["ulmfit", "--help"], "import ulmfit": [sys.executable, "-c", "import ulmfit"]}


def growth(row: Row, source: str) -> dict[str, str]:
    jobs = [job_for(row, "mini", source, scale) for scale in (1, 10)]
    words = [job.copies * sum(len(text.split()) for text in job.texts or job.table["text"]) for job in jobs]
    runs = [measure("ours", job, row.options) for job in jobs]
    return {
        "Work": row.title,
        "Words": " / ".join(f"{count:,}" for count in words),
        "Seconds": " / ".join(f"{run['seconds']:.3g}" for run in runs),
        "Times as long": f"**{runs[1]['seconds'] / runs[0]['seconds']:.1f}**",
        "GB": " / ".join(f"{run['memory'] / 1e9:.2f}" for run in runs),
    }


def main(many: Annotated[str, typer.Option(help="25,000 long labelled texts.")] = "imdb") -> None:
    """Time ulmfit's `mini` at one size of input and at ten times that, then time its start-up."""
    print(markdown([growth(row, many) for row in GROWING]), end="\n\n")
    for name, command in STARTS.items():
        seconds = timeit.repeat(partial(subprocess.run, command, check=True, capture_output=True), number=1)
        print(f"`{name}`: {median(seconds):.2f} s")


if __name__ == "__main__":
    typer.run(main)
