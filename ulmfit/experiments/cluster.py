"""Running a comparison on a dask.distributed cluster. Data and weights travel with the jobs, so no disk is shared."""

import pickle
import threading
import time
import uuid
import warnings
from collections.abc import Callable
from typing import Any

import torch
from distributed import Client, Future, Worker, WorkerPlugin, get_worker

from ulmfit.errors import UsageError, require
from ulmfit.experiments.jobs import Jobs, Outcomes
from ulmfit.experiments.plan import Run, Step
from ulmfit.progress import note

RESOURCE = "ulmfit"
LOST = "The cluster has no scheduler or no worker. Finished runs are recorded, and the same command does the rest."
WAIT_SECONDS = 1800
# Workers may be threads of one process, where two runs at once would share a random state.
ONE_AT_A_TIME = threading.Lock()


class OneJobEach(WorkerPlugin):
    """Keeps each worker to one job at a time, however many threads it has. Later workers get it too."""

    name, idempotent = RESOURCE, True

    async def setup(self, worker: Worker) -> None:
        await worker.set_resources(**{RESOURCE: 1})


def on_worker(work: bytes) -> Any:
    with ONE_AT_A_TIME:
        torch.set_num_threads(get_worker().state.nthreads)
        return pickle.loads(work)()


class Cluster:
    def __init__(self, address: str) -> None:
        try:
            self.client = Client(address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UsageError(f"Cannot reach a dask scheduler at {address}. Start one with `dask scheduler`.") from error
        try:
            self._addresses()
            self.client.register_plugin(OneJobEach())
        except (ImportError, RuntimeError) as error:
            self.close()
            raise UsageError(f"The cluster cannot run ulmfit ({error}). Install it on every machine.") from error

    @property
    def workers(self) -> int:
        return max(1, len(self._addresses()))

    def attempt(self, work: Callable[[], Any]) -> Any:
        """What `work` returns, or the error that stopped it."""
        future = self._submit(work)
        while not future.done() and self._addresses():
            time.sleep(0.1)
        return _result(future)

    def outcomes(self, jobs: Jobs) -> Outcomes:
        """Each free worker is given a job by name. dask would count its threads as room, and leave others idle."""
        running: dict[str, tuple[Run | Step, Future]] = {}
        while jobs:
            for address in self._addresses():
                if address not in running and (job := jobs.take()):
                    running[address] = job.purpose, self._submit(job.work, address)
            time.sleep(0.1)
            for address, (purpose, future) in list(running.items()):
                if future.done():
                    del running[address]
                    yield from jobs.finish(purpose, _result(future))

    def _addresses(self) -> list[str]:
        """Those of the workers. If there are none, it waits for one."""
        try:
            while not (addresses := list(self.client.nthreads())):
                note(f"Waiting for a worker. Start one with `dask worker {self.client.scheduler.address}`.")
                self.client.wait_for_workers(1, timeout=WAIT_SECONDS)
            return addresses
        except (OSError, RuntimeError) as error:
            self.close()
            raise UsageError(LOST) from error

    def _submit(self, work: Callable[[], Any], address: str | None = None) -> Future:
        # Scattered data would be lost with its worker. An argument stays with the scheduler, for a second try.
        key = f"{getattr(work, 'func', work).__name__}-{uuid.uuid4()}"
        place = {"workers": [address], "allow_other_workers": True} if address else {}
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.client.submit(on_worker, pickle.dumps(work), key=key, resources={RESOURCE: 1}, **place)

    def close(self) -> None:
        self.client.close()


def _result(future: Future) -> Any:
    require(not future.cancelled(), LOST)
    return future.exception() or future.result()
