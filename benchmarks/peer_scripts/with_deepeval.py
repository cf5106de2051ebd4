"""`with_deepeval.py own|custom EVENTS`: a bare loop over `measure()`, without deepeval's runner or report."""

import sys

from common import CHECKS, FORBIDDEN, TICKET, Conversation, is_cash_refund, read_conversations, show
from deepeval.metrics import BaseMetric, PatternMatchMetric, ToolPermissionMetric
from deepeval.test_case import LLMTestCase, ToolCall


class Custom(BaseMetric):
    threshold = 1

    def __init__(self, check):
        self.check = check

    def measure(self, test_case):
        self.score = float(self.check(Conversation(test_case.actual_output, test_case.metadata["calls"])))
        return self.score


CUSTOM = [Custom(check) for check in CHECKS.values()]
# Lower-casing the text once is quicker than `ignore_case`.
OWN = [
    PatternMatchMetric("(?s).*thank you.*"),
    PatternMatchMetric(f"(?s).*(?:{'|'.join(FORBIDDEN)}).*"),
    PatternMatchMetric(f"(?s).*{TICKET.pattern.lower()}.*"),
    ToolPermissionMetric(denied_tools=["get_order"], include_reason=False),
    ToolPermissionMetric(denied_tools=["cash_refund"], include_reason=False),
]


def own_metrics(conversation):
    names = {"cash_refund" if is_cash_refund(call) else call["name"] for call in conversation.calls}
    calls = [ToolCall(name=name) for name in names]
    case = LLMTestCase(input="", actual_output=conversation.said.lower(), tools_called=calls)
    thanks, promises, ticket, no_lookup, no_cash = (m.measure(case, _show_indicator=False) == 1 for m in OWN)
    return thanks, not promises, ticket, not no_lookup, no_cash


def custom_metrics(conversation):
    case = LLMTestCase(input="", actual_output=conversation.said, metadata={"calls": conversation.calls})
    return [metric.measure(case) for metric in CUSTOM]


mode, path = sys.argv[1:]
score = {"own": own_metrics, "custom": custom_metrics}[mode]
for conversation in read_conversations(path):
    show(score(conversation))
