"""The commands that study training: the LR finder, comparisons, experiments, reports, distances and the labs."""

import json
import shlex
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import ulmfit
from ulmfit.cli.flags import (
    DATA_HELP,
    AsJson,
    Data,
    LabelColumn,
    LabelSeparator,
    RecipeName,
    Seed,
    TextColumn,
    Unlabelled,
    keywords,
    listed,
    with_settings,
)
from ulmfit.errors import require
lazy from ulmfit.data.naming import named_sources
lazy from ulmfit.experiments.comparison import Comparison
lazy from ulmfit.experiments.report import comparisons_in, save
lazy from ulmfit.plots.style import check_picture, save_picture
lazy from ulmfit.progress import note
lazy from ulmfit.training import sweep_recipe

SEEDS_HELP = 'How many seeds, counted from 0. With a comma, which ones: "3,4,5", or "3," alone.'
NAMING_HELP = "NAME=PATH gives it a name."
EXPERIMENTS_HELP = (
    "The paper's: table2 to table7, table7-fair, figure3, figure4, or all of these. "
    "Ours: adaptation, domains, multitask, tune-or-not, teacher-forcing, table7-distilbert, encoders, cross-lingual."
)

Reference = Annotated[str | None, Option(help="The recipe that gaps are measured from: ulmfit, or else the first.")]
Scheduler = Annotated[str | None, Option(help="The address of a dask scheduler, whose workers then do the runs.")]
DryRun = Annotated[bool, Option("--dry-run", help="List the runs, and start none.")]


@with_settings
def lr_find(
    data: Data,
    out: Annotated[Path, Option(help="The plot: a .png, .svg or .pdf file.")] = Path("lr-find.png"),
    text: TextColumn = None,
    label: LabelColumn = None,
    label_sep: LabelSeparator = None,
    unlabelled: Unlabelled = None,
    recipe: RecipeName = "ulmfit",
    method: Annotated[str, Option(help="exponential, as in fastai, or linear, Smith's range test.")] = "exponential",
    language_model: Annotated[bool, Option("--language-model", help="Sweep that stage, not the classifier.")] = False,
    start: Annotated[float | None, Option(help="The first rate.")] = None,
    end: Annotated[float | None, Option(help="The last rate.")] = None,
    steps: Annotated[int | None, Option(help="The batches to sweep over.")] = None,
    seed: Seed = 0,
    as_json: AsJson = False,
    **settings: Any,
) -> None:
    """Suggest learning rates for a recipe, with its ratios between the groups and its first phase of freezing.

    To be quick, it tunes no language model before a classifier's sweep unless --lm names that stage.
    """
    check_picture(out)
    settings["lm"] = settings["lm"] or (None if language_model else "none")
    chosen = ulmfit.Recipe.named(recipe, **settings)
    options = {"method": method, "start": start, "end": end, "steps": steps}
    sweep = sweep_recipe(
        ulmfit.load(data, text, label, label_sep, unlabelled=unlabelled), chosen, language_model, seed, **options
    )
    save_picture(sweep.plot(), out)
    print(json.dumps(sweep.to_json() | {"plot": str(out)}) if as_json else f"{sweep}. The plot is in {out}.")


@with_settings
def compare(
    context: typer.Context,
    data: Annotated[list[str], Argument(help=f"{DATA_HELP} {NAMING_HELP}")],
    recipes: Annotated[str, Option(help="Their names, with commas between them.")] = "scratch,full,ulmfit",
    seeds: Annotated[str, Option(help=SEEDS_HELP)] = "3",
    out: Annotated[Path, Option(help="The folder of records.")] = Path("runs"),
    labels: Annotated[str, Option(help="How many training labels to keep, such as 100,1000,all.")] = "all",
    text: TextColumn = None,
    label: LabelColumn = None,
    unlabelled: Unlabelled = None,
    reference: Reference = None,
    split: Annotated[str, Option(help="The rows that the table scores: valid or test.")] = "valid",
    scheduler: Scheduler = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
    **settings: Any,
) -> None:
    """Train each recipe on each data set with each seed, and say which gaps are more than noise.

    Each run leaves a record in --out, and the same command does only the runs that are missing.
    """
    counts = listed(labels, lambda count: count if count == "all" else int(count), "--labels")
    _finish([ulmfit.compare(**keywords(context, data=_named(data), seeds=_seeds(seeds), labels=counts))], as_json)


def reproduce(
    context: typer.Context,
    experiments: Annotated[list[str], Argument(help=EXPERIMENTS_HELP)],
    out: Annotated[Path | None, Option(help="The folder of records: runs/EXPERIMENT by default.")] = None,
    data: Annotated[list[str] | None, Option(help=f"Other data; repeat it or use commas. {NAMING_HELP}")] = None,
    recipes: Annotated[str | None, Option(help="Only these rows, with commas between them.")] = None,
    seeds: Annotated[str | None, Option(help=SEEDS_HELP)] = None,
    scale: Annotated[str, Option(help="laptop (mini, short runs) or paper (wt103, the paper's settings).")] = "laptop",
    text: TextColumn = None,
    label: LabelColumn = None,
    scheduler: Scheduler = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Run the paper's experiments, with our figures beside the published ones, or our own studies.

    Each run leaves a record, and the same command does only the runs that are missing.
    """
    sources = [part for given in data or [] for part in ([given] if Path(given).exists() else given.split(","))]
    parsed = keywords(context, data=_named(sources) or None, seeds=None if seeds is None else _seeds(seeds))
    _finish(list(ulmfit.reproduce_several(**parsed).values()), as_json)


def report(
    folder: Annotated[Path, Argument(help="A folder written by compare or reproduce, finished or not.")],
    out: Annotated[
        Path | None,
        Option(help="FOLDER/report.html by default. Or the table (.md, .csv, .tex), or a plot (.png, .svg, .pdf)."),
    ] = None,
    plot: Annotated[
        str | None,
        Option(help="For a picture: recipes, curves, labels, time, drift, rates, language-models or distance."),
    ] = None,
    reference: Reference = None,
    split: Annotated[str | None, Option(help="The rows that the table scores: valid or test.")] = None,
    as_json: AsJson = False,
) -> None:
    """Write the tables and plots of a folder of runs as one HTML page."""
    comparisons, out = comparisons_in(folder, reference, split), out or folder / "report.html"
    save(comparisons, out, plot)
    _show(comparisons, as_json)
    note(f"Wrote {out}.")


def distance(
    data: Annotated[list[str], Argument(help=f"Two or more corpora or data sets. {NAMING_HELP}")],
    out: Annotated[Path, Option(help="The heat map: a .png, .svg or .pdf file.")] = Path("distance.png"),
    text: Annotated[str | None, Option(help="The column of texts, if it is not called text.")] = None,
    pretrained: Annotated[str, Option(help="The encoder whose features are compared.")] = "mini",
    as_json: AsJson = False,
) -> None:
    """Measure how far apart domains are: vocabulary overlap, two divergences, and the Wasserstein distance."""
    check_picture(out)
    found = ulmfit.distance(_named(data), pretrained, text)
    save_picture(found.plot(), out)
    print(json.dumps(found.to_json() | {"plot": str(out)}) if as_json else f"{found}\n\nThe heat map is in {out}.")


def labs(folder: Annotated[Path, Argument(help="Where to put them.")], as_json: AsJson = False) -> None:
    """Copy the teaching notebooks into a folder. It replaces no file."""
    copies = list(map(str, ulmfit.copy_labs(folder)))
    summary = f"Copied {len(copies)} files. Open them with: jupyter lab {shlex.quote(str(folder))}"
    print(json.dumps({"copied": copies}) if as_json else summary)


def _named(sources: list[str]) -> dict[str, Any]:
    pairs = {source: source.partition("=")[::2] for source in sources if "=" in source and not Path(source).exists()}
    plain = [source for source in sources if source not in pairs]
    found = {source: (name, source) for name, source in (named_sources(plain) if plain else {}).items()} | pairs
    named = dict(found[source] for source in sources)
    require(len(named) == len(sources) and all(named), f"Each data set needs a name of its own: {', '.join(sources)}.")
    return named


def _seeds(text: str) -> int | list[int]:
    seeds = listed(text, int, "--seeds")
    return seeds if "," in text or not seeds else seeds[0]


def _show(comparisons: list[Comparison], as_json: bool) -> None:
    if as_json:
        parts = [comparison.to_json() for comparison in comparisons]
        print(json.dumps({key: [item for part in parts for item in part[key]] for key in parts[0]}))
    else:
        print("\n\n".join(f"{comparison.title}\n\n{comparison}" for comparison in comparisons))


def _finish(comparisons: list[Comparison], as_json: bool) -> None:
    _show(comparisons, as_json)
    if any(comparison.failed for comparison in comparisons):
        raise typer.Exit(1)
