"""What a benchmark returns, and the table that shows it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    what: str
    measured: str
    target: str = ""
    met: bool | None = None


def row(figure: Figure) -> str:
    met = {True: "yes", False: "**no**", None: ""}[figure.met]
    return f"| {figure.what} | {figure.measured} | {figure.target} | {met} |"


HEADER = "| What | Measured | Target | Met |\n|---|---|---|---|"
