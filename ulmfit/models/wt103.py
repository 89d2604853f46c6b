"""fastai's weights, pretrained on WikiText-103. They are pickles, so they are read in a way that runs no code."""

import io
import pickle
from pathlib import Path
from typing import IO, Any

import torch
from fastai.data.external import URLs

from ulmfit.data.download import Archive, member_ending, members
from ulmfit.data.tokenizer import SPECIAL_TOKENS
from ulmfit.data.vocabulary import Vocabulary
from ulmfit.errors import UsageError, require
from ulmfit.models.architecture import Architecture
from ulmfit.models.network import DECODER_BIAS, EMBEDDING, LSTMNetwork, stored_once

FORWARD = Archive(URLs.WT103_FWD, 105067061, "7d1114cd9684bf9d1ca3c9f6a54da6f9")
BACKWARD = Archive(URLs.WT103_BWD, 105205312, "20b06f5830fd5a891d21044c28d3097f")

# What words and tensors are built from. A checkpoint may include an optimizer, whose settings are NumPy numbers.
PLAIN_DATA = {
    ("collections", "OrderedDict"),
    ("fastcore.foundation", "L"),
    ("numpy", "dtype"),
    ("numpy.core.multiarray", "scalar"),
    ("numpy._core.multiarray", "scalar"),
    ("torch._utils", "_rebuild_parameter"),
    ("torch._utils", "_rebuild_tensor_v2"),
    ("_codecs", "encode"),  # Bytes, in old pickles
}


class PlainPickle:
    """Stands in for the module `pickle`. torch's own `weights_only` refuses a checkpoint as old as these."""

    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            """Whatever a pickle can run, it gets from here."""
            if (module, name) not in PLAIN_DATA:
                raise pickle.UnpicklingError(f"{module}.{name} is not plain data")
            return super().find_class(module, name)

    @classmethod
    def load(cls, file: IO[bytes], **options: Any) -> Any:
        return cls.Unpickler(file, **options).load()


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
        words = PlainPickle.load(vocabulary)
        weights = torch.load(checkpoint, map_location="cpu", pickle_module=PlainPickle, weights_only=False)
    except (pickle.UnpicklingError, EOFError, RuntimeError) as error:
        raise UsageError(f"{archive} holds something other than words and weights. Delete it or replace it.") from error
    return tuple(words), {name: tensor.float() for name, tensor in stored_once(weights.get("model", weights)).items()}
