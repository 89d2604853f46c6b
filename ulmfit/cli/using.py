"""The commands that use a trained model."""

import json
import os
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import ulmfit
from ulmfit.cli.flags import AsJson, Data, LabelColumn, LabelSeparator, Model, Precision, Seed, TextColumn, keywords
from ulmfit.errors import require
lazy from ulmfit import storage
lazy from ulmfit.data.labels import shown
lazy from ulmfit.markup import one_line
lazy from ulmfit.plots.style import check_picture, save_picture
lazy from ulmfit.predictions import writing
lazy from ulmfit.predictions.blocks import blocks_of
lazy from ulmfit.predictions.labelled import Labelled, label_blocks
lazy from ulmfit.progress import bar
lazy from ulmfit.results import Scores

LANGUAGE_MODEL_HELP = "mini, wt103, or a folder written by `ulmfit pretrain`."
Backward = Annotated[bool | None, Option("--backward", help="Of mini or wt103, take the backward model.")]


def predict(
    model: Model,
    texts: Annotated[list[str] | None, Argument(help="The texts to label.")] = None,
    file: Annotated[
        Path | None, Option(help="A table, a file of lines, a folder of .txt files, or - for standard input.")
    ] = None,
    text: TextColumn = None,
    out: Annotated[Path | None, Option(help="Write each row and its label to this .csv, .xlsx or .jsonl file.")] = None,
    explain: Annotated[bool, Option("--explain", help="Show which words decided.")] = False,
    precision: Precision = "auto",
    as_json: AsJson = False,
) -> None:
    """Label texts with a saved model."""
    file = file or (None if texts or sys.stdin.isatty() else Path("-"))
    require(texts or file, "There is nothing to label. Give texts after the model folder, or --file.")
    if out:
        writing.check_out(out, file)
    classifier = ulmfit.Classifier.load(model, precision)
    labelled = label_blocks(classifier, blocks_of(texts or [], file, text, classifier.layout), explain)
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")

    def show(item: Labelled) -> Labelled:
        if as_json or not out:
            print(item.json_line() if as_json else item.plain_line(colour))
        return item

    if out:
        counted = bar(iterable=map(show, labelled), desc="Labelling", unit=" rows")
        writing.write(out, iter(counted), classifier.classes, classifier.layout.label_sep or "; ", explain)
    else:
        for item in labelled:
            show(item)


def evaluate(
    model: Annotated[str, Argument(help=f"A classifier's folder, or a language model: {LANGUAGE_MODEL_HELP}")],
    data: Data,
    text: TextColumn = None,
    label: LabelColumn = None,
    label_sep: LabelSeparator = None,
    split: Annotated[str | None, Option(help="Score train, valid, test or all instead.")] = None,
    plot: Annotated[Path | None, Option(help="Draw the confusion matrix in this .png, .svg or .pdf file.")] = None,
    mistakes: Annotated[int, Option(min=0, help="How many of the most confident mistakes to list.")] = 10,
    batch_size: Annotated[
        int, Option(help="Texts that a language model reads at once. It changes only the speed.")
    ] = 32,
    backward: Backward = None,
    precision: Precision = "auto",
    as_json: AsJson = False,
) -> None:
    """Score a saved model on the data's own test rows, or else its own validation rows, or else all its rows.

    A language model gets a perplexity, and takes a file of plain text too.
    """
    folder = Path(model).expanduser()
    named = model in ("mini", "wt103") and not folder.exists()
    if named or storage.kind_of(folder) == storage.LANGUAGE_MODEL:
        require(not plot, "A language model has no confusion matrix to plot.")
        found = ulmfit.perplexity(model, data, text, split, label=label, batch_size=batch_size, backward=backward)
        print(json.dumps(asdict(found)) if as_json else found)
        return
    if plot:
        check_picture(plot)
    scores = ulmfit.Classifier.load(model, precision).evaluate(data, text, label, split, label_sep)
    if plot:
        save_picture(scores.plot(), plot)
    worst = [] if scores.mistakes is None else scores.mistakes[:mistakes].reset_index().to_dict("records")
    details = {"classes": scores.per_class.to_dict("index"), "mistakes": worst}
    print(json.dumps(scores.to_json() | details, default=str) if as_json else _described(scores, worst))


def generate(
    context: typer.Context,
    model: Annotated[str, Argument(help=LANGUAGE_MODEL_HELP)],
    prompt: Annotated[str, Argument(help="The text to continue.")] = "",
    words: Annotated[int, Option(help="The most words and punctuation marks to add.")] = 50,
    temperature: Annotated[float | None, Option(help="0.8 by default. Lower is safer, and 0 does not sample.")] = None,
    top_k: Annotated[int | None, Option(help="Sample among this many of the likeliest words.")] = None,
    top_p: Annotated[float | None, Option(help="Sample among the fewest words that hold this probability.")] = None,
    beam: Annotated[int | None, Option(help="Search with a beam of this width, and do not sample.")] = None,
    length_penalty: Annotated[float, Option(help="A beam divides a log-probability by the length to this power.")] = 1,
    seed: Seed = 0,
    backward: Backward = None,
    precision: Precision = "auto",
    as_json: AsJson = False,
) -> None:
    """Continue a prompt with a language model."""
    written = ulmfit.generate(**keywords(context))
    print(json.dumps(asdict(written)) if as_json else written)


def _described(scores: Scores, mistakes: list[dict]) -> str:
    parts = [repr(scores), scores.per_class.to_string(float_format="{:.1%}".format)]
    if len(scores.confusion.columns) <= 15:
        parts.append(scores.confusion.to_string())
    lines = [
        f"  row {each['row']}: {one_line(shown(each['predicted'])) or 'none'} ({each['confidence']:.0%}), "
        f"not {one_line(shown(each['label'])) or 'none'}: {one_line(each['text'], 80)}"
        for each in mistakes
    ]
    return "\n\n".join(parts + ["\n".join(["The most confident mistakes:", *lines])] * bool(lines))
