"""Names a failure by what stays the same when it happens again."""

import re

from fixbase.kb.failures.kinds import Kind, kind_of
from fixbase.kb.text.masking import MAX_SIGNATURE, PLACEHOLDER, mask
from fixbase.kb.text.strings import digest

_VERSION = "v1"  # raise it with any change that gives a failure another fingerprint
_LINES = 3  # further down, a message lists and quotes more than it says
_READ = 1000

_PART = r"""[^\s/\\'"`:,;()\[\]<>]+"""
_PATH_END = r"""(?=[/\\]?(?:[\s'"`:,;)\]>]|$))"""
# A folder that is named after its user or its machine, where a path ends in it. `mask` keeps a path's last part.
_OWN_FOLDER = re.compile(
    rf"""(?<![\w.])(?:(?:[A-Za-z]:)?[/\\]+(?:home|Users|srv|opt|mnt|builds|var/home|var/lib)[/\\]+{_PART}|/root|~)
    {_PATH_END}""",
    re.VERBOSE,
)
_TEMPORARY = re.compile(rf"(?i)([/\\](?:_?te?mp|T)[/\\]+)({_PART}?)((?:\.[a-z]{{1,4}})?){_PATH_END}")
_MADE_UP = re.compile(r"\d|^\.?te?mp|[a-z][A-Z]|[-_.][a-z_]{8}$")
_VARYING = re.compile(
    r"""(?P<id>
        (?<=-)(?:[b-df-hj-np-tv-xz2-9]{8,10}|[a-f\d]{8,10})-[a-z\d]{5}\b      # a pod of a Deployment
      | (?<=-)(?!https)[b-df-hj-np-tv-xz24-9]{5}\b
      | \b\.?te?mp(?:\.[A-Za-z\d]{6,10}|(?=[a-z_]*\d)[a-z\d_]{6,8})\b
      | \b(?:0x(?![8cC][\da-fA-F]{7}\b)[\da-fA-F]{3,}|(?:[A-Za-z]++\d++|\d++[A-Za-z]++){2}[A-Za-z\d]*+)\b
      | (?i:(?<=request\ id:\ )|(?<=requestid:\ )|(?<=request_id=)|(?<=host\ id:\ ))\S++ )
    | (?P<time>\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),?\ (?:\d\d?\ )?[A-Z][a-z]{2}\b)
    | (?P<kept>
        (?i:\b(?:code|status|errno|error|signal|http(?:/[\d.]+)?|exit(?:ed\ with)?|sqlstate)\W{1,3})\d{1,5}\b(?![.:]\d)
      | \b[A-Z]{1,6}-?\d{3,5}\b | (?<![\w.:/-])[45]\d\d(?=\ [A-Z(]) | \(\d{1,4}(?=[):,]\ )
      | (?:==|>=|<=|@|\bv|\bversion\ )\d{1,3}(?:\.\d{1,3}\b)+ | \b[A-Za-z_]++\d{1,3}+(?![\d.]?\d)\w*+ )
    | (?P<n>(?:\d[\d.,]*+\ ?(?:[hm](?=\d)
        | (?i:[nµum]?s|secs?|(?:milli)?seconds?|m|mins?|minutes?|h|[kmg]i?b?|bytes)\b))++
      | \d++(?:[.,]\d++)*+)""",
    re.VERBOSE,
)
_PLACEHOLDERS = re.compile(rf"{PLACEHOLDER.pattern}|\bnpm (?:ERR!|error)")
_TOKEN = re.compile(r"\w+|(?<=['`\"‘])[^\w\s]{1,3}(?=['`\"’])")


def fingerprint(error: str) -> str:
    """Equal for two runs of one failure. It takes a failure's text, or the `template` of one."""
    words = _TOKEN.findall(_PLACEHOLDERS.sub(" ", template(error)))
    return f"{_VERSION}-{digest(*words)[:16]}"


def template(error: str) -> str:
    """The start of an error on one line, without what differs between runs.

    `open /home/ada: timed out after 3.2s` gives `open <path>: timed out after <n>`.
    """
    lines = [line for line in error[:_READ].split("\n") if line.strip()]
    test = lines[-1:] if len(lines) > _LINES and kind_of(lines[-1]) == Kind.TEST else []
    text = _OWN_FOLDER.sub("<path>", " ".join(lines[:_LINES] + test))
    text = _VARYING.sub(_placeholder, mask(_TEMPORARY.sub(_without_made_up_name, text)))
    return " ".join(text.split())[: 2 * MAX_SIGNATURE]


def _without_made_up_name(path: re.Match[str]) -> str:
    return f"{path[1]}temporary{path[3]}" if _MADE_UP.search(path[2]) else path[0]


def _placeholder(found: re.Match[str]) -> str:
    return found["kept"] or f"<{found.lastgroup}>"
