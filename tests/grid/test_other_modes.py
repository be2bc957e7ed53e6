"""The kernels with bounds checks on, and as plain Python."""

from pathlib import Path

from tests.processes import run_python

ROOT = Path(__file__).parents[2]


def test_no_kernel_leaves_its_arrays():
    chosen = " or ".join(
        [
            "invariants_hold",
            "many_producers",
            "crowd",
            "too_many_options",
            "however_long",
            "extreme",
            "pruned",
            "any_loop",
        ]
    )
    names = ("properties", "rules", "descriptions", "packing", "limits")
    files = [f"tests/grid/test_{name}.py" for name in names]
    result = run_python("-m", "pytest", "-q", *files, "-k", chosen, cwd=ROOT, NUMBA_BOUNDSCHECK=1)
    assert " passed" in result.stdout


def test_plain_python_plays_the_same_episode():
    program = """
import gymnasium as gym, hashlib, baselines
for observation in ("paper", "compact"):
    env = gym.make("AssemblyGrid-Coalition-medium-v1", observation=observation).unwrapped
    env.reset(options={"instance": 1000})
    controller, digest = baselines.Controller("centralized", env), hashlib.sha256()
    for _ in range(90):
        observations, reward, _, _, info = env.step(controller())
        for array in (observations, info["action_mask"], env.state()):
            digest.update(array.tobytes())
    assert info["delivered"]
    print(digest.hexdigest(), env.metrics())
"""
    compiled, plain = (run_python("-c", program, NUMBA_DISABLE_JIT=off).stdout for off in (0, 1))
    assert compiled == plain
