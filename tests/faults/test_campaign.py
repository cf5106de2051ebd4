"""The short form of benchmarks/campaign.py."""

import pytest

from benchmarks.campaign import Campaign

NO_DIFFERENCE = {"lost": 0, "doubled": 0, "wrong": 0, "miscounted": 0}
LONG_FORM_ONLY = {"a worker stopped", "the server stopped", "the server killed"}

pytestmark = pytest.mark.xdist_group("kafka")


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    return Campaign(
        tmp_path_factory.mktemp("campaign"), 3_000, judged_share=0.1, rounds=1, leave_out=LONG_FORM_ONLY
    )


def test_on_kafka_every_verdict_is_that_of_score(campaign, kafka):
    kafka.need_apache_kafka()
    outcome = campaign.on_kafka(kafka, workers=2)
    assert outcome.differences == NO_DIFFERENCE
    assert outcome.runs == 3_000 + outcome.judged
    assert 0 <= outcome.paid_twice < outcome.judged


def test_embedded_every_verdict_is_that_of_score(campaign):
    outcome = campaign.embedded()
    assert outcome.differences == NO_DIFFERENCE
    assert 0 <= outcome.paid_twice < outcome.judged
