"""The kinds of file that people write, and how to tell which kind a file is."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import islice
from pathlib import Path

from assembly_suite.errors import InputError
from assembly_suite.reading import read_document
from assembly_suite.terminal import printable
from assembly_suite.validation import Description

LEAST_LIKENESS = 0.6  # as for the suggestion that a misspelt key then gets
MOST_KEYS, LONGEST_KEY = 100, 60  # that are compared
_WHAT_IS_CHECKED = "a cell, a recipe, training settings, a campaign, a puzzle or an object"


@dataclass(frozen=True)
class FileKind:
    """A kind of file that `assembly check` knows.

    Attributes:
        description: What such a file may say. Its keys tell the kind.
        check: Is given the path and the `options`, yields lines on what was read, and raises
            `InputError` if the file is wrong.
        options: The options of `assembly check` that apply.
        claims: Whether a path is of this kind whatever it holds, as a mesh or a folder may be.
    """

    description: type[Description]
    check: Callable[..., Iterable[str]]
    options: Sequence[str] = ()
    claims: Callable[[Path], bool] | None = None


def kind_of(path: Path, kinds: Sequence[FileKind]) -> FileKind:
    """The kind whose format a file names, or else the first whose keys are most like its own."""
    if claiming := [kind for kind in kinds if kind.claims and kind.claims(path)]:
        return claiming[0]
    document = read_document(path, keep_spelling=True)
    if not isinstance(document, Mapping):
        found = "is empty" if document is None else "has no keys with values"
        raise InputError(f"{path}: {found}. Give {_WHAT_IS_CHECKED}.")
    named = document.get("format") or document.get("schema")
    for kind in kinds:
        if (field := kind.description.model_fields.get("format")) and field.default == named:
            return kind
    if isinstance(named, str) and named.startswith(("assembly-", "assemblygrid-result-")):
        raise InputError(f"{path}: is an output, in the format {named!r}. Give {_WHAT_IS_CHECKED}.")
    keys = [str(key)[:LONGEST_KEY] for key in islice(document, MOST_KEYS)]
    scores = [sum(_match(key, kind.description) for key in keys) for kind in kinds]
    if keys and not max(scores):
        raise InputError(f"{path}: Unknown key {keys[0]!r}. No key is one of {_WHAT_IS_CHECKED}.")
    return kinds[scores.index(max(scores))]


def describe_settings(what: str, description: Description) -> Iterator[str]:
    """Lines that say which settings of a valid file are not the defaults."""
    yield f"Valid {what}. Apart from the defaults:"
    for key, value in description.model_dump(mode="json", exclude_defaults=True).items():
        yield printable(f"  {key}: {value}")


def _match(key: str, kind: type[Description]) -> float:
    """1 for a key of this kind, less for a misspelt one, and 0 for a stranger."""
    known = (field.alias or name for name, field in kind.model_fields.items())
    likeness = max(SequenceMatcher(None, key.lower(), name.lower()).ratio() for name in known)
    return likeness**2 if likeness >= LEAST_LIKENESS else 0.0
