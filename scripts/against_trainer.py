"""Time `ulmfit.train` and Hugging Face's `Trainer` on one encoder and one data set, each with its defaults.

Both train on the same rows, and both are timed from the texts to the test score. Each has a process of its own.
"""

import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import transformers
import typer

import ulmfit
from ulmfit.markup import markdown


def ours(data: ulmfit.TextData, encoder: str, seed: int) -> float:
    report = ulmfit.train(data, pretrained=f"hf:{encoder}", seed=seed).report
    assert report and report.test
    return report.test.accuracy


def trainer(data: ulmfit.TextData, encoder: str, seed: int) -> float:
    """Given a tokenizer, it pads each batch to its longest text."""
    transformers.set_seed(seed)
    tokenizer = transformers.AutoTokenizer.from_pretrained(encoder)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(encoder, num_labels=len(data.classes))
    train, test = (
        [
            {**tokenizer(row.text, truncation=True), "label": data.classes.index(row.label)}
            for row in data.rows(split).itertuples()
        ]
        for split in ("train", "test")
    )
    with tempfile.TemporaryDirectory() as folder:
        # By default it would also spend time on checkpoints, which ulmfit does not write.
        settings = transformers.TrainingArguments(folder, seed=seed, save_strategy="no", disable_tqdm=True)
        fitted = transformers.Trainer(model, settings, train_dataset=train, processing_class=tokenizer)
        fitted.remove_callback(transformers.PrinterCallback)
        fitted.train()
        scores, labels, _ = fitted.predict(test)  # type: ignore[arg-type]
    return float((scores.argmax(1) == labels).mean())  # type: ignore[union-attr]


SIDES: dict[str, Callable] = {"ulmfit": ours, "Trainer": trainer}


def timed(side: Callable[..., float], data: str, encoder: str, seed: int) -> dict[str, str]:
    loaded, began = ulmfit.load(data), time.monotonic()
    accuracy = side(loaded, encoder, seed)
    return {"Test accuracy": f"{accuracy:.1%}", "Seconds": f"{time.monotonic() - began:.0f}"}


def main(
    data: str = "trec6", encoder: str = "distilbert/distilbert-base-uncased", seeds: int = 1, only: str | None = None
) -> None:
    rows = []
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as process:
        for seed in range(seeds):
            for name in [only] if only else SIDES:
                measured = process.submit(timed, SIDES[name], data, encoder, seed).result()
                rows.append({"Seed": str(seed), "Side": name} | measured)
    print(markdown(rows))


if __name__ == "__main__":
    typer.run(main)
