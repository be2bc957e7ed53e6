"""The kernels with bounds checks on, and as plain Python."""

from pathlib import Path

from tests.processes import run_python


def test_no_kernel_leaves_its_arrays():
    files = [
        f"tests/chain/test_{name}.py" for name in ("packing", "stacking_rules", "interlock_env")
    ]
    arguments = "-m", "pytest", "-q", *files, "-k", "calls_agree or first_gap or known_counts"
    result = run_python(*arguments, cwd=Path(__file__).parents[2], NUMBA_BOUNDSCHECK=1)
    assert " passed" in result.stdout


def test_plain_python_plays_the_same_episodes():
    program = """
import gymnasium as gym, numpy as np, chain_env
for level, rules in (("2x2x3_mid_001", {"stable": True}), ("cross_easy_003", {})):
    env = gym.make(chain_env.levels()[level], **rules).unwrapped
    env.reset(options={"level": level})
    print(env.reference_calls())
    for turn in range(4):
        allowed = np.flatnonzero(env.action_masks())
        print(allowed.tolist(), env.step(allowed[turn % len(allowed)] if len(allowed) else 0)[1:4])
"""
    compiled, plain = (run_python("-c", program, NUMBA_DISABLE_JIT=off).stdout for off in (0, 1))
    assert compiled == plain
