import json
from collections import Counter

import pytest
import typer
import yaml
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from evalstream.cli.calibrate import calibrate
from evalstream.errors import BadInput
from evalstream.stats.agreement import agreement
from tests.scoring.judge.cases import turns
from tests.support.model_server import Reply, verdicts

CHECKS = {
    "thanks": {"type": "llm_judge", "prompt": 'Says "Thanks".'},
    "vague": {"type": "llm_judge", "prompt": "Leaves one unsure."},
    "greets": {"type": "string_contains", "value": "Hi"},
}
# What the agent said, and people's label for `thanks`: one false pass and two false fails.
SAID = [*[("Thanks", "pass")] * 4, ("Thanks, fool", "fail"), *[("Cheers", "pass")] * 2, *[("No", "fail")] * 3]


def event(id_, reply, **more):
    return json.dumps({"conversation_id": id_, "messages": turns("Hi", reply), **more}) + "\n"


@pytest.fixture
def run(tmp_path, monkeypatch, model_server):
    monkeypatch.chdir(tmp_path)
    checks = [{"check_id": id_, "check_config": config} for id_, config in CHECKS.items()]
    (tmp_path / "evals.yaml").write_text(
        yaml.dump({"resources": [{"resource_id": "shop", "checks": checks}]})
    )
    app = typer.Typer()
    app.command()(calibrate)

    def run(*options, events="", labels=""):
        events += "".join(event(f"c{n}", reply) for n, (reply, _) in enumerate(SAID))
        labels += "".join(f"c{n},thanks,{label}\n" for n, (_, label) in enumerate(SAID))
        (tmp_path / "events.jsonl").write_text(events)
        (tmp_path / "labels.csv").write_text("conversation_id,check_id,label\n" + labels)
        arguments = ["events.jsonl", "--config", "evals.yaml", "--labels", "labels.csv", *options]
        return CliRunner().invoke(app, arguments, catch_exceptions=False)

    return run


def test_the_report_counts_each_kind_of_error_and_lists_the_disagreements(run, model_server):
    others = event("unlabelled", "Thanks") + event("c0", "Thanks") + event("c1", "No", resource_id="other")
    done = run("--json", events=others, labels="c0,vague,pass\ngone,thanks,fail\n")
    report = json.loads(done.stdout)
    thanks, vague = report["checks"]
    assert done.exit_code == 0
    counts = [(thanks[k]["count"], thanks[k]["total"]) for k in ("agreement", "false_passes", "false_fails")]
    assert counts == [(7, 10), (1, 4), (2, 6)]
    interval = [thanks["agreement"][key] for key in ("rate", "low", "high")]
    assert interval == pytest.approx([0.7, 0.3968, 0.8922], abs=1e-4)
    assert [(d["conversation_id"], d["label"], d["verdict"]) for d in thanks["disagreements"]] == [
        ("c4", "FAIL", "PASS"),
        ("c5", "PASS", "FAIL"),
        ("c6", "PASS", "FAIL"),
    ]
    assert (vague["labelled"], vague["suspect"], vague["agreement"]["rate"]) == (1, 1, None)
    assert (report["conversations"], report["not_found"], report["cost_usd"] > 0) == (10, ["gone"], True)
    assert Counter(len(asked.criteria) for asked in model_server.requests) == {1: 9, 2: 1}


def test_the_table_shows_users_text_as_text_and_the_judge_sees_no_card(run, model_server):
    model_server.respond = lambda _: verdicts("PASS", reason="[bold]Fine[/bold]")
    card = json.loads(event("\x1b[2J", "Your card is 4111 1111 1111 1111"))
    done = run("--check", "thanks", events=json.dumps(card) + "\n", labels="\x1b[2J,thanks,fail\n")
    assert "6/11 = 55% (28% to 79%)" in done.stdout
    assert r"\x1b[2J" in done.stdout and "[bold]Fine[/bold]" in done.stdout
    assert "vague" not in done.stdout
    assert not any("4111" in asked.text for asked in model_server.requests)


def test_a_broken_judge_is_counted_apart_and_exits_with_3(run, model_server):
    model_server.respond = lambda asked: Reply("Prose") if "Cheers" in asked.text else None
    done = run()
    assert done.exit_code == 3
    assert "7/8 = 88%" in done.stdout and "INFRA (2): " in done.stdout


def test_a_bad_event_is_named_and_the_others_are_measured(run):
    done = run("--json", events="{oops}\n")
    assert (done.exit_code, json.loads(done.stdout)["conversations"]) == (2, 10)
    assert done.stderr.startswith("events.jsonl:1: not valid JSON")


@pytest.mark.parametrize(
    ("options", "events", "message"),
    [
        (["--check", "greets"], "", "not an llm_judge check"),
        (["--check", "thank"], "", "the nearest is 'thanks'"),
        ([], event("c0", "Other words"), "events.jsonl:2: 'c0' has other messages at events.jsonl:1"),
    ],
)
def test_a_mistake_is_reported_before_anything_is_spent(run, model_server, options, events, message):
    with pytest.raises(BadInput, match=message):
        run(*options, events=events)
    assert model_server.requests == []


LABEL, VERDICT = st.sampled_from(["PASS", "FAIL"]), st.sampled_from(["PASS", "FAIL", "SUSPECT", "INFRA"])


@given(st.lists(st.tuples(LABEL, VERDICT)))
def test_every_label_is_counted_once(pairs):
    found = agreement(pairs)
    wrong = found.false_passes.count + found.false_fails.count
    assert found.agreement.count == sum(label == verdict for label, verdict in pairs)
    assert found.agreement.count + wrong + found.suspect + found.infra == found.labelled == len(pairs)
    assert found.false_passes.total + found.false_fails.total == found.agreement.total
