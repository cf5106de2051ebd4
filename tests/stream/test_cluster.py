"""Reaching the cluster: SASL and TLS, and what the user is told when a setting is wrong."""

import asyncio

import pytest
from confluent_kafka.admin import AdminClient

from deploy.kafka.local import PASSWORD, USER
from evalstream.errors import BadInput, RetryLater
from evalstream.settings import Settings
from evalstream.stream.cluster import JUDGE_PARTITIONS, client_options, require_topic
from evalstream.stream.worker import consume
from tests.stream.stand_ins import Runtime, until

pytestmark = pytest.mark.anyio

LOGIN = {"kafka_sasl_username": USER, "kafka_sasl_password": PASSWORD}


def secured(kafka, protocol):
    kafka.need_apache_kafka()
    return {
        "kafka": kafka.broker.addresses[protocol],
        "kafka_security_protocol": protocol,
        **(LOGIN if "SASL" in protocol else {}),
        **({"kafka_ssl_cafile": kafka.broker.certificate} if "SSL" in protocol else {}),
    }


async def refusal(settings, **more):
    with pytest.raises(BadInput) as raised:
        await asyncio.wait_for(consume(Runtime(settings, **more), ["sample"], asyncio.Event()), 60)
    return str(raised.value)


@pytest.mark.parametrize(
    ("protocol", "mechanism"), [("SSL", "PLAIN"), ("SASL_PLAINTEXT", "PLAIN"), ("SASL_SSL", "SCRAM-SHA-512")]
)
async def test_both_stages_work_through_a_secured_listener(kafka, settings, protocol, mechanism):
    kafka.send(settings["kafka_topic"], [b"judge"])
    runtime = Runtime(settings | secured(kafka, protocol), kafka_sasl_mechanism=mechanism)
    async with runtime.consuming("sample", "judge"):
        await until(lambda: runtime.judging.finished == ["judge"])
    assert len(kafka.partitions(settings["kafka_judge_topic"])) == JUDGE_PARTITIONS


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ({"kafka_sasl_password": "a-wrong-one"}, "Invalid username or password"),
        (
            {"kafka_sasl_password": "a-wrong-one", "kafka_sasl_mechanism": "SCRAM-SHA-512"},
            "invalid credentials",
        ),
        ({"kafka_sasl_mechanism": "SCRAM-SHA-256"}, "UnsupportedSaslMechanism"),
        ({"kafka_ssl_cafile": None}, "certificate verify failed"),
    ],
)
async def test_a_refused_connection_ends_the_worker_with_the_cause(kafka, settings, mistake, cause):
    message = await refusal(settings | secured(kafka, "SASL_SSL"), **mistake)
    assert cause in message
    assert "a-wrong-one" not in message and PASSWORD not in message


@pytest.mark.parametrize(
    ("listener", "ours"), [("SSL", "PLAINTEXT"), ("SASL_PLAINTEXT", "PLAINTEXT"), ("PLAINTEXT", "SSL")]
)
async def test_the_wrong_protocol_is_pointed_out(kafka, listener, ours):
    settings = Settings(**secured(kafka, ours) | {"kafka": kafka.broker.addresses[listener]})
    with pytest.raises(RetryLater, match=f"does not speak {ours} .EVALSTREAM_KAFKA_SECURITY_PROTOCOL"):
        await require_topic(settings, "kafka_topic")


async def test_a_group_that_will_not_have_us_ends_the_worker(kafka, settings):
    kafka.need_apache_kafka()
    too_short = Settings(**settings).model_copy(update={"kafka_session_timeout": 0.5})
    runtime = Runtime(settings)
    runtime.settings = too_short
    with pytest.raises(BadInput, match="InvalidSessionTimeout"):
        await asyncio.wait_for(consume(runtime, ["sample"], asyncio.Event()), 60)


async def test_a_missing_source_topic_is_named_and_not_created(kafka, settings):
    topic = settings["kafka_topic"]
    message = await refusal(settings, kafka_topic=topic + "x")
    assert f"EVALSTREAM_KAFKA_TOPIC: unknown Kafka topic '{topic}x'; the nearest is '{topic}'" in message
    admin = AdminClient(kafka.options)
    assert topic + "x" not in admin.list_topics(timeout=60).topics


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ({"kafka": " , "}, "EVALSTREAM_KAFKA: name the brokers as host:port"),
        ({"kafka": "broker:port"}, "EVALSTREAM_KAFKA: name the brokers as host:port"),
        ({"kafka": "broker:99999"}, "EVALSTREAM_KAFKA: name the brokers as host:port"),
        ({"kafka": "user:secret@broker:9092"}, "EVALSTREAM_KAFKA: name the brokers as host:port"),
        ({"kafka_security_protocol": "SASL_SSL"}, "needs EVALSTREAM_KAFKA_SASL_USERNAME"),
        (LOGIN, "PLAINTEXT sends no password"),
        (
            {"kafka_ssl_cafile": "ca.pem"},
            "PLAINTEXT does not encrypt, yet EVALSTREAM_KAFKA_SSL_CAFILE is set",
        ),
        ({"kafka_security_protocol": "SSL", "kafka_ssl_cafile": "none.pem"}, "SSL_CAFILE: cannot be loaded"),
    ],
)
def test_settings_that_cannot_work_are_refused_before_connecting(mistake, cause):
    with pytest.raises(BadInput, match=cause):
        client_options(Settings(**{"kafka": "broker:9092"} | mistake))


def test_brokers_are_read_as_people_write_them():
    options = client_options(Settings(kafka=" kafka://a:9092, b ,[::1]:9093,"))
    assert options["bootstrap_servers"] == ["a:9092", "b", "[::1]:9093"]
