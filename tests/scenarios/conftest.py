import asyncio
from functools import partial

import pytest

from tests.scenarios.benches import Bench


@pytest.fixture
def bench(app, tmp_path):
    return partial(Bench, app, tmp_path)


@pytest.fixture
def models(app, model_server):
    """The server's clients are made again for each scripted model, since each has its own port."""
    yield model_server
    asyncio.run_coroutine_threadsafe(app.runtime.models.close(), app.loop).result()
