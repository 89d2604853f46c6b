"""A row with its prediction, and the forms that it is shown in."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from ulmfit.data.cells import Row, is_blank, plain_name
from ulmfit.data.labels import Label, shown
from ulmfit.data.tables import readable
from ulmfit.explanation import Explanation
from ulmfit.markup import one_line
from ulmfit.predictions.blocks import Block
lazy from ulmfit.classifier import Classifier


@dataclass(frozen=True)
class Labelled:
    """A blank text has an empty `label`, and no `confidence` or `probabilities`."""

    columns: list[str]
    row: Row
    text: str
    label: Label
    confidence: float | None
    probabilities: dict[str, float]
    explanation: Explanation | None

    def answer(self) -> dict[str, Any]:
        explained = {"explanation": self.explanation.to_json()} if self.explanation else {}
        return {"label": self.label, "confidence": self.confidence, "probabilities": self.probabilities} | explained

    def json_line(self) -> str:
        return json.dumps({"text": self.text} | self.answer())

    def plain_line(self, colour: bool) -> str:
        """The label, its confidence and the start of the text, with tabs between them, and then any explanation."""
        confidence = "" if self.confidence is None else f"{self.confidence:.3f}"
        line = f"{one_line(shown(self.label))}\t{confidence}\t"
        if self.explanation and colour:
            return line + self.explanation.for_terminal()
        return line + one_line(self.text, 100) + (f"\t{self.explanation.strongest()}" if self.explanation else "")

    def cells(self) -> list[Any]:
        """The row's own cells, with None for a missing value."""
        cells = map(self.row.get, self.columns)
        return [None if is_blank(cell) and not isinstance(cell, str) else cell for cell in cells]


def label_blocks(model: Classifier, blocks: Iterable[Block], explain: bool) -> Iterator[Labelled]:
    columns: list[str] = []
    for block in blocks:
        columns = columns or block.columns
        answers = model.answers(block.texts)
        found = zip(answers.labels, answers.confidences.tolist(), answers.probabilities.tolist(), strict=True)
        for row, text, (label, confidence, chances) in zip(block.rows, block.texts, found, strict=True):
            if text.strip():
                probabilities = dict(zip(model.classes, chances, strict=True))
                explanation = model.explain(text) if explain else None
                yield Labelled(columns, row, readable(text), label, confidence, probabilities, explanation)
            else:
                yield Labelled(columns, row, text, label[:0], None, {}, None)


def free_names(names: Iterable[str], columns: list[str]) -> list[str]:
    """`names`, with `predicted_` in front of any that the table has already."""
    taken, free = set(map(plain_name, columns)), []
    for name in names:
        while plain_name(name) in taken:
            name = f"predicted_{name}"
        free.append(name)
    return free
