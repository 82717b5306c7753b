"""Loopback servers that page, limit and fail as the real services are documented to."""

import gzip
import json
import re
import threading
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlencode, urlsplit

DAY = 24 * 3600
START = 1_700_000_000
FIX = "Set `pump.timeout = {}` in the config file and restart the daemon."


def iso(seconds):
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


@dataclass
class Request:
    path: str
    query: dict
    headers: dict
    body: dict

    def get(self, name, default=""):
        return self.query.get(name, [default])[0]


@dataclass
class Response:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)
    cut: bool = False


@dataclass
class Topic:
    """A question on any of the services. Reply `n` has the text FIX.format(n), counted from 1."""

    number: int
    active: float
    replies: int = 1
    accepted: int | None = None
    tags: tuple = ("pump",)
    category: int = 1
    pinned: bool = False
    is_pull_request: bool = False
    restricted: bool = False
    hidden_reply: int | None = None  # minimized, internal or for one group
    extra: dict = field(default_factory=dict)

    @property
    def title(self):
        return f"Valve {self.number} jams with code E{self.number:04}"

    @property
    def text(self):
        return f"Starting valve {self.number} prints: ValveError: E{self.number:04} jammed. How can I free it?"


class Service:
    def __init__(self):
        self.topics, self.requests, self.clock = {}, [], START
        self._hooks = []
        service = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                url = urlsplit(self.path)
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                response = service._handle(
                    Request(url.path, parse_qs(url.query), self.headers, json.loads(body or "{}"))
                )
                content = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
                self.send_response(response.status)
                for name, value in {"Content-Length": len(content), **response.headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(content[: len(content) // 2] if response.cut else content)

            do_POST = do_GET

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *arguments: None  # a killed client breaks the pipe
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def add(self, count=1, step=60, **fields):
        for _ in range(count):
            self.clock += step
            number = max(self.topics, default=0) + 1
            self.topics[number] = Topic(number, self.clock, **fields)
        return self.topics[number]

    def reply(self, number):
        self.clock += 60
        self.topics[number].replies += 1
        self.topics[number].active = self.clock

    def on(self, path, action, *, after=0, times=1):
        """For requests whose path matches: send a Response in place of the real one, or first call a function."""
        self._hooks.append({"path": path, "action": action, "after": after, "times": times})

    def paths(self, pattern):
        return [request.path for request in self.requests if re.search(pattern, request.path)]

    def _handle(self, request):
        self.requests.append(request)
        for hook in self._hooks:
            if hook["times"] and re.search(hook["path"], request.path):
                hook["after"] -= 1
                if hook["after"] < 0:
                    hook["times"] -= 1
                    if isinstance(hook["action"], Response):
                        return hook["action"]
                    hook["action"]()
        return self.respond(request)


class Discourse(Service):
    kind, listing, site = "discourse", "/latest", "127.0.0.1"
    empty_page = Response({"topic_list": {"topics": [], "more_topics_url": "/latest?page=1"}})
    key, solved_as_list, lists_stream, page_size, muted = None, False, True, 5, ()

    def source(self):
        return self.url, {}

    def respond(self, request):
        if self.key and (request.headers["Api-Key"], request.headers["Api-Username"]) != (self.key, "system"):
            return Response({"errors": ["You need to be logged in to do that."]}, 403)
        if request.path == "/site.json":
            categories = [{"id": 1, "slug": "chat"}, {"id": 2, "slug": "support", "name": "Help"}]
            levels = [{"notification_level": int(it["id"] not in self.muted)} for it in categories]
            return Response({"categories": [it | level for it, level in zip(categories, levels, strict=True)]})
        if request.path.startswith("/latest") and "json" in request.headers["Accept"]:
            return Response(self._list(request))
        found = re.fullmatch(r"/t/(\d+)(/posts)?\.json", request.path)
        if not (topic := found and self.topics.get(int(found[1]))):
            return Response({"errors": ["The requested URL or resource could not be found."]}, 404)
        posts = [self._post(topic, position) for position in range(1, topic.replies + 2)]
        if found[2]:
            wanted = request.query["post_ids[]"][:20]
            return Response({"post_stream": {"posts": [post for post in posts if str(post["id"]) in wanted]}})
        start = (int(request.get("page", 1)) - 1) * 20
        stream = {"stream": [post["id"] for post in posts]} if self.lists_stream else {"isMegaTopic": True}
        mark = {"post_number": topic.accepted + 1, "excerpt": "Set…"} if topic.accepted else None
        solved = {"accepted_answers": [mark] if mark else []} if self.solved_as_list else {"accepted_answer": mark}
        return Response(
            self._summary(topic)
            | solved
            | topic.extra
            | {"post_stream": {"posts": posts[start : start + 20], **stream}}
        )

    def _list(self, request):
        tags, page = set(request.query.get("tags[]", [])), int(request.get("page", 0))
        topics = [it for it in self.topics.values() if request.get("category", str(it.category)) == str(it.category)]
        topics = [it for it in topics if not it.extra and (request.get("category") or it.category not in self.muted)]
        topics = sorted(
            (it for it in topics if not tags or tags & set(it.tags)), key=lambda it: (not it.pinned, -it.active)
        )
        shown = topics[page * self.page_size :][: self.page_size]
        more = (
            {"more_topics_url": f"/latest?no_definitions=true&page={page + 1}"} if len(shown) == self.page_size else {}
        )
        return {"topic_list": {"topics": list(map(self._summary, shown)), **more}}

    def _summary(self, topic):
        return {
            "id": topic.number,
            "slug": "valve",
            "title": topic.title,
            "tags": [{"name": tag} for tag in topic.tags],
            "bumped_at": iso(topic.active),
            "posts_count": topic.replies + 1,
            "pinned": topic.pinned,
            "has_accepted_answer": topic.accepted is not None,
        }

    def _post(self, topic, position):
        text = topic.text if position == 1 else FIX.format(position - 1)
        author = {1: "asker", 2: None}.get(position, f"helper{position}")  # the first reply's user was deleted
        return {
            "id": topic.number * 1000 + position,
            "post_number": position,
            "username": author,
            "cooked": f"<p>{text}</p>",
        }


class StackExchange(Service):
    kind, listing, site = "stackexchange", "/questions$", "garden.stackexchange.com"
    empty_page = Response({"items": [], "has_more": True})
    quota, backoff, page_size = 300, None, 5

    def source(self):
        return "garden", {"base_url": f"{self.url}/2.3"}

    def respond(self, request):
        page = int(request.get("page", 1))
        if self.quota <= 0:
            return self.error(
                502, "throttle_violation", "too many requests from this IP, more requests available in 8000 seconds"
            )
        if page > 25 and not request.get("key"):
            return self.error(403, "access_denied", "page above 25 requires access token or app key")
        if request.get("site", "garden") != "garden":
            return self.error(400, "bad_parameter", f"No site found for name `{request.get('site')}`")
        self.quota -= 1
        _, numbers, answers = [*request.path.partition("/questions")[2].split("/"), "", ""][:3]
        topics = [it for it in self.topics.values() if not numbers or str(it.number) in numbers.split(";")]
        topics = [it for it in topics if set(filter(None, request.get("tagged").split(";"))) <= set(it.tags)]
        topics = sorted((it for it in topics if it.active >= int(request.get("min", 0))), key=lambda it: it.active)
        if answers:
            items = [self._answer(topic, n) for topic in topics for n in range(1, topic.replies + 1)]
        else:
            items = list(map(self._question, topics))
        if request.get("filter") != "withbody":
            items = [{name: value for name, value in item.items() if name != "body"} for item in items]
        size = int(request.get("pagesize", 30)) if numbers else self.page_size
        wrapper = {"items": items[(page - 1) * size :][:size], "has_more": len(items) > page * size}
        wrapper |= {"quota_remaining": self.quota} | ({"backoff": self.backoff} if self.backoff else {})
        self.backoff = None
        return Response(gzip.compress(json.dumps(wrapper).encode()))  # as through a proxy that drops Content-Encoding

    @staticmethod
    def error(number, name, message):
        return Response({"error_id": number, "error_name": name, "error_message": message}, 400)

    def _question(self, topic):
        return {
            "question_id": topic.number,
            "link": f"https://{self.site}/questions/{topic.number}/valve",
            "title": topic.title,
            "body": f"<p>{topic.text}</p>",
            "tags": list(topic.tags),
            "last_activity_date": topic.active,
            "answer_count": topic.replies,
            "owner": {"user_id": 1, "display_name": "asker"},
        } | ({"accepted_answer_id": topic.number * 1000 + topic.accepted} if topic.accepted else {})

    def _answer(self, topic, n):
        return {
            "question_id": topic.number,
            "answer_id": topic.number * 1000 + n,
            "body": f"<p>{FIX.format(n)}</p>",
            "is_accepted": n == topic.accepted,
            "owner": {"user_type": "does_not_exist"},
        }


class GitHub(Service):
    kind, listing, site = "github", "/issues$", "git.example/garden/pump"
    page_size, remaining = 5, 5000

    def __init__(self):
        super().__init__()
        self.discussions = {}
        self.empty_page = Response(
            [], headers={"Link": f'<{self.url}/api/v3/repos/garden/pump/issues?page=2>; rel="next"'}
        )

    def source(self):
        return "garden/pump", {"base_url": self.url}

    def respond(self, request):
        self.remaining -= 1
        if self.remaining < 0:
            limits = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + 3000}
            return Response({"message": "API rate limit exceeded"}, 403, limits)
        if request.path == "/api/graphql" and request.headers["Authorization"]:
            return Response({"data": self._graphql(request.body["query"], request.body["variables"])})
        if request.path == "/api/v3/repos/garden/pump":
            return Response({"has_discussions": bool(self.discussions)})
        found = re.fullmatch(r"/api/v3/repos/garden/pump/issues(?:/(\d+)/comments)?", request.path)
        if not found:
            return Response({"message": "Not Found"}, 404)
        if found[1]:
            topic = self.topics[int(found[1])]
            comments = [{"id": n, "body": FIX.format(n), "user": None} for n in range(1, topic.replies + 1)]
            marks = [{"minimized": {"reason": "spam"} if it["id"] == topic.hidden_reply else None} for it in comments]
            return self._page(request, [it | mark for it, mark in zip(comments, marks, strict=True)])
        assert (request.get("state"), request.get("sort"), request.get("direction")) == ("all", "updated", "asc")
        topics = sorted(
            (it for it in self.topics.values() if iso(it.active) >= request.get("since")), key=lambda it: it.active
        )
        return self._page(request, list(map(self._issue, topics)))

    def _page(self, request, items):
        page = int(request.get("page", 1))
        following = f"{self.url}{request.path}?{urlencode(request.query | {'page': page + 1}, doseq=True)}"
        link = {"Link": f'<{following}>; rel="next"'} if len(items) > page * self.page_size else {}
        return Response(items[(page - 1) * self.page_size :][: self.page_size], headers=link)

    def _issue(self, topic):
        return {
            "html_url": f"https://{self.site}/issues/{topic.number}",
            "number": topic.number,
            "title": topic.title,
            "body": topic.text,
            "user": {"login": "asker"},
            "labels": [{"name": tag} for tag in topic.tags],
            "comments": topic.replies,
            "updated_at": iso(topic.active),
        } | ({"pull_request": {"url": "…"}} if topic.is_pull_request else {})

    def _graphql(self, query, variables):
        """A discussion has seven comments, and its replies hang under the first."""

        def connection(items, after=None):
            end = int(after or 0) + self.page_size
            return {
                "nodes": items[int(after or 0) : end],
                "pageInfo": {"hasNextPage": end < len(items), "endCursor": str(end)},
            }

        def post(topic, n, **fields):
            return {
                "url": f"https://{self.site}/discussions/{topic.number}#discussioncomment-{n}",
                "author": None,
            } | fields

        def replies(topic, after=None):
            posts = [
                post(topic, n, body=FIX.format(n), isAnswer=n == topic.accepted) for n in range(1, topic.replies + 1)
            ]
            return connection(posts, after)

        after = variables.get("after")
        if "discussions(" in query:
            topics = sorted((it for it in self.discussions.values() if it.accepted), key=lambda it: -it.active)
            entries = [{"number": it.number, "updatedAt": iso(it.active)} for it in topics]
            return {"repository": {"discussions": connection(entries, after)}}
        if "node(" in query:
            return {"node": {"replies": replies(self.discussions[int(variables["id"])], after)}}
        if not (topic := self.discussions.get(variables["number"])):
            return {"repository": {"discussion": None}}
        comments = [post(topic, n, id=str(topic.number), body=FIX.format(n)) for n in range(101, 108)]
        comments[0]["replies"] = replies(topic)
        found = {"url": f"https://{self.site}/discussions/{topic.number}", "title": topic.title, "body": topic.text}
        return {"repository": {"discussion": found | {"comments": connection(comments, after)}}}
