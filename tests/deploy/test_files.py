"""The deployment's files, as the programs that read them see them."""

import re
import subprocess

import pytest
import yaml

from tests.deploy.programs import DEPLOY, ROOT, program, run
from tests.deploy.stack import checkout, resolved


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("checkout")


@pytest.fixture(scope="module")
def secrets(folder):
    return checkout(folder)


@pytest.fixture(scope="module")
def services(folder, secrets):
    return resolved(folder, JUDGE_WORKERS="3")["services"]


def test_secrets_are_random_private_and_never_replaced(folder, secrets):
    assert len(set(secrets.values())) == len(secrets) == 6
    assert all(re.fullmatch("[0-9a-f]{48}", value) for value in secrets.values())
    assert (folder / ".env").stat().st_mode & 0o777 == 0o600
    before = (folder / ".env").read_text()
    subprocess.run([folder / "deploy/make-env"], check=True, capture_output=True)
    assert (folder / ".env").read_text() == before


def test_without_secrets_compose_says_what_to_run():
    command = [program("docker-compose"), "--env-file", ".env.example", "config"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, env={})
    assert done.returncode
    assert "run deploy/make-env" in done.stderr


def test_services_are_pinned_checked_and_on_loopback(services, folder):
    for name, service in services.items():
        assert "build" in service or re.search(r":v?\d+(\.\d+){2,}$", service["image"]), name
        assert "healthcheck" in service or name in ("topics", "demo"), name
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", ())), name
        for mount in service.get("volumes", ()):
            assert mount["type"] == "volume" or (ROOT / mount["source"].removeprefix(f"{folder}/")).exists()


def test_workers_scale_and_prometheus_looks_for_them_all(services):
    (discovery,) = yaml.safe_load((DEPLOY / "prometheus/compose.yml").read_text())["scrape_configs"][0][
        "dns_sd_configs"
    ]
    ports = {name: s.get("environment", {}).get("EVALSTREAM_PORT") for name, s in services.items()}
    assert {name: port for name, port in ports.items() if port} == dict.fromkeys(
        discovery["names"], str(discovery["port"])
    )
    assert services["judge-worker"]["deploy"]["replicas"] == 3
    assert not any(
        {"ports", "container_name"} & services[name].keys() for name in services if "worker" in name
    )


def test_grafana_is_given_the_analyst_and_the_dashboards(services, secrets):
    grafana = services["grafana"]
    sources = yaml.safe_load((ROOT / "grafana/provisioning/datasources/evalstream.yml").read_text())[
        "datasources"
    ]
    clickhouse = sources[0]
    variable = clickhouse["secureJsonData"]["password"].removeprefix("$")
    assert (
        grafana["environment"][variable]
        == services["clickhouse"]["environment"][variable]
        == secrets[variable]
    )
    assert f'<{clickhouse["jsonData"]["username"]}>\n            <password from_env="{variable}"/>' in (
        (DEPLOY / "clickhouse/analyst.xml").read_text()
    )
    assert grafana["environment"]["GF_PLUGINS_PREINSTALL_SYNC"].startswith(f"{clickhouse['type']}@")
    (provider,) = yaml.safe_load((ROOT / "grafana/provisioning/dashboards/evalstream.yml").read_text())[
        "providers"
    ]
    mounts = {mount["target"]: mount["source"] for mount in grafana["volumes"]}
    assert mounts[provider["options"]["path"]].endswith("/grafana/dashboards")


def test_the_image_has_a_user_and_is_built_from_what_it_copies():
    text = (DEPLOY / "Dockerfile").read_text()
    assert re.findall(r"(?m)^USER (\d+)$", text) == ["10001"]
    copied = {name for line in re.findall(r"(?m)^COPY (?!--from)(.+) \S+$", text) for name in line.split()}
    assert copied == set(re.findall(r"(?m)^!(.+)", (ROOT / ".dockerignore").read_text()))
    assert all((ROOT / name).exists() for name in copied)


def test_alertmanager_and_prometheus_accept_their_files():
    run("amtool", "check-config", DEPLOY / "alertmanager/alertmanager.yml")
    run(
        "promtool",
        "check",
        "config",
        "--syntax-only",
        *(DEPLOY / f"prometheus/{n}.yml" for n in ("compose", "local")),
    )
