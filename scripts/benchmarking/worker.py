"""Run the job in one file with one side's code, and write its time and peak memory to another."""

import json
import pickle
import resource
import sys
from importlib import import_module
from pathlib import Path

import torch
from fastai.torch_core import set_seed


def peak_memory() -> int:
    """In bytes. On Linux, `getrusage` would start from the parent's peak."""
    if sys.platform == "linux":
        return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def load_gpu_libraries() -> None:
    """They load at their first use, which takes seconds and is no part of either side's work."""
    for dtype in (torch.float32, torch.float16, torch.bfloat16):
        inputs = torch.ones(8, 8, 8, device="cuda", dtype=dtype)
        outputs, _ = torch.nn.LSTM(8, 8).to(inputs)(inputs)
        (outputs @ outputs).sum().backward()


if __name__ == "__main__":
    side, job_file, result_file = sys.argv[1:]
    job, options = pickle.loads(Path(job_file).read_bytes())
    if torch.cuda.is_available():
        load_gpu_libraries()
    set_seed(0)
    getattr(import_module(f"benchmarking.{side}"), job.work)(job, **options)
    result = {"seconds": job.seconds, "memory": peak_memory(), "operations": job.operations}
    # Imported late, so that stock fastai's process holds no code of ours.
    result["peak"] = import_module("benchmarking.peak").matrix_product_peak() if job.operations else 0
    Path(result_file).write_text(json.dumps(result))
