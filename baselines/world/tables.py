"""Score files and comparisons as tables for people."""

from collections.abc import Iterator

from baselines.evaluation.episodes import Figures
from baselines.evaluation.tables import Columns, Rows, Table, count_columns, tabulate
from baselines.world.scores import ScoreRow

HEADINGS = {"scd": "SCD", "pa": "PA", "sr": "SR"}
HEADINGS |= {"robust_pa": "robust PA", "robust_sr": "robust SR"}
PAIRED_CAPTION = "The first minus the second, with a sign-flip test and Holm's correction."
PAIRED_COLUMNS: Columns = {
    "difference": ("difference", ".3f"),
    "p_value": ("p", ".4g"),
    "holm_p_value": ("Holm p", ".4g"),
}
_FORMATS = {"SCD": ".3f", "PA": ".3f", "SR": ".3g", "SRa": ".3g"}
_FORMATS |= {"robust_pa": ".3f", "robust_sr": ".3g"}
_FORMATS |= {"anchor PA": ".3f", "anchor RE": ".2f", "anchor TE": ".2f", "anchor CD": ".3f"}


def score_tables(document: Figures) -> list[Table]:
    """A score file's attempts, and then their means by block, or the parts of a lone attempt."""
    rows = document["results"]
    named = (([f"{row['block']}/{row['sample_id']}"], row) for row in rows)
    attempts = _scores("Attempts", "The paper's scores, and our robust ones.", "task", named)
    return [attempts, *_block_tables(document)] if len(rows) > 1 else [attempts, _parts(rows[0])]


def score_notes(document: Figures) -> list[str]:
    """What the tables of a score file leave out or average."""
    rows, notes = document["results"], []
    counted = sum(row["counts"] for row in rows)
    if replaced := len(rows) - counted:
        notes.append(f"In each run only a task's last attempt counts, which leaves out {replaced}.")
    if counted > sum(block["attempted"] for block in document["blocks"]):
        notes.append("Several runs of one task are averaged first.")
    return notes + [f"Not scored, so PA and SR are 0: {r['error']}" for r in rows if "error" in r]


def comparison_table(document: Figures) -> Table:
    """The paired tests of a comparison file."""
    rows = (
        ([f"{each['first']} minus {each['second']}", HEADINGS[each["metric"]]], each)
        for each in document["comparisons"] + document["robust_comparisons"]
    )
    return tabulate("Comparisons", PAIRED_CAPTION, ["systems", "metric"], PAIRED_COLUMNS, rows)


def _scores(title: str, caption: str, name: str, rows: Rows) -> Table:
    """A column for each figure that any row has."""
    flat = [
        (names, {**row, **{f"anchor {key}": each for key, each in row.get("anchor", {}).items()}})
        for names, row in rows
    ]
    columns = count_columns("tasks") | {k: (HEADINGS.get(k, k), f) for k, f in _FORMATS.items()}
    shown = {key: each for key, each in columns.items() if any(key in row for _, row in flat)}
    return tabulate(title, caption, [name], shown, flat)


def _block_tables(document: Figures) -> Iterator[Table]:
    """A table for each benchmark, and one for the tasks that belong to none."""
    blocks = {each["block"]: each | {"tasks": each["attempted"]} for each in document["blocks"]}
    for benchmark in document["benchmarks"]:
        own = [([name], blocks.pop(name)) for name in benchmark["blocks"] if name in blocks]
        yield _scores("Benchmark", _overall(benchmark), "block", own)
    if blocks:
        rest = (([name], block | {"expected": None}) for name, block in blocks.items())
        yield _scores("Tasks in no benchmark", "Means over tasks.", "block", rest)


def _overall(benchmark: Figures) -> str:
    played = f"Played {benchmark['attempted']} of {benchmark['expected']} tasks"
    if benchmark["unfinished"]:
        played += f", {benchmark['unfinished']} of them unfinished"
    if benchmark["overall"] is None:
        return f"{played}. An overall score needs a finished attempt at each."
    figures = (
        "{} {mean:.3f} [{low:.3f}, {high:.3f}]".format(HEADINGS.get(key, key), **each)
        for key, each in benchmark["overall"].items()
    )
    return f"{played}. Overall, with 95% intervals: {', '.join(figures)}"


def _parts(row: ScoreRow) -> Table:
    robust, cells = row.get("robust"), []
    for part in row["parts"]:
        name = part["part_id"]
        cells.append(
            [name, part["target_part_id"], f"{part['chamfer']:.5f}", part["failure_class"]]
        )
        if robust:
            faults = [fault for fault in ("interpenetrating", "floating") if name in robust[fault]]
            place = "placed" if name in robust["placed"] else "misplaced"
            cells[-1].append(", ".join([place, *faults]))
    headings = ["part", "target", "chamfer", "class", *(["robust"] if robust else [])]
    caption = "Each part, and the target that it was matched with."
    return Table("Parts", caption, headings, cells, name_columns=len(headings))
