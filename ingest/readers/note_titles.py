"""Titles that can be told apart in a list of results: each carries the name of its page."""

import re
from pathlib import PurePosixPath

from fixbase.ingest.readers.note_entries import Entry
from fixbase.ingest.readers.note_outline import Section, without_links
from fixbase.ingest.readers.note_sections import is_part

_ANY_PAGE = re.compile(
    r"readme|index|home|faqs?|frequently asked questions|troubleshoot(?:ing)?(?: guide| errors)?|"
    r"runbooks?|playbooks?|notes?|"
    r"docs?|general|misc|other|questions|(?:known |common )?(?:issues|errors|problems)",
    re.IGNORECASE,
)
_HTML = re.compile(r"</?(?:a|span|b|i|em|strong|code|br|img)\b[^<>]*+>|\*\*")
_SELF_EXPLAINING_WORDS = 4  # a shorter heading, such as "Grafana", also gets the heading above it


class Titles:
    def __init__(self, root: Section, given: str, path: str) -> None:
        self._parents = {child: section for section in root.walk() for child in section.children}
        self._by_line = {section.start: section for section in self._parents}
        self.page = _page_name(root, given, PurePosixPath(path))

    def of(self, entry: Entry) -> str:
        """The section "Grafana", under "Slow log" on the page "Redis", gives "Redis: Slow log: Grafana"."""
        own = _plain(entry.title)
        if not own or (entry.is_page and _says_nothing(own)):
            return self.page
        names = [own]
        if own.count(" ") < _SELF_EXPLAINING_WORDS - 1 and not entry.errors:
            names[:0] = [it for it in self.above(entry) if not (_says_nothing(it) or it == self.page)][-1:]
        if not any(_words(self.page) in _words(name) for name in names):
            names.insert(0, self.page)
        return ": ".join(names)

    def above(self, entry: Entry) -> list[str]:
        """The headings above the entry's own, from the top."""
        headings: list[str] = []
        section = self._by_line.get(entry.section.start) if entry.section and entry.section.level else None
        while section and (section := self._parents.get(section)) and section.level:
            headings.insert(0, _plain(section.heading))
        return headings


def page_heading(root: Section) -> Section | None:
    """The heading that all the page stands under, or the top-level one that opens it."""
    first = root.children[0] if root.children else None
    is_title = first and (first.level == 1 or (len(root.children) == 1 and len(root.own_text) < 200))
    return first if first and is_title and not first.role and (first.level == 1 or not is_part(first)) else None


def _page_name(root: Section, given: str, path: PurePosixPath) -> str:
    """Its title, else its file's name. One that any page could have, such as "FAQ", follows its folder's name."""
    heading = page_heading(root)
    names = [_plain(given), _plain(heading.heading) if heading else "", _spaced(path.stem)]
    if telling := next((name for name in names if not _says_nothing(name)), None):
        return telling
    folder = next((name for part in reversed(path.parts[:-1]) if not _says_nothing(name := _spaced(part))), "")
    own = next(filter(None, names), "")
    return folder if folder and own.lower() in ("readme", "index") else f"{folder} {own}".strip()


def _says_nothing(name: str) -> bool:
    return not name or bool(_ANY_PAGE.fullmatch(name)) or (name.count(" ") < 3 and is_part(Section(1, name)))


def _plain(heading: str) -> str:
    return " ".join(_HTML.sub("", without_links(heading)).split()).rstrip(":")


def _spaced(name: str) -> str:
    return re.sub(r"[-_]+", " ", name).strip()


def _words(text: str) -> str:
    return " ".join(["", *re.findall(r"[^\W_]+", text.casefold()), ""])
