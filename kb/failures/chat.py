"""Tells a person's words from a program's, and takes a quoted message out of a sentence."""

import re

from fixbase.kb.failures.kinds import Kind, exception_in, is_located, kind_of
from fixbase.kb.failures.signs import PROGRAM, READ, TELLING_STATUS
from fixbase.kb.failures.vocabulary import english_phrase_at
from fixbase.kb.failures.wording import printed_odds

_PERSONAL = re.compile(
    r"""(?<![\w/.$-])(?:I(?=[ '’])|i(?=\ (?:am|have|get|got|ha|can|do|use|run|tr|want|keep|need|was)|['’]m)|[Mm]y
      |[Ww]e|[Oo]ur|me
        |[Aa]ny(?:one|body)|[Ss]omeone|[Tt]hanks|[Hh](?:ey|i|ello)|pls|plz|[Ii]ch|[Mm]eine?[mnr]?|[Ww]ir|mir
        |[Jj]e|[Jj]['’]\w+|[Mm]on|mes
        |[Mm]is?|[Tt]engo|[Ee]stou|[Mm]eu|[Яя]|меня|мне|[Мм]о[йяеи]х?|наш\w*)(?![\w/=:-]|\.\w)
      | 我|私|请问|怎么|如何|为什么|ですか|でしょうか|ください|어떻게""",
    re.VERBOSE,
)
_QUESTION = re.compile(
    r"(?i)\W*(?:how|why|what|what's|when|where|which|who|is (?:it|there)|are there|can (?:i|you|a)|does"
    r"|do (?:i|you)|should"
    r"|help|wie|warum|cómo|por qué|comment|pourquoi|как|почему|что)\b(?! not)"
)
_NARRATIVE = re.compile(
    r"(?i)^(?:this|it|that|these|they|so|but|and|also|now|then|if|here|in|as|for|with|to|however|note|edit|update"
    r"|you)\b"
    r"|\b(?:after|whenever|when|since|although|though|however|seems?|keeps?|anymore|suddenly|sometimes|works?"
    r"|would|because"
    r"|but|actually|just|really|maybe|probably|trying|using|like)\b"
)
# What a person writes just before they quote a program.
_REPORTS = re.compile(
    r"""(?ix)(?<![\w-])(?:
        (?:get(?:s|ting)?|got|see(?:s|ing)?|saw|receiv(?:e[sd]?|ing)|hit(?:s|ting)?|facing|encounter(?:s|ed|ing)?
          |say(?:s|ing)|said
          |print(?:s|ed)|show(?:s|ed|ing)|throw(?:s|ing)|threw|rais(?:es|ing)|giv(?:es|ing)|gave|reports|returns
          |outputs|tells
          |complain(?:s|ing)(?:\ about|\ that)?|(?:run(?:s|ning)?|ran)\ into|stuck\ (?:on|at|with)|results?\ in
          |help\ with|seen
          |(?:die[sd]|fail(?:s|ed|ing)|crash(?:es|ed|ing)|exit(?:s|ed)|stop(?:s|ped)|ends?|breaks|aborts
          |errors(?:\ out)?
            |blows\ up|bails(?:\ out)?)\ (?:with|on)
          |fix|solve|resolve|debug|means?|causes|causing|what\ is|what's|what\ does|about
          |bekomme(?:\ ich)?|erhalte(?:\ ich)?|kommt|obtengo|me\ sale|me\ da|recibo|j'obtiens|j'ai|получаю
          |выда[её]т|пишет)
        (?-i:\ (?:me|us|this|that|the|an?|same|following|below|weird|strange|still|always|only|just|back))*
        (?:\ (?:error|exception|warning)(?:\ message)?(?=\ like|\ saying|\ ?[,-]\ |\ ["'`“]
          |:\ \w+Error))?(?:\ (?:like|saying))?
      | (?:error|exception|message)(?:\ message)?\ (?:is|was|reads|like)
      | (?:this|the|an?|same|following)\ (?:[a-z]+\ ){0,2}(?:error|exception|warning)(?:\ message)?(?=\ ?:)
      | help|please\ help|question|fyi|hey|hi|hello
    )(?:\ ?[:,]+|\ -|(?=\ ))\s+
    | (?:报错|提示|出现|显示|遇到|收到)了?[:：，\s]*""",
)
_CHAT_AFTER = re.compile(
    r"""(?x)(?=[\s,;，。\u3040-\u9fff])(?:   # what each of these starts with, to pass over other places quickly
        \s++(?:<-+(?=\ )|<=+=|←|¯\\_).*
      | (?:[,;]?\s++[-–—]*+\s*+|[，。])
        (?: (?i:any\ (?:ideas?|clues?|help|thoughts|hints?|suggestions?|tips?|pointers?)|any(?:one|body)\b
          |(?:has|can|does|could)\ (?:some|any)(?:one|body)
              |how\ (?:do|can|should|would)\ (?:i|we)\b|how\ to\ (?:fix|solve)\ (?:it|this)
              |what\ (?:am|do|should|can)\ (?:i|we)\b|what(?:'s|\ is)\ (?:wrong|going)
              |what\ (?:does\ (?:it|this|that)\ mean|gives|now)|seen\ this|please\ help|help\ (?:me|please|pls)
              |thanks\b|thank\ you|thx\b|pls\b|plz\b
              |since\ (?:this|yesterday|today|last|the\ (?:upgrade|update))|even\ though
              |(?:no|not\ sure)\ (?:idea\ )?(?:why|what)|all\ of\ a\ sudden
              |every\ time\b|out\ of\ nowhere|(?:in|on|from)\ (?:my|our)\b
              |after\ (?:upgrading|updating|installing|running|switching)\b
              |hilfe\b|was\ tun|alguna\ idea|une\ idée|что\ делать|как\ исправить)
          | (?:and|but|when|whenever|while|after|since|if|so|although|because|though)\ (?:[Ii]|we|my|our
          |nothing)(?=[\ '’]) | mean\?*$ | (?:help|why)[?!]+$ ).*
      | (?<=[.!?])\s++(?:I|My|We|What|Why|How|Here|Any)\b.*
      | [，。\s]*+(?:怎么|如何|是什么|请问|求助|这是|というエラー|と表示|が出|と出).*)""",
)
_QUOTED = re.compile(
    r"```(.{8,}?)```|`((?:[^`]|(?<=[ (])`[^` ]{1,80}[`'](?=[^`]*`)){8,}+)`"
    r"|(?<!\w)\"((?:[^\"]|(?<=[ (=\[{])\"[^\" ][^\"]{0,200}\"(?=[^\"]*\")){8,}+)\"(?!\w)|“([^”]{8,})”"
    r"|「([^」]{4,})」|(?<!\w)'(.{8,})'(?!\w)|\*\*(.{8,}?)\*\*"
)
_OUTPUT_MARKS = re.compile(r"""\w ?: \S|["'`‘„«»]\S+["'`’“»«]|(?<!\w)\.?/\w|\w\\\w|\(\w+\)|\b0x\w|\w_\w|\w=\w""")
_ERROR_WORD = re.compile(r"(?i)error|exception|warning|message|fail|fehler|erreur|ошибк|错|エラー")
_SURE_REPORT = re.compile(r"(?i)say|print|complain|with|get|got|stuck|mean|error|message|throw|fix|solve")
# "This gives the error: ...", or any run of plain words that ends in a colon.
_LEADS_IN = re.compile(
    r"(?i)(?:[\w'’,.()-]++ ){0,40}?(?:this|the|an?|same|following|that) (?:[a-z]++ ){0,2}(?:error|exception|warning)"
    r"(?: message| is)? ?:|(?:[a-z'’,.()-]++ ){0,40}[a-z]++ ?:$|error (?:at|each|if|every|on|with) [a-z ]{8}"
)
_OWN_LABEL = re.compile(r"\S+: (?:Error|Exception|Warning)\b")  # "tar: Error is not recoverable" quotes nothing
_TO_USER = re.compile(r"^Your? |[Pp]lease [a-z]")
_PRINTED_ODDS = 0.8
_LONGEST = 3 * READ


def is_personal(line: str) -> bool:
    """Whether the line speaks in the first person or asks a question, as programs seldom do."""
    return bool(_PERSONAL.search(line, 0, READ) or _QUESTION.match(line))


def reads_as_output(line: str, kind: Kind) -> bool:
    """Whether a line that stands alone, among a person's words, was printed by a program."""
    if kind >= Kind.LABELLED or kind == Kind.WARNING:
        return not _speaks_first(line)
    if is_personal(line):
        return False
    if kind in (Kind.TEST, Kind.ECHO):
        return True
    if kind == Kind.LOCATED:
        return is_located(line) or not line.isascii() or line.count(": ") > 1 or bool(TELLING_STATUS.search(line[-20:]))
    if kind != Kind.PHRASE:
        return False
    if PROGRAM.match(line) or is_located(line):
        return True
    marked = bool(_OUTPUT_MARKS.search(line, 0, READ))
    phrase = english_phrase_at(line[:READ].lower())
    if phrase < 0:
        return marked or len(line) < 16 or (len(line.split()) in range(2, 6) and len(line) < 40)
    narrative = _NARRATIVE.search(line, 0, READ)
    return not narrative or (narrative.start() > phrase and (marked or line[0].isupper()) and phrase < 60)


def looks_printed(line: str, kind: Kind) -> bool:
    """A looser `reads_as_output`, for a paste that holds nothing surer.

    The wording decides. Less is asked of it where the line has a word of failure, a program's marks, or speaks to
    its user, as `Your Ruby version is 2.6.3, but your Gemfile specified 2.7.1` does.
    """
    if kind < Kind.NOTE or is_personal(line) or line.endswith(("?", ":")) or line.count(" ") < 2:
        return False
    marked = bool(_OUTPUT_MARKS.search(line, 0, READ))
    if kind == Kind.LOCATED or (marked and kind >= Kind.HINT):
        return True
    signs = (kind >= Kind.HINT) + marked + bool(_TO_USER.search(line, 0, READ))
    return line.isascii() and line[0].isalpha() and printed_odds(line) + signs > _PRINTED_ODDS


def _speaks_first(line: str) -> bool:
    """Whether a person's words come before the label of a labelled line."""
    exception = exception_in(line)
    opening = line[: exception.start()] if exception else line[:READ].partition(":")[0]
    if _LEADS_IN.match(line, 0, READ) and not re.match(r"Error \w+ing\b", line):
        return True
    return not opening.startswith(("*", "[", "error", "Error ", "ERROR", "npm")) and is_personal(opening + " ")


def without_chat_after(message: str) -> str:
    """Cut what a person added after a message."""
    added = _CHAT_AFTER.search(message, 6, _LONGEST)
    return message[: added.start()].rstrip() if added else message


def _plausible(text: str, introduced: bool) -> bool:
    kind = kind_of(text)
    if kind in (Kind.FRAME, Kind.COMMAND) or (kind == Kind.SOURCE and not introduced):
        return False
    words = len(text.split())
    if (kind == Kind.EXCEPTION and (words > 1 or introduced or "." in text)) or (
        words > 1 and reads_as_output(text, kind)
    ):
        return True
    if not introduced or is_personal(text):
        return False
    return (words >= 2 and kind >= Kind.HINT) or words >= 4


def _in_quotes(line: str) -> str | None:
    for quoted in _QUOTED.finditer(line):
        text, before = quoted[quoted.lastindex or 0].strip(), line[: quoted.start()]
        report = _last(_REPORTS, before)
        adjacent = report is not None and not before[report.end() :].strip()
        introduced = adjacent and report is not None and bool(_SURE_REPORT.search(report[0]))
        introduced = introduced or bool(_ERROR_WORD.search(before[-12:]) and is_personal(before))
        # Quotes further into a message are the program's own.
        inside_message = not adjacent and kind_of(before[report.end() if report else 0 :]) >= Kind.LABELLED
        if not inside_message and _plausible(text, introduced):
            return text
    return None


def _last(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    return next(reversed(list(pattern.finditer(text))), None)


def _after_report(line: str, asked: bool) -> str | None:
    """The rest of the sentence after "I get", "it dies with" and the like."""
    for report in _REPORTS.finditer(line):
        text = without_chat_after(line[report.end() :]).strip()
        later = _REPORTS.search(text)
        if (
            later
            and kind_of(text[: later.start()]) < Kind.HINT
            and (later.start() < 30 or is_personal(text[: later.end()]))
        ):
            continue
        if text[:1] in "`\"'“" and (quoted := _QUOTED.fullmatch(text.rstrip(".,?! "))):
            text = quoted[quoted.lastindex or 0]
        copied = text[:1].isupper() or bool(_OUTPUT_MARKS.search(text[:60]))
        introduced = asked and copied and bool(_SURE_REPORT.search(report[0]))
        if text and not text.startswith(("a ", "an ", "the ", "to ", "error that ")) and _plausible(text, introduced):
            return text
    return None


def quoted_message(line: str, asked: bool = False) -> str | None:
    """The program's message in a line that a person may have written; None if it holds none.

    `asked` says that the line is a whole query, where "how to fix ..." is likelier to be followed by a message.
    """
    line = line.strip()[:_LONGEST]
    if asked:
        line = re.sub(r"^(?:<?@[\w.-]+>?[,:]?\s+)+", "", line)
    trimmed = without_chat_after(line)
    whole = _QUOTED.fullmatch(trimmed.rstrip(".,?! "))
    if whole:
        line = trimmed = whole[whole.lastindex or 0].strip()
    if (
        not trimmed[:1].isalpha()
        and kind_of(trimmed) >= Kind.LABELLED
        and not is_personal(trimmed)
        and trimmed[0] not in "(\"'"
    ):
        return trimmed
    if _OWN_LABEL.match(trimmed) and PROGRAM.match(trimmed) and not is_personal(trimmed):
        return trimmed
    report = _REPORTS.search(trimmed)
    opening = trimmed[: report.start()] if report else ""
    person_first = report is not None and (
        is_personal(opening + " ")
        or (kind_of(opening) < Kind.LOCATED and not _OUTPUT_MARKS.search(opening) and len(opening) < 80)
    )
    if report and person_first and trimmed[report.end() :][:1] in "`\"'“*" and (found := _in_quotes(line)):
        return found
    if person_first and (found := _after_report(line, asked)):
        return found
    words = re.match(r"[\w ,'’]{2,80} (?=[`\"“])", trimmed)
    if words and kind_of(words[0]) == Kind.PLAIN and (found := _in_quotes(trimmed)):
        return found
    kind = kind_of(trimmed)
    if reads_as_output(trimmed, kind) or (
        asked and trimmed != line and not report and _plausible(trimmed, trimmed[:1].isupper())
    ):
        return trimmed
    may_report = not person_first and (report or trimmed != line)
    if found := _in_quotes(line) or (_after_report(line, asked) if may_report else None):
        return found
    exception = exception_in(line)
    if exception and exception[0].endswith(":"):
        return without_chat_after(line[exception.start() :]).strip("`*")
    return None
