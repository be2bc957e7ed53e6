"""Users' meshes give the very tasks that the first release prepared from them."""

import json
from pathlib import Path

import numpy as np
import pytest

from assemblyworld.sources import open_tasks

STORED = Path(__file__).parent / "stored"
PREPARED = json.loads((STORED / "meshes" / "prepared.json").read_text())


@pytest.mark.parametrize("source", PREPARED)
def test_an_object_keeps_its_scatter_and_samples(source):
    ((name, task),), stored = open_tasks(STORED / "meshes" / source).items(), PREPARED[source]
    assert (name, task.episode_id) == (stored["name"], stored["task_id"])
    assert [part.id for part in task.parts] == stored["ids"]
    np.testing.assert_allclose(task.gt_poses, stored["gt_poses"], rtol=0, atol=1e-11)
    np.testing.assert_allclose(task.points[:, ::333], stored["points"], rtol=0, atol=1e-11)


def test_both_versions_of_a_package_give_the_same_task():
    old, new = (open_tasks(STORED / name)["imported/lamp"] for name in ("package", "package-v2"))
    assert (old.episode_id, old.steps) == (new.episode_id, new.steps)
    np.testing.assert_allclose(old.points, new.points, rtol=0, atol=1e-11)
