"""GitHub issues and discussions, from the REST API, the GraphQL API or the `gh` command."""

import re
from collections.abc import Iterator
from typing import Any

from fixbase.ingest.inputs import InputFile, ReadOptions
from fixbase.ingest.limits import check_replies
from fixbase.ingest.readers.service_json import (
    Item,
    Json,
    as_int,
    as_object,
    as_objects,
    as_text,
    documents,
    keys_in,
    names,
    read_documents,
    thread_id,
    walk,
    web_url,
)
from fixbase.ingest.threads import Answer, Notice, Skipped, Thread

THREAD_URL = re.compile(r"(https?://([^/?#]+))/([^/?#]+/[^/?#]+)/(issues|discussions|pull)/(\d+)")
_FILE_PAIRS = ((".issue.json", ".comments.json"), ("-main.json", "-comments.json"), (".json", ".comments.json"))
_VOTES = {"+1": 1, "thumbs_up": 1, "heart": 1, "hooray": 1, "rocket": 1, "-1": -1, "thumbs_down": -1}
_DUPLICATE = re.compile(r"\s{0,9}duplicate of #(\d{1,12})\b", re.IGNORECASE)
_RENDERED = re.compile(r'<\w{1,10} dir="auto"')


def recognises(file: InputFile) -> bool:
    keys = keys_in(file)
    rest = "html_url" in keys and ("issue_url" in keys or {"number", "title"} <= keys)
    graphql = {"title", "body"} <= keys or {"title", "bodyHTML"} <= keys
    named = bool(re.search(r'"url"\s{0,8}:\s{0,8}"[^"]{1,300}/(?:issues|discussions)/\d', file.head))
    return rest or (graphql and bool(keys & {"createdAt", "login"}) and (named or "number" in keys))


def read(file: InputFile, options: ReadOptions) -> Iterator[Item]:
    if "title" not in keys_in(file):
        issue = _sibling(file, [(comments, issue) for issue, comments in _FILE_PAIRS])
        reason = f"read with {issue.name}" if issue else "to read them, put NAME.issue.json beside NAME.comments.json"
        yield Skipped(file.place, f"the comments of a GitHub issue: {reason}")
        return
    beside: dict[str, list[Json]] = {}
    companion = _sibling(file, list(_FILE_PAIRS))
    for document in documents(companion) if companion else ():
        if isinstance(document, Skipped):
            yield document
        for comment in walk(document, lambda value: "body" in value):
            address = THREAD_URL.match(_url(comment) or "")
            beside.setdefault(address[5] if address else "", []).append(comment)
    pull_requests = incomplete = 0
    joined: set[str | None] = set()

    def convert(document: Any) -> Iterator[Item]:
        nonlocal pull_requests, incomplete
        for issue in walk(document, lambda value: "title" in value and bool(value.keys() & {"body", "bodyHTML"})):
            if _url(issue) in joined:  # pages overlap, and this copy would come without the comments
                continue
            if comments := beside.pop(as_text(issue.get("number")), None) or beside.pop("", []):
                joined.update({_url(issue)} - {None})
            if is_pull_request(issue):
                pull_requests += 1
            elif thread := to_thread(issue, comments):
                incomplete += not comments and (as_int(issue.get("comments")) or 0) > 0
                yield thread

    nothing = Skipped(file.place, "holds no GitHub issue or discussion")
    for item in read_documents(file, convert, nothing.reason):
        if not (pull_requests and item == nothing):
            yield item
    if pull_requests:
        yield Skipped(file.place, f"pull requests are not questions: {pull_requests} left out")
    if incomplete:
        remedy = "`fixbase source add github OWNER/REPO` fetches them"
        yield Notice(file.place, f"the comments of {incomplete} issues are not in the file; {remedy}")


def is_pull_request(issue: Json) -> bool:
    address = THREAD_URL.match(_url(issue) or "")
    return bool(issue.get("pull_request")) or bool(address and address[4] == "pull")


def nodes(connection: Any) -> list[Json]:
    """The members of a plain list or of a GraphQL connection."""
    if not isinstance(connection, dict):
        return as_objects(connection)
    edges = [edge.get("node") for edge in as_objects(connection.get("edges"))]
    return as_objects(connection.get("nodes")) or as_objects(edges)


def to_thread(issue: Json, comments: list[Json]) -> Thread | None:
    """An issue or a discussion. `comments` join any that it holds itself. None if it has no text."""
    url = _url(issue)
    address = THREAD_URL.match(url or "")
    root, site = (address[1], f"{address[2].removeprefix('www.')}/{address[3]}") if address else (None, None)
    # Some exports hold rendered HTML under the name that the API uses for Markdown.
    as_html = "body" not in issue or bool(_RENDERED.search(as_text(issue["body"])[:2000]))
    title, fields = as_text(issue.get("title")), _post_fields(issue, root, as_html)
    if not (title.strip() or fields["body"].strip()):
        return None
    chosen = as_object(issue.get("answer"))
    answers: dict[tuple[str, ...], Answer] = {}
    replies = list(_with_replies([*nodes(issue.get("comments")), *comments, *([chosen] if chosen else [])]))
    check_replies(replies)
    for comment, parent in replies:
        if comment.get("isMinimized") or comment.get("isHidden") or comment.get("minimized") not in (None, False):
            continue
        post = _post_fields(comment, root, as_html)
        answer = Answer(
            id=_comment_id(comment),
            url=_url(comment) or url,
            by_asker=post["author"] not in (None, "ghost") and post["author"] == fields["author"],
            is_bot=_is_bot(comment),
            reply_to=_comment_id(parent),
            **post,
        )
        # The chosen answer is given twice, and not always with an id.
        answer = answers.setdefault((answer.author or "", answer.created or "", answer.body), answer)
        answer.accepted = answer.accepted or comment is chosen or comment.get("isAnswer") is True
    originals = [found[1] for answer in answers.values() if (found := _DUPLICATE.match(answer.body))]
    labels = issue.get("labels")
    return Thread(
        id=thread_id(site, address[5] if address else issue.get("number")),
        url=url,
        site=site,
        title=title,
        format="html" if as_html else "markdown",
        kind="forum" if "/discussions/" in (url or "") else "tracker",
        tags=names(nodes(labels) or labels),
        duplicate_of=[f"{site}:{number}" for number in dict.fromkeys(originals) if site],
        answers=list(answers.values()),
        **fields,
    )


def _sibling(file: InputFile, pairs: list[tuple[str, str]]) -> InputFile | None:
    wanted = (file.name[: -len(own)] + other for own, other in pairs if file.name.lower().endswith(own))
    return next(filter(None, map(file.sibling, wanted)), None)


def _with_replies(comments: list[Json]) -> Iterator[tuple[Json, Json]]:
    for comment in comments:
        yield comment, as_object(comment.get("replyTo"))
        for reply in nodes(comment.get("replies")):
            yield reply, comment


def _url(post: Json) -> str | None:
    return web_url(post.get("html_url") or post.get("url"))


def _comment_id(comment: Json) -> str | None:
    """The number in its permalink, which is the same in every form of the comment."""
    number = re.search(r"comment-(\d{1,18})$", _url(comment) or "")
    return number[1] if number else as_text(comment.get("databaseId") or comment.get("id")) or None


def _user(post: Json) -> Json:
    return as_object(post.get("user") or post.get("author"))


def _is_bot(post: Json) -> bool:
    user = _user(post)
    marked = "Bot" in (user.get("type"), user.get("__typename")) or user.get("is_bot") is True
    return marked or as_text(user.get("login")).endswith("[bot]")


def _post_fields(post: Json, root: str | None, as_html: bool) -> Json:
    user = _user(post)
    login = as_text(user.get("login") or user.get("name"))
    return {
        "body": as_text((as_html and post.get("bodyHTML")) or post.get("body")),
        "score": _score(post),
        "created": as_text(post.get("created_at") or post.get("createdAt")) or None,
        "author": login or None,
        "author_url": web_url(user.get("html_url")) or (f"{root}/{login}" if root and login else None),
    }


def _score(post: Json) -> int | None:
    if (upvotes := as_int(post.get("upvoteCount", post.get("upvotes")))) is not None:
        return upvotes
    counts = dict(as_object(post.get("reactions")))
    for group in as_objects(post.get("reactionGroups")):
        people = as_object(group.get("reactors") or group.get("users"))
        counts[as_text(group.get("content")).lower()] = people.get("totalCount")
    return sum(weight * (as_int(counts.get(name)) or 0) for name, weight in _VOTES.items()) if counts else None
