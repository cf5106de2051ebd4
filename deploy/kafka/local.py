"""One Apache Kafka node on loopback, for the demo, the tests and the benchmarks. It needs Java 17 and Maven.

python deploy/kafka/local.py -- COMMAND...   run COMMAND with EVALSTREAM_KAFKA set, then stop the broker
python deploy/kafka/local.py --fetch         only download Kafka
"""

import argparse
import fcntl
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

VERSION = "4.1.1"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "evalstream"
SOURCE_TOPIC = "conversation-completed"
USER, PASSWORD = "evalstream", "only-on-loopback"
SECURE_PROTOCOLS = ("SSL", "SASL_PLAINTEXT", "SASL_SSL")

POM = f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>local</groupId><artifactId>kafka</artifactId><version>1</version><dependencies>
<dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId>
<version>{VERSION}</version></dependency>
<dependency><groupId>org.apache.kafka</groupId><artifactId>kafka-tools</artifactId><version>{VERSION}</version>
<exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions></dependency>
<dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version></dependency>
</dependencies></project>"""

# The quick compiler and the serial collector start sooner and leave the cores to the workers.
JAVA = ["java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]


class BrokerError(Exception):
    pass


def available() -> bool:
    return bool(shutil.which("java")) and (_jars().is_dir() or bool(shutil.which("mvn")))


def fetch() -> Path:
    """The folder of Kafka's jars, downloaded on first use."""
    if not available():
        raise BrokerError("Apache Kafka needs Java 17 or newer and Maven: install both, then try again")
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "kafka.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not _jars().is_dir():
            print(f"Downloading Apache Kafka {VERSION} into {_jars()}", file=sys.stderr)
            with tempfile.TemporaryDirectory(dir=CACHE) as work:
                Path(work, "pom.xml").write_text(POM)
                _run(["mvn", "-B", "-q", "dependency:copy-dependencies", "-DoutputDirectory=jars"], work)
                Path(work, "jars").rename(_jars())
    return _jars()


class Broker:
    """A KRaft node that keeps its log in `folder`. After `stop()`, `start()` brings back the same node.

    With `secure`, `addresses` also has a listener for each of SECURE_PROTOCOLS. They trust USER and
    PASSWORD (PLAIN and SCRAM-SHA-512), and show the self-signed `certificate`.
    """

    def __init__(self, folder: Path, secure: bool = False, port: int = 0) -> None:
        self.folder = folder
        self.certificate = folder / "certificate.pem"
        names = ["PLAINTEXT", "CONTROLLER", *(SECURE_PROTOCOLS if secure else ())]
        ports = _free_ports(len(names))
        ports[0] = port or ports[0]
        self.addresses = {name: f"127.0.0.1:{port}" for name, port in zip(names, ports, strict=True)}
        self.address = self.addresses["PLAINTEXT"]
        self._secure = secure
        self.process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> "Broker":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(kill=True)

    def start(self) -> None:
        if not (self.folder / "log").is_dir():
            self._format()
        output = self.folder / "kafka.out"
        with output.open("wb") as file:
            # In its own session, so that Ctrl-C stops the broker's clients first.
            self.process = subprocess.Popen(
                _java("kafka.Kafka", "server.properties"),
                cwd=self.folder,
                stdout=file,
                stderr=file,
                start_new_session=True,
            )
        try:
            deadline = time.monotonic() + 180
            while b"Kafka Server started" not in output.read_bytes():
                if self.process.poll() is not None or time.monotonic() > deadline:
                    raise BrokerError(f"Kafka did not start:\n{output.read_text()[-3000:]}")
                time.sleep(0.1)
        except BaseException:
            self.stop(kill=True)
            raise

    def stop(self, kill: bool = False) -> None:
        if self.process:
            self.process.send_signal(signal.SIGKILL if kill else signal.SIGTERM)
            self.process.wait()
            self.process = None

    def create_topic(self, name: str, partitions: int = 4) -> None:
        options = ["--bootstrap-server", self.address, "--topic", name, "--partitions", str(partitions)]
        _run(_java("org.apache.kafka.tools.TopicCommand", "--create", *options), self.folder)

    def _format(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        properties = {
            "node.id": 1,
            "process.roles": "broker,controller",
            "listeners": ",".join(f"{name}://{address}" for name, address in self.addresses.items()),
            "listener.security.protocol.map": ",".join(
                f"{name}:{'PLAINTEXT' if name == 'CONTROLLER' else name}" for name in self.addresses
            ),
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": f"1@{self.addresses['CONTROLLER']}",
            "log.dirs": "log",
            "auto.create.topics.enable": "false",
            "message.max.bytes": 12 << 20,
            "log.cleaner.dedupe.buffer.size": 4 << 20,
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            # A node that was killed may start again only when its old session has ended.
            "broker.session.timeout.ms": 5000,
            "broker.heartbeat.interval.ms": 500,
            **(self._secure_properties() if self._secure else {}),
        }
        (self.folder / "server.properties").write_text("".join(f"{k}={v}\n" for k, v in properties.items()))
        user = ["--add-scram", f"SCRAM-SHA-512=[name={USER},password={PASSWORD}]"] if self._secure else []
        options = ["--cluster-id", "evalstream-local", "--config", "server.properties", *user]
        _run(_java("kafka.tools.StorageTool", "format", *options), self.folder)

    def _secure_properties(self) -> dict[str, str]:
        keytool = ["keytool", "-keystore", "keys.p12", "-storepass", PASSWORD, "-alias", "kafka"]
        names = ["-dname", "CN=localhost", "-ext", "SAN=ip:127.0.0.1"]
        _run([*keytool, "-genkeypair", "-keyalg", "EC", *names], self.folder)
        _run([*keytool, "-exportcert", "-rfc", "-file", self.certificate.name], self.folder)
        modules = "org.apache.kafka.common.security"
        properties = {
            "ssl.keystore.location": "keys.p12",
            "ssl.keystore.password": PASSWORD,
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
        }
        for listener in ("listener.name.sasl_plaintext", "listener.name.sasl_ssl"):
            plain = f'{modules}.plain.PlainLoginModule required user_{USER}="{PASSWORD}";'
            properties[f"{listener}.plain.sasl.jaas.config"] = plain
            properties[f"{listener}.scram-sha-512.sasl.jaas.config"] = (
                f"{modules}.scram.ScramLoginModule required;"
            )
        return properties


def _jars() -> Path:
    return CACHE / f"kafka-{VERSION}"


def _java(*arguments: str) -> list[str]:
    return [*JAVA, "-cp", f"{fetch()}/*", *arguments]


def _run(command: list[str], folder: Path | str) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise BrokerError(f"{' '.join(command)} failed:\n{(done.stdout + done.stderr)[-3000:]}")


def _free_ports(count: int) -> list[int]:
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


def run_with_broker(command: list[str], port: int) -> int:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    with tempfile.TemporaryDirectory(prefix="kafka-") as folder, Broker(Path(folder), port=port) as broker:
        broker.create_topic(os.environ.get("EVALSTREAM_KAFKA_TOPIC", SOURCE_TOPIC))
        print(f"Apache Kafka {VERSION} is on {broker.address}", file=sys.stderr)
        child = subprocess.Popen(command, env=os.environ | {"EVALSTREAM_KAFKA": broker.address})
        # The broker outlives the command, so that the command can drain. Ctrl-C reaches it directly.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, lambda *_: child.terminate())
        return child.wait()


def main() -> int | str:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--fetch", action="store_true", help="only download Kafka")
    parser.add_argument("--port", type=int, default=0, help="the broker's port (default: a free one)")
    parser.add_argument("command", nargs="*")
    arguments = parser.parse_args()
    if arguments.fetch == bool(arguments.command):
        parser.error("give either --fetch or a command")
    try:
        if arguments.fetch:
            print(fetch())
            return 0
        return run_with_broker(arguments.command, arguments.port)
    except (BrokerError, OSError) as error:
        return str(error)


if __name__ == "__main__":
    sys.exit(main())
