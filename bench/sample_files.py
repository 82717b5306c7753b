"""A small valid file for every reader. `python -m bench.sample_files DIR` writes them out."""

import bz2
import gzip
import html
import io
import json
import lzma
import sys
import tarfile
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import openpyxl
import py7zr

TITLE = "Pump daemon exits at start"
ERROR = "pumpd: error: cannot bind /run/pump.sock: Address already in use"
QUESTION = "Since the upgrade the café's pump daemon exits at once. How do I get it to start?"
FIX = "An old copy still holds the socket. Stop it, delete the stale lock file, and start the daemon again."
WHEN = "2024-03-14T10:00:00Z"
_ASKED, _FIXED = f"<p>{QUESTION}</p><pre><code>{ERROR}</code></pre>", f"<p>{FIX}</p>"
_MARKDOWN = f"{QUESTION}\n\n```\n{ERROR}\n```"
_ROWS: list[list[Any]] = [
    ["id", "problem", "error", "solution", "tags", "score", "created"],
    [1, TITLE, ERROR, FIX, "pump, linux", 1204, "2024-03-14"],
    [2, "Valve is stuck in the café", "valve: timed out", "Oil it,\nthen wait.", "valve", 3, "2024-03-15"],
]


def samples() -> dict[str, bytes]:
    texts = _notes_and_tables() | _services() | _pages() | {"list.mbox": _mailbox(), "Posts.xml": _dump()}
    files = {name: text.encode() for name, text in texts.items()}
    members = {f"docs/{name}": files[name] for name in ("note.md", "table.csv")}
    export = {
        "channels.json": b'[{"id": "C0000001", "name": "help"}]',
        "users.json": b'[{"id": "U1", "name": "maple", "profile": {"display_name": "Maple"}}]',
        "help/2024-03-14.json": files["2024-03-14.json"],
    }
    return files | {
        "table.xlsx": workbook(_ROWS),
        "slack.zip": zipped(export),
        "docs.zip": zipped(members),
        "docs.tar": tarred(members),
        "docs.7z": seven_zipped(members),
        "docs.tar.gz": gzip.compress(tarred(members), mtime=0),
        "note.md.bz2": bz2.compress(files["note.md"]),
        "note.md.xz": lzma.compress(files["note.md"]),
    }


def zipped(members: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def unzipped(data: bytes) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def tarred(members: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, data in members.items():
            header = tarfile.TarInfo(name)
            header.size = len(data)
            archive.addfile(header, io.BytesIO(data))
    return buffer.getvalue()


def seven_zipped(members: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with py7zr.SevenZipFile(buffer, "w", filters=[{"id": py7zr.FILTER_LZMA2, "preset": 1}]) as archive:
        archive.set_encoded_header_mode(False)
        for name, data in members.items():
            archive.writestr(data, name)
    return buffer.getvalue()


def workbook(rows: list[list[Any]]) -> bytes:
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.worksheets[0].append(row)
    book.save(buffer)
    return buffer.getvalue()


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _notes_and_tables() -> dict[str, str]:
    thread = {"id": 1, "title": TITLE, "body": _MARKDOWN, "created": WHEN, "answers": [{"body": FIX, "score": 2}]}
    return {
        "note.md": f"---\ntitle: {TITLE}\ntags: [pump]\ncreated: 2024-03-14\n---\n## Problem\n\n{QUESTION}\n\n"
        f"## Error\n\n```\n{ERROR}\n```\n\n## Fix\n\n{FIX}\n",
        "faq.md": f"# Troubleshooting\n\n## Cannot start the pump\n\n```\n{ERROR}\n```\n\n{FIX}\n\n## Known issues\n\n"
        "| Problem | Fix |\n|---|---|\n| The café's valve is stuck | Oil it |\n",
        "table.csv": "".join(
            ",".join(f'"{cell}"' if "," in str(cell) else str(cell) for cell in row) + "\n" for row in _ROWS
        ),
        "threads.jsonl": f"{_json(thread)}\n{_json(thread | {'id': 2, 'title': 'Valve is stuck'})}\n",
        "page.txt": f"{TITLE}\n\nAsked by maple on 14 March 2024\n\n{QUESTION}\n\n{ERROR}\n\n1 Answer\n\n"
        f"Answered by birch on 15 March 2024\n\n{FIX}\n",
    }


def _topic() -> dict[str, Any]:
    post = {"created_at": WHEN, "avatar_template": "/user_avatar/forum.example/maple/{size}/1.png"}
    posts = [
        post | {"post_number": 1, "username": "maple", "cooked": _ASKED},
        post | {"post_number": 2, "username": "birch", "cooked": _FIXED, "actions_summary": [{"id": 2, "count": 3}]},
    ]
    return {"id": 7, "title": TITLE, "post_stream": {"posts": posts}, "accepted_answer": {"post_number": 2}}


def _services() -> dict[str, str]:
    issue = {"html_url": "https://github.example/farm/pump/issues/7", "number": 7, "title": TITLE, "body": _MARKDOWN}
    comment = {"body": FIX, "user": {"login": "birch"}, "reactions": {"+1": 2}, "created_at": WHEN}
    question = {"question_id": 7, "title": TITLE, "body": _ASKED, "link": "https://superuser.com/questions/7/pump"}
    answer = {"answer_id": 8, "body": _FIXED, "is_accepted": True, "owner": {"display_name": "birch", "user_id": 2}}
    words = {"type": "text", "text": FIX, "marks": [{"type": "link", "attrs": {"href": "https://wiki.example/a"}}]}
    remark = {"id": "8", "body": {"type": "doc", "content": [{"type": "paragraph", "content": [words]}]}}
    fields = {"summary": TITLE, "description": QUESTION, "comment": {"comments": [remark], "total": 1}}
    message = {"type": "message", "user": "U1", "ts": "1710410400.000100", "thread_ts": "1710410400.000100"}
    services = {
        "topic.json": _topic(),
        "issue.json": issue | {"user": {"login": "maple"}, "labels": [{"name": "bug"}], "comments": [comment]},
        "questions.json": {"items": [question | {"creation_date": 1710410400, "tags": ["pump"], "answers": [answer]}]},
        "jira.json": {"key": "PUMP-7", "self": "https://jira.example/rest/api/3/issue/7", "fields": fields},
        "2024-03-14.json": [
            message | {"text": f"<@U2> {QUESTION}```{ERROR}```"},
            message | {"user": "U2", "ts": "1710410500.000100", "text": f"*{FIX}* <https://wiki.example/a|wiki>"},
        ],
    }
    return {name: json.dumps(value, ensure_ascii=False, indent=1) for name, value in services.items()}


def _page(url: str, body: str) -> str:
    head = f'<meta charset="utf-8"><title>{TITLE}</title><link rel="canonical" href="{url}">'
    return f"<!DOCTYPE html>\n<html>\n<head>{head}</head>\n<body>\n{body}\n</body>\n</html>\n"


def _pages() -> dict[str, str]:
    def posts(markup: str) -> str:
        return "\n".join(markup.format(*post) for post in ((1, "maple", _ASKED), (2, "birch", _FIXED)))

    described = {"@type": "Question", "name": TITLE, "text": _ASKED, "acceptedAnswer": {"text": FIX, "upvoteCount": 2}}
    return {
        "forum.html": _page(
            "https://forum.example/viewtopic.php?t=7",
            posts(
                '<div class="post" id="p{0}"><a href="/u/{1}">{1}</a> 2024-03-14<div class="content">{2}</div></div>'
            ),
        ),
        "schema.html": _page(
            "https://qa.example/q/7",
            f'<script type="application/ld+json">{_json(described)}</script><div itemscope itemtype="/Question">'
            f'<h1 itemprop="name">{TITLE}</h1><div itemprop="text">{_ASKED}</div></div>',
        ),
        "stackexchange.html": _page(
            "https://superuser.com/questions/7/pump",
            f'<div id="question-header"><h1><a>{TITLE}</a></h1></div><div id="question" data-score="3">'
            f'<div class="js-post-body">{_ASKED}</div></div><div class="answer accepted-answer" id="answer-8">'
            f'<div class="js-post-body">{_FIXED}</div>'
            '<div class="user-details"><a href="/users/2">birch</a></div></div>',
        ),
        "discourse.html": _page(
            "https://forum.example/t/pump/7",
            f'<div id="data-preloaded" data-preloaded="{html.escape(_json({"topic_7": _json(_topic())}))}"></div>'
            + posts('<div class="crawler-post" id="post_{0}"><div class="post">{2}</div></div>'),
        ),
        "github.html": _page(
            "https://github.example/farm/pump/issues/7",
            f'<h1 class="js-issue-title">{TITLE}</h1>'
            + posts('<div class="timeline-comment"><a class="author">{1}</a><div class="comment-body">{2}</div></div>'),
        ),
        "confluence.html": _page(
            "https://wiki.example/pump",
            f'<div id="main-content" class="wiki-content"><h2>Problem</h2>{_ASKED}'
            f'<div class="expand-control">Solution</div>{_FIXED}</div>',
        ),
    }


def _mailbox() -> str:
    sent = "From x Thu Mar 14 10:00:00 2024\nDate: Thu, 14 Mar 2024 10:00:00 +0100\n"
    return (
        f"{sent}From: =?utf-8?q?Maple?= <maple@x.example>\nMessage-ID: <1@x>\nSubject: [help] {TITLE}\n"
        f"Content-Type: text/plain; charset=utf-8; format=flowed\n\n{QUESTION}\n\n{ERROR}\n\n"
        f"{sent}From: birch at x.example (Birch)\nMessage-ID: <2@x>\nIn-Reply-To: <1@x>\nSubject: Re: {TITLE}\n"
        'Content-Type: multipart/mixed; boundary="b"\n\n--b\nContent-Transfer-Encoding: quoted-printable\n\n'
        f"Maple wrote:\n> {ERROR}\n\n{FIX}\n--=20\nBirch\n--b\nContent-Type: text/html\n\n{_FIXED}\n--b--\n"
    )


def _dump() -> str:
    return (
        '<?xml version="1.0" encoding="utf-8"?>\n<posts>\n'
        f'<row Id="7" PostTypeId="1" AcceptedAnswerId="8" Title="{TITLE}" Tags="|pump|"'
        f' Body="{html.escape(_ASKED)}" />\n'
        f'<row Id="8" PostTypeId="2" ParentId="7" Score="2" CreationDate="{WHEN}" Body="{html.escape(_FIXED)}" />\n'
        "</posts>\n"
    )


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    for file_name, content in samples().items():
        Path(sys.argv[1], file_name).write_bytes(content)
