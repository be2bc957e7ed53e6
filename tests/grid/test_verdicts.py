"""What `assembly check` concludes, against cases worked out by hand and against actual play."""

import random
import re
import warnings
from collections import Counter

import pytest

from assemblygrid import profile_config, scenario_config
from assemblygrid.analysis.verdict import judge_cell, judge_recipe
from assemblygrid.description.blueprint import built_in_recipes, describe
from assemblygrid.description.recipe import Recipe
from assemblygrid.description.scenarios import SCENARIOS
from tests.grid.solo import Searcher
from tests.grid.staging import operation, recipe

SOLO = recipe(operation("end"))
PAIR = recipe(operation("end", "AB", kappa=2, role_inputs={"x": "A", "y": "B"}), raw="AB")
FOUR = recipe(operation("end", kappa=4))
SAW = recipe(operation("end", role_tools={"role_0": ["saw"]}))
TWO_SAWS = recipe(operation("end", kappa=2, role_tools={"role_0": ["saw"], "role_1": ["saw"]}))
CHECK = recipe(operation("end", kind="inspect"))
IN_TURN = {"robot_model_assignment": "round_robin"}
TWICE = recipe(operation("cut", output="P"), operation("end", "AP", kappa=2))
BOTH_RIVALS = recipe(
    operation("a", "A", "P"),
    operation("b", "B", "Q"),
    operation("end", "PQ", kappa=2, predecessor_any=[["a", "b"]]),
    raw="AB",
)
BOTH_WAYS = recipe(
    *BOTH_RIVALS["operations"][:2],
    operation("end", "PQ", kappa=2, predecessor_any_inclusive=[["a", "b"]]),
    raw="AB",
)
CIRCLE = recipe(operation("a", "AQ", "P", kappa=2), operation("b", "P", "Q"), operation("end", "Q"))
BRANCHES = built_in_recipes()["parallel_branch"].model_dump(by_alias=True)
TWO_PAIRS = recipe(
    operation("a", "AB", "P", kappa=2),
    operation("b", "CD", "Q", kappa=2),
    operation("end", "PQ", kappa=2),
    raw="ABCD",
)


def arms(*models, **more):
    return {"robot_models": list(models), **more}


def judge(config, own):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return judge_cell(describe(config=config, recipes=own))


@pytest.mark.parametrize(
    ("own", "config", "reason"),
    [
        (FOUR, {"M": 1}, "needs 4 robots that are all neighbours, but a 1×3 moore cell has teams"),
        (FOUR, {"cell_spacing": 1.25}, "must work 1.65 from its base, but reaches 1.5"),
        (SAW, {}, "'role_0' needs 'saw', and no robot has that"),
        (PAIR, arms({"payload": 0.2}), "'x' must bear 0.25, but its payload is 0.2"),
        (SOLO, arms({"payload": 0.4}), "'FINAL' cannot be passed .* 0.5 is above a payload of 0.4"),
        (SOLO, arms({"reach_radius": 0.4}), "No robot with access to the shelf of 'A' reaches it"),
        (SOLO, arms({"reach_radius": 0.9}), "No robot of the last column reaches the exit"),
        (SOLO, {"shelf_cap": 0}, "'A' is never in stock"),
        (SOLO, {"max_wip": 0}, "no product is released"),
        (PAIR, arms({"payload": 0.3}, M=1), "'A' and 'B' cannot be brought to a team for 'end'"),
        (SOLO, {"skill_mode": "required"}, "the skill 'work' stays at 0, below skill_threshold"),
        (CHECK, {"skill_mode": "learning", "skill_initial_level": 0.4}, "'inspect' stays at 0.4"),
        (SOLO, {"operation_failure_prob": 1}, "every pick and operation fails"),
        (SOLO, {"handoff_failure_prob": 1}, "cut off, as handoff_failure_prob is 1"),
        (SOLO, {"robot_failure_prob": 1}, "down as soon as it holds an item"),
        (SAW, arms({}, {"tools": ["saw"]}, M=1, N=1, **IN_TURN), "no robot has that"),
        (TWO_SAWS, arms({}, {"tools": ["saw"]}, M=1, **IN_TURN), "for all its roles at once"),
        (SOLO, arms({}, {"payload": 0.1}, M=1, **IN_TURN), "above a payload of 0.1"),
        (TWICE, {}, "'end' needs 'A', but that has been consumed by 'cut'"),
        (BOTH_RIVALS, {}, "'b' is needed, but its rival 'a' has closed it"),
        (CIRCLE, {}, "'end', 'b' and 'a' wait in a circle"),
        (recipe(operation("end", "AB"), raw="AB"), {}, "has 2 inputs, but a team of at most 1"),
        (recipe(operation("end", kappa=2, role_inputs={"x": "A", "y": "A"})), {}, "to two roles"),
        (
            recipe(operation("end", kappa=2, roles=["x", "x"], role_inputs={"x": "A"})),
            {},
            "repeats a holder's name",
        ),
        (TWO_PAIRS, {"M": 1, "N": 2}, "more hands at once than the cell's 2"),
    ],
)
def test_an_obstacle_is_named_and_play_cannot_finish(own, config, reason):
    config = {"M": 2, "N": 3} | config
    assert re.search(reason, " ".join(judge(config, own).obstacles))
    assert Searcher(config, own).finish() is None


@pytest.mark.parametrize(
    ("own", "config"),
    [
        (FOUR, {"cell_spacing": 1.14}),
        (BRANCHES, {"N": 2}),
        (TWO_SAWS, arms({}, {"tools": ["saw"]}, **IN_TURN)),  # diagonal neighbours are alike
        (SOLO, arms({}, {"payload": 0.1}, **IN_TURN)),
        (CHECK, {"skill_mode": "required", "skill_initial_level": 0.5}),
        (SOLO, {"skill_mode": "required", "skill_threshold": 0}),
        (SOLO, {"robot_failure_prob": 1, "repair_duration": 0}),
        (BOTH_WAYS, {"allow_inclusive_or_extension": True}),
        (TWO_PAIRS, {"M": 1}),
        # Too heavy to pass on, but two holders share it, and the last column is the first.
        (PAIR, arms({"payload": 1}, N=1, product_mass_min=2, product_mass_max=2)),
        (recipe(operation("end", [])), {"shelf_cap": 0}),
    ],
)
def test_a_narrow_escape_is_no_obstacle(own, config):
    config = {"M": 2, "N": 3} | config
    assert judge(config, own).obstacles == []
    assert Searcher(config, own).finish()


def test_the_horizon_is_an_obstacle_only_below_what_play_needs():
    config = profile_config("ur10-demo-v1", "motion-off") | {"M": 1, "N": 1}
    ticks = Searcher(config, SOLO).finish()
    assert judge(config | {"horizon_T": ticks}, SOLO).obstacles == []
    assert f"at least {ticks} ticks" in judge(config | {"horizon_T": ticks - 1}, SOLO).obstacles[0]


def test_a_batch_needs_enough_releases():
    config = {"episode_mode": "batch", "spawn_interval": 100}
    assert judge(config | {"batch_Z": 5}, SOLO).obstacles == []
    assert "releases at most 5" in judge(config | {"batch_Z": 6}, SOLO).obstacles[0]


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_official_scenarios_pass_without_a_warning(scenario):
    verdict = judge(scenario_config(scenario), None)
    assert (verdict.obstacles, verdict.warnings) == ([], [])


@pytest.mark.parametrize(
    ("own", "config", "warning"),
    [
        (SOLO, arms({"payload": 1}), "The heaviest products get stuck"),
        (
            PAIR | {"raw_tokens": list("ABC")},
            arms({"payload": 0.4}, M=4, N=1, reach_extra_prob=0),
            "whose 'A' is on shelf 3 gets stuck",
        ),
        (recipe(operation("waste", output="P"), operation("end")), {}, "lead to a dead end"),
        (recipe(operation("end"), raw="AB"), {}, "Nothing consumes 'B'"),
        (recipe(*SAW["operations"], operation("tear")), {}, "One operation never runs. 'end'"),
        (TWO_PAIRS, {}, "'end' lists no maker of 'P'"),
    ],
)
def test_what_stops_only_some_products_is_a_warning(own, config, warning):
    verdict = judge(config, own)
    assert verdict.obstacles == []
    assert warning in " ".join(verdict.warnings)


def test_too_many_routes_are_left_undecided():
    pairs = [(f"a{k}", f"b{k}") for k in range(14)]
    choices = [operation(name, [], f"P{pair[0]}") for pair in pairs for name in pair]
    hopeless = operation("end", predecessors=pairs[0], predecessor_any=pairs)
    verdict = judge_recipe(Recipe.load(recipe(*choices, hopeless)))
    assert verdict.obstacles == []
    assert "beyond 5,000 states" in verdict.undecided[-1]


def wild_recipe(rng):
    """Valid, and otherwise without care."""
    raw, count = "ABC"[: rng.randint(1, 3)], rng.randint(1, 4)
    outputs = [*(rng.choice("PQR") for _ in range(count - 1)), "FINAL"]
    unused, steps = list(raw), []
    for k, output in enumerate(outputs):
        pool = unused if rng.random() < 0.8 else sorted({*raw, *outputs[:-1]})
        inputs = rng.sample(pool, min(len(pool), rng.choice([0, 1, 1, 1, 2, 2, 3])))
        unused = sorted({*unused, output} - set(inputs))
        kappa = max(1, len(inputs) + rng.choice([-1, *[0] * 8, 1, 1]))
        roles = [f"r{j}" for j in range(min(4, kappa + rng.choice([0, 0, 1])))]
        earlier = [step["id"] for step in steps]
        more = {
            "kappa_max": len(roles),
            "roles": roles,
            "role_inputs": dict(zip(rng.sample(roles, len(roles)), inputs[rng.randint(0, 1) :])),  # noqa: B905
            "role_tools": {rng.choice(roles): ["saw"]} if rng.random() < 0.2 else {},
            "predecessors": [name for name in earlier if rng.random() < 0.3],
            "kind": rng.choice(["align", "align", "align", "weld"]),
            "role_skills": {rng.choice(roles): "inspect"},
            rng.choice(["predecessor_any", "predecessor_any", "predecessor_any_inclusive"]): [
                rng.sample(earlier, 2)
            ]
            if k > 1 and rng.random() < 0.4
            else [],
        }
        steps.append(operation(f"o{k}", inputs, output, kappa, **more))
    return recipe(*steps, raw=raw)


def wild_cell(rng, own):
    def model():
        return {
            "reach_radius": rng.choice([1.5, 1.5, 1.5, 1.0, 1.2, 0.6]),
            "payload": rng.choice([10, 10, 10, 1.0, 0.5]),
            "tools": rng.choice([["saw"], ["saw"], []]),
        }

    rows, columns = rng.choice([(1, 1), (1, 2), (1, 3), (2, 1), (3, 1), (2, 2), (2, 2), (2, 3)])
    in_pairs = all(step["kappa"] <= 2 for step in own["operations"])
    return {
        "M": rows,
        "N": columns,
        "topology": rng.choice(["moore", "von_neumann", "line"]) if in_pairs else "moore",
        "robot_models": [model() for _ in range(rng.randint(1, 3))],
        "robot_model_assignment": rng.choice(
            ["homogeneous", "round_robin", "round_robin", "random"]
        ),
        "skill_mode": rng.choice(["disabled", "disabled", "disabled", "required", "learning"]),
        "allow_inclusive_or_extension": True,
        "handoff_failure_prob": rng.choice([0] * 9 + [1]),
        "duration_noise": rng.choice([0, 0, 0, 0.8]),
        "cell_spacing": rng.choice([1.0, 1.0, 0.5, 1.25]),
        "role_target_offset": rng.choice([0.12, 0.12, 0.0, 1.1]),
        "reach_extra_prob": rng.choice([0.0, 1.0]),
        "product_mass_min": 1.0,
        "product_mass_max": rng.choice([1.0, 1.5]),
        "motion_planning": False,
    }


def compare_with_play(seed):
    """Whether the verdict has an obstacle, and whether a search of real play delivers."""
    rng = random.Random(seed)
    own = wild_recipe(rng)
    config = wild_cell(rng, own)
    ticks = Searcher(config, own, seed).finish()
    return bool(judge(config | {"horizon_T": ticks or 400}, own).obstacles), ticks is not None


def test_nothing_that_play_finishes_is_called_impossible():
    outcomes = {seed: compare_with_play(seed) for seed in range(200)}
    assert [seed for seed, outcome in outcomes.items() if outcome == (True, True)] == []
    counts = Counter(outcomes.values())
    assert counts[False, True] > 40
    assert counts[True, False] > 5 * counts[False, False]  # and few hopeless ones are missed
