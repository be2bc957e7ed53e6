"""The names that the user docs show, against the list in `public_surface.txt`.

A program that follows a release's docs keeps working. Change a line so that one would break only
where users gain, and put the upgrade step in the changelog. What the docs do not show is not
listed, and may change freely. Write the list anew with `python -m tests.test_public_surface`.
"""

import dataclasses
import importlib
import inspect
import pkgutil
import re
from pathlib import Path

import gymnasium as gym
import typer
from pydantic import BaseModel

from assembly_cli.main import COMMANDS
from assembly_suite import environment_ids
from assemblygrid import parallel_env
from chain_env.stacking.env import make_boards
from tests.test_docs import PAGES

LIST = Path(__file__).with_name("public_surface.txt")
PACKAGES = ("assembly_suite", "assemblygrid", "assemblyworld", "chain_env", "baselines")


def words_in_the_docs():
    """Those set as code, in a block or in a line."""
    text = "".join(page.read_text("utf-8") for page in PAGES)
    return set(re.findall(r"\w+", " ".join(re.findall(r"```.*?```|`.*?`", text, re.DOTALL))))


SHOWN = words_in_the_docs() | {"__call__"}


def is_ours(thing):
    return getattr(thing, "__module__", "").partition(".")[0] in PACKAGES


def arguments(function):
    signature = inspect.signature(function)
    bare = [
        each.replace(annotation=each.empty)
        for each in signature.parameters.values()
        if each.name not in ("self", "cls")
    ]
    return str(inspect.Signature(bare))


def member_lines(name, kind):
    members = {
        key: value
        for base in kind.__mro__[::-1]
        if is_ours(base)
        for key, value in vars(base).items()
    }
    fields = getattr(kind, "_fields", ()) or getattr(kind, "model_fields", ())
    if dataclasses.is_dataclass(kind):
        fields = [field.name for field in dataclasses.fields(kind)]
    yield from (f"{name}.{field}" for field in fields if field in SHOWN)
    for key, value in sorted(members.items()):
        if key not in SHOWN:
            continue
        if inspect.isroutine(value) and callable(getattr(kind, key)):
            yield f"{name}.{key}{arguments(getattr(kind, key))}"
        elif isinstance(value, property):
            yield f"{name}.{key}"


def name_lines(name, thing):
    if inspect.isclass(thing) and issubclass(thing, Exception):
        yield f"{name}: {', '.join(base.__name__ for base in thing.__bases__)}"
    elif inspect.isclass(thing):
        if issubclass(thing, BaseModel):
            thing.model_rebuild()  # until its first use, a model's signature is **data
        yield f"{name}{arguments(thing)}"
        yield from member_lines(name, thing)
    elif callable(thing):
        yield f"{name}{arguments(thing)}"
    else:
        yield f"{name} = {thing!r}"


def environment_lines():
    """Classes go by the first id that they serve: their own names are not public."""
    doors = {}
    for env_id in environment_ids():
        yield env_id
        spec = gym.spec(env_id)
        doors.setdefault(spec.entry_point, f"make({env_id})")
        if spec.vector_entry_point:
            doors.setdefault(spec.vector_entry_point, f"make_vec({env_id})")
    for target, name in doors.items():
        yield from name_lines(name, pkgutil.resolve_name(target))
    yield f"keywords of CHAIN-Stacking{arguments(make_boards)}"
    yield from member_lines("parallel_env()", type(parallel_env(environment_ids()[0])))


def command_lines(name, command):
    for key, each in sorted(getattr(command, "commands", {}).items()):
        yield from command_lines(f"{name} {key}", each)
    if not hasattr(command, "commands"):
        words = ("/".join([*each.opts, *each.secondary_opts]) for each in command.params)
        yield " ".join([name, *words])


def as_command(target):
    app = target
    if not isinstance(target, typer.Typer):
        app = typer.Typer(add_completion=False)
        app.command()(target)
    return typer.main.get_group(app) if app is target else typer.main.get_command(app)


def surface():
    for package in map(importlib.import_module, PACKAGES):
        for name in package.__all__:
            yield from name_lines(f"{package.__name__}.{name}", getattr(package, name))
    yield from environment_lines()
    for name, target in COMMANDS.items():
        yield from command_lines(f"assembly {name}", as_command(pkgutil.resolve_name(target)))


def test_the_public_surface_is_as_listed():
    assert list(surface()) == LIST.read_text("utf-8").splitlines()


if __name__ == "__main__":
    LIST.write_text("".join(f"{line}\n" for line in surface()), "utf-8")
