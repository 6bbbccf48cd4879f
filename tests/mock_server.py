"""An OpenAI-compatible server on loopback.

    with MockServer(lambda body: "kitchen") as server:
        model = RemoteModel("openai:mock", ModelOptions(base_url=server.url))

`respond` gets each chat request's body and returns a text, a `Completion`, a `Fault`, `DROP`, `STALL`
or `TRICKLE`. A token is a word, and each message costs three more.
"""

import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DROP = object()
"""Close the connection without a reply."""
STALL = object()
"""Say nothing until the server closes."""
TRICKLE = object()
"""Send white space until the server closes."""


@dataclass
class Completion:
    content: object = ""
    finish_reason: str | None = "stop"
    prompt_tokens: int | None = None
    usage: bool = True


@dataclass
class Fault:
    status: int
    message: str = "something went wrong"
    headers: dict = field(default_factory=dict)
    raw: bytes | None = None
    """Sent in place of a JSON error."""


BROKEN_JSON = Fault(200, raw=b'{"choices": [{"mess')


def in_order(*results):
    """A `respond` that gives these in turn, and then the last for ever."""
    left = list(results)
    return lambda body: left.pop(0) if len(left) > 1 else left[0]


def prompt_tokens(body):
    return sum(len(message["content"].split()) + 3 for message in body["messages"])


class MockServer:
    def __init__(self, respond=lambda body: "OK", *, models=("mock",), any_model=False, listing=None):
        """`models=None` has no model list. `listing` adds fields to each entry of it."""
        self.respond, self.models, self.any_model, self.listing = respond, models, any_model, listing or {}
        self.requests = []
        """The body of each chat request, in order of arrival."""
        self.paths, self.headers = [], []
        self.closing = threading.Event()

    def __enter__(self):
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.mock = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(ConnectionError):  # the client gave up
            super().handle()

    def do_GET(self):
        mock = self.server.mock
        if self.path.split("?")[0] != "/v1/models" or mock.models is None:
            return self._fail(Fault(404, "Not Found"))
        return self._send(200, {"data": [{"id": name, **mock.listing} for name in mock.models]})

    def do_POST(self):
        mock = self.server.mock
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.split("?")[0] != "/v1/chat/completions":
            return self._fail(Fault(404, "Not Found"))
        mock.requests.append(body)
        mock.paths.append(self.path)
        mock.headers.append(self.headers)
        if mock.models and not mock.any_model and body["model"] not in mock.models:
            return self._fail(Fault(404, f"The model `{body['model']}` does not exist."))
        result = mock.respond(body)
        if isinstance(result, str):
            result = _within_limit(result, body)
        if isinstance(result, Completion):
            self._complete(result, body)
        elif isinstance(result, Fault):
            self._fail(result)
        elif result is STALL:
            mock.closing.wait(60)
        elif result is TRICKLE:
            self._send(200, b"")
            while not mock.closing.wait(0.02):
                self.wfile.write(b" ")
        return None

    def _complete(self, result, body):
        usage = {
            "prompt_tokens": result.prompt_tokens or prompt_tokens(body),
            "completion_tokens": len(_words(str(result.content or ""))),
        }
        head = {"id": "chatcmpl-1", "created": 0, "model": body["model"]}
        end = {"index": 0, "finish_reason": result.finish_reason}
        if not body.get("stream"):
            choice = {**end, "message": {"role": "assistant", "content": result.content}}
            return self._send(200, {**head, "choices": [choice], "usage": usage if result.usage else None})
        deltas = [{"role": "assistant"}, *({"content": word} for word in _words(result.content or ""))]
        events = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
        events.append({"choices": [{**end, "delta": {}}]})
        if result.usage and body.get("stream_options", {}).get("include_usage"):
            events.append({"choices": [], "usage": usage})
        stream = "".join(f"data: {json.dumps(head | event)}\n\n" for event in events) + "data: [DONE]\n\n"
        return self._send(200, stream.encode(), {"Content-Type": "text/event-stream"})

    def _fail(self, fault):
        self._send(fault.status, fault.raw or {"error": {"message": fault.message}}, fault.headers)

    def _send(self, status, payload, headers=None):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(payload if isinstance(payload, bytes) else json.dumps(payload).encode())


def _words(text):
    return re.findall(r"\s*\S+|\s+", text)


def _within_limit(text, body):
    words, limit = _words(text), body.get("max_tokens") or body.get("max_completion_tokens")
    return Completion("".join(words[:limit]), "length" if limit and len(words) > limit else "stop")
