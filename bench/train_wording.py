"""Fits the weights that tell a program's message from a person's sentence, and prints how well they do.

    python -m bench.train_wording THREADS.jsonl.gz...

It needs no labels. A program's messages are what follows an error's label in the threads, and in the starter pack.
People's sentences are the titles of both, and the threads' sentences that tell of trouble.
"""

import argparse
import gzip
import html
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression

from fixbase.kb.failures.lines import complains
from fixbase.kb.failures.wording import SLOTS, WEIGHTS_FILE, slots_of

PACK = Path(__file__).parents[1] / "data/starter"
PACK_WEIGHT = 4  # the threads are about few tools, and the pack about many
LABELLED = re.compile(r"(?:Error|Exception|error|ERROR|[Ff]atal|FATAL|ERR|\bE)[:!\]]+ +([A-Za-z][^\n<]{14,250})")
SENTENCE = re.compile(r"(?:^|<p>|\. )([A-Z][a-z]*(?: [\w'’,-]+){4,25}[.?])(?=\s|<|$)", re.MULTILINE)
CODE = re.compile(r"(?s)<pre.*?</pre>|```.*?```")

Example = tuple[str, bool, int]  # the line, whether a program printed it, and its weight


def from_threads(path: Path) -> Iterator[Example]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        for thread in map(json.loads, lines):
            title, body = html.unescape(thread["title"]), (thread.get("body") or "")[:8000]
            blocks = html.unescape("\n".join(CODE.findall(body)))
            yield from ((message.strip(), True, 1) for message in LABELLED.findall(blocks)[:3])
            quotes = re.search(r"[:\"]", title) or title[-20:].lower() in body.lower()
            if complains(title.lower()) and not quotes:
                yield title, False, 1
            if sentence := next(filter(complains, SENTENCE.findall(CODE.sub("", body))), None):
                yield sentence, False, 1


def from_pack() -> Iterator[Example]:
    for note in sorted(PACK.glob("*/*.md")):
        front, _, body = note.read_text().partition("\n## Error\n")
        error = body.partition("\n## Cause\n")[0]
        yield from ((message.strip(), True, PACK_WEIGHT) for message in LABELLED.findall(error))
        yield from ((title, False, PACK_WEIGHT) for title in re.findall(r"(?m)^title: (\w.*)", front))


def both_ways(line: str) -> str:
    """A capital at the start and a full stop at the end are set at random: the sources differ in them by accident."""
    coin = zlib.crc32(line.encode())
    line = (line[0].upper() if coin & 1 else line[0].lower() if line[1:2].islower() else line[0]) + line[1:]
    return line.rstrip(".") + "." * (coin & 6 == 0 and line[-1] != "?")


def fitted(matrix: csr_matrix, printed: np.ndarray, weights: np.ndarray) -> np.ndarray:
    model = LogisticRegression(C=3, solver="liblinear", fit_intercept=False, class_weight="balanced")
    return model.fit(matrix, printed, weights).coef_[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("threads", type=Path, nargs="+")
    examples = [*(each for path in parser.parse_args().threads for each in from_threads(path)), *from_pack()]
    distinct = {" ".join(re.findall("[a-z]+", each[0].lower())[:5]): each for each in examples if each[0].isascii()}
    lines, printed, weights = map(np.array, zip(*distinct.values(), strict=True))
    rows = [slots_of(both_ways(line)) for line in lines.tolist()]
    sizes = np.array([len(row) for row in rows])
    cells = (np.repeat(sizes**-0.5, sizes), np.concatenate(rows), np.append(0, sizes.cumsum()))
    matrix = csr_matrix(cells, (len(rows), SLOTS))
    held = np.array([zlib.crc32(opening.encode()) % 3 == 0 for opening in distinct])
    odds = matrix[held] @ fitted(matrix[~held], printed[~held], weights[~held])
    print(f"{printed.sum()} messages and {(~printed).sum()} sentences. On the third that was set aside:")
    for least in (0, 0.5, 1, 1.5, 2):
        messages, sentences = ((odds[printed[held] == kind] > least).mean() for kind in (True, False))
        print(f"odds over {least}: {messages:.2f} of messages, {sentences:.3f} of sentences")
    np.savez_compressed(WEIGHTS_FILE, weights=fitted(matrix, printed, weights).round(2).astype(np.float16))


if __name__ == "__main__":
    main()
