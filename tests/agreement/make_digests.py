"""Make the digests from the recordings beside the repository.

    python -m tests.agreement.make_digests

Nothing here imports the suite, so none of its output can get into a digest.
"""

import gzip
import json

import numpy as np

from tests.agreement.digests import DATA, FORMAT, checksum, path_of, real, sample_of
from tests.recordings import CHAIN_RECORDINGS, GRID_RECORDINGS, WORLD_RECORDINGS

ACTIONS = 114
PART_SCORES = ("correct", "failure_class", "chamfer", "centroid_distance", "centered_chamfer")


def pick(record, *keys):
    return {key: record[key] for key in keys if key in record}


def read_trace(name):
    with gzip.open(GRID_RECORDINGS / "traces" / f"{name}.jsonl.gz", "rt") as file:
        header, *ticks, final = map(json.loads, file)
    return header, ticks, final


def recorded_state(state):
    """What must agree to the last bit at each tick, and the action masks."""
    masks = np.zeros((len(state["legal"]), ACTIONS))
    for mask, legal in zip(masks, state["legal"], strict=True):
        mask[legal] = 1
    facts = {
        "holding": state["holding"],
        "operation_slots": {
            robot: [[*slot[:3], real(slot[3]), real(slot[4])] for slot in slots]
            for robot, slots in state["operation_slots"].items()
        },
        "lock_expiries": {robot: expiry for robot, (_, expiry) in state["proposal"].items()},
        "proposals": [[key, opened, voters] for key, opened, _, voters in state["open_proposals"]],
        "failed_until": state["failed_until"],
        "teams": state["teams"],
        "tips": {k: [real(x), real(y)] for k, (x, y, *_) in state["pose_changes"].items()},
        "released": [[p["id"], real(p["due_time"]), real(p["mass"])] for p in state["released"]],
    }
    return facts, masks


def grid_episode(name):
    header, ticks, final = read_trace(name)
    with np.load(GRID_RECORDINGS / "traces" / header["encodings_file"]) as file:
        encodings = zip(file["t"], file["obs"], file["state"], strict=True)
        observations = {str(t): checksum(None, *arrays) for t, *arrays in encodings}
    states, steps = [line["state"] for line in ticks], ticks[1:]
    assert [line["t"] for line in ticks] == list(range(len(ticks)))
    return {
        "keywords": pick(header, "config", "recipes", "pick_order"),
        **pick(header, "start", "seeds", "controller", "deterministic_controller"),
        **pick(header, "agents", "robot_models", "instance_sha256"),
        # An entry for each step.
        "actions": [line["actions"] for line in steps],
        "endings": [[line["terminated"], line["truncated"]] for line in steps],
        "reward_and_concurrency": [[line["reward"], *line["concurrency"]] for line in steps],
        "milestones": [
            [line["sparse_reward"] + line["milestone_team"], line["milestone_bonus_agents"]]
            for line in steps
        ],
        # An entry for each tick, from 0.
        "states": [checksum(*recorded_state(state)) for state in states],
        "joints": [{k: pose[2:] for k, pose in s["pose_changes"].items()} for s in states],
        "releases": [len(state["released"]) for state in states],
        "observations": observations,
        "metrics": final["metrics"],
    }


def assemblygrid():
    traces = sorted((GRID_RECORDINGS / "traces").glob("*.jsonl.gz"))
    names = [path.name.removesuffix(".jsonl.gz") for path in traces]
    results = json.loads((GRID_RECORDINGS / "reference_results.json").read_text())

    def scores(cells):
        keys = "delivered", "spawned", "mean", "delivered_ci95"
        return {
            cell: {name: pick(result, *keys) for name, result in controllers.items()}
            for cell, controllers in cells.items()
        }

    return {
        "episodes": {name: grid_episode(name) for name in names},
        "scenarios": scores(results["scenarios"]),
        "interference": scores(results["matched_geometry_control"]),
    }


def world_shape(path):
    """The generated parts that were given to the original, and what it prepared from them."""
    shape = json.loads(path.read_text())
    ids, count = shape["part_ids"], range(len(shape["part_ids"]))
    with np.load(path.with_suffix(".npz")) as file:
        inputs = [key for key in file if key.startswith(("source_", "faces_"))]
        return {
            **pick(shape, "dataset", "sample_id", "sampling_seed", "initialization_seed"),
            **pick(shape, "part_ids", "scale_divisor", "task_scale"),
            "groups": [[ids.index(part) for part in group] for group in shape["groups"]],
            "arrays": {key: file[key].tolist() for key in [*inputs, "gt_poses"]},
            "sampled_vertices": [sample_of(file[f"vertices_{k}"]).tolist() for k in count],
            "sampled_points": [sample_of(points).tolist() for points in file["points"]],
        }


def world_case(path):
    case = json.loads(path.read_text())
    parts = [pick(part, "target_part_id", *PART_SCORES) for part in case["expected"]["parts"]]
    expected = pick(case["expected"], "SCD", "PA", "SR") | {"parts": parts}
    return pick(case, "shape", "poses") | {"expected": expected}


def assemblyworld():
    shapes, cases = (
        sorted((WORLD_RECORDINGS / "scoring_cases" / kind).glob("*.json"))
        for kind in ("shapes", "cases")
    )
    return {
        "shapes": {path.stem: world_shape(path) for path in shapes},
        "cases": {path.stem: world_case(path) for path in cases},
    }


def chain():
    def read(name):
        return map(json.loads, (CHAIN_RECORDINGS / f"{name}.jsonl").read_text().splitlines())

    def episode(case):
        verdict = "ok", "error", "position", "state"
        calls = [[step["tool"], step["args"], pick(step, *verdict)] for step in case["steps"]]
        return {"puzzle": pick(case, "box", "pieces"), "calls": calls, "final": case["final"]}

    return {
        "episodes": {
            case["id"]: episode(case)
            for name in ("stacking_replays", "stacking_rules")
            for case in read(name)
        },
        "levels": [
            [level["name"], level["signature"], checksum([level["box"], level["pieces"]])]
            for level in read("stacking_levels")
        ],
        "packings": {record["name"]: record["tilings"] for record in read("stacking_tilings")},
        "generated": [
            {
                "puzzle": pick(sample, "box", "pieces", "solution", "assembly_order", "signature"),
                "order_is_clear": sample["order_sweeps_clear"],
            }
            for sample in read("generator_samples")
        ],
    }


MAKERS = {"assemblygrid": assemblygrid, "assemblyworld": assemblyworld, "chain": chain}


def make(name):
    """The text of one digest."""
    return json.dumps(FORMAT | MAKERS[name](), separators=(",", ":"), allow_nan=False).encode()


if __name__ == "__main__":
    DATA.mkdir(exist_ok=True)
    for name in MAKERS:
        path_of(name).write_bytes(gzip.compress(make(name), mtime=0))
        print(f"{path_of(name)}: {path_of(name).stat().st_size:,} bytes")
