"""Unmodified fastai models, built to the shape of one of ours."""

from fastai.text.models.awdlstm import AWD_LSTM, awd_lstm_lm_config
from fastai.text.models.core import get_language_model, get_text_classifier


def language_model(words, emb_sz, n_hid):
    return get_language_model(AWD_LSTM, words, awd_lstm_lm_config | {"emb_sz": emb_sz, "n_hid": n_hid}, drop_mult=0)


def twin(model, classes=None):
    """Stock fastai's model with the same weights. Both are left without dropout."""
    shape, words = model.encoder.architecture, len(model.encoder.vocabulary)
    if classes:
        config = {"emb_sz": shape.emb_sz, "n_hid": shape.n_hid}
        stock = get_text_classifier(AWD_LSTM, words, classes, shape.bptt, config, max_len=shape.max_len)
    else:
        stock = language_model(words, shape.emb_sz, shape.n_hid)
    stock.load_state_dict(model.state_dict())
    for module in (*model.modules(), *stock.modules()):
        for name in {"p", "weight_p", "embed_p"} & vars(module).keys():
            # At exactly 0, fastai's weight dropout registers its weight a second time, and fails on the next batch.
            setattr(module, name, 1e-30 if name == "weight_p" else 0.0)
    return stock
