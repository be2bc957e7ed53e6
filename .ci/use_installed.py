"""Use one environment of a base install as a new user would: use_installed.py grid|world|chain."""

import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean
from typing import Any

import gymnasium as gym
from gymnasium.utils.env_checker import check_env, data_equivalence

import assembly_suite


def assembly(line: str, status: int = 0) -> str:
    command = [Path(sys.executable).with_name("assembly"), *line.split()]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == status, f"assembly {line}\n{result.stdout}{result.stderr}"
    return result.stderr if status else result.stdout


def mean_of(metric: str, env_id: str, options: str) -> float:
    assembly(f"run {env_id} {options} --json {env_id}.json")
    episodes = json.loads(Path(f"{env_id}.json").read_text())["episodes"]
    return fmean(episode["metrics"][metric] for episode in episodes)


def first_step(envs: Any) -> Any:
    envs.reset(seed=0)
    envs.action_space.seed(0)
    outcome = envs.step(envs.action_space.sample())[:4]
    envs.close()
    return outcome


def check_gymnasium(env_id: str, **keywords: Any) -> None:
    check_env(gym.make(env_id, render_mode="rgb_array", **keywords).unwrapped)
    expected = first_step(gym.make_vec(env_id, 1, **keywords))  # native, if there is such a form
    for context in ("fork", "spawn"):
        workers = gym.make_vec(env_id, 1, "async", {"context": context}, **keywords)
        assert data_equivalence(first_step(workers), expected, exact=True), context


def grid() -> None:
    from pettingzoo.test import parallel_api_test

    import assemblygrid

    env_id = "AssemblyGrid-Flow-easy-v1"
    check_gymnasium(env_id)
    parallel_api_test(assemblygrid.parallel_env(env_id), num_cycles=10)
    assert mean_of("delivered", env_id, "--policy parallel_aware") == 21.28  # as in the paper
    assert "Usage" in assembly("--help")
    refusal = assembly(f"train mappo {env_id} --steps 1 --out run", status=2)
    (line,) = refusal.strip().splitlines()  # an old rich puts an empty line first
    assert 'pip install "assembly-suite[train] @ file:' in line, line


def world() -> None:
    env_id = "AssemblyWorld-Furniture-easy-v1"
    check_gymnasium(env_id)
    assert mean_of("sr", env_id, "--policy oracle --instances 0:1 --recordings oracle") == 1
    assembly(f"view {next(Path('oracle').rglob('*.jsonl'))} --out oracle.html")
    Path("part.step").touch()
    assert "assembly-suite[cad]" in assembly("world import part.step --out package", status=2)


def chain() -> None:
    for env_id in ("CHAIN-Stacking-easy-v1", "CHAIN-Interlock-easy-v1"):
        check_gymnasium(env_id, pool_size=5)
        assert mean_of("solved", env_id, "--policy solver") == 1


if __name__ == "__main__":
    assert Path(assembly_suite.__file__).is_relative_to(sys.prefix) and not find_spec("torch")
    {"grid": grid, "world": world, "chain": chain}[sys.argv[1]]()
