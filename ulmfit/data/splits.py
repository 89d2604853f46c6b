"""Choosing the validation rows."""

import numpy as np
import pandas as pd

from ulmfit.data.labels import class_counts, names_in


def validation_keys(rows: pd.DataFrame, fraction: float, seed: int) -> set[bytes]:
    """The keys of the texts to hold out: `fraction` of each class's distinct texts.

    Equal texts share a key, so they stay on one side. A class gives at least one text but never its last. A text with
    several labels counts for its rarest. The choice depends on the texts and the seed alone, not on the rows' order.
    """
    counts = class_counts(rows["label"])
    rarest = [min(names_in(label), key=lambda name: (counts[name], name), default="") for label in rows["label"]]
    texts = rows.assign(label=rarest).sort_values(["key", "label"]).drop_duplicates("key")
    random = np.random.default_rng(seed)
    chosen: set[bytes] = set()
    for _, keys in texts.groupby("label")["key"]:
        count = min(max(1, round(fraction * len(keys))), len(keys) - 1)
        chosen.update(keys.iloc[random.permutation(len(keys))[:count]])
    return chosen
