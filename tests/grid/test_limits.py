"""Large cells, and each stated limit at and just past its edge."""

import json

import numpy as np
import pytest

from assemblygrid import InvariantChecker, sample_legal
from assemblygrid.actions import FIRST_VOTE
from assemblygrid.batch.readout import Readout
from assemblygrid.description.blueprint import describe
from assemblygrid.rules.blocking import CROWD, interfere, obstacle
from assemblygrid.state import BY_GEOMETRY
from tests.grid.staging import Stage, operation, recipe
from tests.grid.strategies import make_custom
from tests.processes import run_python

MEMORY_CAP = 2 * 2**30


def with_steps(*steps, **more):
    return {"recipes": recipe(*steps, **more)}


LIMITS = {  # what the message must name: the limit, and the keywords for a size
    "M": (64, lambda n: {"config": {"M": n}}),
    "N": (64, lambda n: {"config": {"N": n}}),
    "max_wip": (1024, lambda n: {"config": {"max_wip": n}}),
    "recipe_ids": (64, lambda n: {"config": {"recipe_ids": ["pair_assembly"] * n}}),
    "robot_models": (
        256,
        lambda n: {"config": {"robot_models": [{}] * n, "robot_model_assignment": "random"}},
    ),
    "horizon_T": (10**9, lambda n: {"config": {"horizon_T": n}}),
    "repair_duration": (10**9, lambda n: {"config": {"repair_duration": n}}),
    "duration_noise": (10**4, lambda n: {"config": {"duration_noise": n}}),
    "cell_spacing": (10**4, lambda n: {"config": {"cell_spacing": n}}),
    "combination_limit": (10**8, lambda n: {"config": {"parallelism_exact_combination_limit": n}}),
    "operations": (60, lambda n: with_steps(*(operation(f"s{k}") for k in range(n)))),
    "tokens": (60, lambda n: with_steps(operation("end"), raw=["A", *map(str, range(n - 2))])),
    "resources": (8, lambda n: with_steps(operation("end", resources=list(map(str, range(n)))))),
    "duration": (10**9, lambda n: with_steps(operation("end", duration=n))),
}


@pytest.mark.parametrize("name", LIMITS)
def test_a_limit_itself_is_accepted(name):
    limit, keywords = LIMITS[name]
    assert describe(**keywords(limit)).recipes


def test_past_a_limit_nothing_is_allocated_or_compiled(tmp_path):
    pytest.importorskip("resource")
    cases = {name: keywords(limit + 1) for name, (limit, keywords) in LIMITS.items()}
    cases["num_envs"] = {"num_envs": 10**9}
    cases["Keep num_envs to 1"] = {"num_envs": 200, "config": {"M": 64, "N": 64}}
    program = f"""
import json, resource, sys
resource.setrlimit(resource.RLIMIT_AS, ({MEMORY_CAP}, {MEMORY_CAP}))
import gymnasium as gym, assembly_suite
for keywords in json.loads(sys.argv[1]):
    try:
        gym.make_vec("AssemblyGrid-Custom-v1", **keywords)
    except assembly_suite.InputError as error:
        print(json.dumps(str(error)))
"""
    listed = json.dumps(list(cases.values()))
    result = run_python("-c", program, listed, NUMBA_CACHE_DIR=tmp_path, OPENBLAS_NUM_THREADS=1)
    for name, message in zip(cases, result.stdout.splitlines(), strict=True):
        assert name in message
    assert "Compiling" not in result.stderr


def test_memory_grows_in_proportion_to_the_robots():
    sizes = []
    for side in (8, 32):
        env = make_custom(config={"M": side, "N": side, "max_wip": side**2 // 8})
        observations, _ = env.reset(seed=0)
        arrays = env.batch.worlds, env.batch.cells, env.batch.flow_times, observations
        sizes.append(sum(array.nbytes for array in arrays) / side**2)
    assert sizes[1] == pytest.approx(sizes[0], rel=0.05)


@pytest.mark.parametrize("geometry", [{}, {"cell_spacing": 0.6, "workspace_conflict_radius": 0.5}])
def test_in_a_crowd_the_robots_nearby_tell_what_all_activities_would(geometry):
    step = operation("end", kappa_max=2, duration=30, role_inputs={"role_0": "A"})
    stage = Stage(recipe(step), 90, M=16, N=16, max_wip=90, reach_extra_prob=0, **geometry)
    rng = np.random.default_rng(0)
    for number, robot in enumerate(rng.permutation(256)[:90]):
        stage.give(robot, "A", number, relist=False)
    for arm in stage.world.arms:  # anywhere within reach
        arm.tip.x, arm.tip.y = rng.uniform(-1, 1, 2) * (rng.random() < 0.2) + (arm.tip.x, arm.tip.y)
    stage.step()
    view, verdicts = Readout(stage.env.batch, 0), set()
    for _ in range(4):
        masks = stage.env.action_masks()
        masks[:, 1:FIRST_VOTE] &= masks[:, FIRST_VOTE, None] == 0
        stage.env.step(sample_legal(masks, rng))
        for k in range(view.world.candidate_count if view.world.running_count > CROWD else 0):
            plan = view.world.candidates[k].plan
            blocked = any(interfere(view.cell, plan, other) for other in view.running())
            assert (obstacle(view.cell, view.world, plan) == BY_GEOMETRY) == blocked
            verdicts.add(blocked)
    assert verdicts == {False, True}
    InvariantChecker(stage.env).check()
