"""The base class of a design's sections: strict keys, clear errors and file paths."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from ..support.errors import InputError, suggest_choice

__all__ = [
    "FileName",
    "Integer",
    "NonEmptyTuple",
    "Origin",
    "Pair",
    "Positive",
    "ResolvedPath",
    "Section",
    "Seed",
    "accept_name_or_path",
]


@dataclass(frozen=True)
class Origin:
    """The base directory for a design's relative paths.

    Paths resolve from `directory`, except those in `override_values`: these were set outside the
    file, and resolve from the working directory.
    """

    directory: Path
    override_values: frozenset[str] = frozenset()


class ResolvedPath(str):
    """The absolute path of a file that a design names, as a type distinct from other strings."""

    __slots__ = ()


def _resolve_path(name: str, info: ValidationInfo) -> str:
    """Return the absolute path of `name`, resolved from the `Origin` in `info.context`."""
    if any(character < " " for character in name):
        raise ValueError(
            f"{name!r} contains a control character; write each \\ as /, or use single quotes"
        )
    origin = info.context or Origin(Path())
    directory = Path()
    if name not in origin.override_values:
        directory, name = origin.directory, name.replace("\\", "/")
    path = directory / (Path(name).expanduser() if name[:2] == "~/" else name)
    return ResolvedPath(path.absolute())


def accept_name_or_path(*names: str) -> AfterValidator:
    """Return a validator that accepts one of `names`, and resolves any other value as a path."""

    def resolve_value(value: str, info: ValidationInfo) -> str:
        return value if value in names else _resolve_path(value, info)

    return AfterValidator(resolve_value)


def _validate_magnitude(value: float) -> float:
    """Return `value`; raise `ValueError` if its square could overflow or underflow."""
    if not 1e-30 <= value <= 1e30:
        raise ValueError(f"must lie between 1e-30 and 1e30, not {value:g}")
    return value


def _reject_bool(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"must be a number, not {str(value).lower()}")
    return value


FileName = Annotated[str, AfterValidator(_resolve_path)]
Integer = Annotated[int, BeforeValidator(_reject_bool)]
Seed = Annotated[Integer, Field(ge=0)]
Positive = Annotated[
    float, BeforeValidator(_reject_bool), Field(gt=0), AfterValidator(_validate_magnitude)
]
type Pair[Item] = tuple[Item, Item]
type NonEmptyTuple[Item] = Annotated[tuple[Item, ...], Field(min_length=1)]


class Section(BaseModel):
    """A table of the design file, immutable once validated."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_keys(cls, table: Any) -> Any:
        if isinstance(table, Mapping):
            for key in table:
                if key not in cls.model_fields:
                    raise ValueError(
                        f"unknown key {key!r}; {suggest_choice(key, cls.model_fields)}"
                    )
        return table

    @classmethod
    def parse(cls, table: object, name: str, origin: Origin | None = None) -> Self:
        """Validate `table` as the section `name`, resolving its paths from `origin`.

        Raises:
            InputError: A value is invalid. The message names the key, the rule and the value.
        """
        try:
            return cls.model_validate(table, context=origin)
        except ValidationError as error:
            # Among a union's errors, the deepest is for the variant that the user intended.
            detail = max(error.errors(), key=lambda each: len(each["loc"]))
            location = [s for s in detail["loc"] if isinstance(s, int) or s.isidentifier()]
            key = name + "".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in location)
            if detail["type"] == "value_error":
                reason = str(detail["ctx"]["error"])
            elif detail["type"] == "missing":
                reason = "is missing"
            else:  # use TOML's terms, not Python's
                rule = re.sub("^Input |^Tuple | after validation.*", "", detail["msg"])
                rule = rule.replace("valid tuple", "list in [brackets]")
                reason = f"{rule}, not {detail['input']!r:.60}"
            raise InputError(f"{key}: {reason}") from None
