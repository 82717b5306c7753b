"""A team's Markdown notes, runbooks and troubleshooting pages."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import PurePosixPath
from typing import Any

import yaml

from fixbase.ingest.ids import BY_HEADING, WHOLE_FILE
from fixbase.ingest.inputs import InputFile, ReadOptions
from fixbase.ingest.readers.note_entries import Entry, entries_in, left_out, names_a_failure, shown_errors, unlabelled
from fixbase.ingest.readers.note_outline import LABEL_LEVEL, Section, fenced, outline, paragraphs
from fixbase.ingest.threads import Notice, ReadItem, Skipped, thread_or_skipped
from fixbase.kb.exceptions import LimitError
from fixbase.kb.text.redaction import redact

_SUFFIXES = (".md", ".markdown", ".mdx", ".mdown")
_FRONT_MATTER = re.compile(r"\s*+---[ \t]*+\n((?:[^\n]*+\n){0,500}?)(?:---|\.\.\.)[ \t]*+(?:\n|\Z)")
_FIELD_LINE = re.compile(r"^(\w++): ++(.*)", re.MULTILINE)
_FIELDS = ("tags", "author", "author_url", "licence", "license", "url", "verified", "created", "lang")
_HEADINGS_OF_A_MANUAL = 6
_FORUM_SAMPLE_CHARS = 16_000
_MAX_FIELD_CHARS = 4000
_MAX_HEADINGS_NAMED = 5
_MAX_YAML_OPENERS = 2000
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def recognises(file: InputFile) -> bool:
    has_front_matter = _front_matter_in(file.head) is not None
    if file.suffix in _SUFFIXES:
        return has_front_matter or _is_note(file)
    if not has_front_matter and "#" not in file.head:
        return False
    roles = {section.role for section in outline(file.head).walk() if section.level < LABEL_LEVEL}
    return "fix" in roles and (
        has_front_matter or bool(roles & {"error", "cause"}) or (file.suffix == "" and "problem" in roles)
    )


def read(file: InputFile, options: ReadOptions) -> Iterator[ReadItem]:
    text, matter = file.text(), {}
    if match := _front_matter_in(text):
        text = text[match.end() :]
        try:
            matter = _front_matter(match[1])
        except (yaml.YAMLError, ValueError, RecursionError):
            matter = {name.lower(): value.strip() for name, value in _FIELD_LINE.findall(match[1])}
            matter["tags"] = matter.get("tags", "").strip("[]")
            yield Notice(file.place, "its front matter is not valid YAML, and was read as plain `name: value` lines")
    yield from page_threads(text, {"url": file.url, **matter}, file)


def page_threads(markdown: str, matter: dict[str, Any], file: InputFile) -> Iterator[ReadItem]:
    """One thread for each problem on the page. `matter` holds the title, and fields that they all share."""
    root = outline(markdown)
    title = str(matter.get("title") or "").strip()
    entries = list(entries_in(root, title or _stem(file)))
    if not entries or (len(entries) == 1 and not entries[0].fixes):
        entries = _from_front_matter(matter, root, title or _stem(file)) or entries
    if not entries:
        yield Skipped(file.place, "it describes no problem; mark one with headings such as Error, Cause and Fix")
    elif headings := list(islice(left_out(root, entries), _MAX_HEADINGS_NAMED)):
        named = ", ".join(f'"{redact(heading)[:80]}"' for heading in headings)
        yield Notice(file.place, f"no problem was found under {named}; to add such a section, label its Fix")
    shared = {name: matter[name] for name in _FIELDS if name in matter} | {
        "format": "markdown",
        "kind": "qa",
        "team": "fix",
    }
    if any(len(str(value)) > _MAX_FIELD_CHARS for value in (title, *shared.values())):  # every thread repeats them
        raise LimitError(
            f"its title or a field of its front matter is over the limit of {_MAX_FIELD_CHARS:,} characters"
        )
    for entry in entries:
        local_id = BY_HEADING
        if len(entries) == 1 and entry.is_page:
            local_id, entry.title = WHOLE_FILE, title or entry.title
        fields = {"id": local_id, "title": entry.title, "body": paragraphs(*entry.problem), "errors": entry.errors}
        answers = [text for fix in entry.fixes if (text := paragraphs(*fix))]
        yield thread_or_skipped({**shared, **fields, "answers": answers}, file.place)


def _is_note(file: InputFile) -> bool:
    """True also for a manual or README, which `read` then leaves out. What is false goes on to be read as text."""
    text = file.text()
    root = outline(text)
    first = next(entries_in(root, _stem(file)), None)
    if first and (first.is_labelled or not first.is_page):
        return True
    headings = sum(0 < section.level < LABEL_LEVEL for section in root.walk())
    if not first and (headings < 2 or (headings < _HEADINGS_OF_A_MANUAL and shown_errors(text, sure=False))):
        return False
    from fixbase.ingest.readers.text_page import segment

    page = segment(text[:_FORUM_SAMPLE_CHARS])  # it may be a forum page, saved as Markdown
    return not (page and any(answer.author or answer.score is not None or answer.accepted for answer in page.answers))


def _front_matter_in(text: str) -> re.Match[str] | None:
    match = _FRONT_MATTER.match(text)
    return match if match and re.search(r"^[\w\"'-]++:", match[1], re.MULTILINE) else None


def _front_matter(source: str) -> dict[str, Any]:
    # libyaml recurses without a bound, and aliases can multiply a few lines into gigabytes.
    if sum(map(source.count, ("[", "{", "- ", "? ", ": "))) > _MAX_YAML_OPENERS or source.count("<<") > 8:
        raise ValueError("too complex")
    matter = yaml.load(source, _LOADER)
    if not isinstance(matter, dict):
        return {}
    return {str(name).lower(): value for name, value in matter.items() if _is_flat(value)}


def _is_flat(value: Any) -> bool:
    return not any(isinstance(item, list | dict) for item in (value if isinstance(value, list) else [value]))


def _stem(file: InputFile) -> str:
    return re.sub(r"[-_]+", " ", PurePosixPath(file.name).stem)


def _from_front_matter(matter: dict[str, Any], root: Section, title: str) -> list[Entry]:
    """A note that states its problem in the front matter, so that its text is the fix."""
    errors = matter.get("errors") or matter.get("error") or []
    errors = [str(error).strip() for error in (errors if isinstance(errors, list) else [errors])]
    problem = [str(matter[name]) for name in ("problem", "question", "symptom", "cause") if matter.get(name)]
    fixes = [str(matter[name]) for name in ("fix", "solution", "answer") if matter.get(name)]
    if errors or problem or fixes:
        return [Entry(title, [*map(fenced, errors), *problem], errors, [[*fixes, root.text]], is_page=True)]
    if any(section.role in ("error", "problem") for section in root.walk()) or not matter.get("title"):
        return []
    return [unlabelled(root, title)] if root.text and (names_a_failure(title) or title.endswith("?")) else []
