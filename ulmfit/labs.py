"""`copy_labs`: the teaching notebooks, out of the installed package."""

import os
from importlib.resources import files
from pathlib import Path

from ulmfit.atomic import check_writable, replacing
from ulmfit.progress import note, some


def copy_labs(folder: str | os.PathLike[str]) -> list[Path]:
    """Copy the labs and their index into `folder`, and list the copies. A file that is there already is left alone."""
    folder = Path(folder).expanduser()
    check_writable(folder)
    originals = {
        folder / file.name: file for file in files("ulmfit_labs").iterdir() if file.name.endswith((".ipynb", ".md"))
    }
    if kept := sorted(place.name for place in originals if place.exists()):
        note(f"These are there already, and may hold your work, so they were left alone: {some(kept)}.")
    copies = sorted(place for place in originals if place.name not in kept)
    for place in copies:
        with replacing(place) as new:
            new.write_bytes(originals[place].read_bytes())
    return copies
