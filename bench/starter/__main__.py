"""The verifier's command line."""

import argparse
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.starter import isolation, recall, tools
from bench.starter.entry import PACK, Entry, EntryError, Reproduction, entry_paths
from bench.starter.services import Services
from bench.starter.verify import is_quick, verify

Action = Callable[[Entry, Reproduction, Services], object]


def run_entries(paths: Sequence[Path], action: Action, *, jobs: int, quick: bool = False) -> bool:
    """Apply the action to each reproduced entry, report on it, and say whether none failed."""

    def attempt(path: Path) -> tuple[str, str]:
        try:
            entry = Entry.read(path)
            if (reproduction := entry.meta.reproduce) is None:
                return "not reproduced", ""
            if quick and not is_quick(reproduction):
                return "not quick", ""
            if absent := tools.missing(reproduction):
                return "skipped", f"needs {', '.join(absent)}"
            action(entry, reproduction, services)
        except EntryError as error:
            return "failed", str(error).replace("\n", "\n    ")
        return "passed", ""

    found = entry_paths(paths or [PACK])
    counts: Counter[str] = Counter()
    # Without a network each, entries would fight over ports.
    workers = jobs if isolation.available() else 1
    with isolation.private_network(), Services() as services, ThreadPoolExecutor(workers) as pool:
        for path, (outcome, detail) in zip(found, pool.map(attempt, found), strict=True):
            counts[outcome] += 1
            if detail:
                print(f"{outcome.upper()} {path.parent.name}/{path.stem}: {detail}", flush=True)
    print(", ".join(f"{count} {outcome}" for outcome, count in counts.most_common()) or "no entries")
    return bool(found) and not counts["failed"]


def _verify(options: argparse.Namespace) -> bool:
    def action(entry: Entry, reproduction: Reproduction, services: Services) -> None:
        verify(entry, reproduction, services, write=options.write)

    return run_entries(options.paths, action, jobs=options.jobs, quick=options.quick)


def _recall(options: argparse.Namespace) -> bool:
    if options.load:
        return recall.score(recall.load(options.load))
    queries: list[recall.Query] = []

    def action(entry: Entry, reproduction: Reproduction, services: Services) -> None:
        queries.extend(recall.second_run(entry, reproduction, services))

    passed = run_entries(options.paths, action, jobs=options.jobs)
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
