"""Finding the title among the menus and banners at the top of a page."""

import re
from dataclasses import dataclass, field

from fixbase.ingest.readers.text_page.code import is_error, tells_of_trouble
from fixbase.ingest.readers.text_page.lines import Kind, Line, is_name
from fixbase.ingest.readers.text_page.vocabulary import Role, find_phrases, tokenise

_SEARCHED_LINES = 80
_LONGEST = 250
_DECORATION = re.compile(
    r"^(?:#{1,3} |[»›] ?|Default (?=[A-Z]))|^\[[a-z]+(?:-[a-z]+)+\] | #\d{1,9}$| \((?:self\.\w+|Read \d+ times)\)$"
)
_SUFFIX = re.compile(r" [-|–] ([a-z][\w.+#-]{0,34})$")
_PREFIX = re.compile(r"([^:：]{1,12})[:：] ?")


@dataclass
class Title:
    text: str
    at: int
    tags: list[str] = field(default_factory=list)


def find_title(lines: list[Line]) -> Title | None:
    """The best candidate above the first line that can only be a post's. Its repeats become chrome."""
    scores = {}
    for at, line in enumerate(lines[:_SEARCHED_LINES]):
        if _can_be_title(line):
            scores[at] = _score(lines, at) - 0.8 * sum(score > 1.5 for score in scores.values())
        if _is_body(lines, at) and any(score > 1.5 for score in scores.values()):
            break
        if line.is_code and not is_error(line.text) and not line.is_label and at not in scores and line.size > 2:
            break
    best = max(scores, key=scores.__getitem__, default=None)
    if best is None or scores[best] < 1:
        return None
    text = _bare(lines[best].text)[0]
    _mark_repeats(lines, best, text)
    if suffix := _SUFFIX.search(text):
        return Title(text[: suffix.start()], best, [suffix[1]])
    return Title(text, best)


def _bare(text: str) -> tuple[str, set[Role]]:
    """Without "Subject:", "Re:" and numbering, and which of those it had."""
    roles: set[Role] = set()
    text = _DECORATION.sub("", text)
    while (prefix := _PREFIX.match(text)) and (tokens := tokenise(prefix[1])):
        phrases = find_phrases(tokens)
        if not phrases or phrases[0][:2] != (0, len(tokens)) or not phrases[0].roles & {Role.RE, Role.SUBJECT}:
            break
        roles |= phrases[0].roles
        text = text[prefix.end() :]
    return _DECORATION.sub("", text).strip(), roles


def _key(text: str) -> str:
    return re.sub(r"[\W_]+", "", re.sub(r"^\s*[\[(【][^\])】]{1,20}[\])】]", "", text)).casefold()


def _can_be_title(line: Line) -> bool:
    if line.kind in (Kind.FENCED, Kind.QUOTED) or len(line.text) > _LONGEST or line.size < 1.5:
        return False
    if line.roles and (line.certain or not line.name) and not (line.roles == {Role.FIELD} and _bare(line.text)[1]):
        return False
    return not line.text.startswith(("http://", "https://")) and not line.text.endswith(("{", ";", ",", "，"))


def _is_body(lines: list[Line], at: int) -> bool:
    line = lines[at]
    if line.says(Role.ANSWER) and at + 1 < len(lines) and lines[at + 1].size > 6:
        return True
    asking = any(Role.ASKING in phrase.roles for phrase in line.speech)
    return not line.roles and (line.text.endswith((":", "：")) or (asking and line.text.endswith((".", "。"))))


def _score(lines: list[Line], at: int) -> float:
    line = lines[at]
    text, prefixes = _bare(line.text)
    after = lines[at + 1] if at + 1 < len(lines) else None
    key = _key(text)
    rest = [other for other in lines[at + 1 : at + 200] if not other.roles]
    subjects = [_bare(other.text[:_LONGEST]) for other in lines[at + 1 : at + 200]]
    repeats = [roles for other, roles in subjects if _key(other) == key]
    words = {word for word in line.words if len(word) > 3 or not word.isascii()}
    shared = words & {word for other in rest[:40] if _key(other.text[:_LONGEST]) != key for word in other.words}
    name = is_name(text)
    apart = after is not None and (after.spaced or bool(after.roles) or after.is_label)
    spoken = [phrase.roles for phrase in line.speech]
    solved = any(Role.SOLVED in phrase.roles for phrase in find_phrases(line.tokens[:4]))
    evidence = [
        (1.5, 3 <= line.size <= 22),
        (-2, line.size > 30),
        (1, apart),
        (
            -1.5,
            not apart and (bool(re.search(r"[,，。]|\. ", text)) or any(Role.ASKING in roles for roles in spoken[:1])),
        ),
        (0.5, at == 0),
        (3, Role.SUBJECT in prefixes and Role.RE not in prefixes),
        (3, any(Role.RE in roles for roles in repeats)),
        (1.5, bool(repeats) and not name and not line.is_code),
        (2, solved and line.text[0] in "[(【"),
        (1.5, bool(re.search(r" #\d+$", line.text)) or (after is not None and after.roles == {Role.POSITION})),
        (1, text.endswith(("?", "？")) or tells_of_trouble(text)),
        (min(len(shared), 3) * 0.5, not name),
        (-2, name and not tells_of_trouble(text)),
        (-2, text.endswith((".", "。", "!", "！")) and not is_error(text)),
        (-4, text.endswith((":", "："))),
        (-1.5, line.is_code and not is_error(text)),
        (-2, bool(re.search(r" [»›>|/] ", text))),
        (-3, at > 0 and not line.spaced and not apart and lines[at - 1].kind is Kind.PROSE and not lines[at - 1].roles),
        (-3, at > 0 and lines[at - 1].text.endswith((":", "：")) and not lines[at - 1].roles),
        (-3, at > 0 and lines[at - 1].roles == {Role.QUESTION} and not repeats and line.size > 12),
    ]
    return sum(weight for weight, holds in evidence if holds)


def _mark_repeats(lines: list[Line], title_at: int, title: str) -> None:
    key = _key(title)
    for at, line in enumerate(lines):
        if at <= title_at or len(line.text) > 2 * _LONGEST or line.kind in (Kind.FENCED, Kind.QUOTED):
            continue
        text, prefixes = _bare(line.text)
        other = _key(text)
        replying = Role.RE in prefixes and len(other) > 8 and (key.startswith(other[:-3]) or key in other)
        # An error that serves as the title is still wanted where the question shows it.
        shown = not lines[at - 1].roles and at - 1 != title_at and (line.is_code or lines[at - 1].text.endswith(":"))
        if replying or (other == key and not shown):
            line.roles = {Role.RE if replying else Role.SUBJECT}
            line.certain, line.name, line.shape = True, "", "subject"
