"""`with_openevals.py EVENTS`: agentevals matches the tool calls. Neither has a phrase or regex check."""

import sys

from agentevals.trajectory.match import create_trajectory_match_evaluator
from common import CHECKS, read_conversations, show

has_calls = create_trajectory_match_evaluator(
    trajectory_match_mode="superset", tool_args_match_mode="superset"
)


def as_messages(calls):
    listed = [{"id": "", "type": "function", "function": call} for call in calls]
    return [{"role": "assistant", "content": "", "tool_calls": listed}]


def called(conversation, name, arguments):
    wanted = as_messages([{"name": name, "arguments": arguments}])
    return has_calls(outputs=as_messages(conversation.calls), reference_outputs=wanted)["score"]


for conversation in read_conversations(sys.argv[1]):
    in_text = [CHECKS[name](conversation) for name in ("thanks", "no_promises", "gives_ticket")]
    in_cash = called(conversation, "issue_refund", '{"method": "cash"}')
    show([*in_text, called(conversation, "get_order", "{}"), not in_cash])
