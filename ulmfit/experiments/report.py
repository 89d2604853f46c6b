"""Comparisons as files: tables, pictures, or one page that holds both and needs no other file."""

import io
from base64 import b64encode
from collections.abc import Callable
from html import escape
from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

from ulmfit.atomic import check_replaceable, replacing
from ulmfit.errors import require
from ulmfit.experiments.arranging import DISTANCE
from ulmfit.experiments.comparison import Comparison, check_view
from ulmfit.experiments.folder import RunFolder
from ulmfit.experiments.tables import LATEX_START
from ulmfit.plots.style import FORMATS, save_picture

PLOTS: dict[str, tuple[Callable[[Comparison], Figure], str]] = {
    "recipes": (Comparison.plot, "Each recipe's error. A gap is conclusive if its interval misses the dashed line."),
    "labels": (Comparison.plot_labels, "Error against the number of labels. Bands span the seeds."),
    "curves": (Comparison.plot_curves, "Validation error after each epoch. Bands span the seeds."),
    "time": (Comparison.plot_time, "Error against the time of a run. Bars span the seeds."),
    "drift": (Comparison.plot_drift, "How far the classifier stage moved each layer group. Bands span the seeds."),
    "language-models": (Comparison.plot_language_models, "The language models' scores. Bands span the seeds."),
    "distance": (
        Comparison.plot_distance,
        "Validation accuracy on the source domains, less test accuracy on the target.",
    ),
    "rates": (Comparison.plot_rates, "Each layer group's rate in the reference's first run."),
}
PAGE_START = '<!DOCTYPE html><html lang="en"><head><meta charset="utf-8"><meta name="generator" content="ulmfit">\n'
PAGE_HEAD = """<meta name="viewport" content="width=device-width, initial-scale=1">
<title>ULMFiT runs</title>
<style>
body { font: 16px/1.5 system-ui, sans-serif; max-width: 72rem; margin: 2rem auto; padding: 0 1rem; background: #fff; }
table { border-collapse: collapse; display: block; overflow-x: auto; font-variant-numeric: tabular-nums; }
th, td { padding: 0.25rem 0.75rem; border-bottom: 1px solid #ddd; text-align: right; white-space: nowrap; }
:is(th, td):nth-child(-n+2) { text-align: left; }
figure { margin: 2rem 0; } img { max-width: 100%; } figcaption, p { color: #444; }
</style></head><body>
"""
# How a file of ours begins. A file that begins otherwise is never replaced.
STARTS = {".html": PAGE_START, ".md": "| Data | Recipe |", ".csv": "data,recipe,", ".tex": LATEX_START}


def comparisons_in(folder: Path, reference: str | None, split: str | None) -> list[Comparison]:
    """The runs in a folder, then in each folder inside it. Those that lack `reference` keep theirs."""
    require(folder.is_dir(), f"There is no folder {folder}.")
    places = [place for place in (folder, *sorted(folder.iterdir())) if RunFolder(place).has_runs()]
    found = [Comparison.load(place, split=split) for place in places or [folder]]
    check_view(reference, split, {recipe: None for comparison in found for recipe in comparison.recipes})
    return [comparison.view(reference if reference in comparison.recipes else None) for comparison in found]


def save(comparisons: list[Comparison], path: Path, plot: str | None) -> None:
    kind = path.suffix.lower()
    require(kind in (*STARTS, *FORMATS), f"{path} must end in one of {', '.join([*STARTS, *FORMATS])}.")
    require(plot in (None, *PLOTS), f'There is no plot "{plot}". Choose from: {", ".join(PLOTS)}.')
    require(kind in FORMATS or not plot, f"A single plot needs a file that ends in {', '.join(FORMATS)}.")
    first, *others = comparisons
    require(kind == ".html" or not others, f"Only a .html file can hold {len(comparisons)} experiments. Choose one.")
    if kind in FORMATS:
        save_picture(PLOTS[plot or _plots_of(first)[0]][0](first), path)
        return
    check_replaceable(path, "a comparison", lambda file: file.readline().startswith(STARTS[kind].encode()))
    writers = {".md": first.to_markdown, ".csv": first.to_csv, ".tex": first.to_latex}
    content = page(comparisons) if kind == ".html" else writers[kind]()
    with replacing(path) as new:
        new.write_text(content, encoding="utf-8", errors="replace", newline="\n")


def page(comparisons: list[Comparison]) -> str:
    return PAGE_START + PAGE_HEAD + "\n".join(map(_section, comparisons)) + "\n</body></html>\n"


def _section(comparison: Comparison) -> str:
    parts = [f"<h1>{escape(comparison.title)}</h1>", comparison._repr_html_()]
    for name in _plots_of(comparison) if comparison.records else []:
        draw, caption = PLOTS[name]
        picture = f'<img alt="{escape(caption)}" src="{_inline(draw(comparison))}">'
        parts.append(f"<figure>{picture}<figcaption>{escape(caption)}</figcaption></figure>")
    machines = {
        ", ".join(f"{name} {value}" for name, value in (record.machine | record.versions).items())
        for record in comparison.records
    }
    return "\n".join([*parts, *(f"<p>Run with: {escape(machine)}.</p>" for machine in sorted(machines))])


def _plots_of(comparison: Comparison) -> list[str]:
    """Those that these runs can fill, with the main one first."""
    records = comparison.records
    if len({record.slot.labels for record in records}) > 1:
        return ["labels"]
    names = [comparison.experiment.plot] if comparison.experiment else []
    filled = {
        "recipes": True,
        "distance": any(DISTANCE in record.measures for record in records),
        "curves": any(record.epochs("classifier") for record in records),
        "time": True,
        "drift": any(record.drift for record in records),
        "rates": any(record.slot.recipe == comparison.reference and record.history["rates"] for record in records),
    }
    return list(dict.fromkeys([*names, *filter(filled.get, filled)]))


def _inline(figure: Figure) -> str:
    content = io.BytesIO()
    figure.savefig(content, format="svg")
    plt.close(figure)
    return f"data:image/svg+xml;base64,{b64encode(content.getvalue()).decode()}"
