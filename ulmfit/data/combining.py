"""Several sets of data as one: domains of one task, or tasks for one encoder."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ulmfit.data.dataset import TextData, among
from ulmfit.data.folders import split_named
from ulmfit.data.loading import Source, load
from ulmfit.data.naming import Sources, load_each, named_sources
from ulmfit.data.tables import COLUMNS, HELD_OUT
from ulmfit.errors import require


def combine(sources: Sources, target: Source | None = None, **options: Any) -> TextData:
    """The rows of several labelled sources, each with the splits that `load` gives it. `options` go to `load`.

    A labelled `target` shows how well they carry over to its domain. Its held-out rows become the only test rows,
    and its other rows lose their labels. A training text that another source holds out is dropped.
    """
    named = named_sources(sources)
    for source in named.values():
        require(
            not (isinstance(source, str | os.PathLike) and split_named(Path(source)) in HELD_OUT),
            f"By its name, {source} is held out, and it would be trained on. Give the folder that has all the splits.",
        )
    parts = list(load_each(named, **options).values())
    frames = [part.frame for part in parts]
    name = " + ".join(part.name for part in parts)
    if target is not None:
        parts.append(aim := load(target, **options))
        held_out = aim.frame["split"].isin(HELD_OUT)
        hidden = aim.frame.assign(
            label=aim.frame["label"].where(held_out), split=np.where(held_out, "test", "unlabelled")
        )
        frames, name = [*(frame[frame["split"] != "test"] for frame in frames), hidden], f"{name} to {aim.name}"
    kept = [frame[~held_out_elsewhere(frame, part, parts)] for frame, part in zip(frames, parts, strict=True)]
    whole = load(pd.concat(kept, ignore_index=True)[COLUMNS], text="text", label="label")
    notes = [f"{part.name}: {sentence}" for part in parts for sentence in part.notes]
    if dropped := sum(map(len, frames)) - sum(map(len, kept)):
        notes.append(f"Dropped {dropped:,} training texts that another source holds out.")
    notes, added = list(dict.fromkeys([*notes, *whole.notes])), 0 if target is None else len(kept[-1])
    return replace(whole, name=name, layout=parts[0].layout, notes=notes, added=added)


def held_out_elsewhere(rows: pd.DataFrame, own: TextData, parts: list[TextData]) -> np.ndarray:
    """Which of a part's rows are training rows that another part validates or tests on."""
    others = set().union(*(part.held_out_keys for part in parts if part is not own))
    return (rows["split"] == "train").to_numpy() & among(rows, others)


@dataclass(frozen=True, eq=False, repr=False)
class JointData(TextData):
    """All the rows of some `tasks`, for their common vocabulary and language model."""

    tasks: tuple[TextData, ...] = ()

    @classmethod
    def of(cls, tasks: Iterable[TextData]) -> JointData:
        """The order in which the tasks are given makes no difference, and nor does giving one twice."""
        distinct = {task.fingerprint: task for task in tasks}
        parts = [distinct[fingerprint] for fingerprint in sorted(distinct)]
        require(len(parts) > 1, "Multi-task learning needs two different tasks or more.")
        safe = [replace(part, weights=1.0 - held_out_elsewhere(part.frame, part, parts)) for part in parts]
        notes = [
            f"{task.name}: {dropped:,} training texts are not used, since another task holds them out."
            for task in safe
            if (dropped := len(task.rows("train")) - len(task.training_rows()))
        ]
        frame = pd.concat([part.frame for part in parts], ignore_index=True)
        return cls(" + ".join(part.name for part in parts), frame, notes, parts[0].layout, tasks=tuple(safe))

    def class_sizes(self) -> list[int]:
        return [size for task in self.tasks for size in task.class_sizes()]

    def number_of(self, task: TextData) -> int:
        return [each.fingerprint for each in self.tasks].index(task.fingerprint)
