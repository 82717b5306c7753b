"""Question pages of Stack Exchange sites, in their layouts since about 2013."""

import re

from fixbase.ingest.readers.html_page.page import HtmlPage, Node, attribute, has_class, number_in, select, text_of
from fixbase.ingest.readers.service_json import Item, Json, thread_id
from fixbase.ingest.services.stackexchange.reader import licence_on, site_name
from fixbase.ingest.threads import Answer, Notice, Thread

_BODY = ".js-post-body, .post-text"


def read(page: HtmlPage) -> list[Item]:
    question = page.root.css_first("#question")
    title = text_of(page.root, "#question-header h1 a, h1 a.question-hyperlink")
    if question is None or not title or question.css_first(_BODY) is None:
        return []
    site = site_name(page.url)
    root = (page.url or "").partition("/questions/")[0]
    fields = _post_fields(page, question, site)
    answers = []
    for node in select(page.root, ".answer[id^=answer-]:not(.deleted-answer)"):
        number, post = (node.id or "").removeprefix("answer-"), _post_fields(page, node, site)
        answers.append(
            Answer(
                id=number,
                url=f"{root}/a/{number}" if root else None,
                # The microdata calls the top answer accepted even when the asker chose none.
                accepted=has_class(node, "accepted-answer"),
                by_asker=post["author_url"] is not None and post["author_url"] == fields["author_url"],
                **post,
            )
        )
    notices = select(question, ".js-post-notice a[href*='/questions/'], .question-originals-of-duplicate a")
    numbers = [_question_number(link.attributes.get("href")) for link in notices]
    number = question.attributes.get("data-questionid") or _question_number(page.url) or ""
    thread = Thread(
        id=thread_id(site, number),
        url=page.url,
        site=site,
        title=re.sub(r" \[(?:duplicate|closed|on hold)\]$", "", title),
        format="html",
        kind="qa",
        tags=list(dict.fromkeys(text_of(tag) for tag in select(question, ".post-taglist .post-tag"))),
        duplicate_of=[f"{site}:{other}" for other in dict.fromkeys(numbers) if site and other not in (None, number)],
        answers=answers,
        **fields,
    )
    comments = len(select(page.root, ".comment-copy"))
    return [thread, Notice(page.place, f"comments were left out ({comments:,})")] if comments else [thread]


def _question_number(link: str | None) -> str | None:
    found = re.search(r"/questions/(\d+)", link or "")
    return found[1] if found else None


def _post_fields(page: HtmlPage, post: Node, site: str | None) -> Json:
    # An editor's card comes before the author's.
    card = (select(post, ".post-signature") or [post])[-1]
    profile = next(reversed(select(card, ".user-details a[href*='/users/']")), None)
    stamp = attribute(card, ".relativetime", "title") or attribute(post, "time[itemprop=dateCreated]", "datetime")
    created = f"{stamp[:10]}T{stamp[11:19]}Z" if re.match(r"\d{4}-\d\d-\d\d.\d\d:\d\d:\d\d", stamp) else None
    licence = "data-se-share-sheet-license-name"
    return {
        "body": page.body(post.css_first(_BODY)),
        "score": number_in(post.attributes.get("data-score") or text_of(post, ".js-vote-count, .vote-count-post")),
        "created": created,
        "author": text_of(profile) or text_of(card, ".user-details [itemprop=name]") or None,
        "author_url": page.link(profile.attributes["href"]) if profile else None,
        "licence": attribute(post, f"[{licence}]", licence) or licence_on(created, site),
    }
