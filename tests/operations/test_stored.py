"""What is done with stored conversations: masking, rescoring, previews, dead letters and erasing."""

import json
import threading
from contextlib import suppress

import pytest

from evalstream.errors import NotFound
from evalstream.model.time import DAY, now, to_datetime
from evalstream.monitor import rescoring
from evalstream.scoring import Scorer
from tests.support.app import DECEMBER, App, judged, says, until
from tests.support.model_server import ModelServer, Reply

CARD = "5555 5555 5555 4444"


@pytest.fixture(scope="module")
def models():
    with ModelServer() as server, pytest.MonkeyPatch.context() as patch:
        for name, value in server.env.items():
            patch.setenv(name, value)
        yield server


@pytest.fixture(scope="module")
def app(models, tmp_path_factory):
    with App(tmp_path_factory.mktemp("data")) as running:
        yield running


def everything_stored(app):
    db = app.runtime.db
    tables = db.query(
        "SELECT name FROM system.tables WHERE database = currentDatabase() AND engine != 'View'"
    )
    return "".join(str(db.query(f"SELECT * FROM {name}")) for (name,) in tables)


def contents(file):
    """A merge may remove it at any moment."""
    with suppress(FileNotFoundError):
        return file.read_bytes()
    return b""


def verdicts(shop):
    return {r["conversation_id"]: [x["verdict"] for x in r["result"]["rule_results"]] for r in shop.runs()}


def rescore(shop, **more):
    return shop.call("rescore_dashboard", config_id="live", **more)


def test_checks_read_the_text_and_the_store_gets_it_masked(app):
    shop = app.resource(
        [{"check_id": "safe", "check_config": {"type": "sensitive_data"}}, says("exact", "nothing")]
    )
    call = {
        "role": "assistant",
        "tool_calls": [{"function": {"name": "pay", "arguments": f'{{"card": "{CARD}"}}'}}],
    }
    event = shop.event(f"Your card is {CARD}.", metadata={"card": CARD}, system=f"Use {CARD}")
    event["messages"].insert(1, call)
    receipt = app.send(
        event, event | {"completed_at": CARD}, f'{{"broken": "{CARD}"'.encode(), event | {"resource_id": CARD}
    )
    assert (receipt["accepted"], shop.totals(check_id="safe")) == (2, {"failed": 1})
    stored = everything_stored(app) + str(receipt)
    assert CARD not in stored and "[REDACTED:card]" in stored


def test_a_full_rescore_applies_edits_and_masking_flips_nothing(app):
    shop = app.resource(
        [says("greets", "Hello"), {"check_id": "safe", "check_config": {"type": "sensitive_data"}}]
    )
    events = [shop.event("Hi", conversation_id="plain"), shop.event(f"Hi {CARD}", conversation_id="card")]
    app.send(*events)
    shop.call("update_eval_check", **says("greets", "Hi"))
    assert rescore(shop)["total"] == 0
    assert rescore(shop, scope="all", estimate_only=True).items() >= {"total": 2, "rescored": 0}.items()
    assert rescore(shop, scope="all").items() >= {"rescored": 2, "changed": 2, "next_cursor": None}.items()
    app.send(*events)
    assert verdicts(shop) == {"plain": ["PASS", "PASS"], "card": ["SUSPECT", "FAIL"]}


def test_a_long_rescore_goes_on_from_its_cursor(app, monkeypatch):
    monkeypatch.setattr(rescoring, "_PAGE", 4)
    monkeypatch.setattr(rescoring, "CALL_SECONDS", 0)
    shop = app.resource()
    app.send(*(shop.event("Hi") for _ in range(10)))
    shop.call("update_eval_check", **says("greets", "Hi"))
    steps = [rescore(shop, scope="all")]
    while cursor := steps[-1]["next_cursor"]:
        steps.append(rescore(shop, scope="all", cursor=cursor))
    assert ([step["rescored"] for step in steps], shop.totals()) == ([4, 4, 2], {"passed": 10})


def test_infra_is_redone_and_never_replaces_an_answer(app, models):
    shop = app.resource([says("greets", "Hello"), judged("kind", 'Says "Hello".')])
    models.respond = lambda asked: Reply("I would rather not.")
    app.send(shop.event(conversation_id="c"))
    until(lambda: shop.totals() == {"infra": 1})
    models.respond = lambda asked: None
    asked = len(models.requests)
    assert rescore(shop, estimate_only=True)["estimated_cost_usd"] > 0 and len(models.requests) == asked
    done = rescore(shop)
    assert (done["changed"], done["cost_usd"] > 0, shop.totals()) == (1, True, {"passed": 1})
    models.respond = lambda asked: Reply("I would rather not.")
    assert (rescore(shop, scope="all")["kept"], shop.totals()) == (1, {"passed": 1})
    models.respond = lambda asked: None


def test_a_preview_stores_nothing_but_its_spend(app):
    shop = app.resource()
    app.send(shop.event("Hello"), shop.event("Bye", conversation_id="bye"), shop.event(f"Hello {CARD}"))
    before = shop.runs()
    preview = shop.call("preview_eval_check", check_config=says("", "Hello")["check_config"], **DECEMBER)
    assert [preview["totals"][name] for name in ("passed", "failed", "suspect")] == [1, 1, 1]
    assert preview["results"][0]["conversation_id"] == "bye"
    config = judged("", 'Says "Hello".')["check_config"]
    paid = shop.call("preview_eval_check", check_config=config, config_id="live", **DECEMBER)
    assert (paid["totals"]["passed"], shop.runs()) == (2, before)
    assert app.runtime.ledger.spent_today(shop.key) == pytest.approx(paid["cost_usd"]) != 0
    assert "No conversation is stored" in shop.call("preview_eval_check", check_id="greets")["notes"][0]


def test_a_dead_letter_is_listed_once_and_can_be_mended(app):
    app.call("replay_dead_letters", discard=True)
    shop = app.resource(
        [says("greets", "Hello"), {"check_id": "safe", "check_config": {"type": "sensitive_data"}}]
    )
    dateless = shop.event(f"Hello {CARD}", conversation_id="c", completed_at=None)
    for _ in range(2):
        assert app.send(dateless, b"{oops", shop.event(conversation_id="fine"))["rejected"] == 2
    first = app.call("list_dead_letters", page_size=1)
    letters = (
        first["dead_letters"] + app.call("list_dead_letters", cursor=first["next_cursor"])["dead_letters"]
    )
    assert sorted(letter["cause"][:14] for letter in letters) == ["completed_at: ", "not valid JSON"]
    assert app.call("replay_dead_letters")["still_invalid"] == 2
    replayed = app.call("replay_dead_letters", patch={"completed_at": "2026-12-02"})
    assert (replayed["replayed"], app.call("list_dead_letters")["total"]) == (1, 1)
    assert verdicts(shop) == {"fine": ["PASS", "PASS"], "c": ["SUSPECT", "SUSPECT"]}
    with pytest.raises(NotFound):
        app.call("replay_dead_letters", dead_letter_ids=["x') OR ('1"])


def test_a_conversation_is_erased_everywhere_and_stays_so(app):
    shop, other = (
        app.resource([{"check_id": "e", "check_config": {"type": "string_equals", "value": "x"}}]),
        app.resource(),
    )
    shop.call("create_performance_dashboard", check_ids=["e"])
    event = shop.event("private words QUOKKA", conversation_id="forget-me")
    app.send(event, event | {"completed_at": "2026-11-01"}, event | {"completed_at": "?"}, shop.event())
    app.send(other.event(conversation_id="shared"), shop.event(conversation_id="shared"))
    app.send(
        b'{"conversation_id": "forget-me", "cut', other.event(conversation_id="shared", completed_at="?")
    )
    erased = shop.call("delete_conversation", conversation_id="forget-me")
    assert erased.items() >= {"conversations": 2, "runs": 4, "dead_letters": 2}.items()
    assert "private words" not in (stored := everything_stored(app)) and "forget-me" not in stored
    assert not [file for file in app.data_dir.rglob("data.bin") if b"QUOKKA" in contents(file)]
    assert shop.call("delete_conversation", conversation_id="shared")["dead_letters"] == 0
    app.send(event)
    assert (shop.totals(), other.totals()) == ({"failed": 1}, {"passed": 1})
    with pytest.raises(NotFound):
        shop.call("delete_conversation", conversation_id="never-seen")


def test_only_a_resource_with_retention_expires(app):
    brief, lasting = app.resource(retention_days=2), app.resource()
    days = {"old words": 4, "new words": 1}
    for shop in (brief, lasting):
        app.send(
            *(
                shop.event(f"{shop.key[1]} {text}", completed_at=to_datetime(now() - n * DAY))
                for text, n in days.items()
            )
        )
    app.runtime.upkeep.expire()
    assert [shop.totals(start_date="7d", end_date="now") for shop in (brief, lasting)] == [
        {"failed": 1},
        {"failed": 2},
    ]
    assert f"{brief.key[1]} old words" not in everything_stored(app)


def test_an_empty_list_of_dead_letters_is_none_of_them(app):
    app.send(b"{kept")
    assert app.call("replay_dead_letters", dead_letter_ids=[], discard=True)["discarded"] == 0
    assert app.call("replay_dead_letters", discard=True)["discarded"] > 0


def test_a_replay_for_one_resource_spares_the_dead_letters_of_others(app):
    app.call("replay_dead_letters", discard=True)
    shop, other = app.resource(), app.resource()
    app.send(*(each.event(completed_at="?") for each in (shop, other)), shop.event(resource_id=None))
    assert (
        shop.call("replay_dead_letters", patch=shop.names | {"completed_at": "2026-12-02"})["replayed"] == 2
    )
    assert shop.call("replay_dead_letters", discard=True)["discarded"] == 0
    assert (shop.totals(), app.call("list_dead_letters")["total"]) == ({"passed": 2}, 1)
    with pytest.raises(NotFound):
        app.call("replay_dead_letters", resource_id="mistyped", discard=True)


@pytest.mark.parametrize(
    ("operation", "arguments"),
    [
        ("rescore_dashboard", {"config_id": "live", "scope": "all"}),
        ("preview_eval_check", {"check_id": "greets"}),
    ],
)
def test_the_server_answers_while_a_slow_check_is_tried_again(app, monkeypatch, operation, arguments):
    shop, score, answered = app.resource(), Scorer.score_stored, []
    app.send(shop.event())

    def slow(*given):
        loop_ran = threading.Event()
        app.loop.call_soon_threadsafe(loop_ran.set)
        answered.append(loop_ran.wait(3))
        return score(*given)

    monkeypatch.setattr(Scorer, "score_stored", slow)
    shop.call(operation, **arguments, **DECEMBER)
    assert answered == [True]


def test_a_proposal_expires_with_the_conversation_that_it_quotes(app, models):
    shop = app.resource(retention_days=2)
    app.send(*(shop.event("Bye", completed_at=to_datetime(now() - days * DAY)) for days in (1, 4)))
    for run, age in zip(shop.runs(start_date="7d", end_date="now"), ("recent", "stale"), strict=True):
        unused = dict.fromkeys(("path", "old_text", "new_text"), "") | {"messages": [], "check_ids": []}
        models.script(Reply(json.dumps({"kind": "advice", "explanation": f"{age} quotation"} | unused)))
        shop.call("ask_coach", eval_run_id=run["eval_run_id"])
    app.runtime.upkeep.expire()
    assert "recent quotation" in (stored := everything_stored(app)) and "stale quotation" not in stored


def test_a_deleted_resource_leaves_no_promoted_conversation_behind(app):
    shop = app.resource()
    app.send(shop.event(messages=[{"role": "user", "content": "I am Wombat"}]))
    shop.call("promote_run", eval_run_id=shop.runs()[0]["eval_run_id"], check_ids=["greets"])
    app.call("apply_config", config={"resources": []}, prune=True)
    assert "Wombat" not in everything_stored(app)
    shop.apply(checks=[says("again", "Hello")])
    assert len(shop.call("list_eval_checks")["checks"]) == 1
