"""Turns the posts after the question into answers, and leaves out other people's comments."""

from fixbase.ingest.readers.text_page.markdown import to_markdown
from fixbase.ingest.readers.text_page.posts import Post
from fixbase.ingest.readers.text_page.vocabulary import Cue
from fixbase.ingest.readers.text_page.voice import advice
from fixbase.ingest.threads import Answer


def is_qa(replies: list[Post]) -> bool:
    """Whether the site calls its replies answers. Under "3 Answers": yes. Each headed "Re: ...": no."""
    if any(post.opens_with(Cue.RE) for post in replies):
        return False
    if any(_starts_answers(post) or post.has(Cue.ANSWERED) for post in replies):
        return not any(post.opens_with(Cue.POSITION) for post in replies)
    return sum(map(_is_marked, replies)) * 2 > len(replies) and not any(
        post.opens_with(Cue.REPLIES) for post in replies
    )


def to_answers(question: Post, replies: list[Post], left_out: list[Post]) -> tuple[list[Answer], list[Post]]:
    """The answers, and what the asker added to the question. Of the comments, only the asker's are kept."""
    qa = is_qa(replies)
    asker = question.author
    badges_count = not qa and not any(post.has(Cue.ACCEPTED) for post in replies)
    answers: list[Answer] = []
    follow_ups, last_answer = [], None
    for post, comment in zip(replies, _comments(replies, qa), strict=True):
        author = post.author
        by_asker = author.casefold() == asker.casefold() if author and asker else None
        if post.opens_with(Cue.ASKER) or any("[S]" in line.text for line in post.head):
            by_asker = True
        if comment and not by_asker:
            left_out.append(post)
            continue
        if comment and last_answer is None:
            follow_ups.append(post)
            continue
        answer = Answer(
            id=str(len(answers) + 1),
            body=to_markdown(post.lines),
            author=author,
            score=None if comment else post.score,
            accepted=(not comment and _is_accepted(post, badges_count)) or None,
            by_asker=by_asker,
            reply_to=last_answer if comment else None,
        )
        answers.append(answer)
        last_answer = last_answer if comment else answer.id
    if len(answers) > 1 and answers[-1].accepted and answers[-1].by_asker and _is_thanks(replies[-1]):
        answers[-2].accepted, answers[-1].accepted = True, None  # the mark stood below the post before
    if sum(bool(answer.accepted) for answer in answers) > 1:
        _keep_one_accepted(answers)
    return answers, follow_ups


def _is_thanks(post: Post) -> bool:
    return sum(line.size for line in post.content) <= 5 and post.content[-1].text.endswith(("!", "！"))


def _is_marked(post: Post) -> bool:
    return post.has(Cue.ANSWERED) or any(line.says(Cue.ANSWER) and not line.says(Cue.ACTION) for line in post.head)


def _starts_answers(post: Post) -> bool:
    return any(line.says(Cue.ANSWERS) or (line.roles == {Cue.ANSWER} and line.numbered) for line in post.head)


def _is_accepted(post: Post, badges_count: bool) -> bool:
    """Among plain replies, a badge that only says "Solution" marks the accepted one."""
    badges = [
        line for line in post.head + post.foot if line.roles == {Cue.ANSWER} or line.roles == {Cue.ANSWER, Cue.FIELD}
    ]
    badged = badges_count and any(not line.numbered and not line.announces for line in badges)
    return post.previewed or post.has(Cue.ACCEPTED) or badged


def _keep_one_accepted(answers: list[Answer]) -> None:
    """If both a reply and the asker's "Thanks!" below it seem accepted, only the reply stays so."""
    for answer in answers:
        if answer.by_asker and any(other.accepted and not other.by_asker for other in answers[:50]):
            answer.accepted = None


def _comments(replies: list[Post], qa: bool) -> list[bool]:
    """For each reply, whether it is a mere comment. "Which version?" above the heading "2 Answers" is one."""
    heading = next((at for at, post in enumerate(replies) if _starts_answers(post)), 0) if qa else 0
    all_marked = qa and bool(replies) and _is_marked(replies[heading])
    all_marked = all_marked and not _all_alike(replies[heading:])
    comments = []
    for at, post in enumerate(replies):
        answer = _is_marked(post) or post.previewed or post.opens_with(Cue.ANSWERS, Cue.ACCEPTED)
        # Comments are dropped, so a post with both code and advice always counts as an answer.
        full = any(line.is_code for line in post.content) and any(map(advice, post.content))
        comments.append(post.opens_with(Cue.ASIDE) or (not answer and not full and (at < heading or all_marked)))
    return comments


def _all_alike(replies: list[Post]) -> bool:
    """Whether every post has the same dated byline and a score, so that none is a mere comment."""
    bylines = [{line.shape for line in post.head if line.says(Cue.DATE)} for post in replies]
    return all(post.has(Cue.SCORE) for post in replies) and bool(set.intersection(*bylines))
