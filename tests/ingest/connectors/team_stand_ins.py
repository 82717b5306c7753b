"""Loopback servers for GitLab, Jira, Confluence and Slack. Each holds topics, and wants the token in `key`."""

import base64
import re
import time
from urllib.parse import urlencode

from tests.ingest.connectors.stand_ins import FIX, GitHub, Response, Service, iso


class TeamService(Service):
    key, page_size = "-".join(["garden", "gate", "0042"]), 5

    def __init__(self):
        super().__init__()
        self.clock = int(time.time()) - 300 * 86400

    def number_of(self, thread_id):
        return int(re.search(r"\d+$", thread_id)[0])

    def _replies(self, topic):
        return range(1, topic.replies + 1)


class GitLab(TeamService):
    kind, listing, detail = "gitlab", "/issues$", "/notes$"
    _page = GitHub._page

    def source(self):
        return f"{self.url}/garden/pump", {"token_env": "GARDEN_TOKEN"}

    def respond(self, request):
        if request.headers["PRIVATE-TOKEN"] != self.key:
            return Response({"message": "401 Unauthorized"}, 401)
        path = request.path.removeprefix("/api/v4")
        if number := {"/projects/garden%2Fpump": 7, "/groups/garden": 3}.get(path):
            return Response({"id": number})
        if found := re.fullmatch(r"/projects/7/issues/(\d+)/notes", path):
            topic = self.topics[int(found[1])]
            notes = [self._note(topic, n) for n in [*self._replies(topic), 99]]
            return self._page(request, notes if request.get("sort") == "asc" else notes[::-1])
        if path not in ("/projects/7/issues", "/groups/3/issues"):
            return Response({"message": "404 Not Found"}, 404)
        assert (request.get("order_by"), request.get("sort")) == ("updated_at", "asc") or request.get("per_page") == "1"
        topics = [it for it in self.topics.values() if iso(it.active) >= request.get("updated_after")]
        topics = [it for it in topics if set(filter(None, request.get("labels").split(","))) <= set(it.tags)]
        response = self._page(request, [self._issue(it) for it in sorted(topics, key=lambda it: it.active)])
        response.headers["X-Total"] = len(topics)
        return response

    def _user(self, name):
        links = {"avatar_url": f"{self.url}/{name}.png", "web_url": f"{self.url}/{name}"}
        return {"id": len(name), "name": name.title(), "username": name, "state": "active", **links}

    def _issue(self, topic):
        return {
            "id": 500 + topic.number,
            "iid": topic.number,
            "project_id": 7,
            "state": "closed",
            "milestone": None,
            "title": topic.title,
            "description": topic.text,
            "labels": list(topic.tags),
            "due_date": None,
            "created_at": iso(0),
            "updated_at": iso(topic.active),
            "author": self._user("asker"),
            "assignees": [],
            "user_notes_count": topic.replies,
            "upvotes": 0,
            "downvotes": 0,
            "confidential": topic.restricted,
            "web_url": f"{self.url}/garden/pump/-/issues/{topic.number}",
            **topic.extra,
        }

    def _note(self, topic, n):
        return {
            "id": n,
            "body": "closed" if n == 99 else FIX.format(n),
            "system": n == 99,
            "attachment": None,
            "author": self._user("helper"),
            "created_at": iso(n),
            "updated_at": iso(n),
            "noteable_id": 500 + topic.number,
            "noteable_type": "Issue",
            "confidential": n == topic.hidden_reply,
        }


class Atlassian(TeamService):
    """A bad token counts as none. Cloud takes it with a user name, and Data Center as a bearer token."""

    is_cloud = True

    def _sign_in(self):
        return {"token_env": "GARDEN_TOKEN"} | ({"username": "reader@example.com"} if self.is_cloud else {})

    def _is_known(self, request):
        basic = base64.b64encode(f"reader@example.com:{self.key}".encode()).decode()
        return request.headers["Authorization"] == (f"Basic {basic}" if self.is_cloud else f"Bearer {self.key}")

    def _visible(self, request, query):
        """The topics that the token may see, narrowed by any `id in (...)`."""
        numbers = re.search(r"\bid in \((.*?)\)", query)
        topics = self.topics.values() if self._is_known(request) else []
        return [it for it in topics if not numbers or str(9000 + it.number) in numbers[1].split(", ")]


class JiraCloud(Atlassian):
    kind, listing, detail = "jira", "/search", "/search"

    def source(self):
        return self.url, {"project": ["OPS"]} | self._sign_in()

    def respond(self, request):
        version, _, path = request.path.removeprefix("/rest/api/").partition("/")
        if version == "3" and not self.is_cloud:
            return Response(b"<html>Not found</html>", 404)
        if path == "serverInfo":
            return Response({"version": "10.3.0", "deploymentType": "Cloud" if self.is_cloud else "Server"})
        if path == "myself":
            return Response({"displayName": "Reader"}) if self._is_known(request) else Response(b"Who?", 401)
        if path == "project/OPS" and self._is_known(request):
            return Response({"id": "1", "key": "OPS"})
        if path == ("search/jql" if self.is_cloud else "search"):
            return self._search(request)
        if (found := re.fullmatch(r"issue/OPS-(\d+)", path)) and int(found[1]) in self.topics:
            return Response(self._issue(self.topics[int(found[1])], []))
        if found := re.fullmatch(r"issue/(\d+)/comment", path):
            comments = self._comments(self.topics[int(found[1]) - 9000], request.get("expand") == "properties")
            start = int(request.get("startAt", 0))
            return Response({"startAt": start, "total": len(comments), "comments": comments[start:][:10]})
        return Response({"errorMessages": ["It does not exist."], "errors": {}}, 410 if path == "search" else 404)

    def _search(self, request):
        jql = request.body["jql"]
        if jql.count("ORDER BY") > 1 or "nonsense" in jql:
            return Response({"errorMessages": ["Error in the JQL Query."], "errors": {}}, 400)
        minutes = re.search(r"updated >= -(\d+)m", jql)
        since = time.time() - 60 * int(minutes[1]) if minutes else 0
        topics = [it for it in reversed(self._visible(request, jql)) if it.active >= since]
        start = int(request.body.get("nextPageToken" if self.is_cloud else "startAt", 0))
        issues = [self._issue(it, request.body["fields"]) for it in topics[start:][: self.page_size]]
        if not self.is_cloud:
            return Response({"issues": issues, "startAt": start, "total": len(topics)})
        more = start + self.page_size < len(topics)
        return Response({"issues": issues} | ({"nextPageToken": str(start + self.page_size)} if more else {}))

    def _text(self, text):
        paragraph = {"type": "paragraph", "content": [{"type": "text", "text": text}]}
        return {"type": "doc", "version": 1, "content": [paragraph]} if self.is_cloud else text

    def _comments(self, topic, with_properties=False):
        comments = []
        for n in self._replies(topic):
            comments.append({"id": str(n), "body": self._text(FIX.format(n)), "author": {"displayName": "Helper"}})
            if self.is_cloud:
                comments[-1]["jsdPublic"] = n != topic.hidden_reply
            elif with_properties:
                mark = {"key": "sd.public.comment", "value": {"internal": n == topic.hidden_reply}}
                comments[-1]["properties"] = [mark]
        return comments

    def _issue(self, topic, wanted):
        fields = {
            "summary": topic.title,
            "description": self._text(topic.text),
            "updated": iso(topic.active).replace("Z", ".000+0000"),
            "resolution": {"name": "Fixed"},
            "security": {"name": "Staff"} if topic.restricted else None,
            "comment": {"comments": self._comments(topic)[: 20 if self.is_cloud else None], "total": topic.replies},
        }
        key = topic.extra.get("key", f"OPS-{topic.number}")
        return {"id": str(9000 + topic.number), "key": key, "fields": {it: fields[it] for it in wanted if it in fields}}


class JiraDataCenter(JiraCloud):
    is_cloud = False


class ConfluenceCloud(Atlassian):
    """A page's version is its number of replies, and it holds the last one's fix. `extra["under"]`: its ancestors."""

    kind, listing, detail, context = "confluence", "/search", "/search", "/wiki"
    restricted_folder = 77

    def source(self):
        return self.url + self.context, {"space": ["OPS"]} | self._sign_in()

    def number_of(self, thread_id):
        return int(re.search(r":(\d+)", thread_id)[1]) - 9000

    def respond(self, request):
        path = request.path.removeprefix(f"{self.context}/rest/api/")
        if path == "user/current":
            return Response({"type": "known" if self._is_known(request) else "anonymous", "displayName": "Reader"})
        if found := re.fullmatch(r"content/(\d+)/restriction/byOperation/read", path):
            topic = self.topics.get(int(found[1]) - 9000)
            return Response(self._restriction(topic.restricted if topic else int(found[1]) == self.restricted_folder))
        if path != "content/search":
            return Response({"message": "No content"}, 404)
        cql, position = request.get("cql"), "cursor" if self.is_cloud else "start"
        labels = re.search(r"label in \((.*?)\)", cql)
        topics = [it for it in self._visible(request, cql) if not labels or any(f'"{t}"' in labels[1] for t in it.tags)]
        pages = [self._content(it, request.get("expand")) for it in topics if '"OPS"' in cql]
        if cql == 'space = "OPS"' and self._is_known(request):
            pages = [{"id": "1", "type": "page", "status": "current", "title": "Home"}]
        start = int(request.get(position, 0))
        shown, following = pages[start:][: self.page_size], urlencode({"cql": cql, position: start + self.page_size})
        more = {"next": f"/rest/api/content/search?{following}"} if start + self.page_size < len(pages) else {}
        return Response({"results": shown, "size": len(shown), "_links": {"base": self.url + self.context, **more}})

    def _restriction(self, is_restricted):
        groups = [{"type": "group", "name": "staff", "id": "1"}] * is_restricted
        who = {"user": {"results": []}, "group": {"results": groups, "start": 0, "limit": 200, "size": len(groups)}}
        return {"operation": "read", "restrictions": who, "_expandable": {}, "_links": {}}

    def _content(self, topic, expand):
        code = '<ac:structured-macro ac:name="code"><ac:plain-text-body><![CDATA[{}]]></ac:plain-text-body></ac:structured-macro>'  # noqa: E501
        storage = f"<h2>Problem</h2>{code.format(topic.text)}<h2>Solution</h2><p>{FIX.format(topic.replies)}</p>"
        labels = [{"prefix": "global", "name": tag, "id": tag, "label": tag} for tag in topic.tags]
        parts = {
            "version": {"number": topic.replies, "when": iso(topic.active), "minorEdit": False},
            "ancestors": [{"id": str(it), "type": "page", "status": "current"} for it in topic.extra.get("under", [])],
            "metadata": {"labels": {"results": labels, "size": len(labels)}},
            "restrictions": {"read": self._restriction(topic.restricted)},
            "body": {"storage": {"value": topic.extra.get("storage", storage), "representation": "storage"}},
        }
        page = {"id": str(9000 + topic.number), "type": "page", "status": "current", "title": topic.title}
        asked = {name.partition(".")[0] for name in expand.split(",")}
        return (
            page | {"_links": {"webui": f"/spaces/OPS/pages/{page['id']}"}} | {it: parts[it] for it in asked & {*parts}}
        )


class ConfluenceDataCenter(ConfluenceCloud):
    is_cloud, context = False, "/confluence"


class Slack(TeamService):
    """Topic `n` is a thread that began `n` hours after the channel. It has a check mark unless `extra` says not."""

    kind, listing, detail = "slack", "history", "replies"

    def __init__(self):
        super().__init__()
        self.began, self.hidden_before = self.clock, 0
        self.channel = {"id": "C0000001", "name": "help", "is_member": True, "is_private": False}

    def source(self):
        return "#help", {"token_env": "GARDEN_TOKEN", "base_url": f"{self.url}/api"}

    def number_of(self, thread_id):
        return (int(float(thread_id.rpartition("/")[2])) - self.began) // 3600

    def respond(self, request):
        if request.headers["Authorization"] != f"Bearer {self.key}":
            return Response({"ok": False, "error": "invalid_auth"})
        reply = getattr(self, "_" + request.path.rpartition(".")[2])(request)
        return Response({"ok": "error" not in reply} | reply)

    def _test(self, request):
        return {"team": "Garden", "team_id": "T1"}

    def _info(self, request):
        if user := request.get("user"):
            return {"user": {"id": user, "profile": {"display_name": {"U1": "asker"}.get(user, "helper")}}}
        return {"channel": self.channel} if request.get("channel") == "C0000001" else {"error": "channel_not_found"}

    def _list(self, request):
        others = [{"id": f"C000010{n}", "name": f"other-{n}"} for n in range(6)]
        is_listed = not self.channel["is_private"] or "private_channel" in request.get("types")
        return self._page(request, "channels", others + [self.channel] * is_listed)

    def _history(self, request):
        joined = {"type": "message", "subtype": "channel_join", "user": "U1", "ts": f"{self.began}.000100"}
        oldest, latest = max(float(request.get("oldest", 0)), self.hidden_before), float(request.get("latest", "inf"))
        messages = [joined, *(self._thread(topic)[0] for topic in self.topics.values())]
        messages = messages if request.get("oldest") and not request.get("latest") else messages[::-1]
        return self._page(request, "messages", [it for it in messages if oldest < float(it["ts"]) < latest])

    def _replies(self, request):
        opening, *replies = self._thread(self.topics[self.number_of(request.get("ts"))])
        page = self._page(request, "messages", replies)
        return page | {"messages": [opening, *page["messages"]]}

    def _thread(self, topic):
        second, check = self.began + 3600 * topic.number, [{"name": "white_check_mark", "count": 1, "users": ["U1"]}]
        posts = [{"user": "U2", "text": FIX.format(n)} for n in range(1, topic.replies + 1)]
        posts += [{"user": "U1", "text": thanks}] if (thanks := topic.extra.get("thanks")) else []
        if topic.accepted:
            posts[topic.accepted - 1]["reactions"] = check
        opening = {"user": "U1", "text": topic.text, "reply_count": len(posts), "reactions": check}
        opening |= {"latest_reply": f"{second + len(posts)}.000100"} | topic.extra.get("opening", {})
        common = {"type": "message", "thread_ts": f"{second}.000100"}
        return [common | post | {"ts": f"{second + n}.000100"} for n, post in enumerate([opening, *posts])]

    def _page(self, request, name, items):
        end = int(request.get("cursor", 0)) + self.page_size
        following = str(end) if end < len(items) else ""
        return {name: items[end - self.page_size : end], "response_metadata": {"next_cursor": following}}
