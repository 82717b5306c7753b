"""Whatever sources, editors and voters do, in any order, no fix, edit or vote vanishes or moves to another problem."""

import csv
import random
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from bench.kill_points import error_of, write_threads
from fixbase.ingest.files.walk import read_paths
from fixbase.ingest.pipeline import ingest_threads, renormalise
from fixbase.ingest.sync import add_source, sync_source
from fixbase.kb.activity.curation import RecordEdit
from fixbase.kb.filters import Filters
from tests.durability.material import opened, put

ROWS, NOTES, THREAD = (0, 1), (2, 3), 4  # the problems, by where they are written
PROBLEMS = range(5)
ADVICE = ["Drain the tank of {}", "Swap whichever belt drives {}", "Ask operations to unlock {}"]


@dataclass
class Fix:
    name: str  # stands in every version of its text, and in no other fix
    problem: int
    source: str | None  # None: an editor added it
    is_in_source: bool = False
    has_typo: bool = False
    edit: str | None = None  # "": removed
    edits: set = field(default_factory=lambda: {None})  # all that it has had
    voters: set = field(default_factory=set)

    @property
    def said(self):
        return f"{self.source} adn retry." if self.has_typo else f"{self.source} and retry."

    @property
    def shown(self):
        return self.edit if self.edit is not None else self.said if self.is_in_source else ""


class Team:
    """Does things to a knowledge base, and keeps a model of what it should then show."""

    def __init__(self, kb, empty):
        self.kb, self.folder, self.empty = kb, kb.folder.parent, empty
        self.fixes = [
            Fix(name := f"part{problem}x{number}", problem, advice.format(name), is_in_source=number < 2)
            for problem in PROBLEMS
            for number, advice in enumerate(ADVICE)
        ]
        self.rows, self.files = list(ROWS), dict.fromkeys(NOTES, "a")
        self.merged_into, self.changes, self.parted_at = {}, {}, 0
        (self.folder / "notes").mkdir()
        add_source(self.kb, "folder", str(self.folder / "notes"), name="notes")
        for problem in (ROWS[0], NOTES[0], THREAD):
            self.publish(problem)
        records = self.kb.records.page(Filters()).records
        self.ids = {problem: next(it.id for it in records if it.errors == [error_of(problem)]) for problem in PROBLEMS}

    def said(self, problem):
        return [fix.said for fix in self.fixes if fix.problem == problem and fix.is_in_source]

    def publish(self, problem):
        """Rows share a title and a link, notes share a template, and the thread's answers are only numbered."""
        if problem in ROWS:
            with (self.folder / "faq.csv").open("w", newline="") as file:
                rows = [["https://wiki.example/a", "Line stops", error_of(row), *self.said(row)] for row in self.rows]
                csv.writer(file).writerows([["link", "title", "error", "fix", "fix", "fix"], *rows])
            ingest_threads(self.kb, read_paths([str(self.folder / "faq.csv")]))
        elif problem in NOTES:
            pages = {}
            for note, name in self.files.items():
                fixes = "".join(f"## Fix {number}\n\n{text}\n\n" for number, text in enumerate(self.said(note), 1))
                page = f"# Unit {note} stops\n\n## Error\n\n```\n{error_of(note)}\n```\n\n{fixes}"
                pages[f"{name}{note}.md"] = page
            for path in (self.folder / "notes").iterdir():
                path.unlink()
            for name, page in pages.items():
                (self.folder / "notes" / name).write_text(page)
            assert sync_source(self.kb, "notes").outcome == "done"
        else:
            answers = [{"id": str(number), "body": text} for number, text in enumerate(self.said(THREAD), 1)]
            thread = {"title": "Why does the line stop?", "body": f"```\n{error_of(THREAD)}\n```", "kind": "qa"}
            put(self.kb, thread | {"id": "forum:1", "url": "https://forum.example/t/1", "answers": answers})

    def root(self, problem):
        return self.root(self.merged_into[problem]) if problem in self.merged_into else problem

    def pick(self, problem, number):
        """A fix that is shown, its record, and its id there."""
        record = self.kb.get(self.ids[problem])
        if not record.solutions:
            return None, record, None
        solution = record.solutions[number % len(record.solutions)]
        return next(fix for fix in self.fixes if fix.name in solution.text), record, solution.id

    def change(self, record, fix, text, **edit):
        self.kb.curation.edit(record.id, RecordEdit(revision=record.revision, **edit), actor="ada")
        self.changes[self.kb.curation.history(limit=1)[0].id] = fix, fix.edit
        fix.edit = text
        fix.edits.add(text)

    def the_source_changes_a_fix(self, problem, number, what):
        fix = self.fixes[problem * len(ADVICE) + number]
        if what == "has_typo" or self.said(problem) != [fix.said]:
            setattr(fix, what, not getattr(fix, what))
            self.publish(problem)

    def the_source_moves_a_problem(self, problem):
        if problem in ROWS:
            self.rows.reverse()
        elif problem in NOTES:
            self.files[problem] = {"a": "b", "b": "c", "c": "a"}[self.files[problem]]
        else:
            mirror = {"id": "a-mirror:1", "url": "https://forum.example/t/1", "title": "Why does the line stop?"}
            put(self.kb, mirror | {"created": "2020", "body": f"```\n{error_of(THREAD)}\n```"})
        self.publish(problem)

    def an_editor_changes_a_fix(self, problem, number, removes):
        fix, record, name = self.pick(problem, number)
        if fix and removes:
            self.change(record, fix, "", remove_solutions=[name])
        elif fix:
            text = f"Correction {len(self.changes)} of {fix.name}."
            self.change(record, fix, text, solution_texts={name: text})

    def an_editor_adds_a_fix(self, problem):
        self.fixes.append(fix := Fix(f"own{len(self.fixes)}x", self.root(problem), None))
        self.change(self.kb.get(self.ids[problem]), fix, f"Try {fix.name}.", add_solution=f"Try {fix.name}.")

    def an_editor_merges(self, problem, other):
        if (problem := self.root(problem)) != (other := self.root(other)):
            self.kb.curation.merge(self.ids[problem], self.ids[other], actor="ada")
            self.changes[self.kb.curation.history(limit=1)[0].id] = None, problem
            self.merged_into[problem] = other

    def someone_votes_or_withdraws(self, problem, number, voter):
        fix, record, name = self.pick(problem, number)
        if fix and voter in fix.voters:
            self.kb.feedback.withdraw(record.id, name, voter=voter, error=error_of(9))
        elif fix:
            self.kb.feedback.vote(record.id, name, helped=True, voter=voter, error=error_of(9))
        if fix:
            fix.voters ^= {voter}

    def an_editor_undoes(self, number):
        undoable = [change for change in self.kb.curation.history(limit=100) if change.can_undo]
        if not undoable:
            return
        change = undoable[number % len(undoable)]
        self.kb.curation.undo(change.id, actor="ada")
        fix, before = self.changes.get(change.id, (None, None))
        if change.action.startswith("merged"):
            del self.merged_into[before]
            self.parted_at = max(self.changes)
        elif fix and change.id > self.parted_at and fix.problem not in self.merged_into:
            fix.edit = before
        elif not change.action.startswith("joined"):
            self.accept_earlier_edits([fix] if fix else self.fixes)

    def accept_earlier_edits(self, fixes):
        """Across a merge, an edit may lie under a later one or have moved on. Only an earlier text may then show."""
        shown = [it.text for record in self.kb.records.page(Filters()).records for it in record.solutions]
        for fix in fixes:
            text = next((text for text in shown if fix.name in text), "")
            if text != fix.shown:
                fix.edit = text if text in fix.edits and (text or fix.is_in_source) else None

    def the_records_are_normalised_again(self):
        renormalise(self.kb)

    def an_export_is_read_back(self, is_elsewhere):
        export = write_threads(self.folder / "export.jsonl", list(self.kb.records.export()))
        if not is_elsewhere:
            assert ingest_threads(self.kb, read_paths([export])).skips == []
            return
        with opened(shutil.copytree(self.empty, Path(tempfile.mkdtemp(dir=self.folder)) / "kb")) as other:
            assert ingest_threads(other, read_paths([export])).skips == []
            for problem in set(map(self.root, PROBLEMS)):
                record = self.kb.get(self.ids[problem])
                assert {it.text for it in other.get(record.id).solutions} == {it.text for it in record.solutions}

    def each_problem_has_its_own_fixes_edits_and_votes(self):
        for problem in PROBLEMS:
            record, root = self.kb.get(self.ids[problem]), self.root(problem)
            expected = [(it.shown, len(it.voters)) for it in self.fixes if it.shown and self.root(it.problem) == root]
            assert sorted((it.text, it.helped) for it in record.solutions) == sorted(expected)
            assert record.errors[0] == error_of(root) and error_of(problem) in record.errors


ANY = range(20)
STEPS = [  # each with its weight and the choices for its arguments
    (Team.the_source_changes_a_fix, 5, PROBLEMS, range(len(ADVICE)), ["has_typo", "is_in_source"]),
    (Team.the_source_moves_a_problem, 3, PROBLEMS),
    (Team.an_editor_changes_a_fix, 5, PROBLEMS, ANY, [True, False, False]),
    (Team.an_editor_adds_a_fix, 1, PROBLEMS),
    (Team.an_editor_merges, 2, PROBLEMS, PROBLEMS),
    (Team.someone_votes_or_withdraws, 3, PROBLEMS, ANY, ["ada", "bob"]),
    (Team.an_editor_undoes, 4, ANY),
    (Team.an_export_is_read_back, 1, [True, False]),
    (Team.the_records_are_normalised_again, 0.5),
]


@pytest.mark.parametrize("seed", range(3))  # widen this after a change to the store
def test_no_fix_edit_or_vote_vanishes_or_moves(words_kb, empty_folder, seed):
    team, chance = Team(words_kb, empty_folder), random.Random(seed)
    for step, _, *choices in chance.choices(STEPS, [step[1] for step in STEPS], k=50):
        arguments = list(map(chance.choice, choices))
        print(step.__name__, arguments)  # shown if it fails
        step(team, *arguments)
        team.each_problem_has_its_own_fixes_edits_and_votes()
    assert words_kb.check() == []
