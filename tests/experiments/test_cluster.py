"""Real worker processes on this machine, each in a working folder of its own."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import dask
import pytest
import torch
from distributed import LocalCluster

import ulmfit


@pytest.fixture
def cluster():
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None, processes=False, protocol="tcp") as local:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address]
        command += ["--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard", "--name"]
        workers = {}
        for name in ("first", "second"):
            Path(name).mkdir()
            workers[name] = subprocess.Popen([*command, name], cwd=name, stderr=subprocess.DEVNULL)
        try:
            local.wait_for_workers(2, timeout=60)
            yield local, workers
        finally:
            for worker in workers.values():
                worker.kill()
                worker.wait()


@pytest.fixture
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def test_a_killed_worker_and_a_failed_run_lose_nothing_else(cluster, reviews, quick, one_thread):
    local, workers = cluster
    killed = []

    def kill_one_mid_run():
        while not killed and local.scheduler.workers:
            for worker in list(local.scheduler.workers.values()):
                if not killed and any(str(task.key).startswith("record_job") for task in list(worker.processing)):
                    os.kill(workers[worker.name].pid, signal.SIGKILL)
                    killed.append(worker.name)
            time.sleep(0.01)

    threading.Thread(target=kill_one_mid_run, daemon=True).start()
    recipes = {"wild": ulmfit.Recipe.named(lm_lr=1e30), "plain": ulmfit.Recipe.named(lm="none"), "ulmfit": "ulmfit"}
    spread = ulmfit.compare(reviews, recipes, 2, "spread", scheduler=local.scheduler_address, **quick)
    assert len(killed) == len(local.scheduler.workers) == 1
    alone = ulmfit.compare(reviews, recipes, 2, "alone", **quick)

    assert spread.failed == alone.failed != []
    assert len(spread.records) == 4
    assert [(run.predictions, run.history) for run in spread.records] == [
        (run.predictions, run.history) for run in alone.records
    ]
    assert len(list(Path("spread/language-models").iterdir())) == 2
    assert not [*Path("first").iterdir(), *Path("second").iterdir()]


def test_a_cluster_with_no_worker_is_given_up_on(reviews, quick, monkeypatch):
    monkeypatch.setattr("ulmfit.experiments.cluster.WAIT_SECONDS", 0.3)
    empty = LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None, processes=False, protocol="tcp")
    with empty, pytest.raises(ulmfit.UsageError, match="no worker"):
        ulmfit.compare(reviews, "full", 1, scheduler=empty.scheduler_address, **quick)


def test_an_address_with_no_scheduler_is_named(reviews, quick):
    with socket.socket() as silent, dask.config.set({"distributed.comm.timeouts.connect": "0.3s"}):
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(ulmfit.UsageError, match="Cannot reach a dask scheduler"):
            ulmfit.compare(reviews, "full", 1, scheduler=f"127.0.0.1:{silent.getsockname()[1]}", **quick)
