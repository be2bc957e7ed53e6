"""Read the JSON and YAML files that people write."""

import functools
import json
import os
import re
from collections import Counter
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Any

import yaml

from assembly_suite.errors import InputError

MAX_FILE_BYTES = 1_000_000
MAX_VALUES = 2_000_000  # of a YAML file
_YAML_HINT = "Look there and just above for tabs, non-breaking spaces and indentation."
_JSON_HINT = "JSON has no comments or trailing commas; a .yaml file may."

FilePath = str | os.PathLike[str]


def read_document(path: FilePath, most_bytes: int = MAX_FILE_BYTES) -> Any:
    """Parse a `.json` file as JSON and any other as YAML. UTF-8 and UTF-16 are understood."""
    try:
        with Path(path).open("rb") as file:
            content = file.read(most_bytes + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None
    except ValueError:  # it has a character that no file name can
        raise InputError(f"{str(path)!r}: cannot be read: it is not a file name.") from None
    if len(content) > most_bytes:
        raise InputError(f"{path}: is over the limit of {most_bytes:,} bytes.")
    try:
        if Path(path).suffix.lower() == ".json":
            return json.loads(content, object_pairs_hook=_json_object)
        return yaml.load(content, _PlainLoader)
    except Exception as error:  # on a wrongly tagged value PyYAML raises whatever comes up
        raise InputError(f"{path}: {_describe(error)}") from None


def _describe(error: Exception) -> str:
    if isinstance(error, yaml.reader.ReaderError) and error.encoding == "unicode":
        return f"has the control character U+{error.character:04X}. Save it as plain UTF-8 text."
    if isinstance(error, UnicodeDecodeError | yaml.reader.ReaderError):
        return "is not UTF-8 text. Save it as UTF-8."
    if isinstance(error, json.JSONDecodeError):
        text = error.doc.split("\n")[error.lineno - 1].strip()[:40]
        return f"line {error.lineno}: not valid JSON at {text!r}: {error.msg}. {_JSON_HINT}"
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        line = error.problem_mark.line + 1
        return f"line {line}: not valid YAML: {error.problem}. {_YAML_HINT}"
    if isinstance(error, RecursionError):
        return "is nested too deeply."
    if isinstance(error, InputError):
        return str(error)
    return f"not valid YAML or JSON: a value cannot be read ({error})."


def _refuse_repeats(keys: Iterable[Hashable]) -> None:
    """Both parsers would keep the last value without a word."""
    for key, count in Counter(keys).items():
        if count > 1:
            raise InputError(f"the key {key!r} is given {count} times. Keep one.")


def _json_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    _refuse_repeats(key for key, _ in pairs)
    return dict(pairs)


class _PlainLoader(yaml.SafeLoader):
    """YAML without its surprises: `010` is ten, and `1:30`, `NO` and dates stay text."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012 (PyYAML's own class attribute)

    def construct_document(self, node: yaml.Node) -> Any:
        if _count_values(node) > MAX_VALUES:
            raise InputError(f"its aliases stand for over {MAX_VALUES:,} values. Use fewer.")
        return super().construct_document(node)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        keys = (key for key, _ in node.value if isinstance(key, yaml.ScalarNode))
        _refuse_repeats(map(self.construct_object, keys))
        return super().construct_mapping(node, deep)


def _count_values(root: yaml.Node) -> int:
    """With aliases spelt out, as whatever walks the document will meet them."""

    @functools.cache
    def count(node: yaml.Node) -> int:
        if isinstance(node, yaml.MappingNode):
            return 1 + sum(count(key) + count(value) for key, value in node.value)
        return 1 + sum(map(count, node.value)) if isinstance(node, yaml.SequenceNode) else 1

    return count(root)


for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?\d[\d_]*",
    "float": r"[-+]?(\d[\d_]*\.?\d*|\.\d+)([eE][-+]?\d+)?",
}.items():
    _PlainLoader.add_implicit_resolver(
        f"tag:yaml.org,2002:{_tag}", re.compile(f"^(?:{_pattern})$"), None
    )
_PlainLoader.add_constructor("tag:yaml.org,2002:int", lambda _, node: int(node.value))
for _tag in ("binary", "omap", "pairs", "set", "timestamp"):  # JSON has none of these
    del _PlainLoader.yaml_constructors[f"tag:yaml.org,2002:{_tag}"]
