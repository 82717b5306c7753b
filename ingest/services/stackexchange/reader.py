"""Questions and answers as the Stack Exchange API returns them."""

import html
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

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
    site_of,
    thread_id,
    walk,
    web_url,
)
from fixbase.ingest.threads import Answer, Notice, Skipped, Thread

_PUBLIC_SITES = (
    ".stackoverflow.com",
    ".stackexchange.com",
    ".serverfault.com",
    ".superuser.com",
    ".askubuntu.com",
    ".mathoverflow.net",
    ".stackapps.com",
)


def recognises(file: InputFile) -> bool:
    keys = keys_in(file)
    posts = "question_id" in keys and keys & {"creation_date", "last_activity_date", "is_answered", "is_accepted"}
    return bool(posts) or {"items", "quota_remaining"} <= keys or {"error_id", "error_name"} <= keys


def read(file: InputFile, options: ReadOptions) -> Iterator[Item]:
    # Answers come from a call of their own, so they may lie anywhere in the file.
    questions: dict[tuple[str, str], Json] = {}  # pages may overlap
    answers: dict[str, list[Json]] = {}
    for document in documents(file):
        if isinstance(document, Skipped):
            yield document
            if not questions:
                return
        for post in walk(document, lambda value: "question_id" in value and "question" not in value):
            if "answer_id" in post:
                answers.setdefault(as_text(post["question_id"]), []).append(post)
            else:
                questions[as_text(post["question_id"]), as_text(post.get("link"))] = post
    threads = [to_thread(question, answers.pop(number, [])) for (number, _), question in questions.items()]
    kept = [thread for thread in threads if thread]
    yield from kept
    if not questions:
        yield Skipped(file.place, "a Stack Exchange reply that holds no questions; save one from /questions")
    if len(kept) < len(threads):
        yield Skipped(file.place, f"{len(threads) - len(kept)} questions have neither a title nor a body")
    if bare := sum(not thread.body for thread in kept):
        yield Notice(file.place, f"{bare} questions have a title only; call the API with filter=withbody")


def site_name(link: str | None) -> str | None:
    """The host, and for a team also its name: every team numbers its questions from 1."""
    path = urlsplit(link).path.split("/") if link else []
    team = f"/c/{path[2]}" if len(path) > 2 and path[1] == "c" else ""
    return f"{site_of(link)}{team}" if link else None


def licence_on(day: str | None, site: str | None) -> str | None:
    """The licence of a public site's posts, by the ISO date on which they were written."""
    if not day or not site or not f".{site}".endswith(_PUBLIC_SITES):
        return None
    return "CC BY-SA 2.5" if day < "2011-04-08" else "CC BY-SA 3.0" if day < "2018-05-02" else "CC BY-SA 4.0"


def to_thread(question: Json, answers: list[Json]) -> Thread | None:
    """`answers` join any that the question holds itself. None if the question has no text."""
    posts = {as_text(post.get("answer_id")): post for post in as_objects(question.get("answers")) + answers}
    check_replies(posts)
    as_html = all(post.get("body") or not post.get("body_markdown") for post in [question, *posts.values()])
    url = web_url(question.get("link"))
    site, title = site_name(url), html.unescape(as_text(question.get("title")))
    fields = _post_fields(question, site, as_html)
    if not (title.strip() or fields["body"].strip()):
        return None
    asker = as_object(question.get("owner")).get("user_id")
    root = url.partition("/questions/")[0] if url and "/questions/" in url else None
    originals = as_objects(as_object(question.get("closed_details")).get("original_questions"))
    return Thread(
        id=thread_id(site, question.get("question_id")),
        url=url,
        site=site,
        title=title,
        format="html" if as_html else "markdown",
        kind="qa",
        tags=[html.unescape(tag) for tag in names(question.get("tags"))],
        duplicate_of=[found for original in originals if (found := thread_id(site, original.get("question_id")))],
        answers=[
            Answer(
                id=number or None,
                url=f"{root}/a/{number}" if root and number else None,
                accepted=post.get("is_accepted") is True or number == as_text(question.get("accepted_answer_id", -1)),
                by_asker=asker is not None and as_object(post.get("owner")).get("user_id") == asker,
                **_post_fields(post, site, as_html),
            )
            for number, post in posts.items()
        ],
        **fields,
    )


def _post_fields(post: Json, site: str | None, as_html: bool) -> Json:
    owner, created = as_object(post.get("owner")), _iso_time(post.get("creation_date"))
    markdown = "" if as_html else html.unescape(as_text(post.get("body_markdown")))
    return {
        "body": markdown or as_text(post.get("body")),
        "score": as_int(post.get("score")),
        "created": created,
        "author": html.unescape(as_text(owner.get("display_name"))) or None,
        "author_url": web_url(owner.get("link")),
        "licence": as_text(post.get("content_license")) or licence_on(created, site),
    }


def _iso_time(value: Any) -> str | None:
    count = as_int(value)
    if count is None or not 0 <= count < 10**13:
        return None
    seconds = count if count < 10**10 else count // 1000  # some clients save milliseconds
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
