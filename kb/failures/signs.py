"""The patterns by which a line of output is recognised. They only ever see the first `READ` characters of a line."""

import re
from functools import cache, cached_property

from fixbase.kb.failures.vocabulary import ERROR_LABELS, UNSPACED_LABELS

READ = 400


@cache
def _verbose(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.VERBOSE)


class Sign:
    """A pattern for the start of a line, and patterns for anywhere in it, each under a word that it needs.

    Looking for the words first is ten times faster than one alternation, and most patterns are never compiled.
    """

    def __init__(self, start: str, anywhere: dict[str, str]) -> None:
        self._start = start
        self._anywhere = anywhere
        self._ascii_words = [word for word in anywhere if word.isascii()]

    @cached_property
    def _at_start(self) -> re.Pattern[str]:
        return _verbose(self._start)

    def find(self, line: str) -> int:
        """Where the sign first shows, or -1."""
        if self._start and self._at_start.match(line):
            return 0
        first = -1
        for word in self._ascii_words if line.isascii() else self._anywhere:
            if word in line and (found := _verbose(self._anywhere[word]).search(line)):
                first = found.start() if first < 0 else min(first, found.start())
        return first

    def shows_in(self, line: str) -> bool:
        return self.find(line) >= 0

    def without(self, line: str) -> str:
        """The line without what the patterns for anywhere match."""
        for word, pattern in self._anywhere.items():
            line = _verbose(pattern).sub(" ", line) if word in line else line
        return line


def _word(word: str, not_after: str = r"\w") -> str:
    """A word that none of some characters precedes. It comes first, as `re` skips quickly to a leading literal."""
    return rf"{re.escape(word)}(?<![{not_after}]{re.escape(word)})"


_IN_NAME = r"\w/.=-"

# The cheapest look for an error, for text that is too much to classify.
LOUD = re.compile(r"(?:rror|xception|atal)\]?:|ERROR|FATAL|FAIL|panic|Traceback")
PROMPT = _verbose(r"""
    (?:\([\w.-]+\)\ ?)?
    (?: [$%❯➜λ](?:\s|$) | \+{1,3}(?:\ [a-z./\[]|\ ?[A-Z_]+=) | \[[\w.-]++@[^\]]+\]\s?[$\#%]
      | [\w.-]++@[\w.-]++[:\ ][^$\#%]{0,120}[$\#%](?:\s|$) | (?:PS\ )?[A-Z]:\\[^>:]{0,120}> | PS\ /[^>]{0,120}>
      | >>>(?:\s|$) | In\ \[\d+\]: | (?:mysql|sqlite|SQL|irb\S*|scala)> | \w++=[\#>]\ | (?:ba|z)?sh-[\d.]+[$\#]
      | [~/][\w./-]*+\ ?[$\#]\ | [\w-]++:\S++\ \w+\$\ | \[Pipeline\]\  )""")
FRAME = Sign(
    r"""at\ (?:async\ |new\ )?[^\s(]++(?:\ \[as\ \w+\])?\ ?\( | at\ \S+:\d+ | at\ <anonymous> | File\ "[^"]+",\ line\ \d
      | from\ \S+:\d+(?::in\ |[:,]?$) | \.\.\.\ \d+\ (?:more|common) | \#\d+\ +(?:0x|/|\{main|\[) | goroutine\ \d+\ \[
      | \d+:\ +(?:0x[0-9a-f]+|[\w<]\S*::) | \d+\ +\S+\ +0x[0-9a-f]{6} | [\^~][\^~\ -]*$ | \^[\^~]+\ | \|(?:\ |$)
      | >?\ ?\d+\ +\|(?:\ |$) | -+>\ | :::\ | LINE\ \d+: | <[\w\ ]+>:\d+\ | In\ file\ included\ from
      | (?i:stack\ ?(?:back)?trace|backtrace|call\ stack):?$ | Traceback\ \((?:most\ recent\ call|innermost)\ last\):?$
      | \w++\ +Traceback\ \(most | \[Previous\ line\ repeated | During\ handling\ of\ the\ above
      | The\ above\ exception\ was
      | (?:Cell|Input)\ In\ ?\[ | File\ \S+:\d+,\ in
      | (?:\#\ )?(?:[A-Z]:|file:|node:)?[^\s:]++\ ?:
        (?: \d+:in\ [`'][^']*'$ | \d+\ \+0x | (?<=\.rs:)\d+\ | \d+:\ in\ \S+$ | \d+(?::\d+)?:?$
          | \ [Ii]n\ (?:member\ )?(?:function|constructor|instantiation) )""",
    {
        " at ": r"\ at\ [\w$.<>/]++\((?:[\w$]+\.\w+:\d+|Native\ Method|Unknown\ Source)\)\s*$",
        ":in ": r"\.rb:\d+:in\ [`'][^']*'$",
    },
)
SOURCE = _verbose(r"""
    (?:\}\ ?)?(?:except|catch|raise|throw|throws|rescue|return|import|def|class|elif|else|try|public|private|protected
        |static|const|let|var|func|fn|pub|impl|use|using|echo|puts|printf?|assert|if|for|while|case|match|package|async
        |await|function|extern|struct|enum|type|self|this)(?:[\ (!{]|\.(?!error:)|:$)
   | with\ \S+\(.*:$
  | from\ [\w.]+\ import | [\w$.\[\]'"]++(?:,\ \w+)*\ (?::|\+)?=\ | \#(?:include|define|if|!?\[)
  | [@$]?[\w$.:>-]++!?\((?:[fr]?["'`]|[\w.]*[,)(]|$)(?!:\ |.*\):\ )
  | (?://|/\*|\*\ (?!\S+(?:\ \(\w+\))?:\ )|\#\ |<!--|--\ ) | </?\w+[\ >](?!.*:\ )
  | ["'](?!(?i:\w*error|\w*message|msg)["']\ ?:\ ?["'].{20})[\w-]+["']\ ?:
  | (?:on)?[Ee]rror\ ?:\ ?(?:function|\(.*=>|\w+[,;]$|\{$|true|false|null|None)
  | \w++:\ ['"][^'"]*['"],$ | (?:CREATE|ALTER|DROP|INSERT|SELECT|UPDATE)\ [A-Z*]""")
CASED_LABEL = Sign(
    r"[EF]\d{4}\ \d\d: | E[/\ ][\w.]+\ *(?:\(\ *\d+\))?: | \([A-Z][a-z]+(?:[A-Z][a-z]+)+\)\ \w "
    r"| \*\*\*\ +[^\sa-z*].*[^*]$ | -[A-Z]{3,12}\ [A-Za-z]+\ \w"
    r"| Warning\ +(?:Failed\w*|BackOff|Unhealthy|Evicted|\w+Failed|OOMKill\w+)\ ",
    {
        "ERR": _word("ERR", _IN_NAME) + r"(?:OR?|_[A-Z_]+)(?![\w/=-]|\.\w)",
        "FATA": _word("FATA", _IN_NAME) + r"L?(?![\w/=-]|\.\w)",
        **{word: _word(word, _IN_NAME) + r"(?![\w/=-]|\.\w)" for word in ("SEVERE", "CRITICAL", "PANIC")},
        **{word: _word(word) + r"\d{4}" for word in ("ORA-", "PLS-", "TNS-")},
        "error ": _word("error ") + r"[A-Z]{1,6}\d{3}",
        "Message": r"\b(?:error|failure)Message[\"']?:\ [\"']?\w+\W+\w",
        "! =>": r"\b(?:FAILED|UNREACHABLE)!\ =>",
        " Warning ": r"\ Warning\ +(?:Failed\w*|BackOff|Unhealthy|Evicted|\w+Failed|OOMKill\w+)\ ",  # Kubernetes
    },
)
EXCEPTION = _verbose(r"""
    (?<![\w/.$\\-])
    (?: (?:[\w$]++(?:\.|::|\\))*+[A-Z][\w$]*(?:Error|Exception|Fault|Failure|DoesNotExist|NotFound|Denied|Timeout)
          (?:(?:\ \[\w+\]|\ \(\w+\))?\ ?:(?!:)|\ \(.|$)
      | (?:[a-z_][\w$]*+\.)++(?:[eE]rror|Exception|timeout|gaierror|Throwable)(?::\ |$)
      | ^(?:[a-z_][\w$]*+\.)++(?:[A-Z]+[a-z]+){2,}:\ [^\s=]
      | Exception\ in\ thread\ " | Errno::E[A-Z]+ | ^KeyboardInterrupt$ | ^StopIteration$ )
  | \((?:\w+::)*[A-Z]\w*Error\)$""")
# The first word of whatever EXCEPTION matches holds one of these.
EXCEPTION_PART = re.compile(
    r"Error|Exception|Fault|Failure|DoesNotExist|NotFound|Denied|Timeout|Throwable|Errno|Keyboard|StopIteration"
    r"|\.(?:error|timeout|gaierror|[A-Z]\w+: )"
)
TEST = Sign(
    r"""---\ FAIL | FAIL(?:ED|URE)?\b:?\s+\S | not\ ok\b | [×●]\s*\S | \[\ +FAILED\ +\] | _{3,}\ .*\ _{3,}$ | \d+\)\ \S
      | \d+\.\ (?:Failure|Error) | rspec\ \./ | ----\ .*\ stdout\ ----""",
    {
        "FAIL": r"\s(?:FAIL(?:ED)?|FAILURE!?)\W*(?:\[\ *\d+%\]|\(.*\))?$ | \[FAIL(?:ED)?\]",
        "..Failed": r"\.\.\.Failed$",
        **{mark: rf"{mark}\ufe0f?\s*\S" for mark in "✖✗✘❌"},
    },
)
# A formatter names a file that it would change.
FINDING = _verbose(r"""
    (?:\[warn\]|[Ww]ould\ (?:reformat|fix):?|Diff\ in|Not\ formatted:|Needs\ formatting:)
    \ \S+\.\w+(?::\d+:|\ at\ line\ \d+:)?$
  | \S+\.\w+:?\ (?:is\ not\ (?:\w+\ )?formatted|needs\ (?:re)?formatting)""")
LOCATION = _verbose(r"""
    (?:[A-Z]:)?[^\s:(]++(?<=[\w>])(?::\s?\d+|\(\d+(?:,\d+)?\)|:\ line\ \d+)(?<![\d:]{2}:\d\d)[\d:,-]*+\s*[^\d\s:]""")
FILE_NAME = re.compile(r"(?:\.[A-Za-z]\w{0,9}|file|>|sh)[:(]")
PROGRAM = re.compile(r"-?(?:[./~][\w./+-]++|[a-z][a-z\d_.+@-]*+)(?:\[\d+\])? ?: {1,2}\S+ ?\S")
# A level that a logger or build tool puts before every line, stack frames included.
TAG = _verbose(r"""
    \s*(?:\[(?i:error|info|warn(?:ing)?)\](?:\ :)? | npm\ (?:ERR!|error) | E(?=\ \ )
      | E[/\ ][\w.]+\ *(?:\(\ *\d+\))?: | remote:)
    (?:\ |$)""")

# The rest are for lower-cased lines.
HEALTHY = Sign(
    r"""(?:\[info\]\ +)?(?:ok\ |[✓✔√]|pass(?:ed)?\b|skip(?:ped)?\b|---\ (?:pass|skip)|===\ (?:run|cont|pause)
      |\#\ subtest
        |\[\ +(?:ok|run)\ +\]|(?:task|play)\ \[|checking\ (?:for|whether|if)|--\ (?:looking|performing|check)
        |successfully
        |\#\ fail\ 0)""",
    {
        "ok": r"(?:\.\.\.\ ?|:\ +|\ \ )ok(?:\ \(.*\))?$",
        "passed": r"\ passed\ *(?:\[|$|\()",
        "skip": r"\ skipped\ *(?:\[|$) | ,\ skipping",
        "xfail": r"\bxfail",
        "expected ": r"(?<!un)expected\ (?:error|exception|fail)",
        "ignor": r"\(ignored\) | \bignoring\b | \.\.\.\ ignored",
    },
)
_COUNTED = ("error", "fail", "problem", "offense")
_NAMES_COUNTED = rf"(?:\S+\ )?(?:{'|'.join(_COUNTED)})(?!\w*\ (?:message|handl|to\b))"
NONE_FAILED = Sign(
    "",
    {
        "0 ": _word("0 ", r"\w.") + _NAMES_COUNTED,
        "no ": _word("no ") + _NAMES_COUNTED,
        "without ": r"without\ " + _NAMES_COUNTED,
        **{word: word + r"(?:s|ed|ures)?\s?[:=]\ ?(?:0|none|null|nil)(?:$|[\s,.;)])" for word in _COUNTED},
    },
)
SOME_FAILED = Sign(
    "",
    {
        word: rf"(?=[1-9otf{word[0]}])\b"  # how a match starts, to pass over other places quickly
        rf"(?:(?<![.:/-])(?:[1-9]\d*|one|two|three|four)\ (?:of\ \d+\ )?(?:[a-z]+\ ){{0,2}}{word}(?:s|ed|ing|\(s\)"
        rf"|ures?)?"
        rf"(?:\ (?:found|generated|detected|occurred|in|out)\b|\ ?[,.;()!=]|:?$) "
        rf"| {word}(?:s|ed|ures)\ ?[:=\ ]\ *[1-9]\d*(?:[,.)]|\ +\w+[=:]|\ tests?|$))"
        for word in _COUNTED
    },
)
_STATUS = (
    r"\ (?:with\ )?(?:a\ )?(?:non-zero\ )?(?:exit\ |error\ )?(?:code|status"
    r"|value)?:?\ ?\(?-?\d{1,3}\)?(?:\ exit\ status|\ during.*)?[\ .]*$"
)
ECHO = Sign(
    r"""\W*(?:(?:error|fatal|failure|finished|info)\W+)?(?:the\ )?(?:(?:test\ )?build|job|task|test(?:s|ing)?|command
      |compilation|process|step|script|run)?
        \ ?(?:has\ )?(?:fail(?:ed|ures?)?|errors?|abort(?:ed|ing)|stopped)(?:\ in\ [\dhms.\ ]+
          |\ tests?(?:\ summary)?|\ examples|\ \(core\ dumped\))?\W*$
      | collect2\b | (?:error:\ )?job\ failed | fail\s+\S+\s+(?:[\d.]+s|\[) | test\ result:\ failed
      | test\ suite\ \S+\ fail
      | \W*(?:tests?\ )?result:\ fail | >\ task\ \S+\ failed$ | rake\ aborted | execution\ halted
      | error:\ (?:(?:test|bench)\ failed|command\ errored\ out)
      | ninja:\ .*subcommand | planning\ failed\. | npm\ \S+\ (?:errno|test\ failed|\S+@\S+\ \S+:\ `|failed\ at\ the)
      | (?:done\.\ )?your\ build\ (?:has|exited)
      | \[error\]\ (?:total\ time|failed:\ total|failed\ tests|\(.*(?:compilation\ failed|tests\ unsuccessful))""",
    {
        "exit": rf"(?<!`\ failed:\ )\bexit(?:ed)?{_STATUS} | subprocess-exited-with-error | didn't\ exit\ successfully",
        **{word: word + _STATUS for word in ("returned", "terminated", "finished", "completed")},
        "failed": rf"""failed{_STATUS} | linker\ command\ failed | build\ failed\ with\ an\ exception
          | recipe\ for\ target
            | failed\ at\ '(?:box<any>|explicit\ failure)' | command\ failed\ with\ status""",
        "non-zero": r"non-zero\ (?:exit\ )?(?:code|status|value)",
        "due to": r"aborting\ due\ to | due\ to\ (?:\d+\ )?(?:previous|earlier)",
        "*** ": r"\*\*\*\ (?:\[.*\]\ |waiting\ for|deleting)",
        "compil": r"compilation\ terminated | could\ not\ compile\ ` "
        r"| internal\ compiler\ error:\ unexpected\ (?:panic|failure)",
        "panicked": r"panicked\ at\ '(?:box<any>|explicit\ panic)'",
        **{words: re.escape(words) for words in ("elifecycle", "configuring incomplete", "did not run successfully")},
    },
)
# An exit status that says why: out of time, out of memory, a bad address.
TELLING_STATUS = re.compile(r"\b(?:124|137|139)\b\W*$")
ADVICE = Sign(
    r"""node\.js\ v\d | info\ visit\ http | \*\ (?:try|get\ more\ help|what\ went\ wrong|where) | \(use\ `node
      | note:\ (?:rustc\ \d|compiler\ flags)
      | npm\ \S+\ +(?:\S+\.log$|argv\ |(?:node|npm)\ +v\d|(?:linux|darwin|windows_nt)\ \d)
      | (?:npm\ \S+\ +)?<?https?://\S+$ | make(?:\[\d+\])?:\ (?:entering|leaving)\ directory
      | the\ command\ "(?!.*"\ (?:exited|failed)) | see\ \S+\ for\ (?:more\ )?details""",
    {
        "for ": r"for\ (?:more|further)\ (?:info|details|help) | for\ a\ full\ report | for\ help\ visit "
        r"| see\ (?:above|below)\ for",
        "run ": r"re-?run\ (?:maven|with|the\ command) | run\ with\ (?:--|`?rust_backtrace)",
        "bug": r"appreciate\ a\ bug\ report | this\ is\ a\ bug\.",
        "problem with": r"(?:probably|likely)\ not\ a\ problem\ with",
        "please ": r"please\ (?:include|submit|report|file)",
        "[help": r"\[help\ \d\]\ http",
        **{
            words: re.escape(words)
            for words in (
                "log of this run",
                "resume the build",
                "details here",
                "to learn more",
                "full stack",
                "--explain",
            )
        },
    },
)
NOTE = _verbose(r"""
    (?:=\ |[^\s:]++(?::\ ?\d++)++:?\ )?
    (?:note|help|hint|details?|description|context|reason|cause|symbol|location|required|found|expected|actual|received|got
      |want|diff
        |messages?|error\ (?:message|code|trace)|status\ code|did\ you\ mean|hinweis|tipp?|anmerkung|détail
        |astuce|detalle
        |sugerencia|nota|подробности|подсказка|замечание|描述|提示|附注|詳細|ヒント|備考|left|right)\ *[:：?]""")
_CODE = r"(?:\ ?\[[\w:\ -]{1,60}\]|\ \(?[a-z]{0,6}[\#-]?\d\w*\)?(?:\ \(\w+\))?|\ \(\w+\))?"
_LABELLED = {word: _word(word, r"\\" + _IN_NAME) + rf"{_CODE}\ ?[:：!](?!:)" for word in ERROR_LABELS}
_LEVEL = rf"(?:{'|'.join(map(re.escape, ERROR_LABELS))})\ *[\])>]"
_BRACKETED = {"[": rf"\[{_LEVEL}", "<": f"<{_LEVEL}", "(": rf"\((?:(?<![a-z]\ \(){_LEVEL} | {_LEVEL}:)"}
LABEL = Sign(
    r"""(?:npm|yarn|pnpm)\ error\b | curl:\ \(\d+\) | \S++(?:\ ?:)?(?<=:)\ \*\*\*\ +[^*\s] | e:\ | e\ {2,}\S
      | \*\*\ \( | msg\ \d+,\ level
      | \W{0,3}(?:fatal\ )?error\ (?![=|]
      |(?:that|when|is|was|messages?|handling|and|or|but|i|logs?|like|below|above)\b|\d+$)
      | failure/error | !\ [a-z\[] | @\ +warning:.*@$ | exception\ in\ | caused\ by:\ *\S | terminate\ called\ after
      | (?:[ck]onfli[ck]?to?|конфликт|冲突)\ ?[(（] | [\w.-]++:\ error\ \w+ing\b
      | \[(?:e|err|emerg|crit|alert)\]""",
    _LABELLED
    | _BRACKETED
    | {word: rf"{word}\ ?[:：]" for word in UNSPACED_LABELS}
    | {
        "err!": r"\berr!",
        " error": r"\d:\d+\s+error\s",
        **{words: _word(words) + r"\b" for words in ("cmake error", "script error")},
        ": error in ": r"[\"']:\ error\ in\ ",
        "level=": r"\blevel=[\"']?(?:err|fatal|crit|panic)",
        "[emerg]": r"\[emerg\]",
        "ed at": r"(?:panicked|'\ failed)\ at\b",
        "assertion ": r"\bassertion\ .*\ failed",
        ") occurred": r"\berror\ \(\w+\)\ occurred",
        "sqlstate[": r"sqlstate\[",
    },
)
_WARNING_END = r"(?:\ ?\[[\w-]+\]|\ [a-z]*\d+)?\ ?[:：\]!)]"
WARNING = Sign(
    r"(?:\S++\ )?warn(?:ing)?\b | w:\  | ⚠",
    {
        "warn": rf"(?<![/\\.=-])warn(?:ing|ung)?{_WARNING_END} | level=[\"']?warn | \d:\d+\s+warning\s",
        "deprecat": rf"deprecat(?:ed|ion){_WARNING_END}",
        **{word: word + _WARNING_END for word in ("notice", "avertissement", "aviso", "предупреждение", "警告")},
    },
)
CHATTER = Sign(
    "",
    {
        **{word: _word(word, _IN_NAME) + r"\b" for word in ("DEBUG", "TRACE", "INFO")},
        **{words: re.escape(words) for words in ("[debug]", "[trace]")},
        "level=": "level=(?:debug|info|trace)",
    },
)
