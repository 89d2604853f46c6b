"""The part of a recipe that turns on the methods around ULMFiT. Each is off while its first setting is None."""

from dataclasses import dataclass
from typing import Any

from ulmfit.errors import did_you_mean, is_count, is_positive, require

CHOICES = {
    "select": ("knn", "random"),
    "nearness": ("select", "weight", "random"),
    "self_label": ("self", "co", "tri"),
    "batching": ("mixed", "alternate", "sequential"),
    "sampling": ("natural", "uniform", "temperature"),
    "weighting": ("equal", "muppet", "uncertainty"),
}
# A setting, the one that it belongs to, and the values of that which it has a meaning for, if not all
NEEDS: list[tuple[str, str, tuple[str, ...]]] = [
    ("select", "adapt_on", ()),
    ("k", "select", ()),
    ("keep", "nearness", ("select", "random")),
    ("rounds", "self_label", ()),
    ("confidence", "self_label", ("self", "co")),
    ("batching", "tasks", ()),
    ("sampling", "tasks", ()),
    ("weighting", "tasks", ()),
    ("temperature", "sampling", ("temperature",)),
]


@dataclass(frozen=True, kw_only=True)
class TransferSettings:
    adapt_on: Any = None  # A corpus that the language model reads before the task's text
    select: str | None = None  # Which of its passages, if not all
    k: int | None = None  # Neighbours for each of the task's texts

    nearness: str | None = None  # How to favour the training rows that are like the unlabelled ones
    keep: float | None = None  # The share of them that is selected

    self_label: str | None = None
    rounds: int | None = None
    confidence: float | None = None  # The least that a pseudo-label needs

    tasks: Any = None  # Other labelled data, trained on through the same encoder
    batching: str | None = None
    sampling: str | None = None
    temperature: float | None = None
    weighting: str | None = None

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            value = getattr(self, name)
            hint = did_you_mean(str(value), choices)
            require(value in (None, *choices), f'{_flag(name)} is one of {", ".join(choices)}, not "{value}".{hint}')
        for name, owner, values in NEEDS:
            needed = f"{_flag(owner)} {' or '.join(values)}".strip()
            require(getattr(self, name) is None or self._is_on(owner, values), f"{_flag(name)} needs {needed}.")
        for name in ("k", "rounds"):
            value = getattr(self, name)
            require(value is None or is_count(value), f"{name} must be 1 or more, not {value!r}.")
        for name in ("keep", "confidence"):
            value = getattr(self, name)
            require(value is None or (is_positive(value) and value <= 1), f"{name} must be in (0, 1], not {value!r}.")
        require(self.temperature is None or is_positive(self.temperature), "temperature must be a number above 0.")
        require(
            self.tasks is None or not (self.nearness or self.self_label),
            "--tasks does not go with --nearness or --self-label. Train on the tasks first, and start from that.",
        )

    def open_settings(self) -> dict[str, Any]:
        """The defaults of the methods that are on, for the settings that are not given."""
        usual = {"k": 50, "keep": 0.5, "rounds": 2, "confidence": 0.9, "temperature": 2}
        chosen = usual | {name: CHOICES[name][0] for name in ("batching", "sampling", "weighting")}
        return {
            name: chosen[name]
            for name, owner, values in NEEDS
            if name in chosen and getattr(self, name) is None and self._is_on(owner, values)
        }

    def _is_on(self, owner: str, values: tuple[str, ...]) -> bool:
        return getattr(self, owner) in values if values else getattr(self, owner) is not None


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
