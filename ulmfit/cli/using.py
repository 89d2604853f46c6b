"""The commands that use a trained classifier."""

import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import ulmfit
from ulmfit.cli.flags import AsJson, Data, LabelColumn, LabelSeparator, Model, Precision, TextColumn
from ulmfit.errors import require

if TYPE_CHECKING:
    from ulmfit.results import Scores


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
    from ulmfit.predictions import writing
    from ulmfit.predictions.blocks import blocks_of
    from ulmfit.predictions.labelled import Labelled, label_blocks
    from ulmfit.progress import bar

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
    model: Model,
    data: Data,
    text: TextColumn = None,
    label: LabelColumn = None,
    label_sep: LabelSeparator = None,
    split: Annotated[str | None, Option(help="Score train, valid, test or all instead.")] = None,
    plot: Annotated[Path | None, Option(help="Draw the confusion matrix in this .png, .svg or .pdf file.")] = None,
    mistakes: Annotated[int, Option(min=0, help="How many of the most confident mistakes to list.")] = 10,
    precision: Precision = "auto",
    as_json: AsJson = False,
) -> None:
    """Score a saved model on the data's own test rows, or else its own validation rows, or else all its rows."""
    if plot:
        from ulmfit.plots.style import check_picture, save_picture

        check_picture(plot)
    scores = ulmfit.Classifier.load(model, precision).evaluate(data, text, label, split, label_sep)
    if plot:
        save_picture(scores.plot(), plot)
    worst = [] if scores.mistakes is None else scores.mistakes[:mistakes].reset_index().to_dict("records")
    details = {"classes": scores.per_class.to_dict("index"), "mistakes": worst}
    print(json.dumps(scores.to_json() | details, default=str) if as_json else _described(scores, worst))


def _described(scores: "Scores", mistakes: list[dict]) -> str:
    from ulmfit.data.labels import shown
    from ulmfit.markup import one_line

    parts = [repr(scores), scores.per_class.to_string(float_format="{:.1%}".format)]
    if len(scores.confusion.columns) <= 15:
        parts.append(scores.confusion.to_string())
    lines = [
        f"  row {each['row']}: {one_line(shown(each['predicted'])) or 'none'} ({each['confidence']:.0%}), "
        f"not {one_line(shown(each['label'])) or 'none'}: {one_line(each['text'], 80)}"
        for each in mistakes
    ]
    return "\n\n".join(parts + ["\n".join(["The most confident mistakes:", *lines])] * bool(lines))
