"""A plot for each study."""

from collections import Counter
from collections.abc import Sequence

from matplotlib.figure import Figure

from baselines.grid.studies.gantt import add_legend, draw_bars
from baselines.grid.studies.interference import CONTROLLERS, MEASURES, Interference
from baselines.grid.studies.staged import TEAM_SIZES, Formation, Overlap

_AGENTS = ("r0_c0", "r0_c1", "r1_c0", "r1_c1")


def plot_formation(runs: Sequence[Formation]) -> Figure:
    figure = Figure((6.0, 2.8), layout="constrained")
    axes = figure.add_subplot()
    for visible, shift in ((True, -0.19), (False, 0.19)):
        alike = [run for run in runs if run.support_visible == visible]
        at_once = Counter(run.team_size for run in alike if run.steps == 1)
        played = Counter(run.team_size for run in alike)
        bars = axes.bar(
            [size + shift for size in TEAM_SIZES],
            [100 * at_once[size] / played[size] for size in TEAM_SIZES],
            width=0.36,
            label=f"support {'shown' if visible else 'hidden'}",
        )
        axes.bar_label(bars, [f"{at_once[size]}/{played[size]}" for size in TEAM_SIZES])
    axes.set(xticks=TEAM_SIZES, xlabel="robots in the team", ylabel="% of runs", ylim=(0, 115))
    axes.set_title("Teams that start in the first tick")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right center", frameon=False)
    return figure


def plot_overlap(runs: Sequence[Overlap]) -> Figure:
    figure = Figure((9.0, 3.8), layout="constrained")
    panels = figure.subplots(2, 2, sharex="col").T.flat
    for axes, run in zip(panels, runs, strict=True):
        longest = max(other.completion for other in runs if other.motion == run.motion)
        draw_bars(axes, run.operations, _AGENTS, range(longest))
        motion = "with" if run.motion else "without"
        axes.set_title(f"{run.schedule}, {motion} motion: {run.completion} ticks", size=10)
    add_legend(figure, figure.axes[0])
    return figure


def plot_interference(cases: Sequence[Interference]) -> Figure:
    figure = Figure((12.0, 3.0), layout="constrained")
    radii = sorted({case.radius for case in cases})
    for axes, metric in zip(figure.subplots(1, len(MEASURES)), MEASURES, strict=True):
        for place, controller in enumerate(CONTROLLERS):
            own = [case for case in cases if case.controller == controller]
            axes.errorbar(
                [case.radius + 0.008 * (place - 1) for case in own],  # so that intervals show
                [case.measures[metric].mean for case in own],
                [case.measures[metric].half_width for case in own],
                marker=".",
                label=controller,
            )
        axes.set(title=MEASURES[metric][0], xticks=radii, xlabel="conflict radius")
        axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle("Coalition-medium: means over the test instances, with 95% intervals")
    lines, names = figure.axes[0].get_legend_handles_labels()
    figure.legend(lines, names, loc="outside lower center", ncols=len(names), frameon=False)
    return figure
