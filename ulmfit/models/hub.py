"""Reading an encoder from the Hugging Face Hub, or from a folder of that layout. None of its own code is run."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
from safetensors import SafetensorError

from ulmfit.data.subwords import Subwords
from ulmfit.errors import UsageError, import_extra, require
from ulmfit.models.architecture import Transformer, usual_keep_start
from ulmfit.models.network import ENCODER, TransformerNetwork, named_tensors
from ulmfit.models.transformer import MaskedLanguageModel, configuration, kept_settings
from ulmfit.storage import MANIFEST

PREFIX = "hf:"
LONGEST = 512


def names_transformer(name: object) -> bool:
    """Whether this is `hf:NAME`, or a folder that `transformers` has written."""
    if not isinstance(name, str | Path):
        return False
    folder = Path(name).expanduser()
    return str(name).startswith(PREFIX) or ((folder / "config.json").is_file() and not (folder / MANIFEST).exists())


def load_transformer(name: str | Path, weights: bool = True) -> TransformerNetwork:
    """Without `weights`, only the shape and the tokenizer."""
    library, place = import_extra("transformers", "transformers"), str(name).removeprefix(PREFIX)
    place = str(Path(place).expanduser()) if place.startswith("~") else place
    with _reading(library, name):
        config = configuration(library.PreTrainedConfig.get_config_dict(place)[0], str(name))
        tokenizer = library.AutoTokenizer.from_pretrained(place, trust_remote_code=False)
        vocabulary, architecture = _subwords(tokenizer, name), _shape(config, tokenizer)
        if not weights:
            return TransformerNetwork(architecture, vocabulary, {})
        with torch.random.fork_rng(devices=[]):  # A head that is missing gets random weights.
            whole, loading = library.AutoModelForMaskedLM.from_pretrained(
                place, config=config, dtype=torch.float32, trust_remote_code=False, output_loading_info=True
            )
    missing = loading["missing_keys"]
    lacking = sorted(key for key in missing if key.startswith(f"{whole.base_model_prefix}."))
    require(not lacking, f"{name} lacks some of its encoder's weights, such as {''.join(lacking[:1])}.")
    whole.tie_weights()  # As it will be when it is built again
    tensors = named_tensors(MaskedLanguageModel(whole, vocabulary, architecture, "fp32"))
    kept = {key: tensor.contiguous() for key, tensor in tensors.items() if key.startswith(ENCODER) or not missing}
    return TransformerNetwork(architecture, vocabulary, kept)


@contextmanager
def _reading(library: Any, name: str | Path) -> Iterator[None]:
    """Silence the library's reports on unused weights, and turn its errors into ours."""
    verbosity = library.logging.get_verbosity()
    library.logging.set_verbosity_error()
    hook = library.logging.set_tqdm_hook(lambda bar, args, options: bar(*args, **options | {"disable": True}))
    try:
        yield
    except UsageError:
        raise
    except (OSError, ValueError, RuntimeError, EOFError, UnpicklingError, SafetensorError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise UsageError(
            f"Cannot read {name}. Check its name, and the network if it is new to you. {reason}"
        ) from error
    finally:
        library.logging.set_verbosity(verbosity)
        library.logging.set_tqdm_hook(hook)


def _subwords(tokenizer: Any, name: str | Path) -> Subwords:
    require(
        tokenizer.is_fast and len(tokenizer) > len(tokenizer.all_special_ids) and tokenizer.mask_token_id is not None,
        f"{name} has no tokenizer that can be saved with a model. Its folder needs a tokenizer.json.",
    )
    definition = tokenizer.backend_tokenizer.to_str()
    return Subwords(definition, tokenizer.pad_token_id, tokenizer.mask_token_id, tokenizer.unk_token_id)


def _shape(config: Any, tokenizer: Any) -> Transformer:
    # RoBERTa and its kin number their positions from 2.
    reserved = 2 if config.model_type in ("camembert", "mpnet", "roberta", "xlm-roberta") else 0
    max_len = min(LONGEST, tokenizer.model_max_length, config.max_position_embeddings - reserved)
    settings = kept_settings(json.loads(config.to_json_string(use_diff=False))) | {"dtype": "float32"}
    return Transformer(
        json.dumps(settings, sort_keys=True),
        config.hidden_size,
        config.num_hidden_layers,
        max_len,
        usual_keep_start(max_len),
    )
