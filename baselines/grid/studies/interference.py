"""The matched control: Coalition-medium with nothing changed but the conflict radius."""

from dataclasses import dataclass
from itertools import product

from assemblygrid import TEST_INSTANCES, profile_config, scenario_config
from baselines.evaluation.evaluator import evaluate, summarize
from baselines.evaluation.statistics import Estimate

CONTROLLERS = ("greedy", "parallel_aware", "geometry_aware")
VARIANTS = ("conflict-low", "conflict-medium", "conflict-high")
MEASURES = {  # metric: heading, decimals
    "delivered": ("delivered", 2),
    "geometry_block_count": ("geometry blocks", 1),
    "productive_concurrency_capacity_mean": ("capacity", 3),
    "productive_concurrency_realized_mean": ("realized", 3),
    "productive_concurrency_utilization": ("utilization", 3),
}


@dataclass(frozen=True)
class Interference:
    controller: str
    variant: str
    radius: float
    measures: dict[str, Estimate]


def interference_study() -> list[Interference]:
    return [_measure(*case) for case in product(CONTROLLERS, VARIANTS)]


def _measure(controller: str, variant: str) -> Interference:
    config = scenario_config("coalition-medium") | profile_config("abstract-v1", variant)
    summary = summarize(
        evaluate("AssemblyGrid-Custom-v1", controller, TEST_INSTANCES, config=config)
    )
    measures = {metric: summary[metric] for metric in MEASURES}
    return Interference(controller, variant, config["workspace_conflict_radius"], measures)
