"""Trainers that stand in for the real one. Each worker process imports this, so it is light."""

import os
import signal
import time

from assembly_suite.errors import InputError
from baselines.training.campaign.plan import train


def train_and_die_once(marker, job, folder, device, progress):
    """Real training, but the first process to be two thirds through seed 0 is killed."""

    def die(steps):
        if job.seed == 0 and 3 * steps > 2 * job.steps and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)

    train(job, folder, device, die)


def fail_by_seed(job, folder, device, progress):
    if job.seed == 0:
        raise InputError("The loss is NaN.")
    if job.seed == 1:
        raise ZeroDivisionError
    if job.seed == 2:
        os.kill(os.getpid(), signal.SIGKILL)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "result.json").write_text(device)


def report_steps_for_ever(job, folder, device, progress):
    while True:
        progress(7)
        time.sleep(0.05)
