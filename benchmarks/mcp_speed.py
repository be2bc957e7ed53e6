"""Measure what MCP adds to a tool call, and the server's memory over many captures.

The SDK's client drives `assembly serve` as a subprocess. What MCP adds is the CPU time of both
processes, less that of the same calls made on the environment directly. It includes recording.
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import anyio
import gymnasium as gym
import mcp
import psutil
from grid_speed import gymnasium_peer, rate

from assembly_suite.tools import Call

ENV_ID, TASK = "AssemblyWorld-Furniture-easy-v1", "builtin-furniture-image/01"
CAPTURE: Call = "capture_scene", {}
CALLS: dict[str, tuple[Call, int]] = {
    "translate_objects": (
        ("translate_objects", {"ids": ["part-0001"], "delta": [0, 0, 1e-4]}),
        200,
    ),
    "get_state": (("get_state", {}), 200),
    "capture_scene": (CAPTURE, 40),
}


class Bench:
    def __init__(self, client: mcp.Client) -> None:
        self.client, (self.server,) = client, psutil.Process().children()
        self.door: Any = gym.make(ENV_ID).unwrapped
        self.door.reset(options={"task": TASK})

    def cpu_seconds(self) -> float:
        return time.process_time() + sum(self.server.cpu_times()[:2])

    async def remote(self, call: Call, count: int) -> None:
        for _ in range(count):
            assert not (await self.client.call_tool(*call)).is_error

    async def milliseconds(self, call: Call, count: int) -> tuple[float, float]:
        """A call's own time, and what MCP adds."""
        start = time.process_time()
        for _ in range(count):
            assert "error" not in self.door.call(*call)
        own, start = time.process_time() - start, self.cpu_seconds()
        await self.remote(call, count)
        return 1000 * own / count, 1000 * (self.cpu_seconds() - start - own) / count

    async def overhead(self, call: Call, count: int, repeats: int) -> dict[str, Any]:
        await self.milliseconds(call, 2)  # loads the kernels
        cartpole, runs = gymnasium_peer(gym.make("CartPole-v1"), 10_000), []
        for _ in range(repeats):
            runs.append((*await self.milliseconds(call, count), rate(cartpole)))
        own, added, speeds = zip(*runs, strict=True)
        return {
            "own_ms": round(statistics.median(own), 2),
            "added_ms": round(statistics.median(added), 2),
            "added_ms_range": [round(min(added), 2), round(max(added), 2)],
            "added_cartpole_steps": round(
                statistics.median(added) * statistics.median(speeds) / 1e3
            ),
        }

    async def memory(self, captures: int) -> dict[int, float]:
        """The server's resident megabytes, at each tenth of the captures."""
        sizes = {}
        for tenth in range(11):
            await self.remote(CAPTURE, captures // 10 if tenth else 0)
            sizes[tenth * (captures // 10)] = round(self.server.memory_info().rss / 1e6, 1)
        return sizes


async def measure(folder: str, repeats: int, captures: int) -> dict[str, Any]:
    line = ["-m", "assembly_cli", "serve", ENV_ID, "--instance", TASK, "--out", folder]
    async with mcp.Client(mcp.StdioServerParameters(command=sys.executable, args=line)) as client:
        bench = Bench(client)
        await bench.remote(CAPTURE, 2)
        memory = await bench.memory(captures)
        calls = {name: await bench.overhead(*each, repeats) for name, each in CALLS.items()}
    return {"task": TASK, "calls": calls, "server_megabytes_by_captures": memory}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--captures", type=int, default=1000)
    parser.add_argument("--json", type=Path, help="also write the figures here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        figures = anyio.run(measure, folder, arguments.repeats, arguments.captures)
    print(json.dumps(figures, indent=1))
    if arguments.json:
        arguments.json.write_text(json.dumps(figures, indent=1) + "\n")


if __name__ == "__main__":
    main()
