"""Time `ulmfit.generate` and stock fastai's `predict` on a model of `mini`'s shape and vocabulary."""

import time

import typer
from fastai.text.data import TextDataLoaders
from fastai.text.learner import language_model_learner
from fastai.text.models.awdlstm import AWD_LSTM, awd_lstm_lm_config

import ulmfit
from ulmfit.markup import markdown
from ulmfit.starting_points import lstm_only, starting_point


def main(words: list[int], prompt: str = "The river") -> None:
    mini = lstm_only(starting_point("mini"), "")
    table, shape = ulmfit.load("trec6").to_frame()[:500], mini.architecture
    dls = TextDataLoaders.from_df(table, text_col="text", is_lm=True, text_vocab=list(mini.vocabulary.words), bs=4)
    config = awd_lstm_lm_config | {"emb_sz": shape.emb_sz, "n_hid": shape.n_hid}
    stock = language_model_learner(dls, AWD_LSTM, config, pretrained=False)
    stock.predict(prompt, no_bar=True)  # Neither side's first call is timed.
    ulmfit.generate("mini", prompt, 1)
    rows = []
    for count in words:
        began = time.monotonic()
        tokens = len(ulmfit.generate("mini", prompt, count).tokens)  # With reading the model, which fastai is spared
        ours = time.monotonic() - began
        stock.predict(prompt, tokens, no_bar=True)  # It counts markers as words.
        theirs = time.monotonic() - began - ours
        times = {"fastai, s": f"{theirs:.1f}", "ulmfit, s": f"{ours:.2f}", "Ratio": f"{theirs / ours:.1f}"}
        rows.append({"Words": str(count), "Tokens": str(tokens), **times})
    print(markdown(rows))


if __name__ == "__main__":
    typer.run(main)
