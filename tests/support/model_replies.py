"""What the scripted model server is asked, and what it can be told to reply."""

import html
import json
import re
import threading
from dataclasses import dataclass, field
from functools import cached_property

from tests.support.model_rules import blocks


@dataclass
class Reply:
    """An answer, or with `status` an error. `stop` is in Anthropic's words, whichever API is asked."""

    text: str = ""
    tool_calls: list = field(default_factory=list)  # of (name, arguments)
    stop: str | None = None
    thinking: str = ""
    status: int = 200
    code: str | None = None
    retry_after: float | str | None = None
    raw: str | None = None  # a whole body, sent as it is
    delay: float = 0
    until: threading.Event | None = None  # held back until this is set
    drop: bool = False  # the connection is closed with no answer


RATE_LIMITED = Reply("Rate limit exceeded", status=429)
OVERLOADED = Reply("Overloaded", status=529)
DOWN = Reply("Service unavailable", status=503)
SPENT = Reply("Monthly cap reached", status=429, code="enforced_spend_limit_reached")
HANG = Reply(until=threading.Event())


@dataclass
class Asked:
    api: str  # "anthropic" or "openai"
    body: dict
    status: int | None = None  # None until it is answered
    usage: dict = field(default_factory=dict)

    @property
    def model(self):
        return self.body["model"]

    @property
    def messages(self):
        return [message for message in self.body["messages"] if message["role"] != "system"]

    @cached_property
    def system(self):
        inline = [m["content"] for m in self.body["messages"] if m["role"] == "system"]
        return "\n".join(text_of(content) for content in [self.body.get("system"), *inline] if content)

    @cached_property
    def text(self):
        """Everything but the system prompt."""
        return "\n".join(text_of(message.get("content")) for message in self.messages)

    @property
    def tools(self):
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools", ())]

    @property
    def schema(self):
        form = self.body.get("output_config", {}).get("format")
        return (form or self.body.get("response_format", {}).get("json_schema", {})).get("schema")

    @property
    def criteria(self):
        """Those of a judge request; any other request has none."""
        found = re.findall(r'<criterion n="\d+">(.*?)</criterion>', self.system, re.DOTALL)
        return [html.unescape(criterion) for criterion in found]


def text_of(content):
    return "\n".join(b.get("text") or text_of(b.get("content")) for b in blocks(content))


def verdicts(*words, reason="Scripted.", cited=()):
    """A judge's answer that gives these verdicts, in the order of the criteria."""
    items = [
        {"criterion": n, "reason": reason, "messages": list(cited), "verdict": word}
        for n, word in enumerate(words, 1)
    ]
    return Reply(json.dumps({"verdicts": items}))


def verdict_for(criterion, transcript):
    """`... "x"` passes if the transcript holds x, and `... never ... "x"` if it does not.

    A criterion with the word "unsure" is SUSPECT, and any other passes.
    """
    if "unsure" in criterion:
        return "SUSPECT"
    if not (quoted := re.search(r'"(.+?)"', criterion)):
        return "PASS"
    return "PASS" if (quoted[1] in transcript) != ("never" in criterion.lower()) else "FAIL"


def default_reply(asked):
    if criteria := asked.criteria:
        transcript = html.unescape(asked.text)
        return verdicts(*(verdict_for(criterion, transcript) for criterion in criteria), cited=[1])
    return Reply(json.dumps(_example(asked.schema)) if asked.schema else "OK")


def _example(schema):
    if "enum" in schema:
        return schema["enum"][0]
    if schema.get("type") == "object":
        return {name: _example(inner) for name, inner in schema["properties"].items()}
    return {"string": "OK", "boolean": False, "integer": 0, "number": 0, "array": []}.get(schema.get("type"))
