import json

from hypothesis import given
from hypothesis import strategies as st

from evalstream.model.event import conversation_hash, is_sampled
from evalstream.model.resource import Publication
from evalstream.model.time import read_time
from tests.support.app import Handle

VERSIONS = [{"version_id": name} for name in ("v1", "v2", "v3")]


def scored(shop, **more):
    return sorted(run["conversation_id"] for run in shop.runs(**more))


def test_the_airline_conversations_give_the_expected_failures(app, shared_data):
    app.call("apply_config", config=(shared_data / "airline.evals.yaml").read_text())
    expected = json.loads((shared_data / "airline.expected.json").read_text())
    lines, airline = (shared_data / "airline.events.jsonl").read_bytes().splitlines(), Handle(app, "airline")
    for _ in range(2):
        assert app.send(*lines)["accepted"] == 200
    assert airline.totals(config_id="production") == {"passed": 68, "failed": expected["failed_runs"]}
    for check_id, failed in expected["failed_by_check"].items():
        assert scored(
            airline, config_id="production", failed_only=True, check_ids=[check_id], page_size=30
        ) == sorted(failed)
        assert airline.totals(config_id="production", check_id=check_id)["failed"] == len(failed)


@given(st.text(), st.floats(0, 1), st.floats(0, 1))
def test_a_smaller_sample_lies_inside_a_larger_one(conversation_id, one, other):
    hashed = conversation_hash(conversation_id)
    assert is_sampled(hashed, min(one, other)) <= is_sampled(hashed, max(one, other))
    assert is_sampled(hashed, 1) and not is_sampled(hashed, 0)


def test_every_event_is_scored_or_counted_as_not_sampled(app):
    shop = app.resource(live={"sample_rate": 0.25})
    app.send(*(shop.event(conversation_id=f"s{n}") for n in range(1000)))
    events = shop.timeseries()["events"]
    assert 200 < events["scored"] == len(shop.runs()) < 300
    assert events["not_sampled"] == 1000 - events["scored"]


def test_a_filter_wants_every_key_to_have_a_listed_value(app):
    shop = app.resource(live={"filter": {"channel": ["web", "slack"], "tier": 1}})
    metadata = {
        "both": {"channel": "slack", "tier": 1},
        "as text": {"channel": "web", "tier": "1"},
        "in a list": {"channel": ["sms", "web"], "tier": 1},
        "one": {"channel": "web"},
        "other": {"channel": "sms", "tier": 1},
    }
    app.send(*(shop.event(conversation_id=name, metadata=fields) for name, fields in metadata.items()))
    assert scored(shop) == ["as text", "both", "in a list"]
    assert shop.timeseries()["events"] == {"scored": 3, "filtered": 2}


def test_only_a_known_version_that_is_not_and_was_not_active_is_skipped(app):
    shop = app.resource(versions=VERSIONS, active_version="v1")
    shop.call("create_performance_dashboard", config_id="canary", check_ids=["greets"], include_drafts=True)

    def publish(entry):
        entry.resource.active_version = "v2"
        entry.publications.append(Publication(version_id="v2", at=read_time("2026-12-10")))

    app.runtime.catalog.edit(shop.key, publish)
    app.send(
        *(
            shop.event(conversation_id=f"{version} {day}", version_id=version, completed_at=f"2026-12-{day}")
            for version in ("v1", "v2", "v3", "v9", None)
            for day in ("05", "15")
        )
    )
    live = ["None 05", "None 15", "v1 05", "v2 05", "v2 15", "v9 05", "v9 15"]
    assert scored(shop) == live
    assert scored(shop, config_id="canary") == sorted([*live, "v3 05", "v3 15"])
    assert shop.timeseries()["events"]["other_version"] == 3
    assert "3 events were from another version" in shop.timeseries()["warnings"][0]


def test_one_run_for_each_conversation_and_moment_and_the_first_stays(app):
    shop = app.resource()
    first = shop.event("Hello", conversation_id="c")
    changed = first | {"messages": [{"role": "assistant", "content": "Bye"}], "completed_at": 1797337800000}
    app.send(first, changed)
    app.send(changed, first | {"completed_at": "2026-12-15T12:30:00.000001Z"})
    assert shop.totals() == {"passed": 2}
    assert {
        app.call("get_eval_run", eval_run_id=r["eval_run_id"])["transcript"][-1]["text"] for r in shop.runs()
    } == {"Hello"}
