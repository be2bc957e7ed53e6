"""The state of a cell, and how shelves and products come into it."""

import math
import random
from types import SimpleNamespace

from tests.grid.naive.layout import Layout
from tests.grid.naive.recipes import Product, Recipe

SKILLS = ["pick", "handoff", "align", "assemble", "inspect", "deliver"]


class Cell:
    """`config` spells out every setting. Call `reset` to draw the episode of its construction."""

    def __init__(self, config, recipes, pick_order="fifo"):
        self.config = config = SimpleNamespace(**config)
        self.layout = Layout(config)
        self.pick_order = pick_order
        by_id = {document["id"]: Recipe(document) for document in recipes}
        self.recipes = [by_id[name] for name in config.recipe_ids]
        self.stream, self.execution = (
            random.Random(config.seed if seed is None else seed)
            for seed in (config.generation_seed, config.execution_seed)
        )

    def reset(self):
        self.layout.deal_models(self.stream)
        self.down_until = {}
        self.skills = {
            robot: dict.fromkeys(SKILLS, self.config.skill_initial_level)
            for robot in self.layout.robots
        }
        self.t = 0
        self.products = []
        self.held = {}  # robot: item
        self.tips = {robot: self.layout.base(robot) for robot in self.layout.robots}
        self.running = []  # activities, in order of starting
        self.proposals = {}  # candidate key: tick opened
        self.votes = {}  # robot: candidate key
        self.lock_expiry = {}
        self.history = []  # a record of each tick
        self.stock = dict.fromkeys(self.stocked(), self.config.shelf_cap)
        self.access = set(self.draw_access())
        self.attempt_release()

    def stocked(self):
        """The (shelf, token) pairs that exist."""
        raw = list(dict.fromkeys(token for recipe in self.recipes for token in recipe.raw_tokens))
        shelves = self.config.M
        pairs = {(shelf, raw[shelf % len(raw)]) for shelf in range(shelves)}
        if len(raw) > shelves:
            pairs |= {(k % shelves, token) for k, token in enumerate(raw)}
        return sorted(pairs, key=lambda pair: (pair[0], raw.index(pair[1])))

    def draw_access(self):
        for shelf in range(self.config.M):
            for row in range(self.config.M):
                if not self.layout.reaches((row, 0), self.layout.shelf_point(shelf)):
                    continue
                if row == shelf or self.stream.random() < self.config.reach_extra_prob:
                    yield (row, 0), shelf

    def attempt_release(self):
        config = self.config
        batch_is_out = config.episode_mode == "batch" and len(self.products) >= config.batch_Z
        if len(self.undelivered()) < config.max_wip and not batch_is_out:
            self.products.append(self.draw_product())

    def draw_product(self):
        config, stream = self.config, self.stream
        recipe = stream.choice(self.recipes)
        source_shelf = {
            token: stream.choice([shelf for shelf, kept in self.stock if kept == token])
            for token in recipe.raw_tokens
        }
        mass = stream.uniform(config.product_mass_min, config.product_mass_max)
        slack = stream.uniform(
            max(1, config.due_slack - config.due_slack_jitter),
            config.due_slack + config.due_slack_jitter,
        )
        work = config.pick_duration + recipe.critical_path() + config.deliver_duration
        due_tick = self.t + math.ceil(slack * max(work, config.N - 1))
        return Product(len(self.products), recipe, source_shelf, mass, self.t, due_tick)

    def undelivered(self):
        return [product for product in self.products if product.delivery_tick is None]

    def delivered(self):
        return [product for product in self.products if product.delivery_tick is not None]

    def operations(self):
        return [activity for activity in self.running if activity.kind == "operation"]

    def activity_of(self, robot):
        return next((activity for activity in self.running if robot in activity.members), None)

    def is_free(self, robot):
        return self.activity_of(robot) is None and robot not in self.down_until

    def is_skilled(self, robot, skill):
        level = self.skills[robot].get(skill, 0)
        return self.config.skill_mode == "disabled" or level >= self.config.skill_threshold

    def holder(self, product, token):
        return next((robot for robot, item in self.held.items() if item == (product, token)), None)

    def voters(self, key):
        return [robot for robot, vote in self.votes.items() if vote == key]

    def terminated(self):
        return self.config.episode_mode == "batch" and len(self.delivered()) >= self.config.batch_Z

    def truncated(self):
        return self.t >= self.config.horizon_T and not self.terminated()
