"""Read the JSON and YAML files that people write."""

import functools
import json
import os
import re
from collections import Counter
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import ConstructorError, SafeConstructor
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError
from ruamel.yaml.resolver import VersionedResolver

from assembly_suite.errors import InputError

MAX_FILE_BYTES = 1_000_000
MAX_VALUES = 2_000_000  # of a YAML file
_SUFFIXES = (".json", ".yaml", ".yml")
_FORMATS = "JSON or YAML"
_YAML_HINT = "Look there and just above for tabs, non-breaking spaces and indentation."
_JSON_HINT = "JSON has no comments or trailing commas; a .yaml file may."
_YAML_TAG = "tag:yaml.org,2002:"

# How the text of each begins. A byte that is not text reads as U+FFFD.
_OTHER_FORMATS = {
    "compressed with gzip": "\x1f\ufffd",
    "a ZIP archive or an Office document": "PK\x03\x04",
    "a PDF document": "%PDF-",
    "a rich text document": r"\{\\rtf",
    "XML or HTML": r"\s*<[?!A-Za-z]",
    "binary data": "[^\0]*\0",
}

FilePath = str | os.PathLike[str]


def decode_text(content: bytes, errors: str = "strict") -> str:
    """The text of a file in UTF-8, UTF-16 or UTF-32, without any byte order mark."""
    return content.decode(json.detect_encoding(content), errors)


def refuse_other_format(path: FilePath, content: bytes, formats: str) -> None:
    """Refuse what is plainly not a text file in one of `formats`. Its first kilobyte tells."""
    start = decode_text(content[:1024], "replace")
    for name, pattern in _OTHER_FORMATS.items():
        if re.match(pattern, start):
            raise InputError(f"{path}: is {name}, a format that we do not read. Give {formats}.")


def read_document(
    path: FilePath, most_bytes: int = MAX_FILE_BYTES, *, keep_spelling: bool = False
) -> Any:
    """Parse a `.json` file as JSON, and any other as YAML 1.2.

    With `keep_spelling`, a whole number that is not written plainly, as `010` or `0x10`, stays
    text. Use it for files in which a number may be a name.
    """
    content, suffix = _read_start(path, most_bytes + 1), Path(path).suffix.lower()
    if len(content) <= most_bytes or suffix not in _SUFFIXES:
        refuse_other_format(path, content, _FORMATS)
    if len(content) > most_bytes:
        raise InputError(f"{path}: is over the limit of {most_bytes:,} bytes.")
    unread = f"{path}: is in a format that we do not read. Give {_FORMATS}."
    try:
        text = decode_text(content)
        document = _parse_json(text) if suffix == ".json" else _parse_yaml(text, keep_spelling)
    except Exception as error:  # on a wrongly tagged value ruamel.yaml raises whatever comes up
        opening = f"{path}:" if suffix in _SUFFIXES else f"{unread} If it is meant as YAML:"
        raise InputError(f"{opening} {_describe(error)}") from None
    if isinstance(document, str) and suffix not in _SUFFIXES:  # as YAML takes CSV, TOML and prose
        raise InputError(unread)
    return document


def _read_start(path: FilePath, size: int) -> bytes:
    try:
        with Path(path).open("rb") as file:
            return file.read(size)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None
    except ValueError:  # it has a character that no file name can
        raise InputError(f"{str(path)!r}: cannot be read: it is not a file name.") from None


def _describe(error: Exception) -> str:
    if isinstance(error, ReaderError):
        return f"has the control character U+{error.character:04X}. Save it as plain UTF-8 text."
    if isinstance(error, UnicodeDecodeError):
        return "is not UTF-8 text. Save it as UTF-8."
    if isinstance(error, json.JSONDecodeError) and not error.doc.strip():
        return "is empty. Save it again."
    if isinstance(error, json.JSONDecodeError):
        text = error.doc.split("\n")[error.lineno - 1].strip()[:40]
        return f"line {error.lineno}: not valid JSON at {text!r}: {error.msg}. {_JSON_HINT}"
    if isinstance(error, MarkedYAMLError) and error.problem_mark:
        line = error.problem_mark.line + 1
        return f"line {line}: not valid YAML: {error.problem}. {_YAML_HINT}"
    if isinstance(error, RecursionError):
        return "is nested too deeply."
    if isinstance(error, InputError):
        return str(error)
    return f"not valid YAML or JSON: a value cannot be read ({error})."


def _refuse_repeats(keys: Iterable[Hashable]) -> None:
    """JSON's parser would keep the last value without a word, as YAML's does beside a merge key."""
    for key, count in Counter(keys).items():
        if count > 1:
            raise InputError(f"the key {key!r} is given {count} times. Keep one.")


def _parse_json(text: str) -> Any:
    def checked(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        _refuse_repeats(key for key, _ in pairs)
        return dict(pairs)

    return json.loads(text, object_pairs_hook=checked)


def _parse_yaml(text: str, keep_spelling: bool) -> Any:
    yaml = YAML(typ="safe", pure=True)
    yaml.Resolver = _Resolver
    yaml.Constructor = _SpellingConstructor if keep_spelling else _Constructor
    yaml.composer.warn_double_anchors = False  # YAML allows an anchor to be used again
    return yaml.load(text)


class _Resolver(VersionedResolver):
    """Reads a document marked `%YAML 1.1` as 1.2, as the standard asks. Else `010` would be 8."""

    @property
    def processing_version(self) -> tuple[int, int]:
        return 1, 2


class _Constructor(SafeConstructor):
    """Builds the types of YAML 1.2's core schema alone, which are JSON's, within our limits."""

    yaml_constructors = {  # noqa: RUF012 (the library's own class attribute)
        None: SafeConstructor.construct_undefined,
        **{
            _YAML_TAG + name: SafeConstructor.yaml_constructors[_YAML_TAG + name]
            for name in ("null", "bool", "int", "float", "str", "seq", "map")
        },
        # The library keeps these from YAML 1.1. In 1.2 a date, `=` or `<<` as a value is text.
        **{
            _YAML_TAG + name: SafeConstructor.construct_yaml_str
            for name in ("timestamp", "value", "merge")
        },
    }

    def construct_document(self, node: Node) -> Any:
        @functools.cache
        def count(node: Node) -> int:
            """With aliases spelt out, as whatever walks the document will meet them."""
            if isinstance(node, MappingNode):
                _refuse_repeats(self._key(key) for key, _ in node.value)
                return 1 + sum(1 + count(value) for _, value in node.value)
            return 1 + sum(map(count, node.value)) if isinstance(node, SequenceNode) else 1

        if count(node) > MAX_VALUES:
            raise InputError(f"its aliases stand for over {MAX_VALUES:,} values. Use fewer.")
        return super().construct_document(node)

    def _key(self, node: Node) -> Any:
        if not isinstance(node, ScalarNode):
            raise ConstructorError(None, None, "a key is a list or a mapping", node.start_mark)
        return self.construct_object(node)


class _SpellingConstructor(_Constructor):
    def _integer_or_text(self, node: ScalarNode) -> Any:
        number = self.construct_yaml_int(node)
        return number if str(number) == node.value else node.value

    yaml_constructors = _Constructor.yaml_constructors | {_YAML_TAG + "int": _integer_or_text}
