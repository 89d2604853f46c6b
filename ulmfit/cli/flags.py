"""The arguments that several commands share. Each is named like the keyword that it sets."""

from collections.abc import Callable
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from ulmfit.errors import UsageError

DATA_HELP = "A data set's name (trec6, imdb-sample, ...), a table (CSV, xlsx, JSON, Parquet), or a folder."
LANG_HELP = "The code of the language whose spaCy tokenizer to use, such as de or fa."

Data = Annotated[str, Argument(help=DATA_HELP)]
Model = Annotated[Path, Argument(help="A folder written by `ulmfit train`.")]
RecipeName = Annotated[str, Option(help="ulmfit, scratch, features, siatl, or a stage such as chain-thaw+discr+cos.")]
TextColumn = Annotated[str | None, Option("--text", help="The column of texts, or several: subject,body.")]
LabelColumn = Annotated[str | None, Option("--label", help="The column of labels, or several 0/1 columns.")]
LabelSeparator = Annotated[str | None, Option("--label-sep", help='What stands between several labels, such as ";".')]
Unlabelled = Annotated[str | None, Option(help="More texts: for the language model, --self-label and --nearness.")]
Precision = Annotated[str, Option(help="auto, fp32 or bf16.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="The seed of all that is random.")]
AsJson = Annotated[bool, Option("--json", help="Print the result as JSON.")]

RATE_HELP = "peak rate, for the top group: a number, auto, or several to try, with commas between them."
SETTINGS: dict[str, tuple[Any, str]] = {
    "lm": (str, "The language-model stage: full+discr+stlr by default, or none."),
    "pretrained": (str, "mini (the default), wt103, hf:NAME, none, or a model folder."),
    "size": (str, "With --pretrained none: mini, paper, or hf:NAME for that shape."),
    "lang": (str, LANG_HELP),
    "blend": (bool, "Add a TF-IDF model, with its weight chosen on validation data."),
    "calibrate": (bool, "Calibrate the probabilities on validation data, as by default."),
    "backward": (bool, "Read right to left."),
    "bidirectional": (bool, "Train a forward and a backward model, and average them."),
    "backward_pretrained": (str, "With --bidirectional: the backward model's folder, if --pretrained has none."),
    "epochs": (int, "The classifier's epochs."),
    "lm_epochs": (int, "The language model's epochs."),
    "lr": (str, f"The classifier's {RATE_HELP}"),
    "lm_lr": (str, f"The language model's {RATE_HELP}"),
    "batch_size": (int, "Texts in a classifier batch."),
    "lm_batch_size": (int, "Rows in a language-model batch."),
    "dropout": (float, "Multiplies the paper's dropouts in the classifier."),
    "word_dropout": (float, "The classifier's dropout of whole words."),
    "lm_dropout": (float, "Multiplies the paper's dropouts in the language model."),
    "patience": (int, "Stop the classifier after this many epochs with no gain."),
    "monitor": (str, "What --patience watches: valid_loss (the default) or accuracy."),
    "lm_patience": (int, "Stop the language model after this many epochs with no gain."),
    "discr": (float, "The classifier's discriminative factor: 2.6 with discr."),
    "every": (float, "Epochs between one phase of thawing and the next."),
    "crop": (int, "Train on random stretches of texts longer than this; 0 for whole texts."),
    "keep_start": (int, "Of a text too long to read whole, read this many from its start; 0 for its end alone."),
    "balance": (float, "From 0, in which every row counts the same, to 1, in which every class does."),
    "alpha": (float, "The weight of AR in the classifier."),
    "beta": (float, "The weight of TAR in the classifier."),
    "wd": (float, "The classifier's weight decay."),
    "sampled_softmax": (bool, "Tune the language model on a quick estimate of its loss, as by default."),
    "labelled_only": (bool, "Keep unlabelled rows from the vocabulary and the language model."),
    "precision": (str, "auto (the default), fp32 or bf16."),
    "aux_lm": (float, "The first weight of a language-model loss beside the classifier's: 0.2 in siatl."),
    "lm_forcing": (str, "The language model's inputs: teacher, free, linear, exponential or inverse-sigmoid."),
    "adapt_on": (list[str], "A corpus of the domain, to read before the task's text. Repeat it for several."),
    "adapt_epochs": (int, "Passes over that corpus: 1 by default."),
    "adapt_lr": (str, f"On that corpus, the {RATE_HELP}"),
    "select": (str, "Adapt only on the passages nearest to the task's (knn), or on as many at random (random)."),
    "k": (int, "With --select: the neighbours of each of the task's texts, 50 by default."),
    "nearness": (str, "Favour the labelled texts most like the unlabelled ones: select, weight, or random."),
    "keep": (float, "With --nearness select or random: the share to keep, 0.5 by default."),
    "self_label": (str, "Label the unlabelled texts and learn from them: self, co or tri."),
    "rounds": (int, "With --self-label: the most rounds, 2 by default."),
    "confidence": (float, "With --self-label self or co: the least that a label needs, 0.9 by default."),
    "tasks": (list[str], "Another labelled task, to learn through the same encoder. Repeat it for several."),
    "batching": (str, "With --tasks: mixed (the default), alternate or sequential."),
    "sampling": (str, "With --tasks: natural (the default), uniform or temperature."),
    "temperature": (float, "With --sampling temperature: 2 by default."),
    "weighting": (str, "With --tasks: equal (the default), muppet or uncertainty."),
}
ON_BY_DEFAULT = ("sampled_softmax", "calibrate")  # These get a --no- form too.


def with_settings(command: Callable) -> Callable:
    """Give `command` a flag for each of a recipe's `SETTINGS`, which it takes as `**settings`."""
    own = signature(command)
    flags = []
    for name, (kind, text) in SETTINGS.items():
        names = [f"--{name.replace('_', '-')}"] if name not in ON_BY_DEFAULT else []
        option = Option(*names, help=text, callback=rates if name.endswith("lr") else None)
        flags.append(Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option]))
    command.__signature__ = own.replace(parameters=[*list(own.parameters.values())[:-1], *flags])  # type: ignore[attr-defined]
    return command


def rates(text: str | None) -> Any:
    if text in (None, "auto"):
        return text
    numbers = listed(text, float, "A rate")
    return numbers[0] if len(numbers) == 1 else numbers


def listed(text: str, kind: Callable[[str], Any], what: str) -> list:
    """The values that `text` has between its commas."""
    try:
        return [kind(part.strip()) for part in text.split(",") if part.strip()]
    except ValueError as error:
        raise UsageError(f'{what} must be a number, or several with commas between them, not "{text}".') from error


def keywords(context: typer.Context, *unwanted: str, **parsed: Any) -> dict[str, Any]:
    """A command's arguments, as the keywords of the function behind it, with `parsed` in place of their raw forms."""
    given = {name: value for name, value in context.params.items() if name not in ("as_json", *unwanted)}
    # A flag that may be repeated is () when it is not given.
    return {name: None if value == () else value for name, value in given.items()} | parsed
