"""What a model costs and how much it can read."""

from pydantic import BaseModel, ConfigDict, Field


class Price(BaseModel):
    """US dollars per million tokens. Cached tokens cost `input` unless they have a price of their own."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cache_read: float | None = Field(default=None, ge=0)
    cache_write: float | None = Field(default=None, ge=0)
    context_tokens: int = Field(default=128_000, ge=2048)
    long_after_tokens: int | None = Field(default=None, gt=0)
    """A request with more input than this costs `long_factor` times as much."""
    long_factor: float = Field(default=1, ge=1)
