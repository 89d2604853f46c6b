"""Scoring a trained model on labelled data."""

from dataclasses import replace

import pandas as pd

from ulmfit.data.dataset import LABELLED, TextData
from ulmfit.data.labels import names_in, renamed, spellings
from ulmfit.data.tables import readable
from ulmfit.errors import require
from ulmfit.progress import note, some
from ulmfit.results import Scores
lazy from ulmfit.classifier import Classifier


def evaluate(model: Classifier, data: TextData, split: str | None) -> Scores:
    rows = rows_to_score(data, split, LABELLED)
    names = spellings(rows["label"], model.classes)
    unknown = sorted(set(names.values()) - set(model.classes))
    mismatch = f"{data.name} has labels that the model does not know: {some(unknown)}. It knows: {some(model.classes)}."
    require(len(unknown) < len(names) or not unknown, mismatch)
    for sentence in [*data.notes, *([f"{mismatch} Those rows count as mistakes."] if unknown else [])]:
        note(sentence)

    truth = [renamed(label, names) or () for label in rows["label"]]
    answers = model.answers(rows["text"])
    table = rows[["row"]].assign(text=rows["text"].map(readable), label=truth, predicted=answers.labels)
    table["confidence"] = answers.confidences
    wrong = [set(names_in(true)) != set(names_in(given)) for true, given in zip(truth, answers.labels, strict=True)]
    mistakes = table[wrong].sort_values("confidence", ascending=False, kind="stable").set_index("row")
    return replace(Scores.of(truth, answers.labels), mistakes=mistakes)


def rows_to_score(data: TextData, split: str | None, everything: tuple[str, ...]) -> pd.DataFrame:
    """`everything` holds the splits that `all` stands for."""
    if split is None:
        split = "test" if len(data.rows("test")) else "all" if data.valid_was_drawn else "valid"
    require(split in (*LABELLED, "all"), f'There is no split "{split}" to score. Choose train, valid, test or all.')
    rows = data.rows(*everything) if split == "all" else data.rows(split)
    kind = "labelled rows" if everything == LABELLED else "rows"
    require(len(rows), f'{data.name} has no {kind} to score in "{split}".')
    return rows
