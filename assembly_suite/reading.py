"""Read the JSON and YAML files that people write."""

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
_YAML_HINT = "Look there and just above for tabs, non-breaking spaces and indentation."
_JSON_HINT = "JSON has no comments or trailing commas; a .yaml file may."

FilePath = str | os.PathLike[str]


def read_document(path: FilePath) -> Any:
    """Parse a `.json` file as JSON and any other as YAML. UTF-8 and UTF-16 are understood."""
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{path}: is over the limit of {MAX_FILE_BYTES:,} bytes.")
    try:
        if Path(path).suffix.lower() == ".json":
            return json.loads(content, object_pairs_hook=_json_object)
        return yaml.load(content, _PlainLoader)
    except Exception as error:  # on a wrongly tagged value PyYAML raises whatever comes up
        raise InputError(f"{path}: {_describe(error)}") from None


def _describe(error: Exception) -> str:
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

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        _refuse_repeats(key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode))
        return super().construct_mapping(node, deep)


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
