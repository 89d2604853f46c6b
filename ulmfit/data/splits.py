"""Choosing the validation rows."""

import numpy as np
import pandas as pd


def validation_keys(rows: pd.DataFrame, fraction: float, seed: int) -> set[bytes]:
    """The keys of the texts to hold out: `fraction` of each class's distinct texts.

    Equal texts share a key, so they stay on one side. A class gives at least one text but never its last.
    The choice depends on the texts and the seed alone, not on the order of the rows.
    """
    random = np.random.default_rng(seed)
    chosen: set[bytes] = set()
    for _, keys in rows.sort_values(["key", "label"]).drop_duplicates("key").groupby("label")["key"]:
        count = min(max(1, round(fraction * len(keys))), len(keys) - 1)
        chosen.update(keys.iloc[random.permutation(len(keys))[:count]])
    return chosen
