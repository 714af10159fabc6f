"""Reviews, inline comments, and reactions."""

from .. import issues, reviews
from ..model import Json, Thread, TimelineItem
from ..nodeids import node_id
from ..reviews import Inline
from ..wire import invalid, iso, not_found, unmodelled
from . import shapes
from .router import Call, route

READS = "pull_requests"
REACTIONS = {
    **{"+1": "THUMBS_UP", "-1": "THUMBS_DOWN"},
    **{name: name.upper() for name in ("laugh", "confused", "heart", "hooray", "rocket", "eyes")},
}


def review_shape(call: Call, review: TimelineItem) -> Json:
    number = call.state.homes[review.id]
    html, url = f"{call.html}/pull/{number}#pullrequestreview-{review.id}", f"{call.url}/pulls/{number}"
    return {
        "id": review.id,
        "node_id": node_id(review.kind, review.id),
        "user": shapes.user(call, review.actor),
        "body": review.body,
        **shapes.body_html(call, review.body),
        "state": review.data["state"],
        "commit_id": review.data["commit"],
        "submitted_at": iso(review.at),
        "author_association": call.hub.association(review.actor),
        "html_url": html,
        "pull_request_url": url,
        "_links": {"html": {"href": html}, "pull_request": {"href": url}},
    }


def _inline(call: Call, comment: Inline) -> Json:
    parent, url = review_shape(call, comment.review), f"{call.url}/pulls/comments/{comment.id}"
    return {
        **{name: parent[name] for name in ("user", "commit_id", "author_association", "pull_request_url")},
        **{name: comment.fields.get(name) for name in ("id", "path", "line", "start_line", "side", "body")},
        **shapes.body_html(call, comment.fields["body"]),
        **({"in_reply_to_id": comment.first_id} if comment.first_id != comment.id else {}),
        "node_id": node_id("PullRequestReviewComment", comment.id),
        "url": url,
        "html_url": f"{call.html}/pull/{comment.thread.number}#discussion_r{comment.id}",
        "pull_request_review_id": comment.review.id,
        "original_commit_id": parent["commit_id"],
        "original_line": comment.fields["line"],
        "diff_hunk": "",
        "created_at": iso(comment.review.at),
        "updated_at": iso(comment.as_comment().updated),
        "_links": parent["_links"] | {"self": {"href": url}},
    }


@route("GET pulls/{n}/reviews", reads=READS)
def list_reviews(call: Call, number: int) -> list[Json]:
    return call.listing(call.hub.pull(number)[0].entries("PullRequestReview"), review_shape)


@route("GET pulls/{n}/reviews/{n}", reads=READS)
def get_review(call: Call, number: int, review_id: int) -> Json:
    thread, review = call.hub.entry("PullRequestReview", review_id)
    if thread.number != number:
        raise not_found()
    return review_shape(call, review)


@route("POST pulls/{n}/reviews")
def create_review(call: Call, number: int) -> Json:
    if not (event := call.choice("event", "", *reviews.STATES)):
        raise unmodelled("pending reviews; send an `event`")
    body, commit, comments = call.get("body", str) or "", call.get("commit_id", str), call.get("comments", list) or []
    if not all(isinstance(comment, dict) for comment in comments):
        raise invalid("PullRequestReview", "comments", code="invalid")
    return review_shape(call, reviews.submit(call.hub, call.who, number, event, body, commit, comments))


@route("PUT pulls/{n}/reviews/{n}")
def edit_review(call: Call, _number: int, review_id: int) -> Json:
    thread, review = call.hub.entry("PullRequestReview", review_id)
    issues.edit_comment(call.hub, call.who, thread, review, call.need("body", str))
    return review_shape(call, review)


@route("PUT pulls/{n}/reviews/{n}/dismissals")
def dismiss_review(call: Call, number: int, review_id: int) -> Json:
    call.choice("event", "DISMISS", "DISMISS")
    return review_shape(call, reviews.dismiss(call.hub, call.who, number, review_id, call.need("message", str)))


@route("GET pulls/{n}/comments", reads=READS)
def list_inline_comments(call: Call, number: int) -> list[Json]:
    return call.listing(reviews.inline_comments(call.hub.pull(number)[0]), _inline)


@route("POST pulls/{n}/comments", 201)
def create_inline_comment(call: Call, number: int) -> Json:
    if first := call.get("in_reply_to", int):
        return reply(call, number, first)
    review = reviews.submit(call.hub, call.who, number, "COMMENT", "", call.need("commit_id", str), [call.given])
    return _inline(call, reviews.find_inline(call.hub, review.data["comments"][0]["id"]))


@route("POST pulls/{n}/comments/{n}/replies", 201)
def reply(call: Call, _number: int, comment_id: int) -> Json:
    first = reviews.find_inline(call.hub, comment_id)
    return _inline(call, reviews.reply(call.hub, call.who, first, call.need("body", str)))


@route("GET pulls/comments/{n}", reads=READS)
def get_inline(call: Call, comment_id: int) -> Json:
    return _inline(call, reviews.find_inline(call.hub, comment_id))


@route("PATCH pulls/comments/{n}")
def edit_inline_comment(call: Call, comment_id: int) -> Json:
    comment = reviews.find_inline(call.hub, comment_id)
    reviews.edit_inline(call.hub, call.who, comment, call.need("body", str))
    return _inline(call, comment)


@route("DELETE pulls/comments/{n}", 204)
def delete_inline_comment(call: Call, comment_id: int) -> None:
    reviews.delete_inline(call.hub, call.who, reviews.find_inline(call.hub, comment_id))


def _commented(call: Call, comment_id: int) -> tuple[Thread, TimelineItem]:
    if "/pulls/comments/" not in call.request.path:
        return call.hub.entry("IssueComment", comment_id)
    comment = reviews.find_inline(call.hub, comment_id)
    return comment.thread, comment.as_comment()


@route("GET issues/comments/{n}/reactions", reads="issues pull_requests")
@route("GET pulls/comments/{n}/reactions", reads=READS)
def list_reactions(call: Call, comment_id: int) -> list[Json]:
    comment, names = _commented(call, comment_id)[1], {content: name for name, content in REACTIONS.items()}
    return [
        {
            "id": comment.id + index,
            "node_id": node_id("Reaction", f"{comment.id}/{index}"),
            "user": shapes.user(call, login),
            "content": names[content],
            "created_at": iso(comment.at),
        }
        for index, (login, content) in enumerate(call.page(comment.reactions))
    ]
