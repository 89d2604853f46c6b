"""Time ulmfit and unmodified fastai side by side, and print a Markdown table. docs/performance.md explains it."""

import json
import sys
from itertools import product
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
import torch
import typer
from benchmarking.process import measure
from benchmarking.report import table
from benchmarking.rows import ROWS, job_for

from ulmfit.models.hardware import has_fast_bf16


def main(
    rows: Annotated[str, typer.Option(help="Which rows, with commas between them.")] = ",".join(ROWS),
    sizes: str = "mini,paper",
    repeats: Annotated[int, typer.Option(help="Runs of stock fastai and of ulmfit, which take turns.")] = 3,
    autocast_repeats: Annotated[int, typer.Option(help="Runs of stock fastai in bf16, or on CUDA in fp16.")] = 1,
    avx2: Annotated[bool, typer.Option(help="Cap both sides to AVX2, like a laptop with no bf16.")] = False,
    scale: Annotated[float, typer.Option(help="Multiplies each row's number of texts, as far as the data goes.")] = 1,
    short: Annotated[str, typer.Option(help="Short labelled texts: anything that ulmfit.load takes.")] = "trec6",
    long: Annotated[str, typer.Option(help="Long labelled texts.")] = "imdb-sample",
    many: Annotated[str, typer.Option(help="25,000 long labelled texts.")] = "imdb",
    log: Annotated[Path | None, typer.Option(help="Keeps each measurement, so that a stopped run resumes.")] = None,
) -> None:
    """Time ulmfit and unmodified fastai side by side."""
    if unknown := set(rows.split(",")) - set(ROWS):
        raise typer.BadParameter(f"There is no row {unknown.pop()}. Choose from: {', '.join(ROWS)}.")
    sources = {"short": short, "long": long, "many": many}
    # Emulated, bf16 can be hundreds of times slower than fp32.
    can_autocast = not avx2 and (torch.cuda.is_available() or has_fast_bf16(torch.device("cpu")))
    counts = {"stock": repeats, "ours": repeats, "autocast": autocast_repeats if can_autocast else 0}
    logged = list(map(json.loads, log.read_text().splitlines())) if log and log.exists() else []
    results = []
    for repeat, name, size, side in product(range(max(counts.values())), rows.split(","), sizes.split(","), counts):
        row = ROWS[name]
        needless = (side != "ours" and row.options) or (side == "autocast" and row.work == "first_batch")
        if repeat >= counts[side] or size not in row.amounts or needless:
            continue
        key: dict[str, Any] = {"row": name, "size": size, "side": side, "repeat": repeat}
        key |= {"source": sources[row.data], "scale": scale, "avx2": avx2}
        result = next((earlier for earlier in logged if key.items() <= earlier.items()), None)
        if result is None:
            job = job_for(row, size, sources[row.data], scale)
            result = key | measure(side, job, row.options, avx2) | {"texts": len(job.texts or job.table)}
            print(
                f"{name}, {size}, {side}: {result['seconds']:.2f} s, {result['memory'] / 1e9:.2f} GB", file=sys.stderr
            )
            if log:
                with open(log, "a") as file:
                    print(json.dumps(result), file=file)
        results.append(result)
    print(table(pd.DataFrame(results)))


if __name__ == "__main__":
    typer.run(main)
