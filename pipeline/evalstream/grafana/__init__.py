"""The Grafana dashboards, as code, and sending them to a Grafana. `grafana/dashboards` is made from these."""

from evalstream.grafana.batches import batches
from evalstream.grafana.parts import Json, Site
from evalstream.grafana.pipeline import pipeline
from evalstream.grafana.quality import quality

__all__ = ["Site", "dashboards"]


def dashboards(site: Site) -> list[Json]:
    return [quality(site), pipeline(site), batches(site)]
