from pathlib import Path

import pytest
import torch

from ulmfit.callbacks import memory
from ulmfit.models import hardware


@pytest.mark.parametrize(("seconds", "times"), [(0, 2), (3600, 0)])
def test_memory_is_returned_after_an_epoch_unless_it_was_lately(learn, monkeypatch, seconds, times):
    epochs = []
    monkeypatch.setattr(memory, "return_freed_memory", lambda: epochs.append(learn.epoch))
    monkeypatch.setattr(memory.ReturnFreedMemory, "seconds", seconds)
    learn.fit(2, 0.01)
    assert epochs == list(range(times))


@pytest.mark.skipif(not hardware.HAS_GLIBC, reason="Only glibc is told to keep freed buffers.")
def test_a_freed_buffer_leaves_the_process():
    def resident_pages():
        return int(Path("/proc/self/statm").read_text(encoding="ascii").split()[1])

    hardware.reuse_freed_memory()
    buffer = torch.ones(2**27, dtype=torch.uint8)
    held = resident_pages()
    del buffer
    hardware.return_freed_memory()
    assert resident_pages() < held - 1000
