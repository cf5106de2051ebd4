"""Measures the judge against people's labels."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import msgspec

from evalstream.errors import BadInput
from evalstream.formats import decode_event, read_transcript
from evalstream.formats.records import Record
from evalstream.llm import Models, Spend
from evalstream.model.checks import Check
from evalstream.model.event import Event
from evalstream.model.resource import Resource
from evalstream.model.run import RuleResult, Verdict
from evalstream.model.transcript import Transcript
from evalstream.scoring.judge.judge import Judge
from evalstream.scoring.judge.labels import Labels
from evalstream.scoring.masking import mask_transcript
from evalstream.sensitive import Masker
from evalstream.settings import Settings
from evalstream.stats.agreement import Agreement, agreement


@dataclass(frozen=True)
class Case:
    """A label beside the judge's answer."""

    conversation_id: str
    label: Verdict
    verdict: Verdict | None
    reason: str
    cited_messages: Sequence[int]


@dataclass(frozen=True)
class CheckReport(Agreement):
    check_id: str
    disagreements: list[Case]
    undecided: list[Case]
    """Those that ended SUSPECT or INFRA."""


@dataclass(frozen=True)
class Report:
    checks: list[CheckReport]
    conversations: int
    not_found: list[str]
    """Labelled conversations that are in none of the files."""
    cost_usd: float


def labelled_transcripts(
    records: Iterable[Record], resource: Resource, labels: Labels
) -> tuple[dict[str, Transcript], list[str]]:
    """The resource's labelled conversations by id, and what was wrong with the events that are left out."""
    found: dict[str, Transcript] = {}
    sources: dict[str, str] = {}
    problems, none = [], msgspec.Raw(b"null")
    for data, source in records:
        try:
            event = decode_event(data, Event(*resource.key, source, 0, "", {}, "", none, none, none))
            if (
                event.resource_type,
                event.resource_id,
            ) != resource.key or event.conversation_id not in labels:
                continue
            transcript = read_transcript(event)
        except BadInput as error:
            problems.append(f"{source}: {error}")
            continue
        first = sources.setdefault(event.conversation_id, source)
        if found.setdefault(event.conversation_id, transcript) != transcript:
            cause = f"{event.conversation_id!r} has other messages at {first}: keep the one that was labelled"
            raise BadInput(f"{source}: {cause}")
    return found, problems


async def compare(
    transcripts: dict[str, Transcript], checks: Sequence[Check], labels: Labels, settings: Settings
) -> Report:
    """Judge each conversation on the checks that it has labels for."""
    masker = Masker(settings.mask)
    spent: list[Spend] = []
    results: dict[str, list[RuleResult]] = {}
    waiting = iter(transcripts.items())

    async def work(judge: Judge) -> None:
        for id_, transcript in waiting:
            asked = [check for check in checks if check.check_id in labels[id_]]
            results[id_] = await judge.judge(
                mask_transcript(transcript, masker)[0], asked, on_spend=spent.append
            )

    async with Models(settings) as models:
        judge = Judge(models, settings)
        await asyncio.gather(*(work(judge) for _ in range(min(len(transcripts), settings.judge_concurrency))))
    cases: dict[str, list[Case]] = {check.check_id: [] for check in checks}
    for id_ in transcripts:
        for r in results[id_]:
            cases[r.check_id].append(
                Case(id_, labels[id_][r.check_id], r.verdict, r.reason, r.cited_messages)
            )
    return Report(
        checks=[_report(check_id, listed) for check_id, listed in cases.items()],
        conversations=len(transcripts),
        not_found=[id_ for id_ in labels if id_ not in transcripts],
        cost_usd=sum(spend.usd for spend in spent),
    )


def _report(check_id: str, cases: list[Case]) -> CheckReport:
    return CheckReport(
        **vars(agreement((case.label, case.verdict) for case in cases)),
        check_id=check_id,
        disagreements=[c for c in cases if c.verdict in ("PASS", "FAIL") and c.verdict != c.label],
        undecided=[c for c in cases if c.verdict in ("SUSPECT", "INFRA")],
    )
