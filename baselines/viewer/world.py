"""An episode of AssemblyWorld."""

from typing import Any

from assembly_suite.raster import srgb
from assembly_suite.recording import Recording, restart
from assemblyworld.env import WorldEnv
from assemblyworld.rl.reward import progress
from assemblyworld.scene.drawing import Style, draw
from assemblyworld.scoring import robust_score
from assemblyworld.task import object_id
from baselines.viewer.narrator import PICTURE_SIZE, Figures, Narrator, Pixels, Row, Verdict

_STYLE = Style(colours=True, outlines=True, smooth=False)


class WorldNarrator(Narrator):
    def __init__(self, recording: Recording, **keywords: Any) -> None:
        self.env = restart(recording, **keywords)
        self._world: WorldEnv = self.env.unwrapped
        self._scene = self._world.episode.scene

    def picture(self) -> Pixels:
        return draw(self._scene, PICTURE_SIZE, _STYLE).colour

    def figures(self) -> Figures:
        episode = self._world.episode
        counts = {"calls": len(episode.calls), "refused": episode.refused}
        return {"progress": progress(self._scene), **counts}

    def legend(self) -> list[Row]:
        return [self._row(part) for part in range(len(self._scene.task.parts))]

    def verdict(self) -> Verdict:
        score = self._world.score()
        rows = [
            self._row(each.part, f": {each.failure_class}", not each.correct)
            for each in score.parts
        ]
        robust = robust_score(self._scene.task, self._scene.poses)
        official: Figures = {"SR": score.sr, "PA": score.pa, "SCD": score.scd}
        return Verdict(official | {"robust SR": robust.sr, "robust PA": robust.pa}, rows)

    def _row(self, part: int, remark: str = "", is_fault: bool = False) -> Row:
        text = f"Part {self._scene.task.parts[part].id}{remark}"
        return Row(object_id(part), text, is_fault, f"rgb{srgb(_STYLE.colour(part))}")
