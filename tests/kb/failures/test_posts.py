import pytest

from fixbase.kb.failures import errors_in_post, find_failures
from fixbase.kb.failures.guessing import presented_as_error

ERROR = "TypeError: cart_total() takes 1 argument"


@pytest.mark.parametrize(
    "post",
    [
        "This gives the error:\n\n```text\n{}\n```\n\nWhat am I missing?",
        "It stops here:\n\n    {}\n\nThanks.",
        "The log ends in\n\n> {}\n\nand nothing else.",
        "Since the upgrade I see `{}` on every start.",
        "When I save, it throws {} even though the call is the same.",
        "Running it produces the following error: {}",
        "Steps are below.\n{{code}}{}{{code}}",
        "```python\ncart_total(1, 2)  # {}\n```",
        "我收到以下错误：\n{}\n请问怎么办？",
    ],
)
def test_an_error_is_found_wherever_it_is_quoted(post):
    assert errors_in_post(post.format(ERROR)) == [ERROR]


def test_markdown_escapes_are_undone():
    assert errors_in_post("It fails.\n\n" + ERROR.replace("_", "\\_")) == [ERROR]


@pytest.mark.parametrize("message", ["Warning: headers were sent early", "queue depth went past the high mark"])
def test_what_the_asker_points_at_counts(message):
    assert errors_in_post(f"The page is blank and the log says:\n\n```\n{message}\n```") == [message]


@pytest.mark.parametrize(
    "post",
    [
        "How do I catch it?\n\n```python\ntry:\n    run()\nexcept ValueError:\n    print('Error: cannot run')\n```",
        "```js\nif (!a) throw new Error('not found');\n$.ajax({\n  error: function (e) {},\n});\n```",
        "I cannot decide between two designs. My error handling is simple.",
        "```yaml\nname: shop front\nrestart: on failure\n```",
    ],
)
def test_source_and_prose_are_no_errors(post):
    assert errors_in_post(post) == []


def test_a_post_and_a_paste_are_cut_alike():
    output = (
        "$ cargo build\nerror[E0425]: cannot find value `n`\n --> a.rs:2:5\n  |\n2 |     n\n  |     ^\n  = note: see x"
    )
    post = f"It will not build:\n\n```\n{output}\n\nerror: aborting due to previous error\n```"
    assert errors_in_post(post) == [find_failures(output)[0].text]


@pytest.mark.parametrize(
    ("post", "message"),
    [
        ("It is stuck, with this in the syslog:\n\n```\n{}\n```", "umount: /srv/media: target is busy."),
        ("Since Monday the replica reports\n{}", "The log begins at a point that is too recent to apply."),
        ("Every page shows {}. Other browsers work.", "SEC_ERROR_UNKNOWN_ISSUER"),
        ("Each time I update I see {}. I have rebooted.", "Error 0x80070002"),
        ('After the swap I only get "{}".', "Reboot and Select proper Boot device"),
        ("构建到一半就失败,控制台显示:\n\n{}\n\n怎么办?", "Expiring Daemon because heap space is exhausted"),
    ],
)
def test_a_message_is_known_by_how_it_is_presented(post, message):
    assert presented_as_error(post.format(message)) == message


@pytest.mark.parametrize(
    "post",
    [
        "How do I sort these? The script prints:\n\n```\napples and pears and plums\n```",
        "It fails. Here is my code:\n\n```\nfor row in rows do something\nend\n```",
        "The build is broken.\n\n## Actual result\n\nThe button moves up and down.",
        'I want a label that shows "Welcome back to the shop".',
    ],
)
def test_code_and_wanted_output_are_not_presented_as_errors(post):
    assert presented_as_error(post) is None
