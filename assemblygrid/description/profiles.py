"""The authors' named geometries."""

from copy import deepcopy
from typing import Any

from assembly_suite.errors import require_choice

OFFICIAL_PROFILE = "abstract-v1"

_GENERIC_ARM = {
    "name": "generic_ur",
    "reach_radius": 1.5,
    "payload": 10.0,
    "speed": 1.0,
    "clearance": 0.10,
    "tools": ["gripper"],
    "joint_speed": 1.0,
}
_UR10 = _GENERIC_ARM | {"name": "ur10", "reach_radius": 1.3, "clearance": 0.15, "joint_speed": 2.09}

# The case study measures lengths in UR10 reaches.
_METRES = 1.3
_CASE_ARM = _UR10 | {
    "name": "ur10_case",
    "reach_radius": 1.0,
    "payload": 1.0,
    "speed": 0.75,
    "clearance": 0.15 / _METRES,
}

_ABSTRACT: dict[str, Any] = {
    "cell_spacing": 1.0,
    "workspace_conflict_radius": 0.25,
    "role_target_offset": 0.12,
    "retreat_fraction": 0.25,
    "motion_planning": True,
    "trajectory_conflicts": True,
    "reference_reach": 1.5,
    "reference_time": 1.0,
    "physical_reference_reach_m": None,
    "robot_models": [_GENERIC_ARM],
    "robot_model_assignment": "homogeneous",
}

_PROFILES: dict[str, dict[str, Any]] = {
    OFFICIAL_PROFILE: {},
    "ur10-demo-v1": {
        "cell_spacing": 1.2,
        "workspace_conflict_radius": 0.30,
        "reference_reach": 1.3,
        "robot_models": [_UR10],
    },
    "ur10-case-v1": {
        "cell_spacing": 1.2 / _METRES,
        "workspace_conflict_radius": 0.30 / _METRES,
        "role_target_offset": 0.16 / _METRES,
        "reference_reach": 1.0,
        "physical_reference_reach_m": _METRES,
        "robot_models": [_CASE_ARM],
    },
}

_VARIANTS: dict[str, dict[str, dict[str, Any]]] = {
    OFFICIAL_PROFILE: {
        "spacing-0.75": {"cell_spacing": 0.75},
        "spacing-1.00": {"cell_spacing": 1.0},
        "spacing-1.25": {"cell_spacing": 1.25},
        "conflict-low": {"workspace_conflict_radius": 0.12},
        "conflict-medium": {"workspace_conflict_radius": 0.25},
        "conflict-high": {"workspace_conflict_radius": 0.40},
    },
    "ur10-demo-v1": {"motion-off": {"motion_planning": False, "trajectory_conflicts": False}},
    "ur10-case-v1": {
        "conflict-low": {"workspace_conflict_radius": 0.12 / _METRES},
        "conflict-high": {"workspace_conflict_radius": 0.40 / _METRES},
    },
}

PROFILE_KEYS = tuple(_ABSTRACT)


def profile_config(profile: str, variant: str | None = None) -> dict[str, Any]:
    """The settings that select a named geometry: its name and all the values that it owns."""
    settings = _ABSTRACT | _PROFILES[require_choice("geometry_profile", profile, _PROFILES)]
    if variant is not None:
        variants = _VARIANTS[profile]
        settings |= variants[require_choice(f"geometry_variant of {profile}", variant, variants)]
    return {"geometry_profile": profile, "geometry_variant": variant, **deepcopy(settings)}
