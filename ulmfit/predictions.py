"""Reading a file of texts to label, and writing the predictions out."""

import csv
import json
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import pandas as pd

from ulmfit.atomic import check_replaceable, replacing
from ulmfit.data.files import TABLE_FORMATS, file_format, open_text
from ulmfit.data.tables import read_table, table_texts
from ulmfit.errors import require
from ulmfit.markup import as_text


def read(path: Path, column: str | None, usual_column: str) -> list[str]:
    """A table's texts, or a plain file's lines. Blank cells and lines are kept, so that the predictions line up."""
    if file_format(path) in TABLE_FORMATS:
        return table_texts(read_table(path), str(path), column, usual_column)
    with open_text(path) as file:
        return [line.rstrip("\n") for line in file]


def plain_lines(texts: list[str], probabilities: pd.DataFrame) -> Iterator[str]:
    """The label, its probability and the start of the text, with tabs between them."""
    for text, label, chance in zip(texts, probabilities.idxmax(axis=1), probabilities.max(axis=1), strict=True):
        words = " ".join(text.split())
        yield f"{label}\t{chance:.3f}\t{words if len(words) <= 100 else words[:97] + '...'}"


def json_lines(texts: list[str], probabilities: pd.DataFrame) -> Iterator[str]:
    for text, row in zip(texts, probabilities.to_dict("records"), strict=True):
        yield json.dumps({"text": text, "label": max(row, key=row.get), "probabilities": row})


def check_out(out: Path) -> None:
    """Refuse a file that is in an unknown format, or that holds anything but earlier predictions."""
    require(out.suffix.lower() in (".csv", ".jsonl"), f"--out must end in .csv or .jsonl, and {out} does not.")
    check_replaceable(out, "predictions", _holds_predictions)


def _holds_predictions(file: BinaryIO) -> bool:
    first = file.readline()
    return first.startswith((b"text,label,p_", b'text,label,"p_')) or b'"probabilities": {' in first


def write(out: Path, texts: list[str], probabilities: pd.DataFrame) -> None:
    """A CSV file of the text, the label and each class's probability, or JSON Lines."""
    with replacing(out) as new, open(new, "w", encoding="utf-8", errors="replace", newline="") as file:
        if out.suffix.lower() == ".jsonl":
            file.writelines(f"{line}\n" for line in json_lines(texts, probabilities))
            return
        writer = csv.writer(file)
        writer.writerow(["text", "label", *(f"p_{name}" for name in probabilities.columns)])
        for text, label, row in zip(texts, probabilities.idxmax(axis=1), probabilities.to_numpy(), strict=True):
            writer.writerow([as_text(text), as_text(label), *(f"{value:.6f}" for value in row)])
