"""An error message as segments of terms. A term is wording, a name that fills a slot, or a deciding code.

`sync: open "a.db": permission denied` has three segments: two wrappers, then the cause. `a.db` is a name.
"""

import re
from typing import NamedTuple

from fixbase.kb.index.glossary import glossed
from fixbase.kb.text.masking import PLACEHOLDER, mask
from fixbase.kb.text.terms import is_symbol, terms

_MAX_CHARACTERS = 1200
_MAX_TERMS = 160

_NAME = re.compile(
    r"(?![A-Za-z]{0,40}+[\s,])(?:"  # most places are in a plain word, and ruling those out first halves the time
    r"""(?<!\w)(?:"[^"\n]{1,80}"|'[^'\n]{1,80}'|`[^`'\n]{1,80}[`']|[‘„“«»「][^\n’“”»«」]{1,80}[’“”»«」])"""
    r"|(?<=: )[\w.+-]{1,60}(?=: (?:command not found|not found|No such file|Permission denied))"
    r"|<path> [^\s:]{1,100}"
    r"|(?<![\w.-])(?!(?:\w{1,30}\.){1,8}\w{1,60}(?:Error|Exception)\b)"  # an exception's class is wording
    r"[\w-]{0,60}\w(?:[._]|::|-(?=\w*\d))\w[\w.-]{0,100}"
    r"|(?<!\w)\d[\w.]{0,40})",
    re.ASCII,
)
# One message is spelled differently by each shell, fork or version. Each pattern follows a text that it needs.
_RESPELLINGS = [
    ("npm ", re.compile(r"^npm (?:ERR!|error)", re.MULTILINE), ""),
    ("(core", re.compile(r" \(core dumped\)"), ""),
    ("zsh", re.compile(r"zsh: command not found: ([\w.+-]{1,60})"), r"bash: \1: command not found"),
    ("ofu", re.compile(r"\b(?:OpenTofu|tofu)\b"), "terraform"),
    # Masking would lose that a file was run.
    (" ./", re.compile(r"(sh ?: (?:\w{1,10} \d{1,6} ?: )?)(?=\./)"), r"\1script "),
    # JSON's line break, but not C:\new.
    ("\\n", re.compile(r"(?:\\r)?(?:\\n){2,9}|(?<=[ .:])\\n|(?:\\r)?\\n(?![a-z])"), "\n"),
    ('\\"', re.compile(r'\\{1,7}"'), "'"),  # a quote inside a quoted message
]
# Where one program's words end and another's begin: `a: b`, `desc = b`, `err="b"`, `", "`, `a -> b`, a new sentence.
_SEGMENT_END = re.compile(
    r""":["']? |;["']? |\. (?<=[a-z]{2}..)(?=[A-Z])| [-=]{1,2}>? |=(?<=[a-z]=)(?=")|", "|\(Caused by"""
)
_END_OF_SEGMENT, _END_OF_LINE = "_segment_", "_line_"
_FILE_KIND = re.compile(r"<path> [\w.-]{1,100}\.(sh|sock|so|h|lock|pem|key|crt|jar|whl)\b(?!\.[a-z])")
_CODE = re.compile(
    r"\b(?:E(?!RROR|RREUR|XCEPT|XIT\b|ND\b|RR\b|MPTY|NV\b|XT|LF\b|OF\b|KS\b|DIT\b|CHO\b|NT)[A-Z]{4,20}|ERR_[A-Z_]{3,60}"
    r"|0x[8cC][0-9a-fA-F]{7}|(?:E|TS|CS|MSB|NU|LNK|C|SC|NETSDK|AADSTS)\d{4,6}|SIG[A-Z]{3,4})\b"
    r"|\b(?:ORA|PLS|TNS|RMAN)-(\d{4,5})\b"
    r"|\b(?i:(?:exit(?:ed with)? (?:code|status)|status(?: code)?|errno|winerror|sqlstate"
    r"|HTTP(?: error)?|returned error)"
    r"[ :=\[(]{1,3})(?![01]\b)(\d{1,5})\b"
    r"|\bcurl: \((\d{1,2})\)|\bERROR (\d{4}) \(",
    re.ASCII,
)


class Message(NamedTuple):
    """Terms are joined by spaces, which is the quickest form to store and load."""

    terms: str
    segment_ends: list[int]  # counted in terms
    line_ends: list[int]
    names: str
    codes: str
    translated: bool

    @classmethod
    def readings(cls, error: str) -> list["Message"]:
        """As it was printed and, if that is not English, read into English."""
        error = error[:_MAX_CHARACTERS]
        for needed, pattern, spelling in _RESPELLINGS:
            error = pattern.sub(spelling, error) if needed in error else error
        masked = mask(error).strip()
        plain = PLACEHOLDER.sub(" ", masked)
        words, segment_ends, line_ends = _segmented(plain)
        codes = " ".join({(found[found.lastindex or 0]).lower(): 0 for found in _CODE.finditer(plain)})
        kinds = " ".join(_FILE_KIND.findall(masked))
        wording = set(terms(f"{PLACEHOLDER.sub(' ', _NAME.sub(_unless_sentence, masked))} {codes} {kinds}"))
        names = " ".join(dict.fromkeys(word for word in words if word not in wording and not is_symbol(word)))
        printed = cls(" ".join(words), segment_ends, line_ends, names, codes, False)
        glosses = glossed(words, keep=names.split())
        if not glosses:
            return [printed]
        english = [term for gloss in glosses for term in gloss]
        ends = sorted({len(english) * end // len(words) for end in line_ends} - {0})  # word order differs within a line
        return [printed, cls(" ".join(english), ends, ends, names, codes, True)]


def _segmented(plain: str) -> tuple[list[str], list[int], list[int]]:
    """The terms, and where among them each segment and each line ends."""
    marked = _SEGMENT_END.sub(lambda end: f"{end[0]} {_END_OF_SEGMENT} ", plain).replace("\n", f" {_END_OF_LINE} ")
    words: list[str] = []
    segment_ends, line_ends = set(), set()
    for term in terms(marked, symbols=True):
        if term == _END_OF_SEGMENT:
            segment_ends.add(len(words))
        elif term == _END_OF_LINE:
            line_ends.add(len(words))
        elif len(words) < _MAX_TERMS:
            words.append(term)
    line_ends.add(len(words))
    return words, sorted((segment_ends | line_ends) - {0}), sorted(line_ends - {0})


def _unless_sentence(name: re.Match[str]) -> str:
    """Quotes also hold whole messages, as in a panic or a structured log."""
    return name[0] if name[0].count(" ") >= 3 else " "
