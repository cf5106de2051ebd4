import asyncio
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalstream.stream.claim import Claim

pytestmark = pytest.mark.anyio


async def idle(_):
    await asyncio.Event().wait()


def record(partition, offset):
    return SimpleNamespace(partition=partition, offset=offset)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 40)), unique=True, max_size=25))
async def test_in_any_order_and_with_gaps_only_the_finished_prefix_is_committable(order):
    claim = Claim(idle, pytest.fail)
    claim.fetched(record(*place) for place in sorted(order))
    for done, place in enumerate(order, 1):
        await claim.start(asyncio.sleep(0), [record(*place)])
        await asyncio.sleep(0)
        for partition, at in claim.committable().items():
            waiting = [offset for each, offset in order[done:] if each == partition]
            assert at == min(waiting, default=max(offset for each, offset in order if each == partition) + 1)
    assert claim.committable().keys() == {partition for partition, _ in order}
    await claim.close(1)


async def test_work_that_fails_or_is_cancelled_finishes_nothing():
    async def broken():
        raise ZeroDivisionError

    errors, records = [], [record(partition, 7) for partition in range(5)]
    claim = Claim(idle, errors.append)
    claim.fetched(records)
    claim.start(broken(), [records[0]])
    claim.start(idle(None), [records[1]]).cancel()
    await asyncio.sleep(0.01)
    claim.start(idle(None), [records[2]])
    claim.start(asyncio.sleep(0.01), [records[3]])
    await claim.close(0.1)
    await asyncio.wait([claim.start(asyncio.sleep(0), [records[4]])])

    assert claim.committable() == {0: 7, 1: 7, 2: 7, 3: 8, 4: 7}
    assert [type(error) for error in errors] == [ZeroDivisionError, RuntimeError]
