import html
import json
from email.message import EmailMessage

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fixbase.ingest.files.walk import read_file
from fixbase.ingest.inputs import InputFile, ReadOptions
from fixbase.ingest.readers import html_page
from fixbase.ingest.services.discourse import reader as discourse_json
from fixbase.ingest.threads import Notice, Skipped, Thread

TITLE = "Pump daemon exits at start"
QUESTION = "Since the upgrade the pump daemon exits at once, and the log only says that the socket is busy."
FIX = "An old copy still holds the socket. Stop it, delete the stale lock file, and start the daemon again."
THANKS = "That did it, and the pump has been running all night without any trouble."
POSTS = [(1, "maple", QUESTION), (2, "birch", FIX), (3, "maple", THANKS)]
CHROME = '<nav><a href="/">Home</a></nav><div class="menu"><a href="/faq">FAQ</a> <a href="/login">Log in</a></div>'
FOOTER = "<div class='legal'>Everything on this site belongs to those who wrote it, and comes with no warranty.</div>"


def read(body, head="", url="https://forum.example.org/viewtopic.php?t=77&amp;sid=abc"):
    canonical = f'<link rel="canonical" href="{url}">' if url else ""
    page = f"<!DOCTYPE html><html><head><title>{TITLE} - Garden Forum</title>{canonical}{head}</head><body>{body}"
    file = InputFile.from_bytes(page.encode(), "page.html")
    assert html_page.recognises(file)
    return list(html_page.read(file, ReadOptions()))


def json_ld(value):
    return f'<script type="application/ld+json">{json.dumps(value)}</script>'


LAYOUTS = {
    "one table a post": """<table id="post{n}"><tr><td class="head">03-04-2021, 10:1{n}</td></tr><tr>
        <td class="left"><a class="big" href="member.php?u={who}">{who}</a><div>Posts: 1{n}</div></td>
        <td class="right"><div id="words_{n}">{text}</div><div>____<br>Sent from my shed</div></td></tr></table>""",
    "byline in the row before": """<tr><td><a href="profile.php?id={who}">{who}</a> 2021-03-04 10:1{n}</td></tr>
        <tr><td class="c7">{text}</td></tr>""",
    "meaningless class names": """<div class="x1"><div class="x2"><a href="/user/{who}">{who}</a>
        <span>{n} days ago</span></div><div class="x3 x4"><p>{text}</p></div>
        <div class="x5"><a href="#">Reply</a><a href="#">Share</a></div></div>""",
    "signature inside the body": """<article><b class="username">{who}</b><time datetime="2021-03-04T10:1{n}"></time>
        <div class="postBody">{text}<div class="userSignature">Sent from my shed, where the seedlings grow tall</div>
        </div></article>""",
    "byline inside the body": """<div class="said"><p>{text}</p><span class="by">- <a href="/user/{who}">{who}</a>
        <abbr>May 0{n}, 2021</abbr></span><div class="tools"><a href="#">Flag</a></div></div>""",
    "no classes": """<section><header><a href="/members/{who}">{who}</a> wrote on 4 March 2021</header>
        <div><p>{text}</p></div></section>""",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_posts_are_found_by_what_repeats(layout):
    posts = "".join(LAYOUTS[layout].format(n=n, who=who, text=text) for n, who, text in POSTS)
    posts = f"<table>{posts}</table>" if posts.startswith("<tr") else posts
    (thread,) = read(f"<h1>Garden Forum</h1>{CHROME}<h2>{TITLE}</h2><div>{posts}</div>{FOOTER}")
    assert (thread.id, thread.title, thread.kind, thread.author) == ("forum.example.org:77", TITLE, "forum", "maple")
    bodies = [post.body.removeprefix("<p>").removesuffix("</p>") for post in [thread, *thread.answers]]
    assert bodies == [QUESTION, FIX, THANKS]
    assert [(answer.author, answer.by_asker) for answer in thread.answers] == [("birch", False), ("maple", True)]


def test_a_question_marked_up_unlike_its_answers_and_comments_left_out():
    answer = """<div class="answer {mark}"><span class="vote-count">{votes}</span><div class="words"><p>{text}</p></div>
        <a href="/users/{who}">{who}</a><button>Accept answer</button>
        <div class="comment"><p>A remark on the side that is no answer at all, {who}.</p>
        <a href="/users/x">elm</a></div></div>"""
    answers = answer.format(mark="", votes=1, text=THANKS, who="oak")
    answers += answer.format(mark="accepted-answer", votes=7, text=FIX, who="birch")
    thread, notice = read(
        f'<h1>{TITLE}</h1><div><div class="ask">{QUESTION}</div><a href="/users/maple">maple</a></div>{answers}'
    )
    assert (thread.body, thread.author, thread.kind) == (QUESTION, "maple", "qa")
    assert [(it.author, it.score, it.accepted) for it in thread.answers] == [("oak", 1, False), ("birch", 7, True)]
    assert "left out (2)" in notice.message


REPLY = (
    """<div class="reply"><a href="/u/{who}">{who}</a> <i>4 Mar @ 1:1{n}pm</i><div class="words">{text}</div></div>"""
)
OPENINGS = {
    "own markup": f"""<div class="op"><a class="op_author" href="/id/7">maple</a> <i>4 Mar @ 1:10pm</i>
        <div class="topic">{TITLE}</div><div class="story">{QUESTION}</div></div>""",
    "under a notice": f"""<h1>{TITLE}</h1><div><p class="summary">This topic has 2 replies, and was last updated by
        <a href="/u/maple">maple</a> <a href="#3">2 days ago</a>.</p></div>
        {REPLY.format(n=1, who="maple", text=QUESTION)}""",
    "under the rules": f"""<h1>{TITLE}</h1><div class="rules">Read the pinned topics before you post a question.</div>
        {REPLY.format(n=1, who="maple", text=QUESTION)}""",
}


@pytest.mark.parametrize("opening", OPENINGS)
@pytest.mark.parametrize("replies", [[FIX], ["Stop the old copy first, then start it.", "Works!"]])
def test_the_opening_post_is_found(opening, replies):
    posts = "".join(REPLY.format(n=n, who=f"user{n}", text=text) for n, text in enumerate(replies))
    (thread,) = read(f"{CHROME}<div>{OPENINGS[opening]}{posts}</div>{FOOTER}")
    assert (thread.title, thread.author, thread.body) == (TITLE, "maple", QUESTION)
    assert [answer.body for answer in thread.answers] == replies


@pytest.mark.parametrize(("heading", "name"), [("", "answer"), ("<h2>2 replies</h2>", "reply")])
def test_a_question_may_be_only_a_title(heading, name):
    texts = [FIX, "Try another socket path in the settings file."]
    posts = "".join(REPLY.replace("reply", name).format(n=n, who=f"u{n}", text=text) for n, text in enumerate(texts))
    (thread,) = read(f"<h1>{TITLE}</h1>{heading}{posts}")
    assert (thread.body, [answer.body for answer in thread.answers]) == ("", texts)


def test_panels_subjects_and_stock_lines_stay_outside_and_plain_links_name_authors():
    post = """<div class="box"><div class="whole"><dl><dt><a href="/{who}">{who}</a></dt><dd>Joined: 2019-01-0{n}</dd>
        <dd>Posts: 1{n} Likes: {n}4 Rank: gardener</dd></dl><div><h3>Re: {title}</h3><div class="words">{text}</div>
        <div class="signature words">Sent from my shed, where the seedlings grow tall</div></div></div>
        <div class="more"><p>Please <a href="/login">log in</a> to join the conversation.</p></div> 10:1{n}</div>"""
    (thread,) = read("".join(post.format(n=n, who=who, text=text, title=TITLE) for n, who, text in POSTS))
    assert [(it.author, it.body) for it in [thread, *thread.answers]] == [post[1:] for post in POSTS]


def test_the_page_overrules_json_ld_that_names_a_replier_as_the_asker():
    posts = "".join(LAYOUTS["no classes"].format(who=who, text=text) for _, who, text in POSTS)
    (thread,) = read(posts, json_ld({"@type": "DiscussionForumPosting", "headline": TITLE, "author": "birch"}))
    assert [answer.by_asker for answer in thread.answers] == [False, True]


@pytest.mark.parametrize(
    ("text", "body"),
    [
        ("&lt;p&gt;Stop &amp;lt;it&amp;gt;&lt;/p&gt;", "<p>Stop &lt;it&gt;</p>"),
        ("Stop it.&amp;lt;br&amp;gt;Start it.", "Stop it.<br>Start it."),
        ("Put a &lt;br&gt; after &lt;b&gt;it&lt;/b&gt;", "<p>Put a &lt;br&gt; after &lt;b&gt;it&lt;/b&gt;</p>"),
    ],
)
def test_escaped_markup_is_markup_but_a_mentioned_tag_is_text(text, body):
    (thread,) = read("", json_ld({"@type": "Question", "name": TITLE, "suggestedAnswer": {"text": text}}))
    assert thread.answers[0].body == body


@pytest.mark.parametrize(("name", "transfer"), [("page.mhtml", "quoted-printable"), ("stdin", "base64")])
def test_a_page_saved_as_one_file(name, transfer):
    posts = "".join(LAYOUTS["no classes"].format(who=who, text=f"{text} Café") for _, who, text in POSTS)
    archive = EmailMessage()
    archive["Snapshot-Content-Location"] = "https://forum.example.org/t/77"
    archive.add_related(f"<html><title>{TITLE}</title>{posts}", subtype="html", charset="cp1252", cte=transfer)
    archive.add_related(bytes(range(256)), "image", "png")
    (thread,) = read_file(InputFile.from_bytes(archive.as_bytes(), name))
    assert (thread.id, thread.answers[0].body) == ("forum.example.org:77", f"<p>{FIX} Café</p>")


def test_nested_replies_know_their_parent():
    post = """<div class="node" id="c{n}"><a href="/u/{who}">{who}</a>
        <div class="md"><p>{text}</p></div><div>{inner}</div></div>"""
    inner = post.format(n=3, who="maple", text=THANKS, inner="")
    posts = post.format(n=1, who="maple", text=QUESTION, inner="") + post.format(
        n=2, who="birch", text=FIX, inner=inner
    )
    (thread,) = read(f"<h1>{TITLE}</h1>{posts}")
    assert [(it.id, it.author, it.reply_to) for it in thread.answers] == [("c2", "birch", None), ("c3", "maple", "c2")]


def test_code_keeps_its_spacing_and_links_become_absolute():
    code = '<pre><code><span class="sig">if a &lt; b:</span>\n\treturn  1\n</code></pre>'
    texts = [QUESTION + code, FIX + '<a href="/wiki/lock">More</a><script>track()</script>']
    layout = LAYOUTS["meaningless class names"].replace("<p>{text}</p>", "{text}")
    (thread,) = read("".join(layout.format(n=n, who=f"user{n}", text=text) for n, text in enumerate(texts)))
    assert thread.body == QUESTION + code
    assert thread.answers[0].body == FIX + '<a href="https://forum.example.org/wiki/lock">More</a>'


def test_a_later_page_does_not_replace_the_first():
    posts = "".join(LAYOUTS["no classes"].format(who=who, text=text) for _, who, text in POSTS)
    thread, notice = read(posts, url="https://forum.example.org/threads/pump.77/page-2")
    assert thread.id == "forum.example.org:77/page-2"
    assert isinstance(notice, Notice)


def test_a_list_of_topics_is_not_a_thread():
    row = """<div class="row"><a href="/t/{0}">Why does pump number {0} keep on stopping?</a>
        <a href="/u/a">maple</a> 10:1{0}</div>"""
    items = read(CHROME + "".join(map(row.format, range(9))) + FOOTER, url="https://forum.example.org/")
    assert not any(isinstance(item, Thread) and item.answers for item in items)


def test_json_ld_in_a_graph_with_plain_text():
    fix = {"@type": "Answer", "text": "Use a < b &amp; stop it", "upvoteCount": "4", "author": {"@id": "#b"}}
    question = {"@type": ["Question"], "name": "A &amp; B", "text": QUESTION, "author": "maple", "answerCount": 2}
    question |= {"acceptedAnswer": [fix], "suggestedAnswer": [fix, {"text": THANKS, "author": {"name": "maple"}}]}
    graph = [{"@id": "#b", "name": "birch", "url": "/people/birch"}, {"@type": "QAPage", "mainEntity": question}]
    (thread,) = read("", json_ld({"@graph": graph}) + '<script type="application/ld+json">{broken</script>')
    first, second = thread.answers
    assert (thread.title, thread.kind, second.by_asker) == ("A & B", "qa", True)
    assert (first.body, first.score, first.accepted) == ("<p>Use a &lt; b &amp; stop it</p>", 4, True)
    assert (first.author, first.author_url) == ("birch", "https://forum.example.org/people/birch")


def test_shortened_json_ld_lends_its_marks_to_the_posts_on_the_page():
    question = {"@type": "Question", "name": TITLE, "text": QUESTION[:70], "acceptedAnswer": {"text": FIX[:90]}}
    posts = "".join(LAYOUTS["no classes"].format(who=who, text=text) for _, who, text in POSTS)
    (thread,) = read(posts, json_ld(question))
    assert [(answer.body, answer.accepted) for answer in thread.answers] == [
        (f"<p>{FIX}</p>", True),
        (f"<p>{THANKS}</p>", False),
    ]


def test_microdata_with_nested_comments():
    comment = (
        '<div itemprop="comment" itemscope itemtype="https://schema.org/Comment"><p itemprop="text">{}</p>{}</div>'
    )
    (thread,) = read(
        f"""<div itemscope itemtype="https://schema.org/DiscussionForumPosting"><h1 itemprop="headline">Pump</h1>
        <link itemprop="license" href="https://creativecommons.org/licenses/by-sa/4.0/">
        <div itemprop="articleBody">{QUESTION}</div>{comment.format(FIX, comment.format(THANKS, ""))}</div>"""
    )
    assert (thread.title, thread.body, thread.licence) == ("Pump", QUESTION, "CC BY-SA 4.0")
    assert [(it.body, it.reply_to) for it in thread.answers] == [(FIX, None), (THANKS, thread.answers[0].id)]


def test_stack_exchange():
    card = """<div class="post-signature"><span class="relativetime" title="{}-01-02 03:04:05Z"></span>
        <div class="user-details"><a href="/users/{who}">{who}</a></div></div>"""
    (thread,) = read(
        f"""<div id="question-header"><h1><a>{TITLE} [duplicate]</a></h1></div>
        <div id="question" data-questionid="12" data-score="3"><div class="js-post-body">
        <aside class="post-notice js-post-notice"><a href="/questions/5/other">Answered here</a></aside>{QUESTION}</div>
        <div class="post-taglist"><a class="post-tag">pump</a></div>
        {card.format(2020, who="editor")}{card.format(2015, who="maple")}</div>
        <div id="answer-13" class="answer" itemprop="acceptedAnswer"><b class="js-vote-count">1.2k</b>
        <div class="js-post-body">{FIX}</div>{card.format(2019, who="maple")}</div>""",
        url="https://superuser.com/questions/12/pump",
    )
    assert (thread.id, thread.title, thread.body, thread.tags) == ("superuser.com:12", TITLE, QUESTION, ["pump"])
    assert (thread.author, thread.licence, thread.duplicate_of) == ("maple", "CC BY-SA 3.0", ["superuser.com:5"])
    (answer,) = thread.answers
    assert (answer.url, answer.score, answer.by_asker) == ("https://superuser.com/a/13", 1200, True)
    assert (answer.licence, answer.accepted) == ("CC BY-SA 4.0", False)


def test_a_discourse_page_gives_what_its_json_gives():
    posts = [{"post_number": n, "username": who, "cooked": text} for n, who, text in POSTS]
    topic = {"id": 9, "slug": "pump", "title": TITLE, "post_stream": {"posts": posts}}
    topic["accepted_answer"] = {"post_number": 2}
    expected = discourse_json.to_thread(topic, "https://example.org/forum")
    url = "https://example.org/forum/t/pump/9"
    preloaded = '<div id="data-preloaded" data-preloaded="{}"></div>'
    assert read(preloaded.format(html.escape(json.dumps({"topic_9": json.dumps(topic)}))), url=url) == [expected]

    drawn = """<div class="topic-post"><article id="post_{}"><div class="names"><span class="username">{}</span></div>
        <div class="cooked">{}</div>{}</article></div>"""
    page = "".join(drawn.format(*post, '<span class="accepted-text"></span>' * (post[0] == 2)) for post in POSTS)
    stale = preloaded.format(html.escape(json.dumps({"topic_4": json.dumps(topic | {"id": 4, "title": "Other"})})))
    assert read(f'{stale}<div id="topic-title"><h1>{TITLE}</h1></div>{page}', url=url) == [expected]


def test_a_github_discussion():
    post = """<div id="{}"><div class="timeline-comment {}"><a class="author" href="{}">{}</a>
        <div class="comment-body">{}</div></div></div>"""
    page = f'<span class="js-issue-title">{TITLE}</span>' + post.format("discussion-1", "", "/maple", "maple", QUESTION)
    page += post.format("discussioncomment-7", "timeline-chosen-answer", "/birch", "birch", FIX)
    page += post.format("discussioncomment-8", "", "/apps/tidy", "tidy", "Closing")
    page += f"<form>{post.format('new', '', '/me', 'me', 'Nothing to preview')}</form>"
    (thread,) = read(page, url="https://github.com/garden/pump/discussions/56")
    assert (thread.id, thread.title, thread.body) == ("github.com/garden/pump:56", TITLE, QUESTION)
    assert [(it.id, it.accepted, it.is_bot) for it in thread.answers] == [("7", True, False), ("8", False, True)]


def test_a_github_issue_that_carries_its_comments_as_data():
    events = [{"__typename": "LabeledEvent"}, {"__typename": "IssueComment", "body": FIX, "author": None}]
    issue = {
        "number": 56,
        "title": TITLE,
        "body": QUESTION,
        "frontTimelineItems": {"edges": [{"node": e} for e in events]},
    }
    script = f'<script data-target="react-app.embeddedData">{json.dumps({"payload": [{"issue": issue}]})}</script>'
    (thread,) = read(script, url="https://github.com/garden/pump/issues/56")
    assert (thread.id, thread.format) == ("github.com/garden/pump:56", "markdown")
    assert [answer.body for answer in thread.answers] == [FIX]


def test_an_empty_shell_is_explained():
    (shell,) = read('<div id="app"></div><script>start()</script>')
    assert "save the page from a browser" in shell.reason


def test_text_that_quotes_html_is_not_a_page():
    assert not html_page.recognises(InputFile.from_bytes(b"Why is <html><body> blank?", "question.txt"))


PIECES = [*LAYOUTS.values(), CHROME, QUESTION, "</div>", "<h1>", "\0", '<a href="http://[">', "<frameset>", "<svg>"]
PIECES += [
    '<div id="question"><p class="post-text">',
    '<div class="crawler-post" id="post_1">',
    json_ld({"@type": "Question"}),
]
PIECES += ['<div itemscope itemtype="Question">', '<b itemprop="text name author">', '<i itemprop="text" itemscope>']


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.sampled_from(PIECES), max_size=12))
def test_any_jumble_gives_threads_or_a_reason(pieces):
    items = read("".join(pieces))
    assert isinstance(items[0], Thread | Skipped)


def test_a_page_read_as_plain_text_has_the_limit_of_one():
    [skipped] = read_file(InputFile.from_bytes(b"<html><body><p>" + b"a\n" * 30_000, "page.html"))
    assert "20,000 lines" in skipped.reason
