"""Assemble a `Cell` from a blueprint."""

from typing import Any

from numpy.typing import NDArray

from assembly_suite.errors import require_choice
from assemblygrid.description.blueprint import Blueprint
from assemblygrid.description.config import Config, RobotModel
from assemblygrid.tables.cell import ASSIGNMENTS, PICK_ORDERS, REWARDS, Cell
from assemblygrid.tables.layout import layout_tables
from assemblygrid.tables.names import Names
from assemblygrid.tables.process import process_tables

LEAST_SPEED = 1e-6


def build_cell(blueprint: Blueprint, names: Names, reward: str, pick_order: str) -> NDArray[Any]:
    config = blueprint.config
    return Cell.pack(
        reward=REWARDS.index(require_choice("reward", reward, REWARDS)),
        pick_order=PICK_ORDERS.index(require_choice("pick_order", pick_order, PICK_ORDERS)),
        models=[_model(model) for model in config.robot_models],
        **_settings(config),
        **_extensions(config),
        **layout_tables(config),
        **process_tables(blueprint, names),
    )


def _model(model: RobotModel) -> dict[str, float]:
    return {
        "reach": model.reach_radius,
        "payload": model.payload,
        "speed": max(LEAST_SPEED, model.speed),
        "joint_speed": max(LEAST_SPEED, model.joint_speed),
        "clearance": model.clearance,
    }


def _sway(config: Config) -> float:
    """Tips stay within reach, and a team's centre within one spacing. The rest is for rounding."""
    extent = max(config.cell_spacing, *(model.reach_radius for model in config.robot_models))
    clearance = max(model.clearance for model in config.robot_models)
    return extent + config.workspace_conflict_radius + clearance + 1e-6


def _settings(config: Config) -> dict[str, float]:
    return {
        "rows": config.M,
        "columns": config.N,
        "horizon": config.horizon_T,
        "batch_mode": config.episode_mode == "batch",
        "batch_size": config.batch_Z,
        "spawn_interval": config.spawn_interval,
        "max_wip": config.max_wip,
        "least_mass": config.product_mass_min,
        "most_mass": config.product_mass_max,
        "least_slack": max(1.0, config.due_slack - config.due_slack_jitter),
        "most_slack": config.due_slack + config.due_slack_jitter,
        "shelf_cap": config.shelf_cap,
        "restock_interval": config.shelf_replenish_interval,
        "extra_access_chance": config.reach_extra_prob,
        "pick_duration": config.pick_duration,
        "handoff_duration": config.handoff_duration,
        "deliver_duration": config.deliver_duration,
        "formation_timeout": config.formation_timeout,
        "commitment_horizon": config.commitment_horizon,
        "support_visible": config.proposal_support_visible,
        "bilateral_handoff": config.require_bilateral_handoff,
        "spacing": config.cell_spacing,
        "conflict_radius": config.workspace_conflict_radius,
        "sway": _sway(config),
        "role_offset": config.role_target_offset,
        "retreat_fraction": max(0.0, config.retreat_fraction),
        "motion_planning": config.motion_planning,
        "trajectory_conflicts": config.trajectory_conflicts,
        "exact_candidate_limit": config.parallelism_exact_candidate_limit,
        "exact_task_limit": config.parallelism_exact_product_limit,
        "exact_combination_limit": config.parallelism_exact_combination_limit,
    }


def _extensions(config: Config) -> dict[str, float]:
    return {
        "assignment": ASSIGNMENTS.index(config.robot_model_assignment),
        "needs_skills": config.skill_mode != "disabled",
        "learns_skills": config.skill_mode == "learning",
        "skill_threshold": config.skill_threshold,
        "initial_skill": config.skill_initial_level,
        "learning_rate": config.skill_learning_rate,
        "disturbed": config.is_disturbed,
        "operation_failure_chance": config.operation_failure_prob,
        "handoff_failure_chance": config.handoff_failure_prob,
        "breakdown_chance": config.robot_failure_prob,
        "repair_duration": config.repair_duration,
        "stock_loss_chance": config.stockout_prob,
        "duration_noise": config.duration_noise,
    }
