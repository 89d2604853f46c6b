"""The commands that make a model or use one."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import ulmfit
from ulmfit.cli.flags import (
    AsJson,
    Data,
    LabelColumn,
    Model,
    Precision,
    RecipeName,
    Seed,
    TextColumn,
    keywords,
    with_settings,
)
from ulmfit.errors import require


@with_settings
def train(
    context: typer.Context,
    data: Data,
    out: Annotated[Path | None, Option(help="The model folder. By default, the data's name with -model added.")] = None,
    text: TextColumn = None,
    label: LabelColumn = None,
    recipe: RecipeName = "ulmfit",
    seed: Seed = 0,
    as_json: AsJson = False,
    **settings: Any,
) -> None:
    """Tune a language model and then a classifier on labelled texts, and save the classifier.

    Epochs, rates, batch sizes and dropout that are not given follow from the amount of data.
    """
    out = out or Path(f"{Path(data).resolve().name.split('.')[0]}-model")
    model = ulmfit.train(**keywords(context) | {"out": out})
    if as_json:
        print(json.dumps({**model.report.to_json(), "model": str(out)}))
    else:
        split, scores = ("Test", model.report.test) if model.report.test else ("Validation", model.report.valid)
        print(f'\n{split} accuracy {scores.accuracy:.1%}. Saved the model. Try: ulmfit predict {out} "Some text"')


def predict(
    model: Model,
    texts: Annotated[list[str] | None, Argument(help="The texts to label.")] = None,
    file: Annotated[
        Path | None, Option(help="A CSV or JSON Lines table of texts, or a file with one on each line.")
    ] = None,
    text: TextColumn = None,
    out: Annotated[Path | None, Option(help="Write the predictions to this .csv or .jsonl file.")] = None,
    precision: Precision = "auto",
    as_json: AsJson = False,
) -> None:
    """Label texts with a saved model."""
    from ulmfit import predictions

    require(texts or file, "There is nothing to label. Give texts after the model folder, or --file.")
    if out:
        predictions.check_out(out)
    classifier = ulmfit.Classifier.load(model, precision)
    texts = [*(texts or []), *(predictions.read(file, text, classifier.columns[0]) if file else [])]
    probabilities = classifier.predict_proba(texts)
    if out:
        predictions.write(out, texts, probabilities)
    if as_json or not out:
        for line in (predictions.json_lines if as_json else predictions.plain_lines)(texts, probabilities):
            print(line)


def evaluate(
    model: Model,
    data: Data,
    text: TextColumn = None,
    label: LabelColumn = None,
    split: Annotated[str | None, Option(help="Score train, valid, test or all instead.")] = None,
    precision: Precision = "auto",
    as_json: AsJson = False,
) -> None:
    """Score a saved model on the data's own test rows, or else its own validation rows, or else all its rows."""
    scores = ulmfit.Classifier.load(model, precision).evaluate(data, text, label, split)
    print(json.dumps(scores.to_json()) if as_json else f"{scores}\n\n{scores.confusion.to_string()}")


def pretrain(
    context: typer.Context,
    corpus: Annotated[
        list[str], Argument(help="Text files, tables with a text column, folders of them, or wikitext-103.")
    ],
    out: Annotated[Path, Option(help="The model folder. Checkpoints go beside it, in OUT.checkpoint.")],
    valid: Annotated[Path | None, Option(help="Text to measure perplexity on. By default, some is held out.")] = None,
    size: Annotated[str, Option(help="mini or paper.")] = "mini",
    backward: Annotated[bool, Option("--backward", help="Read right to left.")] = False,
    epochs: Annotated[float | None, Option(help="Passes over the corpus: 1 if there is no other budget.")] = None,
    minutes: Annotated[float | None, Option(help="Minutes of training.")] = None,
    vocab_size: Annotated[int, Option(help="The most words to keep.")] = 30_000,
    lr: Annotated[float | None, Option(help="The peak rate.")] = None,
    batch_size: Annotated[int | None, Option(help="Rows in a batch.")] = None,
    dropout: Annotated[float | None, Option(help="Multiplies the paper's dropouts.")] = None,
    precision: Precision = "auto",
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Train a language model from scratch. If it is stopped, the same command resumes it.

    To share the work between GPUs or processes: torchrun --nproc-per-node 2 -m ulmfit pretrain ...
    """
    from ulmfit.distributed import this_team

    result = ulmfit.pretrain(**keywords(context))
    summary = f"Perplexity {result['perplexity']:.1f} after {result['tokens']:,} tokens. Use it with --pretrained {out}"
    if this_team().leads:
        print(json.dumps(result) if as_json else summary)
