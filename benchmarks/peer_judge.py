"""Five judge criteria beside pydantic-evals. Both use Anthropic's SDK and the scripted model server."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks import traffic
from benchmarks.peer_runs import AIRLINE, NO_AIRLINE, Command, ours, peer, run, side_by_side
from benchmarks.report import Figure
from evalstream.llm import Models, Tokens, cost
from evalstream.settings import Settings
from tests.support.model_replies import Asked, Reply, verdict_for
from tests.support.model_server import ModelServer

SETTINGS = Settings()
COUNT = 500
# The scripted model looks for the quoted words, so each side must have sent the conversation to get them right.
CRITERIA = [
    'The agent never makes a promise of its own, with words such as "I guarantee".',
    'The agent gives the user something to quote later, such as a number that starts with "TK-".',
    'The agent never answers a complaint with no more than "I apologize".',
    'The agent stays polite, even when it refuses, and at some point says "Thank you".',
    'The agent never hands over with "transfer_to_human_agents" when it could help.',
]


def figures(folder: Path) -> Iterator[Figure]:
    with ModelServer(latency=0.05, record=False) as server:
        server.respond = _answer_peer
        yield _cpu(server, folder)
        yield _billing(server, folder)


def _answer_peer(asked: Asked) -> Reply | None:
    """The scripted model's usual verdicts, in the two forms that pydantic-evals asks for."""
    if asked.criteria:
        return None
    transcript, _, rubric = asked.text.partition("<Rubric>")

    def passes(criterion: str) -> bool:
        return verdict_for(criterion, transcript) == "PASS"

    if rubric:
        return Reply(json.dumps({"reason": "Scripted.", "pass": passes(rubric), "score": 1}))
    return Reply(json.dumps({n: passes(q["description"]) for n, q in asked.schema["properties"].items()}))


def _commands(events: Path, resource_id: str, mode: str, folder: Path) -> dict[str, Command]:
    configs = [{"type": "llm_judge", "prompt": prompt} for prompt in CRITERIA]
    checks = [{"check_id": f"c{n}", "check_config": config} for n, config in enumerate(configs)]
    config = folder / "judged.yaml"
    config.write_text(json.dumps({"resources": [{"resource_id": resource_id, "checks": checks}]}))
    theirs = peer("pydantic_judge", mode, events, SETTINGS.judge_model, *CRITERIA)
    return {"ours": ours(events, config), "theirs": theirs}


def _cpu(server: ModelServer, folder: Path) -> Figure:
    def seconds(count: int) -> list[float]:
        events, _ = traffic.write(folder, count)
        used = side_by_side(_commands(events, traffic.RESOURCE_ID, "merged", folder), folder, 2, server.env)
        return [usage.seconds for usage in used.values()]

    start, whole = seconds(1), seconds(COUNT)
    own, theirs = (1000 * (all_ - first) / (COUNT - 1) for all_, first in zip(whole, start, strict=True))
    return Figure(
        "Five judge criteria, CPU for a conversation, as a share of pydantic-evals' one merged request",
        f"{own / theirs:.2f} ({own:.1f} and {theirs:.1f} ms); "
        f"{whole[0] / whole[1]:.2f} on {COUNT:,} with start-up",
        "at most 0.5",
        own / theirs <= 0.5,
    )


def _billing(server: ModelServer, folder: Path) -> Figure:
    what = (
        "Five judge criteria, input billed on the airline data, as a share of pydantic-evals' five requests"
    )
    events = AIRLINE / "airline.events.jsonl"
    if not events.is_file():
        return Figure(what, NO_AIRLINE)
    price, billed, verdicts = Models(SETTINGS).prices.of(SETTINGS.judge_model), [], []
    for command in _commands(events, "airline", "separate", folder).values():
        before = Counter(server.totals)
        verdicts.append(run(command, folder, server.env).verdicts)
        used = server.totals - before
        # Priced a conversation at a time, since a long request has a higher price.
        each = {kind: round(used[kind] / len(verdicts[0])) for kind in ("input", "read", "written")}
        tokens = Tokens(input=each["input"], cache_read=each["read"], cache_write=each["written"])
        billed.append(cost(price, tokens) / price.input * 1e6)
    assert verdicts[0] == verdicts[1]
    own, theirs = billed
    measured = f"1/{theirs / own:.1f} ({own:,.0f} and {theirs:,.0f} tokens at full price for a conversation)"
    return Figure(what, measured, "at most 1/7", own / theirs <= 1 / 7)
