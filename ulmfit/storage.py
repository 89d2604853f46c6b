"""The model folder: `model.json`, and one safetensors file for each member. docs/models.md has the format."""

import json
import os
import re
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import safetensors.numpy
import safetensors.torch
import torch
from torch import Tensor

from ulmfit import __version__
from ulmfit.atomic import check_writable, replacing
from ulmfit.baselines import WordModel
from ulmfit.decision import Decision
from ulmfit.errors import DivergedError, UsageError, require
from ulmfit.models.network import Network

FORMAT_VERSION = 3
MANIFEST, BLEND = "model.json", "blend.safetensors"
OUR_FILES = re.compile(r"model\.json|(member-\d+|blend)\.safetensors|\.DS_Store")
CLASSIFIER, LANGUAGE_MODEL = "classifier", "language model"
SCALE = ":scale"


@dataclass(frozen=True)
class Stored:
    """What a folder holds. `details` says how the model was made, and from which columns."""

    kind: str
    members: list[Network]
    classes: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)
    decision: Decision = field(default_factory=Decision)
    words: WordModel | None = None


def versions() -> dict[str, str]:
    return {"ulmfit": __version__} | {name: version(name) for name in ("fastai", "torch", "spacy")}


def kind_of(folder: Path) -> str | None:
    return _manifest(folder).get("kind")


def check_destination(folder: Path, kind: str) -> None:
    """Refuse a place where saving would fail, or would destroy anything but an earlier model of this kind."""
    place = folder.resolve()
    check_writable(place.parent)
    require(place != Path.cwd(), f"{folder} is the working folder. A model needs a folder of its own.")
    if not place.exists() or (place.is_dir() and not any(place.iterdir())):
        return
    refusal = f"{folder} exists and is not a ulmfit {kind}, so it will not be replaced. Choose another folder."
    try:
        require(kind_of(folder) == kind, refusal)
    except UsageError as error:
        raise UsageError(refusal) from error
    others = sorted(path.name for path in place.iterdir() if not OUR_FILES.fullmatch(path.name))
    require(
        not others, f"Replacing {folder} would delete {', '.join(others)}. Move that out, or choose another folder."
    )


def save(folder: Path, stored: Stored, int8: bool = False) -> None:
    """Write the folder whole or not at all. `int8` stores matrices in a quarter of the space, slightly rounded."""
    check_destination(folder, stored.kind)
    if not all(tensor.isfinite().all() for member in stored.members for tensor in member.weights.values()):
        raise DivergedError("The model has weights that are not numbers, so it was not saved. Train with a lower rate.")
    manifest = {
        "ulmfit_format": FORMAT_VERSION,
        "kind": stored.kind,
        "classes": stored.classes,
        **stored.details,
        "versions": versions(),
        "decision": asdict(stored.decision),
        "blend": stored.words and {"terms": stored.words.terms},
        "members": [member.to_json() for member in stored.members],
    }
    with replacing(folder) as new:
        new.mkdir()
        (new / MANIFEST).write_text(json.dumps(manifest, indent=1))
        for number, member in enumerate(stored.members):
            weights = _to_int8(member.weights) if int8 else member.weights
            _weights_file(new, number).write_bytes(safetensors.torch.save(weights))
        if stored.words:
            arrays = {name: getattr(stored.words, name) for name in ("idf", "weights", "bias")}
            (new / BLEND).write_bytes(safetensors.numpy.save(arrays))


def load(folder: Path) -> Stored:
    manifest = _manifest(folder)
    try:
        require(
            manifest.pop("ulmfit_format") <= FORMAT_VERSION,
            f"{folder} was saved by a newer ulmfit than this one ({__version__}). Upgrade to open it.",
        )
        classes = manifest.pop("classes")
        members = [
            Network.from_json(
                member, _to_float(safetensors.torch.load(_weights_file(folder, number).read_bytes())), classes
            )
            for number, member in enumerate(manifest.pop("members"))
        ]
        decision, blend = Decision(**manifest.pop("decision", {})), manifest.pop("blend", None)  # Neither in format 1
        words = blend and WordModel(blend["terms"], **safetensors.numpy.load((folder / BLEND).read_bytes()))
        return Stored(manifest.pop("kind"), members, classes, manifest, decision, words)
    except (OSError, KeyError, TypeError, safetensors.SafetensorError) as error:
        raise UsageError(f"The model in {folder} is damaged or incomplete ({error}). Copy it again.") from error


def _manifest(folder: Path) -> dict[str, Any]:
    problem = f"{folder} is not a model folder: it has no {MANIFEST} written by ulmfit."
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except ValueError as error:
        raise UsageError(f"{folder / MANIFEST} is damaged or incomplete. Copy the model again.") from error
    except OSError as error:
        raise UsageError(problem if os.path.exists(folder) else f"There is no model folder {folder}.") from error
    require(isinstance(manifest, dict) and "ulmfit_format" in manifest, problem)
    return manifest


def _weights_file(folder: Path, number: int) -> Path:
    return folder / f"member-{number}.safetensors"


def _to_int8(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """Each row of a matrix as whole numbers from -127 to 127, times a scale of its own."""
    packed = dict(weights)
    for name, matrix in weights.items():
        if matrix.dim() == 2:
            scale = matrix.abs().amax(1, keepdim=True).clamp(min=1e-12) / 127
            packed |= {name: (matrix / scale).round().to(torch.int8), name + SCALE: scale}
    return packed


def _to_float(packed: dict[str, Tensor]) -> dict[str, Tensor]:
    return {
        name: tensor * packed[name + SCALE] if tensor.dtype == torch.int8 else tensor
        for name, tensor in packed.items()
        if not name.endswith(SCALE)
    }
