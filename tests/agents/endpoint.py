"""A local server that speaks OpenAI's chat protocol, and follows a script.

A step is a message, a function that gives one, a status, or a status with its document.
"""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "the-key-of-this-test"
SILENCE = object()  # the request is never answered
USAGE = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}


def says(text=None, *calls):
    """A message. Arguments that are text already are sent as they are."""
    functions = (
        {"name": name, "arguments": given if isinstance(given, str) else json.dumps(given)}
        for name, given in calls
    )
    made = [{"id": f"c{k}", "type": "function", "function": f} for k, f in enumerate(functions)]
    return {"role": "assistant", "content": text, "tool_calls": made or None}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        server.keys.add(self.headers["Authorization"])
        step = server.script.pop(0) if server.script else 404
        if step is SILENCE:
            server.closing.wait()
        elif isinstance(step, int):
            self.reply(step, {"error": {"message": "Not now."}})
        elif isinstance(step, tuple):
            self.reply(*step)
        else:
            step = step() if callable(step) else dict(step)
            usage = USAGE | step.pop("usage", {})
            reason = step.pop("finish_reason", "stop")
            choice = {"index": 0, "message": step, "finish_reason": reason}
            about = {"id": "1", "object": "chat.completion", "created": 0, "model": "model"}
            self.reply(200, about | {"choices": [choice], "usage": usage})

    def reply(self, status, document):
        body = json.dumps(document).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@contextmanager
def local_endpoint():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.script, server.requests, server.keys = [], [], set()
        server.closing = threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
