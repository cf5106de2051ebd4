"""Reaching the cluster: client options, errors in the user's terms, and the topics and offsets we need."""

import asyncio
import logging
import re
import ssl
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any, Literal

from aiokafka import AIOKafkaConsumer, TopicPartition, errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.conn import collect_hosts, create_conn
from aiokafka.helpers import create_ssl_context

from evalstream.errors import BadInput, RetryLater, unknown
from evalstream.settings import Settings, variable

TopicSetting = Literal["kafka_topic", "kafka_judge_topic"]

REQUEST_TIMEOUT = 20.0
JUDGE_PARTITIONS = 12
HOST = re.compile(r"([\w.-]+|\[[0-9a-fA-F:.]+\])(:(?P<port>[0-9]{1,5}))?")

# Waiting does not mend these.
REFUSALS = (
    ssl.SSLCertVerificationError,
    errors.SaslAuthenticationFailed,
    errors.UnsupportedSaslMechanismError,
    errors.IllegalSaslStateError,
    errors.TopicAuthorizationFailedError,
    errors.GroupAuthorizationFailedError,
    errors.ClusterAuthorizationFailedError,
    errors.InconsistentGroupProtocolError,
    errors.InvalidSessionTimeoutError,
    errors.IncompatibleBrokerVersion,
    errors.UnsupportedCodecError,
    errors.RecordTooLargeError,
)

# In an outage it logs every attempt, many times a second. We report the outage ourselves.
logging.getLogger("aiokafka").setLevel(logging.CRITICAL)


def brokers(settings: Settings) -> list[str]:
    hosts = [host.strip().split("://")[-1] for host in (settings.kafka or "").split(",") if host.strip()]
    found = [HOST.fullmatch(host) for host in hosts]
    if not (found and all(each and int(each["port"] or 0) < 2**16 for each in found)):
        raise BadInput("name the brokers as host:port,host:port", variable("kafka"))
    return hosts


def client_options(settings: Settings) -> dict[str, Any]:
    """What the consumer, the producer and the admin client share."""
    return {"bootstrap_servers": brokers(settings), "retry_backoff_ms": 200, **_connection_options(settings)}


def _connection_options(settings: Settings) -> dict[str, Any]:
    protocol, password = settings.kafka_security_protocol, settings.kafka_sasl_password
    options: dict[str, Any] = {
        "client_id": "evalstream",
        "request_timeout_ms": int(REQUEST_TIMEOUT * 1000),
        "security_protocol": protocol,
    }
    if "SASL" in protocol:
        if not (settings.kafka_sasl_username and password):
            needed = f"{variable('kafka_sasl_username')} and {variable('kafka_sasl_password')}"
            raise BadInput(f"{protocol} needs {needed}", variable("kafka_security_protocol"))
        options["sasl_mechanism"] = settings.kafka_sasl_mechanism
        options["sasl_plain_username"] = settings.kafka_sasl_username
        options["sasl_plain_password"] = password.get_secret_value()
    elif password:
        raise BadInput(f"{protocol} sends no password; use SASL_SSL", variable("kafka_security_protocol"))
    files = {name: getattr(settings, f"kafka_ssl_{name}") for name in ("cafile", "certfile", "keyfile")}
    given = ", ".join(variable(f"kafka_ssl_{name}") for name, path in files.items() if path)
    if "SSL" in protocol:
        try:
            options["ssl_context"] = create_ssl_context(**files)
        except OSError as error:
            raise BadInput(f"cannot be loaded: {error}", given) from None
    elif given:
        raise BadInput(
            f"{protocol} does not encrypt, yet {given} is set", variable("kafka_security_protocol")
        )
    return options


@contextmanager
def explained(settings: Settings) -> Iterator[None]:
    """Turns the client's errors into BadInput, or RetryLater."""
    try:
        yield
    except REFUSALS as error:
        raise BadInput(f"cannot use Kafka at {settings.kafka}: {error}") from error
    except (errors.KafkaError, OSError) as error:
        cause = str(error) or "no answer in time"
        raise RetryLater(f"Kafka at {settings.kafka} is not available: {cause}") from error


async def require_topic(settings: Settings, field: TopicSetting) -> None:
    async with _admin(settings) as admin:
        await _replicas(admin, getattr(settings, field), field)


async def create_judge_topic(settings: Settings) -> None:
    """Unless it exists. It gets as many replicas as the source topic has."""
    topic = settings.kafka_judge_topic
    async with _admin(settings) as admin:
        if topic in await admin.list_topics():
            return
        replicas = await _replicas(admin, settings.kafka_topic, "kafka_topic")
        response = await admin.create_topics([NewTopic(topic, JUDGE_PARTITIONS, replicas)])
        _, code, cause = response.topic_errors[0]
        error = errors.for_code(code)
        if error.retriable:
            raise RetryLater(f"the topic {topic!r} could not be created yet: {cause}")
        if error not in (errors.NoError, errors.TopicAlreadyExistsError):
            raise BadInput(
                f"create the topic {topic!r}; we could not: {cause}", variable("kafka_judge_topic")
            )
        # Brokers hear of it a moment later.
        while topic not in await admin.list_topics():
            await asyncio.sleep(0.1)


async def start_new_group_at_end(settings: Settings, group: str) -> None:
    """Commits the topic's end, once.

    Kafka's own "latest" applies whenever a partition has no commit, so it would also skip what
    arrives during a restart or a rebalance, and whatever is first written to an added partition.
    """
    options = client_options(settings) | {"group_id": group, "enable_auto_commit": False}
    async with _admin(settings) as admin, AIOKafkaConsumer(**options) as consumer:
        (topic,) = await admin.describe_topics([settings.kafka_topic])
        partitions = [TopicPartition(topic["topic"], each["partition"]) for each in topic["partitions"]]
        consumer.assign(partitions)
        if all([await consumer.committed(partition) is None for partition in partitions]):
            with suppress(errors.CommitFailedError):  # another worker has just done this, and joined
                await consumer.commit(await consumer.end_offsets(partitions))


async def _replicas(admin: AIOKafkaAdminClient, name: str, field: str) -> int:
    # All topics are listed, because asking for a mistyped one by name may create it.
    topics = {each["topic"]: each for each in await admin.describe_topics() if not each["is_internal"]}
    if name not in topics:
        raise BadInput(f"{unknown('Kafka topic', name, topics)}. Create it, or name another", variable(field))
    return max((len(each["replicas"]) for each in topics[name]["partitions"]), default=1)


@asynccontextmanager
async def _admin(settings: Settings) -> AsyncIterator[AIOKafkaAdminClient]:
    options = client_options(settings)
    admin = AIOKafkaAdminClient(**options)
    with explained(settings):
        try:
            try:
                await admin.start()
            except errors.KafkaConnectionError:
                # It says only "unable to bootstrap". A bare connection gives the cause.
                host, port, _ = collect_hosts(options["bootstrap_servers"])[0]
                with suppress(errors.KafkaConnectionError, ConnectionResetError):
                    (await create_conn(host, port, **_connection_options(settings))).close()
                raise ConnectionError(
                    "it hangs up on us. Either it is starting, or it does not speak"
                    f" {settings.kafka_security_protocol} ({variable('kafka_security_protocol')})"
                ) from None
            async with asyncio.timeout(REQUEST_TIMEOUT):
                yield admin
        finally:
            await admin.close()
