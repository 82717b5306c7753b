"""A Stack Exchange site, or Stack Overflow for Teams, through version 2.3 of the API."""

import re
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import Any
from urllib.parse import urlsplit

from pydantic import Field

from fixbase.ingest import connectors
from fixbase.ingest.connectors.contract import BaseUrl, Event, Removed, Run, Tags, Target, TokenEnv, converted
from fixbase.ingest.connectors.http import Http, Paused, Reply, TryAgain, checked_address
from fixbase.ingest.connectors.watermark import DAY, Watermark
from fixbase.ingest.pipeline import Checkpoint
from fixbase.ingest.readers.service_json import Json, as_int, as_object, as_objects, as_text
from fixbase.ingest.services.stackexchange.reader import to_thread
from fixbase.kb.exceptions import InputError, SyncError

PUBLIC_API = "https://api.stackexchange.com/2.3"
TEAMS_API = "https://api.stackoverflowteams.com/2.3"
PAGE_SIZE = 100
MAX_ANSWERS_A_CALL = 2000  # without a key the API refuses page 26
MAX_WAITING = 500
REVIEWED_A_DAY = 1000
_PACE = ((20, 1.0),)  # over 30 requests a second earns a ban
_PASSING_ERRORS = ("internal_error", "temporarily_unavailable")


class Options(connectors.Options):
    tag: Tags
    token_env: TokenEnv
    base_url: BaseUrl
    team: bool = Field(False, description="The target is a Stack Overflow for Teams slug.")


def check(target: str, options: Options) -> Target:
    site = target.strip().lower() if options.team else urlsplit(checked_address(target)).hostname or ""
    if not re.fullmatch(r"[a-z0-9][a-z0-9.-]{0,99}", site):
        raise InputError("Name a site, such as stackoverflow or unix.stackexchange.com, or with --team a team's slug.")
    if options.team and not options.token_env:
        raise InputError("A team is private. Name the variable that holds your access token with --token-env.")
    return Target(site, "-".join([site, *(re.sub(r"[^\w.+-]", "_", tag) for tag in options.tag)])[:100])


def changes(run: Run) -> Iterator[Event]:
    options = Options.of(run)
    base, site, headers = options.base_url, run.source.target, {}
    if not options.team:
        token = run.token() if base else run.token("FIXBASE_STACKEXCHANGE_KEY")
        base, params = base or PUBLIC_API, {"site": site} | ({"key": token} if token else {})
    elif "/teams/" in base:
        token, params = run.token(), {}
        headers = {"Authorization": f"Bearer {token}"}
    else:
        token = run.token()
        base, params, headers = base or TEAMS_API, {"team": site}, {"X-API-Access-Token": token}
    with _Api(base, run, headers, token, params) as api:
        yield from _Site(run, api).changes()


class _Api(Http):
    def __init__(self, base: str, run: Run, headers: dict[str, str], token: str, params: Json) -> None:
        super().__init__(base, run.stop, headers=headers, token=token, pace=_PACE, check=self._check_wrapper)
        self._params = params | {"pagesize": PAGE_SIZE, "filter": "withbody", "order": "asc"}
        self._backoff, self._quota_left = 0, True

    def page(self, path: str, *, expect_items: bool = False, **params: Any) -> tuple[list[Json], bool]:
        """The items, and whether more follow."""

        def check_items(reply: Reply) -> None:
            wrapper = as_object(reply.data)
            if "items" not in wrapper:
                raise TryAgain("its reply is not that of the Stack Exchange API")
            if not wrapper["items"] and (expect_items or wrapper.get("has_more")):
                raise TryAgain("it sent an empty page where there is more", self._backoff or None)

        if not self._quota_left:
            more = "" if self._token else " A free key in FIXBASE_STACKEXCHANGE_KEY raises it from 300 to 10,000."
            raise Paused(f"The day's quota of requests is used up. Sync again tomorrow to carry on.{more}")
        given = {name: value for name, value in params.items() if value}
        wrapper = self.request(path, self._params | given, check=check_items).data
        # Waiting now and not before the next call also covers a sync that starts as this one ends.
        self.wait(self._backoff)
        return as_objects(wrapper["items"]), wrapper.get("has_more") is True

    def _check_wrapper(self, reply: Reply) -> None:
        wrapper = as_object(reply.data)
        self._backoff, self._quota_left = as_int(wrapper.get("backoff")) or 0, wrapper.get("quota_remaining") != 0
        name, message = as_text(wrapper.get("error_name")), self.shown(as_text(wrapper.get("error_message")))
        if name == "throttle_violation":
            wait = re.search(r"(\d{1,9}) seconds", message)
            raise TryAgain(message, int(wait[1]) if wait else 60)
        if name in _PASSING_ERRORS:
            raise TryAgain(message)
        if name:
            raise SyncError(
                f"Stack Exchange answered {self.shown(name)} ({message}). Check the site's name and the token."
            )


class _Site:
    def __init__(self, run: Run, api: _Api) -> None:
        self._run, self._api = run, api
        saved = run.source.cursor
        self._stored = {int(thread.rpartition(":")[2]): thread for thread in run.stored_ids}
        self._marks = {tag: Watermark.load(mark) for tag, mark in saved.get("feeds", {}).items()}
        self._waiting: dict[int, None] = dict.fromkeys(saved.get("waiting", []))
        self._reviewed: float = saved.get("reviewed", time.time())
        self._reviewed_to: int = saved.get("reviewed_to", 0)

    def changes(self) -> Iterator[Event]:
        waiting = list(self._waiting)
        # The API takes several tags to mean all of them.
        for tag in self._run.values("tag") or [""]:
            yield from self._active(tag)
        yield from self._newly_accepted([number for number in waiting if number in self._waiting])
        if time.time() - self._reviewed > DAY:
            yield from self._review()

    def _checkpoint(self) -> Checkpoint:
        self._waiting = dict.fromkeys(list(self._waiting)[-MAX_WAITING:])
        feeds = {tag: mark.save() for tag, mark in self._marks.items()}
        review = {"reviewed": self._reviewed, "reviewed_to": self._reviewed_to}
        return Checkpoint({"feeds": feeds, "waiting": list(self._waiting), **review})

    def _active(self, tag: str) -> Iterator[Event]:
        """Pages by time: page numbers stop at 25 without a key, and shift when a question changes."""
        mark, page, more = self._marks.setdefault(tag, Watermark()), 1, True
        while more:
            start = int(mark.time)
            questions, more = self._api.page("/questions", sort="activity", min=start, page=page, tagged=tag)
            yield from self._threads([question for question in questions if mark.is_new(*_position(question))])
            for question in questions:
                mark.advance(*_position(question))
            page = page + 1 if mark.time == start else 1
            yield self._checkpoint()

    def _newly_accepted(self, numbers: list[int]) -> Iterator[Event]:
        """Fetches again the recent questions with no accepted answer, since accepting one is not activity."""
        for start in range(0, len(numbers), PAGE_SIZE):
            questions = self._by_number(numbers[start : start + PAGE_SIZE])
            yield from self._threads([question for question in questions if question.get("accepted_answer_id")])
            yield self._checkpoint()

    def _review(self) -> Iterator[Event]:
        """Fetches the day's share of the stored questions again, since votes and deletions are not activity."""
        due = sorted(number for number in self._stored if number > self._reviewed_to)
        for start in range(0, min(len(due), REVIEWED_A_DAY), PAGE_SIZE):
            numbers = due[start : start + PAGE_SIZE]
            questions = self._by_number(numbers)
            yield from self._threads(questions, watch=False)
            if questions:  # an empty reply is more likely a fault than the end of them all
                gone = set(numbers) - {question.get("question_id") for question in questions}
                yield Removed([self._stored[number] for number in sorted(gone)])
            self._reviewed_to = numbers[-1]
            yield self._checkpoint()
        self._reviewed, self._reviewed_to = time.time(), self._reviewed_to if len(due) > REVIEWED_A_DAY else 0
        yield self._checkpoint()

    def _by_number(self, numbers: list[int]) -> list[Json]:
        return self._api.page(f"/questions/{';'.join(map(str, numbers))}", sort="creation")[0]

    def _threads(self, questions: list[Json], watch: bool = True) -> Iterator[Event]:
        answers = self._answers([question for question in questions if question.get("answer_count")])
        for question in questions:
            number = question["question_id"]
            if answers[number] or number in self._stored:
                yield converted(f"question {number}", partial(to_thread, question, answers[number]))
            if watch:
                self._waiting.pop(number, None)
                if answers[number] and not question.get("accepted_answer_id"):
                    self._waiting[number] = None

    def _answers(self, questions: list[Json]) -> defaultdict[int, list[Json]]:
        groups: list[list[str]] = []
        size = MAX_ANSWERS_A_CALL
        for question in questions:
            size += question["answer_count"]
            if size > MAX_ANSWERS_A_CALL:
                groups.append([])
                size = question["answer_count"]
            groups[-1].append(as_text(question["question_id"]))
        answers: defaultdict[int, list[Json]] = defaultdict(list)
        for group in groups:
            for page in count(1):
                path = f"/questions/{';'.join(group)}/answers"
                found, more = self._api.page(path, expect_items=page == 1, sort="creation", page=page)
                for answer in found:
                    answers[answer["question_id"]].append(answer)
                if not more:
                    break
        return answers


def _position(question: Json) -> tuple[int, str]:
    return as_int(question.get("last_activity_date")) or 0, f"{question['question_id']}/{question.get('answer_count')}"
