"""One module a rule. Its docstring says what it finds, and its `check(agent)` yields the problems."""

from types import ModuleType

from evalstream.healthcheck.rules import cross_refs, mcp_coverage, persona_hygiene, pii_secrets, skill_overlap
from evalstream.model.healthcheck_report import Rule

RULES: dict[Rule, ModuleType] = {
    "mcp-coverage": mcp_coverage,
    "skill-overlap": skill_overlap,
    "persona-hygiene": persona_hygiene,
    "pii-secrets": pii_secrets,
    "cross-refs": cross_refs,
}
