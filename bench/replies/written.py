"""Puts the posts of written.toml together into short threads whose labels are known."""

import random
import tomllib
from collections.abc import Iterator
from pathlib import Path

from fixbase.ingest.threads import Answer, Thread

# Each step is a kind of post, who writes it (the asker, or a helper), and its label if it has one.
_STORIES = [
    "advice:helper:fixes",
    "advice:helper:fixes",
    "advice:helper:fixes guess:helper:guesses",
    "cause:helper:fixes",
    "advice:helper:fixes",
    "report:asker:fixes",
    "report:asker:fixes",
    "report:helper:fixes",
    "advice:helper:fixes confirmation:asker",
    "cause:helper:fixes confirmation:asker",
    "guess:helper:fixes confirmation:asker",
    "me_too:helper advice:helper:fixes confirmation:helper",
    "advice:helper:fixes detail:asker",
    "guess:helper:guesses",
    "guess:helper:guesses",
    "pointer:helper:pointers",
    "advice:helper refusal:asker",
    "guess:helper refusal:asker",
    "guess:helper denial:asker",
    "guess:helper denial:asker",
    "request:helper detail:asker",
    "request:helper detail:asker",
    "request:helper",
    "me_too:helper",
    "me_too:helper",
    "detail:asker",
    "closing:helper",
    "closing:asker",
]
# These vary a post's length, which the trees would otherwise learn by heart.
_ENDINGS = [" there", " on staging", " on that machine", " for the billing app", " on the second node of the cluster"]
_ON_TRACKERS = ["shop_talk:helper"] * 3


def written_threads(count: int) -> Iterator[tuple[Thread, dict[str, list[int]]]]:
    text = Path(__file__).with_name("written.toml").read_text(encoding="utf-8")
    posts = {kind: lines.strip().split("\n") for kind, lines in tomllib.loads(text).items()}
    chance = random.Random(0)
    for number in range(count):
        kind = chance.choice(["forum", "forum", "tracker"])
        stories = chance.sample(_STORIES + _ON_TRACKERS * (kind == "tracker"), chance.choice([1, 1, 1, 2, 2, 3, 4]))
        shows_authors = chance.random() < 0.75
        labels: dict[str, list[int]] = {"fixes": [], "guesses": [], "pointers": []}
        answers: list[Answer] = []
        for step in " ".join(stories).split():
            post, writer, *label = step.split(":")
            if label:
                labels[label[0]].append(len(answers))
            body = chance.choice(posts[post])
            if body[-1] in ".?" and chance.random() < 0.4:
                body = body[:-1] + chance.choice(_ENDINGS) + body[-1]
            answers.append(Answer(body=body, by_asker=writer == "asker" if shows_authors else None))
        yield Thread(id=f"written:{number}", title="It fails", format="markdown", kind=kind, answers=answers), labels
