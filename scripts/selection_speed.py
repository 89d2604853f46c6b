"""Time `--select knn` on a corpus that is cut into short passages, and show the process's peak memory."""

import resource
import tempfile
import time
from itertools import islice
from pathlib import Path

import typer

import ulmfit
from ulmfit.data.sources import corpus_sources, read_texts
from ulmfit.transfer.adaptation import domain_text


def main(data: str, corpus: list[Path], passages: int = 1_000_000, words: int = 60, k: int = 50) -> None:
    texts = (text.split() for text in read_texts(corpus_sources(corpus, keep_held_out=False)))
    cut = (" ".join(text[start : start + words]) for text in texts for start in range(0, len(text), words))
    task = ulmfit.load(data)
    with tempfile.TemporaryDirectory() as folder:
        with open(lines := Path(folder, "passages.txt"), "w", encoding="utf-8") as file:
            file.writelines(f"{passage}\n" for passage in islice(cut, passages))
        began = time.monotonic()
        domain_text(task, ulmfit.Recipe(adapt_on=lines, select="knn", k=k), seed=0)
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # Linux counts kilobytes.
    print(f"{len(task.language_model_rows()):,} texts: {time.monotonic() - began:.0f} s, {memory:.2f} GB")


if __name__ == "__main__":
    typer.run(main)
