"""What the requests of many operations share."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, Field, model_validator

from evalstream.errors import BadInput, NotFound, unknown
from evalstream.model.base import Id, Invalid, Place, Strict, refuse
from evalstream.model.event import ResourceKey, ResourceType
from evalstream.model.resource import ID_FIELDS, Entry
from evalstream.model.time import Moment, Window, now, to_datetime, to_micros
from evalstream.runtime import Runtime

T = TypeVar("T")

Start = Annotated[Moment, Field(description="ISO 8601, or a span ago such as `7d`.")]
End = Annotated[Moment, Field(description="Exclusive. ISO 8601, a span ago, or `now`.")]
Cursor = Annotated[Id | None, Field(description="The `next_cursor` of the page before.")]
PageSize = Annotated[int, Field(ge=1, le=500)]
NewId = Annotated[Id | None, Field(description="Generated if left out.")]


class OnResource(Strict):
    resource_type: ResourceType = "agent"
    resource_id: Id

    @property
    def key(self) -> ResourceKey:
        return self.resource_type, self.resource_id


class MaybeOnResource(Strict):
    resource_type: ResourceType | None = None
    resource_id: Id | None = None

    def fits(self, key: ResourceKey) -> bool:
        return self.resource_type in (None, key[0]) and self.resource_id in (None, key[1])


class InWindow(Strict):
    end_date: End
    start_date: Start

    @model_validator(mode="after")
    def _is_forwards(self) -> Self:
        if self.end_date <= self.start_date:
            raise refuse("must be after start_date", "end_date")
        return self

    @property
    def window(self) -> Window:
        return Window(max(0, to_micros(self.start_date)), to_micros(self.end_date))


class InRecentWindow(InWindow):
    """The seven days up to `end_date`, unless told otherwise."""

    end_date: End = Field(default_factory=lambda: to_datetime(now()))
    start_date: Start = Field(default_factory=lambda given: given["end_date"] - timedelta(days=7))


@dataclass
class Done:
    """`notes` tell what else the change did, or what needs attention now."""

    message: str
    notes: list[str] = field(default_factory=list)


def edit(
    runtime: Runtime, key: ResourceKey, change: Callable[[Entry], T], create: bool = False
) -> tuple[Entry, T]:
    """Changes a resource, and names a problem by its field in the request, not its place in the resource."""
    try:
        return runtime.catalog.edit(key, change, create=create)
    except Invalid as error:
        raise Invalid(*((_inside_item(place), cause) for place, cause in error.problems)) from None


def _inside_item(place: Place) -> Place:
    while len(place) > 2 and place[0] in ID_FIELDS:
        place = place[2:]
    return place[1:] if len(place) > 1 and place[0] == "publish_gate" else place


def patch(target: BaseModel, request: BaseModel, *names: str) -> None:
    """Sets those of the fields that the request gives. A null clears what can be empty, and is else no change."""
    for name in request.model_fields_set.intersection(names):
        value = getattr(request, name)
        default = type(target).model_fields[name].get_default(call_default_factory=True)
        if value is not None or default is None or default == {}:
            setattr(target, name, default if value is None else value)


def keeps_checks(add: str, remove: str) -> Any:
    """For an update: `check_ids` is the key that people try first, and no near key is of use to them."""

    def validate(data: Any) -> Any:
        if isinstance(data, dict) and "check_ids" in data:
            raise refuse(f"an update never changes the checks; call `{add}` or `{remove}`", "check_ids")
        return data

    return model_validator(mode="before")(validate)


def require_free(items: Iterable[Any], id_field: str, wanted: str) -> None:
    if any(getattr(item, id_field) == wanted for item in items):
        raise BadInput(f"{wanted!r} exists already; update it, or choose another id", id_field)


def detach(check_ids: list[str], check_id: str) -> None:
    if check_id not in check_ids:
        raise NotFound(unknown("attached check", check_id, check_ids), "check_id")
    if len(check_ids) == 1:
        raise BadInput("the last check cannot be detached; attach another first", "check_id")
    check_ids.remove(check_id)


def paged(found: list[T], size: int, id_of: Callable[[T], str]) -> tuple[list[T], str | None]:
    """The page and its `next_cursor`, from a query that asked for one more than `size`."""
    return found[:size], id_of(found[size - 1]) if len(found) > size else None


def created_note(entry: Entry, existed: bool) -> list[str]:
    kind, resource_id = entry.resource.key
    return [] if existed else [f"The {kind} {resource_id!r} is new, and was created too."]
