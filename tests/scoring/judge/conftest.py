import pytest

from evalstream.llm import Models
from evalstream.scoring.judge import Judge
from evalstream.settings import Settings


@pytest.fixture
async def judge_with(model_server):
    """Makes a judge with the given settings, on the scripted server."""
    opened = []

    def make(**values):
        settings = Settings(**values)
        opened.append(Models(settings))
        return Judge(opened[-1], settings)

    yield make
    for models in opened:
        await models.close()


@pytest.fixture
def judge(judge_with):
    return judge_with()
