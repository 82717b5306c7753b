"""Files of a given size in the shapes that trouble parsers: deep, wide, one huge value, or small until unpacked."""

import bz2
import gzip
import lzma
from collections.abc import Callable
from functools import cache

from bench.sample_files import QUESTION, seven_zipped, tarred, unzipped, workbook, zipped

Shape = Callable[[int], bytes]


def _repeated(before: str, unit: str, after: str = "", closing: str = "") -> Shape:
    """`unit` counts up where it has a `§`. To nest, `closing` follows as many times."""

    def build(size: int) -> bytes:
        count = size // (len(unit) + len(closing) + 4 * unit.count("§"))
        units = "".join(unit.replace("§", str(n)) for n in range(1, count + 1)) if "§" in unit else unit * count
        return (before + units + closing * count + after).encode()

    return build


def _page(unit: str, before: str = "", after: str = "", closing: str = "", url: str = "forum.example/a") -> Shape:
    head = f'<html><head><title>It fails</title><link rel="canonical" href="https://{url}"></head><body>'
    return _repeated(head + before, unit, after, closing)


@cache
def _empty_workbook() -> dict[str, bytes]:
    return unzipped(workbook([["problem", "solution"]]))


def _workbook(part: str, end: str, unit: str, closing: str = "", before: str = "", after: str = "") -> Shape:
    """The units stand before `end` in that part. The size is that of the part, unpacked."""

    def build(size: int) -> bytes:
        parts = _empty_workbook()
        added = _repeated(before, unit, after + end, closing)(size)
        return zipped(parts | {part: parts[part].replace(end.encode(), added, 1)})

    return build


def _packed(pack: Callable[[dict[str, bytes]], bytes], name: str, content: bytes, bytes_each: int) -> Shape:
    return lambda size: pack({name.replace("§", str(n)): content for n in range(size // bytes_each)})


def _bomb(compress: Callable[[bytes], bytes], unit: bytes) -> Shape:
    """Streams may follow each other, so one is packed and repeated. It unpacks to 1,000 times the size."""
    return lambda size: compress(unit * (1_000_000 // len(unit))) * (size // 1000)


_SHEET, _ROWS_END = "xl/worksheets/sheet1.xml", "</sheetData>"
_RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_CELL = '<c t="inlineStr"><is><t>a§</t></is></c>'
_POST = f'<div class="post"><a href="/u/a">ann§</a> 2024-03-14<div class="content">{QUESTION} §</div></div>'
_DEEP = "<div>" * 900
_WIKI = '<div id="main-content" class="wiki-content"><h2>Problem</h2>It fails<h2>Fix</h2>'
_DESCRIBED = '<script type="application/ld+json">{"@type": "Question", "name": "It fails", "text": "a", '
_ITEM = '<div itemscope itemtype="/Question"><b itemprop="name">It fails</b>'
_QUESTION = '<h1><a class="question-hyperlink">It fails</a></h1><div id="question"><p class="post-text">a</p></div>'
_ISSUE_URL = "github.example/a/b/issues/1"
_ISSUE = f'{{"html_url": "https://{_ISSUE_URL}", "number": 1, "title": "It fails", "body": "a", '
_TOPIC = '{"title": "It fails", "post_stream": {"posts": [{"post_number": 1, "cooked": "a"}'
_TICKET = '{"key": "A-1", "fields": {"summary": "It fails", '
_API = '{"quota_remaining": 1, "items": ['
_SAID = '{"type": "message", "ts": "1700000000.000100", "thread_ts": "1700000000.000100", "text": "It fails'
_SENT = "From a Mon Jan  1 00:00:00 2024\nSubject: It fails\n"
_FIRST = f"{_SENT}Message-ID: <0>\n\nIt fails\n\n"
_NOTE = b"## Problem\nIt fails\n## Fix\nRestart it.\n"

# By the file's name, then by what is hostile in it.
SHAPES: dict[str, dict[str, Shape]] = {
    "note.md": {
        "headings": _repeated("", "# a\n"),
        "distinct headings": _repeated("# FAQ\n", "## a§\n"),
        "nested headings": _repeated("# FAQ\n", "## a\n### b\n#### c\n##### d\n###### e\nf\n"),
        "problems": _repeated("", "## Problem\na\n## Fix\nb\n"),
        "errors": _repeated("", "## Error\n```\na§\n```\n", "## Fix\nb"),
        "labels": _repeated("", "Q: a§\nA: b\n"),
        "fences": _repeated("# It fails\n", "```\na\n```\n"),
        "table rows": _repeated("|Problem|Fix|\n", "|a§|b|\n"),
        "bold items": _repeated("# FAQ\n", "**It fails §** b\n"),
        "long title": lambda size: _repeated(f"---\ntitle: {'a ' * (size // 50)}\n---\n", "Q:\na\nA:\nb\n")(size),
    },
    "page.txt": {
        name: _repeated(
            "It fails\n\n", "".join(f"{line:<52}\n" for line in unit.split("\n"))
        )  # 20,000 lines a megabyte
        for name, unit in {
            "Q lines": "Q:",
            "questions": "Q: why §?\nA: so",
            "answers": "Answer §\nTry this.",
            "votes": "§ votes",
            "numbers": "§",
            "bylines": "ann§ wrote on 2024-03-14:\nIt fails for me too.",
            "menus": "Reply\nsome words of a post go here §",
            "quotes": "> It fails §",
        }.items()
    },
    "table.csv": {
        "junk rows": _repeated("problem,solution\n", "a§\n"),
        "one question": _repeated("problem,solution\n", "a,§\n"),
        "one id": _repeated("id,problem,solution\n", "1,a§,b\n"),
        "no question": _repeated("problem,solution\n", ",§\n"),
        "columns": _repeated("problem,solution\n", "a,"),
        "wide header": lambda size: _repeated("problem,solution" + ",fix" * 9000 + "\n", "a§,b\n")(size),
        "tags": _repeated("problem,solution,tags\na,b,", "t§ "),
    },
    "page.html": {
        "deep": _page("<div>", closing="</div>"),
        "deep, closed in comments": _page("<div><!--</div>-->"),
        "deep, closed out of scope": _page("<span><div></span></div><rect>"),
        "deep lists": _page("<li><dd>"),
        "deep, then wide": _page(_POST, before=_DEEP),
        "deep, then tags": _page("<p></p>", before=_DEEP),
        "unclosed formatting": _page("<p>a</p>", before="<p>" + "".join(f"<b id={n}>" for n in range(900)) + "</p>"),
        "huge attribute": _page("a ", before='<div class="', after='">a</div>'),
        "attributes": _page(" a§", before="<div", after=">a</div>"),
        "one tag": _page("<br>"),
        "options": _page("<option>a", before="<select>"),
        "paragraphs": _page("<p>a§</p>"),
        "posts": _page(_POST),
        "classes": _page('<div class="a§">It fails for me, whatever I try.</div>'),
        "bylines": _page('<b class="user"></b>', before=_POST + _POST[:-6]),
        "long title": _page("a - ", before=f'{_POST}<meta property="og:title" content="', after='">'),
        "described answers": _page('{"text": "§"},', f'{_DESCRIBED}"acceptedAnswer": [', "{}]}</script>"),
        "microdata": _page("<i>a</i>", before=_ITEM + '<div itemprop="a">' * 900),
        "properties": _page("a§ ", before=f'{_ITEM}<p itemprop="text ', after='">' + "<i>a</i>" * 100),
        "Stack Exchange answers": _page('<div class="answer" id="answer-§"></div>', before=_QUESTION),
        "nested answers": _page("<i>a</i>", _QUESTION + '<div class="answer post-text" id="answer-1">' * 400),
        "Discourse posts": _page('<div class="crawler-post" id="post_§"><p class="post">a</p></div>'),
        "GitHub comments": _page(
            '<p class="comment-body">a</p>', _DEEP + '<div class="timeline-comment">', url=_ISSUE_URL
        ),
    },
    "confluence.html": {
        "deep": _page("<div>", _WIKI, closing="</div>"),
        "macros": _page('<p class="expand-control">a</p>', _WIKI),
        "nested macros": _page("<i>a</i>", _WIKI + '<div class="expand-control">' * 900),
        "one tag": _page("<br>", _WIKI),
        "huge attribute": _page("a ", f'{_WIKI}<a href="', '">a</a>'),
    },
    "service.json": {
        "deep": _repeated(f'{_ISSUE}"a": ', "[", "}", "]"),
        "tiny values": _repeated(f'{_ISSUE}"a": 1}}', "{}"),
        "tiny objects": _repeated(f'{_ISSUE}"a": [', "{},", "{}]}"),
        "GitHub issues": _repeated(f'[{_ISSUE}"a": 1}}', ',{"title": "§", "body": ""}', "]"),
        "GitHub comments": _repeated(f'{_ISSUE}"comments": [', '{"body": "§"},', "{}]}"),
        "GitHub labels": _repeated(f'{_ISSUE}"labels": [', '"§",', '""]}'),
        "Discourse posts": _repeated(_TOPIC, ',{"post_number": §}', "]}}"),
        "Discourse links": _repeated(f'{_TOPIC}]}}, "a": [', '{"internal": true, "url": "/t/a"},', "{}]}"),
        "Jira comments": _repeated(f'{_TICKET}"comment": {{"comments": [', "{},", "{}]}}}"),
        "Jira nodes": _repeated(f'{_TICKET}"description": {{"content": [', '{"type": "em"},', "{}]}}}"),
        "Jira deep": _repeated(f'{_TICKET}"description": ', '{"content": [', "}}", "]}"),
        "API questions": _repeated(_API, '{"question_id": §, "title": "a"},', "{}]}"),
        "API one id": _repeated(_API, '{"question_id": 1, "title": "a"}, {"question_id": 1, "answer_id": §},', "{}]}"),
    },
    "2024-03-14.json": {
        "threads": _repeated(f'[{_SAID}"}}', ',{"ts": "§", "thread_ts": "§", "text": "a"}', "]"),
        "replies": _repeated(f'[{_SAID}"}}', ',{"ts": "§", "thread_ts": "1700000000.000100"}', "]"),
        **{f"markup {unit}": _repeated(f"[{_SAID}", unit, '"}]') for unit in ("<", "<a|", "*a ", "`", "```a", "<@a>")},
    },
    "list.mbox": {
        "mails": _repeated("", f"{_SENT}\n§\n"),
        "replies": _repeated(_FIRST, f"{_SENT}Message-ID: <§>\nIn-Reply-To: <0>\n\n> a §\nb\n"),
        "references": _repeated("", f"{_SENT}References: {'<§> <§a> <§b>' * 20}\n\na\n"),
        "headers": _repeated(_SENT, "A: b\n", "\na"),
        "folded header": _repeated(_SENT, " =?utf-8?q?a?=\n", "\na"),
        "parameters": _repeated(f'{_SENT}Content-Type: text/plain; a="', ";", "\n\na"),
        "parts": _repeated(f"{_SENT}Content-Type: multipart/mixed; boundary=b\n\n", "--b\n\n"),
        "nested parts": _repeated(_SENT, "Content-Type: multipart/mixed; boundary=b§\n\n--b§\n"),
        "deep, then lines": _repeated(
            _SENT + "".join(f"Content-Type: multipart/mixed; boundary=b{n}\n\n--b{n}\n" for n in range(400)), "\na"
        ),
        "quotes": _repeated(f"{_FIRST}{_SENT}In-Reply-To: <0>\n\n", ">\n\n"),
        "odd charset": _repeated(f"{_SENT}Content-Type: text/plain; charset=punycode\n\n", "a"),
    },
    "Posts.xml": {
        "questions": _repeated("<posts>", '<row Id="§" PostTypeId="1" Title="a"/>', "</posts>"),
        "answers": _repeated(
            '<posts><row Id="0" PostTypeId="1" Title="a"/>', '<row Id="§" PostTypeId="2" ParentId="0"/>', "</posts>"
        ),
        "attributes": _repeated('<posts><row Id="1"', ' a§=""', "/></posts>"),
    },
    "table.xlsx": {
        "rows": _workbook(_SHEET, _ROWS_END, f"<row>{_CELL}{_CELL}</row>"),
        "cells": _workbook(_SHEET, _ROWS_END, "<c/>", before="<row>", after="</row>"),
        "far cells": _workbook(_SHEET, _ROWS_END, '<row><c r="XFD1"/></row>'),
        "far row": _workbook(_SHEET, _ROWS_END, " ", after='<row r="999999999"><c/></row>'),
        "deep": _workbook(_SHEET, _ROWS_END, "<a>", "</a>"),
        "huge attribute": _workbook(_SHEET, _ROWS_END, "a", before='<row a="', after='"/>'),
        "styles": _workbook("xl/styles.xml", "</cellXfs>", "<xf/>"),
        "sheets": _workbook(
            "xl/workbook.xml", "</sheets>", f'<sheet name="a§" sheetId="§" xmlns:r="{_RELATIONS}" r:id="rId1"/>'
        ),
    },
    "archive": {
        "zip of tiny files": _packed(zipped, "§.md", _NOTE, 130),
        "zip of folders": _packed(zipped, "§/" + "a/" * 60 + "b", b"", 330),
        "zip of zips": _packed(zipped, "§.zip", zipped({"a.md": _NOTE}), 220),
        "zip of blanks": _packed(zipped, "§.txt", b" " * 100_000, 600),
        "tar of tiny files": _packed(tarred, "§.md", _NOTE, 1024),
        "7z of tiny files": _packed(seven_zipped, "§.md", _NOTE, 200),
        "gzip bomb": _bomb(gzip.compress, b"a,b\n"),
        "bzip2 bomb": _bomb(bz2.compress, b"\n"),
        "xz bomb": _bomb(lzma.compress, b"{}\n"),
    },
}
