"""Preparation and scoring against the original's, to its authors' tolerances."""

import functools

import numpy as np
import pytest

from assemblyworld.geometry import rotation_matrix
from assemblyworld.preparation import prepare
from tests.agreement.digests import load, sample_of
from tests.world import golden

pytestmark = pytest.mark.agreement

DIGEST = load("assemblyworld")
CLOSE = {"atol": 1e-9, "rtol": 0}


@functools.cache
def prepared(name):
    shape = DIGEST["shapes"][name]
    shape = shape | {key: np.array(values) for key, values in shape["arrays"].items()}
    seeds = shape["sampling_seed"], shape["initialization_seed"]
    return shape, prepare(golden.source_assembly(shape), *seeds)


@pytest.mark.parametrize("name", DIGEST["shapes"])
def test_preparation(name):
    shape, task = prepared(name)
    assert [part.id for part in task.parts] == shape["part_ids"]
    for k, part in enumerate(task.parts):
        np.testing.assert_allclose(sample_of(part.vertices), shape["sampled_vertices"][k], **CLOSE)
        np.testing.assert_allclose(sample_of(task.points[k]), shape["sampled_points"][k], **CLOSE)
    np.testing.assert_allclose(task.gt_poses[:, :3], shape["gt_poses"][:, :3], **CLOSE)
    rotations = (rotation_matrix(poses[:, 3:]) for poses in (task.gt_poses, shape["gt_poses"]))
    np.testing.assert_allclose(*rotations, **CLOSE)
    assert task.scale_divisor == pytest.approx(shape["scale_divisor"], abs=1e-12)
    assert task.source_scale == pytest.approx(shape["task_scale"], abs=1e-12)
    assert task.groups == shape["groups"]


@pytest.mark.parametrize("name", DIGEST["cases"])
def test_scores(name):
    """The points are those that we prepare, so this checks the whole way from mesh to score."""
    case = DIGEST["cases"][name]
    shape, task = prepared(case["shape"])
    found = golden.score(case, shape | {"points": task.points})
    assert golden.disagreements(found, case, shape) == []
