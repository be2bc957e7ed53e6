"""The mechanism studies, timelines and `assembly grid`."""

import json

import pytest
from PIL import Image

from assemblygrid import generate_cell
from assemblygrid.description.blueprint import describe
from baselines.evaluation.batched import EvaluationProtocol, play
from baselines.grid.policies import find_policy
from baselines.grid.studies import timeline
from baselines.grid.studies.charts import draw_gantt
from baselines.grid.studies.mechanisms import formation_study, overlap_study
from baselines.grid.studies.timeline import Timeline

ID = "AssemblyGrid-Coalition-medium-v1"

# Of the authors' simulator: delivered, geometry blocks, capacity, realized and utilization.
INTERFERENCE = """
greedy 0.12 15.64 252.7 0.848 0.794 0.936
greedy 0.25 14.76 280.3 0.804 0.749 0.937
greedy 0.40 14.32 312.6 0.775 0.724 0.936
parallel_aware 0.12 15.12 264.8 0.831 0.776 0.935
parallel_aware 0.25 14.86 292.8 0.819 0.760 0.931
parallel_aware 0.40 14.40 333.9 0.800 0.735 0.924
geometry_aware 0.12 16.26 231.2 0.837 0.807 0.964
geometry_aware 0.25 15.34 269.0 0.797 0.763 0.959
geometry_aware 0.40 15.00 302.3 0.784 0.746 0.953
"""


def test_every_team_forms_in_one_tick():
    runs = formation_study()
    assert len({(run.team_size, run.support_visible, run.seed) for run in runs}) == 120
    assert {(run.steps, run.failures, run.churn, run.end) for run in runs} == {(1, 0, 0, 7)}
    assert all(run.team == tuple(range(run.team_size)) for run in runs)


def test_overlapping_takes_8_ticks_against_11():
    runs = [([span.start for span in run.operations], run.completion) for run in overlap_study()]
    assert runs == [([0, 3, 6], 11), ([0, 0, 3], 8), ([0, 8, 16], 28), ([0, 0, 8], 20)]


def test_the_command_prints_the_tables_and_keeps_its_files(assembly, tmp_path):
    status, out, _ = assembly("grid study --out new")
    assert status == 0
    assert "120 of 120 runs" in out
    assert "11 ticks become 8: 27.3% less" in out
    assert " ".join(INTERFERENCE.split()) in " ".join(out.split())
    for name, count in {"formation": 120, "overlap": 4, "interference": 9}.items():
        assert len(json.loads((tmp_path / f"new/{name}.json").read_text())["results"]) == count
        with Image.open(tmp_path / f"new/{name}.png") as picture:
            assert picture.format == "PNG"
    assert "overlap.png: exists" in assembly("grid study overlap --out new")[2]


def watched(config, ticks=None):
    line, protocol = Timeline(ticks), EvaluationProtocol(describe(config=config), [0])
    (episode,) = play(protocol, find_policy("parallel_aware"), line.watch)
    return line, episode.metrics


# Without motion a handoff takes one tick, so no state shows it running.
@pytest.mark.parametrize("motion", [True, False])
def test_a_timeline_accounts_for_the_episodes_metrics(motion):
    line, metrics = watched({"M": 3, "N": 4, "motion_planning": motion, "horizon_T": 150})
    spans = line.spans()
    ended = [span.name for span in spans if span.end <= 150]
    busy = [(k, t) for span in spans for k in span.robots for t in range(span.start, span.end)]
    assert len(set(busy)) == len(busy)
    assert sum(t < 150 for _, t in busy) == round(metrics["robot_occupancy"] * 12 * 150)
    assert sum(span.end - span.start for span in spans) == metrics["motion_duration_total"]
    assert ended.count("deliver") == metrics["delivered"] > 0


def test_a_timeline_has_every_failure_and_breakdown():
    chances = dict.fromkeys(["operation_failure_prob", "handoff_failure_prob"], 0.2)
    line, metrics = watched({"M": 3, "N": 4, "robot_failure_prob": 0.01} | chances)
    spans = line.spans()
    failed = [span.name for span in spans if span.failed]
    assert failed.count("handoff") == metrics["handoff_failures"] > 0
    assert len(failed) - failed.count("handoff") == metrics["operation_failures"] > 0
    assert sum(span.name == "down" for span in spans) == metrics["robot_failures"] > 0
    busy = sum(len(span.robots) * (min(span.end, 400) - span.start) for span in spans)
    assert busy == round(metrics["robot_occupancy"] * 12 * 400)


def test_a_chart_of_a_custom_cell_is_marked():
    line = watched({"M": 2, "N": 2, "horizon_T": 10, "stockout_prob": 0.1})[0]
    assert draw_gantt(line, "Mine").axes[0].get_title() == (
        "Mine\nNot official: a custom cell, with the extensions stockout_prob."
    )


def test_a_window_keeps_the_activities_that_overlap_it():
    config = {"M": 3, "N": 4, "horizon_T": 100}
    whole, part = watched(config)[0], watched(config, range(40, 500))[0]
    assert part.spans() == [span for span in whole.spans() if span.end > 40]
    assert part.ticks == range(40, 100)


def test_a_recording_gives_the_chart_of_its_episode(assembly, tmp_path):
    assembly(f"run {ID} --policy greedy --instances 7:8 --recordings kept")
    assert assembly("grid gantt kept/greedy/7.jsonl --ticks 0:40 --out a.png")[0] == 0
    assert (
        assembly(f"grid gantt {ID} --policy greedy --instance 7 --ticks 0:40 --out b.png")[0] == 0
    )
    with Image.open(tmp_path / "a.png") as a, Image.open(tmp_path / "b.png") as b:
        below_title = (0, 40, *a.size)
        assert a.crop(below_title).tobytes() == b.crop(below_title).tobytes()
        assert (0, 114, 178, 255) in {colour for _, colour in a.getcolors(10**6)}  # an operation


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("study overlapp", "Did you mean 'overlap'?"),
        (f"gantt {ID} --out a.png", "--policy parallel_aware"),
        (f"gantt {ID} --policy greedy --out a.gif", "must end in .png"),
        (f"gantt {ID} --policy greedy --out a.png --ticks 9:3", "--ticks: give A:B"),
        (f"gantt {ID} --policy greedy --out a.png --ticks 400:500", "ends at tick 400"),
        (f"gantt {ID} --policy greedy --out a.png", "holds 100 activities"),
        ("gantt CHAIN-Stacking-easy-v1 --policy random --out a.png", "AssemblyGrid's ids only"),
        ("gantt absent.jsonl --out a.png", "absent.jsonl: cannot be read"),
        ("gantt absent.jsonl --out a.png --instance 0", "Drop --instance"),
        ("generate --out new --split tset", "Did you mean 'test'?"),
        ("generate --out new --count 10001", "from 1 to 10,000"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(assembly, tmp_path, monkeypatch, line, message):
    monkeypatch.setattr(timeline, "MAX_SPANS", 100)
    status, _, error = assembly(f"grid {line}")
    assert (status, message in error, list(tmp_path.iterdir())) == (2, True, [])


def test_generated_files_hold_the_cells_of_python_and_pass_the_check(assembly, tmp_path):
    assert assembly("grid generate --out new --split test --count 2 --seed 5")[0] == 0
    cell, stem = generate_cell(1, "test", 5), "new/test-5-1"
    files = describe(config=f"{stem}.cell.json", recipes=f"{stem}.recipe.json")
    assert (files.config, files.recipes) == (describe(**cell).config, describe(**cell).recipes)
    assert "No obstacle" in assembly(f"check {stem}.cell.json --recipe {stem}.recipe.json")[1]
    assert "exists" in assembly("grid generate --out new --split test --count 3 --seed 5")[2]
    assert len(list((tmp_path / "new").iterdir())) == 4
