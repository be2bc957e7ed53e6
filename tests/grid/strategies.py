"""Hypothesis strategies for recipes and cells, and a player that keeps them busy."""

import warnings

import gymnasium as gym
import numpy as np
from hypothesis import strategies as st

import assemblygrid
from baselines import Controller

RAW = ["A", "B", "C", "ore"]
OPERATION_IDS = ["join", "join2", "join_b", "cut", "Z"]  # prefixes and cases test the text order
ROLES = ["lead", "aide", "brace", "watch"]
GEOMETRIES = [
    ("abstract-v1", None),
    ("abstract-v1", "spacing-0.75"),
    ("abstract-v1", "spacing-1.25"),
    ("abstract-v1", "conflict-high"),
    ("ur10-demo-v1", None),
    ("ur10-demo-v1", "motion-off"),
    ("ur10-case-v1", None),
]


def rarely(strategy, usual):
    return st.integers(0, 5).flatmap(lambda k: strategy if k == 5 else st.just(usual))


@st.composite
def staffing(draw, inputs, largest_kappa):
    kappa = draw(st.integers(min(max(1, len(inputs)), largest_kappa), largest_kappa))
    # Teams without holders can form anywhere, so only small ones fit in a robot's 64 slots.
    kappa = kappa if inputs else min(kappa, 2)
    kappa_max = draw(st.integers(kappa, 4)) if inputs else kappa
    roles = draw(st.permutations(ROLES))[:kappa_max]
    tied = draw(rarely(st.integers(0, len(inputs)), len(inputs)))
    return {
        "kappa": kappa,
        "kappa_max": kappa_max,
        "roles": draw(rarely(st.just([]), roles)),
        "role_inputs": dict(zip(draw(st.permutations(roles)), inputs[:tied], strict=False)),
        "role_tools": draw(
            rarely(st.sampled_from([{roles[-1]: ["gripper"]}, {roles[-1]: ["saw"]}]), {})
        ),
    }


@st.composite
def recipes(draw, name, largest_kappa=4):
    """Valid, though not always possible to finish. No token can exist twice at once."""
    raw = draw(st.lists(st.sampled_from(RAW), min_size=1, max_size=3, unique=True))
    count = draw(st.integers(1, 3))
    ids = list(draw(st.permutations(OPERATION_IDS)))
    unused, makers, operations = list(raw), {}, []
    for step in range(count):
        output = "FINAL" if step == count - 1 else f"P{step}"
        size = draw(rarely(st.integers(0, 3), 1)) if step < count - 1 else draw(st.integers(1, 3))
        inputs = draw(st.permutations(unused))[:size]
        unused = [token for token in unused if token not in inputs] + [output]
        routes = 2 if step < count - 1 and draw(st.integers(0, 2)) == 2 else 1
        earlier = [makers[token] for token in inputs if token in makers]
        makers[output] = [ids.pop() for _ in range(routes)]
        operations += [
            {
                "id": operation_id,
                "kind": draw(st.sampled_from(["align", "pick", "weld"])),
                "inputs": inputs,
                "output": output,
                "duration": draw(st.integers(1, 4)),
                "predecessors": [group[0] for group in earlier if len(group) == 1],
                "predecessor_any": [group for group in earlier if len(group) > 1],
                "resources": draw(
                    rarely(st.lists(st.sampled_from(["oven", "jig"]), unique=True), [])
                ),
                "productive_weight": draw(st.sampled_from([1.0, 1.3, 2.0])),
                **draw(staffing(inputs, largest_kappa)),
            }
            for operation_id in makers[output]
        ]
    # Two routes whose output nothing uses still need a group to be rivals.
    operations[-1]["predecessor_any"] += [makers[t] for t in unused if len(makers.get(t, ())) > 1]
    value = draw(st.sampled_from([1.0, 2.5]))
    return {
        "id": name,
        "raw_tokens": raw,
        "operations": operations,
        "final_token": "FINAL",
        "product_value": value,
    }


@st.composite
def cells(draw):
    """The keywords of `AssemblyGrid-Custom-v1`."""
    topology = draw(rarely(st.sampled_from(["von_neumann", "line"]), "moore"))
    names = draw(st.sampled_from([["x"], ["x", "y"], ["y", "x", "y"]]))
    config = {
        **assemblygrid.profile_config(*draw(st.sampled_from(GEOMETRIES))),
        "M": draw(st.sampled_from([3, 2, 4, 1])),
        "N": draw(st.sampled_from([3, 4, 2, 5, 1])),
        "topology": topology,
        "recipe_ids": names,
        "horizon_T": 100,
        "episode_mode": draw(rarely(st.just("batch"), "horizon")),
        "batch_Z": draw(st.integers(1, 4)),
        "max_wip": draw(st.sampled_from([3, 5, 2, 1])),
        "spawn_interval": draw(st.sampled_from([1, 2, 5, 0])),
        "shelf_cap": draw(st.sampled_from([6, 2, 1])),
        "shelf_replenish_interval": draw(st.sampled_from([5, 1, 12, 0])),
        "reach_extra_prob": draw(st.sampled_from([0.3, 1.0, 0.0])),
        "product_mass_max": draw(st.sampled_from([0.9, 1.2])),
        "pick_duration": draw(st.sampled_from([1, 2, 0])),
        "formation_timeout": draw(st.sampled_from([3, 0, 6])),
        "commitment_horizon": draw(st.sampled_from([1, 3, 0])),
        "proposal_support_visible": draw(rarely(st.just(False), True)),
        "require_bilateral_handoff": draw(rarely(st.just(False), True)),
        "resource_capacities": draw(st.sampled_from([{}, {"oven": 2}])),
        "parallelism_exact_candidate_limit": draw(rarely(st.just(3), 64)),
        "generation_seed": draw(st.integers(0, 2**40)),
    }
    largest_kappa = draw(st.sampled_from([2, 1, 4])) if topology == "moore" else 2
    return {
        "config": config,
        "recipes": [draw(recipes(name, largest_kappa)) for name in sorted(set(names))],
        "pick_order": draw(
            rarely(
                st.sampled_from(
                    ["edd", "spt", "critical_ratio", "bottleneck_first", "queue_balancing"]
                ),
                "fifo",
            )
        ),
    }


def chances(*values):
    return st.sampled_from([*values, 0.0])


@st.composite
def extended_cells(draw):
    """`cells` with mixed robots, skills, inclusive OR and disturbances."""
    keywords = draw(cells())
    usual = keywords["config"]["robot_models"][0]
    other = {"reach_radius": 0.8, "speed": 0.6, "clearance": 0.2, "payload": 0.8, "tools": ["saw"]}
    changed = draw(st.sets(st.sampled_from(list(other))))
    keywords["config"] |= {
        "robot_models": [usual, usual | {key: other[key] for key in changed}],
        "robot_model_assignment": draw(st.sampled_from(["random", "round_robin"])),
        "skill_mode": draw(st.sampled_from(["disabled", "learning", "required"])),
        "skill_threshold": draw(st.sampled_from([0.5, 0.0, 0.7])),
        "skill_learning_rate": draw(st.sampled_from([0.2, 1.5])),
        "operation_failure_prob": draw(chances(0.2)),
        "handoff_failure_prob": draw(chances(0.3)),
        "robot_failure_prob": draw(chances(0.03, 0.3)),
        "repair_duration": draw(st.sampled_from([4, 1, 0])),
        "stockout_prob": draw(chances(0.1)),
        "duration_noise": draw(chances(0.4, 2.0)),
        "execution_seed": draw(st.integers(0, 2**40)),
        "allow_inclusive_or_extension": True,
    }
    for recipe in keywords["recipes"]:
        inclusive = draw(st.booleans())
        recipe["operations"] = draw(st.permutations(recipe["operations"]))
        takes_inputs = {step["id"] for step in recipe["operations"] if step["inputs"]}
        for step in recipe["operations"]:
            if step["kind"] == "weld":
                step["role_skills"] = dict.fromkeys(ROLES, "assemble")
            # Routes that compete for an input still cannot both make their token.
            if inclusive and all(takes_inputs.issuperset(g) for g in step["predecessor_any"]):
                step["predecessor_any_inclusive"] = step.pop("predecessor_any")
    return keywords


any_cells = cells() | extended_cells()
seeds = st.integers(0, 2**32)


def make_custom(**keywords):
    with warnings.catch_warnings():
        # Generated settings and recipes are drawn apart, so they may name what the other lacks.
        idle = "resource_capacities|robot_models|role_tools|role_skills|No robot"
        warnings.filterwarnings("ignore", f"({idle}) ")
        return gym.make("AssemblyGrid-Custom-v1", **keywords).unwrapped


def mixed_player(env, seed):
    """Returns a function that gives joint actions: mostly a controller's, so that work gets done,
    and otherwise random legal ones, hesitation and masked ones."""
    rng, controller = np.random.default_rng(seed), Controller("geometry_aware", env)

    def choose():
        actions, masks = controller(), env.action_masks()
        luck = rng.random(actions.shape)
        actions = np.where(luck < 0.15, assemblygrid.sample_legal(masks, rng), actions)
        actions = np.where((luck > 0.6) & (actions >= 50), 0, actions)
        return np.where(luck > 0.98, rng.integers(114, size=actions.shape), actions)

    return choose
