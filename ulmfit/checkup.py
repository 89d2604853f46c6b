"""`check`: what was read from a source, and what in it may spoil a model."""

from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from ulmfit.data.columns import Names
from ulmfit.data.dataset import LABELLED, SPLITS, TextData, by_main_key
from ulmfit.data.labels import class_counts, shown
from ulmfit.data.loading import Source, load
from ulmfit.data.tables import FIELD_MARKER, HELD_OUT, readable
from ulmfit.markup import one_line
from ulmfit.progress import some
from ulmfit.starting_points import Pretrained, coverage_problem, starting_point, transfer

GROUPS_SHOWN, FEW_ROWS = 5, 10


@dataclass(frozen=True, repr=False)
class Checkup:
    """`duplicates`, `conflicts` and `overlap` are groups of equal texts, with `rows` as a spreadsheet shows them."""

    name: str
    columns: dict[str, Any]
    splits: dict[str, int]
    classes: dict[str, dict[str, int]]  # By class, then by split
    words: dict[str, int]  # The lengths of the texts
    coverage: dict[str, float]
    duplicates: list[dict[str, Any]]
    conflicts: list[dict[str, Any]]
    overlap: list[dict[str, Any]]
    notes: list[str]

    def to_json(self) -> dict[str, Any]:
        return {"rows": sum(self.splits.values())} | asdict(self)

    def __repr__(self) -> str:
        sizes = ", ".join(f"{count:,} {split}" for split, count in self.splits.items())
        columns = "; ".join(f"{role} from {one_line(shown(names, ', '))}" for role, names in self.columns.items())
        lengths = ", ".join(f"{name} {count:,}" for name, count in self.words.items())
        parts = [
            f"{self.name}: {sum(self.splits.values()):,} rows ({sizes}); {columns}",
            pd.DataFrame(self.classes).T.to_string() if self.classes else "There are no labels.",
            f"Words in a text: {lengths}\n"
            f"The pretrained vocabulary covers {self.coverage['pretrained']:.1%} of the training text, and "
            f"{self.coverage['extended']:.1%} with the {self.coverage['added']:,} words that training adds.",
            _listing("Texts that occur more than once", self.duplicates, None),
            _listing("Texts with conflicting labels", self.conflicts, "labels"),
            _listing("Texts that are both held out and in another split", self.overlap, "splits"),
            "\n".join(self.notes),
        ]
        return "\n\n".join(filter(None, parts))


def check(
    data: Source,
    text: Names | None = None,
    label: Names | None = None,
    label_sep: str | None = None,
    *,
    unlabelled: Source | None = None,
    pretrained: Pretrained = "mini",
    lang: str | None = None,
) -> Checkup:
    """Read `data` as `train` would, and describe it."""
    data = load(data, text, label, label_sep, unlabelled=unlabelled)
    frame, start = data.frame, starting_point(pretrained, lang=lang)
    counts = {split: class_counts(rows["label"]) for split in LABELLED if len(rows := data.rows(split))}
    classes = {
        name: {split: counts[split][name] for split in counts} for name, _ in class_counts(frame["label"]).most_common()
    }
    lengths = frame["text"].map(lambda text: len(FIELD_MARKER.sub("", text).split()))
    quantiles = {"shortest": 0, "median": 0.5, "95th percentile": 0.95, "longest": 1}
    groups = _equal_texts(data)
    rare = [name for name, count in classes.items() if count.get("train", 0) < FEW_ROWS]
    warnings = [f"These classes have under {FEW_ROWS} training rows: {some(rare)}."] if rare else []
    return Checkup(
        data.name,
        {"text": data.layout.text} | ({"label": data.layout.label} if classes else {}),
        {split: count for split in SPLITS if (count := len(data.rows(split)))},
        classes,
        {name: round(lengths.quantile(share)) for name, share in quantiles.items()},
        asdict(transfer(start, data)[1]),
        duplicates=groups,
        conflicts=[group for group in groups if len(group["labels"]) > 1],
        overlap=[group for group in groups if len(group["splits"]) > 1 and {*HELD_OUT} & {*group["splits"]}],
        notes=[*data.notes, *warnings, *filter(None, [coverage_problem(pretrained, start, data)])],
    )


def _equal_texts(data: TextData) -> list[dict[str, Any]]:
    groups: dict[bytes, list[Any]] = {}
    frame = by_main_key(data.frame)
    for row in frame[frame["key"].duplicated(keep=False)].itertuples():
        groups.setdefault(row.key, []).append(row)
    return [
        {
            "rows": [row.row if isinstance(row.row, int) else str(row.row) for row in rows],
            "text": one_line(readable(rows[0].text), 60),
            "labels": list(dict.fromkeys(shown(row.label) for row in rows if row.label is not None)),
            "splits": list(dict.fromkeys(row.split for row in rows)),
        }
        for rows in groups.values()
    ]


def _listing(title: str, groups: list[dict[str, Any]], detail: str | None) -> str:
    lines = [f"{title}: {len(groups):,}" if groups else f"{title}: none"]
    for group in groups[:GROUPS_SHOWN]:
        about = f" ({one_line(', '.join(group[detail]))})" if detail else ""
        lines.append(f"  rows {some(group['rows'], 6)}{about}: {group['text']}")
    return "\n".join(lines + ["  ... and more, which --json lists"] * (len(groups) > GROUPS_SHOWN))
