"""Tells what one line of output is: a stack frame, a command, a warning, an error."""

import re
from enum import IntEnum

from fixbase.kb.failures.vocabulary import ENGLISH_PHRASE, ERROR_LABELS, FOREIGN_PHRASE, HINT, UNSPACED_LABELS

READ = 400  # characters of a line that decide its kind; this also bounds every pattern below


class Kind(IntEnum):
    """From ECHO on, a line may be a failure's headline, and each kind is better evidence than the one before."""

    BLANK = 0
    COMMAND = 1
    FRAME = 2  # a stack frame, quoted source or the caret under it
    SOURCE = 3
    HEALTHY = 4  # a test that passed, "0 errors"
    ADVICE = 5  # "see the full log", "please report this"
    NOTE = 6  # continues a message: "note:", "DETAIL:", "Expected:"
    PLAIN = 7
    ECHO = 8  # says that something failed, but not what
    WARNING = 9
    HINT = 10
    LOCATED = 11  # "file:12: ..." or "program: ...", with no word of failure
    TEST = 12  # names a test that failed
    PHRASE = 13
    LABELLED = 14
    EXCEPTION = 15


def _verbose(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.VERBOSE)


PROMPT = _verbose(r"""
    (?:\([\w.-]+\)\ ?)?
    (?: [$%❯➜λ](?:\s|$) | \+{1,3}\ (?=[a-z./\[]|[A-Z_]+=) | \[[\w.-]+@[^\]]+\]\s?[$\#%] | [\w.-]+@[\w.-]+[:\ ][^$\#%]{0,120}[$\#%](?:\s|$)
      | (?:PS\ )?[A-Z]:\\[^>:]{0,120}> | PS\ /[^>]{0,120}> | >>>(?:\s|$) | In\ \[\d+\]: | (?:mysql|sqlite|SQL|irb\S*|scala)>
      | \w+=[\#>]\ | (?:ba|z)?sh-[\d.]+[$\#] | [~/][\w./-]*\ ?[$\#]\ | [\w-]+:\S+\ \w+\$\ | \[Pipeline\]\  )""")
_FRAME = _verbose(r"""
    at\ (?:async\ |new\ )?[^\s(]+(?:\ \[as\ \w+\])?\ ?\( | at\ \S+:\d+ | at\ <anonymous> | File\ "[^"]+",\ line\ \d
  | from\ \S+:\d+(?::in\ |[:,]?$) | (?:\#\ )?\S+:\d+:in\ [`'][^']*'$ | \.\.\.\ \d+\ (?:more|common) | \#\d+\ +(?:0x|/|\{main|\[)
  | \d+:\ +(?:0x[0-9a-f]+|[\w<]\S*::) | \d+\ +\S+\ +0x[0-9a-f]{6} | \S+\.go:\d+\ \+0x | goroutine\ \d+\ \[
  | [\^~][\^~\ -]*$ | \^[\^~]+\  | \|(?:\ |$) | >?\ ?\d+\ +\|(?:\ |$) | -+>\ | :::\ | LINE\ \d+: | \S+\.rs:\d+\  | <[\w\ ]+>:\d+\ 
  | (?i:stack\ ?(?:back)?trace|backtrace|call\ stack):?$ | Traceback\ \((?:most\ recent\ call|innermost)\ last\):?$
  | \w+\ +Traceback\ \(most | In\ file\ included\ from | \[Previous\ line\ repeated | \S+:\d+:\ in\ \S+$ | \S+:\d+(?::\d+)?:?$
  | During\ handling\ of\ the\ above | The\ above\ exception\ was | (?:Cell|Input)\ In\ ?\[ | File\ \S+:\d+,\ in
  | \S+:\ [Ii]n\ (?:member\ )?(?:function|constructor|instantiation)""")
_TAGGED_FRAME = re.compile(r"\sat [\w$.<>/]+\((?:[\w$]+\.\w+:\d+|Native Method|Unknown Source)\)\s*$")
_SOURCE = _verbose(r"""
    (?:\}\ ?)?(?:except|catch|raise|throw|throws|rescue|return|import|def|class|elif|else|try|public|private|protected
        |static|const|let|var|func|fn|pub|impl|use|using|echo|puts|printf?|assert|if|for|while|case|match|package|async
        |await|function|extern|struct|enum|type|self|this)(?:[\ (.!{]|:$)
  | from\ [\w.]+\ import | [\w$.\[\]'"]+(?:,\ \w+)*\ (?::|\+)?=\  | [@$]?[\w$.:>-]+!?\((?:[fr]?["'`]|[\w.]*[,)(]|$)(?!.*\):\ )
  | \#(?:include|define|if|!?\[) | (?://|/\*|\*\ |\#\ |<!--|--\ ) | </?\w+[\ >](?!.*:\ ) | ["'][\w-]+["']\ ?:
  | (?:on)?[Ee]rror\ ?:\ ?(?:function|\(.*=>|\w+[,;]$|\{$|true|false|null|None)
  | (?:CREATE|ALTER|DROP|INSERT|SELECT|UPDATE)\ [A-Z*]""")
_HEALTHY = _verbose(r"""
    ^(?:ok\ |[✓✔√]|pass(?:ed)?\b|---\ (?:pass|skip)|===\ (?:run|cont|pause)|\#\ subtest|\[\ +(?:ok|run)\ +\]|task\ \[|play\ \[
       |checking\ (?:for|whether|if)|--\ (?:looking|performing|check)|successfully|\#\ fail\ 0)
  | \.\.\.\ ?(?:ok|skipped|ignored)\b | \ (?:passed|skipped|xfail)\ *(?:\[|$) | (?<!un)expected\ (?:error|exception|failure)
  | \(ignored\) | \bignoring\b | ,\ skipping | \bfailed=0""")
_NONE_FAILED = re.compile(
    r"(?:\b0|\bno|without) (?:\S+ )?(?:errors?|fail\w+|problems)\b|(?:errors?|fail\w+)\s?[:=] ?(?:0|none|null|nil)\b"
)
_SOME_FAILED = _verbose(r"""
    \b[1-9]\d*\ (?:\w+\ )?(?:errors?|fail(?:ed|ing|ures?)|problems?|offenses?)\b(?!\ to|:\ \D)
  | \b(?:errors|failed|failures)\ ?[:=]\ *[1-9]\d*(?:[,)\ ]|$)""")
_ECHO = _verbose(r"""
    \b(?:exit(?:ed)?|returned|terminated|finished|completed|failed)\ (?:with\ )?(?:a\ )?(?:non-zero\ )?(?:exit\ |error\ |status\ )?
        (?:code|status|value)?:?\ ?\(?-?\d{1,3}\)?(?:\ exit\ status|\ during.*)?[\ .]*$
  | non-zero\ (?:exit\ )?(?:code|status|value) | aborting\ due\ to | due\ to\ (?:\d+\ )?(?:previous|earlier)
  | \*\*\*\ (?:\[.*\]\ |waiting\ for|deleting) | recipe\ for\ target | \bld\ (?:returned|gab|a\ retourné|devolvió) | ^collect2\b
  | linker\ command\ failed | compilation\ terminated | build\ stopped | could\ not\ compile\ ` | configuring\ incomplete
  | ^\W*(?:(?:error|fatal|failure|finished)\W+)?(?:the\ )?(?:build|job|task|tests?|command|compilation|planning|process|step|script|run)?\ ?
        (?:has\ )?(?:fail(?:ed|ures?)?|errors?|aborted|aborting|stopped)(?:\ in\ [\dhms.\ ]+|\ tests?|\ \(core\ dumped\))?\W*$
  | build\ failed\ with\ an\ exception | planning\ failed\. | ^(?:error:\ )?job\ failed | your\ build\ (?:has|exited)
  | ^fail\s+\S+\s+(?:[\d.]+s|\[) | ^test\ result:\ failed | elifecycle | failed\ at\ the\ \S+\ .*script | npm\ \S+\ (?:errno|test\ failed)
  | internal\ compiler\ error:\ unexpected\ (?:panic|failure) | (?:panicked|failed)\ at\ '(?:box<any>|explicit\ (?:panic|failure))'
  | subprocess-exited-with-error | did\ not\ run\ successfully | ^error:\ command\ errored\ out | ^rake\ aborted
  | ^execution\ halted | tasks?\ .*\ failed$ | ^\W*(?:errors?|failures?|failed\ (?:tests|examples))\W*$
  | ^error:\ (?:test|bench)\ failed | process\ didn't\ exit\ successfully | ^ninja:\ .*subcommand | ^error:\ failed\ to\ push\ some""")
_ADVICE = _verbose(r"""
    complete\ log\ of\ this\ run | for\ (?:more|further)\ (?:info|details|help) | more\ details\ here | to\ learn\ more | \ for\ help\ visit
  | re-?run\ (?:maven|with|the\ command) | run\ with\ (?:--|`?rust_backtrace) | to\ see\ the\ full\ stack | \[help\ \d\]\ http
  | appreciate\ a\ bug\ report | this\ is\ a\ bug\. | probably\ not\ a\ problem\ with | likely\ (?:not\ a\ problem|additional\ logging)
  | rustc\ --explain | ^node\.js\ v\d | ^info\ visit\ http | see\ (?:above|below)\ for | please\ (?:include|submit|report|file)
  | for\ a\ full\ report | ^\*\ (?:try|get\ more\ help|what\ went\ wrong|where) | ^\(use\ `node | ^note:\ (?:rustc\ \d|compiler\ flags)""")
_NOTE = _verbose(r"""
    (?:=\ |\S+:\d+(?::\ ?\d+)*:?\ )?
    (?:note|help|hint|details?|context|reason|cause|symbol|location|required|found|expected|actual|received|got|want|diff
        |messages?|error\ (?:message|code|trace)|status\ code|did\ you\ mean|hinweis|tipp?|anmerkung|détail|astuce|detalle
        |sugerencia|nota|подробности|подсказка|замечание|描述|提示|附注|詳細|ヒント|備考|left|right)\ *[:：?]""")

_LABELS = "|".join(ERROR_LABELS)
_LABEL = _verbose(rf"""
    (?<![\w/\\.=-])(?:{_LABELS})(?:\ ?\[[\w:\ -]{{1,60}}\]|\ \(?[a-z]{{0,6}}[\#-]?\d\w*\)?(?:\ \(\w+\))?|\ \(\w+\))?\ ?[:：!](?!:)
  | (?:{"|".join(UNSPACED_LABELS)})\ ?[:：] | [\[(<](?:{_LABELS}|err|emerg|crit|alert|e)\ *[\])>] | \berr!
  | \b(?:level|severity|lvl)=["']?(?:err|fatal|crit|panic) | ^(?:npm|yarn|pnpm)\ error\b | ^\W{{0,3}}(?:fatal\ )?error\ (?![=|])
  | (?:panicked|'\ failed)\ at\b | \bassertion\ .*\ failed | \bsqlstate\[ | ^curl:\ \(\d+\) | ^(?:\S+\ ?:\ )?\*\*\*\ +[^*\s]
  | ^e:\ | ^e\ {{2,}}\S | ^\*\*\ \( | ^msg\ \d+,\ level | \bcmake\ error | \d:\d+\s+error\s | ^failure/error | ^!\ [a-z]
  | ^@\ +warning:.*@$ | \bscript\ error\b | ^(?:error|exception)\ in\ | ^caused\ by: | ^conflict\ \( | \berror\ in\ ./""")
_CASED_LABEL = _verbose(r"""
    (?<![\w/.=-])(?:ERROR|FATAL|SEVERE|CRITICAL|PANIC|ERRO|FATA|ERR_[A-Z_]+)(?![\w/=-]|\.\w) | \b(?:ORA|PLS|TNS|SP2)-\d{4}
  | ^[EF]\d{4}\ \d\d: | ^E[/\ ][\w.]+\ *(?:\(\ *\d+\))?: | ^\([A-Z][a-z]+(?:[A-Z][a-z]+)+\)\ \w | \berror\ [A-Z]{1,6}\d{3}""")
EXCEPTION = _verbose(r"""
    (?<![\w/.$\\-])
    (?: (?:[\w$]++(?:\.|::|\\))*+[A-Z][\w$]*(?:Error|Exception|Fault|Failure|DoesNotExist|NotFound|Denied|Timeout)
          (?:(?:\ \[\w+\]|\ \(\w+\))?\ ?:(?!:)|\ \(.|$)
      | (?:[a-z_][\w$]*+\.)++(?:[eE]rror|Exception|timeout|gaierror|Throwable)(?::\ |$)
      | Exception\ in\ thread\ " | Errno::E[A-Z]+ | ^KeyboardInterrupt$ | ^StopIteration$ )
  | \((?:\w+::)*[A-Z]\w*Error\)$""")
_WARNING = _verbose(r"""
    (?<![/\\.=-])(?:warn(?:ing)?|warnung|avertissement|attention|aviso|предупреждение|警告|notice|deprecat(?:ed|ion))
        (?:\ ?\[[\w-]+\]|\ [a-z]*\d+)?\ ?[:：\]!)]
  | ^(?:\S+\ )?warn(?:ing)?\b | level=["']?warn | ^w:\ | \d:\d+\s+warning\s""")
_CHATTER = re.compile(r"(?<![\w/.=-])(?:DEBUG|TRACE|INFO)\b|\[(?:debug|trace)\]|level=(?:debug|info|trace)")
_TEST = _verbose(r"""
    ^(?:---\ FAIL|FAIL(?:ED|URE)?\b:?\s+\S|not\ ok\b|[✖✗✘❌×●]\s*\S|\[\ +FAILED\ +\]|_{3,}\ .*\ _{3,}$|\d+\)\ \S|\d+\.\ (?:Failure|Error)
       |rspec\ \./|----\ .*\ stdout\ ----) | \s(?:FAIL(?:ED)?|FAILURE!?)\W*(?:\[\ *\d+%\]|\(.*\))?$ | \[FAIL(?:ED)?\] | \s[✖✗✘]\s""")
LOCATION = re.compile(
    r"(?:[A-Z]:)?[^\s:]*[\w>](?:\.[A-Za-z]\w{0,9}|file|>)(?::\s?\d+|\(\d+(?:,\d+)?\)|: line \d+)[\d:,-]*:?\s*[^\d\s:]"
)
PROGRAM = re.compile(r"-?(?:[./~][\w./+-]+|[a-z][\w.+@-]*)(?:\[\d+\])? ?: +\S+ ?\S")
# A level that a logger or build tool puts before every line, stack frames included.
TAG = re.compile(
    r"\s*(?:\[(?i:error|info|warn(?:ing)?)\](?: :)?|npm (?:ERR!|error)|E(?=  )|E[/ ][\w.]+ *(?:\( *\d+\))?:|remote:)(?: |$)"
)
_RULER = re.compile(r"[\W_]*")


def untagged(line: str) -> str:
    """The line without a logger's level in front; its own indentation stays."""
    tag = TAG.match(line)
    return line[tag.end() :] if tag else line


def _label_at(line: str, lower: str) -> int:
    found = _LABEL.search(lower) or _CASED_LABEL.search(line)
    return found.start() if found else -1


def exception_in(line: str) -> re.Match[str] | None:
    """The first place where the line names an exception as a runtime prints it."""
    found = EXCEPTION.search(line)
    # A bare name at the end of a sentence only mentions it.
    if found and found.start() and found.end() == len(line) and found[0][-1].isalpha():
        return found if line[: found.start()].rstrip().endswith((":", "]", '"')) else None
    return found


def _unlabelled(line: str, body: str, lower: str) -> Kind:
    if _TEST.search(body):
        return Kind.TEST
    phrase = ENGLISH_PHRASE.search(lower) or FOREIGN_PHRASE.search(lower)
    hint = phrase or HINT.search(lower)
    if hint and _CHATTER.search(line):
        return Kind.HINT
    if phrase or lower.rstrip(".") in ("killed", "terminated", "killed: 9"):
        return Kind.PHRASE
    if LOCATION.match(body):
        return Kind.PHRASE if hint else Kind.LOCATED
    if PROGRAM.match(body):
        return Kind.PHRASE if hint else Kind.LOCATED
    return Kind.HINT if hint else Kind.PLAIN


def kind_of(line: str) -> Kind:
    """Classify one cleaned line, with no look at its neighbours."""
    line = line.strip()[:READ]
    body = untagged(line).strip()
    if not body:
        return Kind.BLANK
    if PROMPT.match(line):
        return Kind.COMMAND
    if _FRAME.match(body) or _TAGGED_FRAME.search(body):
        return Kind.FRAME
    if _RULER.fullmatch(body):
        return Kind.BLANK
    lower = line.lower()
    label = _label_at(line, lower)
    exception = exception_in(body)
    opens_with_error = label == 0 or (exception is not None and exception.start() == 0)
    if _ADVICE.search(lower) and (label < 0 or body != line or "help visit" in lower):
        return Kind.ADVICE
    if (
        _SOURCE.match(body)
        and not (line.startswith("E ") or ENGLISH_PHRASE.search(lower, 0, 30))
        and not LOCATION.match(body)
    ):
        return Kind.SOURCE
    some_failed = _SOME_FAILED.search(lower)
    if not some_failed and (_NONE_FAILED.search(lower) or (not opens_with_error and _HEALTHY.search(lower))):
        return Kind.HEALTHY
    if _ECHO.search(lower) or (some_failed and not exception and len(lower) < 120 and not LOCATION.match(body)):
        return Kind.ECHO
    if _NOTE.match(lower):
        return Kind.NOTE
    warning = _WARNING.search(lower)
    if warning and not 0 <= label <= warning.start() and not (exception and exception.start() < warning.start()):
        return Kind.WARNING
    if exception:
        return Kind.EXCEPTION
    if label >= 0:
        return Kind.LABELLED
    if line.endswith((";", "{")) and not LOCATION.match(body):
        return Kind.SOURCE
    return _unlabelled(line, body, lower)
