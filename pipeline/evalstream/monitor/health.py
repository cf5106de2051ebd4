"""Whether each stage of this process is getting on."""

import time

from evalstream.metrics import STAGE_UP

SILENT_SECONDS = 30.0


class Health:
    def __init__(self) -> None:
        self._beats: dict[str, float | None] = {}

    def expect(self, stage: str) -> None:
        self._beats.setdefault(stage, None)
        STAGE_UP.labels(stage).set_function(lambda: stage not in self.problems())

    def beat(self, stage: str) -> None:
        self._beats[stage] = time.monotonic()

    def problems(self) -> dict[str, str]:
        moment = time.monotonic()
        return {
            stage: "has not started yet"
            if beat is None
            else f"has made no progress for {moment - beat:.0f} s"
            for stage, beat in self._beats.items()
            if beat is None or moment - beat > SILENT_SECONDS
        }
