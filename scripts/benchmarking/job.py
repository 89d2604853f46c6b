"""One measurement, as it is handed to a process of its own."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import pandas as pd

# A whole run is one epoch of the language model, then an epoch for each of the classifier's layer groups.
GROUPS, LM_RATE, RATE = 5, 4e-3, 1e-3


@dataclass
class Job:
    """`work` names a function in ours.py, and its rival in stock.py. It runs what is to be timed under `timed()`."""

    work: str
    table: pd.DataFrame  # The columns text, label and is_valid
    size: str
    widths: dict[str, int]
    batch_sizes: dict[str, int]  # For lm, train, valid and predict
    words: tuple[str, ...]  # The vocabulary, for the work that fixes one
    texts: list[str]  # What is to be predicted
    copies: int = 1  # How many times a pretraining corpus holds the table
    autocast: bool = False
    seconds: float = 0
    operations: int = 0  # Those of the matrix products, where ours.py counts them

    @contextmanager
    def timed(self) -> Iterator[None]:
        began = time.perf_counter()
        yield
        self.seconds += time.perf_counter() - began
