"""Writing tables for other programs, in which a user's text must stay text."""

import re
from html import escape
from typing import Any

CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")
FORMULA = re.compile(r"\s*(?![+-]\d+(\.\d+)?(e[+-]?\d+)?\Z)[=+@-]", re.I)  # A plain number such as -1 is not one.


def as_text(cell: str) -> str:
    """`cell`, with an apostrophe in front if a spreadsheet would run it as a formula."""
    return f"'{cell}" if FORMULA.match(cell) else cell


def one_line(text: str, most: int | None = None) -> str:
    """`text` for a terminal: with no line ends or control codes, and cut to `most` characters."""
    line = " ".join(CONTROLS.sub(" ", text).split())
    return line if most is None or len(line) <= most else line[: most - 3] + "..."


def for_notebook(html: str) -> str:
    """These classes keep a notebook from reading dollar signs as a formula."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'


def notebook_html(*parts: Any) -> str:
    """Sentences and DataFrames, one under the other, in the notebook's own colours."""
    pieces = (
        f"<p>{escape(part)}</p>" if isinstance(part, str) else part.to_html(border=0, na_rep="") for part in parts
    )
    return for_notebook("".join(pieces))


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_|<>\[\]&$~])", r"\\\1", " ".join(text.split()))


def markdown(lines: list[dict[str, str]]) -> str:
    """A table of the columns that are not empty. Each cell is already Markdown."""
    columns = [column for column in (lines[0] if lines else ()) if any(line[column] for line in lines)]
    cells = [columns, ["---"] * len(columns), *([line[column] for column in columns] for line in lines)]
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)
