"""The text of a page that `note_entries` left: a runbook's steps, and sections that say how to do something."""

import re
from collections.abc import Iterator
from dataclasses import replace

from fixbase.ingest.readers.note_entries import (
    LISTS_PROBLEMS,
    Entry,
    first_line,
    names_a_failure,
    title_of,
    unlabelled,
)
from fixbase.ingest.readers.note_errors import errors_in_heading, shown_errors
from fixbase.ingest.readers.note_outline import LABEL_LEVEL, Section, split_at_code, without_links

_NUMBERED = re.compile(r"(?:(?:step|phase|stage|option|part)\s*+(?:\d|one|two|three)|\d{1,2}[.):]\s)", re.IGNORECASE)
# Headings that name a part of a procedure, and so mean nothing away from it.
_BACKGROUND = re.compile(
    r"summary|overview|intro(?:duction)?|background|context|purpose|scope|about|severity|alerts?|tl;?dr", re.IGNORECASE
)
_STEP = re.compile(
    r"(?:(?:possible|corrective|next|recommended|troubleshooting|investigation|recovery|remediation) ){0,2}"
    r"(?:steps?(?: to \w++)?|actions?|checks|procedure|instructions|mitigat\w++|remediat\w++|resolv\w++|investigat\w++|"
    r"diagnos\w++|triage|debugging|troubleshoot(?:ing)?)|(?:pre|post)[ -]?(?:checks?|requisites?|flight.*)|"
    r"preparation|requirements|execution|before you (?:begin|start)|first and foremost|clean ?up|examples?|usage|"
    r"resources|contacts?|todo",
    re.IGNORECASE,
)
_CONTENTS_LINE = re.compile(
    r"^[ \t]*+(?:(?:[-*+]|\d++\.) ++\[[^\n]*\]\(#[^\s()]*+\)|\[\[?_?TOC_?\]\]?|"
    r"\W{0,4}table of contents\W{0,4})[ \t]*+$\n?",
    re.IGNORECASE | re.MULTILINE,
)
_LINK_LINE = re.compile(r"\]\(|https?://")
_TROUBLE = re.compile(
    r"\b(?:(?<!shut )(?:is|are|went|goes) down|no|problems?|flapping|full|filled|stuck|slow|high|low|too|"
    r"lagging|missing|broken|outage|crash\w*|errors?|fail\w*|"
    r"un(?:available|reachable|healthy|responsive)|not|out of|expir\w+)\b",
    re.IGNORECASE,
)
_TASK = re.compile(r"how (?:to|do)|check|\w++(?<=ing) (?:an?|the) ", re.IGNORECASE)
_SPLIT_ABOVE_CHARS = 2500  # a longer section gives a record for each of its subsections


def is_part(section: Section) -> bool:
    """Whether the heading only makes sense under the one above, as "Rollback" or "2. Restart it" does."""
    heading = section.heading.strip(" :?!")
    if errors_in_heading(heading):
        return False
    is_step = _NUMBERED.match(heading) or _STEP.fullmatch(heading) or _BACKGROUND.fullmatch(heading)
    return bool(is_step or section.role or section.level == LABEL_LEVEL)


def other_entries(root: Section, found: list[Entry], title: str) -> Iterator[Entry]:
    """An entry for every stretch of text that none of `found` holds. `title` is the page's."""
    left = {section: entry.left for entry in found for section in entry.taken}
    if page := _without(root, left):
        heads = [child for child in page.children if child.level == 1]
        if len(heads) == 1 and sum(child.level == 1 for child in root.children) == 1 and not heads[0].role:
            before = [child for child in page.children if child is not heads[0]]
            page = replace(heads[0], lines=[*page.lines, "", *heads[0].lines], children=before + heads[0].children)
        yield from _entries(page, title, is_page=True)
    for entry in found:
        yield from _errors_beneath(entry)


def with_steps_as_fix(entry: Entry) -> Entry:
    """A runbook that has symptoms and checks but no heading called Fix: what follows the symptoms is its fix."""
    if entry.fixes or not entry.section or not entry.is_labelled or entry.section not in entry.taken:
        return entry
    steps = [child for child in entry.section.children if _is_advice(child) and child in entry.taken]
    texts = {text for child in steps for text in (child.text, child.with_heading)}
    if any(child.text for child in steps):
        entry.problem = [text for text in entry.problem if text not in texts]
        entry.fixes = [[child.with_heading for child in steps]]
    return entry


def _without(section: Section, left: dict[Section, str]) -> Section | None:
    """A copy of the tree with only the text that is left, less tables of contents. None if that is nothing."""
    if re.fullmatch("(?:table of )?contents", section.heading, re.IGNORECASE) and not section.children:
        return None
    stretches = split_at_code(left.get(section, section.own_text))
    text = "\n".join(_CONTENTS_LINE.sub("", text) if code is None else text for text, code in stretches)
    children = [kept for child in section.children if (kept := _without(child, left))]
    if not any(map(str.isalnum, text)):
        # A heading with nothing under it may be a warning, or a step that needs no more words.
        says_it_all = not (section.text or section in left) and section.heading.count(" ") > 3
        return replace(section, lines=[], children=children, label_line="") if children or says_it_all else None
    return replace(section, lines=text.split("\n"), children=children, label_line="")


def _entries(section: Section, title: str, is_page: bool = False) -> Iterator[Entry]:
    if listed := _listed_errors(section):
        yield from listed
        section = replace(
            section, lines=[split_at_code(section.own_text)[0][0]] if section.own_text[0] not in "`~" else []
        )
    is_runbook = any(child.role in ("problem", "error") and not child.vague for child in section.children)
    stays_whole = len(section.text) <= _SPLIT_ABOVE_CHARS and (is_runbook or not is_page)
    topics = [child for child in section.children if _is_topic(child, stays_whole)]
    own = replace(section, children=[child for child in section.children if child not in topics])
    if own.text:
        yield _entry(own, title, is_page)
    for topic in topics:
        yield from _entries(topic, title_of(topic) or topic.heading)


def _is_topic(section: Section, parent_stays_whole: bool) -> bool:
    """Whether a subsection gets a record of its own."""
    if not section.text:
        return False
    if any(errors_in_heading(inner.heading) for inner in section.walk()) or _listed_errors(section):
        return True
    if is_part(section):
        has_topics = any(not is_part(child) for child in section.children)
        return has_topics and len(section.text) > _SPLIT_ABOVE_CHARS and section.role != "problem"
    is_links = all(_LINK_LINE.search(line) for line in section.text.split("\n") if line.strip())
    return not parent_stays_whole and not (is_links and section.text.startswith(("* ", "- ")))


def _entry(section: Section, title: str, is_page: bool) -> Entry:
    told = [child for child in section.children if not _is_advice(child)]
    steps = [child.with_heading for child in section.children if _is_advice(child)]
    if steps and any(child.role for child in told):
        problem = [section.own_text, *(child.text if child.role else child.with_heading for child in told)]
        entry = Entry(title, problem, fixes=[steps], section=section)
        entry.errors = [error for child in told for error in shown_errors(child.text, sure=child.role == "error")]
        telling = {child.role for child in section.children if child.role and not child.vague}
        entry.is_how_to = not (telling - {"sequel"} or names_trouble(title))
    else:
        entry = unlabelled(section, title)
        if not any(entry.fixes[0]):  # the text ends with the error
            entry.problem, entry.fixes = [], [[section.text]]
        entry.is_how_to = not names_trouble(title)
    entry.is_page = is_page
    return entry


def _is_advice(section: Section) -> bool:
    """False for the parts that describe the problem. A diagnosis is something to do, and a cause is not."""
    heading = section.heading.strip(" :?")
    is_description = section.role in ("problem", "error", "cause") or _BACKGROUND.fullmatch(heading)
    return not is_description or bool(_STEP.fullmatch(heading))


def names_trouble(title: str) -> bool:
    """True for "Gitaly is down" and "DiskFull", and false for "How to fail over"."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", title)
    if _TASK.match(words) or LISTS_PROBLEMS.search(words):
        return names_a_failure(title)
    return names_a_failure(title) or bool(_TROUBLE.search(words)) or (" " not in title and words.endswith(" Down"))


def reads_as_problem(entry: Entry) -> bool:
    """Of the headings under "Troubleshooting", "Labels print blank" does, and "Checking the ingress" does not."""
    is_statement = entry.title.count(" ") > 1 and not re.match(r"\w+ing\b|wh\w++ |.*\?$", entry.title, re.IGNORECASE)
    return entry.is_labelled or names_trouble(entry.title) or (is_statement and not _TASK.match(entry.title))


def _listed_errors(section: Section) -> list[Entry]:
    """Under a heading such as "Errors", short code blocks that are each followed by what to do."""
    if not (section.role == "error" or re.search(r"\berror(?:s| messages)$", section.heading, re.IGNORECASE)):
        return []
    stretches = split_at_code(section.own_text)
    stretches = stretches[1:] if stretches[0][1] is None else stretches
    blocks, advice = stretches[::2], stretches[1::2]
    if len(blocks) != len(advice) or any(code is not None or not text.strip() for text, code in advice):
        return []
    if any(
        not code or code.count("\n") > 5 or text.rstrip().endswith(":")
        for (_, code), (text, _) in zip(blocks, advice, strict=True)
    ):
        return []
    return [
        Entry(
            first_line(code or ""),
            [block],
            shown_errors(block, sure=True),
            [[text.strip("\n")]],
            section=section,
            has_marked_errors=True,
        )
        for (block, code), (text, _) in zip(blocks, advice, strict=True)
    ]


def _errors_beneath(entry: Entry) -> Iterator[Entry]:
    """A subheading that is itself an error message gets its own record, so that a search shows its fix alone."""
    if entry.section and not entry.is_labelled and len(entry.taken) > 1:
        for child in entry.section.children:
            if child.text and errors_in_heading(child.heading):
                yield replace(unlabelled(child, without_links(child.heading)), is_page=False)
