"""A kill or a full disk at each write of a run loses no more than its last round."""

import errno
import itertools
import os
import shutil

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from assembly_suite import InputError
from tests.baselines.runs import CELL, logged, quick, same_weights, stop_after
from tests.faults import contents, files_no_larger_than

# Its one validation adds a column to the log in the last round.
RUN = {"steps": 90, "config": {"cell": CELL | {"horizon_T": 15}, "num_envs": 2, "validations": 1}}
STEPS = [30, 60, 90]
FILES = ("run.json", "progress.csv", "checkpoint.safetensors", "policy.safetensors", "result.json")


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    quick(folder, **RUN)
    return folder


def assert_resumes_as_if_unbroken(folder, unbroken):
    quick(folder, resume=True, **RUN)
    assert same_weights(folder, unbroken)
    assert logged(folder) == logged(unbroken)
    assert {path.name for path in folder.iterdir()} == {path.name for path in unbroken.iterdir()}
    events = EventAccumulator(str(folder / "tensorboard")).Reload()
    assert [event.step for event in events.Scalars("delivered")] == STEPS


def test_a_kill_during_any_write(unbroken, tmp_path, monkeypatch):
    run, remains = tmp_path / "run", {}

    def keep_what_a_kill_would_leave(_):
        state = frozenset(contents(run).items())
        if state not in remains:
            remains[state] = shutil.copytree(run, tmp_path / str(len(remains)))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", keep_what_a_kill_would_leave)
        quick(run, **RUN)
    assert len(remains) == 2 + 2 * len(STEPS) + 2  # start; log and checkpoint; policy and result
    for folder in remains.values():
        assert_resumes_as_if_unbroken(folder, unbroken)


def test_a_disk_that_fills_at_any_write(unbroken, tmp_path, monkeypatch):
    """Each attempt has room for one write more than the last."""
    refused = set()
    for room in itertools.count():
        writes = itertools.count()

        def fill_up(_, room=room, writes=writes):
            if next(writes) >= room:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        monkeypatch.setattr(os, "fsync", fill_up)
        try:
            quick(tmp_path / str(room), **RUN)
            break
        except InputError as error:
            refused.add(str(error).removeprefix(f"{tmp_path / str(room)}/"))
        monkeypatch.setattr(os, "fsync", lambda _: None)
        assert_resumes_as_if_unbroken(tmp_path / str(room), unbroken)
    assert refused == {f"{name}: cannot be written: No space left on device." for name in FILES}


@pytest.mark.parametrize(("size", "name"), [(10, "progress.csv"), (50_000, "checkpoint")])
def test_a_write_that_fails_halfway(unbroken, tmp_path, size, name):
    with pytest.raises(KeyboardInterrupt):
        quick(tmp_path, progress=stop_after(30), **RUN)
    with files_no_larger_than(size), pytest.raises(InputError, match=f"{name}.*cannot be written"):
        quick(tmp_path, resume=True, **RUN)
    with (tmp_path / "progress.csv").open("a") as log:
        log.write("9")  # a row cut short
    assert_resumes_as_if_unbroken(tmp_path, unbroken)
