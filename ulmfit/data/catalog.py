"""The data sets that have names: two are bundled, and the rest are downloaded on first use."""

import io
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

import pandas as pd

from ulmfit.data.delimited import quoted_cells
from ulmfit.data.download import Archive, cache_folder, member_ending, members
from ulmfit.data.folders import archive_examples, file_examples
from ulmfit.data.tables import COLUMNS, Examples, Layout, join_fields

BUNDLED = ("trec6", "imdb-sample")

# These repeat fastai's `URLs` and checks, which cannot be imported without torch. A test keeps them in step.
HOST = "https://s3.amazonaws.com/fast-ai-nlp"
ARCHIVES = {
    "imdb": Archive(f"{HOST}/imdb.tgz", 144440600, "90f9b1c4ff43a90d67553c9240dc0249"),
    "ag-news": Archive(f"{HOST}/ag_news_csv.tgz", 11784419, "b86f328f4dbd072486591cb7a5644dcd"),
    "dbpedia": Archive(f"{HOST}/dbpedia_csv.tgz", 68341743, "239c7837b9e79db34486f3de6a00e38e"),
    "yelp-bi": Archive(f"{HOST}/yelp_review_polarity_csv.tgz", 166373201, "48c8451c1ad30472334d856b5d294807"),
    "yelp-full": Archive(f"{HOST}/yelp_review_full_csv.tgz", 196146755, "1efd84215ea3e30d90e4c33764b889db"),
    "wikitext-103": Archive(f"{HOST}/wikitext-103.tgz", 190200704, "2dd8cf8693b3d27e9c8f0a7df054b2c7"),
}
NAMES = (*BUNDLED, *ARCHIVES)
STANFORD_IMDB = "aclImdb_v1.tar.gz"


def bundled_path(name: str) -> Path:
    """A file or folder that is installed with the package."""
    return Path(str(files("ulmfit_data"))) / name


def named_examples(name: str) -> Examples:
    if name in BUNDLED:
        return file_examples(bundled_path(f"{name}.csv.xz"))
    if name == "imdb":
        stanford = cache_folder() / STANFORD_IMDB
        # Both editions also hold lists of addresses and the like. Skipping those is not news.
        return Examples(archive_examples(stanford if stanford.exists() else ARCHIVES[name].fetch()).frame)
    archive = ARCHIVES[name].fetch()
    rows = _articles(archive) if name == "wikitext-103" else _numbered_classes(archive, name)
    layout = Layout(["title", "text"] if name in ("ag-news", "dbpedia") else "text", "label")
    return Examples(pd.DataFrame(rows, columns=COLUMNS, dtype=object).rename(lambda row: row + 1), layout=layout)


def _rows(content: bytes, archive: Path) -> Iterator[list[str]]:
    file = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8")
    return (cells for _, cells in quoted_cells(file, archive, ",") if cells)


def _articles(archive: Path) -> Iterator[tuple[str, str, str]]:
    """WikiText's training articles: one to a row, with no header."""
    for cells in _rows(member_ending(dict(members(archive)), "train.csv", archive), archive):
        yield cells[0], "", "unlabelled"


def _numbered_classes(archive: Path, name: str) -> Iterator[tuple[str, str, str]]:
    """The layout of Zhang et al. 2015: no header, a class counted from 1, then a text or a title and a text."""
    contents = dict(members(archive))
    listed = {"yelp-bi": ["neg", "pos"], "yelp-full": list("12345")}.get(name)
    classes = listed or member_ending(contents, "classes.txt", archive).decode().split()
    for split in ("train", "test"):
        for number, *fields in _rows(member_ending(contents, f"{split}.csv", archive), archive):
            yield join_fields(fields), classes[int(number) - 1], split
