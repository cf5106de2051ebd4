"""`evalstream healthcheck`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from evalstream.errors import BadInput, unknown

if TYPE_CHECKING:
    from evalstream.model.resource import Resource
