"""Keeps other people's text from giving orders to a terminal, a CI runner or a chat."""

import re
from urllib.parse import quote

_SEQUENCE = re.compile(r"(?:\x1b\[|\x9b)[0-?]{0,40}[ -/]{0,4}[@-~]|\x1b\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)")
_LINE_BREAK = re.compile("\r\n?|[\x0b\x0c\x85\u2028\u2029]")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# GitHub reads ::name at the start of a line. Its older form, and those of Azure and TeamCity, count anywhere.
_LEADING_COMMAND = re.compile(r"(?im)^((?:[^\S\n]|[\u200b-\u200f\u2060\ufeff])*+:)(?=:[a-z][a-z-]{0,40}(?: |::))")
_BRACKETED_COMMAND = re.compile(r"(?i)##(?=(?:vso|teamcity)?\[)")
_BROADCAST = re.compile(
    r"(?i)(?<![a-z0-9])@(?=(?:channel|here|all|everyone|room)(?![a-z0-9/]))|<(?=[!@][\w^|&-]{1,60}>)"
)
_WEB_ADDRESS = re.compile(r"(?i)https?://[^\s/]")
_MAX_ADDRESS = 2000


def inert(text: str) -> str:
    """Without escape sequences, control characters and direction overrides."""
    return _UNPRINTABLE.sub("", _LINE_BREAK.sub("\n", _SEQUENCE.sub("", text)))


def without_runner_commands(text: str) -> str:
    """A space breaks each. A character of no width would not: runners may compare strings as if it were absent."""
    return _BRACKETED_COMMAND.sub("## ", _LEADING_COMMAND.sub(r"\1 ", text))


def without_broadcasts(text: str) -> str:
    """Also for code, in which some chats still notify."""
    return _BROADCAST.sub("\\g<0>\u200b", text)


def web_address(url: str | None) -> str | None:
    """Only http and https, with nothing left in it that could end a link in any markup."""
    if not url or not _WEB_ADDRESS.match(url):
        return None
    address = quote(inert(url), safe="%/:?#&=+,;~")
    return address if len(address) <= _MAX_ADDRESS else None
