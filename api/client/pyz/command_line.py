"""The options of fixbase.pyz. optparse reads them, as it has the same grammar as the full command's parser."""

import os
import pkgutil
import sys
from optparse import SUPPRESS_HELP, OptionParser, Values
from typing import TYPE_CHECKING, Any

from fixbase.api.client.printing import FAILED, as_a_command
from fixbase.kb.exceptions import InputError

if TYPE_CHECKING:
    from fixbase.api.client.server import Server
    from fixbase.api.client.wrapping import Ended

_INTERRUPTED = 130
_MAX_LIMIT = 50

_OPTIONS: dict[str, dict[str, Any]] = {
    "--file": {"metavar": "PATH", "help": "Read a log: plain, gzip or zip."},
    "--baseline": {"metavar": "FILE", "help": "The log of a passing run of the same job. Its lines are no cause."},
    "--encoding": {"metavar": "NAME", "help": "The text's encoding, if it is not Unicode: such as cp850."},
    "--limit": {"metavar": "N", "type": "int", "default": 5, "help": "The most to list."},
    "--tag": {"action": "append", "help": "Only records with this tag. Repeatable."},
    "--source": {"help": "Only records from this site or file."},
    "--language": {"help": "Only records in this language, such as de."},
    "--solved": {"action": "store_true", "default": False, "help": "Only records that have a solution."},
    "--collection": {"action": "append", "help": "Only this collection, or for `add` where the fix goes."},
    "--report": {"action": "store_true", "default": False, "help": "Record the run, failed or passed, in the history."},
    "--title": {"default": "", "help": "Of the record. Default: the error's first line."},
    "--format": {
        "choices": ["text", "markdown", "github"],
        "default": "text",
        "help": "markdown: a comment. github: annotations and a job summary.",
    },
    "--json": {"action": "store_true", "default": False, "help": "Print JSON."},
    "--server": {"metavar": "URL", "help": "Ask this server, with the key in FIXBASE_KEY. Default: FIXBASE_SERVER."},
    "--kb": {"help": SUPPRESS_HELP},
}
# The arguments, the purpose and the options of each.
COMMANDS = {
    "search": (
        "[TEXT]",
        "Find the fix for an error or a failed log. Exits with 0 on a match, 1 without one, and 2 on a failure.",
        "--file --baseline --encoding --limit --tag --source --language --solved --collection --format --json",
    ),
    "run": (
        "-- COMMAND...",
        "Run a command, and show the known fix if it fails. Its input, output and exit status pass through.",
        "--report --collection --format --encoding",
    ),
    "show": ("ID", "Show one record with all its solutions.", "--collection --json"),
    "add": ("[FIX]", "Write the fix for the last failure that `run` saw.", "--title --collection"),
}


def main() -> None:
    name, *arguments = sys.argv[1:] or [""]
    try:
        with as_a_command():
            sys.exit(_carry_out(name, arguments) if name in COMMANDS else _introduce(name))
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)


def parser_for(name: str) -> OptionParser:
    arguments, purpose, flags = COMMANDS[name]
    parser = OptionParser(f"%prog [OPTIONS] {arguments}", prog=f"fixbase {name}", description=purpose)
    parser.allow_interspersed_args = name != "run"
    for flag in (*flags.split(), "--server", "--kb"):
        parser.add_option(*["-f"] * (flag == "--file"), flag, **_OPTIONS[flag])
    return parser


def _introduce(word: str) -> int:
    if word == "--version":
        print(f"fixbase {(pkgutil.get_data('fixbase', 'VERSION') or b'').decode()}")
        return 0
    if word not in ("", "-h", "--help"):
        raise InputError(
            f"This small client has no {word[:40]!r}: only {', '.join(COMMANDS)}. The full fixbase has more."
        )
    lines = [f"  {name:<8}{purpose.partition('. ')[0].rstrip('.')}." for name, (_, purpose, _) in COMMANDS.items()]
    settings = "It asks the server in FIXBASE_SERVER, with the key in FIXBASE_KEY. COMMAND --help lists the options."
    print("Usage: fixbase COMMAND [OPTIONS]", "\n".join(lines), settings, sep="\n\n")
    return 0 if word else FAILED


def _carry_out(name: str, arguments: list[str]) -> int:
    parser = parser_for(name)
    given, words = parser.parse_args(arguments)
    if given.kb:
        parser.error("This small client only asks a server. --kb needs the full fixbase.")
    if (name == "run" and not words) or (name == "show" and len(words) != 1):
        parser.error(f"It takes {COMMANDS[name][0]}")
    if name == "search" and not 1 <= given.limit <= _MAX_LIMIT:
        parser.error(f"--limit takes a number from 1 to {_MAX_LIMIT}.")
    if name == "run":
        _run(words, given)
    from fixbase.api.client import commands

    server, collections = _server(given), given.collection or []
    if name == "show":
        commands.show(server, words[0], collections, given.json)
    elif name == "add":
        commands.add(server, words, given.title, collections[-1] if collections else None)
    else:
        filters = {"tags": given.tag, "source": given.source, "language": given.language, "solved": given.solved}
        options = {"limit": given.limit, "collections": given.collection, **filters}
        return commands.search(
            server, words, given.file, given.baseline, given.encoding, options, given.format, given.json
        )
    return 0


def _run(command: list[str], given: Values) -> None:
    from fixbase.api.client.wrapping import run_through

    def afterwards(ended: "Ended") -> None:
        from fixbase.api.client.after_run import AfterRun

        AfterRun(lambda: _server(given), given.report, given.collection, given.format, given.encoding)(ended)

    run_through(command, afterwards, afterwards if given.report else None)


def _server(given: Values) -> "Server":
    from fixbase.api.client.server import Server

    if url := given.server or os.environ.get("FIXBASE_SERVER"):
        return Server(url)
    raise InputError("No server is named. Set FIXBASE_SERVER to your team's, such as https://fixes.example.com.")
