"""fastai's weights, pretrained on WikiText-103. They are pickles, so they are read in a way that runs no code."""

import io
import pickle
from pathlib import Path
from typing import Any

import numpy as np
import torch
from fastai.data.external import URLs
from fastcore.foundation import L

from ulmfit.data.download import Archive, member_ending, members
from ulmfit.data.tokenizer import SPECIAL_TOKENS
from ulmfit.data.vocabulary import Vocabulary
from ulmfit.errors import UsageError, require
from ulmfit.models.architecture import Architecture
from ulmfit.models.network import DECODER_BIAS, EMBEDDING, LSTMNetwork, stored_once

FORWARD = Archive(URLs.WT103_FWD, 105067061, "7d1114cd9684bf9d1ca3c9f6a54da6f9")
BACKWARD = Archive(URLs.WT103_BWD, 105205312, "20b06f5830fd5a891d21044c28d3097f")

# A checkpoint may include an optimizer, whose settings are fastai lists and NumPy numbers.
NUMPY_SCALAR = np.float64().__reduce__()[0]
PLAIN_DATA: list[Any] = [
    L,
    np.dtype,
    np.dtypes.Float64DType,
    NUMPY_SCALAR,
    (NUMPY_SCALAR, "numpy.core.multiarray.scalar"),
]


class WordsUnpickler(pickle.Unpickler):
    """Reads a list of strings. Whatever else a pickle can do, it does through `find_class`."""

    def find_class(self, module: str, name: str) -> type:
        if (module, name) != (L.__module__, L.__name__):
            raise pickle.UnpicklingError(f"{module}.{name} is not plain data")
        return L


def load_wt103(backward: bool) -> LSTMNetwork:
    archive = (BACKWARD if backward else FORWARD).fetch()
    words, weights = _read(archive)
    first_recurrent = "0.rnns.0.weight_hh_l0_raw"
    for name in (EMBEDDING, first_recurrent, DECODER_BIAS):
        require(name in weights, f"The weights in {archive} have no {name}. Delete it or replace it.")
    rows, emb_sz = weights[EMBEDDING].shape
    require(rows == len(words), f"{archive} has {len(words):,} words but {rows:,} word vectors. Replace it.")
    architecture = Architecture(emb_sz, n_hid=weights[first_recurrent].shape[1])
    published = LSTMNetwork(architecture, Vocabulary(words, backward=backward), weights)
    # The special tokens were in another order when these weights were made.
    return published.with_vocabulary(Vocabulary(tuple(dict.fromkeys(SPECIAL_TOKENS + words)), backward=backward))


def _read(archive: Path) -> tuple[tuple[str, ...], dict[str, torch.Tensor]]:
    files = dict(members(archive))
    vocabulary, checkpoint = (io.BytesIO(member_ending(files, ending, archive)) for ending in (".pkl", ".pth"))
    try:
        words = WordsUnpickler(vocabulary).load()
        with torch.serialization.safe_globals(PLAIN_DATA):
            weights = torch.load(checkpoint, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, EOFError, RuntimeError) as error:
        raise UsageError(f"{archive} holds something other than words and weights. Delete it or replace it.") from error
    return tuple(words), {name: tensor.float() for name, tensor in stored_once(weights.get("model", weights)).items()}
