"""Turn a mapping or a file into a frozen, validated description, or into one clear error."""

import os
import reprlib
from collections.abc import Mapping
from typing import Annotated, Any, Self, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    StringConstraints,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails

from assembly_suite.errors import InputError, require_choice
from assembly_suite.reading import FilePath, read_document

MAX_NAME_LENGTH = 100
MOST_FAULTS_SHOWN = 5

Source = Mapping[str, Any] | FilePath


def _refuse_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise InputError(f"must be a number, not {value}.")
    return value


Whole = Annotated[int, BeforeValidator(_refuse_boolean)]
Real = Annotated[float, BeforeValidator(_refuse_boolean)]
Name = Annotated[str, StringConstraints(strict=True, min_length=1, max_length=MAX_NAME_LENGTH)]


class Description(BaseModel):
    """Base of everything that users write down."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, content: object) -> object:
        if isinstance(content, Mapping):
            cls._refuse_newer_version(content.get("version"))  # first, as it explains new keys
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in content:
                require_choice("key", key, known)
        return content

    @classmethod
    def _refuse_newer_version(cls, version: object) -> None:
        """For descriptions with a field such as `version: Literal[1]`."""
        field = cls.model_fields.get("version")
        known = [each for each in get_args(field and field.annotation) if isinstance(each, int)]
        if known and isinstance(version, int) and version > max(known):
            raise InputError(f"has format version {version}. Upgrade assembly-suite to read it.")

    @classmethod
    def load(cls, source: Source | Self) -> Self:
        """Validate a mapping, or the JSON or YAML file at a path."""
        if isinstance(source, str | os.PathLike):
            return cls.parse(read_document(source), origin=str(source))
        return cls.parse(source, origin=cls.__name__.lower())

    @classmethod
    def parse(cls, content: object, origin: str) -> Self:
        """Validate `content`; errors name it as `origin`."""
        if not isinstance(content, Mapping | cls):
            raise InputError(f"{origin}: expected keys with values, not {reprlib.repr(content)}.")
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            faults = _root_causes(error.errors())[:MOST_FAULTS_SHOWN]
            raise InputError("\n".join(f"{origin}: {_word(fault)}" for fault in faults)) from None


def _root_causes(faults: list[ErrorDetails]) -> list[ErrorDetails]:
    """pydantic also calls a list too short when its only entry is at fault."""
    return [fault for fault in faults if fault["type"] != "too_short"] or faults


def _word(fault: ErrorDetails) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in fault["loc"])
    field = "".join(steps).removeprefix(".")
    if fault["type"] == "value_error":
        problem = str(fault["ctx"]["error"])
    elif fault["type"] == "missing":
        problem = "is missing. Add it."
    else:
        rule = fault["msg"].replace("tuple", "list").replace("Tuple", "List")
        problem = f"{rule.replace(' after validation', '')} (got {reprlib.repr(fault['input'])})."
    return f"{field}: {problem}" if field else problem


def difference(first: Mapping[str, Any], second: Mapping[str, Any]) -> str | None:
    """Name the first entry, at any depth, in which two mappings differ."""
    for key in {**first, **second}:
        one, other = first.get(key), second.get(key)
        if isinstance(one, Mapping) and isinstance(other, Mapping):
            if inner := difference(one, other):
                return f"{key}.{inner}"
        elif one != other:
            return f"{key} ({reprlib.repr(one)} against {reprlib.repr(other)})"
    return None
