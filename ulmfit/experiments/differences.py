"""What sets the rows of a comparison apart, so that a gap is not put down to the wrong cause."""

from collections import defaultdict
from typing import Any

from ulmfit.errors import require
from ulmfit.experiments.records import Record, Setup

METHOD = ("thawing", "schedule")  # A row's name gives these, and whether it has `discr`.


def check_comparable(records: list[Record]) -> None:
    """Records that were copied together may give one name to different things."""
    meanings = defaultdict(set)
    for record in records:
        slot = record.slot
        meanings[f"the data {slot.data}"].add(record.setup.data_fingerprint)
        meanings[f"the row {slot.recipe} on {slot.task}"].add(record.setup.key)
    for name, different in meanings.items():
        require(len(different) == 1, f"These records hold {len(different)} versions of {name}. Keep them apart.")


def other_weights(records: list[Record]) -> list[str]:
    """A sentence for each name of a starting point that stands for different weights in different rows."""
    meanings = defaultdict(set)
    for record in records:
        settings = record.setup.settings
        if settings["pretrained"] != "none" and not settings["backward"]:
            meanings[settings["pretrained"]].update(record.setup.weights_fingerprints[:1])
    changed = [name for name, different in meanings.items() if len(different) > 1]
    return [
        f"These rows did not all start from the same weights of {name}. Run the older ones again." for name in changed
    ]


def differences(records: list[Record], reference: str) -> list[str]:
    """A sentence for each row whose settings differ from the reference's in more than its method."""
    setups = {(record.slot.task, record.slot.recipe): _flat(record.setup) for record in records}
    sentences = []
    for (task, recipe), own in setups.items():
        other = setups.get((task, reference), own)
        changed = [
            f"{name} {_shown(value)} (not {_shown(other[name])})"
            for name, value in own.items()
            if other.get(name, value) != value
        ]
        if changed:
            sentences.append(f"On {task}, {recipe} differs from {reference} in {', '.join(changed)}.")
    return sentences


def _flat(setup: Setup) -> dict[str, Any]:
    """The settings under the keywords that set them. A setting that only one of two rows has is left out."""
    settings = dict(setup.settings)
    classifier, lm = settings.pop("classifier"), settings.pop("lm")
    settings |= {name: value for name, value in classifier.items() if name not in METHOD}
    settings |= {f"lm_{name}": value for name, value in (lm or {}).items()}
    settings |= {f"adapt_{name}": value for name, value in (settings.pop("adapt", None) or {}).items()}
    settings["lm"] = "tuned" if lm else "none"
    unset = [name for name in ("discr", "size", "backward") if settings.get(name) is None]
    return {name: value for name, value in settings.items() if name not in unset}


def _shown(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else "none" if value is None else str(value)
