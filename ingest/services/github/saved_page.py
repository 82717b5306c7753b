"""GitHub issue and discussion pages, in the older server-drawn layout and the newer one that carries its data."""

import re

from fixbase.ingest.readers.html_page.page import (
    HtmlPage,
    Node,
    ancestors,
    attribute,
    has_class,
    number_in,
    select,
    text_of,
)
from fixbase.ingest.readers.service_json import Item, Json, as_text, embedded, walk
from fixbase.ingest.services.github import reader
from fixbase.ingest.threads import Skipped

_POST = "[data-testid=issue-body], .react-issue-comment, .timeline-comment, .js-nested-comment"
_BODY = ".js-comment-body, .comment-body, [data-testid=markdown-body]"
_AUTHOR = (
    "a.author, [data-testid=issue-body-header-author], a[data-testid=avatar-link], .timeline-comment-header-text a"
)
_PERMALINK = re.compile(r"(?:issue|discussion)comment-\d+$")


def read(page: HtmlPage) -> list[Item]:
    address = reader.THREAD_URL.match(page.url or "")
    if not address:
        return []
    issues = [issue for issue in (_carried(page, address[5]), _drawn(page, address[0])) if issue]
    if not issues:
        return []
    if address[4] == "pull":
        return [Skipped(page.place, "a pull request, which is not a question")]
    # The data holds Markdown as it was written, but not the comments that were loaded later.
    fullest = max(issues, key=lambda issue: len(issue["comments"]))
    thread = reader.to_thread(fullest | {"url": address[0]}, [])
    return [thread] if thread else []


def _carried(page: HtmlPage, number: str) -> Json | None:
    for script in select(page.root, 'script[data-target="react-app.embeddedData"]'):
        for issue in walk(embedded(script.text()), lambda value: "frontTimelineItems" in value and "body" in value):
            if as_text(issue.get("number", number)) == number:
                events = [
                    *reader.nodes(issue["frontTimelineItems"]),
                    *reader.nodes(issue.get("backTimelineItems")),
                ]
                return issue | {"comments": [event for event in events if event.get("__typename") == "IssueComment"]}
    return None


def _drawn(page: HtmlPage, url: str) -> Json | None:
    """The page's posts in the shape that the GraphQL API gives them."""
    holders = {node.mem_id for node in select(page.root, _POST)}
    posts: dict[int, Json] = {}
    # A comment box holds an empty preview, and a hidden comment is one that moderators folded away.
    within = ", ".join(f"{outer} {body}" for outer in ("form", ".minimized-comment") for body in _BODY.split(", "))
    hidden = {node.mem_id for node in select(page.root, within)}
    for body in select(page.root, _BODY):
        holder = next((node for node in ancestors(body) if node.mem_id in holders), None)
        if holder is not None and body.mem_id not in hidden and holder.mem_id not in posts:
            posts[holder.mem_id] = _post(page, url, holder, body)
    if not posts:
        return None
    first, *comments = posts.values()
    labels = select(page.root, ".js-issue-labels .IssueLabel, [data-testid=issue-labels] a span[class*=Text]")
    return first | {
        "title": text_of(page.root, "[data-testid=issue-title], .js-issue-title"),
        "labels": [text_of(label) for label in labels],
        "comments": comments,
    }


def _post(page: HtmlPage, url: str, holder: Node, body: Node) -> Json:
    around = [name for node in ancestors(body) if (name := node.id)]
    outer = [name for name in around if _PERMALINK.match(name)]
    anchors = outer or [node.id or "" for node in select(holder, "[id*=comment-]") if _PERMALINK.match(node.id or "")]
    parents = [re.search(r"child-comments-discussioncomment-(\d+)", name) for name in around]
    author = holder.css_first(_AUTHOR)
    is_app = author is not None and "/apps/" in (author.attributes.get("href") or "")
    upvotes = text_of(holder, ".js-default-vote-count")
    return {
        "url": f"{url}#{anchors[0]}" if anchors else None,
        "bodyHTML": page.body(body),
        "author": {"login": text_of(author), "is_bot": is_app},
        "createdAt": attribute(holder, "relative-time", "datetime"),
        "isAnswer": has_class(holder, "timeline-chosen-answer"),
        "replyTo": {"id": next((parent[1] for parent in parents if parent), None)},
        "upvoteCount": number_in(upvotes or text_of(holder, "button[value^=THUMBS_UP], button[aria-label^='👍']")),
    }
