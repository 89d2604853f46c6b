"""The commands that look at data, and make a model from it."""

import json
import shlex
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import ulmfit
from ulmfit.cli.flags import (
    DATA_HELP,
    LANG_HELP,
    AsJson,
    Data,
    LabelColumn,
    LabelSeparator,
    Precision,
    RecipeName,
    Seed,
    TextColumn,
    Unlabelled,
    keywords,
    with_settings,
)
lazy from ulmfit.distributed import this_team


@with_settings
def train(
    context: typer.Context,
    data: Annotated[list[str], Argument(help=f"{DATA_HELP} Several with the same labels are combined.")],
    out: Annotated[Path | None, Option(help="The model folder. By default, the data's name with -model added.")] = None,
    text: TextColumn = None,
    label: LabelColumn = None,
    label_sep: LabelSeparator = None,
    unlabelled: Unlabelled = None,
    recipe: RecipeName = "ulmfit",
    seed: Seed = 0,
    as_json: AsJson = False,
    **settings: Any,
) -> None:
    """Tune a language model and then a classifier on labelled texts, and save the classifier.

    Epochs, rates, batch sizes and dropout that are not given follow from the amount of data.
    """
    out = out or Path(f"{Path(data[0]).resolve().name.split('.')[0]}-model")
    source = data[0] if len(data) == 1 else ulmfit.combine(data, text=text, label=label, label_sep=label_sep)
    report = ulmfit.train(**keywords(context, data=source, out=out)).report
    assert report
    if as_json:
        print(json.dumps({**report.to_json(), "model": str(report.folder)}))
    else:
        split, scores = ("Test", report.test) if report.test else ("Validation", report.valid)
        trial = f'ulmfit predict {shlex.quote(str(report.folder))} "Some text"'
        print(f"\n{split} accuracy {scores.accuracy:.1%}. Saved the model. Try: {trial}")
    if report.interrupted:
        raise typer.Exit(130)


def check(
    context: typer.Context,
    data: Data,
    text: TextColumn = None,
    label: LabelColumn = None,
    label_sep: LabelSeparator = None,
    unlabelled: Unlabelled = None,
    pretrained: Annotated[str, Option(help="The model whose vocabulary is held against the text.")] = "mini",
    lang: Annotated[str | None, Option(help=LANG_HELP)] = None,
    as_json: AsJson = False,
) -> None:
    """Show what is read from the data: classes, lengths, duplicates, conflicts, overlap and vocabulary coverage."""
    checkup = ulmfit.check(**keywords(context))
    print(json.dumps(checkup.to_json()) if as_json else checkup)


def pretrain(
    context: typer.Context,
    corpus: Annotated[
        list[str], Argument(help="Text files, tables with a text column, folders of them, or wikitext-103.")
    ],
    out: Annotated[Path, Option(help="The model folder. Checkpoints go beside it, in OUT.checkpoint.")],
    valid: Annotated[Path | None, Option(help="Text to measure perplexity on. By default, some is held out.")] = None,
    pretrained: Annotated[str, Option(help="none, or the model to go on from: mini, wt103 or a folder.")] = "none",
    size: Annotated[str | None, Option(help="With --pretrained none: mini (the default) or paper.")] = None,
    backward: Annotated[bool | None, Option("--backward", help="Read right to left.")] = None,
    lang: Annotated[str | None, Option(help=LANG_HELP)] = None,
    epochs: Annotated[float | None, Option(help="Passes over the corpus: 1 if there is no other budget.")] = None,
    minutes: Annotated[float | None, Option(help="Minutes of training.")] = None,
    vocab_size: Annotated[int | None, Option(help="The most words: 30,000, or 10,000 more than --pretrained.")] = None,
    lr: Annotated[float | None, Option(help="The peak rate.")] = None,
    batch_size: Annotated[int | None, Option(help="Rows in a batch.")] = None,
    dropout: Annotated[float | None, Option(help="Multiplies the paper's dropouts.")] = None,
    precision: Precision = "auto",
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Train a language model on a corpus. If it is stopped, the same command resumes it.

    To share the work between GPUs or processes: torchrun --nproc-per-node 2 -m ulmfit pretrain ...
    """
    result = ulmfit.pretrain(**keywords(context))
    summary = f"Perplexity {result['perplexity']:.1f} after {result['tokens']:,} tokens. Use it with --pretrained {out}"
    if this_team().leads:
        print(json.dumps(result) if as_json else summary)
