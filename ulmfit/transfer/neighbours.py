"""The passages of a large corpus that are nearest to some texts, by the cosine of their TF-IDF vectors."""

from collections.abc import Iterable
from itertools import islice

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from ulmfit.data.sources import sample_texts
from ulmfit.errors import UsageError
from ulmfit.progress import bar

SAMPLE = 20_000  # Passages from which the words' rarity is taken
QUERY_WORDS = 32  # A text is matched on its weightiest words. They are rare, which keeps the products sparse.
COMMON = 0.1  # A word that is in more than this share of the texts tells little, and costs the most.
PAIRS_AT_ONCE = 20_000_000


def nearest(texts: list[str], corpus: Iterable[str], k: int) -> tuple[np.ndarray, int]:
    """The positions of the passages that are among some text's `k` nearest, and the number of passages.

    The corpus is read twice, a block at a time, so memory does not grow with it.
    """
    known = [*texts, *sample_texts(corpus, SAMPLE)]
    tfidf = TfidfVectorizer(sublinear_tf=True, max_df=max(50, int(COMMON * len(known))), dtype=np.float32)
    try:
        queries = tfidf.fit(known).transform(texts).tocoo()
    except ValueError as error:
        raise UsageError("The texts have no words to select passages by. Leave out --select.") from error
    queries = _top_in_each_row(queries, QUERY_WORDS).tocsr()

    found, floor = [sparse.coo_array((len(texts), 0), dtype=np.float32)], np.zeros(len(texts), np.float32)
    passages, total = iter(bar(iterable=corpus, desc="Selecting", unit=" passages")), 0
    while block := list(islice(passages, min(SAMPLE, max(100, PAIRS_AT_ONCE // len(texts))))):
        cosines = (queries @ tfidf.transform(block).T).tocoo()
        found.append(_only(cosines, cosines.data > floor[cosines.row]))
        total += len(block)
        if sum(part.nnz for part in found[1:]) > k * len(texts):
            found = [best := _top_in_each_row(sparse.hstack(found), k)]
            # A text that has all its neighbours takes a new one only if that beats the farthest.
            farthest = np.ones(len(texts), np.float32)
            np.minimum.at(farthest, best.row, best.data)
            floor = farthest * (np.bincount(best.row, minlength=len(texts)) == k)
    return np.unique(_top_in_each_row(sparse.hstack(found), k).col), total


def _top_in_each_row(matrix: sparse.coo_array, most: int) -> sparse.coo_array:
    matrix = matrix.tocoo()
    order = np.lexsort((matrix.col, -matrix.data, matrix.row))
    rows = matrix.row[order]
    return _only(matrix, order[np.arange(len(rows)) - np.searchsorted(rows, rows) < most])


def _only(matrix: sparse.coo_array, entries: np.ndarray) -> sparse.coo_array:
    return sparse.coo_array((matrix.data[entries], (matrix.row[entries], matrix.col[entries])), shape=matrix.shape)
