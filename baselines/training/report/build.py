"""A report on the training runs below a folder: tables, aggregate scores and learning curves."""

from pathlib import Path

from assembly_suite.terminal import tracked
from assembly_suite.writing import as_json
from baselines.evaluation.report import FIGURES, PAGE, Report
from baselines.evaluation.tables import as_markdown
from baselines.training.report.comparison import compare
from baselines.training.report.curves import as_png, draw_curves
from baselines.training.report.document import report_document
from baselines.training.report.marl_eval import marl_eval_document
from baselines.training.report.notes import caveats, headline
from baselines.training.report.records import read_grid
from baselines.training.report.references import play_references
from baselines.training.report.tables import build_tables

PICTURE, MARL_EVAL = "curves.png", "marl-eval.json"
FILES = PAGE, PICTURE, FIGURES, MARL_EVAL


def build_training_report(folder: Path) -> tuple[Report, dict[str, bytes]]:
    """The report on the runs below a folder, and the contents of its `FILES`."""
    grid = read_grid(folder)
    scenarios = tracked(grid.scenarios, "Playing the controllers")
    references = {env_id: play_references(grid, env_id) for env_id in scenarios}
    comparison = compare(grid, references)
    tables, notes = build_tables(grid, references, comparison), list(caveats(grid, comparison))
    document = report_document(grid, references, comparison, notes)
    page = as_markdown("Training results", headline(grid), tables, notes)
    page += f"\n## Learning curves\n\n![Deliveries during training]({PICTURE})\n"
    return Report(headline(grid), notes, document, tables), {
        PAGE: page.encode(),
        PICTURE: as_png(draw_curves(grid, references)),
        FIGURES: as_json(document),
        MARL_EVAL: as_json(marl_eval_document(grid)),
    }
