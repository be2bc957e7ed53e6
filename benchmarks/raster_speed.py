"""Measure the rasteriser as a multiple of MuJoCo's software rendering. Run it on an idle machine.

The scene is a smooth icosphere of 5,120 triangles, half the picture high, without anti-aliasing.
MuJoCo's recorded rates are scaled by CartPole, timed here beside every figure. With --mujoco it
also draws this very scene, which needs Mesa's EGL or OSMesa and MUJOCO_GL=egl or osmesa.
"""

import argparse
import json
import math
import platform
import resource
import statistics
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import trimesh
from grid_speed import Run, gymnasium_peer, rate, ratio

from assembly_suite.raster import Camera, Look, Mesh, Placed, render

# MuJoCo 3.12 without shadows or anti-aliasing, in frames per step of CartPole-v1.
REFERENCE = {(128, 128): 1293 / 105e3, (512, 512): 355 / 105e3, (768, 1024): 160 / 105e3}
FOVY = 38
DISTANCE = 1 / math.sin(math.atan(math.tan(math.radians(FOVY / 2)) / 2))
CAMERA = Camera((0, -DISTANCE, 0), (0, 0, 0), FOVY)
GREY = (0.70, 0.73, 0.79)
FRAMES = 30


def check_height(drawn: np.ndarray) -> None:
    assert abs(drawn.any(axis=1).mean() - 0.5) < 0.02


def ours(sphere: trimesh.Trimesh, size: tuple[int, int], look: Look) -> Run:
    placed = [Placed(Mesh(sphere.vertices, sphere.faces, smooth=True), GREY)]
    check_height(render(placed, CAMERA, size, look).part == 0)

    def run() -> int:
        for _ in range(FRAMES):
            colour = render(placed, CAMERA, size, look).colour
        assert colour[size[0] // 2, size[1] // 2, 0] > colour[0, 0, 0]
        return FRAMES

    return run


def mujoco_ratio(sphere: trimesh.Trimesh, size: tuple[int, int], repeats: int) -> float:
    import mujoco

    vertices, faces = (" ".join(map(str, a.ravel())) for a in (sphere.vertices, sphere.faces))
    model = mujoco.MjModel.from_xml_string(
        f"""<mujoco>
        <visual><global offwidth="1024" offheight="768"/>
          <quality shadowsize="0" offsamples="0"/></visual>
        <asset><mesh name="sphere" vertex="{vertices}" face="{faces}"/></asset>
        <worldbody><geom type="mesh" mesh="sphere" contype="0" conaffinity="0"/>
          <camera pos="0 {-DISTANCE} 0" xyaxes="1 0 0 0 0 1" fovy="{FOVY}"/></worldbody>
        </mujoco>"""
    )
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    with mujoco.Renderer(model, *size) as renderer:
        renderer.update_scene(data, camera=0)
        check_height(renderer.render().any(axis=2))

        def run() -> int:
            for _ in range(FRAMES):
                renderer.render()
            return FRAMES

        return round(ratio(ours(sphere, size, Look()), run, repeats), 1)


def large_mesh() -> dict[str, Any]:
    """The peak is the whole process's, the making of the sphere included."""
    sphere = trimesh.creation.icosphere(8)
    start = time.process_time()
    ours(sphere, (768, 1024), Look(antialias=True))
    seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {
        "triangles": len(sphere.faces),
        "seconds_to_prepare_and_draw": round(seconds, 2),
        "peak_megabytes": peak // 2 ** (20 if platform.system() == "Darwin" else 10),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=15)
    parser.add_argument("--mujoco", action="store_true", help="also run MuJoCo on the scene")
    parser.add_argument("--json", type=Path, help="also write the figures here")
    arguments = parser.parse_args()
    repeats, cartpole = arguments.repeats, gymnasium_peer(gym.make("CartPole-v1"), 5000)
    sphere, figures = trimesh.creation.icosphere(4), {}
    for size, recorded in REFERENCE.items():
        run = ours(sphere, size, Look())
        pairs = [(rate(run), rate(cartpole)) for _ in range(repeats)]
        row = figures[f"{size[1]}x{size[0]}"] = {
            "frames_per_second": round(statistics.median(a for a, _ in pairs)),
            "cartpole_steps_per_second": round(statistics.median(b for _, b in pairs)),
            "over_recorded_mujoco": round(statistics.median(a / b for a, b in pairs) / recorded, 1),
        }
        if arguments.mujoco:
            row["over_mujoco_beside_it"] = mujoco_ratio(sphere, size, repeats)
    ours(sphere, (128, 128), Look(antialias=True))  # compiles
    figures |= {
        "large_mesh": large_mesh(),
        "versions": {name: version(name) for name in ("numba", "numpy", "gymnasium")},
    }
    print(json.dumps(figures, indent=1))
    if arguments.json:
        arguments.json.write_text(json.dumps(figures, indent=1) + "\n")


if __name__ == "__main__":
    main()
