"""What a finished run scored: the `result.json` of its folder."""

from typing import Any, Literal

from assembly_suite.validation import Description

RUN_FILE = "run.json"  # written when a run begins
RESULT_FILE = "result.json"  # and when it ends


class CurvePoint(Description):
    step: int
    delivered: tuple[int, ...]  # on each validation instance, in the algorithm's usual mode


class Result(Description):
    """The final policy's deliveries on each test instance, and how it came to them."""

    format: Literal["assembly-training-result"] = "assembly-training-result"
    version: Literal[1] = 1
    suite_version: str
    algorithm: str
    env_id: str
    steps: int
    seed: int
    config: dict[str, Any]  # these five are `Job.as_mapping()`
    cpu_seconds: float  # of training, without evaluation
    usual_mode: Literal["greedy", "sampled"]
    curve: tuple[CurvePoint, ...]
    greedy: tuple[int, ...]
    sampled: tuple[int, ...]
