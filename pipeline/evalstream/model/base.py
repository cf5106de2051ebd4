"""What every user-written type shares: strictness, ids, and errors that name the field."""

import secrets
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from evalstream.errors import BadInput, unknown

MAX_PROBLEMS = 10


def _number_as_text(value: object) -> object:
    return str(value) if isinstance(value, int | float) and not isinstance(value, bool) else value


AsText = BeforeValidator(_number_as_text)
Text = Annotated[str, Field(min_length=1, max_length=8192), AsText]
Id = Annotated[str, Field(min_length=1, max_length=256, pattern=r"^[^\x00-\x1f\x7f]+$"), AsText]
Name = Annotated[str, Field(max_length=256), AsText]
Function = Annotated[str, Field(pattern=r"^[\w.]+:[\w.]+$", description="`module:name`")]
Share = Annotated[float, Field(ge=0, le=1)]


def refuse(message: str, *at: str | int) -> PydanticCustomError:
    """For validators: an error at a place inside the model being validated."""
    return PydanticCustomError("refused", "{message}", {"message": message, "at": at})


class Strict(BaseModel):
    # Schemas are built on first use, so that a command pays only for the types it reads.
    model_config = ConfigDict(extra="forbid", defer_build=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys_only(cls, data: Any) -> Any:
        if isinstance(data, dict):
            fields = cls.model_fields
            for key in data:
                if key not in fields:
                    raise refuse(unknown("key", str(key), fields), str(key))
            if None in data.values():
                # In YAML, a list whose items are all commented out is null.
                return {
                    k: v for k, v in data.items() if v is not None or fields[k].default not in ("", [], {})
                }
        return data


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(6)}"


def require_unique(ids: Iterable[str], field: str) -> None:
    seen = set()
    for index, id_ in enumerate(ids):
        if id_ in seen:
            raise refuse(f"{id_!r} appears twice", field, index)
        seen.add(id_)


Place = tuple[str | int, ...]


def spell(place: Sequence[str | int]) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in place).lstrip(".")


class Invalid(BadInput):
    """Problems at known places in a document, so that a file's reader can add the lines."""

    def __init__(self, *problems: tuple[Place, str]) -> None:
        self.problems = problems[:MAX_PROBLEMS]
        (place, cause), *others = self.problems
        more = "".join(f"\n{spell(place)}: {cause}" for place, cause in others)
        super().__init__(cause + more, spell(place) or None)

    def under(self, *prefix: str | int) -> "Invalid":
        return Invalid(*((prefix + place, cause) for place, cause in self.problems))


M = TypeVar("M", bound=BaseModel)


def parse(model: type[M], data: Any) -> M:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        found = error.errors(include_url=False)[:MAX_PROBLEMS]
        raise Invalid(*(_problem(detail, data) for detail in found)) from None


def _problem(detail: Any, data: Any) -> tuple[Place, str]:
    context = detail.get("ctx", {})
    cause = detail["msg"].removeprefix("Value error, ")
    steps = [*detail["loc"], *context.get("at", ())]
    missing = detail["type"] in ("missing", "union_tag_not_found")
    if detail["type"].startswith("union_tag"):
        steps.append(context["discriminator"].strip("'"))
    if detail["type"] == "union_tag_invalid":
        cause = unknown("type", context["tag"], context["expected_tags"].replace("'", "").split(", "))
    # Pydantic puts the names of union members in a path; keep only the steps that the user wrote.
    place: list[str | int] = []
    for number, step in enumerate(steps, 1):
        in_list = isinstance(data, list) and isinstance(step, int) and step < len(data)
        if in_list or (isinstance(data, dict) and step in data):
            data = data[step]
            place.append(step)
        elif number == len(steps) and (missing or context.get("at")):
            place.append(step)
    return tuple(place), "is required" if missing else cause
