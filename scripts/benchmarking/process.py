"""Giving a job a process of its own, so that its time and peak memory owe nothing to other jobs."""

import json
import os
import pickle
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarking.job import Job

AVX2 = {"ATEN_CPU_CAPABILITY": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2", "MKL_ENABLE_INSTRUCTIONS": "AVX2"}


def measure(side: str, job: Job, options: dict[str, Any], avx2: bool = False) -> dict[str, Any]:
    """Run one job in an empty folder. `side` is `ours`, `stock` or `autocast`."""
    path = os.pathsep.join(filter(None, [str(Path(__file__).resolve().parents[1]), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": path} | (AVX2 if avx2 else {})
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "job").write_bytes(pickle.dumps((replace(job, autocast=side == "autocast"), options)))
        command = [sys.executable, "-m", "benchmarking.worker", "ours" if side == "ours" else "stock", "job", "result"]
        run = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        if run.returncode:
            sys.exit(f"{job.work} failed on the side {side}:\n{run.stderr}")
        return json.loads(Path(folder, "result").read_text())
