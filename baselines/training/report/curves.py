"""Learning curves: a panel for each scenario, with the controllers as level lines."""

import io
import math
from statistics import fmean
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from assembly_suite.terminal import printable
from baselines.training.report.records import Group, References, RunSet, short_name

COLUMNS = 3
PANEL_INCHES = (4.0, 2.8)
LEAST_WIDTH_INCHES = 7.0  # what the legend needs
DOTS_PER_INCH = 120

# Controllers often tie, so each must show through those drawn after it.
CONTROLLER_STYLES: dict[str, dict[str, Any]] = {
    "centralized": {"color": "0.8", "linewidth": 3.5},
    "parallel_aware": {"color": "black", "linewidth": 1.0, "linestyle": (0, (5, 4))},
    "greedy": {"color": "0.35", "linewidth": 1.2, "linestyle": ":"},
    "random": {"color": "0.55", "linewidth": 1.0, "linestyle": "-."},
}


def draw_curves(run_set: RunSet, references: dict[str, References]) -> Figure:
    """Draw the learning curves of every scenario."""
    columns = min(COLUMNS, len(run_set.scenarios))
    rows = math.ceil(len(run_set.scenarios) / columns)
    size = max(PANEL_INCHES[0] * columns, LEAST_WIDTH_INCHES), PANEL_INCHES[1] * rows + 1.2
    figure = Figure(size, DOTS_PER_INCH, layout="constrained")
    curves: dict[str, Line2D] = {}  # these two by their labels in the legend
    levels: dict[str, Line2D] = {}
    for place, env_id in enumerate(run_set.scenarios, start=1):
        axes = figure.add_subplot(rows, columns, place)
        for name, style in CONTROLLER_STYLES.items():
            levels[name] = axes.axhline(references[env_id].validation[name], label=name, **style)
        for name, group in run_set.of_scenario(env_id).items():
            label = f"{printable(name)} ({group.first.usual_mode})"
            curves[label] = _draw_group(axes, group, f"C{run_set.algorithms.index(name)}")
        _label_panel(axes, short_name(env_id))
    figure.suptitle("Deliveries on the validation instances: mean and range over seeds")
    _add_legend(figure, dict(sorted(curves.items())) | levels, 4 if columns < COLUMNS else 7)
    return figure


def as_png(figure: Figure) -> bytes:
    """A figure as the bytes of a PNG file."""
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    return picture.getvalue()


def _draw_group(axes: Axes, group: Group, color: str) -> Line2D:
    steps = [point.step for point in group.first.curve]
    # Where episodes vary in length, runs may validate at slightly different steps.
    runs = np.array(
        [
            np.interp(steps, [p.step for p in run.curve], [fmean(p.delivered) for p in run.curve])
            for run in group.results
        ]
    )
    axes.fill_between(steps, runs.min(axis=0), runs.max(axis=0), color=color, alpha=0.2, lw=0)
    (line,) = axes.plot(steps, runs.mean(axis=0), color=color, marker=".", clip_on=False)
    return line


def _label_panel(axes: Axes, title: str) -> None:
    top = max(axes.dataLim.ymax, 1)
    axes.set(title=title, xlabel="steps", ylabel="deliveries", ylim=(-0.03 * top, 1.06 * top))
    axes.set_xlim(left=0)
    axes.locator_params(nbins=6)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)


def _add_legend(figure: Figure, lines: dict[str, Line2D], columns: int) -> None:
    legend = figure.legend(
        list(lines.values()), list(lines), loc="outside lower center", ncols=columns, frameon=False
    )
    for text in legend.get_texts():
        text.set_parse_math(False)  # a name may have dollar signs
