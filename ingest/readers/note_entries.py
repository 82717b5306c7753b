"""The problems that a page sets out as such, each with its errors and fixes. `note_sections` reads the rest.

An entry's id comes from its title, so a change to which entries are found here must keep the old title in `folded`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from textwrap import dedent

from fixbase.ingest.readers import table
from fixbase.ingest.readers.note_errors import FAILURE, errors_in_heading, shown_errors
from fixbase.ingest.readers.note_outline import LABEL_LEVEL, Section, fenced, split_at_code
from fixbase.kb.failures import errors_in_post

LISTS_PROBLEMS = re.compile(
    r"trouble.?shoot|\bfaqs?\b|frequently asked|(?:known|common) (?:issue|error|problem|failure)|gotchas|"
    r"^(?:\w++ ){0,2}(?:errors|error messages|problems)$|"
    r"常见问题|故障排|トラブルシュー|よくある|устранение|fehlerbehebung|dépannage",
    re.IGNORECASE,
)
_NO_PROBLEM = re.compile(
    r"(?:table of )?contents|overview|introduction|prerequisites|(?:get|getting|more|need) .{0,20}help\??|support|"
    r"contacts?\b.*|still (?:stuck|having|need).*|(?:additional )?resources|next steps",
    re.IGNORECASE,
)
_RUNBOOK = re.compile(r"\b(?:run|play) ?books?\b|\bon-?call\b", re.IGNORECASE)
_OFFERS_FIX = re.compile(r"\bto (?:fix|resolve|recover)\b|\bthe (?:fix|workaround) is\b", re.IGNORECASE)
_ERROR_LINE = re.compile(r"^(?:error|exception|fatal): ++(\S.*)$", re.IGNORECASE | re.MULTILINE)
_QUOTED_TITLE = re.compile(r"`([^`]++)`|\"([^\"]++)\"|“([^”]++)”")
_BOLD_LEAD = re.compile(r"(?:[-*] |\d{1,3}\. )?\*\*([^*]{4,300})\*\*[\s:：–—-]*+(.*)")
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_MAX_TITLE_CHARS = 150


@dataclass(eq=False)
class Entry:
    title: str
    problem: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    fixes: list[list[str]] = field(default_factory=list)  # each as its paragraphs
    is_page: bool = False  # it goes by the page's own title
    is_labelled: bool = True  # the writer marked which part is the fix
    section: Section | None = None  # the one that it stands under
    taken: list[Section] = field(default_factory=list)  # the sections whose own text it holds
    left: str = ""  # for a row of a table or list: the section's text around that table or list
    folded: list["Entry"] = field(default_factory=list)  # subheadings that are its fixes, and keep their ids as aliases
    is_how_to: bool = False
    has_marked_errors: bool = False  # they stand under a heading such as Error, or in a column of that name
    causes: list[str] = field(default_factory=list)  # those paragraphs of the problem that stand under Cause


def names_a_failure(title: str) -> bool:
    return bool(FAILURE.search(title)) and not LISTS_PROBLEMS.search(title)


def entries_in(section: Section, title: str, listed: bool = False) -> Iterator[Entry]:
    """`listed` says that a heading above promised a list of problems, as "Troubleshooting" does."""
    if _has_parts(section):
        yield from _labelled(section, title)
        return
    lists = bool(LISTS_PROBLEMS.search(title))
    own_text = section.own_text
    inner = _table_rows(section) if "|" in own_text else []
    inner = inner or (_bold_items(section) if lists and "**" in own_text else [])
    is_failure = section.level > 0 and names_a_failure(section.heading)
    # Under a failure's name, plain subheadings are steps or alternatives.
    if not is_failure or section.holds_fix:
        children = [it for it in section.children if it.level < LABEL_LEVEL and (it.role != "sequel" or it.children)]
        found = [list(entries_in(child, title_of(child) or title, listed or lists)) for child in children]
        is_among_problems = section.level > 0 and (any(found) or bool(_RUNBOOK.search(title)))
        for child, theirs in zip(children, found, strict=True):
            inner += theirs or (_told_in_prose(child) if is_among_problems else [])
    if inner:
        yield from _under_its_error(section, title, inner) if errors_in_heading(section.heading) else inner
    elif (is_failure or (listed and not lists)) and section.text and not _NO_PROBLEM.fullmatch(title):
        yield _with_quoted_error(unlabelled(section, title), section.heading)


def _under_its_error(section: Section, title: str, inner: list[Entry]) -> list[Entry]:
    """Under a heading that quotes an error, plain subheadings such as "Is there a stopgap?" are its fixes."""
    fixes = {
        child: entry
        for entry in inner
        if (child := entry.section) and child in section.children and child in entry.taken
        if not (entry.is_labelled or entry.errors or names_a_failure(child.heading) or errors_in_heading(child.heading))
    }
    if not fixes or any(entry.section is section for entry in inner):
        return inner
    whole = Entry(title, [section.own_text], fixes=[[child.with_heading] for child in fixes], section=section)
    whole.taken, whole.folded = [section, *(part for child in fixes for part in child.walk())], list(fixes.values())
    return [whole, *(entry for entry in inner if entry.section not in fixes)]


def _told_in_prose(section: Section) -> list[Entry]:
    """The section as a problem, if its heading is plain but its text shows an error or offers a fix."""
    if section.role or any(child.level < LABEL_LEVEL for child in section.children):
        return []
    entry = unlabelled(section, title_of(section))
    tells = entry.errors or _OFFERS_FIX.search(section.text)
    return [entry] if tells and entry.title and not _NO_PROBLEM.fullmatch(entry.title) else []


def unlabelled(section: Section, title: str) -> Entry:
    """A heading and free text. The problem runs to the end of the first block, if that shows an error."""
    entry = Entry(title, fixes=[[section.text]], is_page=section.level <= 1, is_labelled=False)
    entry.section, entry.taken = section, list(section.walk())
    stretches = split_at_code(section.text)
    indented, _, rest = section.text.partition("\n\n")
    if indented.startswith("    "):
        stretches = [(fenced(dedent(indented)), indented), (rest, None)]
    first = next((index for index, (_, code) in enumerate(stretches) if code is not None), 0)
    before, after = ("\n".join(text for text, _ in part) for part in (stretches[: first + 1], stretches[first + 1 :]))
    if errors := shown_errors(before, sure=title.endswith(":") and before.startswith("```")):
        entry.problem, entry.errors, entry.fixes = [before], errors, [[after.strip("\n")]]
    elif line := _ERROR_LINE.search(section.text.partition("```")[0]):
        entry.problem, entry.fixes = [section.text[: line.end()]], [[section.text[line.end() :].strip("\n")]]
        entry.errors = [_unquoted(line[1]) or line[0]]
    return entry


def _has_parts(section: Section) -> bool:
    parts = [child for child in section.children if _is_part(child) and child.role != "sequel"]
    telling = [part for part in parts if not part.vague]
    if any(part.holds_fix for part in parts):
        return bool(telling) or (section.role in ("problem", "error") and not section.vague)
    # A known problem with no fix yet.
    if any(part.role == "error" and not part.detail and not part.children and "```" in part.text for part in telling):
        return True
    return len({part.role for part in telling if not part.detail}) > 1


def _is_part(section: Section) -> bool:
    """False for a heading such as "Error: disk full" that has a fix of its own beneath it."""
    return section.role is not None and not (section.role in ("error", "problem") and section.holds_fix)


def _is_another_problem(section: Section) -> bool:
    return section.holds_fix and not _is_part(section)


def title_of(section: Section) -> str:
    if section.role and not section.detail:
        return section.heading if LISTS_PROBLEMS.search(section.heading) else ""
    heading = re.sub(r"^\d{1,3}[.)] ", "", section.detail if section.role == "problem" else section.heading)
    return _unquoted(heading) or heading


def _unquoted(text: str) -> str:
    match = _QUOTED_TITLE.fullmatch(text.strip())
    return "".join(match.groups("")) if match else ""


def _with_quoted_error(entry: Entry, heading: str) -> Entry:
    """A heading that is all in backticks or quotes may be the message itself."""
    if not entry.errors and (quoted := _unquoted(heading)) and FAILURE.search(quoted):
        entry.errors = [quoted]
    return entry


def _labelled(section: Section, title: str) -> Iterator[Entry]:
    entries = [Entry(title, [section.own_text], is_page=section.level <= 1, section=section)]
    apart = {inner for child in section.children if _is_another_problem(child) for inner in child.walk()}
    entries[0].taken = [inner for inner in section.walk() if inner not in apart]
    if not any(child.role == "error" for child in section.children):
        entries[0].errors = shown_errors(section.own_text, sure=section.role == "error")
    others: list[Entry] = []
    opening = None  # the role with which each problem starts, where several follow each other
    for child in _flattened(section.children):
        entry = entries[-1]
        if _is_another_problem(child):
            others += entries_in(child, title_of(child) or title)
        elif child.role == "fix":
            entry.fixes.append([child.with_heading if child.detail else child.text])
        elif entry.fixes and (child.vague or child.role in (None, "sequel")):
            entry.fixes[-1].append(child.with_heading)
        elif child.role in ("error", "problem"):
            if entry.fixes and child.role == opening:
                entries.append(entry := Entry(title, section=child))
            opening = opening or (None if child.vague else child.role)
            _add_problem(entry, child, page_title=title)
        else:
            entry.problem.append(child.text if child.role == "cause" else child.with_heading)
            entry.causes += [child.text] if child.role == "cause" and not child.vague else []
    for entry in entries:
        if entry.title == title and len(entries) > 1:
            entry.title = first_line(*entry.errors, *entry.problem[1:], *entry.problem) or title
        yield _with_quoted_error(entry, section.heading)
    yield from others


def _flattened(sections: list[Section]) -> Iterator[Section]:
    """Lifts out the fixes that are written under their causes."""
    for section in sections:
        if section.role == "cause" and section.holds_fix:
            yield Section(section.level, section.heading, "cause", lines=section.lines)
            for child in section.children:
                is_case = child.holds_fix and child.role != "fix"  # one of several causes, with its own fix
                yield Section(child.level, child.heading, "fix", lines=[child.with_heading]) if is_case else child
        else:
            yield section


def _add_problem(entry: Entry, section: Section, page_title: str) -> None:
    text = section.text
    if section.detail and entry.title == page_title and not section.heading.endswith(")"):
        entry.title = title_of(section)
    if section.role == "error" and not section.vague:
        entry.errors += shown_errors(text, sure=True) or _bare_error(text) or errors_in_post(text)
        entry.has_marked_errors = not section.detail
    else:
        entry.errors += shown_errors(text, sure=False)
    entry.problem.append(text)


def _bare_error(text: str) -> list[str]:
    """An Error section with no fenced block: one line is the message."""
    line = text.strip().removeprefix("> ")
    return [_unquoted(line) or line] if line and "\n" not in line and (_unquoted(line) or "`" not in line) else []


def _table_rows(section: Section) -> list[Entry]:
    entries: list[Entry] = []
    left: list[str] = []
    lines = ((line, code is None) for text, code in split_at_code(section.own_text) for line in text.split("\n"))
    for is_table, group in groupby(lines, key=lambda line: line[1] and line[0].lstrip().startswith("|")):
        run = [line for line, _ in group]
        rows = [_cells(line.strip()) for line in run if line.strip().strip("|-: ")] if is_table else []
        if not (rows and (columns := table.columns_of(rows[0])) and "fix" in columns):
            left += run
            continue
        for row in rows[1:]:
            cells = table.cells_of(columns, row)
            cells["error"] = [_unquoted(error) or error for error in cells.get("error", [])]
            title, body, errors = table.question_of(cells)
            if title or body:
                fixes = [[fix] for fix in cells.get("fix", [])]
                entries.append(
                    Entry(_unquoted(title) or title or first_line(body), [body], errors, fixes, has_marked_errors=True)
                )
    return _rows_of(section, entries, left)


def _rows_of(section: Section, entries: list[Entry], left: list[str]) -> list[Entry]:
    text = "\n".join(left).strip()
    return [replace(entry, section=section, taken=[section], left=text) for entry in entries]


def _cells(line: str) -> list[str]:
    cells = _CELL_BORDER.split(line.removeprefix("|"))
    return [re.sub(r"<br ?/?>", "\n", cell.strip()).replace("\\|", "|") for cell in cells]


def _bold_items(section: Section) -> list[Entry]:
    """A list of problems that has bold lines in place of headings."""
    items: list[Section] = []
    left: list[str] = []
    for text, code in split_at_code(section.own_text):
        for line in text.split("\n"):
            if code is None and (match := _BOLD_LEAD.match(line)):
                items.append(Section(LABEL_LEVEL, match[1].strip(" :："), lines=[match[2]]))
            else:
                (items[-1].lines if items else left).append(line)
    entries = [_with_quoted_error(unlabelled(item, title_of(item)), item.heading) for item in items if item.text]
    left += [f"\n{item.with_heading}" for item in items if not item.text]
    return _rows_of(section, entries, left) if len(entries) > 1 else []


def first_line(*texts: str) -> str:
    lines = (line.strip() for text in texts for line in text.split("\n"))
    return next((line[:_MAX_TITLE_CHARS] for line in lines if line and not line.startswith(("```", "~~~"))), "")
