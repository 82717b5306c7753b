import json

import pytest

from fixbase.ingest.normalise import normalise, normalise_all
from fixbase.ingest.normalise.sites import kind_of
from fixbase.ingest.threads import Answer, Thread, dump_thread
from fixbase.ingest.workers.preparing import Job, prepare
from fixbase.kb.store.codec import unpack

QUESTION = "After the update the service does not start, and I have no idea why it is like that."
FIX = "Another server holds the port. Stop it with `systemctl stop apache2` and start again."


def record(*answers, body=QUESTION, **fields):
    fields = {"kind": "forum", "format": "markdown", "title": "Service is down"} | fields
    replies = [Answer(body=answer, by_asker=False) if isinstance(answer, str) else answer for answer in answers]
    return normalise(Thread(id="test:1", body=body, answers=replies, **fields))


def asker(body, **fields):
    return Answer(body=body, by_asker=True, **fields)


def fixes(record):
    return [solution.text for solution in record.solutions]


@pytest.mark.parametrize(
    "reply",
    [
        "Same here on two laptops.",
        "+1",
        "Any update on this?",
        "Which version are you on?",
        "Please post the full log.",
        "Welcome to the forum, @ana!",
        "Thanks, this saved me hours.",
        "/assign @ana",
        "cc @ana",
        "[deleted]",
        "That did not work for me.",
        "This topic was automatically closed 30 days after the last reply.",
        Answer(body="Run the checks again with a comment.", author="checks[bot]"),
    ],
)
def test_talk_is_not_a_fix(reply):
    assert fixes(record(FIX, reply)) == [FIX]


@pytest.mark.parametrize(
    ("language", "question", "fix", "talk"),
    [
        (
            "de",
            "Der Dienst startet nicht und ich weiß nicht warum.",
            "Du musst den Port freigeben.",
            "Habe das gleiche Problem.",
        ),
        (
            "fr",
            "Le service ne démarre pas et je ne sais pas pourquoi.",
            "Il faut libérer le port.",
            "Même souci chez moi.",
        ),
        (
            "es",
            "El servicio no arranca y no sé por qué es.",
            "Tienes que liberar el puerto.",
            "Me pasa lo mismo con el mío.",
        ),
        (
            "pt",
            "O serviço não inicia e eu não sei o motivo.",
            "Você precisa liberar a porta.",
            "Estou com o mesmo problema.",
        ),
        (
            "it",
            "Il servizio non parte e non capisco il motivo.",
            "Devi liberare la porta.",
            "Ho lo stesso problema da ieri.",
        ),
        (
            "ru",
            "Сервис не запускается после обновления.",
            "Нужно освободить порт.",
            "У меня такая же ошибка, подпишусь.",
        ),
        ("ja", "更新してからサービスが起動しません。", "ポートを解放してください。", "私も同じ問題で困っています。"),
        ("zh", "升级以后服务起不来了。", "把端口释放掉就好了。", "我也遇到了，楼主解决了吗"),
        ("ko", "업데이트 후에 서비스가 시작되지 않습니다.", "포트를 비워 보세요.", "저도 같은 문제가 있습니다."),
        ("he", "השירות לא עולה אחרי העדכון.", "צריך לשחרר את הפורט.", "גם לי יש את אותה בעיה מאתמול."),
    ],
)
def test_other_languages(language, question, fix, talk):
    made = record(talk, fix, body=question, title="nginx")
    assert (made.language, fixes(made)) == (language, [fix])


@pytest.mark.parametrize(
    "reply",
    [
        "I had the same error, delete the lock file and it starts.",
        "Had this too. Clearing /var/cache fixed it.",
        "The unit starts before the network is up.",
        "Have you tried starting it with `--no-ipv6`?",
    ],
)
def test_fixes_in_disguise(reply):
    assert fixes(record(reply)) == [reply]


def test_follow_ups_join_the_problem():
    made = record(asker("It only happens on the second boot of the day."), FIX, asker("Thank you!"))
    assert made.problem == f"{QUESTION}\n\n---\n\nIt only happens on the second boot of the day."
    assert fixes(made) == [FIX]
    assert not made.solutions[0].confirmed


def test_order_is_acceptance_confirmation_votes():
    made = record(
        Answer(id="few", body="Try a reboot first.", score=1),
        Answer(id="many", body="Reinstall the package.", score=40),
        Answer(id="confirmed", body=FIX, score=2),
        asker("That worked, thanks!", reply_to="confirmed"),
        Answer(id="accepted", body="Change the port.", score=0, accepted=True),
    )
    assert [solution.id for solution in made.solutions] == ["accepted", "confirmed", "many", "few"]


def test_confirmation_finds_the_post_it_echoes():
    made = record(
        "Raise the timeout in the unit file.", FIX, asker("Confirmed, the longer timeout in the unit fixes it.")
    )
    assert [solution.confirmed for solution in made.solutions] == [True, False]
    assert "timeout" in made.solutions[0].text


@pytest.mark.parametrize("reply", ["I will see if that works tomorrow.", "Does that work now?"])
def test_no_confirmation(reply):
    assert not record(FIX, asker(reply)).solutions[0].confirmed


def test_what_the_asker_tried_in_vain_is_not_offered():
    made = record("Try a reboot first.", asker("That didn't work."), FIX)
    assert fixes(made) == [FIX]


def test_self_answer_comes_first():
    own = "Figured it out: the config file had a stray semicolon."
    made = record("Try a reboot first.", asker(own))
    assert fixes(made) == [own, "Try a reboot first."]
    assert made.solutions[0].confirmed


def test_solved_without_saying_how_is_no_fix():
    assert fixes(record(asker("Never mind, I fixed it."))) == []


@pytest.mark.parametrize(
    "edit", ["EDIT: I solved it by removing the stale pid file.", "## Solution\n\nThe stale pid file has to go first."]
)
def test_fix_edited_into_the_question(edit):
    made = record(body=f"{QUESTION}\n\n{edit}")
    assert (made.problem, fixes(made)) == (QUESTION, [edit])


def test_other_edits_stay_in_the_question():
    body = f"{QUESTION}\n\nEDIT: I tried removing the pid file, but it still fails."
    assert (record(body=body).problem, fixes(record(body=body))) == (body, [])


def test_trackers_ask_more_of_a_fix():
    workaround, release = "As a workaround, start it with the old flag set.", "Fixed in 2.4.1."
    made = record(
        "The scheduler takes the lock twice on this path.",
        "We should probably use a queue instead.",
        "Steps to reproduce:\n\n1. Run `start`",
        "PR: https://github.com/acme/svc/pull/9",
        release,
        workaround,
        kind=None,
        url="https://github.com/acme/svc/issues/7",
    )
    assert fixes(made) == [workaround, release]


@pytest.mark.parametrize("site", ["forum.example.com", "forum.gitlab.com", "jira.example.com"])
def test_a_declared_kind_wins_over_the_address(site):
    reply = "We could take the lock in the planner instead."
    assert fixes(record(reply, site=site, kind="qa")) == [reply]
    assert fixes(record(reply, site=site, kind="tracker")) == []
    assert kind_of(Thread(title="x", site=site, kind="forum")) == "forum"


def test_answers_on_a_question_site_need_no_cue():
    made = record(
        "`ss -ltnp`",
        "I restart it nightly.",
        "Same problem here, any luck?",
        "等待大神答复",
        kind=None,
        site="serverfault.com",
    )
    assert fixes(made) == ["`ss -ltnp`", "I restart it nightly."]
    assert made.licence == "CC BY-SA"


def test_quotes_greetings_and_signatures_go():
    quote = "On 3 May 2024, Ana wrote:\n\n> the service does not start"
    reply = f"Hi Ana,\n\n{quote}\n\n{FIX}\n\nCheers,\nBo\n\nSent from my phone"
    assert fixes(record(reply)) == [FIX]


def test_a_quote_from_elsewhere_stays():
    reply = "Read the manual on this.\n\n> Ports below 1024 need root."
    assert fixes(record(reply)) == [reply]


def test_a_line_under_each_post_of_an_author_is_a_signature():
    posts = [Answer(body=f"{text}\nNever trust a clock.", author="bo") for text in ("Post the log.", FIX)]
    assert fixes(record(*posts)) == [FIX]


def test_a_quote_may_be_the_only_copy_of_the_question():
    made = record(f"Ana wrote:\n\n> {QUESTION}\n\n{FIX}", body="")
    assert (made.problem, fixes(made)) == (QUESTION, [FIX])


def standings(record):
    return [solution.standing for solution in record.solutions]


@pytest.mark.parametrize(
    ("replies", "expected"),
    [
        ([FIX], ["fix"]),
        (["Have you tried another port?"], ["suggestion"]),
        (["Did you open the port?", asker("That was it, thank you!")], ["fix"]),
        (["Fixed by https://github.com/acme/svc/pull/31"], ["pointer"]),
        (["Have you tried another port?", FIX], ["fix", "suggestion"]),
        ([Answer(body="Have you tried another port?", accepted=True)], ["fix"]),
    ],
)
def test_standing(replies, expected):
    assert standings(record(*replies)) == expected


def test_a_question_that_the_asker_answers_with_yes_is_not_offered():
    assert fixes(record("Did you enable the unit?", asker("Yes, it is enabled."), FIX)) == [FIX]


def test_a_fix_that_helped_another_reader_leads_the_askers_own():
    own, advice = "Got it working with the older kernel.", "Try setting the socket path to /run/svc."
    made = record(asker(own), "Same here, any ideas?", advice, "The socket path did the trick, thanks!")
    assert (fixes(made), standings(made)) == ([advice, own], ["fix", "fix"])


def test_an_answer_that_was_voted_down_is_a_suggestion():
    answers = Answer(body="Disable the firewall.", score=-2), Answer(body=FIX, score=5)
    assert standings(record(*answers, kind="qa")) == ["fix", "suggestion"]


@pytest.mark.parametrize(
    "closing", ["Swapped the cable.", "The quota was used up, raised it. Closing.", "Mailbox recreated, please retry."]
)
def test_the_closing_comment_of_a_fixed_ticket_is_its_fix(closing):
    comments = "Looking at it.", closing, asker("Works again, thanks!"), "Closing as fixed."
    made = record(*comments, kind="ticket", resolution="Fixed")
    assert (fixes(made), standings(made)) == ([closing], ["fix"])


@pytest.mark.parametrize("resolution", ["Done", "Won't Do", "Duplicate", "Not solved"])
def test_other_resolutions_make_no_fix(resolution):
    assert fixes(record("We are retiring this service next month.", kind="ticket", resolution=resolution)) == []


@pytest.mark.parametrize("rule", ["--", "________________"])
@pytest.mark.parametrize("fields", [{"kind": "qa"}, {"kind": "ticket"}, {"kind": None, "team": "fix"}])
def test_a_rule_in_a_form_or_cell_starts_no_signature(rule, fields):
    text = f"Stop the worker.\n{rule}\nThen empty its queue."
    made = record(Answer(body=text, accepted=True), body=text, **fields)
    assert made.problem == made.solutions[0].text == text


def test_a_mail_loses_its_signature():
    assert fixes(record(f"{FIX}\n--\nBo Lind\nPlatform team, room 4")) == [FIX]


def test_what_a_team_wrote_stays_whole():
    answers = ["Hi all,\n\nIs the VPN on?\n\nThanks", "Same here."]
    made = record(*answers, kind="qa", team="fix")
    assert (fixes(made), standings(made)) == (answers, ["fix", "fix"])


def test_a_record_does_not_depend_on_its_batch():
    stories = [[FIX, asker("That worked!")], ["Any news?"], [], ["Maybe the disk is full?", "Which version?", FIX]]
    threads = [Thread(id=f"t:{n}", title="Down", kind="forum", answers=posts) for n, posts in enumerate(stories)]
    assert normalise_all(threads) == list(map(normalise, threads))


def test_a_tracker_that_the_first_release_stored_as_a_forum_is_a_tracker_again():
    issue = Thread(id="t:1", title="Down", kind="forum", url="https://github.com/acme/svc/issues/7")
    topic = Thread(id="t:2", title="Down", kind="forum", url="https://forum.gitlab.com/t/7")
    entries = prepare([Job(dump_thread(thread), "default", "digest", version=1) for thread in (issue, topic)])
    assert [json.loads(unpack(entry.thread))["kind"] for entry in entries] == ["tracker", "forum"]


@pytest.mark.parametrize("kind", ["forum", "tracker"])
def test_a_fix_that_is_announced_but_not_named_is_a_pointer(kind):
    assert [s.standing for s in record("This has been fixed.", kind=kind).solutions] == ["pointer"]
    assert [s.standing for s in record("This has been fixed in 2.4.1.", kind=kind).solutions] == ["fix"]
    assert fixes(record(FIX, "This has been fixed.", kind=kind)) == [FIX]


@pytest.mark.parametrize(
    "chat",
    [
        "Thank you for naming the package at last. The form has a field for that, right at the top of the page.",
        "I have never met this one on our machines. The whole thing is a mystery, and a good read over coffee.",
    ],
)
def test_chat_just_before_the_askers_success_is_not_offered(chat):
    assert fixes(record(FIX, chat, asker("It works now, thanks!"))) == [FIX]


def test_a_language_without_cue_phrases_keeps_its_answer():
    answer = "Porten är upptagen. Stoppa den andra servern och starta om tjänsten."
    made = record(answer, "Tack!", title="", body="Efter uppdateringen startar tjänsten inte och jag vet inte varför.")
    assert (made.language, fixes(made)) == ("sv", [answer])
