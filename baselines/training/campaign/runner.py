"""Train on this machine.

The workers are plain processes, because in a standard pool one killed worker fails every run.
"""

import multiprocessing
import os
import tempfile
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path

from baselines.training.campaign.plan import CampaignRun, RunOutcome, TrainFunction, explain, train
from baselines.training.job import describe_job

# A forked child would inherit the progress bar's thread and its locks, and could not use CUDA.
SPAWN = multiprocessing.get_context("spawn")
WARM_UP_CELL = {"M": 2, "N": 3, "recipe_ids": ["solo_inspection"], "horizon_T": 5}


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):  # a batch job may own only some of the machine's
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def warm_up(algorithms: Iterable[str], device: str) -> None:
    """Train each algorithm for a moment, in a process that takes torch's memory away with it.

    This fills the kernels' cache, which all workers would otherwise compile at once, and turns a
    wrong device into one error instead of one for each run.
    """
    settings = {"cell": WARM_UP_CELL, "validations": 1}
    with (
        suppress(BrokenExecutor),  # if it is killed, the runs compile for themselves
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(1, SPAWN) as process,
    ):
        for algorithm in algorithms:
            job = describe_job(algorithm, "AssemblyGrid-Custom-v1", 1, 0, settings)
            process.submit(train, job, Path(scratch, algorithm), device, None).result()


def run_locally(
    runs: Sequence[CampaignRun],
    workers: int,
    device: str,
    progress: Callable[[CampaignRun, int], None],
    trainer: TrainFunction = train,
) -> Generator[RunOutcome, None, None]:
    """Yield each run's outcome as it ends. Closing the generator stops those under way."""
    waiting = deque(runs)
    active: dict[object, _Worker] = {}  # by pipe
    try:
        while waiting or active:
            while waiting and len(active) < workers:
                worker = _Worker(waiting.popleft(), device, trainer)
                active[worker.pipe] = worker
            for pipe in wait([worker.pipe for worker in active.values()]):
                if outcome := active[pipe].listen(progress):
                    # Loading torch takes seconds, so a worker serves until something goes wrong.
                    if waiting and not outcome.failure:
                        active[pipe].begin(waiting.popleft())
                    else:
                        active.pop(pipe).stop()
                    yield outcome
    finally:
        for worker in active.values():
            worker.stop()


class _Worker:
    """A process that answers each run with step counts, and then with its outcome."""

    def __init__(self, first: CampaignRun, device: str, trainer: TrainFunction) -> None:
        self.pipe, far_end = SPAWN.Pipe()
        self._process = SPAWN.Process(target=_serve, args=(far_end, device, trainer), daemon=True)
        with far_end:  # once the child has the only copy, its death ends the pipe
            self._process.start()
        self.begin(first)

    def begin(self, run: CampaignRun) -> None:
        self._run = run
        with suppress(ConnectionError):  # if it has just died, `listen` will say so
            self.pipe.send(run)

    def listen(self, progress: Callable[[CampaignRun, int], None]) -> RunOutcome | None:
        """Take one message, and return the outcome if the run is over."""
        try:
            message = self.pipe.recv()
        except (EOFError, OSError):
            return RunOutcome(self._run, self._cause_of_death())
        if isinstance(message, RunOutcome):
            return message
        progress(self._run, message)
        return None

    def stop(self) -> None:
        self._process.terminate()
        self._process.join()
        self.pipe.close()

    def _cause_of_death(self) -> str:
        self._process.join()
        status = self._process.exitcode or 0
        if status < 0:
            return f"Killed by signal {-status}. If memory ran out, use fewer --workers."
        return f"Its process ended early, with status {status}."


def _serve(pipe: Connection, device: str, trainer: TrainFunction) -> None:
    # A closed pipe means that the campaign was killed: stop too, and leave the folder free.
    with pipe, suppress(KeyboardInterrupt, EOFError, ConnectionError):
        while True:
            run = pipe.recv()
            try:
                trainer(run.job, run.folder, device, pipe.send)
            except Exception as error:
                pipe.send(RunOutcome(run, explain(error)))
            else:
                pipe.send(RunOutcome(run))
