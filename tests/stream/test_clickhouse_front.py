"""The HTTP front that other tests trust as a ClickHouse server."""

from concurrent.futures import ThreadPoolExecutor

import clickhouse_connect
import pytest
from clickhouse_connect.driver.exceptions import DatabaseError, OperationalError

from tests.support.clickhouse_http import ClickHouseHttp


def test_the_real_client_works_across_a_restart(tmp_path):
    with ClickHouseHttp(tmp_path) as server:
        clickhouse_connect.get_client(dsn=server.url).command("CREATE DATABASE shop")
        client = clickhouse_connect.get_client(dsn=server.url, database="shop", autogenerate_session_id=False)
        client.command("CREATE TABLE t (n UInt8, s String) ENGINE = MergeTree ORDER BY n")
        client.insert("t", [[1, "it's\n\\"]])
        client.raw_insert("t", ["n", "s"], b"\x0a\x02\xff\x00", fmt="RowBinary")
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda n: client.insert("t", [[n, "x"]]), range(20, 28)))

        wanted = {"s": ["it's\n\\", *map(str, range(9000))]}  # long enough to be sent as a form
        assert client.query("SELECT n FROM t WHERE s IN {s:Array(String)}", wanted).result_rows == [(1,)]
        assert client.command("SELECT n FROM t WHERE s = {s:String}", {"s": "it's\n\\"}) == 1
        assert client.raw_query("SELECT s FROM t WHERE n = 10", fmt="RowBinary") == b"\x02\xff\x00"
        assert client.command("SELECT getSetting('max_block_size')", settings={"max_block_size": 7}) == 7
        assert client.command("SELECT getSetting('max_block_size')") != 7
        with pytest.raises(DatabaseError) as refused:
            client.query("SELECT * FROM missing")
        assert refused.value.code == 60

        server.stop()
        with pytest.raises(OperationalError):
            client.command("SELECT 1")
        server.start()
        assert client.command("SELECT count() FROM t") == 10
