"""The verifier's command line."""

import argparse
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from bench.starter import recall
from bench.starter.entry import PACK, Entry, EntryError, Reproduction, entry_paths
from fixbase.ingest.packs.verifier.running import Action, run_entries
from fixbase.ingest.packs.verifier.toolkit import Toolkit
from fixbase.ingest.packs.verifier.verify import verify

QUICK_TOOLS = {"bash", "curl", "gcc", "git", "make", "openssl", "python3"}


def _is_quick(reproduction: Reproduction) -> bool:
    return QUICK_TOOLS.issuperset(reproduction.needs) and not (reproduction.system or reproduction.service)


def _run(options: argparse.Namespace, action: Action, *, quick: bool = False) -> bool:
    paths = entry_paths(options.paths or [PACK])
    return run_entries(PACK, paths, action, jobs=options.jobs, read=Entry.read, is_quick=_is_quick if quick else None)


def _verify(options: argparse.Namespace) -> bool:
    return _run(options, partial(verify, write=options.write), quick=options.quick)


def _recall(options: argparse.Namespace) -> bool:
    if options.load:
        return recall.score(recall.load(options.load))
    queries: list[recall.Query] = []

    def action(entry: Entry, reproduction: Reproduction, toolkit: Toolkit) -> None:
        queries.extend(recall.second_run(entry, reproduction, toolkit))

    passed = _run(options, action)
    queries.sort(key=lambda query: query.id)
    if options.save:
        recall.save(queries, options.save)
        return passed
    return recall.score(queries) and passed


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.starter", description="Run the starter pack's entries.")
    shared = argparse.ArgumentParser(add_help=False)
    shared.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="entries or folders (default: all)")
    shared.add_argument("--jobs", type=int, default=2, help="entries to run at once (default: 2)")
    commands = parser.add_subparsers(required=True)

    checking = commands.add_parser("verify", parents=[shared], help="check each error and its fix")
    checking.add_argument("--quick", action="store_true", help="only the entries that need common tools")
    checking.add_argument("--write", action="store_true", help="write the output and tool version into each entry")
    checking.set_defaults(command=_verify)

    searching = commands.add_parser("recall", parents=[shared], help="rerun under other names and search for each")
    stored = searching.add_mutually_exclusive_group()
    stored.add_argument("--save", type=Path, metavar="FILE", help="write the outputs as JSON Lines; do not search")
    stored.add_argument("--load", type=Path, metavar="FILE", help="search for saved outputs; run nothing")
    searching.set_defaults(command=_recall)

    options = parser.parse_args(arguments)
    try:
        return 0 if options.command(options) else 1
    except (EntryError, OSError) as error:
        print(error, file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
