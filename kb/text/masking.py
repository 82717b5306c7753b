"""Takes out of an error what differs from one machine to the next, and keeps what decides the cause."""

import re

from fixbase.kb.text.redaction import redact_for_keys
from fixbase.kb.text.strings import storable

MAX_SIGNATURE = 400

_NAME = r"[\w.@%+~$-]"
_URL = r"(?<![\w+])(?P<url>(?P<scheme>[a-z][a-z+]{1,9})://[^\s\"'`<>)\]]{1,500})"
_ID = (
    r"\b(?P<id>[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|(?:sha\d+:|SHA256:)[\w+/=]{20,128}"
    r"|0x(?![8c][0-9a-f]{7}\b)[0-9a-f]{6,16}\b"  # an address, but not a Windows status code
    r"|(?=[a-f]{0,20}\d)(?=\d{0,20}[a-f])[0-9a-f]{7,128}\b)"
)
_TIME = (
    r"\b(?P<time>\d{4}[-/]\d\d[-/]\d\d(?:[T ]\d\d[:_]\d\d[:_]\d\d[.,_\d]{0,10}Z?)?"
    r"|(?<!:)\d\d:\d\d:\d\d(?:[.,]\d+)?\b)"
)
_HOST = r"\b(?P<host>\d{1,3}(?:\.\d{1,3}){3}(?::\d{1,5})?\b|[\w.-]{1,40}@[a-z][\w.-]{1,80}(?=: ))"
_PATH = (
    rf"(?<!{_NAME})(?<![/\\])(?P<path>(?:[a-z]:[/\\]|~?/|\.\.?[/\\]"
    rf"|{_NAME}{{1,60}}[/\\](?={_NAME}{{1,60}}(?:[/\\]|\.\w{{1,5}}:\d)))"  # src/a.c:1, but not apps/v1
    rf"(?:{_NAME}{{0,100}}[/\\]){{0,40}}(?P<file>{_NAME}{{1,100}})/?)"
)
_PLACE = (
    r"(?P<place>(?<=[\w>\"']):\d{1,6}(?::\d{1,4}(?:: \d{1,6}:\d{1,4})?|,\d{1,4}(?:-\d{1,4})?)?\b"
    r"|(?<=\w)\(\d{1,6},\d{1,4}\)"
    r"|(?:(?<![\w.])[\w.-]{1,60}:)?\(\.[\w.$]{1,200}\+0x[0-9a-f]{1,8}\))"  # the linker's: main.c:(.text+0x5)
)
_COUNTED = (
    r"\b(?P<counted>(?:line|column|col|char|position|pid|process|offset|byte|Zeile|ligne|línea|строка) )#?\d{1,10}\b"
)
# Most places are inside a word or start a plain one. Ruling those out first saves a quarter of the time.
_WORTH_TRYING = r"(?![\s,;'\"`])(?:(?<!\w)|(?!\w))(?![a-z]{1,60}+[\s,](?!#?\d))"
_VOLATILE = re.compile(
    f"{_WORTH_TRYING}(?:{'|'.join([_URL, _ID, _TIME, _HOST, _PATH, _PLACE, _COUNTED])})", re.IGNORECASE | re.ASCII
)
PLACEHOLDER = re.compile(r"<(?:url|id|time|host|path|n)>")


def mask(text: str) -> str:
    """A path keeps its last part, which often decides: docker.sock, Python.h, id_rsa."""
    return _VOLATILE.sub(_placeholder, text)


def signature(error: str) -> str:
    """The same for one error on any machine, and still good as a query."""
    return signature_of_redacted(redact_for_keys(storable(error[: 20 * MAX_SIGNATURE])))


def signature_of_redacted(error: str) -> str:
    return " ".join(mask(error).split())[:MAX_SIGNATURE]


def _placeholder(found: re.Match[str]) -> str:
    if found["path"]:
        return f"<path> {found['file']}"
    if found["url"]:
        return f"{found['scheme']} <url>"
    if found["counted"]:
        return f"{found['counted']}<n>"
    return "" if found["place"] else f"<{found.lastgroup}>"
