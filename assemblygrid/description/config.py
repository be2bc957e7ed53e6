"""The settings of a cell, under the authors' keys."""

import warnings
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from assembly_suite.errors import InputError
from assembly_suite.validation import Description, Name, Real, Whole
from assemblygrid.description.profiles import OFFICIAL_PROFILE, PROFILE_KEYS, profile_config
from assemblygrid.description.recipe import Names
from assemblygrid.limits import (
    MAX_COMBINATIONS,
    MAX_MODELS,
    MAX_REAL,
    MAX_RECIPES,
    MAX_SIDE,
    MAX_TICKS,
    MAX_WIP,
)

Side = Annotated[Whole, Field(ge=1, le=MAX_SIDE)]
Ticks = Annotated[Whole, Field(ge=-MAX_TICKS, le=MAX_TICKS)]
Count = Annotated[Whole, Field(ge=0, le=MAX_TICKS)]
PositiveCount = Annotated[Whole, Field(ge=1, le=MAX_TICKS)]
Amount = Annotated[Real, Field(ge=0, le=MAX_REAL)]
PositiveAmount = Annotated[Real, Field(gt=0, le=MAX_REAL)]
Probability = Annotated[Real, Field(ge=0, le=1)]
# An instance's identity spells a whole capacity without a decimal point.
Capacity = Annotated[
    Real,
    Field(ge=-MAX_TICKS, le=MAX_TICKS),
    AfterValidator(lambda units: int(units) if units.is_integer() else units),
]

# The switches of the authors' simulator that no official scenario touches.
DISTURBANCE_KEYS = (
    "operation_failure_prob",
    "handoff_failure_prob",
    "robot_failure_prob",
    "stockout_prob",
    "duration_noise",
)
EXTENSION_KEYS = (
    "topology",
    "require_bilateral_handoff",
    "motion_planning",
    "trajectory_conflicts",
    "robot_models",
    "robot_model_assignment",
    "skill_mode",
    "allow_inclusive_or_extension",
    *DISTURBANCE_KEYS,
)


class RobotModel(Description):
    name: Name = "generic_ur"
    reach_radius: PositiveAmount = 1.5
    payload: Amount = 10.0
    speed: Amount = 1.0
    clearance: Amount = 0.10
    tools: Names = ("gripper",)
    joint_speed: Amount = 1.0


class Config(Description):
    """A cell but for its recipes' content. `docs/cells.md` and `extensions.md` explain the keys."""

    M: Side = 5
    N: Side = 8
    topology: Literal["moore", "von_neumann", "line"] = "moore"
    cooperation_radius: Literal[1] = 1

    episode_mode: Literal["horizon", "batch"] = "horizon"
    horizon_T: PositiveCount = 400
    batch_Z: PositiveCount = 30

    recipe_ids: tuple[Name, ...] = Field(("standard_ab",), min_length=1, max_length=MAX_RECIPES)
    spawn_interval: Ticks = 4
    max_wip: Annotated[Whole, Field(ge=0, le=MAX_WIP)] = 6
    due_slack: Amount = 2.2
    due_slack_jitter: Amount = 0.5
    product_mass_min: PositiveAmount = 0.5
    product_mass_max: PositiveAmount = 2.0

    shelf_cap: Count = 6
    shelf_replenish_interval: Ticks = 5
    reach_extra_prob: Probability = 0.30
    resource_capacities: dict[Name, Capacity] = Field(default={})

    pick_duration: Ticks = 2
    handoff_duration: Ticks = 1
    deliver_duration: Ticks = 2

    formation_timeout: Count = 3
    commitment_horizon: Count = 1
    proposal_support_visible: bool = True
    require_bilateral_handoff: bool = True

    geometry_profile: Name = OFFICIAL_PROFILE
    geometry_variant: Name | None = None
    profile_enforced: bool = False
    official_result: bool = False
    cell_spacing: PositiveAmount = 1.0
    workspace_conflict_radius: Amount = 0.25
    role_target_offset: Amount = 0.12
    retreat_fraction: Annotated[Real, Field(le=MAX_REAL)] = 0.25
    motion_planning: bool = True
    trajectory_conflicts: bool = True
    reference_reach: PositiveAmount = 1.5
    reference_time: PositiveAmount = 1.0
    physical_reference_reach_m: PositiveAmount | None = None
    robot_models: tuple[RobotModel, ...] = Field(
        (RobotModel(),), min_length=1, max_length=MAX_MODELS
    )

    parallelism_exact_candidate_limit: PositiveCount = 64
    parallelism_exact_product_limit: PositiveCount = 6
    parallelism_exact_combination_limit: Annotated[Whole, Field(ge=1, le=MAX_COMBINATIONS)] = 100000

    generation_seed: Whole | None = None
    execution_seed: Whole | None = None
    seed: Whole | None = None

    benchmark_track: Name = "AG-Core"
    held_out_axes: Names = ()

    robot_model_assignment: Literal["homogeneous", "round_robin", "random"] = "homogeneous"
    skill_mode: Literal["disabled", "required", "learning"] = "disabled"
    skill_threshold: Amount = 0.5
    skill_initial_level: Probability = 0.75
    skill_learning_rate: Amount = 0.05
    operation_failure_prob: Probability = 0.0
    handoff_failure_prob: Probability = 0.0
    robot_failure_prob: Probability = 0.0
    repair_duration: Count = 8
    stockout_prob: Probability = 0.0
    duration_noise: Amount = 0.0
    allow_inclusive_or_extension: bool = False

    @property
    def robot_count(self) -> int:
        return self.M * self.N

    @property
    def follows_profile(self) -> bool:
        return self.profile_enforced or self.official_result

    @property
    def first_seed(self) -> int | None:
        """What the generation stream starts from; None stands for entropy."""
        return self.seed if self.generation_seed is None else self.generation_seed

    @property
    def first_execution_seed(self) -> int | None:
        return self.seed if self.execution_seed is None else self.execution_seed

    @property
    def extensions(self) -> list[str]:
        """The keys by which this cell leaves the benchmark's rules."""
        defaults = Config.model_fields
        return [key for key in EXTENSION_KEYS if getattr(self, key) != defaults[key].default]

    @property
    def is_disturbed(self) -> bool:
        """Whether the execution stream has any effect."""
        return any(getattr(self, key) for key in DISTURBANCE_KEYS)

    def as_mapping(self) -> dict[str, Any]:
        """Every setting, as JSON would hold it."""
        return self.model_dump(mode="json", warnings=False)

    @model_validator(mode="after")
    def _check_masses(self) -> Self:
        if self.product_mass_min > self.product_mass_max:
            raise InputError("product_mass_min is above product_mass_max. Lower it.")
        return self

    @model_validator(mode="after")
    def _check_profile(self) -> Self:
        owned = profile_config(self.geometry_profile, self.geometry_variant)
        if self.official_result and self.geometry_profile != OFFICIAL_PROFILE:
            raise InputError(f"official_result needs the geometry_profile {OFFICIAL_PROFILE!r}.")
        settings = self.as_mapping()
        differing = [key for key in PROFILE_KEYS if settings[key] != owned[key]]
        name = self.geometry_variant or self.geometry_profile
        if differing and self.follows_profile:
            key = differing[0]
            raise InputError(
                f"{key} is {settings[key]}, but {name} has {owned[key]}. Set that value, "
                "or turn profile_enforced and official_result off."
            )
        if unset := [key for key in differing if key not in self.model_fields_set]:
            warnings.warn(
                f"Naming {name} does not set {', '.join(unset)}, so the default is used. "
                "assemblygrid.profile_config gives the values that go with the name.",
                stacklevel=1,
            )
        return self
