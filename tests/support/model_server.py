"""A scripted model behind both HTTP APIs, for the real SDKs to call.

    def test_it(model_server):  # the fixture also points the SDKs' variables at it
        model_server.script(RATE_LIMITED, Reply("Hello"))  # the next two requests
        model_server.respond = lambda asked: Reply(tool_calls=[("search", {})]) if asked.tools else None
        model_server.outage = DOWN  # every request, until it is None again

What is left unscripted gets `default_reply`. `model_server_process` runs it outside the caller's CPU time.
"""

import asyncio
import contextlib
import json
import socket
import subprocess
import sys
import threading
from collections import Counter, deque
from pathlib import Path

from aiohttp import web

from tests.support.model_replies import (
    DOWN,
    HANG,
    OVERLOADED,
    RATE_LIMITED,
    SPENT,
    Asked,
    Reply,
    default_reply,
    verdicts,
)
from tests.support.model_rules import Refused, blocks, check_anthropic, check_openai, require

__all__ = ["DOWN", "HANG", "OVERLOADED", "RATE_LIMITED", "SPENT", "ModelServer", "Reply", "verdicts"]

KEY = "scripted-model-key"
CHARACTERS_PER_TOKEN = 4
_FINISH = {"end_turn": "stop", "tool_use": "tool_calls", "max_tokens": "length", "refusal": "content_filter"}
_ERROR_TYPES = {401: "authentication_error", 429: "rate_limit_error", 529: "overloaded_error"}


def environment(url):
    return {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": KEY,
        "OPENAI_BASE_URL": f"{url}/v1",
        "OPENAI_API_KEY": KEY,
    }


class ModelServer:
    """A context manager that serves from a thread. `env` holds the variables for a subprocess."""

    def __init__(self, latency=0.0, record=True):
        self.latency = latency
        self.respond = lambda asked: None
        self.outage = None
        self.capacity = None  # requests past this many at once get 429
        self.context_tokens = 1_000_000
        self.min_cached_tokens = 1024
        self.requests = []
        self.totals = Counter()  # of requests and of tokens by kind
        self.in_flight = self.peak_in_flight = 0
        self._record = record
        self._script = deque()
        self._cache = set()
        self._socket = socket.create_server(("127.0.0.1", 0), backlog=2048)
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}"
        self.env = environment(self.url)

    def script(self, *replies):
        """Each is for one request; None stands for the default reply."""
        self._script.extend(replies)

    @property
    def answered(self):
        return [asked for asked in self.requests if asked.status == 200]

    def __enter__(self):
        ready = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=[self._serve(ready)], daemon=True)
        self._thread.start()
        ready.wait()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()

    async def _serve(self, ready):
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        app = web.Application(client_max_size=32 << 20)
        app.router.add_post("/v1/messages", self._handle)
        app.router.add_post("/v1/chat/completions", self._handle)
        app.router.add_get("/totals", self._totals)
        runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05)
        await runner.setup()
        await web.SockSite(runner, self._socket, backlog=2048).start()
        ready.set()
        await self._stop.wait()
        await runner.cleanup()

    async def _totals(self, _):
        return web.json_response({**self.totals, "in_flight": self.in_flight})

    async def _handle(self, request):
        asked = Asked("anthropic" if request.path == "/v1/messages" else "openai", await request.json())
        if self._record:
            self.requests.append(asked)
        self.totals["requests"] += 1
        prefixes, total = _prefixes(asked)
        prefixes = {key: size for key, size in prefixes.items() if size >= self.min_cached_tokens}
        read = max((size for key, size in prefixes.items() if key in self._cache), default=0)
        reply = self._choose(request, asked, total)
        await self._wait(reply)
        if reply.drop:
            request.transport.abort()
            return web.Response()
        asked.status = reply.status
        if reply.raw is not None:
            return web.Response(text=reply.raw, status=reply.status, content_type="text/html")
        if reply.status != 200:
            return _error(asked, reply)
        # As with the real cache, a prefix can be read only once its first request has been answered.
        self._cache.update(prefixes)
        written = max(prefixes.values(), default=0) - read if asked.api == "anthropic" else 0
        output = 1 + len(reply.text) // CHARACTERS_PER_TOKEN
        asked.usage = {"input": total - read - written, "read": read, "written": written, "output": output}
        self.totals.update(asked.usage, answered=1)
        form = _anthropic_answer if asked.api == "anthropic" else _openai_answer
        return web.json_response(form(asked, reply, f"{self.totals['answered']:04}"))

    def _choose(self, request, asked, tokens):
        sent = request.headers.get("x-api-key") or request.headers.get("authorization", "").split(" ")[-1]
        if sent != KEY:
            return Reply(f"Incorrect API key provided: {sent}", status=401)
        try:
            (check_anthropic if asked.api == "anthropic" else check_openai)(asked.body)
            require(tokens <= self.context_tokens, f"prompt is too long: {tokens} tokens")
        except Refused as refusal:
            return Reply(str(refusal), status=400)
        if self.capacity is not None and self.in_flight >= self.capacity:
            return RATE_LIMITED
        scripted = self.outage or (self._script.popleft() if self._script else self.respond(asked))
        return scripted or default_reply(asked)

    async def _wait(self, reply):
        self.in_flight += 1
        self.peak_in_flight = max(self.peak_in_flight, self.in_flight)
        try:
            if seconds := reply.delay + (self.latency if reply.status == 200 else 0):
                await asyncio.sleep(seconds)
            while reply.until and not reply.until.is_set():
                await asyncio.sleep(0.05)
        finally:
            self.in_flight -= 1


def _prefixes(asked):
    """The tokens in each cacheable prefix, by its hash, and those in the whole request."""
    body = asked.body
    head = json.dumps([body.get("tools"), asked.schema])
    key, size, prefixes = hash((asked.model, head)), len(head), {}
    for message in [{"content": body.get("system")}, *body["messages"]]:
        for block in blocks(message.get("content")):
            text = block.get("text") or json.dumps(block)
            key, size = hash((key, text)), size + len(text)
            if "cache_control" in block or message.get("role") == "system":
                prefixes[key] = size // CHARACTERS_PER_TOKEN
    return prefixes, size // CHARACTERS_PER_TOKEN


def _error(asked, reply):
    error = {"type": _ERROR_TYPES.get(reply.status, "invalid_request_error"), "message": reply.text}
    if reply.code:
        error |= {"details": {"error_code": reply.code}} if asked.api == "anthropic" else {"code": reply.code}
    headers = {} if reply.retry_after is None else {"retry-after": str(reply.retry_after)}
    return web.json_response({"type": "error", "error": error}, status=reply.status, headers=headers)


def _stop(reply):
    return reply.stop or ("tool_use" if reply.tool_calls else "end_turn")


def _anthropic_answer(asked, reply, serial):
    content = (
        [{"type": "thinking", "thinking": reply.thinking, "signature": "c2ln"}] if reply.thinking else []
    )
    content += [{"type": "text", "text": reply.text}] if reply.text else []
    content += [
        {"type": "tool_use", "id": f"toolu_{serial}_{n}", "name": name, "input": arguments}
        for n, (name, arguments) in enumerate(reply.tool_calls)
    ]
    usage = {
        "input_tokens": asked.usage["input"],
        "output_tokens": asked.usage["output"],
        "cache_read_input_tokens": asked.usage["read"],
        "cache_creation_input_tokens": asked.usage["written"],
    }
    head = {"id": f"msg_{serial}", "type": "message", "role": "assistant", "model": asked.model}
    return head | {"content": content, "stop_reason": _stop(reply), "usage": usage}


def _openai_answer(asked, reply, serial):
    message = {"role": "assistant", "content": reply.text or None}
    for n, (name, arguments) in enumerate(reply.tool_calls):
        function = {
            "name": name,
            "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments),
        }
        call = {"id": f"call_{serial}_{n}", "type": "function", "function": function}
        message.setdefault("tool_calls", []).append(call)
    usage = {
        "prompt_tokens": asked.usage["input"] + asked.usage["read"],
        "completion_tokens": asked.usage["output"],
        "prompt_tokens_details": {"cached_tokens": asked.usage["read"]},
    }
    choice = {"index": 0, "message": message, "finish_reason": _FINISH.get(_stop(reply), _stop(reply))}
    head = {"id": f"chatcmpl-{serial}", "object": "chat.completion", "created": 0, "model": asked.model}
    return head | {"choices": [choice], "usage": usage}


@contextlib.contextmanager
def model_server_process(latency=0.0):
    """Yields its URL; pass that to `environment`. `GET /totals` gives its counts."""
    command = [sys.executable, "-m", "tests.support.model_server", str(latency)]
    root = Path(__file__).parents[2]
    with subprocess.Popen(
        command, cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as child:
        yield child.stdout.readline().strip()


if __name__ == "__main__":
    with ModelServer(latency=float(sys.argv[1]), record=False) as server:
        print(server.url, flush=True)
        sys.stdin.read()  # It ends with whoever started it.
