"""`with_pydantic_judge.py separate|merged EVENTS MODEL CRITERION...`: a request for each criterion, or one."""

import sys

import anthropic
from common import read_messages
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_evals.evaluators import LLMJudge, StructuredJudge
from with_pydantic_evals import evaluate

mode, path, model_id, *prompts = sys.argv[1:]
criteria = {f"c{number}": prompt for number, prompt in enumerate(prompts)}
# The SDK's quicker transport, and a limit low enough that the answer is not streamed.
client = anthropic.AsyncAnthropic(http_client=anthropic.DefaultAioHttpClient())
model = AnthropicModel(
    model_id, provider=AnthropicProvider(anthropic_client=client), settings={"max_tokens": 4096}
)
judges = {
    "separate": [
        LLMJudge(text, model=model, assertion={"evaluation_name": n}) for n, text in criteria.items()
    ],
    "merged": [StructuredJudge(criteria, model=model)],
}
evaluate(read_messages(path), judges[mode], criteria)
