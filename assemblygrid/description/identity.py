"""The authors' content hash of an instance, `assemblygrid-instance-v1`."""

import hashlib
import json
from typing import Any

from assemblygrid.description.config import DISTURBANCE_KEYS, Config

_SECTIONS = {
    "cooperation": "commitment_horizon formation_timeout require_bilateral_handoff",
    "demand": "max_wip spawn_interval",
    "evaluation_mode": "batch_Z episode_mode horizon_T",
    "information": "proposal_support_visible",
    "material_resources": "product_mass_max product_mass_min reach_extra_prob "
    "resource_capacities shelf_cap shelf_replenish_interval",
    "process": "recipe_ids",
    "spatial": "M N cooperation_radius geometry_profile geometry_variant reference_reach "
    "reference_time role_target_offset topology",
    "timing": "deliver_duration handoff_duration pick_duration",
}
_GEOMETRY_OVERRIDES = (
    "cell_spacing workspace_conflict_radius reference_reach reference_time "
    "physical_reference_reach_m role_target_offset retreat_fraction motion_planning "
    "trajectory_conflicts"
)
_SKILL_KEYS = ("mode", "threshold", "initial_level", "learning_rate")


def instance_identity(config: Config, generation_seed: int | None) -> str:
    """The SHA-256 of the instance. It leaves out due-date settings and the recipes' content."""
    settings = config.as_mapping() | {"resource_capacities": config.resource_capacities}

    def section(keys: str) -> dict[str, Any]:
        return {key: settings[key] for key in keys.split()}

    robots = {"assignment": settings["robot_model_assignment"], "count": config.robot_count}
    document = {
        "schema": "assemblygrid-instance-v1",
        "generation_seed": generation_seed,
        "robot_population": robots,
        **{name: section(keys) for name, keys in _SECTIONS.items()},
    }
    if config.follows_profile:
        robots["model_source"] = "geometry_profile"
    else:
        robots["models"] = settings["robot_models"]
        document["geometry_overrides"] = section(_GEOMETRY_OVERRIDES)
    if config.skill_mode != "disabled":
        document["skills_extension"] = {key: settings[f"skill_{key}"] for key in _SKILL_KEYS}
    if config.is_disturbed:
        keys = (*DISTURBANCE_KEYS, "repair_duration")
        document["disturbance_extension"] = {key: settings[key] for key in keys}
    if config.allow_inclusive_or_extension:
        document["inclusive_or_extension"] = True
    text = json.dumps(document, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()
