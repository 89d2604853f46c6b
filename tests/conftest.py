import os

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import torch
from fastai.torch_core import set_seed
from hypothesis import settings
from loopback import Server
lazy import tiny_transformers

import ulmfit
from ulmfit import storage
from ulmfit.data.tokenizer import SPECIAL_TOKENS
from ulmfit.data.vocabulary import Vocabulary
from ulmfit.models.architecture import Architecture, Dropouts
from ulmfit.models.language_model import LanguageModel
from ulmfit.models.network import Network

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

# Tiny models gain nothing from threads, so the cores go to separate tests. The processes that they start do likewise.
os.environ["OMP_NUM_THREADS"] = "1"
torch.set_num_threads(1)

FILLER = ["the", "film", "was", "a", "plot", "and", "cast", "very", "story", "it"]
CUES = {"neg": ["bad", "awful", "dull"], "pos": ["good", "great", "lovely"]}


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test has its own seed, working folder, download cache and figures."""
    set_seed(0)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ULMFIT_CACHE", str(tmp_path / "cache"))
    yield
    plt.close("all")


@pytest.fixture
def reviews():
    """Eighty distinct short reviews, whose labels follow from one word."""
    random = np.random.default_rng(0)
    rows = []
    for number in range(80):
        label = list(CUES)[number % 2]
        words = [*random.choice(FILLER, random.integers(3, 9), replace=False), random.choice(CUES[label])]
        rows.append({"text": " ".join(words), "label": label})
    return pd.DataFrame(rows)


def save_tiny(folder, backward, last_word="volcano"):
    torch.manual_seed(0)
    vocabulary = Vocabulary((*SPECIAL_TOKENS, *FILLER, "good", "bad", last_word), backward=backward)
    network = Network.of(LanguageModel(vocabulary, Architecture(16, 24), Dropouts()))
    storage.save(folder, storage.Stored(storage.LANGUAGE_MODEL, [network]))
    return folder


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The folder of a very small, untrained language model."""
    return save_tiny(tmp_path_factory.mktemp("models") / "tiny", backward=False)


@pytest.fixture(scope="session")
def tiny_backward(tmp_path_factory):
    return save_tiny(tmp_path_factory.mktemp("models") / "tiny-backward", backward=True)


@pytest.fixture
def quick(tiny):
    """Settings for a run of a fraction of a second."""
    return {"pretrained": tiny, "epochs": 2, "lm_epochs": 1, "batch_size": 16}


@pytest.fixture
def learn(reviews, tiny):
    """A classifier learner with five groups and nine steps in an epoch."""
    return ulmfit.classifier_learner(reviews, tiny, batch_size=8, precision="fp32")


@pytest.fixture
def lm(reviews, tiny):
    return ulmfit.lm_learner(reviews, tiny, batch_size=2, precision="fp32")


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server = Server()
    yield server
    server.stop()


@pytest.fixture(scope="session")
def bert(tmp_path_factory):
    """The folder of a very small, untrained BERT."""
    return tiny_transformers.save(tmp_path_factory.mktemp("models") / "bert", [*FILLER, *CUES["neg"], *CUES["pos"]])
