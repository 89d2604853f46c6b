"""Which of a table's columns hold the texts, and which the labels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ulmfit.data.cells import cell_text, is_blank, plain_name
from ulmfit.errors import UsageError, did_you_mean, require
from ulmfit.progress import some

type Names = str | Sequence[str]

HEADING_NAMES = ("title", "subject", "headline")
TEXT_NAMES = (*HEADING_NAMES, "text", "body", "message", "description", "review", "comment", "content", "sentence")
LABEL_NAMES = ("label", "labels", "class", "target")
YES, NO = ("1", "1.0", "true", "yes", "y", "x"), ("0", "0.0", "false", "no", "n")
SPLIT_NAMES = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["valid", "validation", "val", "dev"], "valid"),
    **dict.fromkeys(["test", "testing"], "test"),
    **dict.fromkeys(["unlabelled", "unlabeled", "unsup", "unsupervised"], "unlabelled"),
}
# The columns that can mark a row's split, and what their values mean. The second is fastai's.
SPLIT_COLUMNS = {
    "split": SPLIT_NAMES | {"": "train"},
    "is_valid": dict.fromkeys(YES, "valid") | dict.fromkeys([*NO, ""], "train"),
}
FAMILIAR_NAMES = (*TEXT_NAMES, *LABEL_NAMES, *SPLIT_COLUMNS, "id", "category", "sentiment", "question")
SAMPLE_ROWS = 5000
NUMBERED = re.compile(r"column \d+")
# A run of letters, or one character of a script that puts no spaces between words
WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]|[^\W\d_]\S*")


@dataclass(frozen=True)
class Profile:
    """What a sample of one column's filled cells is like."""

    cells: list[str]
    nested: bool  # It holds lists or objects.

    @classmethod
    def of(cls, column: pd.Series) -> Profile:
        filled = [cell for cell in column if not is_blank(cell)]
        sample = filled[:: 1 + len(filled) // SAMPLE_ROWS]
        nested = not all(map(pd.api.types.is_scalar, sample))
        return cls([plain_name(cell if nested else cell_text(cell)) for cell in sample], nested)

    @property
    def distinct(self) -> int:
        return len(set(self.cells))

    @property
    def repeats(self) -> bool:
        return self.distinct <= len(self.cells) / 2

    @property
    def words(self) -> float:
        return 0 if self.nested else sum(len(WORD.findall(cell[:500])) for cell in self.cells) / max(1, len(self.cells))


@dataclass
class Columns:
    """Chooses columns of `table`, and adds to `notes` whatever it had to guess."""

    table: pd.DataFrame
    source: str
    notes: list[str]

    def find(self, name: str) -> Any:
        """The column called `name`, or else the first called so in another case, or else None."""
        alike = (column for column in self.table.columns if plain_name(column) == plain_name(name))
        column = name if name in self.table.columns else next(alike, None)
        twice = list(self.table.columns).count(column) > 1 or f"{column} (2)" in self.table.columns
        require(not twice, f'{self.source} has several columns named "{column}". Rename them.')
        return column

    def asked(self, names: Names, role: str) -> list[Any]:
        """The columns that the user named. One string may list several, with commas between them."""
        if not isinstance(names, list | tuple):
            names = [str(names)] if self.find(str(names)) is not None else str(names).split(",")
        require(names, f"The list of {role} columns is empty.")
        columns = []
        for name in map(str, names):
            if (column := self.find(name)) is None and (column := self.find(f"column {name}")) is None:
                hint = did_you_mean(name, map(str, self.table.columns), f"--{role} ")
                raise UsageError(f'{self.source} has no column "{name}". {self._listing()}{hint}')
            columns.append(column)
        return list(dict.fromkeys(columns))

    def present(self, names: Names | None) -> list[Any]:
        """Those of `names` that the table has."""
        found = map(self.find, [names] if isinstance(names, str) else names or [])
        return [column for column in found if column is not None]

    def texts(self, asked: Names | None, usual: Names | None, taken: Sequence[Any] = ()) -> list[Any]:
        """The text columns: those `asked` for, or else the `usual` ones of a trained model, or else those found."""
        if asked is not None:
            return self.asked(asked, "text")
        if usual and (columns := self._usual_texts(usual)):
            return columns
        named = self.find("text")
        taken = [column for column in taken if not (usual and NUMBERED.fullmatch(str(column)))]
        profiles = self._profiles(taken)
        prose = [column for column, profile in profiles.items() if _is_prose(column, profile)]
        if named is not None:
            # The name says which column is the text. Others, such as an agent's reply, may give the label away.
            chosen = [column for column in self.table if column == named or plain_name(column) in HEADING_NAMES]
            chosen = [column for column in chosen if column == named or column in prose]
        else:
            wordiest = max(profiles, key=lambda name: (not profiles[name].repeats, profiles[name].words), default=None)
            chosen = prose or [wordiest]
            found = wordiest is not None and (prose or profiles[wordiest].words or len(profiles) == 1)
            require(found, f"Cannot find a column of text in {self.source}. {self._listing()} Name it with --text.")
        if chosen != [named]:
            joined = ", joined with field markers" * (len(chosen) > 1)
            self.notes.append(f"Took the text from {_quoted(chosen)}{joined}. --text chooses otherwise.")
        if unused := [column for column in prose if column not in chosen]:
            self.notes.append(f"Left out the text in {_quoted(unused)}. To use several columns, list them in --text.")
        return chosen

    def _usual_texts(self, usual: Names) -> list[Any]:
        names, columns = [usual] if isinstance(usual, str) else usual, self.present(usual)
        # In a file with no header, the same place may hold something else.
        if any(NUMBERED.fullmatch(str(name)) and not _is_prose(name, Profile.of(self.table[name])) for name in columns):
            return []
        if len(columns) == len(names):
            return columns
        alone = self.present([names[-1], "text"])[:1]
        require(alone or not columns, f"The model reads {_quoted(names)}. {self._listing()} Choose with --text.")
        if alone and len(names) > 1:
            self.notes.append(f"{self.source} does not have {_quoted(names)}, so {_quoted(alone)} was read alone.")
        return alone

    def named_labels(self, asked: Names | None, usual: Names | None) -> list[Any]:
        """The label columns that a name settles, or none."""
        if asked is not None:
            return self.asked(asked, "label")
        if usual and self.present(usual):
            return self.asked([usual] if isinstance(usual, str) else usual, "label")
        filled = [column for column in self.present(LABEL_NAMES) if not all(map(is_blank, self.table[column]))]
        return filled[:1] or self.present("label")

    def likely_labels(self, taken: Sequence[Any]) -> list[Any]:
        """The one column whose values repeat as labels do, or none if the table has nothing but text."""
        profiles = self._profiles(taken)
        if not profiles:
            return []
        repeating = [column for column, profile in profiles.items() if profile.repeats]
        few_rows = list(profiles) if len(self.table) < 10 else []
        candidates = [column for column in repeating if profiles[column].distinct > 1] or repeating or few_rows
        require(candidates, f"Cannot find the labels in {self.source}. {self._listing()} Name them with --label.")
        if len(candidates) > 1:
            flags = [str(column) for column in candidates if set(profiles[column].cells) <= {*YES, *NO}]
            several = f" If a text can have several, give them all: --label {','.join(flags)}" * (len(flags) > 1)
            raise UsageError(
                f"The label in {self.source} could be {_quoted(candidates, 'or')}. "
                f"Choose with --label (label= in Python).{several}"
            )
        self.notes.append(f"Took the labels from {_quoted(candidates)}. --label chooses otherwise.")
        return candidates

    def _profiles(self, taken: Sequence[Any]) -> dict[Any, Profile]:
        """Of the columns that have no other role and are not empty."""
        columns = self.table.loc[:, ~self.table.columns.duplicated()]
        free = [name for name in columns if name not in taken and plain_name(name) not in SPLIT_COLUMNS]
        return {name: profile for name in free if (profile := Profile.of(columns[name])).cells}

    def _listing(self) -> str:
        return f"Its columns are: {some(self.table.columns, 40)}."


def _is_prose(column: Any, profile: Profile) -> bool:
    """Labels repeat, and ids, dates and people's names have few words."""
    if plain_name(column) in TEXT_NAMES and profile.words >= 1 and not profile.repeats:
        return True
    return profile.words >= 3 and (not profile.repeats or (profile.distinct > 100 and profile.words >= 8))


def _quoted(columns: Sequence[Any], conjunction: str = "and") -> str:
    *others, last = (f'"{column}"' for column in columns)
    return f"{', '.join(others)} {conjunction} {last}" if others else last
