"""`distance`: how far apart some domains are."""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import spatial, special, stats
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer

from ulmfit.data.columns import Names
from ulmfit.data.loading import load
from ulmfit.data.naming import Sources, named_sources
from ulmfit.data.sources import corpus_sources, passages_of, read_texts, sample_texts
from ulmfit.data.tables import readable
from ulmfit.embedding import embed
from ulmfit.errors import require
from ulmfit.markup import notebook_html
from ulmfit.plots.distance import plot_distances
from ulmfit.starting_points import Pretrained, starting_point

MOST_PASSAGES, MOST_EMBEDDED = 50_000, 300
TOP_WORDS, PROJECTIONS = 10_000, 256
MEASURES = {
    "overlap": "Vocabulary overlap",
    "js": "Jensen-Shannon divergence, bits",
    "kl": "KL(row \u2016 column), bits",
    "wasserstein": "Sliced Wasserstein distance",
}


@dataclass(frozen=True, repr=False)
class Distances:
    """`pairs` has a row for each two domains, `a` and `b`. `kl` is KL(a, b), and `kl_reverse` is KL(b, a)."""

    names: list[str]
    pairs: pd.DataFrame

    def __repr__(self) -> str:
        return self.pairs.to_string(index=False, float_format="{:.3f}".format)

    def _repr_html_(self) -> str:
        return notebook_html(self.pairs.set_index(["a", "b"]).round(3))

    def to_json(self) -> dict[str, Any]:
        return {"pairs": self.pairs.to_dict("records")}

    def matrix(self, measure: str = "js") -> pd.DataFrame:
        require(measure in MEASURES, f'There is no measure "{measure}". Choose from: {", ".join(MEASURES)}.')
        table = pd.DataFrame(float(measure == "overlap"), index=self.names, columns=self.names)
        for pair in self.pairs.to_dict("records"):
            table.loc[pair["a"], pair["b"]] = pair[measure]
            table.loc[pair["b"], pair["a"]] = pair.get(f"{measure}_reverse", pair[measure])
        return table

    def plot(self, ax: Axes | None = None, measure: str | None = None) -> Figure:
        """A heat map of each measure, or of one. Darker is farther."""
        matrices = {name: self.matrix(name) for name in ([measure] if measure else MEASURES)}
        return plot_distances({MEASURES[name]: (table, name == "overlap") for name, table in matrices.items()}, ax)


def distance(data: Sources, pretrained: Pretrained = "mini", text: Names | None = None) -> Distances:
    """Compare each two of some corpora or data sets, by their words and by what `pretrained` makes of their texts.

    `data` is a list, or a dictionary whose keys name them. `text` names the column of tables that have no `text`.
    """
    named = named_sources(data)
    require(len(named) > 1, "A distance needs two sets of texts or more.")
    samples = {name: _sample(source if text is None else load(source, text)) for name, source in named.items()}
    counts = {name: word_counts(texts) for name, texts in samples.items()}
    for name, found in counts.items():
        require(found, f"{name} has no words.")
    network = starting_point(pretrained)
    features = {name: embed(texts[:MOST_EMBEDDED], network) for name, texts in samples.items()}
    pairs = [
        {"a": a, "b": b, **word_distances(counts[a], counts[b]), "wasserstein": wasserstein(features[a], features[b])}
        for a, b in combinations(named, 2)
    ]
    return Distances(list(named), pd.DataFrame(pairs))


def _sample(source: Any) -> list[str]:
    texts = read_texts(corpus_sources([source], keep_held_out=False))
    return sample_texts((passage for text in texts for passage in passages_of(text)), MOST_PASSAGES)


def word_counts(texts: list[str]) -> Counter[str]:
    words_of = CountVectorizer(token_pattern=r"\w+").build_analyzer()
    return Counter(word for text in texts for word in words_of(readable(text)))


def word_distances(a: Counter[str], b: Counter[str]) -> dict[str, float]:
    """The share of their commonest words that both have, stop words aside, and how their frequencies diverge."""
    ranked = [
        sorted(counts.keys() - ENGLISH_STOP_WORDS or counts, key=lambda word: (-counts[word], word))
        for counts in (a, b)
    ]
    top = min(TOP_WORDS, *map(len, ranked))
    words = sorted(a.keys() | b.keys())
    p, q = (np.array([counts[word] for word in words], float) for counts in (a, b))
    # Without smoothing, one unseen word would make KL infinite.
    smooth_p, smooth_q = ((counts + 0.5) / (counts + 0.5).sum() for counts in (p, q))
    return {
        "overlap": len(set(ranked[0][:top]) & set(ranked[1][:top])) / top,
        "js": float(np.nan_to_num(spatial.distance.jensenshannon(p, q, base=2)) ** 2),
        "kl": float(special.rel_entr(smooth_p, smooth_q).sum() / np.log(2)),
        "kl_reverse": float(special.rel_entr(smooth_q, smooth_p).sum() / np.log(2)),
    }


def wasserstein(a: np.ndarray, b: np.ndarray) -> float:
    """The mean, over random directions, of the distance between the two clouds' shadows on that direction."""
    directions = np.random.default_rng(0).normal(size=(PROJECTIONS, a.shape[1]))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return float(np.mean(list(map(stats.wasserstein_distance, directions @ a.T, directions @ b.T, strict=True))))
