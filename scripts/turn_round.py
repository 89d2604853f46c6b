"""Copy a forward language model as a backward one, for `ulmfit pretrain --pretrained` to train on from.

The copy is of no use until it has been trained. But its word vectors hold in either direction, and they are most of
its weights, so it learns far sooner than a random start.
"""

from dataclasses import replace
from pathlib import Path

import typer

from ulmfit import storage
from ulmfit.starting_points import lstm_only, starting_point


def main(pretrained: str, out: Path) -> None:
    forward = lstm_only(starting_point(pretrained, backward=False), "It has no direction.")
    backward = replace(forward, vocabulary=replace(forward.vocabulary, backward=True))
    storage.save(out, storage.Stored(storage.LANGUAGE_MODEL, [backward]))


if __name__ == "__main__":
    typer.run(main)
