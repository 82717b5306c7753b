"""Names a failure by what stays the same when it happens again."""

import re

from fixbase.kb.failures.kinds import Kind, kind_of
from fixbase.kb.failures.vagueness import Says, says
from fixbase.kb.text.masking import MAX_SIGNATURE, PLACEHOLDER, mask
from fixbase.kb.text.strings import digest

_VERSION = "v1"  # raise it with any change that gives a failure another fingerprint
_LINES = 3  # further down, a message lists and quotes more than it says
_READ = 1000
_STEADY = 700  # characters; further on, where a long message was cut depends on the length of its names
_END = 150  # what a long template keeps of its end, where wrappers leave the cause

_PART = r"""[^\s/\\'"`:,;()\[\]<>]+"""
_PATH_END = r"""(?=[/\\]?(?:[\s'"`:,;)\]>]|$))"""
# A folder that is named after its user or its machine, where a path ends in it. `mask` keeps a path's last part.
_OWN_FOLDER = re.compile(
    rf"""(?<![\w.])(?:(?:[A-Za-z]:)?[/\\]+(?:home|Users|srv|opt|mnt|builds|var/home|var/lib)[/\\]+{_PART}|/root|~)
    {_PATH_END}""",
    re.VERBOSE,
)
_TEMPORARY = re.compile(rf"(?i)([/\\](?:_?te?mp|T)[/\\]+)({_PART}?)((?:\.[a-z]{{1,4}})?){_PATH_END}")
_EVENT_AGE = re.compile(r" \(x\d+ over \w+\)")  # of a Kubernetes event
_MADE_UP = re.compile(r"\d|^\.?te?mp|[a-z][A-Z]|[-_.][a-z_]{8}$")
_VARYING = re.compile(
    r"""(?:
        (?<=-)(?:[b-df-hj-np-tv-xz2-9]{8,10}|[a-f\d]{8,10})-[a-z\d]{5}\b      # a pod of a Deployment
      | (?<=-)(?!https)[b-df-hj-np-tv-xz24-9]{5}\b
      | \b\.?te?mp(?:\.[A-Za-z\d]{6,10}|(?=[a-z_]*\d)[a-z\d_]{6,8})\b
      | \b(?:0x(?![8cC][\da-fA-F]{7}\b)[\da-fA-F]{3,}|(?:[A-Za-z]++\d++|\d++[A-Za-z]++){2}[A-Za-z\d]*+)\b
      | (?i:(?<=request\ id:\ )|(?<=requestid:\ )|(?<=request_id=)|(?<=host\ id:\ ))\S++ )
    | (?:\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),?\ (?:\d\d?\ )?[A-Z][a-z]{2}\b)
    | (?P<kept>
        (?i:\b(?:code|status|errno|error|signal|http(?:/[\d.]+)?|exit(?:ed\ with)?|sqlstate)\W{1,3})\d{1,5}\b(?![.:]\d)
      | \b[A-Z]{1,6}-?\d{3,5}\b | (?<![\w.:/-])[45]\d\d(?=\ [A-Z(]) | \(\d{1,4}(?=[):,]\ )
      | (?:==|>=|<=|@|\bv|\bversion\ )\d{1,3}(?:\.\d{1,3}\b)+ | \b[A-Za-z_]++\d{1,3}+(?![\d.]?\d)\w*+ )
    | (?:(?:\d[\d.,]*+\ ?(?:[hm](?=\d)
        | (?i:[nµum]?s|secs?|(?:milli)?seconds?|m|mins?|minutes?|h|[kmg]i?b?|bytes)\b))++
      | \d++(?:[.,]\d++)*+)""",
    re.VERBOSE,
)
_PLACEHOLDERS = re.compile(rf"{PLACEHOLDER.pattern}|\bnpm (?:ERR!|error)")
_TOKEN = re.compile(r"\w+|(?<=['`\"‘])[^\w\s]{1,3}(?=['`\"’])")


def fingerprint(error: str) -> str:
    """Equal for two runs of one failure. It takes a failure's text, or the `outline` of one."""
    words = _TOKEN.findall(_PLACEHOLDERS.sub(" ", _template(_masked_start(error))))
    return f"{_VERSION}-{digest(*words)[:16]}"


def outline(error: str) -> str:
    """The start of an error on one short line that names no user's folder, and has the error's fingerprint."""
    text = _masked_start(error)
    return text if len(text) <= MAX_SIGNATURE else _template(text)


def _masked_start(error: str) -> str:
    """The heading, the first lines that say why and the name of the test, without paths, hosts, ids and times."""
    lines = [line for line in error[:_READ].split("\n") if line.strip()]
    first = next((at for at, line in enumerate(lines) if says([line]) == Says.WHY), 0)
    test = [line for line in lines[first + _LINES :][-1:] if kind_of(line) == Kind.TEST]
    text = " ".join(lines[: min(first, 1)] + lines[first : first + _LINES] + test)
    return " ".join(mask(_TEMPORARY.sub(_without_made_up_name, _OWN_FOLDER.sub("<path>", text))).split())


def _template(masked: str) -> str:
    """`pod "till-x2k8q" timed out after 3.2s` gives `pod "till-<n>" timed out after <n>`."""
    text = _VARYING.sub(lambda found: found["kept"] or "<n>", _EVENT_AGE.sub("", masked))
    text = re.sub(r"<n>(?: <n>)+", "<n>", text)[:_STEADY]
    return text if len(text) <= MAX_SIGNATURE else f"{text[: MAX_SIGNATURE - _END - 3]} … {text[-_END:]}"


def _without_made_up_name(path: re.Match[str]) -> str:
    return f"{path[1]}temporary{path[3]}" if _MADE_UP.search(path[2]) else path[0]
