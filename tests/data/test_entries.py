"""Every entry of the starter pack has the agreed form."""

import re
from collections import Counter
from pathlib import Path

import pytest

from bench.starter.entry import ERROR_SECTION, PACK, Entry, entry_paths
from fixbase.ingest.packs.verifier.sandbox import LOCALES
from fixbase.kb.text.phrases import flattened, parse_phrase

PATHS = entry_paths([PACK])
CHECKOUT = re.escape(str(Path(__file__).resolve().parents[2]))
MACHINE_PATH = re.compile(rf"/tmp/starter-|/\.pyenv/|/\.rustup/|(?<![\w.]){CHECKOUT}/|/tools/\w+/bin/")


@pytest.fixture(scope="module")
def entries():
    return [Entry.read(path) for path in PATHS]


def faults(entry):
    reproduction = entry.meta.reproduce
    prose = re.sub(r"^(`{3,}).*?^\1$", "", entry.body, flags=re.DOTALL | re.MULTILINE)
    if re.findall(r"^## (.*)", prose, re.MULTILINE) != ["Error", "Cause", "Fix"]:
        yield "needs the sections Error, Cause and Fix, in that order"
        return
    error = ERROR_SECTION.search(entry.body)[0]
    if entry.path.parent.parent != PACK or not re.fullmatch(r"[a-z0-9-]+/[a-z0-9-]+", entry.name):
        yield "is not named TOOL/lower-case-slug.md"
    if "```" not in error or "```" not in entry.body.partition("## Fix\n")[2]:
        yield "needs a code block under Error and under Fix"
    if MACHINE_PATH.search(entry.header + entry.body):
        yield "holds a path of the machine that it was run on"
    shown = flattened(error)
    if not any(parse_phrase(phrase).end_in(shown, shown) for phrase in entry.meta.phrases):
        yield "needs a phrase that is found in its own error"
    if (reproduction is None) != (entry.meta.verified is None):
        yield "must have both `reproduce` and `verified`, or neither"
    if reproduction is None:
        if "not reproduced" not in entry.body.lower():
            yield "must say that it was not reproduced"
        return
    if f"$ {reproduction.run.strip().splitlines()[0]}\n" not in error:
        yield "shows another command than `run`; verify it with --write"
    if " ".join(reproduction.expect.split()) not in " ".join(error.split()):
        yield "does not show the expected error; verify it with --write"
    if not set(reproduction.locales) <= set(LOCALES):
        yield "names an unknown locale"


def test_every_entry_is_well_formed(entries):
    assert [f"{entry.name} {fault}" for entry in entries for fault in faults(entry)] == []


def test_no_two_entries_share_a_title(entries):
    assert [title for title, count in Counter(entry.meta.title for entry in entries).items() if count > 1] == []


def test_most_entries_are_reproduced(entries):
    reproduced = sum(entry.meta.reproduce is not None for entry in entries)
    assert reproduced >= 1200
    assert reproduced >= 0.7 * len(entries)
