"""A team's Markdown notes, runbooks and troubleshooting pages."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

import yaml

from fixbase.ingest.ids import WHOLE_FILE, heading_id
from fixbase.ingest.inputs import InputFile, ReadOptions
from fixbase.ingest.readers.note_outline import LABEL_LEVEL, Section, fenced, outline, paragraphs, split_at_code
from fixbase.ingest.threads import Notice, ReadItem, thread_or_skipped
from fixbase.kb.failures import find_failures

_SUFFIXES = (".md", ".markdown", ".mdx", ".mdown")
_FRONT_MATTER = re.compile(r"\s*+---[ \t]*\n((?:[^\n]*+\n){0,500}?)(?:---|\.\.\.)[ \t]*(?:\n|\Z)")
_FIELDS = ("tags", "author", "author_url", "licence", "license", "url", "verified", "created", "lang", "language")
_LISTS_PROBLEMS = re.compile(
    r"trouble.?shoot|\bfaqs?\b|frequently asked|(?:known|common) (?:issue|error|problem|failure)|\berrors\b|gotchas|"
    r"常见问题|故障排|トラブルシュー|よくある|устранение|fehlerbehebung|dépannage",
    re.IGNORECASE,
)
_NAMES_A_FAILURE = re.compile(
    r"error\b(?! (?:handling|codes|messages|reporting))|exception\b(?! handling)|\bfatal\b|\bfail(?:ed|s)\b|\bcannot\b|"
    r"\bcan't\b|could not|unable to|denied|refused|not found|timed out|no such|no space",
    re.IGNORECASE,
)
_NO_PROBLEM = re.compile(
    r"(?:table of )?contents|overview|introduction|prerequisites|getting help|support|contact\b.*|still .*",
    re.IGNORECASE,
)
_MAX_YAML_OPENERS = 2000
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


@dataclass
class _Entry:
    title: str
    problem: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    fixes: list[str] = field(default_factory=list)


def recognises(file: InputFile) -> bool:
    match = _FRONT_MATTER.match(file.head)
    if file.suffix in _SUFFIXES:
        # Without front matter or telling headings it may be a copied forum page.
        return bool(match) or any(_entries(outline(file.text()), _stem(file)))
    if not match and "#" not in file.head:
        return False
    roles = {section.role for section in outline(file.head).walk() if section.level < LABEL_LEVEL}
    return "fix" in roles and bool(match or (roles & {"error", "cause"} and file.suffix != ".txt"))


def read(file: InputFile, options: ReadOptions) -> Iterator[ReadItem]:
    text, matter = file.text(), {}
    if match := _FRONT_MATTER.match(text):
        text = text[match.end() :]
        try:
            matter = _front_matter(match[1])
        except (yaml.YAMLError, ValueError, RecursionError):
            matter = dict(re.findall(r"^(\w+): +(\S.*)", match[1], re.MULTILINE))
            matter["tags"] = matter.get("tags", "").strip("[]")
            yield Notice(file.place, "its front matter is not valid YAML, and was read as plain `name: value` lines")
    yield from page_threads(text, {"url": file.url, **matter}, file)


def page_threads(markdown: str, matter: dict[str, Any], file: InputFile) -> Iterator[ReadItem]:
    """One thread for each problem on the page. `matter` holds the title, and fields that they all share."""
    root = outline(markdown)
    title = str(matter.get("title") or "").strip()
    entries = list(_entries(root, title or _stem(file)))
    if not entries or (len(entries) == 1 and not entries[0].fixes):
        entries = _from_front_matter(matter, root, title or _stem(file)) or entries
    shared = {name: matter[name] for name in _FIELDS if name in matter} | {"format": "markdown", "kind": "qa"}
    seen: dict[str, int] = {}
    for entry in entries:
        if len(entries) == 1:
            local_id, entry.title = WHOLE_FILE, title if title and not _LISTS_PROBLEMS.search(title) else entry.title
        else:
            seen[entry.title] = count = seen.get(entry.title, 0) + 1
            local_id = heading_id(entry.title) + (f"~{count}" if count > 1 else "")
        fields = {"id": local_id, "title": entry.title, "body": paragraphs(*entry.problem), "errors": entry.errors}
        answers = [fix for fix in entry.fixes if fix.strip()]
        yield thread_or_skipped({**shared, **fields, "answers": answers}, file.place)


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


def _from_front_matter(matter: dict[str, Any], root: Section, title: str) -> list[_Entry]:
    """A note that states its problem in the front matter, so that its text is the fix."""
    errors = matter.get("errors") or matter.get("error") or []
    errors = [str(error).strip() for error in (errors if isinstance(errors, list) else [errors])]
    problem = [str(matter[name]) for name in ("problem", "question", "symptom", "cause") if matter.get(name)]
    fixes = [str(matter[name]) for name in ("fix", "solution", "answer") if matter.get(name)]
    if errors or problem or fixes:
        return [_Entry(title, [*map(fenced, errors), *problem], errors, [paragraphs(*fixes, root.text)])]
    if any(section.role in ("error", "problem") for section in root.walk()) or not matter.get("title"):
        return []
    entry = _unlabelled(root, title)
    return [entry] if root.text and (entry.errors or _NAMES_A_FAILURE.search(title) or title.endswith("?")) else []


def _entries(section: Section, title: str, listed: bool = False) -> Iterator[_Entry]:
    """`listed` says that a heading above promised a list of problems, as "Troubleshooting" does."""
    parts = [child for child in section.children if _is_part(child)]
    roles = {part.role for part in parts}
    if "fix" in roles or (roles & {"error", "problem"} and len(roles - {"sequel"}) > 1) or _has_shown_error(parts):
        yield from _labelled(section, title)
        return
    lists = listed or bool(_LISTS_PROBLEMS.search(title))
    inner = [
        entry
        for child in section.children
        if child.level < LABEL_LEVEL and child.role != "sequel"
        for entry in _entries(child, _title(child) or title, lists)
    ]
    names_failure = bool(section.level and _NAMES_A_FAILURE.search(title)) and not _LISTS_PROBLEMS.search(title)
    is_listed = listed and not _LISTS_PROBLEMS.search(title)
    if inner and not (names_failure and not any(part.role == "fix" for part in section.walk())):
        yield from inner
    elif (names_failure or is_listed) and section.text and not _NO_PROBLEM.fullmatch(title):
        yield _unlabelled(section, title)


def _is_part(section: Section) -> bool:
    """False for a heading such as "Error: disk full" that has a fix of its own beneath it."""
    if section.role in ("error", "problem"):
        return not any(inner.role == "fix" for inner in section.walk())
    return section.role is not None


def _has_shown_error(parts: list[Section]) -> bool:
    return any(part.heading.casefold() == "error" and not part.children and "```" in part.text for part in parts)


def _title(section: Section) -> str:
    if section.role and not section.detail:
        return ""
    heading = section.detail if section.role == "problem" else section.heading
    heading = re.sub(r"^\d{1,3}[.)] ", "", heading)
    return heading.replace("`", "") if heading.count("`") == 2 and heading[0] == heading[-1] == "`" else heading


def _labelled(section: Section, title: str) -> Iterator[_Entry]:
    entries = [_Entry(title, [section.own_text])]
    others: list[_Entry] = []
    if section.role == "error" or not any(child.role in ("error", "problem") for child in section.children):
        entries[0].errors = _shown_errors(section.own_text, sure=section.role == "error")
    opening = ""
    for child in section.children:
        entry = entries[-1]
        if not _is_part(child) and any(inner.role == "fix" for inner in child.walk()):
            others += _entries(child, _title(child) or title)
        elif child.role in ("error", "problem"):
            if entry.fixes and (child.role == opening or not opening):
                entries.append(entry := _Entry(title))
            opening = opening or child.role
            _add_problem(entry, child, page_title=title)
        elif child.role == "fix":
            entry.fixes.append(child.with_heading if child.detail else child.text)
        elif entry.fixes and child.role != "cause":
            entry.fixes[-1] = paragraphs(entry.fixes[-1], child.with_heading)
        else:
            entry.problem.append(child.text if child.role else child.with_heading)
    for entry in entries:
        if entry.title == title and (len(entries) > 1 or _LISTS_PROBLEMS.search(title)):
            entry.title = _first_line(*entry.errors, *entry.problem[1:], *entry.problem) or title
    yield from entries
    yield from others


def _add_problem(entry: _Entry, section: Section, page_title: str) -> None:
    text = section.text
    if section.detail and entry.title == page_title and section.heading[-1] != ")":
        entry.title = _title(section)
    if section.role == "error":
        shown = _shown_errors(text, sure=True)
        bare = text.strip().removeprefix("> ")
        entry.errors += shown or ([bare.strip("`")] if bare and "\n" not in bare else [])
    else:
        entry.errors += _shown_errors(text, sure=False)
    entry.problem.append(text)


def _unlabelled(section: Section, title: str) -> _Entry:
    """A heading and free text. The problem runs to the end of the first block, if that shows an error."""
    stretches = split_at_code(section.text)
    first = next((index for index, (_, code) in enumerate(stretches) if code is not None), 0)
    before, after = ("\n".join(text for text, _ in part) for part in (stretches[: first + 1], stretches[first + 1 :]))
    if after.strip() and (errors := _shown_errors(before, sure=False)):
        return _Entry(title, [before], errors, [after.strip("\n")])
    return _Entry(title, fixes=[section.text])


def _shown_errors(markdown: str, *, sure: bool) -> list[str]:
    """The message in each fenced block. Unless `sure`, a block may be something else, such as a command."""
    blocks = [code for _, code in split_at_code(markdown) if code and code.strip()]
    return [message for block in blocks if (message := _message(block, sure))]


def _message(block: str, sure: bool) -> str:
    if failures := find_failures(block):
        return failures[0].text
    return "\n".join(line for line in block.split("\n") if not line.startswith("$ ")).strip() if sure else ""


def _first_line(*texts: str) -> str:
    lines = (line.strip() for text in texts for line in text.split("\n"))
    return next((line[:150] for line in lines if line and not line.startswith(("```", "~~~"))), "")
