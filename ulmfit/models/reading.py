"""What the LSTM and the transformer share in how they read."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ulmfit.data.vocabulary import PAD_ID
from ulmfit.errors import require


def lengths_of(ids: Tensor, pad_id: int = PAD_ID) -> np.ndarray:
    return (ids != pad_id).sum(1).cpu().numpy()


def both_ends(ids: Tensor, width: int, keep_start: int, pad_id: int = PAD_ID) -> Tensor:
    """At most `width` columns. A longer text keeps its first `keep_start` tokens, and fills the rest with its last."""
    if ids.size(1) <= width:
        return ids
    skipped = np.maximum(lengths_of(ids, pad_id) - width, 0)
    columns = np.arange(width) + (np.arange(width) >= keep_start) * skipped[:, None]
    return ids.gather(1, torch.from_numpy(columns).to(ids.device))


def save_with_vocabulary(encoder: nn.Module) -> None:
    """Have saved weights carry their words in torch's metadata, which leaves the keys as stock fastai expects them."""
    encoder.register_state_dict_post_hook(_attach_vocabulary)
    encoder.register_load_state_dict_pre_hook(_check_vocabulary)


def _attach_vocabulary(encoder: Any, weights: dict, prefix: str, metadata: dict[str, Any]) -> None:
    metadata.update(encoder.vocabulary.to_json())


def _check_vocabulary(encoder: Any, weights: dict, prefix: str, metadata: dict[str, Any], *_: object) -> None:
    require(
        all(metadata.get(name, own) == own for name, own in encoder.vocabulary.to_json().items()),
        "These weights were saved with another vocabulary or direction. To match them word by word, "
        "use save_encoder and load_encoder, or give the first learner to the second as pretrained=.",
    )
