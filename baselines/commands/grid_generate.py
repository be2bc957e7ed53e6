"""`assembly grid generate`: write generated cells and their recipes."""

from pathlib import Path
from typing import Annotated

import typer

from assembly_suite.errors import require_integer
from assembly_suite.writing import check_destination, write_json
from assemblygrid import generate_cell

MAX_COUNT = 10_000


def generate(
    out: Annotated[Path, typer.Option(help="The folder to write into.")],
    split: Annotated[str, typer.Option(help="train, validation or test.")] = "train",
    count: Annotated[int, typer.Option(help="How many cells.")] = 10,
    seed: Annotated[int, typer.Option(help="The same seed gives the same cells.")] = 0,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace existing files.")] = False,
) -> None:
    """Write cells that can be finished, each with a recipe of its own."""
    documents = {}
    for index in range(require_integer("--count", count, 1, MAX_COUNT)):
        cell = generate_cell(index, split, seed)
        (recipe,) = cell["recipes"]
        # The cell names its recipe, or else it would quietly make the default one without it.
        documents[out / f"{recipe['id']}.cell.json"] = cell["config"] | {
            "recipe_ids": [recipe["id"]]
        }
        documents[out / f"{recipe['id']}.recipe.json"] = recipe
    for path in documents:
        check_destination(path, overwrite)
    for path, document in documents.items():
        write_json(path, document, overwrite)
        print(path)
