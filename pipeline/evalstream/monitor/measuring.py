"""Keeps the metrics of dashboards and runs, and starts every series at zero."""

import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from typing import get_args

from prometheus_client.metrics import MetricWrapperBase

from evalstream import metrics
from evalstream.catalog.catalog import Entries
from evalstream.llm.exchange import Purpose, Stop, Tokens
from evalstream.llm.faults import Trouble
from evalstream.llm.prices import full_name
from evalstream.model.checks import LlmJudge
from evalstream.model.dashboard import DashboardOutcome
from evalstream.model.event import ResourceKey
from evalstream.model.resource import Entry
from evalstream.model.run import RuleResult, Verdict, overall
from evalstream.model.time import SECOND, now
from evalstream.settings import Settings
from evalstream.store.runs import RunRow
from evalstream.store.spend import Ledger

Series = tuple[MetricWrapperBase, tuple[str, ...]]


def count_verdicts(news: Sequence[tuple[RunRow, Sequence[RuleResult]]]) -> None:
    """Counts each run's new results, and the run itself once nothing in it is pending."""
    results = Counter(
        [
            (run.resource_type, run.resource_id, run.config_id, result.check_id, result.verdict)
            for run, new in news
            for result in new
            if result.verdict
        ]
    )
    finished = Counter(
        [
            (run.resource_type, run.resource_id, run.config_id, overall(run.results))
            for run, _ in news
            if None not in [result.verdict for result in run.results]
        ]
    )
    for metric, counted in ((metrics.RESULTS, results), (metrics.RUNS, finished)):
        for labels, count in counted.items():
            metric.labels(*labels).inc(count)


def announce_server(url: str, left_to_workers: Iterable[str]) -> None:
    """A worker that is gone is also gone from service discovery, so the server says which there must be."""
    metrics.SERVER.labels(url).set(1)
    for stage in left_to_workers:
        metrics.STAGE_NEEDED.labels(stage).set(1)


class Gauges:
    """Keeps a series for all that the catalog holds. One that starts at zero shows its first failure."""

    def __init__(self, settings: Settings) -> None:
        # Without it `measure` could bring back a series that `follow` has just removed.
        self._lock = threading.Lock()
        self._shown: dict[ResourceKey, tuple[Entry, set[Series]]] = {}
        for outcome in ("unknown_resource", "invalid"):
            metrics.EVENTS.labels("", "", "", outcome)
        for model in (settings.judge_model, settings.user_model, settings.tool_model, settings.coach_model):
            _start_model(model)

    def follow(self, entries: Entries) -> None:
        with self._lock:
            self._follow(entries)

    def _follow(self, entries: Entries) -> None:
        for key in self._shown.keys() | entries.keys():
            entry, (shown, old) = entries.get(key), self._shown.pop(key, (None, set()))
            new = old if entry is shown else set(_series(entry)) if entry else set()
            for metric, labels in old - new:
                metric.remove(*labels)
            for metric, labels in new - old:
                metric.labels(*labels)
            if entry:
                self._shown[key] = entry, new
            if entry and entry is not shown:
                _set_limits(entry)
                for check in entry.resource.checks:
                    if isinstance(check.check_config, LlmJudge) and check.check_config.model:
                        _start_model(check.check_config.model)

    def measure(self, backlog: dict[int, tuple[int, int]], ledger: Ledger) -> None:
        moment = now()
        with self._lock:
            for key, (entry, _) in self._shown.items():
                metrics.SPENT_TODAY.labels(*key).set(ledger.spent_today(key))
                for config_id, uid in entry.dashboard_uids.items():
                    pending, oldest = backlog.get(uid, (0, moment))
                    metrics.PENDING_RUNS.labels(*key, config_id).set(pending)
                    metrics.PENDING_SECONDS.labels(*key, config_id).set((moment - oldest) / SECOND)


def _start_model(model: str) -> None:
    name = full_name(model)
    metrics.MODEL_SECONDS.labels(name)
    for metric, values in (
        (metrics.MODEL_REQUESTS, (*get_args(Stop), *get_args(Trouble), "cancelled")),
        (metrics.MODEL_TOKENS, [field.name for field in fields(Tokens)]),
        (metrics.MODEL_USD, get_args(Purpose)),
    ):
        for value in values:
            metric.labels(name, value)


def _series(entry: Entry) -> Iterator[Series]:
    key = entry.resource.key
    yield from ((metric, key) for metric in (metrics.DRAFT_EVENTS, metrics.BUDGET, metrics.SPENT_TODAY))
    yield metrics.EVENTS, (*key, "", "no_dashboard")
    for dashboard in entry.resource.dashboards:
        labels = (*key, dashboard.config_id)
        yield from ((metric, labels) for metric in (metrics.PENDING_RUNS, metrics.PENDING_SECONDS))
        yield from ((metrics.EVENTS, (*labels, outcome)) for outcome in get_args(DashboardOutcome))
        if dashboard.max_failure_rate is not None:
            yield metrics.MAX_FAILURE_RATE, labels
        for verdict in get_args(Verdict):
            yield metrics.RUNS, (*labels, verdict)
            yield from ((metrics.RESULTS, (*labels, check_id, verdict)) for check_id in dashboard.check_ids)


def _set_limits(entry: Entry) -> None:
    key = entry.resource.key
    metrics.BUDGET.labels(*key).set(entry.resource.daily_budget_usd)
    for dashboard in entry.resource.dashboards:
        if dashboard.max_failure_rate is not None:
            metrics.MAX_FAILURE_RATE.labels(*key, dashboard.config_id).set(dashboard.max_failure_rate)
