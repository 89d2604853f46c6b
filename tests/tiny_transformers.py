"""Very small encoders with random weights, saved as Hugging Face saves them."""

import tokenizers
import torch
import transformers

MARKERS = ["[CLS]", "[SEP]", "[UNK]", "[PAD]", "[MASK]"]  # The padding's id is not the LSTM's.
SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "max_position_embeddings": 34}


def save(folder, words, family="bert", kind=transformers.AutoModelForMaskedLM):
    index = {word: number for number, word in enumerate([*MARKERS, *words])}
    engine = tokenizers.Tokenizer(tokenizers.models.WordPiece(index, unk_token="[UNK]"))
    engine.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    engine.post_processor = tokenizers.processors.TemplateProcessing(
        "[CLS] $A [SEP]", special_tokens=[("[CLS]", 0), ("[SEP]", 1)]
    )
    roles = dict(zip(["cls_token", "sep_token", "unk_token", "pad_token", "mask_token"], MARKERS, strict=True))
    transformers.PreTrainedTokenizerFast(tokenizer_object=engine, model_max_length=30, **roles).save_pretrained(folder)
    inner = {"hidden_dim" if family == "distilbert" else "intermediate_size": 48}
    ids = {"pad_token_id": 3, "bos_token_id": 0, "eos_token_id": 1, "cls_token_id": 0, "sep_token_id": 1}
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, vocab_size=len(index), **SIZES, **inner, **ids)
    kind.from_config(config).save_pretrained(folder)
    return folder
