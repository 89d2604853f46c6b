"""ULMFiT, TF-IDF and their blend on small data sets, as a Markdown table. docs/own-data.md explains it."""

from pathlib import Path

import typer
from sklearn.model_selection import train_test_split

import ulmfit
from ulmfit.baselines import TF_IDF, WordModel
from ulmfit.markup import markdown
from ulmfit.results import MODEL
from ulmfit.training import calibrate


def with_test_rows(source: Path) -> ulmfit.TextData:
    """A source that has no test rows gives a fifth of its distinct texts, and a tenth of the rest to validation."""
    data = ulmfit.load(source)
    if len(data.rows("test")):
        return data
    rows = data.frame.drop_duplicates("key")[["text", "label"]].assign(split="train")
    _, test = train_test_split(rows.index, test_size=0.2, random_state=0, stratify=rows["label"])
    rows.loc[test, "split"] = "test"
    return ulmfit.load(rows)


def main(sources: list[Path], seed: int = 0) -> None:
    lines = []
    for source in sources:
        data = with_test_rows(source)
        model = ulmfit.train(data, seed=seed)
        assert model.report
        # This makes the model that --blend gives, without training the same network again.
        model.words = WordModel.fit_to_save(data)
        calibrate(model, data)
        for split, rows in data.held_out().items():
            scores = {"TF-IDF": model.report.scores[TF_IDF][split], "ulmfit": model.report.scores[MODEL][split]}
            scores["With `--blend`"] = model.evaluate(data, split=split)
            about = {"Data": source.name.split(".")[0], "Labels": f"{len(data.rows('train')):,}"}
            figures = {name: f"{100 * each.accuracy:.1f} / {100 * each.macro_f1:.1f}" for name, each in scores.items()}
            lines.append(about | {"Scored on": f"{len(rows):,} {split}"} | figures)
    print(markdown(lines))


if __name__ == "__main__":
    typer.run(main)
