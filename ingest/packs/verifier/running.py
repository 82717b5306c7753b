"""Runs many entries side by side, and reports on them."""

from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fixbase.ingest.packs.verifier import isolation
from fixbase.ingest.packs.verifier.entry import Entry, EntryError, Reproduction
from fixbase.ingest.packs.verifier.toolkit import Toolkit

Action = Callable[[Entry, Reproduction, Toolkit], object]


def run_entries(
    pack: Path,
    paths: Sequence[Path],
    action: Action,
    *,
    jobs: int,
    read: Callable[[Path], Entry] = Entry.read,
    is_quick: Callable[[Reproduction], bool] | None = None,
    say: Callable[[str], None] = lambda line: print(line, flush=True),
) -> bool:
    """Applies the action to each entry that has a reproduction, and says whether none failed."""

    def attempt(path: Path) -> tuple[str, str]:
        try:
            entry = read(path)
            if (reproduction := entry.meta.reproduce) is None:
                return "not reproduced", ""
            if is_quick and not is_quick(reproduction):
                return "not quick", ""
            if absent := toolkit.missing(reproduction):
                return "skipped", f"needs {', '.join(absent)}"
            action(entry, reproduction, toolkit)
        except EntryError as error:
            return "failed", str(error).replace("\n", "\n    ")
        return "passed", ""

    counts: Counter[str] = Counter()
    # Without a network each, entries would fight over ports.
    workers = jobs if isolation.available() else 1
    with isolation.private_network(), Toolkit(pack) as toolkit, ThreadPoolExecutor(workers) as pool:
        for path, (outcome, detail) in zip(paths, pool.map(attempt, paths), strict=True):
            counts[outcome] += 1
            if detail:
                say(f"{outcome.upper()} {path.parent.name}/{path.stem}: {detail}")
    say(", ".join(f"{count} {outcome}" for outcome, count in counts.most_common()) or "no entries")
    return bool(paths) and not counts["failed"]
