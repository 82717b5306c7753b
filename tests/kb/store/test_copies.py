from itertools import permutations

import pytest

from fixbase.kb.records import Record, Solution, Translation
from fixbase.kb.store.copies import are_copies, copy_keys, merge_copies

ERROR = "Error: the bucket policy is not valid for this region"
CODE = """```
resource "bucket" "ledger" {
  name   = "ledger-archive"
  region = var.home_region
  policy = file("ledger/policy.json")
  labels = { team = "billing", tier = "cold" }
}
```"""
PROBLEM = (
    f"I moved our archive to another region and now every apply stops halfway through.\n\n{CODE}\n\n```\n{ERROR}\n```"
)
CHINESE = f"我把存档移到了另一个区域，现在每次应用都中途停止。\n\n{CODE}\n\n```\n{ERROR}\n```"
FIX = "Name the region in the policy too:\n\n```\npolicy = templatefile(path, { region = var.home_region })\n```"

ORIGINAL = Record(
    id="stackoverflow.com:7",
    url="https://stackoverflow.com/questions/7/apply-stops",
    source="stackoverflow.com",
    title="Apply stops after moving a bucket",
    problem=PROBLEM,
    errors=[ERROR],
    solutions=[Solution(id="1", text=FIX, score=5, accepted=True)],
)


def variant(name, **fields):
    return ORIGINAL.model_copy(update={"id": f"{name}:1", "source": name, "url": None, "solutions": []} | fields)


BILINGUAL = variant(
    "bilingual", translations=[Translation(language="zh", title="移动存储桶后应用停止", problem=CHINESE)]
)
TRANSLATED = variant(
    "translated",
    language="zh",
    title="移动存储桶后应用停止",
    problem=CHINESE,
    solutions=[Solution(id="1", text=FIX.replace("Name the region in the policy too", "在策略中也写明区域"))],
)
SCRAPED = variant(
    "scraped",
    title="Apply stops after moving a bucket?",
    problem=PROBLEM.replace("```\n", "").replace("```", ""),
    solutions=[Solution(id="1", text=FIX.replace("```", "")), Solution(id="1", text="Create the bucket anew.")],
)


@pytest.mark.parametrize(
    "copy",
    [BILINGUAL, TRANSLATED, SCRAPED, variant("short", url="http://www.stackoverflow.com/q/7?utm_source=x", problem="")],
)
def test_copies_are_found(copy):
    assert set(copy_keys(copy)) & set(copy_keys(ORIGINAL))
    assert are_copies(copy, ORIGINAL)
    assert are_copies(ORIGINAL, copy)


@pytest.mark.parametrize(
    "other",
    [
        variant("same-site", url="https://stackoverflow.com/questions/8/apply-stops"),
        variant("same-source", source="stackoverflow.com"),
        variant("same-text", collection="private"),
        variant(
            "same-error",
            title="Policy refused",
            problem=f"Our nightly job began to fail last week.\n\n```\n{ERROR}\n```",
        ),
        variant(
            "same-title",
            problem=f"My colleague renamed a module, and since then nothing gets created at all.\n\n{CODE}",
        ),
        variant("sibling", problem=PROBLEM.replace("policy is", "name is"), errors=[ERROR.replace("policy", "name")]),
        variant("other-language", language="zh", title="策略无效", problem=f"每晚的任务失败了。\n\n```\n{ERROR}\n```"),
    ],
    ids=lambda record: record.id,
)
def test_different_questions_stay_apart(other):
    assert not are_copies(other, ORIGINAL)
    assert not are_copies(ORIGINAL, other)


def test_a_shared_template_is_not_enough():
    template = (
        "### What happened when you ran the command\n\n{}\n\n### What did you expect to happen instead of that\n\n{}"
    )
    a = variant("a", title="Bug report", errors=[], problem=template.format("It hangs on exit.", "A clean exit."))
    b = variant("b", title="Bug report", errors=[], problem=template.format("Colours are wrong.", "Green text."))
    assert not are_copies(a, b)


def test_unanswered_mirror_gains_the_answers():
    merged = merge_copies([BILINGUAL, ORIGINAL])
    assert (merged.id, merged.aliases, merged.problem) == (ORIGINAL.id, [BILINGUAL.id], PROBLEM)
    assert merged.solutions == ORIGINAL.solutions
    assert merged.translations == BILINGUAL.translations


def test_merging_is_the_same_in_any_order_and_changes_no_input():
    records = [ORIGINAL, BILINGUAL, TRANSLATED, SCRAPED]
    before = [record.model_copy(deep=True) for record in records]
    merged = merge_copies(records)
    assert all(merge_copies(order) == merged for order in permutations(records))
    assert records == before
    assert [solution.text for solution in merged.solutions] == [FIX, "Create the bucket anew."]
    assert [translation.language for translation in merged.solutions[0].translations] == ["zh"]
    assert len({solution.id for solution in merged.solutions}) == 2


def test_what_a_team_wrote_is_never_a_copy():
    assert not are_copies(variant("ours", team="fix", url=ORIGINAL.url), ORIGINAL)


@pytest.mark.parametrize("command", ["`deploy --to {}`", "deploy --to={}", "\n\n```\ndeploy {}\n```"])
def test_solutions_that_differ_in_a_command_are_different(command):
    text = f"Tell the channel what you are about to do, wait for the nightly job to end, and then run {command}"
    a, b = (variant(name, solutions=[Solution(id="1", text=text.format(name))]) for name in ("staging", "production"))
    assert not are_copies(a, b)
    assert len(merge_copies([a, b]).solutions) == 2


def test_one_record_comes_back():
    assert merge_copies([ORIGINAL]) == ORIGINAL
