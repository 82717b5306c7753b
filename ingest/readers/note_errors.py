"""The error messages that a page quotes: in code blocks, in headings and in prose."""

import re

from fixbase.ingest.readers.note_outline import split_at_code, without_links
from fixbase.kb.failures import errors_in_post, find_failures
from fixbase.kb.failures.kinds import Kind, kind_of
from fixbase.kb.failures.lines import tells_of_trouble
from fixbase.kb.failures.posts import is_sentence

FAILURE = re.compile(
    r"(?:error|exception|fatal|panic|ERR!)[:!]? (?:when|on|while|after|during|at|\d)|"
    r"(?:error|exception|fatal|panic)(?:\[\w++\])?: |\bfail(?:ed to|ed with|ed$|s\b)|\b(?:cannot|can't|won't|could not|"
    r"unable to|does not work|doesn't work|denied|refused|not found|timed out|no such|no space)\b",
    re.IGNORECASE,
)
_QUOTED = re.compile(r"``.{1,400}?``|`([^`]{1,400}+)`|(?<![\w=])\"(\w[^\"`]{4,400}+)\"(?!\w)|“([^”]{5,400}+)”")
# Words beside a quotation that say that it is a message.
_IN_HEADING = re.compile(
    r"\b(?:errors?|exception|fix|resolve|get(?:ting)?|see(?:ing)?|fail\w*|says|reports)\b", re.IGNORECASE
)
_LEADS_IN = re.compile(
    r"\b(?:errors?|exception|warning|(?:error|log) (?:message|line)s?|(?:fail|crash|exit)\w* with|complains)"
    r"(?: (?:like|such as|saying|is|of))?:? ?$",
    re.IGNORECASE,
)
_COMMAND = re.compile(r"[\w./-]++ (?:[^:\"']*? )?(?:--?[a-z]|\| )|(?:sudo|grep|select) |/\w++ |\w++[({]", re.IGNORECASE)
_NOT_OUTPUT = re.compile(
    r"\s*+[`~]++ ?(?:ya?ml|toml|ini|hcl|sql|mermaid|plantuml|promql|ruby|rb|go|diff|jsonnet|dockerfile)\b",
    re.IGNORECASE,
)
_MARKED_UP = re.compile(r"\s*+(?:[-*#_`|]|\d++\. )")
_SHELL = re.compile(r"\s*+[`~]++ ?(?:sh|bash|zsh|shell|powershell)\s")
_MAX_ERRORS = 8
_ERROR_LABEL = re.compile(r"(?:error|error message|exception)[:：] ++(\S.*)", re.IGNORECASE)


def shown_errors(markdown: str, *, sure: bool) -> list[str]:
    """The main message of each fenced block, then their others. `sure` means that every block is an error."""
    found = [_messages(code, sure) for _, code in split_at_code(markdown) if code and code.strip()]
    return [messages[0] for messages in found if messages] + [other for messages in found for other in messages[1:]]


def _messages(block: str, sure: bool) -> list[str]:
    if failures := find_failures(block, 3):
        return [failure.text for failure in failures if failure.score >= 0.6 * failures[0].score]
    output = "\n".join(line for line in block.split("\n") if not line.startswith("$ ")).strip()
    return [output] if sure and output else []


def errors_in_heading(heading: str) -> list[str]:
    """From "How do I fix `no such bucket`?" comes "no such bucket". A bare heading counts if a program wrote it."""
    heading = without_links(heading)
    speaks_of_error = bool(_IN_HEADING.search(_QUOTED.sub("", heading)))
    if quoted := [text for text in map(_text, _QUOTED.finditer(heading)) if _is_message(text, speaks_of_error)]:
        return quoted
    if "`" in heading or heading.count(" ") < 2:
        return []
    if labelled := _ERROR_LABEL.fullmatch(heading):
        return [labelled[1]]
    is_lower_case = heading[0].islower() and heading.count(" ") > 3
    kind = kind_of(heading)
    return [heading] if (kind >= Kind.PHRASE and is_lower_case) or (kind >= Kind.LABELLED and ": " in heading) else []


def quoted_errors(problem: str, fixes: list[str], shown: list[str], *, is_problem: bool) -> list[str]:
    """The errors of an entry that marks none, of which `shown` may be some. Pages also show settings and commands.

    Output counts if it tells of failure, and so does a short block that stands as the symptom of a problem.
    """
    errors = []
    for markdown in [problem] if problem else fixes:
        for text, code in split_at_code(markdown):
            if code is None:
                errors += [error for error in shown if error in text] + _lines_of_output(text)
            elif not _NOT_OUTPUT.match(text):
                is_symptom = is_problem and bool(problem) and code.strip().count("\n") < 2 and not _SHELL.match(text)
                found = _messages(code, False) if is_symptom or tells_of_trouble(code) else []
                found += [error for error in shown if is_symptom and error in code and not found]
                typed = "\n".join(line for line in code.split("\n") if _is_typed(line))
                errors += [it for it in found if it not in typed and (is_symptom or _tells_of_failure(it))]
    errors += [error for markdown in (problem, *fixes) for error in _in_quotes(markdown)]
    return list(dict.fromkeys(errors))[:_MAX_ERRORS]


def _tells_of_failure(message: str) -> bool:
    return any(kind_of(line) >= Kind.PHRASE for line in message.split("\n")[:3])


def _is_typed(line: str) -> bool:
    kind = kind_of(line)
    return kind is Kind.COMMAND or (kind < Kind.LABELLED and bool(_COMMAND.match(line.strip())))


def _lines_of_output(prose: str) -> list[str]:
    """Messages that were pasted with no fence, each as a paragraph, a quote or an indented block."""
    pasted = [
        paragraph
        for paragraph in prose.split("\n\n")
        if tells_of_trouble(paragraph) and kind_of(paragraph.lstrip("\n> ").partition("\n")[0]) >= Kind.LABELLED
        if not _MARKED_UP.match(paragraph)
    ]
    return [error for paragraph in pasted for error in errors_in_post(paragraph) if not is_sentence(error)]


def _in_quotes(markdown: str) -> list[str]:
    """From "the log says `lease lost: no such key`" comes what is in the backticks, even if it spans two lines."""
    found = []
    for text, code in split_at_code(markdown):
        for paragraph in re.split(r"\n(?=\n| *+(?:[-*]|\d++\.) )", text) if code is None else []:
            line = " ".join(without_links(paragraph).split()) if not paragraph.startswith("\n    ") else ""
            for quoted in _QUOTED.finditer(line):
                is_introduced = bool(_LEADS_IN.search(line[max(0, quoted.start() - 40) : quoted.start()]))
                found += [_text(quoted)] if _is_message(_text(quoted), is_introduced) else []
    return found


def _text(quoted: re.Match[str]) -> str:
    return "".join(quoted.groups("")).strip()


def _is_message(text: str, is_introduced: bool) -> bool:
    if " " not in text and not is_introduced:
        return False
    kind, spaces = kind_of(text), text.count(" ")
    if kind in (Kind.FRAME, Kind.SOURCE) or _is_typed(text):
        return False
    if is_introduced:
        return spaces > 0 or kind is Kind.EXCEPTION
    return spaces > 1 and kind >= Kind.PHRASE
