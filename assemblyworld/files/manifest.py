"""What an `assembly.json` may say."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, field_validator

from assembly_suite.errors import InputError
from assembly_suite.reading import MAX_FILE_BYTES
from assembly_suite.validation import Description, Name, Real
from assemblyworld.files.access import require_inside
from assemblyworld.limits import MAX_PAGES, MAX_PARTS, SHORTEST_QUATERNION

Vector = tuple[Real, Real, Real]
Id = Annotated[Name, BeforeValidator(lambda name: str(name) if type(name) is int else name)]
Inside = Annotated[
    str,
    BeforeValidator(lambda p: require_inside(p.replace("\\", "/")) if isinstance(p, str) else p),
]


class PartEntry(Description):
    id: Id
    file: Inside
    scale: Vector = (1, 1, 1)
    position: Vector = (0, 0, 0)
    quaternion: tuple[Real, Real, Real, Real] = (1, 0, 0, 0)
    node: str | None = None
    mesh: str | None = None

    @field_validator("scale", mode="before")
    @classmethod
    def _spread_scale(cls, scale: object) -> object:
        return scale if isinstance(scale, list | tuple) else (scale,) * 3

    @field_validator("quaternion")
    @classmethod
    def _refuse_zero(cls, quaternion: tuple[float, ...]) -> tuple[float, ...]:
        if not SHORTEST_QUATERNION <= max(map(abs, quaternion)) <= 1 / SHORTEST_QUATERNION:
            raise InputError("must have a length near 1. No turn is [1, 0, 0, 0].")
        return quaternion

    @property
    def has_pose(self) -> bool:
        return bool(self.model_fields_set & {"position", "quaternion"})


class ObjectFile(Description):
    parts: Annotated[tuple[PartEntry, ...], Field(min_length=1, max_length=MAX_PARTS)]
    up: Literal["X", "Y", "Z", "unknown"] = "Z"
    name: Name | None = None
    steps: Annotated[tuple[tuple[Id, ...], ...], Field(max_length=MAX_PAGES)] = ()
    instruction: Annotated[str, Field(max_length=MAX_FILE_BYTES)] | None = None
    pages: Annotated[tuple[Inside, ...], Field(max_length=MAX_PAGES)] = ()
