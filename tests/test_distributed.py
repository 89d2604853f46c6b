import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from ulmfit import storage

# A small `mini` with the exact loss. The sampled one depends on the other rows that a process holds.
SCRIPT = """
import sys
from fastai.callback.core import Callback
from ulmfit import pretraining
from ulmfit.cli import main
from ulmfit.models.architecture import SIZES, Architecture

SIZES["mini"] = Architecture(32, 32, n_layers=2, bptt=12)
pretraining.SampledSoftmax = lambda counts: Callback()
main()
"""
TORCHRUN = ["-m", "torch.distributed.run", "--nproc-per-node", "2", "--rdzv-backend", "c10d"]
TORCHRUN += ["--rdzv-endpoint", "127.0.0.1:0", "--local-addr", "127.0.0.1"]


@pytest.fixture(autouse=True)
def text(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    Path("text.txt").write_text("".join(f"the cat {n % 21} sat on mat {n // 21}\n" for n in range(400)))


def pretrain(*command, out):
    flags = f"pretrain text.txt --out {out} --batch-size 5 --epochs 0.3 --precision fp32 --json"
    done = subprocess.run([sys.executable, *command, *flags.split()], capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("Corpus:") == 1
    return json.loads(done.stdout)


def test_two_processes_that_share_a_batch_unequally_train_the_model_that_one_does():
    Path("exact.py").write_text(SCRIPT)
    one, two = pretrain("exact.py", out="one"), pretrain(*TORCHRUN, "exact.py", out="two")
    assert (two["tokens"], two["perplexity"]) == (one["tokens"], pytest.approx(one["perplexity"], rel=1e-3))
    weights = [storage.load(Path(folder)).members[0].weights for folder in ("one", "two")]
    torch.testing.assert_close(*weights, atol=2e-3, rtol=0)


def test_the_command_runs_under_torchrun():
    assert pretrain(*TORCHRUN, "-m", "ulmfit", out="lm")["perplexity"] < 30
    assert sorted(path.name for path in Path().iterdir()) == ["lm", "text.txt"]
