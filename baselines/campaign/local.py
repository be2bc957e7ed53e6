"""Train on this machine.

Each run has a process of its own. In a pool, one killed worker would fail every other run.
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

from baselines.campaign.runs import Outcome, Run, Trainer, explain, train
from baselines.training.job import Job, describe_job
from baselines.training.result import RESULT_FILE

# A forked child would inherit the progress bar's thread and its locks, and could not use CUDA.
SPAWN = multiprocessing.get_context("spawn")
REHEARSAL_CELL = {"M": 2, "N": 3, "recipe_ids": ["solo_inspection"], "horizon_T": 5}


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):  # a batch job may own only some of the machine's
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def rehearse(algorithms: Iterable[str], device: str) -> None:
    """Train each algorithm for a moment, in a process that takes torch's memory away with it.

    This fills the kernels' cache, which all workers would otherwise compile at once, and turns a
    wrong device into one error instead of one for each run.
    """
    settings = {"cell": REHEARSAL_CELL, "validations": 1}
    with (
        suppress(BrokenExecutor),  # if it is killed, the runs compile for themselves
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(1, SPAWN) as process,
    ):
        for algorithm in algorithms:
            job = describe_job(algorithm, "AssemblyGrid-Custom-v1", 1, 0, settings)
            process.submit(train, job, Path(scratch, algorithm), device, None).result()


def run_locally(
    runs: Sequence[Run],
    workers: int,
    device: str,
    progress: Callable[[Run, int], None],
    trainer: Trainer = train,
) -> Generator[Outcome, None, None]:
    """Yield each run's outcome as it ends. Closing the generator stops those under way."""
    waiting = deque(runs)
    active: dict[object, _Worker] = {}  # by pipe
    try:
        while waiting or active:
            while waiting and len(active) < workers:
                worker = _Worker(waiting.popleft(), device, trainer)
                active[worker.pipe] = worker
            for pipe in wait([worker.pipe for worker in active.values()]):
                if not active[pipe].listen(progress):
                    yield active.pop(pipe).outcome()
    finally:
        for worker in active.values():
            worker.stop()


class _Worker:
    """The process of one run. It sends step counts, and then the reason if it fails."""

    def __init__(self, run: Run, device: str, trainer: Trainer) -> None:
        self._run = run
        self._failure: str | None = None
        self.pipe, far_end = SPAWN.Pipe(duplex=False)
        arguments = (trainer, run.job, run.folder, device, far_end)
        self._process = SPAWN.Process(target=_work, args=arguments)
        with far_end:  # once the child has the only copy, its death ends the pipe
            self._process.start()

    def listen(self, progress: Callable[[Run, int], None]) -> bool:
        """Take one message. False if the process has no more to say."""
        try:
            message = self.pipe.recv()
        except (EOFError, OSError):
            return False
        if isinstance(message, str):
            self._failure = message
        else:
            progress(self._run, message)
        return True

    def outcome(self) -> Outcome:
        self._process.join()
        self.pipe.close()
        if self._failure or (self._run.folder / RESULT_FILE).is_file():
            return Outcome(self._run, self._failure)
        status = self._process.exitcode or 0
        ending = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
        return Outcome(self._run, f"Its process {ending}. If memory ran out, use fewer --workers.")

    def stop(self) -> None:
        self._process.terminate()
        self._process.join()
        self.pipe.close()


def _work(trainer: Trainer, job: Job, folder: Path, device: str, pipe: Connection) -> None:
    # A broken pipe means that the campaign was killed: stop too, and leave the folder free.
    with pipe, suppress(KeyboardInterrupt, BrokenPipeError):
        try:
            trainer(job, folder, device, pipe.send)
        except Exception as error:
            pipe.send(explain(error))
