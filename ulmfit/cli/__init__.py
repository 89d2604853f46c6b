"""The `ulmfit` command. It parses and prints, and imports the heavy parts only once it has work for them."""

import sys
from typing import Annotated

import typer

import ulmfit
from ulmfit.cli.models import check, pretrain, train
from ulmfit.cli.studies import compare, distance, labs, lr_find, report, reproduce
from ulmfit.cli.using import evaluate, generate, predict
from ulmfit.errors import UsageError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    train,
    predict,
    evaluate,
    check,
    lr_find,
    compare,
    reproduce,
    report,
    pretrain,
    generate,
    distance,
    labs,
):
    app.command()(command)


def show_version(asked: bool) -> None:
    if asked:
        print(ulmfit.__version__)
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[bool, typer.Option("--version", callback=show_version, help="Print the version.")] = False,
) -> None:
    """Train and use ULMFiT text classifiers. Start with: ulmfit train trec6"""


def main() -> None:
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]  # A console may lack a text's characters.
    try:
        app(prog_name="ulmfit")
    except UsageError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
