"""Requests made from the OpenAPI document, valid and not, never get a 500."""

import pytest
import schemathesis
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from evalstream.operations import PUBLIC
from evalstream.server.openapi import document

pytestmark = pytest.mark.filterwarnings("ignore::hypothesis.errors.HypothesisWarning")


@pytest.fixture(scope="module")
def api():
    return schemathesis.openapi.from_dict(document())


def test_the_document_is_valid(api):
    api.validate()


@pytest.mark.parametrize("path", ["/v1/events", *(f"/api/{name}" for name in PUBLIC)])
def test_no_request_gets_a_500(app, api, path):
    shop = app.resource()
    app.send(shop.event("Bye"))
    # Made-up ids would end nearly every request as a 404, so most get real ones.
    real = shop.names | {"config_id": "live", "check_id": "greets", "check_ids": ["greets"]}
    real |= {
        "start_date": "2026-12-01",
        "end_date": "2026-12-20",
        "eval_run_id": shop.runs()[0]["eval_run_id"],
    }

    @settings(max_examples=8, phases=[Phase.generate])
    @given(
        st.one_of([api[path]["POST"].as_strategy(generation_mode=mode) for mode in GenerationMode]),
        st.integers(0, 3),
    )
    def ask(case, choice):
        if choice != 3 and isinstance(case.body, dict):
            case.body |= {name: real[name] for name in real.keys() & case.body.keys()}
        response = case.call(base_url=app.url)
        assert response.status_code < 500, (case.body, response.text)

    ask()
