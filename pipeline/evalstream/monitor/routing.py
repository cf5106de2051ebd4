"""Which dashboards score an event, and why the others do not."""

from collections.abc import Mapping

from evalstream.catalog.catalog import Catalog
from evalstream.model.dashboard import Dashboard, EventOutcome
from evalstream.model.event import Event, ResourceKey, is_sampled, metadata_text
from evalstream.model.resource import Entry
from evalstream.scoring import Scorer
from evalstream.sensitive import Masker

# How far a worker's catalog may be behind.
CATALOG_SECONDS = 2.0


class Route:
    """One dashboard, ready for events."""

    def __init__(self, entry: Entry, dashboard: Dashboard) -> None:
        self.dashboard = dashboard
        self.uid = entry.dashboard_uids[dashboard.config_id]
        self.checks = [entry.resource.check(check_id) for check_id in dashboard.check_ids]
        self.labels = (*entry.resource.key, dashboard.config_id)
        self._wanted = [(key, set(map(metadata_text, values))) for key, values in dashboard.filter.items()]

    def outcome(self, event: Event, hashed: int, by_version: EventOutcome, is_draft: bool) -> EventOutcome:
        dashboard = self.dashboard
        if not dashboard.enabled:
            return "disabled"
        if not self.checks:
            return "no_checks"
        if by_version != "scored" and not (is_draft and dashboard.include_drafts):
            return by_version
        for key, wanted in self._wanted:
            if key not in event.metadata:
                return "filtered"
            value = event.metadata[key]
            if wanted.isdisjoint(map(metadata_text, value if isinstance(value, list) else [value])):
                return "filtered"
        return "scored" if is_sampled(hashed, dashboard.sample_rate) else "not_sampled"


class Plan:
    """One revision of a resource, with its checks compiled as they are needed."""

    def __init__(self, entry: Entry, masker: Masker) -> None:
        self.entry = entry
        self.routes = [Route(entry, dashboard) for dashboard in entry.resource.dashboards]
        self.checks = {check.check_id: check for check in entry.resource.checks}
        self.scorer = Scorer(entry.resource, masker, entry.source_dir)
        published = entry.last_publications()
        self._is_draft = {v.version_id: v.version_id not in published for v in entry.resource.versions}

    def by_version(self, event: Event) -> tuple[EventOutcome, bool]:
        """What the event's version alone says, and whether it is a draft."""
        if not self._is_draft:
            return "scored", False
        version, active = event.version_id, self.entry.resource.active_version
        is_draft = self._is_draft.get(version, False)
        if active is None:
            return "unpublished", is_draft
        # An unknown version is scored on purpose: a deploy must not blind the monitor.
        if (
            version == active
            or version not in self._is_draft
            or version == self.entry.active_at(event.completed_at)
        ):
            return "scored", False
        return "other_version", is_draft


class Plans:
    def __init__(self, catalog: Catalog, masker: Masker) -> None:
        self.catalog = catalog
        self._masker = masker
        self._plans: dict[ResourceKey, Plan] = {}

    def of(self, entry: Entry) -> Plan:
        plan = self._plans.get(entry.resource.key)
        if plan is None or plan.entry is not entry:
            plan = self._plans[entry.resource.key] = Plan(entry, self._masker)
        return plan

    def current(self, keys: set[ResourceKey], max_age: float = CATALOG_SECONDS) -> Mapping[ResourceKey, Plan]:
        """A resource is left out only after a fresh look at the catalog."""
        entries = self.catalog.entries(max_age)
        if not all(key in entries and entries[key].resource.dashboards for key in keys):
            entries = self.catalog.entries()
        return {key: self.of(entries[key]) for key in keys if key in entries}
