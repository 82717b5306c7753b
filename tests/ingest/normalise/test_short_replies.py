import pytest

from fixbase.ingest.normalise import normalise
from fixbase.ingest.normalise.mood import is_instruction
from fixbase.ingest.threads import Answer, Thread

QUESTIONS = {
    "en": "I get this when I start the app.",
    "de": "Ich habe das Problem und ich weiß nicht wie.",
    "zh": "服务启动不了。",
}


def offered(text, *, kind, author, language="en"):
    answers = [Answer(body="Run this:\n\n```\ntin --reset\n```", author="ann"), Answer(body=text, author=author)]
    thread = Thread(id="x:1", body=QUESTIONS[language], format="markdown", kind=kind, author="asker", answers=answers)
    return any(text in solution.text for solution in normalise(thread).solutions)


@pytest.mark.parametrize("kind", ["qa", "forum"])
@pytest.mark.parametrize(
    ("author", "text"),
    [
        ("bo", "You could run lsof on the mount and close the shell that holds it."),
        ("bo", "I switched the remote to SSH instead, and that avoids it too."),
        ("bo", "I ran into the same thing and had to reinstall the driver."),
        ("asker", "It was the antivirus. Excluding the build folder fixed it."),
    ],
)
def test_a_few_words_that_name_a_change_are_a_fix(kind, author, text):
    assert offered(text, kind=kind, author=author)


@pytest.mark.parametrize("kind", ["qa", "forum"])
@pytest.mark.parametrize(
    ("author", "language", "text"),
    [
        ("asker", "de", "Das hat bei mir funktioniert, danke."),
        ("asker", "zh", "可以連了，謝謝！"),
        ("asker", "en", "Yes, it is enabled."),
        ("bo", "en", "This should be the accepted answer."),
    ],
)
def test_thanks_and_remarks_are_no_fix(kind, author, language, text):
    assert not offered(text, kind=kind, author=author, language=language)


@pytest.mark.parametrize(
    "sentence", ["Hand it a new array", "Откатитесь на старую версию", "Nehmen Sie den Schlüssel", "Pinning tin helps"]
)
def test_an_instruction_is_known_by_its_grammar(sentence):
    assert is_instruction(sentence)


@pytest.mark.parametrize("sentence", ["Tried the other cable", "After the reboot", "Ошибка на сайте", "Haben Sie Logs"])
def test_other_sentences_are_no_instructions(sentence):
    assert not is_instruction(sentence)
