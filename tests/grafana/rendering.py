"""What Grafana and its plugins do to a query before they send it.

Macros are as in the ClickHouse plugin's pkg/macros, and variable formats as in Grafana's own format registry.
"""

import json
import re
from urllib.parse import quote

from tests.deploy.programs import ROOT


def load(name):
    return json.loads((ROOT / f"grafana/dashboards/evalstream-{name}.json").read_text())


def targets(dashboard, key):
    """Each is (its panel's title, the query), for `rawSql` or `expr`."""
    return [(p["title"], t[key]) for p in dashboard["panels"] for t in p["targets"] if key in t]


class Viewer:
    """One person's view of a dashboard. `ask` takes SQL, and returns rows as dicts."""

    def __init__(self, name, ask, since, until, step=3600):
        self.dashboard, self._ask = load(name), ask
        self._variables = {v["name"]: v for v in self.dashboard["templating"]["list"]}
        self.values = {name: v["query"] for name, v in self._variables.items() if v["type"] == "constant"}
        self._macros = {
            r"\$__fromTime\b": f"toDateTime({since})",
            r"\$__toTime\b": f"toDateTime({until})",
            r"\$__interval_s\b": str(step),
            r"\$__timeInterval\((\w+)\)": rf"toStartOfInterval(toDateTime(\1), INTERVAL {step} second)",
        }

    def expand(self, query):
        def value(match):
            return quote(self.values[match[1]], safe="") if match[2] else self.values[match[1]]

        query = re.sub(r"\$\{(\w+)(:percentencode)?\}", value, query)
        for macro, expansion in self._macros.items():
            query = re.sub(macro, expansion, query)
        assert "$" not in query, query
        return query

    def options(self, variable):
        """The values of a drop-down, by their labels."""
        rows = [list(row.values()) for row in self._ask(self.expand(self._variables[variable]["query"]))]
        return {row[-1]: row[0] for row in rows}

    def choose(self, **labels):
        for variable, label in labels.items():
            self.values[variable] = self.options(variable)[label]
        return self

    def rows(self, title):
        return self._ask(self.expand(dict(targets(self.dashboard, "rawSql"))[title]))
