"""Which words decided a prediction, found by leaving each out in turn."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from ulmfit.data.tables import fields_of, join_fields
from ulmfit.decision import TINY
from ulmfit.markup import for_notebook, one_line

MOST_PIECES = 128
PIECE = re.compile(r"[^\s\u3040-\u30ff\u3400-\u9fff]+\s*|\S\s*")  # A word, or a character of CJK
FOR, AGAINST = (0, 114, 178), (213, 94, 0)  # Okabe and Ito's blue and vermilion


@dataclass(frozen=True, repr=False)
class Explanation:
    """A piece's weight is how much the log-odds of `label` fall without it. Below zero, it speaks against the label."""

    label: str
    probability: float
    pieces: list[str]
    weights: list[float]

    @classmethod
    def of(cls, text: str, label: str, probability: Callable[[list[str]], np.ndarray]) -> Explanation:
        """`probability` gives that of `label` for each of some texts. A long text's pieces are runs of words."""
        pieces: list[str] = []
        without = []
        fields = fields_of(text)
        words = [PIECE.findall(field) for field in fields]
        run = max(1, -(-sum(map(len, words)) // MOST_PIECES))
        for place, own in enumerate(words):
            for start in range(0, len(own), run):
                pieces.append("".join(own[start : start + run]))
                shorter = "".join(own[:start] + own[start + run :])
                without.append(join_fields([*fields[:place], shorter, *fields[place + 1 :]]))
        whole = probability([text])[0]
        odds = logit(np.clip([whole, *probability(without)], TINY, 1 - TINY))
        return cls(label, float(whole), pieces, (odds[0] - odds[1:]).tolist())

    def to_frame(self) -> pd.DataFrame:
        """A row for each piece, in the text's order."""
        return pd.DataFrame({"words": [piece.strip() for piece in self.pieces], "weight": self.weights})

    def to_json(self) -> dict[str, Any]:
        return {"label": self.label, "words": self.to_frame().to_dict("records")}

    def strongest(self, most: int = 5) -> str:
        """The pieces that speak most for the label, with their weights."""
        top = self.to_frame().query("weight > 0").nlargest(most, "weight")
        return ", ".join(f"{one_line(words, 40)} ({weight:+.1f})" for words, weight in top.itertuples(index=False))

    def __repr__(self) -> str:
        return f"{one_line(self.label)} ({self.probability:.0%}), from: {self.strongest() or 'no one word'}"

    def for_terminal(self) -> str:
        """The text, in blue where it speaks for the label, and in red, underlined, where it speaks against it."""
        styles = {2: "1;97;44", 1: "94", 0: "0", -1: "4;91", -2: "4;97;41"}
        levels = (int(np.sign(share)) * (int(abs(share) > 0.2) + int(abs(share) > 0.5)) for share in self._shares())
        pairs = zip(levels, self.pieces, strict=True)
        return " ".join(f"\x1b[{styles[level]}m{one_line(piece)}\x1b[0m" for level, piece in pairs)

    def _repr_html_(self) -> str:
        spans = []
        for piece, weight, share in zip(self.pieces, self.weights, self._shares(), strict=True):
            colour = ", ".join(map(str, FOR if share > 0 else AGAINST))
            style = f"background: rgba({colour}, {0.6 * abs(share):.2f})" + "; font-style: italic" * (share < -0.2)
            spans.append(f'<span style="{style}" title="{weight:+.2f}">{escape(piece)}</span>')
        heading = f"<b>{escape(self.label)}</b> ({self.probability:.0%}). Blue speaks for it, and orange against."
        return for_notebook(f'<p>{heading}</p><p dir="auto">{"".join(spans)}</p>')

    def _shares(self) -> list[float]:
        """Of the largest weight, or of 1 if none is that large, so that weak evidence looks weak."""
        largest = max([1, *map(abs, self.weights)])
        return [weight / largest for weight in self.weights]
