"""A Markdown page as a tree of sections, each with the part that its heading gives it: error, cause, fix."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from fixbase.kb.exceptions import LimitError

Role = Literal["problem", "error", "cause", "fix", "sequel"]

# A word with a question mark heads sections in all kinds of pages, so it proves nothing by itself.
_ROLE_WORDS: dict[Role, str] = {
    "problem": """problem, problems, problem description, problem statement, issue, issue description, symptom,
        symptoms, question, q, what happened, what you see, steps to reproduce, description?, impact?, environment?,
        问题, 问题描述, 现象, 症状, 問題, 事象, 質問, проблема, симптомы, вопрос, frage,
        problème, symptôme, symptômes, problema, síntoma, síntomas, sintoma, pregunta, pergunta""",
    "error": """error, error message, error messages, error output, error log, error text, exception, stack trace,
        traceback, errors?, message?, output?, log?, logs?, 错误, 错误信息, 报错, 报错信息, エラー, エラーメッセージ,
        ошибка, текст ошибки, fehler, fehlermeldung, erreur, message d'erreur, mensaje de error, erro""",
    "cause": """cause, causes, root cause, possible cause, possible causes, likely cause, common causes, diagnosis,
        why it happens, why this happens, reason?, why?, explanation?, meaning?, analysis?,
        原因, 原因分析, причина, ursache, causa""",
    "fix": """fix, quick fix, how to fix, how to fix it, how to resolve, solution, solutions, possible solution,
        possible solutions, resolution, resolution steps, steps to resolve, steps to fix, workaround, workarounds,
        work-around, remedy, remediation, mitigation, what to do, recommended action, answer, fixes?, recovery?,
        action?, a?, 解决, 解决方案, 解决方法, 解决办法, 回答, 答案, 解決策, 解決方法, 対処, 対処法, 対処方法,
        решение, ответ, lösung, abhilfe, antwort, résolution, correctif, réponse, solución, respuesta, solução,
        resposta, soluzione""",
    "sequel": """verification, verify, validation, prevention, rollback, notes, note, see also, references, related,
        related articles, more information, further reading, escalation, links""",
}
_WORDS = [(word.strip(), role) for role, words in _ROLE_WORDS.items() for word in words.split(",")]
_ROLES = {word.rstrip("?"): role for word, role in _WORDS}
_VAGUE = {word.rstrip("?") for word, _ in _WORDS if word.endswith("?")}
_SUMMARY = re.compile(r"\s*+(?:<details[^<>]*+>\s*+)?<summary>(.*)</summary>\s*+")
_TAG = re.compile(r"</?(?:b|strong|em|code|h\d)>")
_FENCE = re.compile(r"[ \t]*+(`{3,}+(?=[^`]*+$)|~{3,}+)")
_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.*)")
_UNDERLINE = re.compile(r"(?:={3,}+|-{3,}+)\s*+")
_BOLD_LABEL = re.compile(r"(?:[-*] )?(?:\*\*|__)([^*_]{1,40})(?:\*\*|__)([:：]?)(.*)")
_PLAIN_LABEL = re.compile(r"(\w[\w '-]{0,30})([:：])(.*)")
_DECORATION = re.compile(r"^[\W\d_]+|(?<![\W\d_])[\W\d_]+$")
_QUALIFIER = re.compile(r"[:：(/]| [-–—] | (?:and|&) (?=\S+$)")
_ANCHOR = re.compile(r"\{#[\w-]{1,100}\}$")
LABEL_LEVEL = 7
_MAX_HEADING_CHARS = 500
_MAX_LINES = 500_000
_MAX_SECTIONS = 50_000


@dataclass
class Section:
    level: int
    heading: str
    role: Role | None = None
    vague: bool = False
    detail: str = ""  # what the heading says after the word that gave the role
    lines: list[str] = field(default_factory=list)
    children: list["Section"] = field(default_factory=list)
    label_line: str = ""  # as written, for a section that a label such as "**Fix:**" opens

    @property
    def own_text(self) -> str:
        return _trimmed(self.lines)

    @cached_property
    def text(self) -> str:
        return paragraphs(self.own_text, *(child.with_heading for child in self.children))

    @property
    def with_heading(self) -> str:
        if self.label_line:
            return _trimmed([self.label_line, *self.lines[1:]])
        return paragraphs(f"**{self.heading}**", self.text)

    @cached_property
    def holds_fix(self) -> bool:
        return self.role == "fix" or any(child.holds_fix for child in self.children)

    def walk(self) -> Iterator["Section"]:
        yield self
        for child in self.children:
            yield from child.walk()


def paragraphs(*texts: str) -> str:
    return "\n\n".join(text for text in texts if text.strip())


def outline(markdown: str) -> Section:
    if markdown.count("\n") > _MAX_LINES:
        raise LimitError(f"a note may have up to {_MAX_LINES:,} lines; split it")
    root = Section(0, "")
    path, sections = [root], 0
    after_prose = False
    for line, in_code in _marked(markdown):
        lines = path[-1].lines
        section = None if in_code else _opened_by(line)
        if after_prose and not in_code and _UNDERLINE.fullmatch(line) and (len(lines) == 1 or not lines[-2].strip()):
            section = _section(1 if line[0] == "=" else 2, _as_typed(lines.pop()))
        after_prose = section is None and not in_code and bool(line[:1].strip()) and len(line) < _MAX_HEADING_CHARS
        if section is None:
            if in_code or line.strip() not in ("<details>", "</details>"):
                lines.append(line)
            continue
        if (sections := sections + 1) > _MAX_SECTIONS:
            raise LimitError(f"a note may have up to {_MAX_SECTIONS:,} headings; split it")
        while path[-1].level >= section.level:
            path.pop()
        path[-1].children.append(section)
        path.append(section)
    return root


def split_at_code(markdown: str) -> list[tuple[str, str | None]]:
    """Stretches of prose and fenced blocks, each as written and, for a block, with its content."""
    stretches: list[tuple[int, list[str]]] = []
    for line, block in _marked(markdown):
        if not stretches or stretches[-1][0] != block:
            stretches.append((block, []))
        stretches[-1][1].append(line)
    return [("\n".join(lines), _content(lines) if block else None) for block, lines in stretches]


def fenced(code: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}\n{code}\n{fence}"


def _trimmed(lines: list[str]) -> str:
    return "\n".join(lines).strip("\n").rstrip().removesuffix("\n\n---").rstrip()


def _content(block: list[str]) -> str:
    indent = block[0][: len(block[0]) - len(block[0].lstrip())]
    inner = block[1:-1] if _FENCE.match(block[-1]) else block[1:]
    return "\n".join(line.removeprefix(indent) for line in inner)


def _marked(markdown: str) -> Iterator[tuple[str, int]]:
    """Each line, with the number of the fenced block that it is in, or 0."""
    fence, block = None, 0
    for line in markdown.split("\n"):
        if fence:
            fence = None if _closes(line, fence) else fence
            yield line, block
        elif match := _FENCE.match(line):
            fence, block = match[1], block + 1
            yield line, block
        else:
            yield line, 0


def _closes(line: str, fence: str) -> bool:
    mark = line.strip()
    return mark.startswith(fence) and not mark.strip(fence[0])


def _opened_by(written: str) -> Section | None:
    line = _as_typed(written)
    if len(line) < _MAX_HEADING_CHARS and (match := _HEADING.match(line)):
        return _section(len(match[1]), match[2])
    if len(line) < _MAX_HEADING_CHARS and (match := _SUMMARY.fullmatch(line)):
        return _section(LABEL_LEVEL - 1, _TAG.sub("", match[1]))
    bold = _BOLD_LABEL.match(line)
    if not (match := bold or _PLAIN_LABEL.match(line)):
        return None
    label, rest = match[1].strip(), match[3].strip()
    role = role_of(label)
    if role in (None, "sequel") or (rest and not (match[2] or label.endswith((":", "：")))):
        return None
    if role == "error" and rest and not bold:
        return None  # the message itself, as in "Error: no such file"
    return Section(LABEL_LEVEL, label.rstrip(":："), role, is_vague(label), lines=[rest], label_line=written)


def _section(level: int, text: str) -> Section:
    heading = _ANCHOR.sub("", text.strip()).strip()
    if heading.endswith("#") and heading.rstrip("#").endswith(" "):
        heading = heading.rstrip("# ")
    if heading.startswith("**") and heading.endswith("**"):
        heading = heading.strip("*")
    word, *detail = _QUALIFIER.split(heading, maxsplit=1)
    role = role_of(word)
    return Section(level, heading, role, is_vague(word), "".join(detail).strip(" )") if role else "")


def role_of(heading: str) -> Role | None:
    role = _ROLES.get(_bare(heading))
    return None if role == "error" and re.search(r"\d\d", heading) else role  # "Error 502" names one error


def is_vague(heading: str) -> bool:
    return _bare(heading) in _VAGUE


def _as_typed(text: str) -> str:
    """Text copied from a page has no-break spaces, and macOS may keep accents apart from their letters."""
    if text.isascii():
        return text
    # Composing takes quadratic time on a long run of accents.
    start = unicodedata.normalize("NFC", text[:_MAX_HEADING_CHARS])
    return start.replace("\xa0", " ").replace("\u202f", " ") + text[_MAX_HEADING_CHARS:]


def _bare(heading: str) -> str:
    return _DECORATION.sub("", _as_typed(heading)).casefold().removeprefix("the ")
