"""The questions that readers of any text ask about one line: is it an error, does it tell of trouble, is it code?"""

import re

from fixbase.kb.failures import signs
from fixbase.kb.failures.chat import reads_as_output
from fixbase.kb.failures.kinds import Kind, is_located, kind_of
from fixbase.kb.failures.vocabulary import has_hint, has_phrase

# `re` skips to a character class far sooner than to `\b`, so the text is searched with a space in front.
_COMPLAINT = re.compile(
    r"""[^a-z\w](?:fail|crash|abort|refus|reject|stuck|hang|freez|broke|die[sd]?\b|stop(?:s|ped)|cannot|unable
      |(?:wo|ca)n['’]t|will\ not|no\ longer|not\ (?:work|start|load|boot|connect|open|run)
      |(?:does|did)n['’]t\ (?:work|start)|nothing|missing|complain|keeps|closes|dumps|blank|blocked|denied
      |un(?:support|expect|recogni|availab|reachab)
      |fehl|nicht|erreur|impossible|échou|plante|falla|falha|erro|no\ (?:puedo|se)|não|non\ (?:si|riesco)|ferma|chyb
      |nie\b|не\b|ошиб|падает|невозмож|отсутств)""",
    re.VERBOSE,
)
_UNSPACED_COMPLAINT = re.compile(
    "错|錯|从不|一直|失败|失敗|无法|無法|不能|不了|不足|崩"
    "|エラー|ません|ない|止ま|落ち|오류|에러|실패|없|않|안 ?[되됩돼]"
)
# With no colon, other lines that open with a label are as likely a title: "Error when saving a file".
_OPENS_AS_PRINTED = re.compile(
    r"\W{0,2}(?:ERROR|FATAL|WARN|FAILED|SEVERE|CRITICAL)\b|npm (?:ERR!|error)|Traceback \(|Exception in thread|Msg \d+,"
)
_PLAIN_WORDS = re.compile(r" [a-z]+ [a-z]+(?: [a-z]|\.$)|[a-z]\.$")
# Marks that prose seldom has.
SYNTAX = re.compile(
    r"""[={}`\\] | \w\((?!s\)|а\)|a\)|\d+\)|[^\x00-\x7f]) | ;$ | ^\$ | :// | \w_\w+\.\w | :: | ^["'] | </?[\w:-]+>
    | \w\[\d | ^\[?\(['"\d-]\S*,""",
    re.VERBOSE,
)
# Code whatever else the line holds. `signs.SOURCE` is looser, as it only has to tell source from a program's output.
_STATEMENT = re.compile(
    r""".*(?:\{|\);|\}[,;])$ | [}│╷╵├└┌] | [\[\](){}<>;,\ ]+$ | \#(?:include|define|!/) | // | /\* | <\?php
    | </?[A-Za-z?!].*>$ | [A-Za-z_$][\w$.]*\(.*\)[;,]?(?:\ +(?:\#|//).*)?$ | \[?[(\[{]\ ?["'\d]\S*,
    | (?:export\ )?[\w.$\[\]"'>:/-]{1,80}\ {0,40}(?:[-+:|.]?=|=>|<-)\ ?[^\s=]
    | import\ [\w.{*]+(?:$|[;,]|\ as\ |.*\ from\ ) | from\ [\w.]+\ import\  | (?:def|class|func|fn)\ \w+\ ?[(:<]
    | (?:SELECT|INSERT|UPDATE|DELETE|CREATE|ALTER|DROP|GRANT|SET|FROM|WHERE|RUN|COPY|ENV|WORKDIR|CMD)\ [ -~]+$
    | (?:sudo|pip3?|npm|apt(?:-get)?|docker|kubectl|git|cargo)\ [a-z-]+\ (?!(?:is|was|does|and|fails)\b).*[^.?:]$
    | (?:if|elif|for|while|with|except|else|try|finally)\b(?:[^.]*[(\[=_].*|\ \w+\ in\ \S+|\ \w+)?:$""",
    re.VERBOSE,
)
_LOGGED = re.compile(
    r"""\[?(?:\d{4}[-/]\d\d[-/]\d\d[\ T]|\d\d-\d\d\ |\w{3}\ [\ \d]\d\ )?\d\d:\d\d:\d\d\S*\ +\S+\ +\S+\ +\S
    | \[\ *\d+\.\d+\]\  | \[(?:INFO|ERROR|WARN|WARNING|DEBUG|TRACE)\] | [EWIDV]/[\w.]{1,60}\ *[(:] | Caused\ by:""",
    re.VERBOSE,
)


def is_error(line: str) -> bool:
    """Whether a program printed the line as an error or a warning: `ld: cannot find -lz`, not `I get an error`."""
    line = line.strip()[: signs.READ]
    if _OPENS_AS_PRINTED.match(line):
        return True
    if (kind := kind_of(line)) == Kind.PHRASE:
        return bool(signs.PROGRAM.match(line)) or is_located(line)
    labelled = kind >= Kind.LABELLED or kind == Kind.WARNING
    return labelled and (":" in line or "：" in line) and reads_as_output(line, kind)


def complains(lower: str) -> bool:
    """Whether lower-cased text has a word in which people complain: `it keeps freezing`."""
    if "error" in lower or "exception" in lower or _COMPLAINT.search(" " + lower):
        return True
    return not lower.isascii() and bool(_UNSPACED_COMPLAINT.search(lower))


def tells_of_trouble(text: str) -> bool:
    """Whether anyone, person or program, says that something is wrong: `it won't start`, `disk quota exceeded`."""
    lower = text.lower()
    return complains(lower) or has_phrase(lower) or has_hint(lower)


def is_code(line: str) -> bool:
    """Whether the line is a command, a log line, a stack frame or source: `for row in rows:`, not `for me it works`."""
    line = line.strip()[: signs.READ]
    if _STATEMENT.match(line) or _LOGGED.match(line) or (signs.PROMPT.match(line) and line[0] != "+"):
        return True
    if line.startswith(("at ", "File ", "Traceback ")):
        return signs.FRAME.shows_in(line)
    starts_as_source = line[:1].isalpha() and signs.SOURCE.match(line) and SYNTAX.search(line.replace("`", ""))
    return bool(starts_as_source) and not _PLAIN_WORDS.search(line)
