"""An episode of AssemblyGrid."""

from typing import Any

import numpy as np

from assembly_suite.recording import Entry, Recording, replay, restart
from assemblygrid.actions import IDLE
from assemblygrid.adapters.single import GridEnv
from assemblygrid.drawing.frame import FRAMES_PER_SECOND, draw_world
from baselines.viewer.narrator import Action, Figures, Narrator, Pixels, Row


class GridNarrator(Narrator):
    plotted = "delivered"
    step_word = "tick"
    steps_per_second = FRAMES_PER_SECOND

    def __init__(self, recording: Recording, **keywords: Any) -> None:
        replay(recording, **keywords)  # it is quick, and actions must be sound to be worded
        self.env = restart(recording, **keywords)
        self._grid: GridEnv = self.env.unwrapped

    def picture(self) -> Pixels:
        return np.array(draw_world(self._grid.batch, 0))

    def figures(self) -> Figures:
        info = self._grid.batch.world(0).info
        return {
            "delivered": int(info.delivered),
            "in progress": int(info.wip),
            "teams": int(info.active_teams),
        }

    def task(self) -> str:
        batch = self._grid.batch
        config, recipes = batch.blueprint.config, (each.id for each in batch.blueprint.recipes)
        goal = f"a batch of {config.batch_Z}" if config.episode_mode == "batch" else "all they can"
        return (
            f"{config.M} × {config.N} robots deliver {goal} within {config.horizon_T} ticks.\n"
            f"Recipes: {', '.join(recipes)}."
        )

    def action(self, entry: Entry) -> Action:
        names, rows = self._grid.batch.names.agents, []
        for robot, action in enumerate(entry.arguments["actions"]):
            if action != IDLE:
                meaning = self._grid.explain(robot, int(action))
                rows.append(Row(names[robot], str(meaning), not meaning.legal))
        title = f"New actions by {len(rows)} of {len(names)} robots" if rows else "No new action"
        return Action(title, rows=rows, is_refused=any(row.is_fault for row in rows))
