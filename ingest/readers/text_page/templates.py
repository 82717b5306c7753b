"""Recognising a line that a site's template wrote: known phrases, numbers and dates, with at most a name among them."""

import re
from dataclasses import dataclass
from itertools import groupby

from fixbase.ingest.readers.text_page.lines import Line, is_name
from fixbase.ingest.readers.text_page.vocabulary import (
    BYLINES,
    DATE,
    NUMBER,
    UNSPACED,
    Cue,
    Phrase,
    find_phrases,
    size,
    tokenise,
)
from fixbase.kb.failures.lines import SYNTAX, tells_of_trouble

_LONGEST = 220
_SENTENCES = frozenset({Cue.NOTICE, Cue.ENDING, Cue.EVENT})
_CALENDAR = frozenset({Cue.MONTH, Cue.UNIT, Cue.AGO, Cue.DAY, Cue.FILLER})
_SILENT = _CALENDAR | _SENTENCES | {Cue.RE, Cue.SOLVED, Cue.SUBJECT, Cue.SOURCE, Cue.ADDRESSEE}
_NAMING = BYLINES | {Cue.DATE, Cue.QUOTE, Cue.ASKER, Cue.RANK, Cue.SCORE}
_EVERYDAY = frozenset({Cue.ACTION, Cue.MENU, Cue.FIELD, Cue.RANK, Cue.BY, Cue.ANSWER, Cue.SNIPPET})

_RULE = re.compile(r"([-=_*─━—~•·] ?)\1{2,}.?$")
_ORNAMENT = re.compile(r"[<>«»•·…⋮✓✔▲▼△▽↑↓⬆⬇×★☆♥❤\U0001f300-\U0001faff \ufe0f]{1,5}$|:[\w+-]{2,24}:$")
_BARE_NUMBER = re.compile(r"[-+−]?\d{1,5}$")
_COUNTER = re.compile(r"(?:[●•]? ?\d[\d.,]{0,8}[kK]? ?){1,5}$")
_POSITION = re.compile(r"(?:^|\s)[#№] ?\d{1,9}(?![\da-zA-Z])|^\d{1,3}(?:#| ?[楼樓])")
_ADDRESS = re.compile(r"<[^<>]{1,80}(?:@|[ (]at[ )])[^<>]{1,80}>|[\w.…+-]{1,60}(?:@| at )[\w.-]{1,60}\.[a-z]{2,8}\b")
_REACTION = re.compile(r"(?:[\u2600-\u27bf\u2b06\u25b2\U0001f300-\U0001faff]\ufe0f? ?\d{1,5} ?){1,9}$")
_SEPARATOR = re.compile(r" [»›>→/|•·-] |^[»›] ")
_LOG = re.compile(r"\d\d:\d\d:\d\d\S* .*(?:\b[A-Z]{4,}\b|[^\W\d]:|\])")
_LINK_ONLY = re.compile(r" ?[:：] *https?://\S+$")


@dataclass
class _Parts:
    phrases: list[Phrase]
    roles: set[Cue]
    rest: list[str]  # the runs of words that are not known
    addressed: bool


def find_roles(line: Line) -> None:
    text = line.text
    if _RULE.match(text):
        line.roles = {Cue.RULE}
    elif _BARE_NUMBER.match(text):
        line.roles, line.value = {Cue.NUMBER}, int(text.replace("−", "-"))
    elif _REACTION.match(text):
        line.roles, line.certain, line.shape = {Cue.LIKES}, True, "reaction"
        line.value = 0 if text[0] in "👎😕" else int(re.findall(r"\d+", text)[0])
    elif _ORNAMENT.match(text) or (len(text) < 16 and text.count(".") < 2 and _COUNTER.match(text)):
        line.roles = {Cue.ORNAMENT}
    elif text.startswith(("— ", "– ")) and is_name(text[2:]):
        line.roles, line.name, line.shape = {Cue.BY, Cue.ACTION}, text[2:], "—"
    elif line.tokens:
        phrases = find_phrases(line.tokens)
        _read_sentence(line, phrases)
        if not line.roles and len(text) <= _LONGEST:
            _read_template(line, _take_apart(line, _whole_words(line, phrases)))
        badge = line.size <= 8 and line.is_text and not (line.troubled or line.ends_sentence or text.isascii())
        if badge and not line.roles and any(Cue.ACCEPTED in phrase.roles for phrase in phrases):
            line.roles = {Cue.ACCEPTED}


def _read_sentence(line: Line, phrases: list[Phrase]) -> None:
    """Marks a stock sentence of the site by a known phrase in it. A short phrase counts only in a short line."""
    for phrase in phrases if not line.raw.startswith("    ") else ():
        if not (roles := phrase.roles & _SENTENCES):
            continue
        length = size(line.tokens[phrase.first : phrase.stop])
        if Cue.EVENT in roles:
            actor = line.text[: line.tokens[phrase.first].start].strip()
            found = (is_name(actor) or (not actor and line.numbered)) and line.size <= 18
            found = found and (not line.text.endswith(".") or phrase.stop == len(line.tokens))
        elif length >= 4:
            found = phrase.first <= 12 or length >= 5
        elif phrase.first:
            spoken = any(said.first < phrase.first for said in line.speech)
            found = line.size <= 14 and ((length >= 3 and not spoken) or "©" in line.text)
        else:
            found = line.size <= 10 or bool(UNSPACED.match(line.tokens[0].word)) or ":" in line.text[:40]
            found = found and not line.text[0].islower()
        if found:
            line.roles, line.certain = set(roles | (phrase.roles & {Cue.SOURCE, Cue.REPLIES})), True
            return
    if "©" in line.text and line.size <= 16 and line.is_text:
        line.roles, line.certain = {Cue.ENDING}, True


def _whole_words(line: Line, phrases: list[Phrase]) -> list[Phrase]:
    """Drops known words inside a longer run of CJK letters: "回答" counts alone, not in "回答不了"."""
    tokens = line.tokens
    known = {at for phrase in phrases for at in range(phrase.first, phrase.stop)}
    broken: set[int] = set()
    start = 0
    for at in range(1, len(tokens) + 1):
        pair = tokens[at - 1 : at + 1]
        if len(pair) < 2 or pair[0].end < pair[1].start or not all(UNSPACED.match(token.word) for token in pair):
            if not known.issuperset(range(start, at)):
                broken.update(range(start, at))
            start = at
    dated = any(token.word == DATE for token in tokens)
    return [
        phrase
        for phrase in phrases
        if broken.isdisjoint((phrase.first, phrase.stop - 1)) or (dated and phrase.roles & BYLINES)
    ]


def _take_apart(line: Line, phrases: list[Phrase]) -> _Parts:
    tokens = line.tokens
    addresses = [found.span() for found in _ADDRESS.finditer(line.text)]
    known = {at for phrase in phrases for at in range(phrase.first, phrase.stop)}
    for at, token in enumerate(tokens):
        if token.word in (NUMBER, DATE) or any(start <= token.start < end for start, end in addresses):
            known.add(at)
    runs = [list(run) for is_known, run in groupby(range(len(tokens)), known.__contains__) if not is_known]
    rest = [line.text[tokens[run[0]].start : tokens[run[-1]].end] for run in runs]
    if len(tokens) > 2 or rest:  # "A" and "Q" are markers only when alone
        phrases = [
            phrase
            for phrase in phrases
            if tokens[phrase.first].word not in ("a", "q") or phrase.stop - phrase.first > 2
        ]
    roles = {role for phrase in phrases for role in phrase.roles}
    dated = _is_dated(line, phrases, roles)
    if Cue.SOURCE in roles and not rest:
        roles.add(Cue.ACTION)
    roles -= _SILENT
    if any({Cue.ACTION, Cue.ANSWERS} <= phrase.roles for phrase in phrases):  # "Antworten" is a button and a heading
        roles.discard(Cue.ACTION if line.announces else Cue.ANSWERS)
    if dated:
        roles.add(Cue.DATE)
    numbered_answer = Cue.ANSWER in roles and not (dated or rest or Cue.ACTION in roles)
    if (
        _POSITION.search(line.text)
        and not numbered_answer
        and (not rest or dated or (len(tokens) <= 3 and line.text[0] == "#"))
    ):
        roles.add(Cue.POSITION)
    return _Parts(phrases, roles, rest, bool(addresses))


def _is_dated(line: Line, phrases: list[Phrase], roles: set[Cue]) -> bool:
    words = [token.word for token in line.tokens]
    if DATE in words or {Cue.UNIT, Cue.AGO} <= roles or (Cue.DAY in roles and len(phrases) <= 2 and line.size <= 4):
        return True
    if Cue.MONTH in roles and NUMBER in words:
        return True
    return any(Cue.UNIT in said.roles and words[said.first] == NUMBER and said.stop == len(words) for said in phrases)


def _read_template(line: Line, parts: _Parts) -> None:
    opening = parts.phrases[0].roles if parts.phrases and parts.phrases[0].first == 0 else frozenset()
    value = line.text[line.tokens[parts.phrases[0].stop - 1].end :] if opening else ""
    labelled = value.lstrip().startswith((":", "：")) or (Cue.TAGS in opening and value.islower() and not line.speech)
    code = SYNTAX.search(_ADDRESS.sub("", line.text))
    if Cue.SOURCE in opening and _LINK_ONLY.match(value):
        line.roles, line.certain = {Cue.SOURCE}, True
    elif Cue.SNIPPET in opening and labelled and value.strip(":： ").isalpha() and not line.text.isascii():
        line.roles = {Cue.SNIPPET}  # "Language: python"
    elif not code and _fits(line, parts):
        _take_roles(line, parts, is_field=Cue.FIELD in opening and (labelled or Cue.DATE in parts.roles))
    elif labelled and opening & {Cue.FIELD, Cue.TAGS} and _is_field(line):
        line.roles = {Cue.FIELD} | (opening & {Cue.TAGS, Cue.LIKES})
        line.shape = line.tokens[0].word + ":"
    if not line.roles and not code and _is_menu(line, parts):
        line.roles = {Cue.MENU} | (parts.roles & {Cue.ACCEPTED, Cue.ACTION, Cue.PREVIEW})
        line.name = ""


def _is_field(line: Line) -> bool:
    output = re.search(r"[={}]|:\s{3}", line.text) or line.raw.startswith("  ")
    return line.size <= 14 and len(line.speech) < 3 and not output


def _take_roles(line: Line, parts: _Parts, *, is_field: bool) -> None:
    if is_field and not parts.roles & (BYLINES | {Cue.QUOTE, Cue.EDITED}):
        line.roles = {Cue.FIELD} | (parts.roles & {Cue.TAGS, Cue.SCORE, Cue.LIKES})
    else:
        line.roles = parts.roles or ({Cue.NAME} if parts.addressed and parts.rest else set())
        replied_to = bool(parts.rest) and any(
            Cue.ADDRESSEE in said.roles
            and line.text.startswith(parts.rest[0], line.tokens[min(said.stop, len(line.tokens) - 1)].start)
            for said in parts.phrases
        )
        if parts.rest and line.roles & (_NAMING | {Cue.NAME}) and not replied_to:
            line.name = re.split(r" ?[(\[]| @|\t", parts.rest[0])[0]
    phrases = [phrase for phrase in parts.phrases if not phrase.roles & _CALENDAR]
    keys = [line.tokens[phrase.first].word + line.tokens[phrase.stop - 1].word for phrase in phrases]
    line.shape = "|".join([*keys, DATE] if Cue.DATE in parts.roles else keys) or line.shape
    line.value = _score(line, phrases)
    line.certain = bool(line.roles) and not line.raw.startswith("    ") and _is_certain(line, phrases, parts.rest)


def _fits(line: Line, parts: _Parts) -> bool:
    """Whether the words that no known phrase covers can be a name. "Posted by Ann Lee": yes. "Posted by mistake!":
    no."""
    text, roles, rest = line.text, parts.roles, parts.rest
    if text[0] in "(（" and text[-1] in ")）" and not text.isascii() and not line.numbered:
        return False  # a translation of the line above
    if not rest:
        if (parts.addressed and not roles) or (
            line.announces
            and Cue.DATE not in roles
            and roles & {Cue.ACTION, Cue.EDITED}
            and not roles & {Cue.ANSWERS, Cue.QUOTE, Cue.FIELD}
        ):
            return False
        return not (
            text.endswith((".", "!", "。", "！")) and roles <= _EVERYDAY | {Cue.QUESTION} and not text.endswith("...")
        )
    if tells_of_trouble(" ".join(rest)) or re.search(r"[?？。！，]|!$", text):
        return False
    names = all(is_name(part) for part in rest)
    opening = parts.phrases[0] if parts.phrases else None
    if opening and opening.first == 0 and opening.stop > 1 and Cue.TAIL in opening.roles:
        return names  # "Related questions in Java"
    if line.tokens[0].word == DATE and Cue.EDITED in roles:
        return True
    full_stop = text.endswith(".") and not parts.addressed
    if Cue.DATE in roles:
        if (full_stop or _LOG.search(text)) and not roles & (BYLINES | {Cue.QUOTE, Cue.EDITED}):
            return False
        if (len(roles) == 1 and not re.search(r"[·•|—]", text)) or (line.announces and Cue.QUOTE not in roles):
            return names and len(rest) <= 2
        unknown = tokenise(" ".join(rest))
        return (
            (names and len(rest) <= 4)
            or len(unknown) == 1
            or (size(unknown) <= 8 and not find_phrases(unknown, speech=True))
        )
    if not names or len(rest) > 2 or full_stop:
        return False
    if roles & (BYLINES | {Cue.EDITED, Cue.PREVIEW, Cue.ACCEPTED, Cue.QUOTE}):
        plain_word = rest[0].isalpha() and rest[0].islower() and text[0].islower() and len(line.tokens) < 4
        speaks = line.announces and text.startswith(rest[0]) and len(parts.phrases) == 1  # "ann replied:"
        return len(rest) == 1 and (Cue.QUOTE in roles or speaks or not (line.announces or plain_word))
    if roles & {Cue.SCORE, Cue.LIKES, Cue.POSITION} or (Cue.RANK in roles and line.numbered):
        return not line.is_code
    badged = len(rest) == 1 and bool(roles & {Cue.ASKER, Cue.RANK}) and text.lstrip("@").startswith(rest[0])
    return parts.addressed or (badged and not line.speech)


def _is_menu(line: Line, parts: _Parts) -> bool:
    """Whether a line looks like a menu: "Home » Forums » Linux". It counts as chrome only beside surer chrome."""
    if line.size > 24 or line.is_code or line.announces:
        return False
    if sum(map(line.text.count, "»›")) > 1:
        return not line.text.endswith(".")
    if _is_byline(line, parts):
        return True
    if tells_of_trouble(" ".join(parts.rest)):
        return False
    known = [phrase for phrase in parts.phrases if phrase.roles - _SILENT]
    covered = {at for phrase in known for at in range(phrase.first, phrase.stop)}
    spoken = [phrase for phrase in line.speech if phrase.first not in covered]
    separators = _SEPARATOR.findall(line.text)
    if len(spoken) <= 1 and not line.ends_sentence and (len(separators) >= 2 or {"»", "›"} & set(line.text)):
        return bool(known) or " - " not in separators
    if any(Cue.ACCEPTED in phrase.roles and phrase.first == 0 and phrase.stop >= 4 for phrase in known):
        return True
    if (
        line.ends_sentence
        or len(spoken) > (Cue.DATE in parts.roles or (len(known) > 1 and line.numbered))
        or any(said.roles != {Cue.COMMON} for said in line.speech if said.first == 0 or said in spoken)
    ):
        return False
    counts = sum(token.word in (NUMBER, DATE) for at, token in enumerate(line.tokens) if at not in covered)
    share = (len(covered) + counts) / len(line.tokens)
    return (Cue.DATE in parts.roles and line.size <= 14) or (
        bool(known) and len(covered) + counts >= 2 and share >= (0.4 if len(known) > 1 else 0.6)
    )


def _is_byline(line: Line, parts: _Parts) -> bool:
    """Whether a line is like "Asked by Ann · 4 May · docker", whatever follows the date."""
    opening = parts.phrases[0] if parts.phrases else None
    return (
        bool(opening and not opening.first and opening.roles & BYLINES)
        and Cue.DATE in parts.roles
        and " · " in line.text
    )


def _is_certain(line: Line, phrases: list[Phrase], rest: list[str]) -> bool:
    """Whether no writer would put this line in a post. "answered May 4, 2021" is certain; "Reply" is not."""
    if line.says(Cue.DATE):
        return len(line.roles) > 1
    if rest:
        telling = BYLINES | {Cue.SCORE, Cue.RANK, Cue.ACCEPTED}
        return line.says(Cue.ASKED, Cue.ANSWERED, Cue.PREVIEW) or any(
            size(line.tokens[phrase.first : phrase.stop]) > 1 and phrase.roles & (telling | {Cue.EDITED})
            for phrase in phrases
        )
    return bool(phrases) and line.size >= 2 and line.roles != {Cue.FIELD} and not line.text.endswith((";", ","))


def _score(line: Line, phrases: list[Phrase]) -> int | None:
    for phrase in phrases:
        numbers = [token for token in line.tokens[phrase.first : phrase.stop] if token.word == NUMBER]
        if numbers and phrase.roles & {Cue.SCORE, Cue.LIKES}:
            written = line.text[numbers[0].start : numbers[0].end].lower()[:12]
            if thousands := re.fullmatch(r"(\d+)(?:[.,](\d))?k", written):
                value = int(thousands[1]) * 1000 + int(thousands[2] or 0) * 100
            else:
                value = int(re.sub(r"\D", "", written))
            return -value if line.text[: numbers[0].start].endswith(("-", "−")) else value
    return None
