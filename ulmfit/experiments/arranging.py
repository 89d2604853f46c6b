"""From the data that a study is given to the tasks that it runs on."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd
lazy from sklearn.feature_extraction.text import TfidfVectorizer
lazy from sklearn.pipeline import make_pipeline
lazy from sklearn.svm import LinearSVC

from ulmfit.data.combining import combine
from ulmfit.data.dataset import TextData, among, main_keys
from ulmfit.data.loading import Source, load
from ulmfit.data.sources import corpus_sources, read_texts
from ulmfit.data.tables import readable
from ulmfit.errors import require
from ulmfit.progress import some
lazy from ulmfit.transfer.domains import word_counts, word_distances

TEST_SHARE = 0.3  # Of a data set that has no test rows of its own
CORPUS_WORDS = 2_000_000
DISTANCE, CHARACTER_BASELINE = "Jensen-Shannon divergence", "character TF-IDF's test accuracy"
SEEN = "the share of test texts that are training texts too"


@dataclass(frozen=True)
class Given:
    """Stands, among a row's settings, for one of the things that its study's data provides."""

    name: str


@dataclass(frozen=True)
class Arranged:
    """The tasks by name, what each `Given` stands for, and facts about each task for its records."""

    tasks: dict[str, Source]
    given: dict[str, Any] = field(default_factory=dict)
    measures: dict[str, dict[str, float]] = field(default_factory=dict)

    def for_settings(self, settings: dict[str, Any]) -> dict[str, Any]:
        return {name: self.given[value.name] for name, value in settings.items() if isinstance(value, Given)}


def with_corpora(sources: dict[str, Source], options: dict[str, Any]) -> Arranged:
    """Of each corpus, the first two million words are used, or as many as the smaller has."""
    names = ("domain", "wrong-domain")
    tasks = {name: source for name, source in sources.items() if name not in names}
    require(
        tasks and len(sources) - len(tasks) == len(names),
        "This study needs a task and two corpora: --data TASK --data domain=CORPUS --data wrong-domain=CORPUS.",
    )
    texts = {name: _first_words(read_texts(corpus_sources(sources[name], False)), CORPUS_WORDS) for name in names}
    least = min(sum(len(text.split()) for text in own) for own in texts.values())
    corpora = {name: pd.DataFrame({"text": _first_words(own, least)}) for name, own in texts.items()}
    return Arranged(dict(_with_tests(tasks, options)), corpora | {"pool": list(corpora.values())})


def each_as_target(sources: dict[str, Source], options: dict[str, Any]) -> Arranged:
    require(len(sources) > 1, "This study needs two domains or more, with the same labels: --data A --data B.")
    loaded = {name: load(source, **options) for name, source in sources.items()}
    labels = "; ".join(f"{name} has {some(data.classes)}" for name, data in loaded.items())
    require(len({tuple(data.classes) for data in loaded.values()}) == 1, f"The domains need the same labels: {labels}.")
    tasks, measures = {}, {}
    for name, source in sources.items():
        others = {other: data for other, data in loaded.items() if other != name}
        tasks[name] = task = combine(others, _wide_valid(source, options))
        counts = (word_counts(list(rows["text"])) for rows in (task.rows("train"), task.target()))
        measures[name] = {DISTANCE: word_distances(*counts)["js"]}
    return Arranged(dict(tasks), measures=measures)


def as_tasks(sources: dict[str, Source], options: dict[str, Any]) -> Arranged:
    require(len(sources) > 1, "This study needs two tasks or more: --data A --data B.")
    tasks = _with_tests(sources, options)
    seen = {name: among(task.rows("test"), set(main_keys(task.rows("train")))).mean() for name, task in tasks.items()}
    measures = {name: {SEEN: float(share)} for name, share in seen.items() if share}
    return Arranged(dict(tasks), {"tasks": tasks}, measures)


def across_languages(sources: dict[str, Source], options: dict[str, Any]) -> Arranged:
    require(len(sources) == 2, "This study needs one task in two languages: --data english=PATH --data persian=PATH.")
    (first, source), (second, target) = ((name, _with_test(data, options)) for name, data in sources.items())
    crossed = _of_rows(source, pd.concat([source.rows("train", "valid"), target.rows("test")]))
    tasks = {f"{first} to {second}": crossed, second: target}
    return Arranged(
        dict(tasks), measures={name: {CHARACTER_BASELINE: _by_characters(task)} for name, task in tasks.items()}
    )


def _with_tests(sources: dict[str, Source], options: dict[str, Any]) -> dict[str, TextData]:
    return {name: _with_test(source, options) for name, source in sources.items()}


def _with_test(source: Source, options: dict[str, Any]) -> TextData:
    """If there are no test rows, a share is drawn as validation rows would be. Then those are drawn from the rest."""
    data = _wide_valid(source, options)
    if len(data.rows("test")):
        return load(source, **options)
    return _of_rows(data, data.frame.replace({"split": {"valid": "test"}}))


def _wide_valid(source: Source, options: dict[str, Any]) -> TextData:
    return load(source, options["text"], options["label"], valid_fraction=TEST_SHARE, split_seed=options["split_seed"])


def _of_rows(data: TextData, rows: pd.DataFrame) -> TextData:
    return replace(load(rows[["text", "label", "split"]].reset_index(drop=True), "text", "label"), layout=data.layout)


def _first_words(texts: Iterable[str], words: int) -> list[str]:
    """Whole texts, until they come to that many."""
    first = []
    for text in texts:
        first.append(text)
        if (words := words - len(text.split())) <= 0:
            break
    return first


def _by_characters(data: TextData) -> float:
    """A linear SVM on the TF-IDF of runs of two to five characters."""
    train, test = data.rows("train"), data.rows("test")
    tfidf = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    model = make_pipeline(tfidf, LinearSVC(random_state=0)).fit(train["text"].map(readable), list(train["label"]))
    return float(model.score(test["text"].map(readable), list(test["label"])))
