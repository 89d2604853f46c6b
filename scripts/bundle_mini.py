"""Store a pretrained language model as the bundled `mini`, in int8, and show what the rounding costs."""

from pathlib import Path

import numpy as np
import typer

from ulmfit import storage
from ulmfit.data.sources import FileTexts, read_texts
from ulmfit.pretraining import stream_learner


def perplexity(folder: Path, text: Path) -> float:
    network = storage.load(folder).members[0]
    rows = network.vocabulary.encode_texts(read_texts([FileTexts(text)]))
    stream = np.concatenate(rows[::-1] if network.vocabulary.backward else rows)
    return stream_learner(network.language_model(), None, stream).validate()[-1]


def main(pretrained: Path, texts: list[Path], out: Path = Path("data/mini")) -> None:
    storage.save(out, storage.load(pretrained), int8=True)
    for text in texts:
        print(
            f"{text.name}: perplexity {perplexity(pretrained, text):.2f} in fp32, {perplexity(out, text):.2f} in int8"
        )


if __name__ == "__main__":
    typer.run(main)
