"""Removes what terminals and CI systems add to a program's output.

Every pattern that runs over a whole log starts with a literal, so that `re` skips ahead instead of trying each place.
"""

import re

_ESCAPE = re.compile(r"\x1b(?:\[[0-9;:?]{0,40}[A-Za-z]|\][^\x07\x1b\n]{0,300}(?:\x07|\x1b\\)|[()][A-Z0-9]|[=>78M])?")
# What is left of a colour once a browser, a chat or a JSON encoder has handled it.
_SPELLED_ESCAPE = re.compile(
    r"(?:\^\[\[|\\(?:u001[bB]|x1[bB]|033|e)\[|#033\[|␛\[|←\[|\ufffd\[|\[)(?:\d{1,3}(?:;\d{1,3}){0,9}m|0K)"
)
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\u200b\ufeff\ud800-\udfff]")
_PRINTABLE_ASCII = b"\n\t" + bytes(range(ord(" "), ord("~") + 1))

_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?"
_STAMP = rf"\d{{4}}[-/]\d\d[-/]\d\d[T ]{_CLOCK}(?:Z|[ ]?[+-]\d\d:?\d\d|[ ]UTC)?"
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_PREFIX = re.compile(
    rf"""\n(?:
        {_STAMP}(?:\ \d\d[OE][ +]|\ std(?:out|err)\ [FP]\ |\ (?:app|heroku)\[[\w.]{{1,30}}\]:\ |:?[ \t]|(?=\n))
      | \[(?:{_STAMP}|{_CLOCK}|\ {{0,5}}\d{{1,7}}\.\d{{6}})\]:?\ ?
      | {_CLOCK}\ (?:[AP]M:?\ )?
      | {_MONTH}\ [ \d]\d\ {_CLOCK}\ (?:[\w.-]{{1,64}}\ (?=[\w./@()-]{{1,64}}(?:\[\d{{1,8}}\])?:))?   # syslog
      | \d\d-\d\d\ {_CLOCK}:?\ (?:\ {{0,5}}\d{{1,6}}[ -]{{1,6}}\d{{1,6}}(?:/\S{{1,80}})?\ )?           # logcat
      | \#\d{{1,3}}\ \d{{1,5}}\.\d{{1,3}}(?:\ |(?=\n))                                                # BuildKit
      | \[pod/[\w./-]{{1,200}}\][ ]
      | [A-Za-z][\w.-]{{0,60}}+(?<=\d)\ {{1,30}}\|(?:\ |(?=\n))                                       # Compose
      | time="{_STAMP}"[ ]
    ){{1,3}}""",
    re.VERBOSE,
)
_JOB_AND_STEP = re.compile(rf"\n[^\t\n]{{1,100}}+\t[^\t\n]{{1,200}}+\t(?={_STAMP})")  # gh run view --log
_FRAME = re.compile(
    r"""\n(?:
        \#\#\[[a-z]{4,9}\]
      | ::(?:error|warning|notice|group|endgroup)(?:\ [^\n:]{0,300})?::
      | (?:travis_(?:time|fold):(?:start|end)|section_(?:start|end)):[\w.:=,-]*+
      | [ ]{0,8}+(?:[│┃║]\ ?|[╷╵]|[╭╰┌└╔╚][─═]++[╮╯┐┘╗╝]?\ ?)
    )""",
    re.VERBOSE,
)
_RIGHT_BORDERS = "│┃║╮╯"


def _last_drawn(line: str) -> str:
    """What stays on screen of a line that was drawn over."""
    return next((part for part in reversed(line.split("\r")) if part.strip()), "")


def _is_printable(text: str) -> bool:
    if text.isascii():
        return not text.encode().translate(None, _PRINTABLE_ASCII)
    return text.replace("\n", "").replace("\t", "").isprintable()


def without_noise(text: str) -> str:
    """Drop colours, overwritten progress and timestamps. Borders and CI markers stay: they show structure."""
    text = _ESCAPE.sub("", text)
    if "[0m" in text or "[39m" in text:
        text = _SPELLED_ESCAPE.sub("", text)
    if "\r" in text:
        lines = text.replace("\r\n", "\n").split("\n")
        text = "\n".join([_last_drawn(line) if "\r" in line else line for line in lines])
    if not _is_printable(text):
        text = _CONTROL.sub("", text).replace("\xa0", " ").replace("\u202f", " ")
    text = f"\n{text}\n"
    if "\t20" in text:
        text = _JOB_AND_STEP.sub("\n", text)
    return _PREFIX.sub("\n", text)[1:-1]


def without_frames(text: str) -> str:
    """Drop box borders and CI markers from text that has been through `without_noise`."""
    text = _FRAME.sub("\n", "\n" + text)[1:]
    if any(border in text for border in _RIGHT_BORDERS):
        ends = tuple(_RIGHT_BORDERS)
        text = "\n".join([line[:-1].rstrip(" ─") if line.endswith(ends) else line for line in text.split("\n")])
    return text


def clean_paste(text: str) -> str:
    """Drop colours, overwritten progress, timestamps, CI prefixes and box borders. The line count is kept."""
    return without_frames(without_noise(text))
