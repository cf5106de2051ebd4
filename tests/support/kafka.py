"""Behind the `kafka` fixture: Apache Kafka, or librdkafka's mock cluster where there is no Java or Maven."""

import os
import signal
import warnings
from contextlib import contextmanager
from uuid import uuid4

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from deploy.kafka import local

QUIET = {"log_level": 0}


class Cluster:
    """A broker as seen by librdkafka, a client that shares no code with the one under test."""

    def __init__(self, address, broker=None):
        self.address = address
        self.broker = broker
        self.options = {"bootstrap.servers": address, **QUIET}

    def need_apache_kafka(self):
        if not self.broker:
            pytest.skip("the mock cluster cannot do this: it needs Apache Kafka (Java 17 and Maven)")

    @contextmanager
    def frozen(self):
        """Connections stay open and nothing answers, as when a network drops packets."""
        self.broker.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.broker.process.pid, os.WUNTRACED)  # its threads stop a moment after the signal
        try:
            yield
        finally:
            self.broker.process.send_signal(signal.SIGCONT)

    def new_topic(self, partitions=4, **config):
        """The mock cluster makes a topic when it is first named, always with four partitions."""
        name = f"topic-{uuid4().hex[:8]}"
        admin = AdminClient(self.options)
        if self.broker:
            admin.create_topics([NewTopic(name, partitions, config=config)])[name].result(60)
        while admin.list_topics(name, timeout=60).topics[name].error:
            admin.poll(0.05)
        return name

    def new_settings(self, partitions=4):
        """Settings for one test: its own topics and groups, and a group that notices a death quickly."""
        topic = self.new_topic(partitions)
        return {
            "kafka": self.address,
            "kafka_topic": topic,
            "kafka_judge_topic": f"{topic}-judge" if self.broker else self.new_topic(),
            "kafka_group": topic,
            "kafka_session_timeout": 4,
        }

    def producer(self, **options):
        return Producer(self.options | {"message.max.bytes": 12 << 20, "enable.idempotence": True} | options)

    def send(self, topic, values, partition=None, **options):
        """Spreads the values over the partitions, unless given one."""
        failures = []
        producer = self.producer(on_delivery=lambda error, _: error and failures.append(error), **options)
        count = len(producer.list_topics(topic, 60).topics[topic].partitions)
        for number, value in enumerate(values):
            producer.produce(topic, value, partition=number % count if partition is None else partition)
            if number % 2000 == 1999:
                producer.flush(120)
        assert (producer.flush(120), failures) == (0, [])

    def send_in_transactions(self, topic, committed, aborted):
        """To partition 0: the first value committed, the aborted ones, then the others committed."""
        self.need_apache_kafka()
        producer = self.producer(**{"transactional.id": topic, "retry.backoff.ms": 10})
        producer.list_topics(topic, 60)
        producer.init_transactions(60)
        for values in (committed[:1], aborted, committed[1:]):
            producer.begin_transaction()
            for value in values:
                producer.produce(topic, value, partition=0)
            producer.flush(60)
            (producer.abort_transaction if values is aborted else producer.commit_transaction)(60)

    def partitions(self, topic):
        admin = AdminClient(self.options)
        return [TopicPartition(topic, n) for n in admin.list_topics(topic, 60).topics[topic].partitions]

    def offsets(self, group, topic):
        """For each partition, (the group's committed offset or 0, the end)."""
        consumer = Consumer(self.options | {"group.id": group})
        try:
            return [
                (max(each.offset, 0), consumer.get_watermark_offsets(each, 60)[1])
                for each in consumer.committed(self.partitions(topic), 60)
            ]
        finally:
            consumer.close()

    def lag(self, group, topic):
        return sum(end - committed for committed, end in self.offsets(group, topic))

    def read(self, topic):
        """Every message of the topic."""
        consumer = Consumer(
            self.options | {"group.id": "reader", "enable.partition.eof": True, "fetch.wait.max.ms": 20}
        )
        partitions = [TopicPartition(topic, each.partition, 0) for each in self.partitions(topic)]
        consumer.assign(partitions)
        messages, ended = [], set()
        while len(ended) < len(partitions):
            message = consumer.poll(60)
            if message.error():
                ended.add(message.partition())
            else:
                messages.append(message)
        consumer.close()
        return messages


@contextmanager
def running_cluster(folder):
    if local.available() or os.environ.get("EVALSTREAM_TEST_REQUIRE_ALL") == "1":
        with local.Broker(folder, secure=True) as broker:
            yield Cluster(broker.address, broker)
        return
    # A warning, because the summary shows it even when tests run in several processes.
    with warnings.catch_warnings():
        warnings.simplefilter("always")
        warnings.warn("No Java or Maven: the Kafka tests ran on librdkafka's mock cluster", stacklevel=1)
    owner = Producer({"test.mock.num.brokers": 1, **QUIET})
    (node,) = owner.list_topics(timeout=60).brokers.values()
    yield Cluster(f"{node.host}:{node.port}")
