"""A recipe for the terminal: a tree from the final token back to the raw ones."""

from rich.console import Console
from rich.text import Text
from rich.tree import Tree

from assembly_suite.terminal import PIPE_WIDTH, printable
from assemblygrid.description.recipe import Operation, Recipe


def effort(step: Operation) -> str:
    """An operation's team size and duration, in words."""
    team = "-".join(map(str, sorted({step.kappa, step.largest_team})))
    return f"team of {team}, {step.duration} tick{'s' * (step.duration > 1)}"


def recipe_as_text(recipe: Recipe) -> str:
    """A recipe as a tree of text."""
    root, shown = Tree("", hide_root=True), set[str]()
    _add_sources(root, recipe, recipe.final_token, shown)
    for step in reversed(recipe.operations):  # those whose output does not lead to the final token
        if step.id not in shown:
            _add_operation(root, recipe, step, shown)
    console = Console(width=PIPE_WIDTH)  # a deep tree would leave a narrow screen no room
    with console.capture() as text:
        console.print(root)
    return text.get().rstrip("\n")


def _add_sources(parent: Tree, recipe: Recipe, token: str, shown: set[str]) -> None:
    if token in recipe.raw_tokens:
        parent.add(Text(printable(f"{token} (raw)")))
    for step in recipe.operations:
        if step.output == token and step.id in shown:
            parent.add(Text(printable(f"{token} <- {step.id} (as above)")))
        elif step.output == token:
            _add_operation(parent, recipe, step, shown)


def _add_operation(parent: Tree, recipe: Recipe, step: Operation, shown: set[str]) -> None:
    shown.add(step.id)
    branch = parent.add(Text(printable(f"{step.output} <- {step.id}: {_details(step)}")))
    for token in step.distinct_inputs:
        _add_sources(branch, recipe, token, shown)


def _details(step: Operation) -> str:
    tools = dict.fromkeys(tool for own in step.role_tools.values() for tool in own)
    after = [
        *step.predecessors,
        *(" or ".join(group) for group in step.predecessor_any),
        *(" and/or ".join(group) for group in step.predecessor_any_inclusive),
    ]
    extras = {"after": after, "holds": step.resources, "with": tools}
    words = (f"{word} {', '.join(names)}" for word, names in extras.items() if names)
    return "; ".join([effort(step), *words])
