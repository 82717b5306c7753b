"""Scores redaction on the labelled cases, or counts what it takes out of real text.

python -m bench.redaction [--misses]
python -m bench.redaction FILE...    # threads as .jsonl.gz, or logs in a .tar.xz
"""

import argparse
import gzip
import html
import json
import re
import tarfile
import time
from collections.abc import Iterator
from pathlib import Path

from bench.redaction.cases import cases
from fixbase.kb.text.redaction import redact


def score(show_misses: bool) -> None:
    for name, verb in (("secrets", "caught"), ("lookalikes", "spared")):
        for is_aside in (False, True):
            part = [case for case in cases(name) if case.is_aside == is_aside]
            misses = [case for case in part if not case.is_right(redact(case.text))]
            print(f"{name}{', set aside' * is_aside}: {1 - len(misses) / len(part):.3f} {verb} of {len(part)}")
            for case in misses if show_misses and not is_aside else []:
                print(f"  {case.kind}: {redact(case.text)!r}")


def texts_in(path: Path) -> Iterator[str]:
    if path.name.endswith(".tar.xz"):
        with tarfile.open(path) as archive:
            yield from (archive.extractfile(log).read().decode(errors="replace") for log in archive if log.isfile())
        return
    with gzip.open(path) as lines:
        for thread in map(json.loads, lines):
            for post in (thread, *thread.get("answers", [])):
                yield html.unescape(re.sub(r"</?(?:p|pre|code|a|br|li|strong|em)\b[^<>]*>", "", post.get("body") or ""))


def count(path: Path, show_lines: bool) -> None:
    size, seconds, changed = 0, 0.0, set()
    for text in texts_in(path):
        started = time.process_time()
        redacted = redact(text)
        size, seconds = size + len(text), seconds + time.process_time() - started
        if redacted != text:
            changed |= {old for old, new in zip(text.split("\n"), redacted.split("\n"), strict=True) if old != new}
    print(
        f"{path.name}: {len(changed)} distinct lines changed in {size / 1e6:.0f} MB, at {size / 1e6 / seconds:.0f} MB/s"
    )
    for line in sorted(changed) if show_lines else []:
        print(f"  {line.strip()[:200]}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--misses", action="store_true", help="list the misses, or the lines that were changed")
    arguments = parser.parse_args()
    for file in arguments.files:
        count(file, arguments.misses)
    if not arguments.files:
        score(arguments.misses)
