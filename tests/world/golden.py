"""The recorded scoring cases and their shapes."""

import json

import numpy as np

from assemblyworld.assembly import Assembly, Part
from assemblyworld.geometry import transform
from assemblyworld.scoring import score_poses
from tests.recordings import WORLD_RECORDINGS

CASES = WORLD_RECORDINGS / "scoring_cases"
SHAPES = ("shell2", "stool4", "table5", "cabinet6", "chair8", "rack12", "bench20")


def load_shape(name):
    shape = json.loads((CASES / "shapes" / f"{name}.json").read_text())
    with np.load(CASES / "shapes" / f"{name}.npz") as arrays:
        shape |= dict(arrays)
    shape["groups"] = [[shape["part_ids"].index(i) for i in group] for group in shape["groups"]]
    return shape


def load_case(number):
    (path,) = (CASES / "cases").glob(f"{number:02d}_*.json")
    case = json.loads(path.read_text())
    return case, load_shape(case["shape"])


def source_assembly(shape):
    parts = []
    for k, name in enumerate(shape["part_ids"]):
        posed = transform(shape[f"source_vertices_{k}"], shape["source_poses"][k])
        parts.append(Part(name, posed @ shape["source_to_z_up"].T, shape[f"faces_{k}"]))
    return Assembly(shape["dataset"], shape["sample_id"], tuple(parts))


def score(case, shape):
    truth = shape["gt_poses"], shape["scale_divisor"], shape["groups"]
    return score_poses(shape["points"], case["poses"], *truth)


def disagreements(found, case, shape):
    """What differs from the original's result by more than its authors' tolerance."""
    expected = case["expected"]
    exact = {"PA": (found.pa, expected["PA"]), "SR": (found.sr, expected["SR"])}
    close = {"SCD": (found.scd, expected["SCD"])}
    for part, wanted in zip(found.parts, expected["parts"], strict=True):
        exact[f"{part.part} target"] = shape["part_ids"][part.target], wanted["target_part_id"]
        for key in ("correct", "failure_class"):
            exact[f"{part.part} {key}"] = getattr(part, key), wanted[key]
        for key in ("chamfer", "centroid_distance", "centered_chamfer"):
            close[f"{part.part} {key}"] = getattr(part, key), wanted[key]
    faults = [key for key, (a, b) in exact.items() if a != b]
    return faults + [key for key, pair in close.items() if not np.isclose(*pair, 1e-6, 1e-8)]
