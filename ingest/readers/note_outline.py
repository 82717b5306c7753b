"""A Markdown page as a tree of sections, each with the part that its heading gives it: error, cause, fix."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

Role = Literal["problem", "error", "cause", "fix", "sequel"]

_ROLE_WORDS: dict[Role, str] = {
    "problem": "problem|problems|problem description|problem statement|issue|issue description|symptom|symptoms|"
    "description|question|q|what happened|what you see|impact|environment|steps to reproduce|"
    "问题|问题描述|现象|症状|問題|事象|"
    "проблема|симптомы|вопрос|frage|"
    "problème|symptôme|symptômes|problema|síntoma|síntomas|sintoma|pregunta|pergunta|質問",
    "error": "error|errors|error message|error messages|error output|error log|error text|message|output|log|logs|"
    "exception|stack trace|traceback|错误|错误信息|报错|报错信息|エラー|エラーメッセージ|ошибка|текст ошибки|fehler|fehlermeldung|"
    "erreur|message d'erreur|mensaje de error|erro",
    "cause": "cause|causes|root cause|possible cause|possible causes|likely cause|reason|why|why it happens|"
    "why this happens|diagnosis|explanation|meaning|analysis|原因|原因分析|причина|ursache|causa",
    "fix": "fix|fixes|the fix|quick fix|how to fix|how to fix it|how to resolve|solution|solutions|possible solution|"
    "possible solutions|resolution|resolution steps|steps to resolve|steps to fix|workaround|workarounds|work-around|"
    "remedy|remediation|mitigation|recovery|what to do|action|recommended action|answer|a|解决|解决方案|解决方法|解决办法|"
    "解決策|解決方法|"
    "対処|対処法|対処方法|回答|答案|решение|ответ|"
    "antwort|réponse|respuesta|resposta|lösung|abhilfe|résolution|correctif|solución|solução|soluzione",
    "sequel": "verification|verify|validation|prevention|rollback|notes|note|see also|references|related|"
    "related articles|more information|further reading|escalation|links",
}
_ROLES = {word: role for role, words in _ROLE_WORDS.items() for word in words.split("|")}
_FENCE = re.compile(r"[ \t]*+(`{3,}+(?=[^`]*+$)|~{3,}+)")
_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.*)")
_UNDERLINE = re.compile(r"(?:={3,}+|-{3,}+)\s*+")
_BOLD_LABEL = re.compile(r"(?:[-*] )?(?:\*\*|__)([^*_]{1,40})(?:\*\*|__)([:：]?)(.*)")
_PLAIN_LABEL = re.compile(r"(\w[\w '-]{0,30})([:：])(.*)")
_DECORATION = re.compile(r"^[\W\d_]+|(?<![\W\d_])[\W\d_]+$")
_QUALIFIER = re.compile(r"[:：(/]| [-–—] | and | & ")
_ANCHOR = re.compile(r"\{#[\w-]{1,100}\}$")
LABEL_LEVEL = 7
_MAX_HEADING_CHARS = 500


@dataclass
class Section:
    level: int
    heading: str
    role: Role | None = None
    detail: str = ""  # what the heading says after the word that gave the role
    lines: list[str] = field(default_factory=list)
    children: list["Section"] = field(default_factory=list)

    @property
    def own_text(self) -> str:
        return "\n".join(self.lines).strip("\n").rstrip()

    @property
    def text(self) -> str:
        return paragraphs(self.own_text, *(child.with_heading for child in self.children))

    @property
    def with_heading(self) -> str:
        return paragraphs(f"**{self.heading}**", self.text)

    def walk(self) -> Iterator["Section"]:
        yield self
        for child in self.children:
            yield from child.walk()


def paragraphs(*texts: str) -> str:
    return "\n\n".join(text for text in texts if text.strip())


def outline(markdown: str) -> Section:
    root = Section(0, "")
    path = [root]
    after_prose = False
    for line, in_code in _marked(markdown):
        lines = path[-1].lines
        section = None if in_code else _opened_by(line)
        if after_prose and not in_code and _UNDERLINE.fullmatch(line) and (len(lines) == 1 or not lines[-2].strip()):
            section = _section(1 if line[0] == "=" else 2, lines.pop())
        after_prose = section is None and not in_code and bool(line[:1].strip()) and len(line) < _MAX_HEADING_CHARS
        if section is None:
            lines.append(line)
            continue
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


def _opened_by(line: str) -> Section | None:
    if len(line) < _MAX_HEADING_CHARS and (match := _HEADING.match(line)):
        return _section(len(match[1]), match[2])
    bold = _BOLD_LABEL.match(line)
    if not (match := bold or _PLAIN_LABEL.match(line)):
        return None
    label, rest = match[1].strip(), match[3].strip()
    role = role_of(label)
    if role in (None, "sequel") or (rest and not (match[2] or label.endswith((":", "：")))):
        return None
    if role == "error" and rest and not bold:
        return None  # the message itself, as in "Error: no such file"
    return Section(LABEL_LEVEL, label.rstrip(":："), role, lines=[rest])


def _section(level: int, text: str) -> Section:
    heading = _ANCHOR.sub("", text.strip()).strip()
    if heading.endswith("#") and heading.rstrip("#").endswith(" "):
        heading = heading.rstrip("# ")
    if heading.startswith("**") and heading.endswith("**"):
        heading = heading.strip("*")
    word, *detail = _QUALIFIER.split(heading, maxsplit=1)
    role = role_of(word)
    return Section(level, heading, role, "".join(detail).strip(" )") if role else "")


def role_of(word: str) -> Role | None:
    bare = _DECORATION.sub("", word).casefold()
    if _ROLES.get(bare) == "error" and re.search(r"\d{2}\W*$", word):
        return None  # "Error 502" names one error
    return _ROLES.get(bare) or _ROLES.get(bare.removeprefix("the "))
