"""From records to the table of a comparison, and that table in each format."""

import json
from collections import defaultdict
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from ulmfit.data.tables import SPLIT_WORDS
from ulmfit.experiments import published
from ulmfit.experiments.bootstrap import gap_interval, verdict
from ulmfit.experiments.records import Record
from ulmfit.markup import as_text, markdown, markdown_text

COLUMNS = [
    "data",
    "recipe",
    "labels",
    "seeds",
    "accuracy",
    "error",
    "gap",
    "low",
    "high",
    "verdict",
    "seconds",
    "paper",
]
LATEX_START = "% A table from ulmfit. It needs \\usepackage{booktabs}.\n"
# pandas leaves these, which LaTeX's default font prints as other signs.
LATEX_SIGNS = str.maketrans({"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"})


def summarise(records: list[Record], reference: str, split: str) -> pd.DataFrame:
    """A row for each task and recipe, with the `COLUMNS` and what the plots need."""
    tasks: dict[str, dict[str, dict[int, Record]]] = defaultdict(lambda: defaultdict(dict))
    for record in records:
        tasks[record.slot.task][record.slot.recipe][record.slot.seed] = record
    rows = [
        _row(runs, split) | _gap(runs, recipes.get(reference, {}), split, len(recipes) - 1)
        for recipes in tasks.values()
        for runs in recipes.values()
    ]
    numbers = dict.fromkeys(("gap", "low", "high", "paper"), float) | {"labels": "Int64"}
    return pd.DataFrame(rows).astype(numbers)


def _row(runs: dict[int, Record], split: str) -> dict[str, Any]:
    slot = next(iter(runs.values())).slot
    errors = [record.error(split) for record in runs.values()]
    return {
        "task": slot.task,
        "data": slot.data,
        "recipe": slot.recipe,
        "labels": slot.labels,
        "seeds": len(runs),
        "accuracy": 1 - np.mean(errors) / 100,
        "error": np.mean(errors),
        "errors": errors,
        "seconds": np.mean([record.seconds for record in runs.values()]),
        "paper": published.published_error(slot.experiment, slot.data, slot.recipe, slot.labels),
        "paper_data": published.COLUMNS.get(slot.data),
        # The paper's validation rows were drawn at random and are not known, so only a test set can be the same.
        "like_paper": slot.scale == "paper" and split == "test" and slot.data != "imdb-sample",
    }


def _gap(runs: dict[int, Record], reference: dict[int, Record], split: str, rivals: int) -> dict[str, Any]:
    """The gap over the seeds that both rows have."""
    seeds = sorted(runs.keys() & reference.keys())
    if runs is reference or not seeds:
        return {"gap": None, "low": None, "high": None, "verdict": "reference" if seeds else None}
    wrong, reference_wrong = (np.stack([row[seed].wrong(split) for seed in seeds]) for row in (runs, reference))
    gap, low, high = (100 * share for share in gap_interval(wrong, reference_wrong, rivals))
    return {"gap": gap, "low": low, "high": high, "verdict": verdict(low, high)}


def explain(rows: pd.DataFrame, split: str) -> list[str]:
    sentences = [f"Errors are on the {SPLIT_WORDS[split]} rows, in percent."]
    if rows["gap"].notna().any():
        sentences.append(
            "A gap is a row's error less the reference's. Its 95% interval is from a paired bootstrap over examples "
            "and seeds, corrected for the number of rows."
        )
        if (rows["seeds"] == 1).any():
            sentences.append("With one seed, an interval leaves out the luck of training, and so is too narrow.")
    if (rows["paper"].notna() & ~rows["like_paper"]).any():
        sentences.append(
            "The paper's figures are for its own model and splits, so compare their order, not their size."
        )
    return [" ".join(sentences)]


def _shown(rows: pd.DataFrame) -> pd.DataFrame:
    """The table as people read it, without its empty columns."""

    def line(row: Any) -> dict[str, str]:
        return {
            "Data": row.task,
            "Recipe": row.recipe,
            "Error": f"{row.error:.2f}",
            "Paper": "" if pd.isna(row.paper) else f"{row.paper:g}",
            "Gap": "" if pd.isna(row.gap) else f"{row.gap:+.2f}",
            "Interval": "" if pd.isna(row.gap) else f"{row.low:+.2f} to {row.high:+.2f}",
            "Verdict": "" if pd.isna(row.verdict) else row.verdict,
            "Seconds": f"{row.seconds:.0f}",
            "Each seed": ", ".join(f"{error:.1f}" for error in row.errors),
        }

    shown = pd.DataFrame(map(line, rows.itertuples()))
    return shown.loc[:, (shown != "").any()]


def to_text(rows: pd.DataFrame | None, notes: list[str]) -> str:
    table = [] if rows is None else [_shown(rows).to_string(index=False), ""]
    return "\n".join([*table, *notes])


def to_html(rows: pd.DataFrame | None, notes: list[str]) -> str:
    table = "" if rows is None else _shown(rows).to_html(index=False, border=0)
    return table + "".join(f"<p>{escape(sentence)}</p>" for sentence in notes)


def to_markdown(rows: pd.DataFrame, notes: list[str]) -> str:
    table = markdown(_shown(rows).map(markdown_text).to_dict("records"))
    return "\n\n".join([table, *map(markdown_text, notes)]) + "\n"


def to_latex(rows: pd.DataFrame, notes: list[str]) -> str:
    shown = _shown(rows)
    alignment = "".join("r" if name in ("Error", "Paper", "Gap", "Interval", "Seconds") else "l" for name in shown)
    comments = "".join(f"% {' '.join(sentence.split())}\n" for sentence in notes)
    table = shown.to_latex(index=False, escape=True, column_format=alignment)
    return LATEX_START + comments + table.translate(LATEX_SIGNS)


def to_csv(table: pd.DataFrame) -> str:
    names = {column: table[column].map(as_text) for column in ("data", "recipe")}
    return table.assign(**names).to_csv(index=False, float_format="%.6g", lineterminator="\n")


def to_json(table: pd.DataFrame) -> list[dict[str, Any]]:
    return json.loads(table.to_json(orient="records"))
