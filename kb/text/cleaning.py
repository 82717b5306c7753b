"""Removes what terminals and CI systems add to a program's output.

The work is done on UTF-8, as one emoji makes a `str` four times as wide. Every pattern that runs over a whole log
starts with a literal, so that `re` skips ahead instead of trying each place.
"""

import re


def _pattern(verbose: str) -> re.Pattern[bytes]:
    return re.compile(verbose.encode(), re.VERBOSE)


_ESCAPE = _pattern(  # the `_` form holds Buildkite's timestamps
    r"\x1b(?:\[[0-9;:?]{0,40}+[A-Za-z] | [\]_][^\x07\x1b\n]{0,300}+(?:\x07|\x1b\\) | [()][A-Z0-9] | [=>78M] | )"
)
# What is left of a colour once a browser, a chat or a JSON encoder has handled it.
_SPELLED_ESCAPE = _pattern(
    r"(?:\^\[\[|\\(?:u001[bB]|x1[bB]|033|e)\[|\#033\[|␛\[|←\[|�\[|\[)(?:\d{1,3}(?:;\d{1,3}){0,9}m|0K)"
)
_CONTROL = bytes([*range(9), 11, 12, *range(14, 32), 127])
_INVISIBLE = {"\u200b".encode(): b"", "\ufeff".encode(): b"", "\xa0".encode(): b" ", "\u202f".encode(): b" "}

_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?"
_STAMP = rf"\d{{4}}[-/]\d\d[-/]\d\d[T ]{_CLOCK}(?:Z|[ ]?[+-]\d\d:?\d\d|[ ]UTC)?"
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_TASK = r"(?:build|test|lint|check|typecheck|format|e2e|(?:pre|post)?install|prepare)[\w:-]{0,30}"
_ACTIONS_STAMP = _pattern(r"\n20..-..-..T..:..:..\.\d\d\d\d\d\d\dZ\ ")  # the commonest, and thrice as fast by itself
_PREFIX = _pattern(
    rf"""\n(?:
        (?=\d)(?:
            {_STAMP}(?:\ [\da-f]{{2}}[OE](?:[ +]|(?=\n))|\ std(?:out|err)\ [FP]\ |\ (?:app|heroku)\[[\w.]{{1,30}}\]:[ ]
                |:?[ \t]|(?=\n))
          | {_CLOCK}\ (?:[AP]M:?\ )?
          | \d\d-\d\d\ {_CLOCK}:?\ (?:\ {{0,5}}\d{{1,6}}[ -]{{1,6}}\d{{1,6}}(?:/\S{{1,80}})?\ )? )      # logcat
      | \[(?:(?:{_STAMP}|{_CLOCK}|\ {{0,5}}\d{{1,7}}\.\d{{6}})\]:?\ ? | pod/[\w./-]{{1,200}}\][ ])
      | \#\d{{1,3}}\ \d{{1,5}}\.\d{{1,3}}(?:\ |(?=\n))                                                # BuildKit
      | (?=[A-Z][a-z][a-z]\ ){_MONTH}\ [ \d]\d\ {_CLOCK}[ ]
            (?:[\w.-]{{1,64}}\ (?=[\w./@()-]{{1,64}}(?:\[\d{{1,8}}\])?:))?                            # syslog
      | [A-Za-z][\w.-]{{0,60}}+(?:(?<=\d)\ {{1,30}}+\|(?:\ |(?=\n)) | \ {{1,30}}+\|\ (?=20\d\d))      # Compose
      | \ {{1,12}}+[a-z][\w.-]{{0,60}}+\ \|\ (?=20\d\d)
      | time="{_STAMP}"[ ]
      | BUILDSTDERR:[ ] | DEBUG\ util\.py:\d{{1,4}}:\ \ ?                                             # mock
      | _bk;t=\d{{13}}
    ){{1,3}}+""",
)
# Prefixes that could be a program's own words. They go only from a text that holds the mark of their tool.
_TOOL_PREFIXES = {
    b"\n------\n": _pattern(r"\n(?:\d\.\d\d\d|\d\d\.\d\d|\d{3,4}\.\d)(?:\ |(?=\n))"),  # BuildKit's excerpt
    b"-exec): ": _pattern(r"\n\S{1,200}+\ \((?:local|remote)-exec\):\ ?"),  # a Terraform provisioner
    b"]: Traceback (most": _pattern(r"\n[\w.@-]{1,64}+\[\d{1,8}\]:\ "),  # the journal
    b": cache ": _pattern(rf"\n[@a-z][\w/.-]{{0,80}}+:{_TASK}:(?:\ |(?=\n))"),  # Turborepo
    b"\nScope: ": _pattern(rf"\n[.a-z][\w/.@-]{{0,80}}+\ {_TASK}:(?:\ |(?=\n))"),  # pnpm, in a workspace
}
_JOB_AND_STEP = _pattern(rf"\n[^\t\n]{{1,100}}+\t[^\t\n]{{1,200}}+\t(?={_STAMP})")  # gh run view --log
_CONTINUED = _pattern(r"\n20[\d:T.-]{24}Z\ [\da-f]{2}[OE]\+([^\n]*)")  # GitLab: the rest of the line before
_FRAME = _pattern(
    r"""\n(?:
        \#\#\[[a-z]{4,9}\]
      | ::(?:error|warning|notice|group|endgroup)(?:\ [^\n:]{0,300})?::
      | (?:travis_(?:time|fold):(?:start|end)|section_(?:start|end)):[\w.:=,-]*+(?:\[collapsed=true\])?
      | [ ]{0,8}+(?=\xe2)(?:(?:│|┃|║)\ ?|╷|╵|(?:╭|╰|┌|└|╔|╚)(?:─|═)++(?:╮|╯|┐|┘|╗|╝)?\ ?)
    )"""
)
_RIGHT_BORDER = _pattern(r"\xe2(?:\x94[\x82\x83]|\x95[\x91\xae\xaf])(?=\n|$)")  # │ ┃ ║ ╮ ╯


def clean_paste(text: str) -> str:
    """Drop colours, overwritten progress, timestamps, CI prefixes and box borders. The line count is kept."""
    return without_frames(without_noise(encoded(text))).decode(errors="ignore")


def encoded(text: str) -> bytes:
    """UTF-8, without lone surrogates."""
    return text.encode(errors="ignore")


def without_noise(data: bytes) -> bytes:
    """Drop colours, overwritten progress and timestamps. Borders and CI markers stay: they show structure."""
    data = _ESCAPE.sub(b"", data) if b"\x1b" in data else data
    if b"[0m" in data or b"[39m" in data:
        data = _SPELLED_ESCAPE.sub(b"", data)
    data = b"\n" + _as_last_drawn(data).translate(None, _CONTROL) + b"\n"
    for invisible, replacement in () if data.isascii() else _INVISIBLE.items():
        data = data.replace(invisible, replacement) if invisible[-1] in data else data
    if b"\t20" in data:
        data = _JOB_AND_STEP.sub(b"\n", data)
    if b"Z 0" in data[:1000]:
        data = _with_parts_joined(data)
    data = _PREFIX.sub(b"\n", _ACTIONS_STAMP.sub(b"\n", data))
    for mark, prefix in _TOOL_PREFIXES.items():
        data = prefix.sub(b"\n", data) if mark in data else data
    return data[1:-1]


def without_frames(data: bytes) -> bytes:
    """Drop box borders and CI markers from what has been through `without_noise`."""
    *boxed, rest = _RIGHT_BORDER.split(_FRAME.sub(b"\n", b"\n" + data)[1:])
    return b"".join([*(part.decode(errors="ignore").rstrip(" ─").encode() for part in boxed), rest])


def _as_last_drawn(data: bytes) -> bytes:
    """Of a line that was drawn over, what stays on the screen: `10%\\r80%` gives `80%`."""
    if b"\r" not in data:
        return data
    data = data.replace(b"\r\n", b"\n")
    parts: list[bytes] = []
    done = 0
    while (found := data.find(b"\r", done)) >= 0:
        start, end = data.rfind(b"\n", done, found) + 1, data.find(b"\n", found)
        end = len(data) if end < 0 else end
        drawn = data[start:end].split(b"\r")
        parts += data[done:start], next(filter(bytes.strip, reversed(drawn)), b"")
        done = end
    return b"".join([*parts, data[done:]])


def _with_parts_joined(data: bytes) -> bytes:
    """GitLab stamps each part of a line that came slowly. They are joined, and empty lines keep the count."""
    first, *rest = _CONTINUED.split(data)
    parts, owed = [first], 0
    for part, following in zip(rest[::2], rest[1::2], strict=True):
        owed += 1
        parts += [part, b"\n" * owed, following] if following else [part]
        owed *= not following
    return b"".join(parts)
