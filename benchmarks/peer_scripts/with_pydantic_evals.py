"""`with_pydantic_evals.py separate|merged EVENTS`: an evaluator for each check, or one for all five."""

import sys
from dataclasses import dataclass

from common import CHECKS, read_conversations, show
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Evaluator


@dataclass
class Checks(Evaluator):
    names: list[str]

    # Asynchronous, like the task, since a plain function would be sent to a thread.
    async def evaluate(self, ctx):
        return {name: CHECKS[name](ctx.output) for name in self.names}


async def recorded(conversation):
    return conversation


def evaluate(inputs, evaluators, names):
    dataset = Dataset(name="recorded", cases=[Case(inputs=one) for one in inputs], evaluators=evaluators)
    for case in dataset.evaluate_sync(recorded, progress=False, max_concurrency=16).cases:
        assert not case.evaluator_failures, case.evaluator_failures[0]
        show(case.assertions[name].value for name in names)


if __name__ == "__main__":
    mode, path = sys.argv[1:]
    groups = {"separate": [[name] for name in CHECKS], "merged": [list(CHECKS)]}[mode]
    evaluate(read_conversations(path), [Checks(names) for names in groups], CHECKS)
