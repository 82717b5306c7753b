"""Jira issues, one or a search result, from version 2 or 3 of the REST API."""

from collections.abc import Iterator
from html import escape
from typing import Any

from fixbase.ingest.inputs import InputFile, ReadOptions
from fixbase.ingest.limits import MAX_ID_CHARS, check_replies
from fixbase.ingest.readers.service_json import (
    Item,
    Json,
    as_int,
    as_object,
    as_objects,
    as_text,
    keys_in,
    names,
    read_documents,
    site_of,
    thread_id,
    walk,
    web_url,
)
from fixbase.ingest.threads import Answer, Notice, Skipped, Thread

MAX_DEPTH = 50
_TAGS = {
    "paragraph": "p",
    "heading": "h3",
    "blockquote": "blockquote",
    "bulletList": "ul",
    "orderedList": "ol",
    "listItem": "li",
    "taskList": "ul",
    "taskItem": "li",
    "table": "table",
    "tableRow": "tr",
    "tableHeader": "th",
    "tableCell": "td",
    "code": "code",
    "strong": "strong",
    "em": "em",
    "strike": "del",
}


def recognises(file: InputFile) -> bool:
    keys = keys_in(file)
    return {"key", "fields"} <= keys and bool(keys & {"summary", "issuetype", "statusCategory"})


def read(file: InputFile, options: ReadOptions) -> Iterator[Item]:
    def convert(document: Any) -> Iterator[Item]:
        for issue in walk(document, lambda value: "key" in value and isinstance(value.get("fields"), dict)):
            yield from _read_issue(issue, f"{file.place}: {as_text(issue['key'])}")

    return read_documents(file, convert, "holds no Jira issue")


def _read_issue(issue: Json, place: str) -> Iterator[Item]:
    fields, key = issue["fields"], as_text(issue["key"])[:MAX_ID_CHARS]
    title = as_text(fields.get("summary"))
    if not title.strip():
        yield Skipped(place, "has no summary; export it with the fields summary, description and comment")
        return
    api = web_url(issue.get("self"))
    site, url = site_of(api) or "jira", api and f"{api.partition('/rest/')[0]}/browse/{key}"
    page = as_object(fields.get("comment"))
    comments = as_objects(page.get("comments"))
    check_replies(comments)
    texts = [fields.get("description"), fields.get("environment"), *(comment.get("body") for comment in comments)]
    # Version 3 gives documents as trees, version 2 as wiki markup.
    as_html = any(isinstance(text, dict) for text in texts)
    description, environment, *bodies = (_render(text) if as_html else as_text(text) for text in texts)
    reporter = as_object(fields.get("reporter") or fields.get("creator"))
    answers = []
    for comment, body in zip(comments, bodies, strict=True):
        # A comment for one role, or an agent's internal note, was not written for everyone who can read the issue.
        if comment.get("visibility") or comment.get("jsdPublic") is False:
            continue
        author, number = as_object(comment.get("author")), as_text(comment.get("id"))
        answers.append(
            Answer(
                id=number or None,
                body=body,
                url=f"{url}?focusedCommentId={number}" if url and number else url,
                author=_name(author),
                by_asker=bool(_account(author)) and _account(author) == _account(reporter),
                is_bot=author.get("accountType") == "app",
                created=as_text(comment.get("created")) or None,
            )
        )
    yield Thread(
        id=thread_id(site, key),
        url=url,
        site=site,
        title=title,
        body=f"{description}\n\nEnvironment:\n{environment}" if environment.strip() else description,
        format="html" if as_html else "jira",
        kind="ticket",
        resolution=as_text(as_object(fields.get("resolution")).get("name")) or None,
        tags=list(dict.fromkeys(names(fields.get("labels")) + names(fields.get("components")))),
        score=as_int(as_object(fields.get("votes")).get("votes")),
        created=as_text(fields.get("created")) or None,
        author=_name(reporter),
        duplicate_of=[original for key in _originals(fields) if (original := thread_id(site, key))],
        answers=answers,
    )
    if len(answers) < len(comments):
        yield Notice(place, f"{len(comments) - len(answers)} restricted comments were left out")
    if len(comments) < (as_int(page.get("total")) or 0):
        yield Notice(place, f"holds {len(comments)} of the issue's {page['total']} comments")


def _name(user: Json) -> str | None:
    return as_text(user.get("displayName") or user.get("name")).strip() or None


def _account(user: Json) -> str:
    return as_text(user.get("accountId") or user.get("key") or user.get("name") or user.get("displayName"))


def _originals(fields: Json) -> Iterator[Any]:
    for link in as_objects(fields.get("issuelinks")):
        if as_text(as_object(link.get("type")).get("name")).lower().startswith("duplicate"):
            yield as_object(link.get("outwardIssue")).get("key")


def _render(node: Any, depth: int = 0) -> str:
    """Atlassian Document Format as HTML."""
    if not isinstance(node, dict):
        return escape(as_text(node)).replace("\n", "<br>")
    kind, attributes = as_text(node.get("type")), as_object(node.get("attrs"))
    if kind == "hardBreak":
        return "<br>"
    if kind == "codeBlock" or depth > MAX_DEPTH:
        code = "".join(as_text(leaf["text"]) for leaf in walk(node, lambda value: "text" in value))
        language = escape(as_text(attributes.get("language")))
        marker = f' class="language-{language}"' if language else ""
        return f"<pre><code{marker}>{escape(code)}</code></pre>"
    content = escape(as_text(node.get("text") or attributes.get("text") or attributes.get("url")))
    content += "".join(_render(child, depth + 1) for child in as_objects(node.get("content")))
    for mark in [*as_objects(node.get("marks"))[: len(_TAGS)], node]:
        if tag := _TAGS.get(as_text(mark.get("type"))):
            content = f"<{tag}>{content}</{tag}>"
        elif link := web_url(as_object(mark.get("attrs")).get("href")):
            content = f'<a href="{escape(link)}">{content}</a>'
    return content
