"""`embed`: what a frozen encoder makes of texts."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import torch

from ulmfit.data.cells import listed_texts
from ulmfit.errors import require
from ulmfit.models.inference import for_prediction, run_batches
from ulmfit.progress import bar
from ulmfit.starting_points import Pretrained, starting_point


def embed(
    texts: str | Iterable[str],
    pretrained: Pretrained = "mini",
    per_token: bool = False,
    *,
    backward: bool | None = None,
    precision: str = "auto",
) -> Any:
    """An array with a row for each text: the pooled states that a classifier's head would see.

    With `per_token`, a DataFrame for each text, with the top layer's state at each token under that token's name.
    A lone string gives a lone answer.
    """
    require(not isinstance(texts, pd.DataFrame), 'embed takes texts. Give it one column, such as table["text"].')
    network = starting_point(pretrained, backward=backward).without_classes()
    model, vocabulary = for_prediction(network, ["unused"], precision), network.vocabulary
    rows = vocabulary.encode_texts(listed_texts(texts))
    words = vocabulary.words
    require(rows, "There are no texts to embed.")
    found: list[Any] = [None] * len(rows)
    with torch.inference_mode(), bar(total=len(rows), desc="Embedding", unit=" texts") as progress:
        for positions, ids, (states, padding) in run_batches(model, model[0], rows):
            if per_token:
                for position, read, vectors, real in zip(
                    positions, model[0].window(ids), states, ~padding, strict=True
                ):
                    tokens = pd.Index([words[i] for i in read[real].tolist()], name="token")
                    table = pd.DataFrame(vectors[real].float().cpu().numpy(), index=tokens)
                    found[position] = table[::-1] if vocabulary.backward else table
            else:
                for position, vector in zip(
                    positions, model[1].pool(states, padding).float().cpu().numpy(), strict=True
                ):
                    found[position] = vector
            progress.update(len(positions))
    return found[0] if isinstance(texts, str) else found if per_token else np.stack(found)
