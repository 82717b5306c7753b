"""A team's Markdown notes, runbooks and troubleshooting pages. Other formats of page come here as Markdown."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote

from pydantic import ValidationError

from fixbase.ingest.ids import BY_HEADING, WHOLE_FILE, PageThread
from fixbase.ingest.inputs import InputFile, ReadOptions
from fixbase.ingest.normalise.markdown_writer import web_url
from fixbase.ingest.readers import note_matter, note_or_forum
from fixbase.ingest.readers.note_entries import Entry, entries_in, names_a_failure, unlabelled
from fixbase.ingest.readers.note_errors import errors_in_heading, quoted_errors
from fixbase.ingest.readers.note_links import Links, is_only_definitions
from fixbase.ingest.readers.note_outline import LABEL_LEVEL, Section, fenced, outline, paragraphs
from fixbase.ingest.readers.note_sections import other_entries, reads_as_problem, with_steps_as_fix
from fixbase.ingest.readers.note_templates import plain_markdown
from fixbase.ingest.readers.note_titles import Titles, page_heading
from fixbase.ingest.threads import Notice, ReadItem, Skipped, explain
from fixbase.kb.exceptions import LimitError

VERSION = 2  # raise it when a page gives other threads than before, so that sources read their unchanged files again

_SUFFIXES = (".md", ".markdown", ".mdx", ".mdown")
_FIELDS = ("tags", "author", "author_url", "licence", "license", "verified", "created", "lang", "stock_names")
_FIELDS_OF_ONE_RECORD = ("phrases", "general")
_ALERT_NAME = re.compile(r"(?=.{12})[A-Za-z][a-z\d]*+(?:[A-Z_]++[a-z\d]*+){2,}+")
_MAX_FIELD_CHARS = 4000


def recognises(file: InputFile) -> bool:
    has_front_matter = note_matter.has_front_matter(file.head)
    if file.suffix in _SUFFIXES:
        return has_front_matter or not note_or_forum.is_forum_page(file.text(), _stem(file))
    if not has_front_matter and "#" not in file.head:
        return False
    roles = {section.role for section in outline(file.head).walk() if section.level < LABEL_LEVEL}
    return "fix" in roles and (
        has_front_matter or bool(roles & {"error", "cause"}) or (file.suffix == "" and "problem" in roles)
    )


def read(file: InputFile, options: ReadOptions) -> Iterator[ReadItem]:
    file, whole = addressed(file, options), file.text()
    matter, text, is_valid = note_matter.split_front_matter(whole)
    if not is_valid:
        yield Notice(file.place, "its front matter is not valid YAML, and was read as plain `name: value` lines")
    page = _Page(plain_markdown(text, is_mdx=file.suffix == ".mdx"), matter, file)
    if text is whole and not page.problems:
        page.known_as = note_or_forum.heading_as_plain_text(page.root, text)
    yield from page.threads()


def addressed(file: InputFile, options: ReadOptions) -> InputFile:
    if not options.base_url:
        return file
    return replace(file, url=f"{options.base_url.rstrip('/')}/{quote(file.path or file.name)}")


def page_threads(markdown: str, matter: dict[str, Any], file: InputFile) -> Iterator[ReadItem]:
    """A thread for each problem on the page, and for each other section. `matter` is as front matter is."""
    return _Page(markdown, matter, file).threads()


class _Page:
    def __init__(self, markdown: str, matter: dict[str, Any], file: InputFile) -> None:
        self._matter, self._place = matter, file.place
        self._title = str(matter.get("title") or "").strip()
        self._path = str(matter.get("path") or "") if file.suffix not in _SUFFIXES else ""
        self._path = self._path or file.path or file.name
        self._address = web_url(str(matter.get("url") or "")) or file.url
        self.root = root = outline(markdown)
        self._links, self._titles = Links(markdown, self._path, self._address), Titles(root, self._title, self._path)
        # Each row of a table asks for the banner of the same section.
        self._banner_of = cache(lambda section: note_matter.banner_in(section.heading, section.own_text))
        name = self._title or _stem(file)
        self.problems = list(entries_in(root, name))
        if not self.problems or (len(self.problems) == 1 and not self.problems[0].fixes):
            self.problems = _from_front_matter(matter, root, name) or self.problems
        self.known_as: tuple[str, str] | None = None  # for its first thread's id, where that is not the page's own

    def threads(self) -> Iterator[ReadItem]:
        shared = self._shared_fields()
        if any(len(str(value)) > _MAX_FIELD_CHARS for value in (self._title, *shared.values())):
            limit = f"the limit of {_MAX_FIELD_CHARS:,} characters"  # every thread repeats them
            raise LimitError(f"its title or a field of its front matter is over {limit}")
        entries = list(self._with_ids(shared["banner"]))
        if not entries:
            yield Skipped(self._place, "it has no text")
        if len(entries) == 1:
            shared |= {name: self._matter[name] for name in _FIELDS_OF_ONE_RECORD if name in self._matter}
        for entry, identity in entries:
            try:
                yield PageThread.model_validate(shared | identity | self._fields(entry, shared["banner"]))
            except ValidationError as error:
                yield Skipped(self._place, explain(error), failed=True)

    def _shared_fields(self) -> dict[str, Any]:
        matter, heading = self._matter, page_heading(self.root)
        first = (heading or self.root).children[:1]
        opening = paragraphs(self.root.own_text, heading.own_text if heading else "")
        banner = (
            note_matter.banner_in(self._title or (heading.heading if heading else ""), opening)
            or next(
                (note_matter.banner_in("", f"{it.heading}: {it.text}") for it in first if " " not in it.heading), None
            )
            or note_matter.banner_in_matter(matter)
        )
        fields = {name: matter[name] for name in _FIELDS if name in matter} | note_matter.upkeep_fields(matter, opening)
        if heading and _ALERT_NAME.fullmatch(heading.heading) and "alerts" not in fields:
            fields["alerts"] = [heading.heading]
        return fields | {"format": "markdown", "kind": "qa", "path": self._path, "banner": banner}

    def _with_ids(self, banner: str | None) -> Iterator[tuple[Entry, dict[str, Any]]]:
        """Every entry, in the order of the page, with the fields that its id is made from."""
        problems, root = self.problems, self.root
        is_whole = len(problems) == 1 and problems[0].is_page
        identities: dict[Entry, dict[str, Any]] = {}
        for entry in problems:
            entry.title = (is_whole and self._title) or entry.title
            identities[entry] = {"id": WHOLE_FILE if is_whole else BY_HEADING, "known_as": _known_as(entry)}
            identities[entry]["formerly"] = list(map(_known_as, entry.folded))
        used = {entry.title for problem in problems for entry in (problem, *problem.folded)}
        others = [it for it in other_entries(root, problems, self._titles.page) if _has_substance(it, banner)]
        for number, entry in enumerate(others):
            if self.known_as and not number:
                identities[entry] = {"id": BY_HEADING, "known_as": self.known_as}
            elif entry.is_page and not is_whole:
                identities[entry] = {"id": WHOLE_FILE, "known_as": _known_as(entry)}
            else:
                headings = [*self._titles.above(entry), "", entry.title] if entry.title in used else [entry.title]
                identities[entry] = {"id": BY_HEADING, "known_as": (" > ".join(headings), "")}
            used.add(entry.title)
        waiting = deque(sorted(others, key=_start))
        for problem in problems:  # they stay in their order, by which two of one title are numbered
            while waiting and _start(waiting[0]) < _start(problem):
                yield (entry := waiting.popleft()), identities[entry]
            problem.is_how_to = not reads_as_problem(problem)
            yield with_steps_as_fix(problem), identities[problem]
        yield from ((entry, identities[entry]) for entry in waiting)

    def _fields(self, entry: Entry, banner: str | None) -> dict[str, Any]:
        problem, fixes, errors = _parts(entry)
        is_how_to = entry.is_how_to and not errors_in_heading(entry.title) and not (errors and problem)
        section = None if entry.is_page else entry.section
        if section and not banner:
            banner = self._banner_of(section)
        anchor = section.anchor if section else ""
        url = self._address
        return {
            "title": self._titles.of(replace(entry, errors=errors)),
            "body": self._links.resolved(problem),
            "cause": self._links.resolved(paragraphs(*entry.causes)),
            "errors": errors,
            "answers": list(map(self._links.resolved, fixes)),
            "team": "how-to" if is_how_to else "fix",
            "anchor": anchor,
            "url": f"{url.partition('#')[0]}#{quote(anchor, safe='=')}" if url and anchor else url,
            "banner": banner,
            "outdated": bool(banner),
        }


def _known_as(entry: Entry) -> tuple[str, str]:
    return entry.title.strip(), paragraphs(*entry.problem)


def _start(entry: Entry) -> int:
    return entry.section.start if entry.section else 0


def _has_substance(entry: Entry, banner: str | None) -> bool:
    """False where nothing is left of a page but its banner, its owner's name or the targets of its links."""
    text = paragraphs(*entry.problem, *(text for fix in entry.fixes for text in fix))
    is_banner = banner and "\n\n" not in text and note_matter.banner_in("", text) == banner
    return not (is_banner or is_only_definitions(text) or note_matter.is_only_upkeep(text))


def _parts(entry: Entry) -> tuple[str, list[str], list[str]]:
    """The problem, the fixes and the errors. Errors that the writer marked as such are the only ones."""
    problem = paragraphs(*entry.problem)
    fixes = [text for fix in entry.fixes if (text := paragraphs(*fix))]
    if entry.errors and entry.has_marked_errors:
        return problem, fixes, entry.errors
    in_heading = errors_in_heading(entry.title)
    errors = quoted_errors(problem, fixes, entry.errors, is_problem=bool(fixes) and not entry.is_how_to)
    if not entry.is_labelled and not any(error in errors for error in entry.errors):
        problem, fixes = "", [paragraphs(problem, *fixes)]  # its first code block was no error, but a step
    return problem, fixes, list(dict.fromkeys(in_heading + errors))


def _stem(file: InputFile) -> str:
    return re.sub(r"[-_]+", " ", PurePosixPath(file.name).stem)


def _from_front_matter(matter: dict[str, Any], root: Section, title: str) -> list[Entry]:
    """A note that states its problem in the front matter, so that its text is the fix."""
    errors = matter.get("errors") or matter.get("error") or []
    errors = [str(error).strip() for error in (errors if isinstance(errors, list) else [errors])]
    problem = [str(matter[name]) for name in ("problem", "question", "symptom", "cause") if matter.get(name)]
    fixes = [str(matter[name]) for name in ("fix", "solution", "answer") if matter.get(name)]
    if errors or problem or fixes:
        entry = Entry(title, [*map(fenced, errors), *problem], errors, [[*fixes, root.text]], is_page=True)
        return [
            replace(entry, taken=list(root.walk()), has_marked_errors=True, causes=[str(matter.get("cause") or "")])
        ]
    if any(section.role in ("error", "problem") for section in root.walk()) or not matter.get("title"):
        return []
    return [unlabelled(root, title)] if root.text and (names_a_failure(title) or title.endswith("?")) else []
