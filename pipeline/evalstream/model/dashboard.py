"""A production dashboard: which conversations are scored, and by which checks."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from evalstream.model.base import Id, Name, Share, Strict

MAX_DASHBOARD_CHECKS = 10

# What became of an event: on one dashboard, or before it reached any.
DashboardOutcome = Literal[
    "scored", "not_sampled", "filtered", "disabled", "unpublished", "other_version", "no_checks"
]
EventOutcome = Literal[DashboardOutcome, "no_dashboard", "unknown_resource", "invalid"]


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


Filter = dict[Id, Annotated[list[bool | int | float | str], Field(min_length=1), BeforeValidator(_listed)]]


class Dashboard(Strict):
    config_id: Id
    name: Name = ""
    # Empty only after its last check was deleted from the library; it then does not run.
    check_ids: Annotated[list[Id], Field(max_length=MAX_DASHBOARD_CHECKS)]
    sample_rate: Share = 1.0
    enabled: bool = True
    include_drafts: bool = False
    filter: Annotated[Filter, Field(description="Metadata: every key must have one of its values.")] = {}
    max_failure_rate: Annotated[Share | None, Field(description="Above this, Prometheus alerts.")] = None

    @property
    def title(self) -> str:
        return self.name or self.config_id
