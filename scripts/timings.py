"""Time each command and the main functions on an input and on ten times that. docs/performance.md has the table."""

import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from functools import partial

import pandas as pd

import ulmfit
from ulmfit.markup import markdown
from ulmfit.progress import quiet

ROWS, WORDS = 500, 30
BRIEFLY = "--epochs 1 --lm-epochs 1"
COMMANDS = (
    "check rows.csv",
    f"train rows.csv {BRIEFLY} --out model",
    "predict model --file rows.csv --out labelled.csv",
    "evaluate model rows.csv --split all",
    "lr-find rows.csv",
    f"compare rows.csv --recipes last,ulmfit --seeds 1 {BRIEFLY}",
    "report runs",
    "reproduce table7 figure3 --data rows.csv --dry-run",
    "pretrain rows.csv --out lm",
    "generate mini The --words {tenth}",
    "distance rows.csv reversed.csv",
    "labs labs",
)


def calls(rows: int) -> dict[str, Callable[[], object]]:
    """They use what the commands have written."""
    data, model = ulmfit.load("rows.csv"), ulmfit.Classifier.load("model")
    texts, learn = list(data.to_frame()["text"]), ulmfit.classifier_learner(data)
    return {
        "load": lambda: ulmfit.load("rows.csv"),
        "combine": lambda: ulmfit.combine(["rows.csv", "reversed.csv"]),
        "check": lambda: ulmfit.check("rows.csv"),
        "Tokenizer": lambda: list(map(ulmfit.Tokenizer(), texts)),
        "lm_learner": lambda: ulmfit.lm_learner("rows.csv"),
        "classifier_learner": lambda: ulmfit.classifier_learner("rows.csv"),
        "preview_schedule": lambda: ulmfit.preview_schedule(learn, 12, 1e-2, recipe="ulmfit"),
        "train_multitask": lambda: ulmfit.train_multitask({"a": "rows.csv", "b": "reversed.csv"}, epochs=1, lm="none"),
        "Classifier.load": lambda: ulmfit.Classifier.load("model"),
        "Classifier.save": lambda: model.save("copy"),
        "Classifier.predict": lambda: model.predict(texts),
        "Classifier.explain": lambda: model.explain(" ".join(texts[: rows // 250])),
        "embed": lambda: ulmfit.embed(texts),
        "perplexity": lambda: ulmfit.perplexity("mini", data, split="all"),
        "generate": lambda: ulmfit.generate("mini", "The", words=rows // 10, beam=5),
        "distance": lambda: ulmfit.distance(["rows.csv", "reversed.csv"]),
        "Comparison.load": lambda: repr(ulmfit.Comparison.load("runs")),
    }


def run(command: str) -> None:
    subprocess.run([sys.executable, "-m", "ulmfit", *shlex.split(command)], check=True, capture_output=True)


def seconds(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


@quiet()
def measure(rows: int) -> dict[str, float]:
    """On the start of each review. The labels are made up, since only the time counts."""
    words = [text.split()[:WORDS] for text in ulmfit.load("imdb-sample").to_frame()["text"][:rows]]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name, step in (("rows.csv", 1), ("reversed.csv", -1)):
            table = {"text": [" ".join(each[::step]) for each in words], "label": ["odd", "even"] * (rows // 2)}
            pd.DataFrame(table).to_csv(name, index=False)
        timed = {f"ulmfit {line.split()[0]}": seconds(partial(run, line.format(tenth=rows // 10))) for line in COMMANDS}
        return timed | {name: seconds(call) for name, call in calls(rows).items()}


if __name__ == "__main__":
    small, large = measure(ROWS), measure(10 * ROWS)
    cells = {"Small, s": small, "Large, s": large}
    print(markdown([{"Work": f"`{name}`"} | {size: f"{cells[size][name]:.2f}" for size in cells} for name in small]))
