"""The forms of a resource, sent as a browser sends them."""

import pytest

from tests.pages.reading import address, ago, submit, words
from tests.support.app import says

TYPED = {
    "string_contains": ({"value": "\r\n<Hi> "}, {"value": "\n<Hi> ", "scope": "any_reply"}),
    "string_equals": ({"value": "1"}, {"value": "1", "scope": "final_reply"}),
    "required_phrases": ({"phrases": 'a b\r\n\r\n" c "\r\n1\r\n'}, {"phrases": ["a b", " c ", "1"]}),
    "forbidden_phrases": (
        {"phrases": "No", "case_sensitive": "on"},
        {"phrases": ["No"], "case_sensitive": True},
    ),
    "regex": (
        {"pattern": r"\d+$", "negate": "on"},
        {"pattern": r"\d+$", "negate": True, "ignore_case": False},
    ),
    "sensitive_data": ({"kinds": ["email", "card"]}, {"kinds": ["email", "card"]}),
    "tool_usage": (
        {"tool_id": "pay", "operator": "at_most", "count": "0"},
        {"operator": "at_most", "count": 0},
    ),
    "tool_order": ({"before": "look", "after": "pay"}, {"before": "look", "after": "pay"}),
    "llm_judge": (
        {"prompt": "Is kind.", "isolate": "on"},
        {"prompt": "Is kind.", "isolate": True, "model": None},
    ),
}


@pytest.fixture(scope="module")
def shop(app):
    return app.resource()


def check(handle, check_id):
    return next(c for c in handle.call("list_eval_checks")["checks"] if c["check_id"] == check_id)


@pytest.mark.parametrize("type_", TYPED)
def test_each_type_is_added_and_saving_it_again_changes_nothing(web, shop, type_):
    typed, stored = TYPED[type_]
    form = web.get(address("/resource/check", shop, type=type_))
    assert f"Saved the check {type_}" in words(submit(web, form, **typed, check_id=type_, action="save"))
    saved = check(shop, type_)
    assert stored.items() <= saved["check_config"].items()
    assert submit(web, web.get(address("/resource/check", shop, check_id=type_)), action="save").history
    assert check(shop, type_) == saved


def test_matchers_of_every_kind_survive_an_edit_and_a_blank_one_is_dropped(app, web):
    matchers = [
        {"argument_path": "a", "match_type": "exact", "expected_values": [1, "1", True, "x", {"k": [None]}]},
        {"argument_path": "b", "match_type": "contains", "expected_values": ["2"], "negate": True},
        {"argument_path": "c", "match_type": "regex", "pattern": "^x", "ignore_case": True},
        {"argument_path": "d[*]", "match_type": "not_empty"},
    ]
    config = {"type": "tool_usage", "tool_id": "pay", "position": "last", "argument_matchers": matchers}
    handle = app.resource([{"check_id": "pays", "check_config": config}])
    before = check(handle, "pays")["check_config"]
    form = submit(web, web.get(address("/resource/check", handle, check_id="pays")), action="add_matcher")
    submit(
        web,
        form,
        **{"argument_matchers[2].argument_path": "", "argument_matchers[4].negate": "on"},
        action="save",
    )
    del before["argument_matchers"][2]
    assert check(handle, "pays")["check_config"] == before


def test_a_refusal_names_its_field_and_keeps_what_was_typed(web, shop):
    form = web.get(address("/resource/check", shop, type="regex"))
    refused = submit(web, form, name="My check", pattern="(?<=a)b", action="save")
    assert refused.status_code == 400 and 'aria-invalid="true"' in refused.text
    assert "Saved the check My check" in words(submit(web, refused, pattern="ab", action="save"))


def test_a_preview_scores_stored_conversations_and_saves_nothing(app, web):
    handle = app.resource()
    app.send(*(handle.event(reply, completed_at=ago(1)) for reply in ("Hello", "Hello", "Hello", "Go away")))
    form = web.get(address("/resource/check", handle, type="forbidden_phrases"))
    assert "4 conversations Pass rate 75.0%" in words(submit(web, form, phrases="away", action="preview"))
    assert len(handle.call("list_eval_checks")["checks"]) == 1


def test_no_form_makes_a_python_check(web, shop):
    typed = {"function": "checks:mine", "action": "save"}
    assert web.post(address("/resource/check", shop, type="python"), data=typed).status_code == 400


def test_a_dashboard_is_made_changed_and_deleted(app, web):
    handle = app.resource([says("a", "A"), says("b", "B")])
    named = {"config_id": "a/b&c"}

    def stored():
        return handle.call("list_performance_dashboards")["dashboards"][-1]

    def press(operation, **sent):
        return words(web.post(address(f"/do/{operation}", handle), data=named | sent))

    form = web.get(address("/resource/dashboard", handle))
    assert "not valid YAML" in words(submit(web, form, check_ids="a", filter="a: [1"))
    made = submit(web, form, **named, check_ids="a", filter="tier: [1, '2']", max_failure_rate="0.1")
    assert "Saved the dashboard" in words(made)
    submit(web, web.get(address("/resource/dashboard", handle, **named)), max_failure_rate="", enabled=[])
    assert (stored()["filter"], stored()["max_failure_rate"], stored()["enabled"]) == (
        {"tier": [1, "2"]},
        None,
        False,
    )
    assert "the last check cannot be detached" in press("remove_performance_dashboard_rule", check_id="a")
    press("add_performance_dashboard_rule", check_ids="b")
    assert stored()["check_ids"] == ["a", "b"]
    press("delete_performance_dashboard")
    assert stored()["config_id"] == "live"


def test_a_set_and_a_case_are_added_and_edited(web, shop):
    submit(web, web.get(address("/resource/test-set", shop)), name="Smoke", test_set_id="smoke")
    form = web.get(address("/resource/case", shop, test_set_id="smoke"))
    simulation = "tool_configs: {look: {output: {total: 1.5}}}"
    typed = {"script": 'Hi\r\n"two\\nlines"', "tool_simulation_config": simulation, "test_case_id": "hi"}
    form = submit(web, form, **typed, check_ids="greets")
    case = shop.call("get_eval_test_case", test_case_id="hi")
    assert case["scenario"]["script"] == ["Hi", "two\nlines"]
    assert case["tool_simulation_config"] == {"tool_configs": {"look": {"output": {"total": 1.5}}}}
    assert submit(web, form, form="prompt", tool_simulation_config="").status_code == 400
    assert shop.call("get_eval_test_case", test_case_id="hi") == case
    submit(web, form, form="prompt", prompt="A hurried buyer", runs_per_scenario="3")
    changed = {"script": None, "prompt": "A hurried buyer", "runs_per_scenario": 3}
    assert shop.call("get_eval_test_case", test_case_id="hi") == case | {
        "scenario": case["scenario"] | changed
    }
    assert "A hurried buyer" in words(web.get(address("/resource/tests", shop)))


def test_the_healthcheck_shows_its_findings_or_why_it_cannot_run(app, web, shop, tmp_path):
    assert "No folder is known" in words(web.get(address("/resource/healthcheck", shop)))
    (tmp_path / "AGENTS.md").write_text("Read [the policy](policy.md).\n")
    (tmp_path / "evals.yaml").write_text("resources: [{resource_id: linted, healthcheck: {folder: .}}]")
    app.apply_file(tmp_path / "evals.yaml")
    text = words(web.get("/resource/healthcheck?resource_id=linted"))
    assert "cross-refs" in text and "AGENTS.md:1" in text
