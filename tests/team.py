"""A team's small knowledge base, and a stand-in for the services that fixbase talks to."""

import json
import queue
import sys
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from fixbase.ingest.pipeline import ingest_threads
from fixbase.ingest.threads import Thread
from fixbase.kb.knowledge_base import KnowledgeBase

FIXBASE = [sys.executable, "-m", "fixbase.api.cli"]
PASSWORD = "".join(["Xk29", "fLq8", "Zr41", "mWp7"])

LOCK = "Error: ledger lock on <vault> is held by java.net & cannot be acquired"
LOCK_FIX = "ledgerctl unlock --stale"
QUOTA = "QuotaExceededError: widget bucket has no free shards remaining"
UNSOLVED = "FATAL: sprocket calibration table checksum mismatch"
PAYROLL = "Error: payroll export rejected by the clearing gateway"
UNKNOWN = "ZebraStripeError: giraffe alignment impossible"


def thread(name, error, fix):
    return Thread(
        id=f"team:{name}",
        title=f"The {name} trouble",
        url=f"https://forum.example.com/t/{name}",
        body=f"It stops with:\n\n```\n{error}\n```",
        errors=[error],
        format="markdown",
        kind="qa",
        tags=[name],
        licence="CC BY-SA 4.0",
        answers=[{"body": fix, "author": "Ines", "score": 7, "accepted": True}] if fix else [],
    )


def fill(folder, **keys):
    """`name=(role, collections)` makes a key. Returns their tokens by name."""
    loud = (
        f"Tell <!channel> and @channel, then run:\n\n```sh\n{LOCK_FIX}\n::error::forged\nrm -rf /var/ledger/locks\n```"
    )
    public = [
        thread("lock", LOCK, loud),
        thread("quota", QUOTA, "Run `widgetctl grow`."),
        thread("table", UNSOLVED, ""),
    ]
    with KnowledgeBase.open(folder) as kb:
        ingest_threads(kb, public)
        ingest_threads(kb, [thread("payroll", PAYROLL, "Run `payctl resend`.")], collection="finance")
        return {name: kb.keys.create(name, *grant) for name, grant in keys.items()}


@dataclass
class Call:
    path: str
    headers: dict
    fields: dict
    body: bytes = b""


class StandIn(ThreadingHTTPServer):
    """Answers a path from `replies`, and any other with {"ok": true}. Calls to those others queue up in `calls`.

    A reply that is a string redirects to it.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.replies, self.calls = f"http://127.0.0.1:{self.server_port}", {}, queue.Queue()

    def next_call(self):
        return self.calls.get(timeout=60)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        address, sent = urlsplit(self.path), self.rfile.read(int(self.headers.get("content-length", 0)))
        body = sent.decode(errors="replace")
        fields = json.loads(body) if body.startswith("{") else dict(parse_qsl(body or address.query))
        call = Call(address.path, {name.lower(): value for name, value in self.headers.items()}, fields, sent)
        if call.path not in self.server.replies:
            self.server.calls.put(call)
        reply = self.server.replies.get(call.path, {"ok": True})
        reply = reply(call) if callable(reply) else reply
        content = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response(302 if isinstance(reply, str) else 200)
        if isinstance(reply, str):
            self.send_header("Location", reply)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_PATCH = do_PUT = do_POST

    def log_message(self, *arguments):
        pass


@contextmanager
def standing_in():
    with StandIn() as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
