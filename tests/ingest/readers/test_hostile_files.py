import json
import struct
import unicodedata
import zlib

import pytest

from bench.hostile_files import SHAPES
from bench.sample_files import FIX, samples, unzipped, zipped
from fixbase.ingest import limits
from fixbase.ingest.files import html_weight
from fixbase.ingest.files.walk import InputFile, read_file
from fixbase.ingest.readers import scratch, service_json, workbook_zip
from fixbase.ingest.services.stackexchange import dump
from fixbase.ingest.threads import Skipped, Thread

SAMPLES = samples()
SHEET = "xl/worksheets/sheet1.xml"


def read(data, name):
    return list(read_file(InputFile.from_bytes(data, name)))


def refusal(data, name):
    return " ".join(item.reason for item in read(data, name) if isinstance(item, Skipped) and item.failed)


@pytest.mark.parametrize("name", SAMPLES)
def test_every_seed_of_the_fuzzer_is_read(name):
    items = read(SAMPLES[name], name)
    assert not [item for item in items if isinstance(item, Skipped)]
    assert any(FIX in answer.body for item in items if isinstance(item, Thread) for answer in item.answers)


@pytest.mark.parametrize(
    ("name", "shape", "size", "words"),
    [
        ("note.md", "headings", 210_000, "50,000 headings"),
        ("note.md", "fences", 2_000_000, "500,000 lines"),
        ("note.md", "long title", 110_000, "4,000 characters"),
        ("page.html", "deep", 20_000, "nest"),
        ("page.html", "deep, closed in comments", 30_000, "nest"),
        ("page.html", "deep, closed out of scope", 40_000, "nest"),
        ("page.html", "deep lists", 10_000, "nest"),
        ("page.html", "deep, then tags", 120_000, "250,000 elements"),
        ("page.html", "unclosed formatting", 10_000, "250,000 elements"),
        ("page.html", "attributes", 10_000, "1,000 attributes"),
        ("page.html", "nested answers", 100, "inside each other"),
        ("confluence.html", "deep", 20_000, "nest"),
        ("list.mbox", "parts", 60_000, "10,000 parts"),
        ("list.mbox", "nested parts", 3000, "30 deep"),
        ("table.xlsx", "huge attribute", 4_000_000, "2 MiB"),
    ],
)
def test_past_a_limit_the_refusal_names_it(name, shape, size, words):
    assert words in refusal(SHAPES[name][shape](size), name)


@pytest.mark.parametrize(
    ("name", "shape", "words"),
    [
        ("table.csv", "one question", "replies"),
        ("2024-03-14.json", "replies", "replies"),
        ("list.mbox", "replies", "replies"),
        ("Posts.xml", "answers", "replies"),
        ("page.html", "described answers", "replies"),
        ("service.json", "GitHub comments", "replies"),
        ("service.json", "Discourse posts", "replies"),
        ("service.json", "Jira comments", "replies"),
        ("service.json", "API one id", "replies"),
        ("service.json", "tiny objects", "objects and arrays"),
        ("table.xlsx", "cells", "elements"),
        ("table.xlsx", "styles", "elements"),
    ],
)
def test_very_many_tiny_items_are_refused(monkeypatch, name, shape, words):
    for module in (limits, scratch, dump):
        monkeypatch.setattr(module, "MAX_REPLIES", 10)
    monkeypatch.setattr(service_json, "_MAX_BRACKETS", 1000 if shape == "tiny objects" else 10_000)
    monkeypatch.setattr(workbook_zip, "_MAX_HELD_ELEMENTS", 500)
    assert not refusal(SHAPES[name][shape](20), name)
    assert words in refusal(SHAPES[name][shape](4000), name)


def test_a_workbook_may_have_any_number_of_rows(monkeypatch):
    monkeypatch.setattr(workbook_zip, "_MAX_HELD_ELEMENTS", 500)
    assert len(read(SHAPES["table.xlsx"]["rows"](20_000), "table.xlsx")) > 150


@pytest.mark.parametrize(
    "markup",
    [
        "<p>a",
        "<li><b>a",
        "<dt>a<dd>b",
        "<tr><th>a<td><font size=2>b",
        "<option>a",
        "<h2>a</h3>",
        '<svg><path d="a"/></svg>',
        "<script>w('<div>')</script><!-- <div> -->",
        '<img alt="<div>">',
    ],
)
def test_sloppy_markup_is_not_taken_for_deep_nesting(markup):
    posts = SAMPLES["forum.html"].replace(b"</body>", f"<table>{markup * (html_weight.MAX_DEPTH + 1)}</table>".encode())
    assert not refusal(posts, "forum.html")


def test_a_question_that_is_listed_twice_is_read_once():
    page = json.loads(SAMPLES["questions.json"])
    answers = [answer | {"question_id": 7} for answer in page["items"][0].pop("answers")]
    (thread,) = read(json.dumps([page, page, {"items": answers}]).encode(), "questions.json")
    assert len(thread.answers) == 1


def test_a_mail_cannot_choose_a_codec_that_is_no_character_set():
    (thread,) = read(SHAPES["list.mbox"]["odd charset"](5), "list.mbox")
    assert thread.body == "aaaaa"


def test_a_header_is_cut_before_its_parameters_are_parsed():
    mail = b"Subject: It fails\nContent-Type: text/plain" + b"; a=b" * 1000 + b"; format=flowed\n\none \ntwo"
    assert read(mail, "a.eml")[0].body == "one \ntwo"


@pytest.mark.parametrize("part", [SHEET, "xl/workbook.xml", "xl/_rels/workbook.xml.rels"])
def test_a_workbook_with_entities_is_refused(part):
    parts = unzipped(SAMPLES["table.xlsx"])
    parts[part] = b"<!--" + b" " * 70_000 + b'--><!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'
    assert "entities" in refusal(zipped(parts), "table.xlsx")


@pytest.mark.parametrize(("part", "damage"), [(SHEET, b"<row r='x'>"), (SHEET, b"<"), ("xl/styles.xml", b"<")])
def test_a_damaged_workbook_is_called_so(part, damage):
    parts = unzipped(SAMPLES["table.xlsx"])
    parts[part] = parts[part].replace(b"<sheetData>", b"<sheetData>" + damage) + damage
    assert "damaged" in refusal(zipped(parts), "table.xlsx")


def test_a_zip_whose_members_lie_before_its_start_is_called_damaged():
    data = SAMPLES["docs.zip"]
    assert "damaged" in refusal(data[:50] + data[70:], "docs.zip")


def test_a_7z_with_a_broken_header_is_called_damaged():
    data = SAMPLES["docs.7z"]
    (packed,) = struct.unpack("<Q", data[12:20])
    for length in range(2, 40):
        header = data[32 + packed :][:length]
        place = struct.pack("<QQI", packed, length, zlib.crc32(header))
        start = data[:8] + struct.pack("<I", zlib.crc32(place)) + place
        assert "damaged" in refusal(start + data[32 : 32 + packed] + header, "docs.7z")


@pytest.mark.parametrize("name", ["", "docs\\"])
def test_a_zip_member_that_names_no_file_is_passed_over(name):
    (thread,) = read(zipped({name: b"", "docs\\note.md": SAMPLES["note.md"]}), "docs.zip")
    assert thread.answers


def test_files_beside_a_slack_day_are_not_dropped_in_silence():
    members = {f"help/{name}": SAMPLES[name] for name in ("2024-03-14.json", "note.md")}
    _, skipped = read(zipped(members), "export.zip")
    assert "attachments" in skipped.reason


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("note.md", "## Problème\n\nRien.\n\n## Résolution\n\nRedémarrer.\n"),
        ("note.md", "**Error message:** `x`\n\n**How to fix:**\nRestart.\n"),
        ("faq.md", "## Could not start\n\nRestart.\n\n## No space left\n\nPrune.\n"),
        ("table.csv", "Problème;How to fix;Résolution\nRien;Prune;Restart\n"),
        ("page.txt", "Erreur au démarrage\n\nPourquoi?\n\nError: no such file\n\nRéponse acceptée\n\nRedémarrer.\n"),
    ],
)
@pytest.mark.parametrize(
    "saved", [lambda text: unicodedata.normalize("NFD", text), lambda text: text.replace(" ", "\xa0")]
)
def test_headings_count_with_loose_accents_and_no_break_spaces(name, text, saved):
    def marks(content):
        return [[answer.accepted for answer in thread.answers] for thread in read(content.encode(), name)]

    assert marks(saved(text)) == marks(text)
    assert all(marks(text))
