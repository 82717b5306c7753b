"""Secrets that their place gives away: in a URL, a header, a command line or a statement."""

import re
from collections.abc import Iterator
from functools import cache

from fixbase.kb.text.redaction.rules import Span, TriggerPlaces, compiled, places, table
from fixbase.kb.text.redaction.values import QUOTE, VALUE, is_placeholder, is_random, is_strong, span_of

# Between two arguments: spaces, a continued line, or the commas of a list such as ['-p', 'x'].
_TO = rf"(?:[\ \t]{{1,40}}+(?:[\\`^]\r?\n[\ \t]{{0,40}}+)?|{QUOTE},\ ?(?={QUOTE}))"
_ARGUMENT = r"""(?:"[^"\n]{0,300}+"|'[^'\n]{0,300}+'|[^\s|;&"']{1,300}+)"""
_PARTS = {
    "{quote}": QUOTE,
    "{to}": _TO,
    "{argument}": _ARGUMENT,
    "{arguments}": r"(?:[^\n|;&]|(?<=[\\`^])\n|(?<=[\\`^]\r)\n){0,300}?",
    "{secret}": VALUE,
}
_FLAG = re.compile(r"""-(?<=[\s"']-)(?:pw\b|[pP]|[waAkNU]\b|[a-zA-Z]{0,4}u\b|u(?=\w+:)|-[a-z-]{0,6}user(?=[ =]))""")
_USER = r"""(?:-[uU]|--user(?:name)?)[\ =]\S+"""
_PORTS_OR_FLAG = r"[\d.]*:[\d:]+(?:/\w+)? | \d+/\w+ | -[a-zA-Z-]+"
_TAKE_A_NAME = {"--name", "install", "show", "status"}
_TAILS_OF_OTHER_FLAGS = {"ort", "assword", "thread", "ipe"}
_COOKIES = rf"(?i)cookie(?:{QUOTE}?\]?\ ?[:=]\ ?|\ ){QUOTE}?(?=[\w.-]{{1,80}}=)"
_COOKIE = r"""([\w.-]{1,80})=((?:(?!&quot;)[^\s;"'\\<]){0,4000}+)(?:;\ ?)?"""
_COOKIE_ATTRIBUTES = {"path", "domain", "expires", "max-age", "samesite"}
_LETTERS = bytes(byte if ord("a") <= byte <= ord("z") else ord(" ") for byte in range(256))
_CHUNK = 100_000  # a list of all the words of a long log would take ten times its memory
_CHECKS = {"any": bool, "strong": is_strong, "random": lambda value: is_random(value, 16)}


@cache
def _pattern(source: str) -> re.Pattern[str]:
    for part, meaning in _PARTS.items():
        source = source.replace(part, meaning)
    return compiled(source)


@cache
def _rules_by_word() -> dict[bytes, list[tuple[str, dict[str, str]]]]:
    """Each trigger with its rule, under the word without which it cannot apply, or under no word."""
    rules: dict[bytes, list[tuple[str, dict[str, str]]]] = {}
    for rule in table("rules")["places"]:
        for trigger in rule.get("at") or rule["words"]:
            word = trigger.encode().translate(_LETTERS).split()[0] if "words" in rule else b""
            rules.setdefault(word, []).append((trigger, rule))
    return rules


def in_known_places(text: str, folded: str) -> Iterator[Span]:
    rules, present = _rules_by_word(), {b""}
    for start in range(0, len(folded), _CHUNK):
        present |= rules.keys() & folded[start : start + _CHUNK + 40].encode().translate(_LETTERS).split()
    for word in present:
        for trigger, rule in rules[word]:
            if min(trigger) in folded and trigger in folded:  # one character is far quicker to find, and may be rare
                yield from _by_rule(text, places(folded, trigger), rule)


@cache
def rules_by_trigger() -> dict[str, dict[str, str]]:
    return dict(pair for pairs in _rules_by_word().values() for pair in pairs)


def in_known_places_at(text: str, triggers: TriggerPlaces) -> Iterator[Span]:
    """All that `in_known_places` finds. It may find more, as a trigger inside a longer word counts too."""
    rules = rules_by_trigger()
    for trigger, starts in triggers.items():
        if trigger in rules:
            yield from _by_rule(text, starts, rules[trigger])


def _by_rule(text: str, starts: list[int], rule: dict[str, str]) -> Iterator[Span]:
    pattern, passes, done = _pattern(rule["pattern"]), _CHECKS[rule.get("check", "any")], 0
    for at in starts:
        if at < done:
            continue
        if found := pattern.search(text, max(0, at - 110), at) if "behind" in rule else pattern.match(text, at):
            start, end = span_of(found) if "bare" in pattern.groupindex else found.span(found.lastgroup or 0)
            done = end - 40  # a trigger at the end of this value may have a value of its own
            if not is_placeholder(text[start:end]) and passes(text[start:end][:200]):
                yield start, end


def after_flags(text: str, folded: str) -> Iterator[Span]:
    """A short flag means a password only to certain programs: `-p` does to `docker login`, and not to `docker run`."""
    for flag in _FLAG.finditer(text):
        found = _pattern("(?P<apart>{to}|=)?(?!{quote}[,\\]]){secret}").match(text, flag.end())
        if not found or found["bare"] in _TAILS_OF_OTHER_FLAGS or len(found["bare"] or found["quoted"]) < 3:
            continue
        name = "-u" if flag[0].endswith(("u", "user")) else flag[0]
        rule, command = table("rules")["flags"][name], _command_before(text, flag.start())
        start, end = span_of(found)
        if _runs(rule["programs"], command) or (not found["apart"] and _runs(rule.get("attached"), command)):
            if _runs(rule.get("pairs"), command) and (user := compiled("[^:%,]*+.?").match(text, start, end)):
                start = user.end()
        elif name not in ("-p", "-P") or not _goes_with_a_user(
            command, text[start:end], text[found.end() : found.end() + 60]
        ):
            continue
        if not compiled(_PORTS_OR_FLAG).fullmatch(text, start, end) and not is_placeholder(text[start:end]):
            yield start, end


def _runs(programs: str | None, command: str) -> bool:
    """Whether one of them stands in the command as a program, and not as an option's value or a package."""
    for found in compiled(rf"""(?:{programs})(?:\.exe)?["']?\s""").finditer(command) if programs else ():
        *earlier, path = f"{command[: found.start()]}.".split()[-2:]
        is_whole = not path.startswith("-") and not compiled(r"[\w.-]\.$").search(path)
        if is_whole and not _TAKE_A_NAME.intersection(earlier):
            return True
    return False


def _goes_with_a_user(command: str, value: str, after: str) -> bool:
    """To any program, the `-p` of `-u admin -p Walrus19` is a password."""
    if not is_strong(value) or compiled(r"/|\.[a-z]{1,4}$|^[a-z_-]+\d$").search(value):
        return False
    return bool(
        compiled(rf"\s{_USER}\s+(?:-\S+\ (?:[^\s-]\S*\ )?)*$").search(command) or compiled(rf"\ {_USER}").match(after)
    )


def _command_before(text: str, at: int) -> str:
    """From the start of the command, across continued lines, with a list's quotes and commas as spaces."""
    joined = compiled(r"[\\`^]\r?\n").sub(" ", text[max(0, at - 400) : at]).rpartition("\n")[2]
    return compiled(r"""["'],\ ?["']""").sub(" ", compiled(r"\ \|\ |;\ |&&").split(joined)[-1])


def in_cookies(text: str, folded: str) -> Iterator[Span]:
    done = 0
    for at in places(folded, "cookie"):
        if at >= done and (header := compiled(_COOKIES).match(text, at)):
            done = header.end()
            while cookie := compiled(_COOKIE).match(text, done):
                if (
                    len(cookie[2]) >= 6
                    and cookie[1].lower() not in _COOKIE_ATTRIBUTES
                    and not is_placeholder(cookie[2])
                ):
                    yield cookie.span(2)
                done = cookie.end()
