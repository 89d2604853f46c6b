"""The `ulmfit` command. It parses and prints, and imports the heavy parts only once it has work for them."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import ulmfit
from ulmfit.errors import UsageError, require

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)

Data = Annotated[
    str, Argument(help="A data set's name (trec6, imdb-sample, ...), a CSV or JSON Lines file, or a folder.")
]
Model = Annotated[Path, Argument(help="A folder written by `ulmfit train`.")]
TextColumn = Annotated[str | None, Option("--text", help="The column that holds the texts.")]
LabelColumn = Annotated[str | None, Option("--label", help="The column that holds the labels.")]
Precision = Annotated[str, Option(help="auto, fp32 or bf16.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="The seed of the initial weights, dropout and shuffling.")]
AsJson = Annotated[bool, Option("--json", help="Print the result as JSON.")]


def show_version(asked: bool) -> None:
    if asked:
        print(ulmfit.__version__)
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[bool, Option("--version", callback=show_version, help="Print the version.")] = False,
) -> None:
    """Train and use ULMFiT text classifiers. Start with: ulmfit train trec6"""


@app.command()
def train(
    context: typer.Context,
    data: Data,
    out: Annotated[Path | None, Option(help="The model folder. By default, the data's name with -model added.")] = None,
    text: TextColumn = None,
    label: LabelColumn = None,
    recipe: Annotated[str, Option(help="ulmfit, scratch, or a stage such as chain-thaw+discr+cos.")] = "ulmfit",
    lm: Annotated[str | None, Option(help="The language-model stage: full+discr+stlr by default, or none.")] = None,
    pretrained: Annotated[str | None, Option(help="mini (the default), wt103, none, or a model folder.")] = None,
    size: Annotated[str | None, Option(help="With --pretrained none: mini or paper.")] = None,
    backward: Annotated[bool, Option("--backward", help="Read right to left, with wt103 or none.")] = False,
    epochs: Annotated[int | None, Option(help="The classifier's epochs.")] = None,
    lm_epochs: Annotated[int | None, Option(help="The language model's epochs.")] = None,
    lr: Annotated[float | None, Option(help="The classifier's peak rate, for the top group.")] = None,
    lm_lr: Annotated[float | None, Option(help="The language model's peak rate, for the top group.")] = None,
    batch_size: Annotated[int | None, Option(help="Texts in a classifier batch.")] = None,
    lm_batch_size: Annotated[int | None, Option(help="Rows in a language-model batch.")] = None,
    dropout: Annotated[float | None, Option(help="Multiplies the paper's dropouts in the classifier.")] = None,
    word_dropout: Annotated[float | None, Option(help="The classifier's dropout of whole words.")] = None,
    lm_dropout: Annotated[float | None, Option(help="Multiplies them in the language model.")] = None,
    patience: Annotated[int | None, Option(help="Stop the classifier after this many epochs with no gain.")] = None,
    lm_patience: Annotated[int | None, Option(help="The same for the language model.")] = None,
    discr: Annotated[float | None, Option(help="The classifier's discriminative factor: 2.6 with discr.")] = None,
    every: Annotated[float | None, Option(help="Epochs between one group's unfreezing and the next.")] = None,
    crop: Annotated[
        int | None, Option(help="Train on random stretches of texts longer than this; 0 for whole texts.")
    ] = None,
    alpha: Annotated[float | None, Option(help="The weight of AR in the classifier.")] = None,
    beta: Annotated[float | None, Option(help="The weight of TAR in the classifier.")] = None,
    wd: Annotated[float | None, Option(help="The classifier's weight decay.")] = None,
    sampled_softmax: Annotated[bool, Option(help="Tune the language model on a quick estimate of its loss.")] = True,
    precision: Precision = "auto",
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Tune a language model and then a classifier on labelled texts, and save the classifier.

    Epochs, rates, batch sizes and dropout that are not given follow from the amount of data.
    """
    out = out or Path(f"{Path(data).resolve().name.split('.')[0]}-model")
    model = ulmfit.train(**keywords(context) | {"out": out, "backward": backward or None})
    if as_json:
        print(json.dumps({**model.report.to_json(), "model": str(out)}))
    else:
        split, scores = ("Test", model.report.test) if model.report.test else ("Validation", model.report.valid)
        print(f'\n{split} accuracy {scores.accuracy:.1%}. Saved the model. Try: ulmfit predict {out} "Some text"')


@app.command()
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


@app.command()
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


@app.command()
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
    """Train a language model from scratch. If it is stopped, the same command resumes it."""
    result = ulmfit.pretrain(**keywords(context))
    summary = f"Perplexity {result['perplexity']:.1f} after {result['tokens']:,} tokens. Use it with --pretrained {out}"
    print(json.dumps(result) if as_json else summary)


def keywords(context: typer.Context) -> dict[str, Any]:
    """A command's arguments, which are named like the keywords of the function behind it."""
    return {name: value for name, value in context.params.items() if name != "as_json"}


def main() -> None:
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]  # A console may lack a text's characters.
    try:
        app(prog_name="ulmfit")
    except UsageError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
