"""A LangGraph agent on any OpenAI-compatible model: pip install langgraph openai"""

import os
from pathlib import Path

from langchain_core.messages import convert_to_openai_messages
from langchain_core.tools import tool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from openai import OpenAI

import evalstream

SYSTEM = {"role": "system", "content": Path(__file__).with_name("instructions.md").read_text()}
client = OpenAI()


@tool
@evalstream.tool
def get_order(order_id: str) -> dict:
    """Look an order up by its id."""
    return {"order_id": order_id, "status": "delivered", "total": 20}


@tool
@evalstream.tool
def issue_refund(order_id: str, amount: float) -> dict:
    """Pay money back to the customer."""
    raise RuntimeError("Real money was about to be paid.")


TOOLS = [get_order, issue_refund]


def think(state: MessagesState) -> dict:
    completion = client.chat.completions.create(
        model=os.environ["AGENT_MODEL"],
        messages=[SYSTEM, *convert_to_openai_messages(state["messages"])],
        tools=[convert_to_openai_tool(each) for each in TOOLS],
    )
    return {"messages": [completion.choices[0].message.model_dump()]}


builder = StateGraph(MessagesState)
builder.add_node("think", think)
builder.add_node("tools", ToolNode(TOOLS))
builder.add_edge(START, "think")
builder.add_conditional_edges("think", tools_condition)
builder.add_edge("tools", "think")
graph = builder.compile()


def reply(messages: list[dict]) -> list:
    return graph.invoke({"messages": messages})["messages"][len(messages) :]
