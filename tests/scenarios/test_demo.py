from itertools import islice
from pathlib import Path

from evalstream.demo import traffic
from evalstream.model.time import now
from tests.support.app import Handle


def test_the_demos_failures_can_be_promoted_approved_and_run_with_no_key(app):
    app.apply_file(Path(traffic.__file__).with_name("evals.yaml"))
    shop, events = Handle(app, "shop"), list(islice(traffic.month(now()), 0, None, 4))
    app.send(*events)
    window = {"config_id": "production", "start_date": "31d", "end_date": "now"}
    assert shop.timeseries(**window)["totals"]["runs"] == len(events)
    for check_id in ("looks_before_refunding", "no_promises", "few_searches"):
        failure = shop.runs(**window, failed_only=True, check_ids=[check_id])[0]
        promoted = shop.call("promote_run", eval_run_id=failure["eval_run_id"])
        shop.call("approve_eval_test_case", test_case_id=promoted["test_case_id"])
    batches = [shop.call("publish", version_id=version)["test_sets"][0]["batch"] for version in ("v2", "v3")]
    assert [(batch["passed"], batch["failed"]) for batch in batches] == [(4, 2), (6, 0)]
    assert shop.call("list_versions")["active_version"] == "v3"
