"""ClickHouse's HTTP interface in front of chDB: the real HTTP client runs, and processes share a store.

with ClickHouseHttp(folder) as server: ...   # server.url; server.stop() and server.start() in between
"""

import email
import gzip
import io
import re
import socket
import subprocess
import sys
import tempfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

INSERT = re.compile(rb"\s*(INSERT INTO\s+[^\s(]+\s*(?:\([^)]*\))?)\s+FORMAT\s+(\w+)(?:\s|$)", re.IGNORECASE)
STATUS_OF_CODE = {"47": 404, "60": 404, "81": 404, "115": 404, "62": 400, "27": 400, "117": 400}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class ClickHouseHttp:
    def __init__(self, folder):
        self.folder = folder
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        command = [sys.executable, "-P", __file__, str(self.folder), str(self.port)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE)
        assert self.process.stdout.readline() == b"ready\n", "the ClickHouse front did not start"

    def stop(self):
        """As abrupt as a crash: requests in flight get no answer."""
        if self.process:
            self.process.kill()
            self.process.communicate()
            self.process = None


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        address = urlsplit(self.path)
        if address.path == "/ping":
            return self.answer(200, b"Ok.\n")
        fields, body = dict(parse_qsl(address.query, keep_blank_values=True)), self.read_body()
        if self.headers.get_content_type() == "multipart/form-data":
            form = email.message_from_bytes(
                f"Content-Type: {self.headers['Content-Type']}\n\n".encode() + body
            )
            for part in form.get_payload():
                name = part.get_param("name", header="Content-Disposition")
                fields[name] = part.get_payload(decode=True).decode()
            body = b""
        if "query" in fields:
            body = fields.pop("query").encode() + b"\n" + body
        try:
            result = execute(self.server.folder, body, fields)
        except RuntimeError as error:
            found = re.search(r"Code: (\d+)", str(error))
            code = found[1] if found else "1001"
            return self.answer(STATUS_OF_CODE.get(code, 500), str(error).encode(), code)
        return self.answer(200, result)

    do_POST = do_GET

    def read_body(self):
        if self.headers["Transfer-Encoding"] == "chunked":
            chunks = []
            while size := int(self.rfile.readline(), 16):
                chunks.append(self.rfile.read(size))
                self.rfile.readline()
            self.rfile.readline()
            body = b"".join(chunks)
        else:
            size = int(self.headers["Content-Length"] or 0)
            body = self.rfile.read(size)
            if len(body) < size:
                raise ConnectionError("the client went away")
        return decompress(body, self.headers["Content-Encoding"])

    def answer(self, status, body, exception_code=None):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        if exception_code:
            self.send_header("X-ClickHouse-Exception-Code", exception_code)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def decompress(body, encoding):
    import lz4.frame
    from clickhouse_connect.driver.compression import _zstd_decompress

    if encoding == "lz4":
        # The client sends one frame a block.
        return lz4.frame.open(io.BytesIO(body)).read()
    return {None: bytes, "gzip": gzip.decompress, "zstd": _zstd_decompress}[encoding](body)


def execute(folder, query, fields):
    """A connection a request: as on a server, no setting outlives its request."""
    import chdb
    from clickhouse_connect.driver._backend.chdb_backend import CHDB_TRANSPORT_SETTINGS
    from clickhouse_connect.driver.binding import format_str, quote_identifier

    connection = chdb.connect(folder)
    try:
        parameters = {}
        # A server takes a request's settings together, so `readonly` must not refuse the others.
        for name, value in sorted(fields.items(), key=lambda field: field[0] == "readonly"):
            if name.startswith("param_"):
                parameters[name.removeprefix("param_")] = value
            elif name == "database":
                connection.query(f"USE {quote_identifier(value)}")
            elif name not in CHDB_TRANSPORT_SETTINGS:
                connection.query(f"SET {name} = {format_str(value)}")
        if insert := INSERT.match(query):
            with tempfile.NamedTemporaryFile() as rows:
                rows.write(memoryview(query)[insert.end() :])
                rows.flush()
                connection.query(
                    f"{insert[1].decode()} FROM INFILE '{rows.name}' FORMAT {insert[2].decode()}"
                )
            return b""
        return connection.query(query.decode(), "TabSeparated", params=parameters).bytes()
    finally:
        connection.close()


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError | ValueError):  # a killed client is no news
            super().handle_error(request, client_address)


def serve(folder, port):
    import chdb

    engine = chdb.connect(folder)  # keeps the engine up between requests
    server = Server(("127.0.0.1", port), Handler)
    server.folder = folder
    print("ready", flush=True)
    server.serve_forever()
    engine.close()


if __name__ == "__main__":
    serve(sys.argv[1], int(sys.argv[2]))
