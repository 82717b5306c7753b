"""What one line is, judged by itself: prose, code, or something that the site put there."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import groupby

from fixbase.ingest.readers.text_page.code import code_likeness, is_error, tells_of_trouble
from fixbase.ingest.readers.text_page.vocabulary import (
    DATE,
    NUMBER,
    UNSPACED,
    Phrase,
    Role,
    Token,
    find_phrases,
    size,
    tokenise,
)

READ_CHARS = 600  # of a longer line only the start is judged, which keeps time linear
_LONGEST_CHROME = 220

BYLINES = frozenset({Role.ASKED, Role.ANSWERED, Role.BY})
_SENTENCES = frozenset({Role.NOTICE, Role.ENDING, Role.EVENT})
_CALENDAR = frozenset({Role.MONTH, Role.UNIT, Role.AGO, Role.DAY, Role.FILLER})
_SILENT = _CALENDAR | {Role.RE, Role.SOLVED, Role.SUBJECT, Role.SOURCE}

_FENCE = re.compile(r" {0,8}(`{3,}|~{3,})[^`]{0,40}$")
_RULE = re.compile(r"([-=_*─━—~•·] ?)\1{2,}.?$")
_POSITION = re.compile(r"(?:^|\s)[#№] ?\d{1,9}\b|^\d{1,3}#")
_CODE_SIGNS = re.compile(r"[={}`\\]|\w\((?!s\)|а\)|a\)|\d+\)|[^\x00-\x7f])|;$|^\$|://|\w_\w+\.\w|::|^[\"']")
_ADDRESS = re.compile(r"<[^<>]{1,80}(?:@| at )[^<>]{1,80}>|\S{1,60}(?:\w@| at )[\w-]{1,60}\.[a-z.]{2,20}\b")
_REACTION = re.compile(r"(?:[\u2600-\u27bf\u2b06\u25b2\U0001f300-\U0001faff]\ufe0f? ?\d{1,5} ?)+$")
_BREADCRUMB = re.compile(r" [»›>→/] .* [»›>→/] |^[»›] |\w [»›] \D")
_INLINE_MARKER = re.compile(r"(?:\*\*)?([^\s:：][^:：]{0,24}?)(?:\*\*)? ?[:：](?:\*\*)? *(?=\S)")
_CHAT = re.compile(
    r"(\[[\d:/., APM-]{4,24}\] ?(?:<[^<> ]{1,30}>|[^:<>\[\]]{1,30}:)|[\d: ]{0,9}<[@+ ]?[\w|-]{2,30}>) (?=[^<]*$)"
)
_SIGNED = re.compile(r"\s[–—]\s+([^–—]{2,90})$")
_LINK_ONLY = re.compile(r" ?[:：] *https?://\S+$")
_JAMMER = re.compile(r"(?:[ -@] [A-~]){3,12} ?$")
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\ufeff\u2060")) | {0xA0: " ", 0x202F: " ", 0x3000: " "}


class Kind(Enum):
    BLANK = auto()
    PROSE = auto()
    CODE = auto()
    UNSURE = auto()  # too short to tell
    FENCED = auto()  # code that came with its fences
    QUOTED = auto()


@dataclass(eq=False)
class Line:
    raw: str
    text: str = ""  # without margins and invisible characters
    kind: Kind = Kind.BLANK
    tokens: list[Token] = field(default_factory=list)
    speech: list[Phrase] = field(default_factory=list)
    roles: set[Role] = field(default_factory=set)  # what it says, if it is the site's
    name: str = ""
    value: int | None = None  # a score, or a bare number
    shape: str = ""  # alike for lines that come from one template
    certain: bool = False  # no person would write this line
    chrome: bool = False
    blanks: tuple[str, ...] = ()  # the blank lines before it

    @property
    def spaced(self) -> bool:
        return bool(self.blanks)

    @property
    def size(self) -> float:
        return size(self.tokens)

    @property
    def is_code(self) -> bool:
        return self.kind in (Kind.CODE, Kind.FENCED)

    @property
    def words(self) -> tuple[str, ...]:
        return tuple(self.text[token.start : token.end].casefold() for token in self.tokens)

    @property
    def is_label(self) -> bool:
        """Short and no sentence: a name, a rank, a tag or a menu entry."""
        if self.kind in (Kind.FENCED, Kind.QUOTED) or not self.tokens or _CODE_SIGNS.search(self.text):
            return False
        if self.text.endswith((":", "：")) or tells_of_trouble(self.text) or self.raw.startswith("    "):
            return False
        if self.kind is Kind.CODE and (len(self.text.split()) > 1 or re.search(r"[<>;]|^[./~]", self.text)):
            return False
        return is_name(self.text) or (
            self.size <= 4 and not self.speech and not re.search(r"[.?!。？！，,]$|[^ -~][,，]", self.text)
        )

    def says(self, *roles: Role) -> bool:
        return not self.roles.isdisjoint(roles)


def read_lines(text: str) -> list[Line]:
    rows = textwrap.dedent(text).split("\n")
    if UNSPACED.search(text) and sum(bool(_JAMMER.search(row[-40:])) for row in rows) >= 2:
        # Some boards append random characters to each line, to spoil copies.
        rows = [row[:-40] + _JAMMER.sub("", row[-40:]) for row in rows]
    chat = sum(bool(_CHAT.match(row[:READ_CHARS])) for row in rows) * 2 > max(3, sum(map(bool, rows)))
    lines: list[Line] = []
    fence = ""
    for row in rows:
        opening = _FENCE.match(row)
        if fence or (opening and opening[1][0] == "`"):
            lines.append(Line(row, row.strip(), Kind.FENCED))
            if opening:
                fence = opening[1] if not fence else "" if row.strip().startswith(fence) else fence
        else:
            lines.extend(_split(row, chat))
    blanks: list[str] = []
    for line in lines:
        if line.kind is Kind.BLANK:
            blanks.append(line.raw)
        else:
            line.blanks, blanks = tuple(blanks), []
    return [line for line in lines if line.kind is not Kind.BLANK]


def _split(row: str, chat: bool) -> Iterator[Line]:
    """Sites put some markers on the line of the text itself."""
    if chat and (said := _CHAT.match(row[:READ_CHARS])):
        name = re.sub(r"^\[.*?\]|^[\d: ]+", "", said[1]).strip(" <>@+:")
        yield Line(said[1], said[1], Kind.UNSURE, roles={Role.BY, Role.DATE}, name=name, shape="chat", certain=True)
        yield judge(row[said.end() :])
        return
    if marker := _INLINE_MARKER.match(row):
        head = judge(marker[0])
        rest = judge(row[marker.end() :]) if head.says(Role.QUESTION, Role.ANSWER, Role.ACCEPTED) else None
        if rest and head.text[0] == head.text[0].upper() and not head.name and not rest.roles and rest.size >= 4:
            yield from (head, rest)
            return
    line = judge(row)
    if line.kind is not Kind.QUOTED and (signed := _SIGNED.search(row[-100:])):
        byline, words = judge(signed[1]), judge(row[: -len(signed[0])])
        if byline.says(Role.DATE) and byline.name and not words.is_label and not words.roles:
            opener = Line(
                "", "–", Kind.UNSURE, roles={Role.COMMENTS, Role.BY}, name=byline.name, shape="–", certain=True
            )
            yield from (opener, words, Line("", "–", Kind.UNSURE, roles={Role.ACTION, Role.RULE}, certain=True))
            return
    yield line


def judge(raw: str) -> Line:
    text = raw.translate(_INVISIBLE).strip()
    line = Line(raw, text)
    if not text:
        return line
    start = text[:READ_CHARS]
    line.tokens = tokenise(start)
    line.speech = find_phrases(line.tokens, speech=True)
    line.shape = " ".join(token.word for token in line.tokens) or start
    if text.startswith(">") and not text.startswith(">>> "):
        line.kind = Kind.QUOTED
        return line
    likeness = code_likeness(
        start.removeprefix("• "),
        common_words=sum(Role.IMPERATIVE not in phrase.roles and _stands_alone(line, phrase) for phrase in line.speech),
        unspaced=len(UNSPACED.findall(start)),
        indent=len(raw[:40].expandtabs(4)) - len(raw[:40].expandtabs(4).lstrip(" ")),
    )
    line.kind = Kind.CODE if likeness > 0 else Kind.PROSE if likeness < 0 else Kind.UNSURE
    if len(text) <= READ_CHARS and not is_error(text):
        _find_roles(line)
    return line


def _stands_alone(line: Line, phrase: Phrase) -> bool:
    """`i` in `rows[i]` is no pronoun."""
    start, end = line.tokens[phrase.first].start, line.tokens[phrase.stop - 1].end
    return line.text[start - 1 : start] in ("", " ") and line.text[end : end + 1] in " ,.?!:"


def is_name(text: str) -> bool:
    words = text.split()
    if not 0 < len(words) <= 4 or len(text) > 40 or re.search(r"[?!,;:。？！，、：]|\w{3}\.$", text):
        return False
    tokens = tokenise(text)
    speech = find_phrases(tokens, speech=True)
    if any(phrase.first == 0 and phrase.roles != {Role.COMMON} for phrase in speech) and len(words) > 1:
        return False
    if UNSPACED.search(text):
        return size(tokens) <= 5 and len(speech) <= (size(tokens) <= 3) and len(words) <= 2
    if len(words) == 1:
        return bool(tokens) and not (speech and len(tokens) == 1)
    lower = [word for word in words if word[0].islower() and word.isalpha()]
    particle = len(lower) == 1 and len(lower[0]) <= 3 and lower[0] in words[1:-1]
    return (not lower or particle) and len(speech) < 2


def _find_roles(line: Line) -> None:
    text = line.text
    if _RULE.match(text):
        line.roles = {Role.RULE}
    elif re.fullmatch(r"[-+−]?\d{1,5}", text):
        line.roles, line.value = {Role.NUMBER}, int(text.replace("−", "-"))
    elif _REACTION.match(text[:80]):
        line.roles, line.certain, line.shape = {Role.LIKES}, True, "reaction"
        line.value = 0 if text[0] in "👎😕" else int(re.findall(r"\d+", text)[0])
    elif line.tokens:
        phrases = find_phrases(line.tokens)
        if not _is_site_sentence(line, phrases) and len(text) <= _LONGEST_CHROME:
            _read_template(line, _whole_words(line, phrases))
        if not line.roles and line.size <= 16 and _BREADCRUMB.search(text) and not _CODE_SIGNS.search(text):
            line.roles = set() if len(line.speech) > 1 else {Role.MENU}


def _is_site_sentence(line: Line, phrases: list[Phrase]) -> bool:
    if line.raw.startswith("    "):
        return False
    for phrase in phrases:
        roles, length = phrase.roles & _SENTENCES, size(line.tokens[phrase.first : phrase.stop])
        if not roles:
            continue
        before = line.text[: line.tokens[phrase.first].start].strip()
        if Role.EVENT in roles:
            found = is_name(before) and line.size <= 18 and not line.text.endswith(".")
        elif length >= 4:
            found = phrase.first <= 12
        elif before and re.search(r"\w", before):
            found = line.size <= 14 and not any(said.first < phrase.first for said in line.speech) and length >= 3
            found = found or (line.size <= 14 and "©" in line.text)
        else:
            found = line.size <= 8 or UNSPACED.match(line.tokens[0].word) is not None or ":" in line.text[:40]
            found = found and not line.text[0].islower()
        if found:
            line.roles, line.certain = set(roles), True
            return True
    return False


def _whole_words(line: Line, phrases: list[Phrase]) -> list[Phrase]:
    """Without spaces, a known word may be a piece of an unknown one. A run of letters counts only if all is known."""
    tokens = line.tokens
    dated = any(token.word == DATE for token in tokens)
    known = {at for phrase in phrases for at in range(phrase.first, phrase.stop)}
    broken: set[int] = set()
    start = 0
    for at in range(1, len(tokens) + 1):
        if (
            at == len(tokens)
            or tokens[at].start > tokens[at - 1].end
            or not (UNSPACED.match(tokens[at].word) and UNSPACED.match(tokens[at - 1].word))
        ):
            if not known.issuperset(range(start, at)):
                broken.update(range(start, at))
            start = at
    return [
        phrase
        for phrase in phrases
        if broken.isdisjoint((phrase.first, phrase.stop - 1))
        or (dated and phrase.roles & BYLINES and phrase.stop - phrase.first > 2)
    ]


def _read_template(line: Line, phrases: list[Phrase]) -> None:
    """A site's line is made of known phrases, numbers and dates, and at most a name or a field's value."""
    tokens = line.tokens
    if (
        phrases
        and phrases[0].first == 0
        and Role.SOURCE in phrases[0].roles
        and _LINK_ONLY.match(line.text, tokens[phrases[0].stop - 1].end)
    ):
        line.roles, line.certain = {Role.SOURCE}, True
        return
    addresses = [found.span() for found in _ADDRESS.finditer(line.text)]
    covered = {at for phrase in phrases for at in range(phrase.first, phrase.stop)}
    covered |= {at for at, token in enumerate(tokens) if token.word in (NUMBER, DATE)}
    covered |= {at for at, token in enumerate(tokens) if any(start <= token.start < end for start, end in addresses)}
    runs = [list(run) for known, run in groupby(range(len(tokens)), covered.__contains__) if not known]
    rest = [line.text[tokens[run[0]].start : tokens[run[-1]].end] for run in runs]
    roles = {role for phrase in phrases for role in phrase.roles} - _SENTENCES
    if len(phrases) > 1 or rest:
        # "a" and "q" are markers only when alone.
        short = [
            phrase for phrase in phrases if len(tokens[phrase.first].word) == 1 and tokens[phrase.first].word.isascii()
        ]
        short = [phrase for phrase in short if tokens[phrase.first].word != NUMBER and phrase.stop - phrase.first == 1]
        roles = {role for phrase in phrases if phrase not in short for role in phrase.roles} - _SENTENCES
    dated = _is_dated(tokens, phrases, roles)
    roles -= _SILENT
    if dated:
        roles.add(Role.DATE)
    if _POSITION.search(line.text) and (not rest or dated or len(tokens) <= 3):
        roles.add(Role.POSITION)
    labelled = bool(phrases) and phrases[0].first == 0 and not phrases[0].roles.isdisjoint({Role.FIELD, Role.TAGS})
    labelled = labelled and line.text[tokens[phrases[0].stop - 1].end :].lstrip().startswith((":", "："))
    code = _CODE_SIGNS.search(_ADDRESS.sub("", line.text))
    if not code and _fits(line, roles, rest, bool(addresses)):
        named = rest and not roles.isdisjoint(BYLINES | {Role.DATE, Role.QUOTE, Role.ASKER, Role.RANK, Role.SCORE})
        profile = bool(phrases) and phrases[0].first == 0 and phrases[0].roles <= {Role.FIELD, Role.MENU, Role.RE}
        if profile and Role.FIELD in roles and not roles & (BYLINES | {Role.QUOTE}) and (labelled or dated):
            roles = {Role.FIELD}
        elif named:
            line.name = rest[0].strip("@")
        if not roles and addresses and rest:
            roles, line.name = {Role.NAME}, rest[0]
        line.roles = roles or ({Role.MENU} if not rest and not phrases and not line.is_code else set())
        line.value = _score(line, phrases)
        kept = [phrase for phrase in phrases if not phrase.roles & _CALENDAR]
        line.shape = "|".join(
            [*(tokens[phrase.first].word + tokens[phrase.stop - 1].word for phrase in kept), "@" * dated]
        )
        line.certain = _is_certain(line, kept, rest)
    elif (
        labelled
        and not re.search(r"[={}]|:\s{3}", line.text)
        and line.size <= 14
        and not line.raw.startswith("  ")
        and len(line.speech) < 3
    ):
        line.roles, line.shape = {Role.FIELD} | (phrases[0].roles & {Role.TAGS}), tokens[0].word + ":"


def _is_dated(tokens: list[Token], phrases: list[Phrase], roles: set[Role]) -> bool:
    words = [token.word for token in tokens]
    if DATE in words or {Role.UNIT, Role.AGO} <= roles or (Role.DAY in roles and len(phrases) <= 2):
        return True
    if Role.MONTH in roles and NUMBER in words:
        return True
    compact = [phrase for phrase in phrases if Role.UNIT in phrase.roles and words[phrase.first] == NUMBER]
    return bool(compact) and compact[-1].stop == len(tokens)


def _fits(line: Line, roles: set[Role], rest: list[str], addressed: bool) -> bool:
    """Whether what the known phrases leave over can be a name."""
    text = line.text
    if text[0] in "(（" and text[-1] in ")）" and not text.isascii() and Role.DATE not in roles:
        return False  # a translation of the line above
    if not rest:
        return not (
            text.endswith((".", "!", "。", "！"))
            and roles <= {Role.ACTION, Role.MENU, Role.FIELD, Role.RANK, Role.BY, Role.ANSWER}
        )
    if tells_of_trouble(" ".join(rest)) or re.search(r"[?？。！，]|!$", text):
        return False
    names = all(is_name(part) for part in rest)
    spoken = sum(len(find_phrases(tokenise(part), speech=True)) for part in rest)
    counted = any(token.word == NUMBER for token in line.tokens)
    if Role.DATE in roles:
        if re.search(r"\d\d:\d\d:\d\d\S* .*(?:\b[A-Z]{4,}\b|\w:|\])", text) and not roles & (BYLINES | {Role.QUOTE}):
            return False  # a log
        if text.endswith(".") and not addressed and not roles & BYLINES:
            return False
        if len(roles) > 1 or re.search(r"[·•|]", text):
            return (names and len(rest) <= 4) or (not spoken and size(tokenise(" ".join(rest))) <= 8)
        return names and len(rest) <= 2
    if not names or len(rest) > 2 or (text.endswith(".") and not addressed):
        return False
    if Role.QUOTE in roles:
        return len(rest) == 1
    if roles & (BYLINES | {Role.EDITED, Role.PREVIEW}):
        plain = rest[0].isalpha() and rest[0].islower() and text[0].islower()
        return not text.endswith(":") and not plain and len(rest) == 1
    if roles & {Role.SCORE, Role.LIKES, Role.POSITION} or (Role.RANK in roles and counted):
        return not line.is_code
    return addressed or (
        len(rest) == 1 and bool(roles & {Role.ASKER, Role.RANK}) and text.startswith((rest[0], "@")) and not line.speech
    )


def _is_certain(line: Line, phrases: list[Phrase], rest: list[str]) -> bool:
    if not line.roles or line.raw.startswith("    "):
        return False
    if line.says(Role.DATE):
        return len(line.roles) > 1 and not line.says(Role.FIELD) or bool(line.roles & BYLINES)
    if rest:
        return line.says(Role.ASKED, Role.ANSWERED, Role.EDITED, Role.PREVIEW) or any(
            phrase.stop - phrase.first > 1 and phrase.roles & (BYLINES | {Role.SCORE, Role.RANK}) for phrase in phrases
        )
    return bool(phrases) and line.size >= 2 and line.roles != {Role.FIELD} and not line.text.endswith((";", ","))


def _score(line: Line, phrases: list[Phrase]) -> int | None:
    for phrase in phrases:
        if phrase.roles & {Role.SCORE, Role.LIKES}:
            token = next(token for token in line.tokens[phrase.first : phrase.stop] if token.word == NUMBER)
            written = line.text[token.start : token.end].lower()[:12]
            thousands = re.fullmatch(r"(\d+)(?:[.,](\d))?k", written)
            value = (
                int(thousands[1]) * 1000 + int(thousands[2] or 0) * 100
                if thousands
                else int(re.sub(r"\D", "", written))
            )
            return -value if line.text[: token.start].endswith(("-", "−")) else value
    return None
