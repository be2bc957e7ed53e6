"""A result with an extension is marked wherever it is shown or stored."""

import json

CAVEAT = "Not official: a custom cell, with the extensions stockout_prob."
CELL = {"M": 2, "N": 2, "horizon_T": 20, "recipe_ids": ["solo_inspection"], "stockout_prob": 0.1}


def test_a_run_is_marked_unless_it_is_official(assembly, tmp_path):
    (tmp_path / "cell.json").write_text(json.dumps(CELL))
    for cell, caveat in (("Custom-v1 --config cell.json", CAVEAT), ("Flow-easy-v1", None)):
        options = "--policy greedy --instances 0:2 --json run.json --overwrite"
        out = assembly(f"run AssemblyGrid-{cell} {options}")[1]
        assert (CAVEAT in out) == ("official" in out) == bool(caveat)
        assert json.loads((tmp_path / "run.json").read_text())["caveat"] == caveat


def test_training_and_its_report_are_marked(assembly, tmp_path):
    (tmp_path / "job.json").write_text(json.dumps({"cell": CELL}))
    command = "train mappo AssemblyGrid-Custom-v1 --config job.json --steps 400 --out runs/a"
    assert CAVEAT in assembly(command)[1]
    assert CAVEAT in assembly("report runs")[1]
    for name in ("a/result.json", "report/report.md", "report/report.json"):
        assert CAVEAT in (tmp_path / "runs" / name).read_text("utf-8").replace("\\_", "_")
