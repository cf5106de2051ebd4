"""Every setting. Each is also the variable EVALSTREAM_<NAME>; a flag beats the variable."""

import json
import os
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, SecretStr

from evalstream.errors import BadInput
from evalstream.model.base import Invalid, Strict, parse
from evalstream.model.price import Price
from evalstream.model.sensitive import DEFAULT_KINDS, SensitiveKind

DEFAULT_PORT = 8321
MAX_CONCURRENCY = 64
Concurrency = Annotated[int, Field(ge=1, le=MAX_CONCURRENCY)]


def _kinds(value: Any) -> Any:
    if isinstance(value, str):
        return [] if value == "none" else value.replace(",", " ").split()
    return value


FromJson = BeforeValidator(lambda value: json.loads(value) if isinstance(value, str) else value)


class Settings(Strict):
    data_dir: Path = Path(".evalstream")
    # Secret because the URL may hold a password.
    clickhouse: SecretStr | None = None
    mask: Annotated[tuple[SensitiveKind, ...], BeforeValidator(_kinds)] = DEFAULT_KINDS
    retention_days: Annotated[int, Field(ge=1, le=36_500)] | None = None

    url: str | None = None
    public_url: str | None = None
    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535)] = DEFAULT_PORT
    token: SecretStr | None = None
    read_token: SecretStr | None = None
    ingest_token: SecretStr | None = None

    kafka: str | None = None
    kafka_topic: str = "conversation-completed"
    kafka_judge_topic: str = "judge-requests"
    kafka_group: str = "evalstream"
    kafka_start: Literal["earliest", "latest"] = "earliest"
    kafka_session_timeout: Annotated[float, Field(ge=1, le=1800)] = 20.0
    kafka_security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    kafka_sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    kafka_sasl_username: str | None = None
    kafka_sasl_password: SecretStr | None = None
    kafka_ssl_cafile: Path | None = None
    kafka_ssl_certfile: Path | None = None
    kafka_ssl_keyfile: Path | None = None

    judge_model: str = "claude-haiku-5-5"
    user_model: str = "claude-haiku-5-5"
    tool_model: str = "claude-haiku-5-5"
    coach_model: str = "claude-sonnet-5-6"
    scenario_concurrency: Concurrency = 8
    judge_concurrency: Annotated[int, Field(ge=1)] = 256
    judge_input_tokens: Annotated[int, Field(ge=2048)] = 200_000
    model_timeout: Annotated[float, Field(gt=0)] = 90.0
    prices: Annotated[dict[str, Price], FromJson] = {}

    @property
    def own_url(self) -> str:
        host = {"0.0.0.0": "localhost", "::": "localhost"}.get(self.host, self.host)
        return f"http://{f'[{host}]' if ':' in host else host}:{self.port}"

    @property
    def base_url(self) -> str:
        """Where people reach the pages."""
        return (self.public_url or self.own_url).rstrip("/")


def variable(field: str) -> str:
    return f"EVALSTREAM_{field.upper()}"


def load_settings(**flags: Any) -> Settings:
    """The settings from the environment, and from the flags that are not None."""
    values: dict[str, Any] = {f: v for f in Settings.model_fields if (v := os.environ.get(variable(f)))}
    values |= {field: value for field, value in flags.items() if value is not None}
    try:
        return parse(Settings, values)
    except Invalid as error:
        place, cause = error.problems[0]
        raise BadInput(cause, variable(str(place[0]))) from None
