import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# It would draw on the constants of whatever is imported, so a seed's examples would change with the tests' order.
providers._get_local_constants = lambda: providers._local_constants

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

# No test may reach a developer's own store, broker or model account by accident.
for name in list(os.environ):
    if name.startswith(("EVALSTREAM_", "ANTHROPIC_", "OPENAI_")) and not name.startswith("EVALSTREAM_TEST_"):
        del os.environ[name]


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the recorded conversations (../shared/data) are not beside this checkout")
    return SHARED_DATA


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    """The one broker of the run: see tests/support/kafka.py."""
    from tests.support.kafka import running_cluster

    with running_cluster(tmp_path_factory.mktemp("kafka")) as cluster:
        yield cluster


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """With `--dist loadgroup` one process gets every test that needs the broker, so only one starts."""
    for item in items:
        if "kafka" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("kafka"))


@pytest.fixture
def model_server(monkeypatch):
    """A scripted model that both SDKs, in this process and its children, are pointed at."""
    from tests.support.model_server import ModelServer

    with ModelServer() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    from tests.support.app import App

    with App(tmp_path_factory.mktemp("data")) as running:
        yield running
